"""The fixed test that the options describe, and examinees' raw scores on it."""

from typing import NamedTuple

import numpy as np

from scoreband.errors import InputError
from scoreband.inputs.bank import bank_of
from scoreband.inputs.files import source_of
from scoreband.io import raw_scores
from scoreband.io.conversions import read_conversion
from scoreband.io.examinees import Examinees
from scoreband.io.responses import read_responses, read_wide, with_items
from scoreband.io.sheet import listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import MAX_RAW
from scoreband.models.responses import Responses
from scoreband.options.declarations import Options
from scoreband.scales.conversion import Conversion
from scoreband.scoring.fixed_test import FixedTest


class Scored(NamedTuple):
    people: Examinees
    test: FixedTest
    scores: Ints  # counting from 0, or ABSENT
    responses: Responses | None = None  # if the scores are their sums


def test_of(options: Options, bank: Bank | None, columns: int | None = None) -> FixedTest:
    """The test, once everything that tells its length agrees."""
    if bank is None and options.lowest_category:
        raise InputError("--lowest-category=1 needs --items. Without them, score items 0 and 1.")
    if bank is None and columns is None and options.withdrawn:
        raise InputError("--withdrawn needs item responses or --items. Add them, or leave it out.")
    if bank and options.length not in (None, len(bank)):
        raise InputError(
            f"--length is {options.length}, but there are {len(bank)} items. Leave it out."
        )
    tops: dict[str, int] = {}
    lowest, conversion = len(bank) * (options.lowest_category or 0) if bank else 0, None
    if bank:
        tops["the items give"] = int(bank.top.sum())
    elif options.length:
        tops["--length gives"] = options.length
    if options.scale is not None:
        source = source_of(options.scale, "the conversion table", options, "scale")
        conversion, name = read_conversion(source, options.scale_columns, lowest)
        tops[f"{name} gives"] = conversion.top
    if columns is not None:
        tops["the data's items give"] = columns
    if not tops:
        raise InputError("Describe the test with --length, --scale or --items.")
    top = max(tops.values())
    if top > min(tops.values()):
        claims = ", but ".join(f"{who} {n + lowest}" for who, n in tops.items())
        hint = (
            " If the data hold raw scores, name their column with --raw-column. Name any other "
            "column that is no item with --id-column, --keep or --ignore."
        )
        raise InputError(
            f"The highest raw score is unclear: {claims}. Make them agree.{hint if columns else ''}"
        )
    if top > MAX_RAW:
        raise InputError(f"The test has {top:,} raw-score points, and the limit is {MAX_RAW:,}.")
    return FixedTest(bank, conversion or Conversion.empty(top), lowest)


def scored(
    people: Examinees, options: Options, bank: Bank | None, test: FixedTest | None = None
) -> Scored:
    """From a column of raw scores, or else from item responses. `test` is an earlier part's."""
    has_answers = people.as_given is not None or people.known.string
    if not has_answers and (column := raw_scores.raw_column(people, options.raw_column)):
        for name in {"omitted", "key", "choices"}.intersection(options.given):
            raise InputError(
                f"--{name} is for item responses, and column {column!r} has raw scores."
            )
        test = test or test_of(options, bank)
        ordered = bool(bank and test.top > len(bank))
        scores = raw_scores.from_column(people, column, test.lowest, test.top, ordered)
        if bank and ordered and options.lowest_category is None:
            present, items = scores[scores != raw_scores.ABSENT], len(bank)
            lack = f"raw score below {items}, the number of items"
            people.check_origin(bool(len(present)), bool((present < items).any()), lack)
        found = Scored(people, test, scores)
    else:
        found = _summed(people, options, bank, test)
    found.scores[people.invalid] = raw_scores.ABSENT
    return found


def _summed(
    people: Examinees, options: Options, bank: Bank | None, test: FixedTest | None
) -> Scored:
    """With a bank, the test is the items that the data have."""
    if bank:
        people = with_items(people, bank)
        bank, responses = read_responses(people, bank, trim=True)
        test, top = test or test_of(options, bank), bank.top
        if people.coding.blanks_omitted and top.max() > 1:
            raise InputError(
                "--omitted=blank would sum incomplete ordered-category records. Leave it out, and "
                "score their patterns with 'scoreband score'."
            )
    elif people.item_column and people.long:
        names = people.sheet.text(people.item_column).drop_nulls().unique(maintain_order=True)
        test = test_of(options, None, len(names))
        alike = bank_of(Options(items={"item": names, "b": [0] * len(names)}))
        top, responses = alike.top, read_responses(people, alike)[1]
    else:
        if options.length or options.scale is not None:  # which confirms the count that is left
            people = people.without_words(people.free)
        if len(people.free) < 2 and options.length != 1:
            raise InputError(
                f"{people.sheet.source} has no column 'raw' and no item responses. Name the column "
                f"of raw scores with --raw-column: one of {listing(people.sheet.columns)}."
            )
        test = test or test_of(options, None, len(people.free))
        top = np.ones(test.top, np.int64)
        responses = read_wide(people, top)
    return Scored(people, test, raw_scores.from_responses(people, responses, top), responses)
