"""Raw-to-scale conversion tables."""

import re
from collections.abc import Sequence

import numpy as np

from scoreband.errors import InputError
from scoreband.io.layout import Expect
from scoreband.io.sheet import RAW_HEADERS, ROW_NAMES, UNREADABLE, Sheet, listing, number_in
from scoreband.io.sources import Source
from scoreband.models.arrays import Floats, Ints
from scoreband.models.raw_scores import MAX_RAW
from scoreband.notes import note
from scoreband.scales.conversion import Conversion

# Headers of what manuals print beside a scale.
_BESIDE = re.compile(
    r"(?<![a-z])(c?s\.?e\.?m?|sd|error|info\w*|n|count|freq\w*|percent|pct)(?![a-z])|%", re.I
)
_RANGE = re.compile(r"(\d+)\s*(?:-|\N{EN DASH}|to)\s*(\d+)", re.ASCII)


def read_conversion(source: Source, chosen: Sequence[str], lowest: int) -> tuple[Conversion, str]:
    """The table, whose raw scores must start at `lowest`, and its name for messages."""
    expect = Expect([*RAW_HEADERS, "scale", "scale score", *chosen])
    sheet = source.whole(expect, MAX_RAW + 1)
    # Row names are the raw scores only if no other column can be.
    columns = [c for c in sheet.columns if c != ROW_NAMES or len(sheet.columns) == 2]
    if len(sheet) < 2 or (len(columns) < 2 and (sheet.named or sheet.first_line)):
        raise InputError(
            f"{sheet.source} cannot convert scores. It needs a column of raw scores, a column "
            "for each scale, and a row for each raw score."
        )
    # A single column is an array of scale scores, from the lowest raw score up.
    raw = (sheet.find(*RAW_HEADERS) or columns[0]) if len(columns) > 1 else None
    rows = _row_of_each_score(sheet, raw, lowest) if raw else np.arange(len(sheet))

    scales = [sheet.need(name, "--scale-columns") for name in chosen] or [
        column for column in columns if column != raw and np.isfinite(sheet.numbers(column)).any()
    ]
    if not chosen and len(scales) > 1:
        aside = [
            name
            for name in scales
            if _BESIDE.search(name) and not _monotone(sheet.numbers(name)[rows])
        ]
        scales = [name for name in scales if name not in aside]
        if aside:
            note(f"Columns that are not scales: {listing(aside)}.")
    if not scales:
        raise InputError(
            f"{sheet.source} has no scale: none of {listing(c for c in columns if c != raw)} "
            "holds numbers. Add a column of scale scores."
        )
    hint = " If this column is not a scale, name those that are with --scale-columns."
    values = [_scale(sheet, column, rows, hint * (len(scales) > 1)) for column in scales]
    if not sheet.named:
        scales = ["scale"] if len(scales) == 1 else [f"scale{n + 1}" for n in range(len(scales))]
    return Conversion(tuple(scales), np.array(values)), sheet.source


def _monotone(values: Floats) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())


def _span(sheet: Sheet, column: str, row: int, cell: str) -> range:
    """The raw scores that a cell stands for: one, or a range such as 0-3."""
    match = _RANGE.fullmatch(cell)
    ends = sorted(map(float, match.groups())) if match else [number_in(cell)] * 2
    first, last = ends
    if first is None or last is None or not first.is_integer() or first < 0:
        raise sheet.fault(
            row,
            column,
            "is not a raw score. Give a whole number from 0 up, or a range such as 0-3, in a "
            "column named raw.",
        )
    if last > MAX_RAW:
        raise sheet.fault(row, column, f"is past the limit of {MAX_RAW:,} raw-score points.")
    return range(int(first), int(last) + 1)


def _row_of_each_score(sheet: Sheet, column: str, lowest: int) -> Ints:
    row_of: dict[int, int] = {}
    for row, cell in enumerate(sheet.text(column)):
        for score in _span(sheet, column, row, cell or ""):
            if row_of.setdefault(score, row) != row:
                raise sheet.fault(
                    row,
                    column,
                    f"repeats the raw score of {sheet.row_name(row_of[score])}. Give each raw "
                    "score one row.",
                )
    for expected, score in enumerate(sorted(row_of), lowest):
        if score != expected:
            problem = (
                f"follows a gap: no row has the raw score {expected}. Add it."
                if expected > lowest
                else f"is the lowest raw score, but this test's is {lowest}. Give a row for every "
                "raw score from there, in a column named raw. If items are scored from 1, use "
                "--items with --lowest-category=1."
            )
            raise sheet.fault(row_of[score], column, problem)
    return np.array([row_of[score] for score in sorted(row_of)])


def _scale(sheet: Sheet, column: str, rows: Ints, hint: str) -> Floats:
    values = sheet.numbers(column)[rows]
    for at in np.flatnonzero(np.isnan(values) | (values == UNREADABLE))[:1]:
        raise sheet.fault(rows[at], column, f"is not a scale score. Give a number.{hint}")
    steps = np.sign(np.diff(values))
    direction = np.sign(steps.sum()) or np.sign(values[-1] - values[0]) or 1
    for at in np.flatnonzero(steps == -direction)[:1]:
        raise sheet.fault(
            rows[at + 1],
            column,
            f"reverses the scale, which {'rises' if direction > 0 else 'falls'} elsewhere: the raw "
            f"score before it, in {sheet.row_name(rows[at])}, has {values[at]:g}. Correct one of "
            f"the two.{hint}",
        )
    return values
