"""catR's matrices of ordered items: alphaj, and betaj1, ... or deltaj1, ...

The first are graded thresholds, and the second partial-credit steps. They do not state D. Its
right/wrong matrix, a b c d, is the project's own layout.
"""

from scoreband.banks.formats.common import Translation, matrix, numbered, replaced, steps
from scoreband.banks.stated import MODELS, Stated
from scoreband.errors import InputError
from scoreband.io.sheet import Sheet, fold

_OTHERS = {"bj": "modified graded", "lambdaj": "rating scale", "alpha1": "nominal"}


def recognises(sheet: Sheet) -> bool:
    return any(map(sheet.find, ("alphaj", "betaj1", "deltaj1", *_OTHERS)))


def translate(sheet: Sheet, stated: Stated) -> Translation:
    for header, model in _OTHERS.items():
        if sheet.find(header):
            raise InputError(
                f"{sheet.source} is catR's {model} model, which is not read. Give grm, gpcm or pcm "
                "items."
            )
    slope, thresholds = sheet.find("alphaj"), numbered(sheet, "betaj")
    if not (columns := thresholds or numbered(sheet, "deltaj")):
        return Translation(sheet)
    column = sheet.find("model", "item model")
    words = sheet.text(column).drop_nulls().to_list() if column else []
    models = {stated.known_model, *(MODELS.get(fold(word)) for word in words)}
    if wrong := models & ({"gpcm", "pcm"} if thresholds else {"grm"}):
        kind, right = ("graded thresholds", "grm") if thresholds else ("steps", "gpcm")
        raise InputError(
            f"{sheet.source} has {columns[0]!r}, which is catR's name for {kind}, so its model is "
            f"not {min(map(str, wrong))}. State --model={right}."
        )
    items = [{"a": a} | steps(rest) for a, *rest in matrix(sheet, [slope, *columns]).tolist()]
    return Translation(replaced(sheet, items, [slope, *columns]), parameters_only=True)
