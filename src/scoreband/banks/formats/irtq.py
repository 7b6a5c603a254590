"""irtQ's item metadata: id, cats, model, par.1, par.2, ... It does not state D."""

from scoreband.banks.formats.common import Translation, by_position, matrix, replaced
from scoreband.banks.stated import Stated
from scoreband.io.sheet import Sheet

_MODELS = {
    "1PLM": ("2pl", "abc"),  # its one slope need not be 1
    "2PLM": ("2pl", "abc"),
    "3PLM": ("3pl", "abc"),
    "DRM": ("3pl", "abc"),
    "GRM": ("grm", "a"),
    "GPCM": ("gpcm", "a"),
}


def recognises(sheet: Sheet) -> bool:
    return all(map(sheet.find, ("cats", "model", "par1")))


def translate(sheet: Sheet, stated: Stated) -> Translation:
    (items, used), cats = by_position(sheet, _MODELS), sheet.need("cats", "the header")
    words = sheet.text(used[0]).str.to_uppercase()
    for row, (item, given) in enumerate(zip(items, matrix(sheet, [cats])[:, 0], strict=True)):
        count = 1 + sum(value == value for name, value in item.items() if name[0] == "b")
        if count > 1 and count != given:
            raise sheet.fault(
                row, cats, f"is not the {count} categories that the parameters give. Correct it."
            )
        if words[row] == "DRM" and not item.get("c", 0) > 0:
            item["c"] = 0.0
    return Translation(replaced(sheet, items, [*used, cats]))
