"""Raw-to-scale conversion tables, as manuals print them."""

import re
from collections.abc import Sequence

import numpy as np

from scoreband.errors import InputError
from scoreband.io.columns import leftovers
from scoreband.io.layout import Expect
from scoreband.io.sheet import RAW_HEADERS, ROW_NAMES, UNREADABLE, Sheet, fold, listing, number_in
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.raw_scores import MAX_RAW
from scoreband.notes import note
from scoreband.scales.conversion import Conversion
from scoreband.scales.reporting import Banded, Rules

EQUATED, EQUATED_SE = "equated", "equated_se"  # the columns of `equate`, after raw

# Headers of what manuals print beside a scale.
_SEM = re.compile(r"(?<![a-z])(c?s\.?e\.?m?\.?|(standard|std\.?)?[ _]?error)(?![a-z])", re.I)
_BESIDE = re.compile(r"(?<![a-z])(sd|info\w*|n|count|freq\w*|percent|pct)(?![a-z])|%", re.I)
_RANK = re.compile(r"percentile|%ile|(?<![a-z])(n?pr|pctl?|rank|stanine)(?![a-z])", re.I)
_LEVEL = re.compile(r"level|categor|classif", re.I)
_MOST_LEVELS = 12
_RANGE = re.compile(r"(\d+)\s*(?:-|\N{EN DASH}|to)\s*(\d+)", re.ASCII)
_OPEN_ENDED = re.compile(r"([<>]=?|[\u2264\u2265])\s*(\S+)")


def expected_headers(*named: str) -> Expect:
    return Expect([*RAW_HEADERS, "scale", "scale score", *named])


def read_conversion(sheet: Sheet, chosen: Sequence[str], ignore: Sequence[str]) -> Conversion:
    # Row names are the raw scores only if no other column can be.
    columns = [c for c in sheet.columns if c != ROW_NAMES or len(sheet.columns) == 2]
    if len(sheet) < 2 or (len(columns) < 2 and (sheet.named or sheet.first_line)):
        raise InputError(
            f"{sheet.source} cannot convert scores. It needs a column of raw scores, a column "
            "for each scale, and a row for each raw score."
        )
    # A single column is an array of scale scores, from the lowest raw score up.
    raw = (sheet.find(*RAW_HEADERS) or columns[0]) if len(columns) > 1 else None
    first, rows = _row_of_each_score(sheet, raw) if raw else (None, np.arange(len(sheet)))
    named = [sheet.need(name, "--scale-columns") for name in chosen]
    rest = leftovers(sheet, [raw, ROW_NAMES, *named], ignore, lambda _: False, "")
    rest = [column for column in rest if sheet.text(column).count()]
    own = _of_equating(sheet, columns, raw, named, rest)
    if passed := [column for column in rest if column in own]:
        note(f"Columns of the equating, which are not scales: {listing(passed)}.")
    rest = [column for column in rest if column not in own]
    numbers = {column: _numbers(sheet, column)[rows] for column in (*named, *rest)}
    numeric = [column for column in columns if np.isfinite(numbers.get(column, np.nan)).any()]
    # A first column with such a header may be a scale, unless it goes both ways.
    beside = numeric[1:] if len(numeric) < 2 or _monotone(numbers[numeric[0]]) else numeric
    sems = [c for c in beside if _SEM.search(c) and (c not in named or len(named) > 1)]
    levels = [c for c in numeric if len(numeric) > len(sems) + 1 and _is_level(c, numbers[c])]
    every = [c for c in numeric if c not in (*sems, *levels)]
    aside = [c for c in every[1:] if _BESIDE.search(c) and not _monotone(numbers[c])]
    every = [column for column in every if column in named or column not in aside]
    scales = [column for column in named if column in every] or every
    if named and scales[0] not in named:
        scales = named  # which are then refused, or are a level taken as a scale
    if not scales:
        raise InputError(
            f"{sheet.source} has no scale: none of {listing(c for c in columns if c != raw)} "
            "holds numbers. Add a column of scale scores."
        )
    if aside and not named:
        note(f"Columns that are not scales: {listing(aside)}.")
    hint = " If this column is not a scale, name those that are with --scale-columns."
    for column in scales:
        _check_scale(sheet, column, rows, numbers[column], hint if len(scales) > 1 else "")
    sem_of = _paired(columns, every, sems)
    errors = [_sems(sheet, sem_of.get(column), rows) for column in scales]
    carried = [c for c in named or rest if c not in scales and (c in levels or c not in numeric)]
    texts = {column: tuple(sheet.text(column).gather(rows)) for column in (*scales, *carried)}
    names = scales
    if not sheet.named:
        names = ["scale"] if len(scales) == 1 else [f"scale{n + 1}" for n in range(len(scales))]
    pairs = zip(names, scales, strict=True)
    return Conversion(
        tuple(names),
        np.array([numbers[column] for column in scales]),
        np.array(errors) if sem_of.keys() & scales else None,
        {name: texts[c] for name, c in pairs if any(map(_OPEN_ENDED.fullmatch, texts[c]))},
        {c: tuple(map(int, numbers[c])) if c in levels else texts[c] for c in carried},
        first,
    )


def _of_equating(
    sheet: Sheet, columns: list[str], raw: str | None, named: list[str], rest: list[str]
) -> list[str]:
    """The columns to pass over in a result of `equate`.

    Its standard error is no score's SEM, and its equated score is a scale only if it has no other.
    """
    scores, errors = ([c for c in columns if fold(c) == fold(n)] for n in (EQUATED, EQUATED_SE))
    if not (raw and scores and (errors or columns.index(scores[0]) == columns.index(raw) + 1)):
        return []
    others = {c: _numbers(sheet, c) for c in (*named, *rest) if c not in (*scores, *errors)}
    has_scale = any(
        np.isfinite(values).any() and not _SEM.search(column) and not _is_level(column, values)
        for column, values in others.items()
    )
    return [*scores, *errors] if has_scale else errors


def printed_like(cells: Sequence[str], values: Floats) -> list[str]:
    """Values of a scale that has cells such as <1: to the same digits, and with the same ends."""
    ends = {cell: match for cell in cells if (match := _OPEN_ENDED.fullmatch(cell))}
    digits = max(_digits(cell) for cell in cells)
    values = Rules(digits).report(Banded(values, values, values, values)).value
    texts = np.array([f"{value:.{digits}f}" for value in values], object)
    # The widest come first, so that <1 is left standing within <5.
    for cell in sorted(ends, key=lambda cell: -_covered(ends[cell], values).sum()):
        texts[_covered(ends[cell], values)] = cell
    return [*texts]


def _covered(match: re.Match[str], values: Floats) -> Flags:
    """The values of which an open-ended cell is true."""
    sign, bound = match[1], number_in(match[2]) or 0.0
    beyond = values < bound if sign[0] in "<\u2264" else values > bound
    return np.asarray(beyond | ((values == bound) & (sign not in ("<", ">"))))


def _digits(number: str) -> int:
    """After the decimal mark."""
    return len(re.split("[.,]", number + ".")[1])


def open_end(cell: str) -> float | None:
    """What a cell such as <1 or >99 counts as: the next value that its digits could show."""
    match = _OPEN_ENDED.fullmatch(cell.strip())
    if not match or (number := number_in(match[2])) is None:
        return None
    unit = 10.0 ** -_digits(match[2])
    return round(number + unit * {"<": -1, ">": 1}.get(match[1], 0), 9)


def _numbers(sheet: Sheet, column: str) -> Floats:
    values = sheet.numbers(column)
    odd = np.flatnonzero(values == UNREADABLE)
    ends = map(open_end, sheet.text(column).gather(odd)) if len(odd) else ()
    values[odd] = [UNREADABLE if end is None else end for end in ends]
    return values


def _is_level(column: str, values: Floats) -> bool:
    whole = np.isfinite(values).all() and not (values % 1).any()
    return bool(_LEVEL.search(column) and whole and len(np.unique(values)) <= _MOST_LEVELS)


def _monotone(values: Floats) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())


def _paired(columns: list[str], scales: list[str], sems: list[str]) -> dict[str, str]:
    """Each scale's SEM: the one that has its name, or that follows it alone, or the only one."""
    unranked = [scale for scale in scales if not _RANK.search(scale)]
    found: dict[str, str] = {}
    start = 0
    for sem in sems:
        stem, stop = fold(_SEM.sub("", sem)).strip("()"), columns.index(sem)
        before = [column for column in columns[start:stop] if column in scales]
        own = [scale for scale in scales if stem and fold(scale) == stem]
        own = own or [scale for scale in before if scale in unranked]
        own = own or (unranked if len(sems) == 1 else []) or before
        if len(own) == 1:
            found.setdefault(own[0], sem)
        start = stop
    return found


def _sems(sheet: Sheet, column: str | None, rows: Ints) -> Floats:
    """NaN where the table gives none, as many do at their ends."""
    if column is None:
        return np.full(len(rows), np.nan)
    values = sheet.numbers(column)[rows]
    values[~sheet.text(column).str.contains(r"\d").fill_null(False).to_numpy()[rows]] = np.nan
    if len(bad := np.flatnonzero((values < 0) | (values == UNREADABLE))):
        raise sheet.fault(rows[bad[0]], column, "is not a standard error. Correct it.")
    return values


def _span(sheet: Sheet, column: str, row: int, cell: str) -> range:
    """The raw scores that a cell stands for: one, or a range such as 0-3."""
    match = _RANGE.fullmatch(cell)
    first, last = sorted(map(float, match.groups())) if match else [number_in(cell)] * 2
    if first is None or last is None or not first.is_integer():
        raise sheet.fault(
            row,
            column,
            "is not a raw score. Give a whole number, or a range such as 0-3, in a column named "
            "raw.",
        )
    if max(last, -first) > MAX_RAW:
        raise sheet.fault(row, column, f"is past the limit of {MAX_RAW:,} raw-score points.")
    return range(int(first), int(last) + 1)


def _row_of_each_score(sheet: Sheet, column: str) -> tuple[int, Ints]:
    """The lowest raw score, and the row of each from there up."""
    row_of: dict[int, int] = {}
    for row, cell in enumerate(sheet.text(column)):
        for score in _span(sheet, column, row, cell or ""):
            if row_of.setdefault(score, row) != row:
                raise sheet.fault(
                    row,
                    column,
                    f"repeats the raw score of {sheet.row_name(row_of[score])}. If the table has "
                    "several forms or norm groups, name their column with --by. Otherwise give "
                    "each raw score one row, in a column named raw.",
                )
    for expected, score in enumerate(sorted(row_of), min(row_of)):
        if score != expected:
            problem = f"follows a gap: no row has the raw score {expected}. Add it."
            raise sheet.fault(row_of[score], column, problem)
    return min(row_of), np.array([row_of[score] for score in sorted(row_of)])


def _check_scale(sheet: Sheet, column: str, rows: Ints, values: Floats, hint: str) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise sheet.fault(rows[bad[0]], column, f"is not a scale score. Give a number.{hint}")
    steps = np.sign(np.diff(values))
    direction = np.sign(steps.sum()) or np.sign(values[-1] - values[0]) or 1
    if len(turns := np.flatnonzero(steps == -direction)):
        at = turns[0]
        raise sheet.fault(
            rows[at + 1],
            column,
            f"reverses the scale, which {'rises' if direction > 0 else 'falls'} elsewhere: the raw "
            f"score before it, in {sheet.row_name(rows[at])}, has {values[at]:g}. Correct one of "
            f"the two.{hint}",
        )
