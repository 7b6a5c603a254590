"""A block of delimited lines as cells. What a cell holds never depends on the lines around it."""

import csv
import io
import re
from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import ESCAPED
from scoreband.models.arrays import Ints

SMALL = re.compile(r"(0|-?[1-9]\d?|NA)?", re.ASCII)  # a cell that can be held as an 8-bit integer


class OpenQuoteError(InputError):
    """The block ends inside a cell, which later lines may close."""


def _figures(text: bytes) -> int:
    """How many digits, signs, points and slashes there are."""
    codes = np.frombuffer(text, np.uint8) - ord("-")
    signs = text.count(b"+") if b"+" in text else 0
    return int(np.count_nonzero(codes <= ord("9") - ord("-"))) + signs


def _all_text(frame: pl.DataFrame) -> bytes:
    texts = [column for column in frame if column.dtype == pl.String]
    return pl.concat(texts).str.join("").item().encode() if texts else b""


def _is_exact(frame: pl.DataFrame, data: bytes, header: bytes) -> bool:
    """Whether the integers are all `SMALL`: 007, +5 or 101 leaves figures unaccounted for."""
    figures = 0
    for column in frame:
        if column.dtype == pl.Int8 and (count := len(column) - column.null_count()):
            figures += count
            if not 0 <= cast(int, column.min()) <= cast(int, column.max()) <= 9:
                figures += sum(int(more.sum()) for more in (column < 0, column < -9, column > 9))
    return not figures or _figures(data) == figures + _figures(header + _all_text(frame))


def _parse(body: str, separator: str, small: list[bool]) -> pl.DataFrame | None:
    """Columns that look like item scores are read as such, or all as text if one is not."""
    header = separator.join(map(str, range(len(small))))
    data = f"{header}\n{body}".encode()
    for numeric in dict.fromkeys([tuple(small), (False,) * len(small)]):
        schema = {str(n): pl.Int8 if flag else pl.String for n, flag in enumerate(numeric)}
        nulls = {str(n): "NA" for n, flag in enumerate(numeric) if flag}
        with suppress(pl.exceptions.ComputeError):
            frame = pl.read_csv(data, separator=separator, schema=schema, null_values=nulls or None)
            if _is_exact(frame, data, header.encode()):
                return frame
    return None


def _quotes_are_regular(body: str, separator: str) -> bool:
    """Whether quotation marks only enclose whole cells. polars can panic on any other."""
    cell = rf'(?<![^{separator}\n])(?:"[^"]*+")++(?![^{separator}\n])'
    return '"' not in body or bool(re.fullmatch(rf'[^"]*+(?:{cell}[^"]*+)*+', body))


def _is_regular(frame: pl.DataFrame, body: str, separator: str) -> bool:
    """Whether every line has all its cells, which polars does not check."""
    quoted = _all_text(frame).count(separator.encode()) if '"' in body else 0
    return body.count(separator) == frame.height * (frame.width - 1) + quoted


def _irregular(
    body: str, separator: str, small: list[bool], source: str, first_line: int
) -> tuple[pl.DataFrame, Ints]:
    if ' "' in body:  # spaces before a quoted cell are no part of it
        body = re.sub(rf'(?<![^{separator}\n]) *+((?:"[^"]*+(?:"|\Z))++)', r"\1", body)
    tidy, widths = io.StringIO(), []
    writer = csv.writer(tidy, delimiter=separator, lineterminator="\n")
    try:
        for row in csv.reader(io.StringIO(body), delimiter=separator, strict=True):
            widths.append(len(row))
            writer.writerow(row)
    except csv.Error as error:
        raise (OpenQuoteError if "end of data" in str(error) else InputError)(
            f"{source}, line {first_line + len(widths)}: a quotation mark is out of place or never "
            "closed. Remove it, or save the file again as CSV."
        ) from None
    frame = _parse(tidy.getvalue(), separator, small + [False] * (max(widths) - len(small)))
    assert frame is not None  # the csv module wrote it
    return frame, np.array(widths)


def cells_of(
    body: str, separator: str, small: list[bool], source: str, first_line: int
) -> tuple[pl.DataFrame, Ints]:
    """The cells, and how many each line really has. `small` columns may be read as integers."""
    frame = _parse(body, separator, small) if _quotes_are_regular(body, separator) else None
    if frame is not None and _is_regular(frame, body, separator):
        widths = np.full(frame.height, frame.width)
    else:
        frame, widths = _irregular(body, separator, small, source, first_line)
    if '"' in body and '""' in body:  # one character is found many times faster
        frame = frame.with_columns(pl.col(pl.String).replace("", None))
    if "'" in body:
        frame = frame.with_columns(pl.col(pl.String).str.replace(ESCAPED, "$1"))
    return frame, widths
