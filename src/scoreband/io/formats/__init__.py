"""Other programs' item parameters, each translated into the project's own layout.

A module has `recognises` and `translate` for a table, or `recognises_text` and `translate_text`.
"""

from dataclasses import replace
from types import ModuleType

from scoreband.errors import InputError
from scoreband.io.formats import (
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
from scoreband.io.formats.common import Translation
from scoreband.io.layout import Expect
from scoreband.io.sources import Source
from scoreband.notes import note

FORMATS: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (winsteps, parscale, flexmirt, irtq, testdesign, naep, catr, prosetta, mirt)
}
_HEADERS = ("a1", "d1", "par1", "cats", "alphaj", "deltaj1", "cb1", "naep id", "entry", "measure")
_MOST_CHARACTERS = 1 << 25


def _translated(found: Translation, name: str) -> Translation:
    note(f"Item parameters read as {name}'s.")
    return found._replace(
        sheet=replace(found.sheet, source=f"{found.sheet.source} (read as {name}'s)")
    )


def read_parameters(
    source: Source, chosen: str | None, headers: list[str], most: int
) -> Translation:
    """`chosen` names the format; otherwise the content tells. `headers` are the project's own."""
    if chosen not in (None, "scoreband", *FORMATS):
        raise InputError(
            f"--items-format={chosen} is not known. Use one of scoreband, "
            f"{', '.join(sorted(FORMATS))}."
        )
    modules = {name: module for name, module in FORMATS.items() if chosen in (None, name)}
    start = source.text(1 << 20) if source.is_text else ""
    for name, module in modules.items():
        only_text = chosen and not hasattr(module, "translate")
        if only_text or (hasattr(module, "recognises_text") and module.recognises_text(start)):
            text = source.text(_MOST_CHARACTERS) if source.is_text else ""
            if len(text) >= _MOST_CHARACTERS - 1 or text.count("\n") > 4 * most:
                raise InputError(f"{source.name} has more than {most:,} items, which is the limit.")
            return _translated(module.translate_text(text, source.name), name)
    sheet = source.whole(Expect([*headers, *_HEADERS]), most, "items")
    for name, module in modules.items():
        if len(sheet) and hasattr(module, "translate") and (chosen or module.recognises(sheet)):
            return _translated(module.translate(sheet), name)
    return Translation(sheet)
