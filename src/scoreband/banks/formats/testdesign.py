"""TestDesign's item pools: ID, MODEL, PAR1, PAR2, ... It is logistic, with D = 1."""

from scoreband.banks.formats.common import Translation, by_position, replaced
from scoreband.banks.stated import Stated
from scoreband.io.sheet import Sheet

_MODELS = {
    "1PL": ("rasch", "b"),
    "2PL": ("2pl", "ab"),
    "3PL": ("3pl", "abc"),
    "PC": ("pcm", ""),
    "GPC": ("gpcm", "a"),
    "GR": ("grm", "a"),
}
_MODELS |= {str(code): model for code, model in enumerate(_MODELS.values(), 1)}  # in that order


def recognises(sheet: Sheet) -> bool:
    return all(map(sheet.find, ("id", "model", "par1"))) and not sheet.find("cats")


def translate(sheet: Sheet, stated: Stated) -> Translation:
    items, used = by_position(sheet, _MODELS)
    return Translation(replaced(sheet, [item | {"scaling": 1} for item in items], used))
