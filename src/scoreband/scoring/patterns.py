"""Response patterns as lists of terms, the form in which kernels see them."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoreband.models.arrays import Floats, Ints, members, offsets_of
from scoreband.models.responses import Chunk, Records
from scoreband.scoring.compiled import kernel
from scoreband.scoring.steps import new_table


class Terms(NamedTuple):
    """Examinee i has the terms `terms[starts[i]:starts[i + 1]]`."""

    starts: Ints  # int64
    terms: Ints  # int32

    @classmethod
    def of(cls, matrix: Ints) -> "Terms":
        """From a row of terms for each examinee."""
        return cls(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())

    @property
    def examinees(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: Ints) -> "Terms":
        """`rows` are in rising order."""
        if len(rows) == self.examinees:
            return self
        sizes = self.starts[rows + 1] - self.starts[rows]
        return Terms(offsets_of(sizes), self.terms[members(self.starts, rows)])


@dataclass(frozen=True, eq=False)
class Blocks:
    """Neighbouring items of a fixed form, merged so that one look-up serves several.

    A block's terms are the combinations of its items' responses. With `gaps`, "not presented"
    is one more response, but the combination in which no item is presented has no term. Blocks
    of one item are the bank's own terms.
    """

    top: Ints  # each item's highest category
    points: Ints  # what each of the bank's terms adds to the raw score
    size: int  # the most combinations that a block may have
    gaps: bool

    @property
    def key(self) -> tuple[int, bool]:
        """What tells these blocks from others of the same items."""
        return self.size, self.gaps

    @property
    def _states(self) -> Ints:
        return self.top + 1 + self.gaps

    @cached_property
    def bounds(self) -> Ints:
        """Each block's first item, then the number of items."""
        bounds, combinations = [], np.inf
        for item, states in enumerate(self._states.tolist()):
            combinations *= states
            if combinations > self.size:
                bounds.append(item)
                combinations = states
        return np.array([*bounds, len(self.top)])

    @property
    def single(self) -> bool:
        return len(self.bounds) > len(self.top)

    @cached_property
    def offsets(self) -> Ints:
        """Each block's first term, then the number of terms."""
        return offsets_of(np.multiply.reduceat(self._states, self.bounds[:-1]) - self.gaps)

    @cached_property
    def strides(self) -> Ints:
        """What one step in each item's response adds to its block's term."""
        runs = np.split(self._states, self.bounds[1:-1])
        return np.concatenate([np.cumprod(run) // run for run in runs])

    def _merge(self, rows: NDArray[Any], counts: Ints, out: NDArray[Any]) -> NDArray[Any]:
        """Sum `rows` (on the second axis; `counts` of them an item) over every combination."""

        def extend(sums: NDArray[Any], item: NDArray[Any]) -> NDArray[Any]:
            both = (item[:, :, None] + sums[:, None]).reshape(len(sums), -1, sums.shape[2])
            return np.concatenate([sums, both], axis=1) if self.gaps else both

        items, at = np.split(rows, np.cumsum(counts)[:-1], axis=1), 0
        zero = np.zeros_like(rows[:, :1])
        for first, stop in pairwise(self.bounds):
            sums = reduce(extend, items[first:stop], zero)[:, int(self.gaps) :]
            out[:, at : at + sums.shape[1]] = sums
            at += sums.shape[1]
        return out

    def term_table(self, table: Floats) -> Floats:
        """Merge a table that has a row for each of the bank's terms."""
        if self.single:
            return table
        return self._merge(table, self.top + 1, new_table(len(table), self.offsets[-1]))

    def item_table(self, table: Floats) -> Floats:
        """Merge a table that has a row for each item; `item_of` leads from terms to its rows."""
        if self.single:
            return table
        merged = new_table(len(table), self._item_rows.sum())
        return self._merge(table, np.ones_like(self.top), merged)

    def per_term(self, values: NDArray[Any]) -> NDArray[Any]:
        """Merge a number that belongs to each of the bank's terms."""
        if self.single:
            return values
        merged = np.empty((1, self.offsets[-1], 1), values.dtype)
        return self._merge(values[None, :, None], self.top + 1, merged).ravel()

    @property
    def _item_rows(self) -> Ints:
        """Each block's rows in an item table: one for each set of items that can be presented."""
        lengths = np.diff(self.bounds)
        return 2**lengths - 1 if self.gaps else np.ones_like(lengths)

    @cached_property
    def item_of(self) -> Ints:
        rows = np.repeat(offsets_of(self._item_rows)[:-1], np.diff(self.offsets))
        if self.gaps:
            place = np.arange(len(self.top)) - np.repeat(self.bounds[:-1], np.diff(self.bounds))
            rows += self.per_term(np.repeat(2**place, self.top + 1)) - 1
        return rows.astype(np.int32)

    @cached_property
    def tallies(self) -> Ints:
        """Each term's number of items and raw score, as two columns."""
        ones = np.ones_like(self.points)
        return np.column_stack([self.per_term(ones), self.per_term(self.points)])

    @cached_property
    def members(self) -> Terms:
        """For each of the blocks' terms, the bank's own that it stands for."""
        place = np.arange(len(self.top)) - np.repeat(self.bounds[:-1], np.diff(self.bounds))
        place, numbers = place.repeat(self.top + 1), np.arange(len(self.points)) + 1
        slots = [self.per_term(numbers * (place == slot)) for slot in range(place.max() + 1)]
        found = np.column_stack(slots)
        return Terms(offsets_of((found > 0).sum(axis=1)), (found[found > 0] - 1).astype(np.int32))

    def pack(self, chunk: Chunk) -> Terms:
        """The terms of some examinees. Records need blocks of one item."""
        if isinstance(chunk, Records):
            starts, terms = np.empty_like(chunk.starts), np.empty_like(chunk.items)
            _list(chunk, self.offsets, starts, terms)
        else:
            starts = np.empty(len(chunk) + 1, np.int64)
            terms = np.empty(len(chunk) * (len(self.bounds) - 1), np.int32)
            codes = np.require(chunk, requirements=["C", "W"])  # the one signature
            _pack(codes, self.bounds, self.strides, self.offsets, int(self.gaps), starts, terms)
        return Terms(starts, terms[: starts[-1]])


@kernel
def _pack(
    codes: Ints, bounds: Ints, strides: Ints, offsets: Ints, gaps: int, starts: Ints, terms: Ints
) -> None:
    count = np.uint64(0)
    starts[0] = 0
    for row in range(len(codes)):
        responses = codes[row]
        for block in range(len(bounds) - 1):
            combination = 0
            for item in range(np.uint64(bounds[block]), np.uint64(bounds[block + 1])):
                combination += (responses[item] + gaps) * strides[item]
            terms[count] = offsets[block] + combination - gaps
            count += np.uint64(combination >= gaps)
        starts[row + 1] = count


@kernel
def tally(patterns: Terms, tallies: Ints, n_items: Ints, raw: Ints) -> None:
    """Fill in each examinee's number of items and raw score, given their blocks' `tallies`."""
    for row in range(len(raw)):
        items = points = 0
        for term in patterns.terms[patterns.starts[row] : patterns.starts[row + 1]]:
            items += tallies[np.uint32(term), 0]
            points += tallies[np.uint32(term), 1]
        n_items[row], raw[row] = items, points


@kernel
def _list(records: Records, offsets: Ints, starts: Ints, terms: Ints) -> None:
    count = np.uint64(0)
    starts[0] = 0
    for row in range(len(starts) - 1):
        for record in range(np.uint64(records.starts[row]), np.uint64(records.starts[row + 1])):
            terms[count] = offsets[np.uint32(records.items[record])] + records.codes[record]
            count += np.uint64(records.codes[record] >= 0)
        starts[row + 1] = count
