"""A file of examinees: who they are, and the columns that travel with their scores."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.coding import Coding
from scoreband.io.layout import Expect
from scoreband.io.sheet import ITEM_HEADERS, RAW_HEADERS, ROW_NAMES, Numbers, Sheet, listing
from scoreband.models.arrays import Flags, Floats, Ints, offsets_of
from scoreband.notes import note

RESPONSE_HEADERS = ("response", "resp")
STRING_HEADERS = ("responses", "answers", "response string", "pattern")


@dataclass(frozen=True)
class Roles:
    """The columns that the user has named."""

    id: str | None = None
    raw: str | None = None
    keep: Sequence[str] = ()
    other: Sequence[str] = ()  # neither items nor output
    string: str | None = None  # of all an examinee's answers

    def expect(self, item_names: Collection[str] = (), items: int = 0) -> Expect:
        ids, strings = [self.id or "id"], [self.string] if self.string else STRING_HEADERS
        text = [*ids, *self.keep, *self.other, *ITEM_HEADERS, *strings]
        raw = [self.raw] if self.raw else RAW_HEADERS
        return Expect({*text, *raw, *RESPONSE_HEADERS, *item_names}, text, ids, items)


@dataclass
class Known:
    """What the earlier parts of a file have shown."""

    words: list[str] = field(default_factory=list)  # columns that are no items
    string: str | None = None  # the column that holds all an examinee's answers
    keyed: bool | None = None  # whether its cells are options, to be scored by a key
    ambiguous: bool = False  # whether there is a response that could count from 0 or from 1
    from_zero: bool = False  # whether there is one that could not
    notes: set[str] = field(default_factory=set)

    def note(self, text: str) -> None:
        """Once for the file."""
        if text not in self.notes:
            self.notes.add(text)
            note(text)


def is_long(sheet: Sheet) -> bool:
    return bool(sheet.find(*ITEM_HEADERS) and sheet.find(*RESPONSE_HEADERS))


@dataclass(frozen=True, eq=False)
class Examinees:
    """One to a row; or, in a long table, one to each id, in order of first appearance.

    Each step of reading gives new examinees. What it finds out goes in `known` and `flagged`.
    """

    sheet: Sheet
    roles: Roles
    coding: Coding
    known: Known
    id_column: str | None
    kept: tuple[str, ...]
    free: tuple[str, ...]  # the columns that have no other role, and so may be items
    item_column: str | None
    response_column: str | None
    starts: Ints | None = None  # of each examinee's records, in a long table
    order: Ints | None = None  # its rows, examinee by examinee, if they are not already so
    flagged: Flags | None = None  # those with a bad cell, unless that is an error
    as_given: Sheet | None = None  # the sheet before a key scored it
    by_position: bool = False  # whether the free columns' headers are not items' names
    withdrawn: Flags | None = None  # a long table's records that do not count

    @classmethod
    def of(
        cls,
        sheet: Sheet,
        roles: Roles,
        coding: Coding,
        flag: bool = False,
        known: Known | None = None,
    ) -> "Examinees":
        """With `flag`, a bad cell marks its examinee invalid and raises no error."""
        known = known or Known()
        ids = sheet.need(roles.id, "--id-column") if roles.id else sheet.find("id")
        if ids is None and ROW_NAMES in sheet.columns:
            ids = ROW_NAMES
        kept = tuple(dict.fromkeys(sheet.need(name, "--keep") for name in roles.keep))
        taken = {ids, ROW_NAMES, *kept, *known.words, *sheet.labels}
        taken.update(sheet.need(name, "--ignore or --prior") for name in roles.other)
        free = tuple(column for column in sheet.columns if column not in taken)
        item, response = sheet.find(*ITEM_HEADERS), sheet.find(*RESPONSE_HEADERS)
        people = cls(sheet, roles, coding, known, ids, kept, free, item, response)
        people = people._grouped() if people.long else people
        return replace(people, flagged=np.zeros(people.count, np.bool_)) if flag else people

    @property
    def long(self) -> bool:
        return bool(self.item_column and self.response_column)

    @property
    def count(self) -> int:
        return len(self.sheet) if self.starts is None else len(self.starts) - 1

    @property
    def invalid(self) -> Flags:
        return np.zeros(self.count, np.bool_) if self.flagged is None else self.flagged

    def without_words(self, candidates: Sequence[str]) -> "Examinees":
        """Stop counting as items those of these columns that hold only text, such as names."""
        aside = [column for column in candidates if self.sheet.is_words(column, self.coding.words)]
        if not aside or self.sheet.offset:
            return self
        self.known.words += aside
        self.known.note(f"Text columns not used: {listing(aside)}.")
        return replace(self, free=tuple(column for column in self.free if column not in aside))

    def check_origin(self, ambiguous: bool, from_zero: bool, lack: str) -> None:
        """Ordered categories may count from 0 or from 1. If the whole file cannot tell, ask."""
        known = self.known
        known.ambiguous, known.from_zero = (
            known.ambiguous or ambiguous,
            known.from_zero or from_zero,
        )
        if known.ambiguous and not known.from_zero and not self.sheet.more:
            raise InputError(
                f"{self.sheet.source} has no {lack}, so its categories could count from 0 or from "
                "1, and scores depend on which. Add --lowest-category=0 or --lowest-category=1."
            )

    def settle_lowest(self, top: Ints, values: Callable[[slice], Numbers]) -> None:
        """Check the codes against items whose highest categories are `top`."""
        coding, sheet, ambiguous, zero = self.coding, self.sheet, False, self.known.from_zero
        coding.check(int(top.max(initial=0)))
        if coding.lowest is not None or (top <= 1).all():
            return
        step = 1 + 500_000 // len(sheet.columns)
        for start in range(0, len(sheet), step):
            if not zero:
                cells = values(slice(start, start + step))
                zero = bool((cells == 0).any())
                ambiguous |= not (np.isnan(cells) | np.isin(cells, coding.numbers[0])).all()
        self.check_origin(ambiguous, zero, "response of 0")

    @cached_property
    def _id_cells(self) -> pl.Series:
        assert self.id_column
        sheet = self.sheet
        return sheet.text(self.id_column) if sheet.first_line else sheet.series(self.id_column)

    def _grouped(self) -> "Examinees":
        sheet, order = self.sheet, None
        if self.id_column is None:
            raise InputError(
                f"{sheet.source} has items and responses but no column 'id'. Name the column that "
                f"identifies examinees with --id-column: one of {listing(self.free)}."
            )
        ids = self._id_cells
        ids = ids.fill_nan(None) if ids.dtype.is_float() else ids
        if ids.has_nulls():
            raise sheet.fault(
                ids.is_null().arg_true()[0],
                self.id_column,
                "does not identify an examinee. Give every record an id.",
            )
        position = sheet.find("position")
        if not len(ids):
            return replace(self, starts=np.zeros(1, np.int64))
        changes = ids[1:] != ids[:-1]
        people = ids.filter(pl.Series([True]).append(changes)).unique(maintain_order=True)
        if len(people) == changes.sum() + 1:  # each examinee's records are together
            starts = np.concatenate([[0], changes.arg_true().to_numpy() + 1, [len(ids)]])
        else:
            numbers = ids.replace_strict(people, pl.int_range(len(people), eager=True)).to_numpy()
            starts = offsets_of(np.bincount(numbers))
            # A stable sort, several times faster than argsort's: the row is part of the key.
            order = numbers << 32
            order |= np.arange(len(ids))
            order.sort()
            order &= 2**32 - 1
        if position and position in self.free:
            order = self._sorted_by(position, starts, order)
        return replace(self, starts=starts, order=order)

    def _sorted_by(self, column: str, starts: Ints, order: Ints | None) -> Ints | None:
        """With each examinee's records in the order of administration that a column gives."""
        places = self.sheet.numbers(column)
        if len(bad := np.flatnonzero(~np.isfinite(places))):
            raise self.sheet.fault(
                bad[0], column, "is not a position. Give a number, or add --ignore=position."
            )
        places = places if order is None else places[order]
        backwards = np.diff(places) < 0
        backwards[starts[1:-1] - 1] = False
        if not backwards.any():
            return order
        within = np.lexsort((places, np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
        return within if order is None else order[within]

    @property
    def first_rows(self) -> Ints | None:
        """In a long table, each examinee's first row."""
        if self.starts is None:
            return None
        return self.starts[:-1] if self.order is None else self.order[self.starts[:-1]]

    def owners(self, rows: Ints) -> Ints:
        """The examinee of each of some rows."""
        if self.starts is None:
            return rows
        places = rows if self.order is None else np.argsort(self.order)[rows]
        return np.searchsorted(self.starts, places, side="right") - 1

    def ids(self) -> pl.Series:
        if self.id_column is None:
            first = self.sheet.offset + 1
            return pl.int_range(first, first + self.count, eager=True).alias("id")
        rows = self.first_rows
        return (self._id_cells if rows is None else self._id_cells.gather(rows)).alias("id")

    def column(self, column: str) -> pl.Series:
        """One value for each examinee. In a long table, all their records must agree on it."""
        cells, rows = (self.as_given or self.sheet).series(column), self.first_rows
        cells = cells.cast(pl.String) if self.sheet.first_line else cells
        if self.starts is None or rows is None:
            return cells
        every = np.arange(len(cells)) if self.order is None else self.order
        differs = cells.gather(every).ne_missing(cells.gather(rows.repeat(np.diff(self.starts))))
        if differs.any():
            problem = "differs from this examinee's first record. Give each examinee one value."
            raise self.fault(every[differs.arg_true()[0]], column, problem)
        return cells.gather(rows)

    def numbers(self, column: str, positive: bool, what: str) -> Floats:
        """A finite number for each examinee; where one is flagged invalid, a stand-in."""
        self.column(column)
        rows = np.arange(self.count) if self.first_rows is None else self.first_rows
        values = self.sheet.numbers(column)[rows]
        bad = ~np.isfinite(values) | (positive & (values <= 0))
        self.reject(np.flatnonzero(bad), rows[bad], column, f"cannot be {what}. Correct it")
        return np.where(bad, 1.0 if bad.all() else values[bad.argmin()], values)

    def fault(self, row: int, column: str, problem: str) -> InputError:
        cell = self.sheet.series(self.id_column)[int(row)] if self.id_column else None
        return self.sheet.fault(row, column, problem, "" if cell is None else f"id {cell!r}")

    def reject(self, examinees: Ints | Flags, rows: Ints, column: str, problem: str) -> None:
        """Flag some examinees, or raise for the first of their rows. `problem` has no full stop."""
        if self.flagged is not None:
            self.flagged[examinees] = True
        elif len(rows):
            hint = ", or use --on-error=flag to mark such examinees invalid and score the rest."
            raise self.fault(rows[0], column, problem + hint)
