"""How responses are written: the codes for no response, and each item's categories."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.finder import Finder
from scoreband.io.sheet import BLANK_WORDS, DECLARED, listing, number_in
from scoreband.models.arrays import Ints, offsets_of
from scoreband.models.bank import Bank

MISSING, OMITTED = -1e30, -2e30  # the numbers that stand for codes which are words, such as X


def meaning_of(cell: str) -> str | float:
    """A number by its value, and text without its letter case, width and spacing."""
    number = number_in(cell := unicodedata.normalize("NFKC", cell))
    return "".join(cell.casefold().split()) if number is None else number


class Categories(NamedTuple):
    """How one item's responses are written."""

    top: int  # the highest category, counting from 0
    lowest: int | None = None  # the lowest code, if it is stated
    labels: tuple[str, ...] = ()
    reverse: bool = False
    takes_codes: bool = True  # beside any labels

    @property
    def codes(self) -> range:
        return range(self.lowest or 0, (self.lowest or 0) + self.top + 1)

    @property
    def needs_proof(self) -> bool:
        """Ordered categories could count from 0 or from 1."""
        return self.top > 1 and self.lowest is None and not self.labels

    @property
    def meanings(self) -> dict[str | float, int]:
        """The code of each response."""
        found = dict(zip(map(meaning_of, self.labels), self.codes, strict=False))
        if self.takes_codes:
            found.update(zip(self.codes, self.codes, strict=True))
        return found

    def scored(self, code: int) -> int:
        """The category, from 0."""
        return self.codes[-1] - code if self.reverse else code - self.codes[0]

    @property
    def written(self) -> list[str]:
        """The response that scores in each category."""
        cells = [*map(str, self.labels or self.codes)]
        return cells[::-1] if self.reverse else cells

    def __str__(self) -> str:
        if self.labels:
            return listing(self.labels, 12)
        return f"{self.codes[0]} {'or' if self.top == 1 else 'to'} {self.codes[-1]}"


@dataclass(frozen=True, eq=False)
class Codebook:
    """The categories of each of some items. Most items share theirs."""

    kinds: tuple[Categories, ...]
    index: Ints  # of each item's kind

    @classmethod
    def of(cls, items: Iterable[Categories]) -> "Codebook":
        kinds: dict[Categories, int] = {}
        index = [kinds.setdefault(item, len(kinds)) for item in items]
        return cls(tuple(kinds), np.array(index, np.int32))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, item: int) -> Categories:
        return self.kinds[int(self.index[item])]

    def take(self, items: Ints) -> "Codebook":
        if len(self.kinds) == 1:
            return Codebook(self.kinds, self.index[items])
        used, index = np.unique(self.index[items], return_inverse=True)
        return Codebook(tuple(self.kinds[kind] for kind in used), index)

    def with_items(self, changed: Mapping[int, Categories]) -> "Codebook":
        if not changed:
            return self
        return Codebook.of(changed.get(item, self[item]) for item in range(len(self)))

    def written(self, items: Ints, categories: Ints) -> pl.Series:
        """Scored responses as a table would hold them: numbers, unless some labels are text."""
        cells = [cell for kind in self.kinds for cell in kind.written]
        numbers = [*map(number_in, cells)]
        column = pl.Series(cells if None in numbers else numbers)
        if not any(kind.labels for kind in self.kinds):
            column = column.cast(pl.Int32)
        starts = offsets_of(np.array([kind.top + 1 for kind in self.kinds]))
        return column.gather(starts[self.index[items]] + categories)

    def each(self, of_kinds: Sequence[int], items: Ints | None = None) -> Ints:
        """A value for each of these items, from one for each kind; just one if all are alike."""
        values = np.array(of_kinds, np.int8)
        if len({*of_kinds}) == 1:
            return values[:1].reshape(())
        return values[self.index if items is None else self.index[items]]


def booklet_names(bank: Bank) -> Sequence[str]:
    """As users know the items: without names, by places that count the withdrawn ones too."""
    if bank.names or not bank.withdrawn:
        return bank.labels
    return [name for name in bank.booklet if name not in bank.withdrawn]


def _contradiction(option: str, name: str, stated: str) -> InputError:
    return InputError(
        f"{option} contradicts the bank, where item {name!r} {stated}. Leave the option out, or "
        "correct the bank."
    )


@dataclass(frozen=True)
class Coding:
    """What the options state. Codes are numbers or words."""

    missing: Sequence[str] = ()
    omitted: Sequence[str] = ()
    lowest: int | None = None
    labels: tuple[str, ...] = ()
    reverse: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        meanings = {*map(meaning_of, self.labels)}
        if len(meanings) < len(self.labels) or meanings.intersection(BLANK_WORDS):
            raise InputError(
                "--labels has one label twice, or one that would be read as no response. Give "
                "each category its own."
            )
        numeric = meanings and all(isinstance(meaning, float) for meaning in meanings)
        if numeric and self.lowest not in (None, meaning_of(self.labels[0])):
            raise InputError(
                f"--labels starts at {self.labels[0]}, and --lowest-category is {self.lowest}. "
                "Correct one of them."
            )

    @cached_property
    def words(self) -> dict[str, float]:
        words = {"true": 1.0, "false": 0.0}
        for codes, word in ((self.missing, MISSING), (self.omitted, OMITTED)):
            for code in map(str.lower, codes):
                words[code] = words[DECLARED.format(code)] = word
        return words

    @cached_property
    def blanks_omitted(self) -> bool:
        return "blank" in map(str.lower, self.omitted)

    @property
    def leaving_blanks(self) -> "Coding":
        return replace(self, omitted=[code for code in self.omitted if code.lower() != "blank"])

    @cached_property
    def numbers(self) -> tuple[list[float], list[float]]:
        """The missing and the omitted codes, as the numbers that their cells may be read as."""
        missing, omitted = (
            [*(n for n in map(number_in, codes) if n is not None), word] if codes else []
            for codes, word in ((self.missing, MISSING), (self.omitted, OMITTED))
        )
        return missing, omitted

    def check_codes(self, kinds: Iterable[Categories]) -> None:
        """No cell may have two meanings."""
        named = [*self.omitted, *self.missing] if self.blanks_omitted else self.omitted
        if any(code.lower() in BLANK_WORDS for code in named):
            raise InputError(
                "NA and a blank cell mean the same. Score both as wrong with --omitted=blank, or "
                "give one of them another code."
            )
        omitted = {*map(meaning_of, self.omitted)}
        if both := [code for code in self.missing if meaning_of(code) in omitted]:
            raise InputError(f"{both[0]} is given to both --missing and --omitted. Choose one.")
        for kind in kinds:
            if both := [
                c for c in (*self.missing, *self.omitted) if meaning_of(c) in kind.meanings
            ]:
                remedy = "If they count from 1, add --lowest-category=1. Otherwise recode"
                is_stated = kind.labels or kind.lowest is not None
                raise InputError(
                    f"{both[0]} is given as a missing or omitted code, but it is also a response: "
                    f"they are {kind}. {'Recode' if is_stated else remedy} the data."
                )

    def check_items(self, names: Sequence[str], tops: Iterable[int]) -> None:
        """The options must apply to some of all these items."""
        if self.labels and len(self.labels) not in (sizes := {int(top) + 1 for top in tops}):
            raise InputError(
                f"--labels gives {len(self.labels)}, and the items have "
                f"{' or '.join(map(str, sorted(sizes)))} categories. Give a label for each."
            )
        find = Finder(names if self.reverse else ())
        if unknown := [name for name in self.reverse if find(name) < 0]:
            raise InputError(
                f"--reverse names {listing(unknown)}, which is not an item. Use "
                f"{listing(dict.fromkeys(names), 3)}."
            )

    def check_banks(self, banks: Sequence[Bank]) -> None:
        """These are all the forms that the options are for."""
        if self.labels or self.reverse:
            names = dict.fromkeys(name for bank in banks for name in bank.booklet or bank.labels)
            self.check_items([*names], (top for bank in banks for top in bank.top))
        if self.labels or self.reverse or self.lowest is not None:
            for bank in banks:
                self.of_bank(bank)

    def of_items(
        self, names: Sequence[str], tops: Iterable[int], stated: Mapping[str, Sequence[str | None]]
    ) -> Codebook:
        """`stated` holds a bank's attributes, which come first."""
        turned = {*map(Finder(names if self.reverse else ()), self.reverse)}
        columns = (
            stated.get(column, [None] * len(names))
            for column in ("lowest_category", "labels", "reverse")
        )
        rows = [*zip(tops, *columns, (n in turned for n in range(len(names))), strict=True)]
        examples = dict(zip(rows[::-1], names[::-1], strict=True))
        kinds = {row: self._categories(name, *row) for row, name in examples.items()}
        return Codebook.of(map(kinds.__getitem__, rows))

    def of_bank(self, bank: Bank) -> Codebook:
        return bank.memo(
            ("codebook", self.lowest, self.labels, self.reverse),
            lambda: self.of_items(booklet_names(bank), bank.top.tolist(), bank.attributes),
        )

    def _categories(
        self,
        name: str,
        top: int,
        code: str | None,
        joined: str | None,
        reverse: str | None,
        is_named: bool,
    ) -> Categories:
        lowest = self.lowest if code is None else int(code)
        given = self.labels if len(self.labels) == top + 1 else ()
        labels = tuple(joined.split("|")) if joined else given
        meanings = [*map(meaning_of, labels)]
        if self.lowest not in (None, lowest):
            raise _contradiction(f"--lowest-category={self.lowest}", name, f"counts from {lowest}")
        if given and [*map(meaning_of, given)] != meanings:
            raise _contradiction("--labels", name, f"has the labels {listing(labels)}")
        if {*map(type, meanings)} == {float} and lowest not in (None, meanings[0]):
            option = f"--lowest-category={lowest}" if joined else "--labels"
            raise _contradiction(option, name, f"counts from {labels[0] if joined else lowest}")
        if is_named and reverse == "false":
            raise _contradiction("--reverse", name, "is not reversed")
        # A bank may describe both ways of exporting its items. --labels describes this file.
        both = lowest is not None and not given and float not in map(type, meanings)
        return Categories(top, lowest, labels, is_named or reverse == "true", both or not labels)

    def lowest_points(self, bank: Bank) -> Ints:
        """What each item adds to the raw score in its lowest category."""
        codes = bank.attributes.get("lowest_category")
        lowest = np.full(len(bank), self.lowest or 0)
        if codes:
            lowest = np.array([self.lowest or 0 if code is None else int(code) for code in codes])
        return lowest if bank.weights is None else lowest * bank.weights
