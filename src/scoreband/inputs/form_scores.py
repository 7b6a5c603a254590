"""The raw scores that one form can give, and how many examinees got each."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoreband.errors import InputError
from scoreband.inputs.examinees import Reader
from scoreband.inputs.form_pair import Side, sides_of
from scoreband.inputs.raw_scores import item_names, scored
from scoreband.io import extras, raw_scores
from scoreband.io.examinees import Examinees
from scoreband.models.arrays import Floats
from scoreband.models.raw_scores import MAX_RAW
from scoreband.notes import note
from scoreband.options.declarations import Options, flag_of
from scoreband.scales.conversion import Conversion
from scoreband.scoring.fixed_test import FixedTest

# These are for whichever of the two files have item responses.
_FOR_RESPONSES = ("lowest_category", "labels", "reverse", "omitted", "max_missing")


class Counts(NamedTuple):
    lowest: int  # raw score
    counts: Floats  # of each raw score from there up
    summed: bool  # whether the file had item responses


def check_table(table: Conversion, lowest: int, top: int) -> None:
    """`top` counts from 0."""
    first = lowest if table.first is None else table.first
    if (first, table.top) != (lowest, top):
        raise InputError(
            f"--scale has the raw scores {first} to {first + table.top}, and the old form has "
            f"{lowest} to {lowest + top}. Give the old form's table, with a row for each; if its "
            "items count from 1, add --lowest-category=1."
        )


def _stated_range(options: Options) -> tuple[int, int] | None:
    if options.raw_range and options.length:
        raise InputError("--length and --raw-range both give the possible raw scores. Choose one.")
    if options.raw_range:
        low, high = options.raw_range
        if low % 1 or high % 1 or high - low > MAX_RAW:
            raise InputError(f"--raw-range needs whole numbers, at most {MAX_RAW:,} apart.")
        return int(low), int(high)
    return (0, options.length) if options.length else None


def _listed_range(people: Examinees, column: str, options: Options) -> tuple[int, int] | None:
    """That of a table of frequencies, if it shows that it has a row for every possible score."""
    sheet = people.sheet
    if not (counts := extras.count_column(people, options.count_column, [column])):
        return None
    scores = sheet.block([column], people.coding.words)(slice(None))[:, 0].astype(np.float64)
    if len(bad := np.flatnonzero(np.isinf(scores) | (np.nan_to_num(scores) % 1 > 0))):
        raise sheet.fault(bad[0], column, "is not a raw score. Give a whole number.")
    listed = np.isfinite(scores) & ~np.isin(scores, people.coding.numbers[0])
    scores = np.sort(scores[listed])
    if not 1 < len(scores) <= MAX_RAW + 1 or (np.diff(scores) != 1).any():
        return None
    if scores[0] and not (sheet.numbers(counts)[listed] == 0).any():
        return None
    return int(scores[0]), int(scores[-1])


def _of_raw_scores(
    people: Examinees, column: str, side: Side, table: Conversion | None
) -> FixedTest:
    if side.options.withdrawn:
        raise InputError(
            f"--withdrawn is for items, and {people.sheet.source} has raw scores. Leave it out."
        )
    span = _stated_range(side.options)
    if not span and table:
        span = table.first or 0, (table.first or 0) + table.top
    if not span and (span := _listed_range(people, column, side.options)):
        note(f"The {side.name} form's table is taken to list every possible raw score.")
    if not span:
        raise InputError(
            f"{people.sheet.source} does not show which raw scores the {side.name} form can give, "
            "and the result depends on it. Add --length=K for scores from 0 to K, or "
            "--raw-range=LOW:HIGH. If the forms differ, give the new form's and then the old's. "
            "A table of frequencies needs neither, if it has a row for every score from 0."
        )
    return FixedTest(None, Conversion.empty(span[1] - span[0]), span[0], modelled=False)


def _of_responses(people: Examinees, options: Options) -> FixedTest:
    """Items are right/wrong, unless --labels or --raw-range gives them all more categories."""
    sheet, labels, lowest = people.sheet, options.labels, options.lowest_category or 0
    if not people.long and sheet.find("model") and (sheet.find("b") or sheet.find("b1")):
        raise InputError(
            f"{sheet.source} looks like an item bank, and this method takes examinees' scores. For "
            "banks, use --method=true-score or --method=observed-score."
        )
    items = len(item_names(people, replace(options, length=None)))
    points, span = max(len(labels) - 1, 1), _stated_range(options)
    if span and options.raw_range and not labels:
        points = max((span[1] - span[0]) // items, 1)
    found = items * lowest, items * (lowest + points)
    if options.length not in (None, items) or (options.raw_range and span != found):
        option = "--raw-range" if options.raw_range else "--length"
        raise InputError(
            f"{option} contradicts {sheet.source}, whose {items:,} items give raw scores from "
            f"{found[0]} to {found[1]}. Check --lowest-category, and name any column that is no "
            "item with --id-column or --ignore. If items differ in points, give raw scores."
        )
    ordered = "; for more categories, add --labels or --raw-range" if points == 1 else ""
    note(f"Each of the {items:,} items scores {lowest} to {lowest + points}{ordered}.")
    if items * points > MAX_RAW:
        raise InputError(f"{sheet.source} is past the limit of {MAX_RAW:,} raw-score points.")
    return FixedTest(None, Conversion.empty(items * points), found[0], False, points)


def _counts(side: Side, table: Conversion | None) -> Counts:
    options = side.options
    reader = Reader(side.given, options, None, raw_will_do=True)
    if reader.source.path is None:
        reader.source.name = f"the {side.name} form's table"
    test, counts, unscored, summed = None, np.zeros(1), 0.0, False
    for people in reader.parts():
        has_answers = people.marked or people.known.string
        if not has_answers and (column := raw_scores.raw_column(people, options.raw_column)):
            test = test or _of_raw_scores(people, column, side, table)
            given = {k: value for k, value in options.given.items() if k not in _FOR_RESPONSES}
            options = replace(options, given=given)
        else:
            test, summed = test or _of_responses(people, options), True
        found = scored(people, options, None, test)
        weights, absent = found.weights(options.count_column), found.scores == raw_scores.ABSENT
        counts = counts + np.bincount(found.scores[~absent], weights[~absent], test.top + 1)
        unscored += weights[absent].sum()
    if test is None or np.count_nonzero(counts) < 2:
        raise InputError(
            f"The {side.name} form's examinees have no spread of raw scores. Give more of them."
        )
    left_out = f"; {unscored:,.10g} more have no score, and are left out" if unscored else ""
    note(
        f"The {side.name} form: raw scores from {test.lowest} to {test.lowest + test.top}, of "
        f"{counts.sum():,.10g} examinees{left_out}."
    )
    return Counts(test.lowest, counts, summed)


def _about_old_key(error: InputError) -> InputError:
    """The reader knows only one option for a key."""
    error.args = (re.sub(r"\bkey=", "old_key=", str(error)),)
    error.for_command_line = error.for_command_line.replace("--key", "--old-key")
    return error


def counts_of(options: Options, table: Conversion | None) -> tuple[Counts, Counts]:
    """The new form's and the old's, from raw scores, their frequencies or item responses."""
    new_side, old_side = sides_of(options)
    new = _counts(new_side, None)
    try:
        old = _counts(old_side, table)
    except InputError as error:
        raise _about_old_key(error) from None
    idle = [name for name in _FOR_RESPONSES if name in options.given]
    if idle and not (new.summed or old.summed):
        raise InputError(
            f"{flag_of(idle[0])} is for item responses, and both files have raw scores. Leave it "
            "out. The lowest and highest raw score go in --raw-range."
        )
    if table:
        check_table(table, old.lowest, len(old.counts) - 1)
    return new, old
