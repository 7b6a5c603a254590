"""From answers as they were collected to scored responses: strings, keys, withdrawn items."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io import extras, raw_scores
from scoreband.io.booklet import Booklet
from scoreband.io.coding import MISSING, OMITTED
from scoreband.io.examinees import Examinees
from scoreband.io.finder import Finder
from scoreband.io.forks import need_threads
from scoreband.io.keys import cells_for, option_in
from scoreband.io.sheet import listing
from scoreband.io.strings import spread, string_column

_NO_MARK = ".*"  # in a string of options: left blank, and marked twice


def _without_others(people: Examinees, booklet: Booklet) -> Examinees:
    """Without the columns that are no items, unless a bank's names will tell."""
    sheet, key, starred = people.sheet, booklet.key, "*" in people.roles.ignore
    if booklet.named and sheet.named:
        return people
    if starred and key and key.names and sheet.named and not booklet.names:
        find = Finder(key.names)
        return extras.set_aside(people, [column for column in people.free if find(column) < 0])
    if not booklet.size and not booklet.has_table:
        if starred:
            raise InputError(
                f"{sheet.source} has no column 'raw', and nothing says which columns are items, so "
                "--ignore=* could mean any. Name the columns to ignore, or add --raw-column."
            )
        return people
    options = {*"ABCDE", *key.choices}.union(*key.right) if key else ()
    words = {"".join(word.lower().split()) for word in (*options, *booklet.labels)}
    return extras.without_text(people, booklet.size, words)


def _item_columns(people: Examinees, booklet: Booklet) -> dict[str, str]:
    """The item in each column that holds one: by its name, or else its number."""
    if booklet.named and people.sheet.named and not people.by_position:
        find = Finder(booklet.names)
        columns = [c for c in people.sheet.columns if c in people.free or c in people.kept]
        return {column: booklet.names[find(column)] for column in columns if find(column) >= 0}
    if booklet.names:
        gone = len(people.free) == len(booklet.names) - len(booklet.withdrawn)
        names = [name for name in booklet.names if not (gone and name in booklet.withdrawn)]
        return dict(zip(people.free, names, strict=True)) if len(names) == len(people.free) else {}
    return dict(zip(people.free, people.free, strict=True))


def _withdrawn(booklet: Booklet, items: list[str], source: str) -> set[str]:
    if booklet.names:
        return {*booklet.withdrawn}
    find, found = Finder(items), set()
    for name in booklet.withdrawn:
        place = find(name) if find(name) >= 0 or not name.isdecimal() else int(name) - 1
        if not 0 <= place < len(items):
            raise InputError(
                f"--withdrawn names {name!r}, which is not an item of {source}. Use "
                f"{listing(items, 3)}."
            )
        found.add(items[place])
    return found


def _right_answers(
    booklet: Booklet, items: list[str], withdrawn: set[str], source: str
) -> dict[str, frozenset[str]]:
    """Of the items that the key scores."""
    key = booklet.key
    if not key or not items:
        return {}
    found = key.for_items(items, booklet.names, source)
    right = {item: found[item] for item in items if found[item] and item not in withdrawn}
    if key.stated and (rated := [item for item in right if item in booklet.ordered]):
        raise InputError(
            f"The key has an answer for {listing(rated)}, which is not a right/wrong item. Give - "
            "in its place."
        )
    return {item: answer for item, answer in right.items() if item not in booklet.ordered}


def _already_scored(
    people: Examinees, booklet: Booklet, right: dict[str, frozenset[str]], cells: list[pl.Series]
) -> bool:
    """A bank's key is not needed for responses that are 0 and 1, but for a stray one or two."""
    key, known, coding = booklet.key, people.known, people.coding
    assert key
    if key.stated or known.keyed is not None:
        return known.keyed is False
    seen = Counter[str]()
    for rows in people.samples():
        for column in cells:
            for value, count in column[rows].alias("").value_counts().rows():
                seen[option_in(value)] += count
        for code in ("", *cells_for((*coding.missing, *coding.omitted))):
            del seen[code]
        if seen:
            break
    scores = {*map(option_in, booklet.scores), "TRUE", "FALSE"}.intersection(seen)
    scored = sum(seen[score] for score in scores) >= 0.8 * seen.total()
    if scored and seen and scores <= key.options(right):
        raise InputError(
            f"{people.sheet.source} has mostly {listing(sorted(scores))}, which could be scores or "
            "options. Add --key=bank to use the bank's key, or --key=none if they are scored."
        )
    known.keyed = not scored if seen else None
    return scored


def _marked(
    people: Examinees,
    column: str,
    cells: pl.Series,
    rows: pl.Series | None,
    right: frozenset[str],
    options: set[str],
) -> pl.Series:
    """1 or 0; null for a blank. `rows` are the places of the cells, if they are not all."""
    coding = people.coding
    marks: dict[str, float | None] = {option: float(option in right) for option in options}
    if people.known.string:
        marks |= dict.fromkeys(_NO_MARK, 0.0)
    marks |= dict.fromkeys(cells_for(coding.omitted), OMITTED)
    marks |= dict.fromkeys(cells_for(coding.missing), MISSING) | {"": None}
    cells = cells.cast(pl.String) if cells.dtype == pl.Enum else cells
    values = cells.drop_nulls().unique()
    if strays := [value for value in values if option_in(value) not in marks]:
        places = cells.is_in(strays).arg_true()
        at = (places if rows is None else rows.gather(places)).to_numpy()
        problem = (
            f"is not one of the options {listing(sorted(options))}. If it is one, list them all "
            "with --choices. If it is a code, name it with --missing (not presented) or --omitted "
            "(wrong). Otherwise correct it"
        )
        people.reject(people.owners(at), at, column, problem)
    found = [marks.get(option_in(value)) for value in values]
    return cells.replace_strict(
        values,
        pl.Series(found, dtype=pl.Float64, strict=False),
        default=None,
        return_dtype=pl.Float64,
    ).alias(column)


def _wide(people: Examinees, booklet: Booklet) -> Examinees:
    items, sheet = _item_columns(people, booklet), people.sheet
    withdrawn = _withdrawn(booklet, [*items.values()], sheet.source)
    key, right = booklet.key, _right_answers(booklet, [*items.values()], withdrawn, sheet.source)
    gone = [column for column, item in items.items() if item in withdrawn]
    free = tuple(column for column in people.free if column not in gone)
    people = replace(people, free=free, places=people.free)
    keyed = {column: right[item] for column, item in items.items() if item in right}
    if keyed:
        need_threads()
    if key and keyed and not _already_scored(people, booklet, right, [*map(sheet.series, keyed)]):
        _note(people, len(keyed))
        options = key.options(right)
        marked = [_marked(people, c, sheet.series(c), None, keyed[c], options) for c in keyed]
        scored = sheet.with_columns(marked)
        return replace(people, sheet=scored, as_given=sheet, marked=keyed)
    return people


def _long(people: Examinees, booklet: Booklet) -> Examinees:
    sheet, key, column = people.sheet, booklet.key, people.response_column
    assert people.item_column and column
    if not booklet.names:
        if booklet.withdrawn or not (key and key.names):
            raise InputError(
                f"{sheet.source} is a long table, so withdrawn items need --items, and a key needs "
                "that or the items' names. Add --items, or give the key as a table of item and key."
            )
        booklet = replace(booklet, names=people.item_names)
    items = Finder(booklet.names).each(sheet.series(people.item_column))
    void = np.append(np.isin(booklet.names, booklet.withdrawn), False)[items]
    people = replace(people, withdrawn=void)
    right = _right_answers(booklet, [*booklet.names], {*booklet.withdrawn}, sheet.source)
    cells, groups = sheet.series(column), dict[frozenset[str], list[int]]()
    for item, name in enumerate(booklet.names):
        if name in right:
            groups.setdefault(right[name], []).append(item)
    rows = {
        answer: pl.Series(np.flatnonzero(np.isin(items, some))) for answer, some in groups.items()
    }
    if (
        key
        and rows
        and not _already_scored(people, booklet, right, [*map(cells.gather, rows.values())])
    ):
        _note(people, sum(map(len, groups.values())))
        marks, options = np.full(len(cells), np.nan), key.options(right)
        for answer, some in rows.items():
            found = _marked(people, column, cells.gather(some), some, answer, options)
            marks[some.to_numpy()] = found.to_numpy()
        return replace(people, marks=marks, marked=right)
    return people


def _note(people: Examinees, count: int) -> None:
    codes = people.coding.words
    marks = " and ".join(mark for mark in _NO_MARK if people.known.string and mark not in codes)
    wrong = f"; {marks} count as wrong" if marks else ""
    people.known.note(f"Items scored by the key: {count:,}{wrong}.")


def prepare(people: Examinees, booklet: Booklet, raw_will_do: bool) -> Examinees:
    """Make `people` a table of scored responses to the items that count."""
    known, stated = people.known, people.roles.string or (booklet.key and booklet.key.stated)
    has_raw = raw_will_do and not stated and raw_scores.raw_column(people, people.roles.raw)
    if has_raw and people.sheet.named:
        return people
    if known.string is None:
        known.string = string_column(people, booklet)
    if known.string:
        people = spread(people, known.string, booklet)
    elif not people.long and not has_raw:
        people = _without_others(people, booklet)
    if booklet.key or booklet.withdrawn:
        return (_long if people.long else _wide)(people, booklet)
    return people
