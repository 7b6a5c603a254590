"""One string for all an examinee's answers, with a character for each item."""

from dataclasses import replace

import polars as pl

from scoreband.errors import InputError
from scoreband.io import extras
from scoreband.io.booklet import Booklet
from scoreband.io.examinees import STRING_HEADERS, Examinees
from scoreband.io.finder import Finder
from scoreband.io.sheet import BLANK_WORDS, listing


def string_column(people: Examinees, booklet: Booklet) -> str:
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
                longest = people.sheet.row_name(lengths.arg_max() or 0)
                problem = f"has {lengths[odd[0]]} answers, and {longest} has {size}"
                raise people.fault(
                    odd[0], column, f"{problem}. Give the number of items with --length."
                )
            return int(size)
    return None


def spread(people: Examinees, column: str, booklet: Booklet) -> Examinees:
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
    wide = sheet.with_columns(cells.to_frame().select(letters))
    sheet = replace(wide, named=sheet.named or by_name)
    return replace(people, sheet=sheet, free=free, by_position=not by_name)
