"""Delimited text as people save it, read a block of lines at a time."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import TextIO

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.layout import Expect, find_layout, reader_of, single_spaced
from scoreband.io.sheet import ESCAPED, ROW_NAMES, Sheet, fold
from scoreband.models.arrays import Flags, Ints

_SMALL = re.compile(r"(-?[1-9]?\d|NA)?", re.ASCII)
_LONGEST_CELL = 10_000  # lines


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
        for row in reader_of(body, separator, strict=True):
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
    column = column.alias("")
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


def _blocks(file: TextIO, size: int) -> Iterator[tuple[str, bool]]:
    """Whole lines, and whether more follow. Empty lines at the very end are left out."""
    block = file.read(size).removeprefix("\ufeff")
    while True:
        lines = [block, file.readline()]
        quotes = sum(line.count('"') for line in lines if '"' in line)
        while quotes % 2 and lines[-1] and len(lines) < _LONGEST_CELL:  # a cell of several lines
            lines.append(file.readline())
            quotes += lines[-1].count('"')
        block, following = "".join(lines), file.read(size)
        while following and not following.strip("\n") and (more := file.read(size)):
            following += more
        if not following.strip("\n"):
            yield block.rstrip("\n") + "\n" if block.endswith("\n\n") else block, False
            return
        yield block, True
        block = following


def _below(text: str, lines: int) -> str:
    start = 0
    for _ in range(lines):
        start = text.find("\n", start) + 1 or len(text)
    return text[start:]


def _tidied(sheet: Sheet, widths: Ints, header: list[str] | None, expect: Expect) -> Sheet:
    """Without the empty rows that are nobody's. An examinee's row must be whole."""
    frame = sheet.data
    assert isinstance(frame, pl.DataFrame) and sheet.first_line
    blank = np.ones(frame.height, np.bool_)
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        if blank.any():
            blank &= _blank(column)
    if expect.ids is not None:
        needed = max(n for n, name in enumerate(header, 1) if name) if header else frame.width
        for row in np.flatnonzero((widths < needed) & ~blank)[:1]:
            raise InputError(
                f"{sheet.source}, line {sheet.first_line + row}: it has {widths[row]} of {needed} "
                "cells. Give every row all its cells, empty or not, or delete the line if it is no "
                "examinee's."
            )
        if not sheet.find(*expect.ids) and ROW_NAMES not in sheet.columns:
            # Rows are all that identifies examinees here, so a row of empty cells is one.
            blank &= (widths < needed) & (needed > 1)
    if not blank.any():
        return sheet
    return replace(sheet, data=frame.filter(~blank), positions=np.flatnonzero(~blank))


def read_delimited(file: TextIO, source: str, expect: Expect, size: int = -1) -> Iterator[Sheet]:
    """A sheet for about every `size` characters. All have the columns of the first."""
    columns: list[str] = []
    rows = line = 0
    for body, more in _blocks(file, size):
        if "\0" in body:
            raise InputError(
                f"{source} is not plain text. Save it as CSV, or name its encoding with --encoding."
            )
        if not line:
            layout, header = find_layout(body, source, expect)
            line = 1 + (layout.ends[layout.top - 1] if layout.top else 0)
            body, as_text = _below(body, line - 1), {"", *map(fold, expect.text or ())}
            small = [
                expect.text is not None
                and not (header and fold(name) in as_text)
                and all(_SMALL.fullmatch(cell) for cell in cells)
                for name, *cells in zip_longest(
                    header or [], *layout.rows[layout.top :], fillvalue=""
                )
            ]
        body = single_spaced(body) if layout.separator == " " else body
        frame, widths = _cells(body, layout.separator, small, source, line)
        if "'" in body:
            frame = frame.with_columns(pl.col(pl.String).str.replace(ESCAPED, "$1"))
        frame = _named(frame, header, source, line)
        columns = columns or frame.columns
        if frame.columns != columns:
            raise InputError(
                f"{source}, from line {line} on: the rows do not have the columns of those before. "
                "Give every row the same cells, and the file a header."
            )
        mark = "," if layout.separator == ";" else "."
        whole = Sheet(source, frame, bool(header), line, usual_mark=mark, offset=rows, more=more)
        sheet = _tidied(whole, widths, header, expect)
        yield sheet
        rows, line = rows + len(sheet), line + len(whole)
