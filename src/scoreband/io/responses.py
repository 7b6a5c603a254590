"""Item responses, wide or long, checked against the items and turned into categories."""

from dataclasses import replace

import numpy as np

from scoreband.errors import InputError
from scoreband.io.examinees import Examinees
from scoreband.io.finder import finder_of
from scoreband.io.records import read_long
from scoreband.io.sheet import listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses

_NO_ITEM = (
    "If it holds options, add a --key. If it is no item, name it with --id-column, --keep or "
    "--ignore. Otherwise correct it"
)


def read_wide(people: Examinees, top: Ints) -> Responses:
    """The free columns, as items whose highest categories are `top`."""
    columns, coding = people.free, people.coding
    values = people.sheet.block(columns, coding.words)
    people.settle_lowest(top, values)
    highest = int(top[0]) if (top == top[0]).all() else top

    def fetch(rows: slice) -> Ints:
        cells = values(rows)
        codes, stray = coding.categories(cells, highest)
        if stray is not None:
            where, item = np.nonzero(stray)
            where += rows.start
            column, problem = columns[item[0]], coding.stray(top[item[0]])
            if people.flagged is None and people.sheet.is_words(column, coding.words):
                problem = f"is not a response, nor is anything in that column. {_NO_ITEM}"
            people.reject(where, where, column, problem)
        if coding.blanks_omitted:
            blank = np.isnan(cells)
            codes = np.where(blank & (codes >= 0).any(axis=1, keepdims=True), np.int8(0), codes)
        return codes

    return Responses(people.count, len(columns), True, fetch)


def _by_name(people: Examinees, bank: Bank) -> bool:
    return bank.names is not None and people.sheet.named and not people.by_position


def with_items(people: Examinees, bank: Bank) -> Examinees:
    """With the columns that should be a wide table's items as the free ones."""
    if people.long:
        return people
    if not _by_name(people, bank):
        return people.without_words(people.free) if len(people.free) > len(bank) else people
    # To keep an item's column in the result is not to take it out of the score.
    items_too = {*people.free, *(c for c in people.kept if finder_of(bank)(c) >= 0)}
    people = replace(people, free=tuple(c for c in people.sheet.columns if c in items_too))
    return people.without_words([c for c in people.free if finder_of(bank)(c) < 0])


def _match_columns(people: Examinees, bank: Bank) -> Ints:
    """The item that each free column holds."""
    sheet, columns = people.sheet, people.free
    others = "name it with --id-column, --keep or --ignore"
    if not _by_name(people, bank):
        if len(columns) != len(bank):
            raise InputError(
                f"{sheet.source} has {len(columns):,} columns of responses ({listing(columns, 3)}) "
                f"and the bank has {len(bank):,} items. Without names on both sides they are "
                f"matched by position, so the counts must agree. If a column is no item, {others}."
            )
        return np.arange(len(bank))
    items = np.array([*map(finder_of(bank), columns)], np.int64)
    unknown = [column for column, item in zip(columns, items, strict=True) if item < 0]
    if unknown or not columns:
        raise InputError(
            f"{sheet.source}: the bank has no item for the column{'s' * (len(unknown) != 1)} "
            f"{listing(unknown) or 'that are left'}; its items are {listing(bank.names or (), 3)}. "
            f"Add the item to the bank or correct its name. If a column is no item, {others}. A "
            "long table needs the columns id, item and response."
        )
    for item in np.flatnonzero(np.bincount(items) > 1)[:1]:
        twins = [column for column, found in zip(columns, items, strict=True) if found == item]
        raise InputError(
            f"{sheet.source}: the columns {listing(twins)} are both item {bank.label(item)!r}. "
            "Keep one of them."
        )
    return items


def read_responses(people: Examinees, bank: Bank, trim: bool = False) -> tuple[Bank, Responses]:
    """The responses, and the part of the bank to which their item numbers refer.

    With `trim`, that part has no item beyond those in the table.
    """
    if people.long:
        return read_long(people, bank, trim)
    people = with_items(people, bank)
    bank = bank.take(_match_columns(people, bank))
    return bank, read_wide(people, bank.top)
