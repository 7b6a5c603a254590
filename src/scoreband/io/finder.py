"""From the item names in a response table to the items of a bank."""

import numpy as np
import polars as pl

from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank


class Finder:
    """Items by name: exactly, or else whatever the letter case, if only one item fits."""

    def __init__(self, bank: Bank) -> None:
        self.names = [bank.label(item) for item in range(len(bank))]
        self.enum = pl.Enum(self.names)
        self._exact = {name: item for item, name in enumerate(self.names)}
        self._loose: dict[str, int] = {}
        for item, name in enumerate(self.names):
            self._loose[name.casefold()] = -1 if name.casefold() in self._loose else item

    def __call__(self, name: str) -> int:
        """-1 if there is none."""
        name = name.strip()
        return self._exact.get(name, self._loose.get(name.casefold(), -1))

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
    return bank.memo("finder", lambda: Finder(bank))
