"""What the cells of a response table mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoreband.errors import InputError
from scoreband.io.sheet import BLANK_WORDS, DECLARED, Numbers, number_in
from scoreband.models.arrays import Flags, Ints

# The numbers that stand for codes which are words, such as X.
_MISSING_WORD, _OMITTED_WORD = -1e30, -2e30


@dataclass(frozen=True)
class Coding:
    """Codes are numbers or words."""

    missing: Sequence[str] = ()
    omitted: Sequence[str] = ()
    lowest: int | None = None

    @cached_property
    def words(self) -> dict[str, float]:
        words = {"true": 1.0, "false": 0.0}
        for codes, numbers in zip((self.missing, self.omitted), self.numbers, strict=True):
            for code, number in zip(map(str.lower, codes), numbers, strict=True):
                words[code] = words[DECLARED.format(code)] = number
        return words

    @cached_property
    def blanks_omitted(self) -> bool:
        return "blank" in map(str.lower, self.omitted)

    @cached_property
    def numbers(self) -> tuple[list[float], list[float]]:
        """The missing and the omitted codes, as the numbers that their cells are read as."""
        missing, omitted = (
            [word if (number := number_in(code)) is None else number for code in codes]
            for codes, word in ((self.missing, _MISSING_WORD), (self.omitted, _OMITTED_WORD))
        )
        return missing, omitted

    def check(self, top: int) -> None:
        missing, omitted = self.numbers
        lowest = self.lowest or 0
        named = [*self.omitted, *self.missing] if self.blanks_omitted else self.omitted
        if any(code.lower() in BLANK_WORDS for code in named):
            raise InputError(
                "NA and a blank cell mean the same. Score both as wrong with --omitted=blank, or "
                "give one of them another code."
            )
        both = {code.lower() for code in self.missing} & {code.lower() for code in self.omitted}
        for code in [*both, *set(missing) & set(omitted)]:
            raise InputError(f"{code} is given to both --missing and --omitted. Choose one.")
        for number in missing + omitted:
            if number in range(lowest, lowest + top + 1):
                raise InputError(
                    f"{number:g} is given as a missing or omitted code, but it is also a response: "
                    f"they run from {lowest} to {lowest + top}. Recode the data, or check "
                    "--lowest-category."
                )

    def categories(self, values: Numbers, top: Ints | int) -> tuple[Ints, Flags | None]:
        """Int8 categories from 0, and where the stray values are, if there are any."""
        lowest = self.lowest or 0
        if values.dtype.kind in "iu" and values.size and not lowest:
            unsigned = values.view(f"u{values.itemsize}")  # negative values become huge
            if unsigned.max() <= np.min(top):
                return values.astype(np.int8, copy=False), None
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.int8)
        valid = codes == values
        codes -= lowest
        valid &= codes.view(np.uint8) <= np.asarray(top, np.uint8)
        if valid.all():
            return codes, None
        missing, omitted = self.numbers
        absent = np.isnan(values)
        for code in missing:
            absent |= values == code
        codes |= valid.view(np.int8) - 1  # NOT_PRESENTED wherever it is not valid
        known = valid | absent
        for code in omitted:
            wrong = values == code
            codes[wrong], known = 0, known | wrong
        return codes, None if known.all() else ~known

    def stray(self, top: int, item: str = "this item") -> str:
        lowest = self.lowest or 0
        scale = f"{lowest} or {lowest + 1}" if top == 1 else f"{lowest} to {lowest + top}"
        from_one = "" if lowest else "If responses count from 1, add --lowest-category=1. "
        return (
            f"is not a response to {item}, which is scored {scale}. {from_one}If it is a code, "
            "name it with --missing (not presented) or --omitted (wrong). If it is an option, add "
            "a --key. Otherwise correct it"
        )
