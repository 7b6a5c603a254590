"""Other programs' item parameters, each translated into the project's own layout.

A module has `recognises` and `translate` for a table, or `recognises_text` and `translate_text`.
"""

from dataclasses import replace
from types import ModuleType

from scoreband.banks.formats import (
    catr,
    flexmirt,
    irtq,
    mirt,
    naep,
    parscale,
    prosetta,
    testdesign,
    winsteps,
)
from scoreband.banks.formats.common import Translation
from scoreband.banks.roles import HEADERS, is_parameter, role_of
from scoreband.banks.rows import MAX_ITEMS
from scoreband.banks.stated import Stated
from scoreband.errors import InputError
from scoreband.io.layout import Expect
from scoreband.io.sheet import Sheet
from scoreband.io.sources import Source
from scoreband.notes import note

FORMATS: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (winsteps, parscale, flexmirt, irtq, testdesign, naep, catr, prosetta, mirt)
}
_HEADERS = (
    *("id", "b1", "b2", "tau1", "a1", "d1", "parnum", "par1", "cats", "alphaj", "deltaj1"),
    *("cb1", "naep id", "entry", "measure"),
)
_MOST_CHARACTERS = 1 << 25


def _translated(found: Translation, name: str) -> Translation:
    note(f"Item parameters read as {name}'s.")
    return found._replace(
        sheet=replace(found.sheet, source=f"{found.sheet.source} (read as {name}'s)")
    )


def _modules(stated: Stated) -> dict[str, ModuleType]:
    """The formats that a bank may be in. Mapped parameters are in the project's own."""
    if stated.format not in (None, "scoreband", *FORMATS):
        raise InputError(
            f"--items-format={stated.format} is not known. Use one of scoreband, "
            f"{', '.join(sorted(FORMATS))}."
        )
    if stated.format:
        return {name: module for name, module in FORMATS.items() if name == stated.format}
    return {} if any(is_parameter(role_of(word)) for word in stated.columns) else FORMATS


def read_text(source: Source, stated: Stated) -> Translation | None:
    """A file that is no table, or None."""
    start = source.text(1 << 20) if source.is_text else ""
    for name, module in _modules(stated).items():
        only_text = stated.format and not hasattr(module, "translate")
        if only_text or (hasattr(module, "recognises_text") and module.recognises_text(start)):
            text = source.text(_MOST_CHARACTERS) if source.is_text else ""
            if len(text) >= _MOST_CHARACTERS - 1 or text.count("\n") > 4 * MAX_ITEMS:
                raise InputError(
                    f"{source.name} has more than {MAX_ITEMS:,} items, which is the limit."
                )
            return _translated(module.translate_text(text, source.name), name)
    return None


def read_table(source: Source, stated: Stated) -> Sheet:
    own = [header for headers in HEADERS.values() for header in headers]
    return source.whole(Expect([*own, *_HEADERS, *stated.columns.values()]), MAX_ITEMS, "items")


def translate(sheet: Sheet, stated: Stated) -> Translation:
    for name, module in _modules(stated).items():
        readable = len(sheet) and hasattr(module, "translate")
        if readable and (stated.format or module.recognises(sheet)):
            return _translated(module.translate(sheet, stated), name)
    return Translation(sheet)
