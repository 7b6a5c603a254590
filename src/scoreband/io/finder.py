"""From the item names in a response table to the items of a bank."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank


def _loosely(name: str) -> str:
    """R and the statistics packages turn a space into a dot or an underscore."""
    return re.sub(r"[\s._]+", " ", name.casefold())


class Finder:
    """Items by name: exactly, or else whatever the case and spacing, if only one item fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [*names]
        self._exact = {name: item for item, name in enumerate(self.names)}

    @cached_property
    def enum(self) -> pl.Enum:
        return pl.Enum(self.names)

    @cached_property
    def _loose(self) -> dict[str, int]:
        loose: dict[str, int] = {}
        for item, name in enumerate(self.names):
            for key in {name.casefold(), _loosely(name)}:
                loose[key] = -1 if key in loose else item
        return loose

    def __call__(self, name: str) -> int:
        """-1 if there is none."""
        name = name.strip()
        if name in self._exact:
            return self._exact[name]
        return self._loose.get(name.casefold(), self._loose.get(_loosely(name), -1))

    def each(self, cells: pl.Series) -> Ints:
        if cells.dtype.is_numeric():
            found, strange = None, cells.drop_nulls().unique()
        else:
            found = cells.cast(self.enum, strict=False).to_physical()
            if not found.has_nulls():
                return found.to_numpy().astype(np.int32)
            cells = cells.cast(pl.String)
            strange = cells.filter(found.is_null()).drop_nulls().unique()
        items = [self(f"{cell:.15g}" if isinstance(cell, float) else str(cell)) for cell in strange]
        items_of = cells.replace_strict(strange, items, default=found, return_dtype=pl.Int32)
        return items_of.fill_null(-1).to_numpy(writable=True)


def finder_of(bank: Bank) -> Finder:
    return bank.memo("finder", lambda: Finder(bank.labels))
