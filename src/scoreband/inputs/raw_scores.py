"""Examinees' raw scores, and the test that they are on."""

from typing import NamedTuple

import numpy as np

from scoreband.errors import InputError
from scoreband.inputs.bank import bank_of
from scoreband.inputs.fixed_test import test_of
from scoreband.io import raw_scores
from scoreband.io.examinees import Examinees
from scoreband.io.responses import read_responses, read_wide, with_items
from scoreband.io.sheet import listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses
from scoreband.options.declarations import Options
from scoreband.scoring.fixed_test import FixedTest


class Scored(NamedTuple):
    people: Examinees
    test: FixedTest
    scores: Ints  # counting from 0, or ABSENT
    responses: Responses | None = None  # if the scores are their sums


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
