"""From answers as they were collected to scored responses: strings, keys, withdrawn items."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.coding import Coding
from scoreband.io.examinees import STRING_HEADERS, Examinees
from scoreband.io.finder import Finder
from scoreband.io.keys import Key, option_in
from scoreband.io.sheet import BLANK_WORDS, listing

_NO_MARK = ".*"  # in a string of options: left blank, and marked twice
_MISSING = -9.0


@dataclass(frozen=True)
class Booklet:
    """The items as they were given, withdrawn ones too."""

    names: tuple[str, ...] = ()  # all the bank's, or their numbers; empty without a bank
    named: bool = False
    withdrawn: tuple[str, ...] = ()
    key: Key | None = None
    ordered: frozenset[str] = frozenset()  # the items that have more than two categories
    length: int = 0  # if nothing else tells

    @property
    def size(self) -> int:
        return (
            len(self.key.answers)
            if self.key and not self.key.names
            else len(self.names) or self.length
        )


def _string_column(people: Examinees, booklet: Booklet) -> str | None:
    sheet, size = people.sheet, booklet.size
    if people.roles.string:
        return sheet.need(people.roles.string, "--string-column")
    if people.long or sheet.offset or len(people.free) >= max(size or 99, 3):
        return people.known.string
    texts = [column for column in people.free if sheet.series(column).dtype == pl.String]
    if not texts or (
        booklet.named and sheet.named and max(map(Finder(booklet.names), people.free)) >= 0
    ):
        return None
    if (named := sheet.find(*STRING_HEADERS)) in texts:
        return named
    lengths = {column: sheet.text(column).str.len_chars() for column in texts if size > 2}
    fits = [column for column, n in lengths.items() if (n == size).sum() * 2 > n.count()]
    if len(fits) > 1:
        raise InputError(
            f"{sheet.source}: each of the columns {listing(fits)} could hold the answers. Name the "
            "one that does with --string-column."
        )
    return fits[0] if fits else None


def _spread(people: Examinees, column: str, booklet: Booklet) -> Examinees:
    """Give each character its own column."""
    sheet, cells = people.sheet, people.sheet.series(column)
    if cells.dtype != pl.String:
        raise InputError(
            f"{sheet.source}, column {column!r} holds numbers, which have lost any leading zeros. "
            "Store the answers as text."
        )
    trimmed = sheet.text(column)
    size = booklet.size or int(trimmed.str.len_chars().fill_null(0).to_numpy().max(initial=1))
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
        people.known.note(f"Columns not used: {listing(others)}.")
    by_name = booklet.named and size == len(booklet.names)
    free = booklet.names if by_name else tuple(f"{column}[{n + 1}]" for n in range(size))
    letters = (pl.first().str.slice(n, 1).alias(name) for n, name in enumerate(free))
    spread = sheet.with_columns(cells.to_frame().select(letters))
    people.known.string = column
    sheet = replace(spread, named=sheet.named or by_name)
    return replace(people, sheet=sheet, free=free, by_position=not by_name)


def _without_names(people: Examinees, booklet: Booklet) -> Examinees:
    """Where columns go by position and are too many: names are longer than options."""
    sheet, by_name = people.sheet, booklet.named and people.sheet.named and not people.by_position
    if by_name or not 0 < booklet.size < len(people.free):
        return people
    lengths = {column: sheet.text(column).str.len_chars() for column in people.free}
    return people.without_words([c for c, n in lengths.items() if (n > 2).sum() * 2 > n.count()])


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
    people: Examinees, key: Key, right: dict[str, frozenset[str]], cells: list[pl.Series]
) -> bool:
    """A bank's key is not needed for responses that are 0 and 1, but for a stray one or two."""
    if key.stated or people.known.keyed is not None:
        return people.known.keyed is False
    coding, seen = people.coding, Counter[str]()
    for column in cells:
        for value, count in column.alias("").value_counts().rows():
            seen[option_in(value)] += count
    for code in ("", *map(option_in, (*coding.missing, *coding.omitted))):
        del seen[code]
    scores = {f"{coding.lowest or 0}", f"{(coding.lowest or 0) + 1}", "TRUE", "FALSE"}.intersection(
        seen
    )
    scored = sum(seen[score] for score in scores) >= 0.8 * seen.total()
    if scored and seen and scores <= key.options(right):
        raise InputError(
            f"{people.sheet.source} has mostly {listing(sorted(scores))}, which could be scores or "
            "options. Add --key=bank to use the bank's key, or --key=none if they are scored."
        )
    people.known.keyed = not scored if seen else None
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
    coding, lowest = people.coding, people.coding.lowest or 0
    marks: dict[str, float | None] = {option: lowest + (option in right) for option in options}
    marks |= dict.fromkeys(_NO_MARK * bool(people.known.string), lowest)
    marks |= dict.fromkeys(map(option_in, coding.omitted), lowest)
    marks |= dict.fromkeys(map(option_in, coding.missing), _MISSING) | {"": None}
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
    )


def _recoded(people: Examinees, marked: list[pl.Series], all_keyed: bool) -> Examinees:
    """Marked cells have one missing code. Other items' cells keep the user's codes."""
    coding = people.coding
    kept = Coding((), ("blank",) * coding.blanks_omitted, coding.lowest) if all_keyed else coding
    coding = replace(kept, missing=(*kept.missing, f"{_MISSING:g}"))
    return replace(
        people, coding=coding, as_given=people.sheet, sheet=people.sheet.with_columns(marked)
    )


def _wide(people: Examinees, booklet: Booklet) -> Examinees:
    people = _without_names(people, booklet)
    items, sheet = _item_columns(people, booklet), people.sheet
    withdrawn = _withdrawn(booklet, [*items.values()], sheet.source)
    key, right = booklet.key, _right_answers(booklet, [*items.values()], withdrawn, sheet.source)
    gone = [column for column, item in items.items() if item in withdrawn]
    people = replace(people, free=tuple(column for column in people.free if column not in gone))
    keyed = {column: right[item] for column, item in items.items() if item in right}
    if key and keyed and not _already_scored(people, key, right, [*map(sheet.series, keyed)]):
        _note(people, len(keyed))
        options = key.options(right)
        marked = [_marked(people, c, sheet.series(c), None, keyed[c], options) for c in keyed]
        return _recoded(people, marked, len(keyed) == len(items) - len(gone))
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
        and not _already_scored(people, key, right, [*map(cells.gather, rows.values())])
    ):
        _note(people, sum(map(len, groups.values())))
        marked = pl.Series(
            column, sheet.block([column], people.coding.words)(slice(None))[:, 0], pl.Float64
        )
        for answer, some in rows.items():
            marked.scatter(
                some, _marked(people, column, cells.gather(some), some, answer, key.options(right))
            )
        return _recoded(people, [marked], sum(map(len, rows.values())) + void.sum() == len(cells))
    return people


def _note(people: Examinees, count: int) -> None:
    codes = people.coding.words
    marks = " and ".join(mark for mark in _NO_MARK if people.known.string and mark not in codes)
    wrong = f"; {marks} count as wrong" if marks else ""
    people.known.note(f"Items scored by the key: {count:,}{wrong}.")


def prepare(people: Examinees, booklet: Booklet, raw_will_do: bool) -> Examinees:
    """Make `people` a table of scored responses to the items that count."""
    stated = people.roles.string or (booklet.key and booklet.key.stated)
    if (
        raw_will_do
        and not stated
        and people.sheet.named
        and raw_scores.raw_column(people, people.roles.raw)
    ):
        return people
    if column := _string_column(people, booklet):
        people = _spread(people, column, booklet)
    if booklet.key or booklet.withdrawn:
        return (_long if people.long else _wide)(people, booklet)
    return people
