"""Delimited text as people save it: any usual separator, with titles and blank rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import BLANK_WORDS, Sheet, fold, listing, number_in
from scoreband.models.arrays import Flags, Ints

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS, _SAMPLE_SIZE = 60, 1 << 21
_SMALL = re.compile(r"(-?\d{1,2}|NA)?", re.ASCII)
_SPACES, _EDGES = re.compile(r" +"), re.compile(r"^ +| +$", re.MULTILINE)
ROW_NAMES = "(row names)"  # the header given to the unnamed first column that R and pandas write


class Expect(NamedTuple):
    """What the caller knows about a table before it is read."""

    headers: Collection[str]  # any that it may have; they mark the header row
    text: Collection[str] | None = None  # columns to keep as text; None for all
    ids: Collection[str] | None = None  # for examinees' files, the names of the id column


class _Layout(NamedTuple):
    separator: str
    rows: list[list[str]]  # the first few
    ends: list[int]  # the line on which each of those ends
    top: int  # the header, or the first row of data
    matches: int  # known headers in that row
    width: int


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _is_word(cell: str) -> bool:
    return cell.lower() not in BLANK_WORDS and number_in(cell) is None


def _layout(head: str, separator: str, known: set[str]) -> _Layout:
    reader = _reader(head, separator)
    rows, ends = [], []
    for row in islice(reader, _SAMPLE_ROWS):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    width = widths.most_common(1)[0][0] if widths else 0
    filled = [sum(map(bool, row)) for row in rows]
    matches = [len(known.intersection(map(fold, set(row)))) for row in rows]
    if any(matches):
        top = max(range(len(rows)), key=lambda row: (matches[row], filled[row]))
        return _Layout(separator, rows, ends, top, matches[top], width)
    # With no known header, skip the lines of words that are much narrower than the table.
    for top, row in enumerate(rows):
        if filled[top] and not (any(map(_is_word, row)) and 2 * filled[top] <= max(filled)):
            return _Layout(separator, rows, ends, top, 0, width)
    return _Layout(separator, rows, ends, 0, 0, 0)


def _best_layout(text: str, separators: str, known: set[str]) -> _Layout:
    head = "\n".join(text[:_SAMPLE_SIZE].split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS])
    layouts = [_layout(head, separator, known) for separator in separators]
    return max(layouts, key=lambda layout: (layout.matches, layout.width))


def _has_header(layout: _Layout, source: str, expect: Expect) -> bool:
    first = layout.rows[layout.top]
    if layout.matches or any(map(_is_word, first)):
        return True
    numbers = [number for cell in first if (number := number_in(cell)) is not None]
    if expect.ids is None or len(numbers) < 3 or len(set(numbers)) < len(numbers):
        return False
    counting = bool((np.diff(numbers) == 1).all())
    if not counting and not all(cell in expect.headers for cell in first if cell):
        return False
    below = (number_in(cell) for row in layout.rows[layout.top + 1 :] for cell in row[1:])
    if max(numbers) > max((number for number in below if number is not None), default=0):
        return True
    raise InputError(
        f"{source}, line {layout.ends[layout.top]}: {listing(first)} could be item numbers or "
        "responses. Add an 'id' column with its header, or give the items names."
    )


def _parse(body: str, separator: str, small: list[bool]) -> pl.DataFrame | None:
    """Columns that look like item scores are read as such, or all as text if one is not."""
    data = f"{separator.join(map(str, range(len(small))))}\n{body}".encode()
    for numeric in dict.fromkeys([tuple(small), (False,) * len(small)]):
        schema = {str(n): pl.Int8 if flag else pl.String for n, flag in enumerate(numeric)}
        nulls = {str(n): "NA" for n, flag in enumerate(numeric) if flag}
        with suppress(pl.exceptions.ComputeError):
            return pl.read_csv(data, separator=separator, schema=schema, null_values=nulls or None)
    return None


def _quotes_are_regular(body: str, separator: str) -> bool:
    """Whether quotation marks only enclose whole cells. polars can panic on any other."""
    cell = rf'(?<![^{separator}\n])(?:"[^"]*+")++(?![^{separator}\n])'
    return '"' not in body or bool(re.fullmatch(rf'[^"]*+(?:{cell}[^"]*+)*+', body))


def _is_regular(frame: pl.DataFrame, body: str, separator: str) -> bool:
    """Whether every line has all its cells, which polars does not check."""
    quoted = 0
    if '"' in body:
        texts = (column for column in frame if column.dtype == pl.String)
        quoted = sum(int(text.str.count_matches(separator, literal=True).sum()) for text in texts)
    return body.count(separator) == frame.height * (frame.width - 1) + quoted


def _cells(
    body: str, separator: str, small: list[bool], source: str, first_line: int
) -> tuple[pl.DataFrame, Ints]:
    """The cells, and how many each line really has."""
    frame = _parse(body, separator, small) if _quotes_are_regular(body, separator) else None
    if frame is not None and _is_regular(frame, body, separator):
        return frame, np.full(frame.height, frame.width)
    tidy, widths = io.StringIO(), []
    writer = csv.writer(tidy, delimiter=separator, lineterminator="\n")
    try:
        for row in _reader(body, separator, strict=True):
            widths.append(len(row))
            writer.writerow(row)
    except csv.Error:
        raise InputError(
            f"{source}, line {first_line + len(widths)}: a quotation mark is out of place or never "
            "closed. Remove it, or save the file again as CSV."
        ) from None
    frame = _parse(tidy.getvalue(), separator, small + [False] * (max(widths) - len(small)))
    assert frame is not None  # the csv module wrote it
    return frame, np.array(widths)


def _blank(column: pl.Series) -> Flags:
    if column.dtype == pl.String:
        return (column.str.strip_chars().fill_null("") == "").to_numpy()
    return column.is_null().to_numpy()


def _named(frame: pl.DataFrame, header: list[str] | None, source: str, line: int) -> pl.DataFrame:
    """Give the columns their headers, and drop those that have neither header nor content."""
    columns: dict[str, pl.Series] = {}
    for number, column in enumerate(frame):
        name = str(number + 1) if header is None else "".join(header[number : number + 1])
        if not name:
            filled = np.flatnonzero(~_blank(column))
            if not len(filled):
                continue
            if columns:
                raise InputError(
                    f"{source}, line {line + filled[0]}: column {number + 1} holds "
                    f"{column[int(filled[0])]!r} but has no header. Name it or delete it, and look "
                    "for a stray separator or decimal comma."
                )
            name = ROW_NAMES
        if name in columns:
            raise InputError(
                f"{source}: two columns have the header {name!r}. Give each its own, or add a "
                "header row if there is none."
            )
        columns[name] = column
    return pl.DataFrame(columns)


def _find_layout(text: str, known: set[str]) -> tuple[str, _Layout]:
    """The layout, and the text with tabs for spaces if nothing else separates its columns."""
    layout = _best_layout(text, _SEPARATORS, known)
    if layout.width == 1:
        spaced = _best_layout(_SPACES.sub("\t", _EDGES.sub("", text[:_SAMPLE_SIZE])), "\t", known)
        if spaced.width > 1:
            return _SPACES.sub("\t", _EDGES.sub("", text)), spaced
    return text, layout


def _below(text: str, lines: int) -> str:
    """What follows some lines, less any empty lines at the end, copied only once."""
    start, stop = 0, len(text)
    for _ in range(lines):
        start = text.find("\n", start) + 1 or stop
    while stop > start and text[stop - 2 : stop] == "\n\n":
        stop -= 1
    return text[start:stop]


def read_delimited(text: str, source: str, expect: Expect) -> Sheet:
    if "\0" in text:
        raise InputError(
            f"{source} is not plain text. Save it as CSV, or name its encoding with --encoding."
        )
    try:
        text, layout = _find_layout(text, {*filter(_is_word, map(fold, expect.headers))})
    except csv.Error as error:
        raise InputError(f"{source} cannot be read as a table ({error}). Save it as CSV.") from None
    if not layout.width:
        raise InputError(f"{source} is empty. Check that it is the right file.")

    top, rows = layout.top, layout.rows
    header = rows[top] if _has_header(layout, source, expect) else None
    if header:
        top += 1
    while not header and top and not any(rows[top - 1]):
        top -= 1  # these may be absent examinees
    skipped = layout.ends[top - 1] if top else 0
    body = _below(text, skipped)

    sample = list(zip_longest(header or [], *rows[top:], fillvalue=""))
    as_text = {"", *map(fold, expect.text or ())}
    small = [
        expect.text is not None
        and not (header and fold(name) in as_text)
        and all(_SMALL.fullmatch(cell) for cell in cells)
        for name, *cells in sample
    ]
    frame, widths = _cells(body, layout.separator, small, source, skipped + 1)
    frame = _named(frame, header, source, skipped + 1)
    mark = "," if layout.separator == ";" else "."
    sheet = Sheet(source, frame, bool(header), skipped + 1, usual_mark=mark)

    blank = np.ones(frame.height, np.bool_)
    for column in frame:
        if blank.any():
            blank &= _blank(column)
    if expect.ids is not None:
        needed = max(n for n, name in enumerate(header, 1) if name) if header else frame.width
        for row in np.flatnonzero((widths < needed) & ~blank)[:1]:
            raise InputError(
                f"{source}, line {skipped + 1 + row}: it has {widths[row]} of {needed} cells. Give "
                "every row all its cells, empty or not, or delete the line if it is no examinee's."
            )
        if not sheet.find(*expect.ids) and ROW_NAMES not in sheet.columns:
            # Rows are all that identifies examinees here, so a row of empty cells is one.
            blank &= (widths < needed) & (needed > 1)
    if not blank.any():
        return sheet
    return replace(sheet, data=frame.filter(~blank), positions=np.flatnonzero(~blank))
