"""From answers as they were collected to scored responses: strings, keys, withdrawn items."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io import extras, raw_scores
from scoreband.io.coding import MISSING, OMITTED
from scoreband.io.examinees import STRING_HEADERS, Examinees
from scoreband.io.finder import Finder
from scoreband.io.keys import Key, cells_for, option_in
from scoreband.io.sheet import BLANK_WORDS, listing

_NO_MARK = ".*"  # in a string of options: left blank, and marked twice


@dataclass(frozen=True)
class Booklet:
    """The items as they were given, withdrawn ones too."""

    names: tuple[str, ...] = ()  # all the bank's, or their numbers; empty without a bank
    named: bool = False
    withdrawn: tuple[str, ...] = ()
    key: Key | None = None
    ordered: frozenset[str] = frozenset()  # the items that have more than two categories
    length: int = 0  # if nothing else tells
    has_table: bool = False  # whether a conversion table will confirm the number of items
    attributes: Collection[str] = ()  # the bank's
    scores: Collection[str] = ("0", "1")  # how right/wrong items are written once they are scored
    labels: Collection[str] = ()  # of any item

    @property
    def size(self) -> int:
        return (
            len(self.key.answers)
            if self.key and not self.key.names
            else len(self.names) or self.length
        )


def _string_column(people: Examinees, booklet: Booklet) -> str:
    """Empty if there is none."""
    sheet, size, free = people.sheet, booklet.size, people.free
    if people.roles.string:
        return sheet.need(people.roles.string, "--string-column")
    is_wide = len(free) >= max(size or 99, 3) and "*" not in people.roles.ignore
    if people.long or is_wide or not free or not isinstance(sheet.data, pl.DataFrame):
        return ""
    if booklet.named and sheet.named and max(map(Finder(booklet.names), free)) >= 0:
        return ""
    named = people.find(*STRING_HEADERS)
    if named and named in free and sheet.series(named).dtype == pl.String:
        return named
    fits = []
    for rows in people.samples() if 2 < size > len(free) else ():
        lengths = {column: sheet.text(column)[rows].str.len_chars() for column in free}
        texts = [column for column in free if sheet.series(column).dtype == pl.String]
        fits = [c for c in texts if (lengths[c] == size).sum() * 2 > lengths[c].count()]
        if fits or all(n.count() for n in lengths.values()):
            break
    if len(fits) > 1:
        raise InputError(
            f"{sheet.source}: each of the columns {listing(fits)} could hold the answers. Name the "
            "one that does with --string-column."
        )
    return fits[0] if fits else ""


def _length(people: Examinees, column: str) -> int | None:
    """Where only the strings tell it, the first ones must agree. None if there are none."""
    cells, trimmed = people.sheet.series(column).cast(pl.String), people.sheet.text(column)
    trimmed = trimmed.scatter(trimmed.str.to_lowercase().is_in([*BLANK_WORDS]).arg_true(), None)
    for rows in people.samples():
        lengths = trimmed[rows].str.len_chars()
        if lengths.count():
            size = max(lengths.drop_nulls())
            if len(odd := ((lengths != size) & (cells[rows].str.len_chars() != size)).arg_true()):
                raise people.fault(
                    odd[0],
                    column,
                    f"has {lengths[odd[0]]} answers, and {people.sheet.row_name(lengths.arg_max() or 0)} "
                    f"has {size}. Give the number of items with --length.",
                )
            return int(size)
    return None


def _spread(people: Examinees, column: str, booklet: Booklet) -> Examinees:
    """Give each character its own column."""
    sheet, cells, known = people.sheet, people.sheet.series(column), people.known
    if cells.dtype.is_numeric() and not sheet.first_line:
        raise InputError(
            f"{sheet.source}, column {column!r} holds numbers, which have lost any leading zeros. "
            "Store the answers as text."
        )
    cells, trimmed = cells.cast(pl.String), sheet.text(column)
    known.length = booklet.size or known.length or _length(people, column)
    size = known.length or 1
    cells = cells.zip_with((cells.str.len_chars() == size).fill_null(False), trimmed)
    absent = trimmed.str.to_lowercase().is_in([*BLANK_WORDS]) & (cells.str.len_chars() != size)
    wrong = ((cells.str.len_chars() != size) & ~absent).fill_null(False)
    rows = wrong.arg_true().to_numpy()
    people.reject(
        rows, rows, column, f"does not have one character for each of {size} items. Correct it"
    )
    cells = cells.scatter((wrong | absent).arg_true(), None)

    others = [name for name in people.free if name != column]
    if not sheet.named and others == ["1"] and people.id_column is None:
        people = replace(people, id_column="1")
    elif others:
        extras.check_forms(people, booklet.attributes, column)
        extras.set_aside(people, others)
    by_name = booklet.named and size == len(booklet.names)
    free = booklet.names if by_name else tuple(f"{column}[{n + 1}]" for n in range(size))
    letters = (pl.first().str.slice(n, 1).alias(name) for n, name in enumerate(free))
    spread = sheet.with_columns(cells.to_frame().select(letters))
    sheet = replace(spread, named=sheet.named or by_name)
    return replace(people, sheet=sheet, free=free, by_position=not by_name)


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
    people = replace(people, free=tuple(column for column in people.free if column not in gone))
    keyed = {column: right[item] for column, item in items.items() if item in right}
    if key and keyed and not _already_scored(people, booklet, right, [*map(sheet.series, keyed)]):
        _note(people, len(keyed))
        options = key.options(right)
        marked = [_marked(people, c, sheet.series(c), None, keyed[c], options) for c in keyed]
        scored = sheet.with_columns(marked)
        return replace(people, sheet=scored, as_given=sheet, marked=frozenset(keyed))
    return people


def _long(people: Examinees, booklet: Booklet) -> Examinees:
    sheet, key, column = people.sheet, booklet.key, people.response_column
    assert people.item_column and column
    if not booklet.names:
        raise InputError(
            f"{sheet.source} is a long table, so a key or withdrawn items need --items. Add it."
        )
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
        return replace(people, marks=marks, marked=frozenset(right))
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
        known.string = _string_column(people, booklet)
    if known.string:
        people = _spread(people, known.string, booklet)
    elif not people.long and not has_raw:
        people = _without_others(people, booklet)
    if booklet.key or booklet.withdrawn:
        return (_long if people.long else _wide)(people, booklet)
    return people
