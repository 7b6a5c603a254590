"""Where the table is in a text file: its separator, its header, and the titles above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, TextIO

import numpy as np

from scoreband.errors import InputError
from scoreband.io.sheet import (
    BLANK_WORDS,
    ITEM_HEADERS,
    RAW_HEADERS,
    fold,
    listing,
    number_in,
    unescaped,
)

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS, _MOST_LINES = 60, 10_000
_ANSWERS = re.compile(r"[A-Ha-h\d.*_ -]+", re.ASCII)


class Expect(NamedTuple):
    """What the caller knows about a table before it is read."""

    headers: Collection[str]  # any that it may have; they mark the header row
    text: Collection[str] | None = None  # columns to keep as text; None for all
    ids: Collection[str] | None = None  # for examinees' files, the names of the id column
    items: int = 0  # how long a string of all an examinee's answers would be


class Layout(NamedTuple):
    separator: str
    rows: list[list[str]]  # the first few
    ends: list[int]  # the line on which each of those ends
    top: int  # the header, or the first row of data
    matches: int  # known headers in that row
    width: int

    @property
    def lines_above(self) -> int:
        return self.ends[self.top - 1] if self.top else 0


def sample_of(file: TextIO) -> str:
    """The first lines, whole. Those with nothing but separators do not count."""
    lines, filled = list[str](), 0
    while filled < _SAMPLE_ROWS and len(lines) < _MOST_LINES and (line := file.readline()):
        lines.append(line)
        filled += bool(line.strip(_SEPARATORS + ' "\n'))
    return "".join(lines).removeprefix("\ufeff")


def _is_word(cell: str) -> bool:
    return cell.lower() not in BLANK_WORDS and number_in(cell) is None


def _matches(rows: list[list[str]], expect: Expect) -> list[int]:
    """The known headers in each row.

    Data can look like some, as the key B or the item q1 does. So a row with numbers, under as wide
    a row of words, needs one that is never data, such as id.
    """
    known = {*filter(_is_word, map(fold, expect.headers))}
    sure = known.intersection(map(fold, [*(expect.text or ()), *ITEM_HEADERS, *RAW_HEADERS]))
    counts, widest_words = [], 0
    for row in rows:
        cells, filled = {*row} - {""}, sum(map(bool, row))
        found = known.intersection(map(fold, cells))
        if all(number_in(cell) is None for cell in cells):
            widest_words = max(widest_words, filled)
        elif widest_words >= max(filled - 1, 2) and not found & sure:
            found = set()
        counts.append(len(found))
    return counts


def _layout(head: str, separator: str, expect: Expect) -> Layout:
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append([unescaped(cell).strip() for cell in row])
        ends.append(reader.line_num)
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    width = widths.most_common(1)[0][0] if widths else 0
    filled, matches = [sum(map(bool, row)) for row in rows], _matches(rows, expect)
    if any(matches):
        top = max(range(len(rows)), key=lambda row: (matches[row], filled[row]))
        return Layout(separator, rows, ends, top, matches[top], width)
    # With no known header, skip the lines of words that are much narrower than the table.
    for top, row in enumerate(rows):
        if filled[top] and not (any(map(_is_word, row)) and 2 * filled[top] <= max(filled)):
            return Layout(separator, rows, ends, top, 0, width)
    return Layout(separator, rows, ends, 0, 0, 0)


def _best_layout(head: str, separators: str, expect: Expect) -> Layout | None:
    layouts = []
    for separator in separators:
        with suppress(csv.Error):  # by a wrong separator, a wide row is one cell, and too long
            layouts.append(_layout(head, separator, expect))
    return max(layouts, key=lambda layout: (layout.matches, layout.width), default=None)


def _has_strings(layout: Layout, expect: Expect) -> bool:
    """Whether the top row has a string of answers, as the rows below it do."""
    first, *rows = [row for row in layout.rows[layout.top :] if any(row)] or [[]]
    for place, cell in enumerate(first):
        below = [row[place] for row in rows if len(row) > place]
        if len(cell) == expect.items > 2 and all(len(other) in (0, len(cell)) for other in below):
            unseen = "".join(set(cell).difference(*below))
            if not unseen or _ANSWERS.fullmatch(unseen):
                return True
    return False


def _has_header(layout: Layout, source: str, expect: Expect) -> bool:
    first = layout.rows[layout.top]
    if layout.matches or any(map(_is_word, first)):
        return bool(layout.matches) or not _has_strings(layout, expect)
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


def single_spaced(text: str) -> str:
    """Lines whose cells are set apart by any run of spaces, with exactly one."""
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def find_layout(text: str, source: str, expect: Expect) -> tuple[Layout, list[str] | None]:
    """The layout, with `top` as the first row of data; and the header, if there is one."""
    layout = _best_layout(text, _SEPARATORS, expect)
    if layout is None or (layout.width == 1 and not _has_strings(layout, expect)):
        spaced = _best_layout(single_spaced(text), " ", expect)
        layout = spaced if spaced and spaced.width > 1 else layout
    if layout is None:
        raise InputError(f"{source} cannot be read as a table: a cell is too long. Save it as CSV.")
    if not layout.width:
        raise InputError(f"{source} is empty. Check that it is the right file.")
    top, rows = layout.top, layout.rows
    if not _has_header(layout, source, expect):
        while top and not any(rows[top - 1]):
            top -= 1  # these may be absent examinees
        return layout._replace(top=top), None
    header, below = rows[top], [row for row in rows[top + 1 :] if any(row)]
    # R's write.table leaves out the header of the row names.
    named = all(len(row) == len(header) + 1 and _is_word(row[0]) for row in below)
    if expect.ids is None and below and named and fold(header[0]) in ("a", "a1", "alphaj", "b"):
        header = ["", *header]
    return layout._replace(top=top + 1), header
