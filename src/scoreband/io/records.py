"""Long tables: a row for each response, as adaptive tests write them."""

import numpy as np

from scoreband.io.examinees import Examinees
from scoreband.io.finder import finder_of
from scoreband.io.sheet import listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import NOT_PRESENTED, Records, Responses

_WHOLE_BANK_UP_TO = 2_000  # items; of a larger bank, only those in the records get tables


def read_long(people: Examinees, bank: Bank, trim: bool) -> tuple[Bank, Responses]:
    sheet, coding, all_starts = people.sheet, people.coding, people.starts
    assert people.item_column and people.response_column and all_starts is not None
    item_column, response_column = people.item_column, people.response_column
    names = sheet.series(item_column)
    if trim or len(bank) > _WHOLE_BANK_UP_TO or bank.top.min() == 1 < bank.top.max():
        used = np.unique(finder_of(bank).each(names.unique()))
        bank = bank.take(used[used >= 0]) if (used >= 0).any() else bank
    find, top = finder_of(bank), bank.top.astype(np.uint8)
    values = sheet.block([response_column], coding.words)
    people.settle_lowest(bank.top, values)
    one_top = int(top[0]) if (top == top[0]).all() else None

    def fetch(examinees: slice) -> Records:
        starts = all_starts[examinees.start : examinees.stop + 1]
        span, starts = slice(int(starts[0]), int(starts[-1])), starts - starts[0]
        rows = span if people.order is None else people.order[span]

        def reject(records: Ints, column: str, problem: str) -> None:
            owners = examinees.start + np.searchsorted(starts, records, side="right") - 1
            at = records + rows.start if isinstance(rows, slice) else rows[records]
            people.reject(owners, at, column, problem)

        items = find.each(names[rows])
        if people.withdrawn is not None:
            # A record that does not count stands as a blank, under an item that is never a repeat.
            void = people.withdrawn[rows]
            items = np.where(void, np.int32(len(bank)), items)
        if items.min() < 0:
            problem = (
                f"is not in the bank, whose items are {listing(find.names, 3)}. Add or correct it"
            )
            reject(np.flatnonzero(items < 0), item_column, problem)
            items = items.clip(0)
        again = _repeats(starts, items, len(bank) + 1)
        if len(again := again[items[again] < len(bank)]):
            reject(again, item_column, "is in this examinee's record twice. Keep one response")
        cells = values(rows)[:, 0]
        if people.withdrawn is not None:
            items, cells = np.where(void, np.int32(0), items), np.where(void, np.nan, cells)
        codes, stray = coding.categories(cells, one_top or top[items])
        if stray is not None:
            records = np.flatnonzero(stray)
            item = items[records[0]]
            problem = coding.stray(int(top[item]), f"item {bank.label(item)!r}")
            reject(records, response_column, problem)
        if coding.blanks_omitted:
            present = np.logical_or.reduceat(codes != NOT_PRESENTED, starts[:-1])
            codes = np.where(np.isnan(cells) & present.repeat(np.diff(starts)), np.int8(0), codes)
        if people.withdrawn is not None:
            codes = np.where(void, np.int8(NOT_PRESENTED), codes)
        if people.flagged is not None:  # a repeated item must not reach the kernels
            flagged = people.flagged[examinees].repeat(np.diff(starts))
            codes = np.where(flagged, np.int8(NOT_PRESENTED), codes)
        return Records(starts, items, np.require(codes, requirements=["C", "W"]))

    longest = min(int(np.diff(all_starts).max(initial=1)), len(bank))
    return bank, Responses(people.count, longest, False, fetch)


def _repeats(starts: Ints, items: Ints, bank_size: int) -> Ints:
    """The records whose item came earlier for the same examinee."""
    # A chunk has at most 32,768 examinees and a bank 50,000 items, so keys fit in an int32.
    keys = np.arange(0, (len(starts) - 1) * bank_size, bank_size, dtype=np.int32).repeat(
        np.diff(starts)
    )
    keys += items
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return np.empty(0, np.int64)
    return np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
