"""A bank's columns of standard errors, after its parameters have moved to another scale."""

import re
from dataclasses import replace

from scoreband.io.sheet import listing, number_in
from scoreband.models.bank import Bank
from scoreband.notes import note

# These are matched to a header's letters and digits, in lower case.
_ERROR = r"(?:se|(?:std?|standard)?err(?:or)?)"
_OF = r"[abcdgu]|(?:c?b|d|a|tau|par|step)\d+|slope|discrimination|difficulty|guessing|measure|modl"
_HEADER = re.compile(rf"{_ERROR}({_OF})?|({_OF}){_ERROR}")
# The power of the line's slope by which each parameter's error is multiplied.
_POWERS = {r"a|slope|discrimination": -1, r"b|c?b\d+|difficulty": 1, r"[cgu]|guessing": 0}


def _times(cell: str | None, factor: float) -> str | None:
    number = number_in(cell or "")
    return None if number is None else f"{number * factor:.12g}"


def with_errors_rescaled(bank: Bank, slope: float) -> Bank:
    """Those whose parameter is unclear, or is an intercept, are left out. A shift changes none."""
    attributes, stale = dict(bank.attributes), []
    for column, cells in bank.attributes.items():
        if slope == 1 or not (match := _HEADER.fullmatch(re.sub(r"[\W_]", "", column.casefold()))):
            continue
        parameter = match[1] or match[2] or ""
        power = next((n for names, n in _POWERS.items() if re.fullmatch(names, parameter)), None)
        if power is None:
            stale.append(column)
            del attributes[column]
        elif power:
            attributes[column] = tuple(_times(cell, slope**power) for cell in cells)
    if stale:
        note(f"Standard errors that cannot be rescaled, and are left out: {listing(stale)}.")
    return replace(bank, attributes=attributes)
