"""`table` and `intervals`: build a row for each raw score, then look examinees up in it."""

from typing import Any

import numpy as np
import polars as pl

from scoreband.api import inputs, results, score_tables
from scoreband.api.options import Options
from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.conversions import MAX_RAW, read_conversion
from scoreband.io.examinees import Examinees
from scoreband.io.items import read_bank
from scoreband.io.responses import read_responses, read_wide
from scoreband.io.sheet import listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.status import Status
from scoreband.scales.conversion import Conversion


def run_table(options: Options) -> pl.DataFrame:
    results.check_out(options)
    bank = _bank(options)
    conversion = _conversion(options, bank, None)
    return results.deliver(_table(options, bank, conversion, None), options, "Raw scores")


def run_intervals(data: object, options: Options) -> Any:
    results.check_out(options, data)
    bank = _bank(options)
    people = inputs.examinees_of(data, options, bank.names if bank else None)
    if column := raw_scores.raw_column(people, options.raw_column):
        options.refuse(
            ("omitted",), f"is for item responses, and column {column!r} has raw scores."
        )
        conversion, lowest = _conversion(options, bank, None), _lowest(options, bank)
        coding, ordered = inputs.coding_of(options), bool(bank and conversion.top > len(bank))
        scores = raw_scores.from_column(people, column, lowest, conversion.top, coding, ordered)
        if bank and ordered and options.lowest_category is None:
            _check_origin(len(bank), people, scores)
    else:
        bank, conversion, scores = _summed(people, options, bank)
    scores[people.invalid] = raw_scores.ABSENT

    counts = np.bincount(scores + 1, minlength=conversion.top + 2)[1:]
    table = _table(options, bank, conversion, counts)
    # Two more rows, with nothing but a status, for those who have no score.
    unscored = results.statuses(np.array([Status.NO_RESPONSES, Status.INVALID])).to_frame()
    table = pl.concat([unscored, table], how="diagonal", rechunk=True).select(table.columns)
    rows = (scores + 2).astype(np.uint32)
    if counts.sum() < people.count:
        rows[scores == raw_scores.ABSENT] = people.invalid[scores == raw_scores.ABSENT]
    return results.deliver_examinees(people, table[rows].get_columns(), options)


def _bank(options: Options) -> Bank | None:
    if options.items is not None:
        return inputs.bank_of(options)
    irt = ("scaling", "model", "estimator", "bounds", "adjust", "grid")
    options.refuse(irt, "is for item response theory. Add --items, or leave it out.")
    return None


def _lowest(options: Options, bank: Bank | None) -> int:
    """The lowest raw score."""
    return len(bank) * (options.lowest_category or 0) if bank else 0


def _conversion(options: Options, bank: Bank | None, columns: int | None) -> Conversion:
    """The scales, if any, once everything that tells the test's length agrees."""
    if bank is None and options.lowest_category:
        raise InputError("--lowest-category 1 needs --items. Without them, score items 0 and 1.")
    tops: dict[str, int] = {}
    if bank and options.length not in (None, len(bank)):
        raise InputError(
            f"--length is {options.length}, but there are {len(bank)} items. Leave it out."
        )
    if bank:
        tops["the items give"] = int(bank.top.sum())
    elif options.length:
        tops["--length gives"] = options.length
    conversion = None
    if options.scale is None:
        options.refuse(("scale_columns",), "chooses among the columns of a table. Add --scale.")
    else:
        options.refuse(("linear",), "and --scale both define the reported scale. Choose one.")
        conversion, name = read_conversion(
            options.scale, options.scale_columns, _lowest(options, bank), options.encoding
        )
        tops[f"{name} gives"] = conversion.top
    if columns is not None:
        tops["the data's items give"] = columns
    if not tops:
        raise InputError("Describe the test with --length, --scale or --items.")
    top = max(tops.values())
    if top > min(tops.values()):
        claims = ", but ".join(f"{who} {n + _lowest(options, bank)}" for who, n in tops.items())
        hint = (
            " If the data hold raw scores, name their column with --raw-column. Name any other "
            "column that is no item with --id-column, --keep or --ignore."
        )
        raise InputError(
            f"The highest raw score is unclear: {claims}. Make them agree.{hint * bool(columns)}"
        )
    if top > MAX_RAW:
        raise InputError(f"The test has {top:,} raw-score points, and the limit is {MAX_RAW:,}.")
    return conversion or Conversion.empty(top)


def _summed(
    people: Examinees, options: Options, bank: Bank | None
) -> tuple[Bank | None, Conversion, Ints]:
    """Raw scores from item responses. With a bank, the test is the items that the data have."""
    coding = inputs.coding_of(options)
    if bank:
        bank, responses = read_responses(people, bank, coding, trim=True)
        conversion, top = _conversion(options, bank, None), bank.top
        if coding.blanks_omitted and top.max() > 1:
            raise InputError(
                "--omitted blank would sum incomplete ordered-category records. Leave it out, and "
                "score their patterns with 'scoreband score'."
            )
    elif people.long:
        assert people.item_column
        names = people.sheet.text(people.item_column).drop_nulls().unique(maintain_order=True)
        conversion = _conversion(options, None, len(names))
        alike = read_bank({"item": names, "b": [0] * len(names)}, None, None, options.encoding)
        top, responses = alike.top, read_responses(people, alike, coding)[1]
    else:
        if options.length or options.scale is not None:  # which confirms the count that is left
            people.set_aside_words(people.free, coding.words)
        if len(people.free) < 2 and options.length != 1:
            raise InputError(
                f"{people.sheet.source} has no column 'raw' and no item responses. Name the column "
                f"of raw scores with --raw-column: one of {listing(people.sheet.columns)}."
            )
        conversion = _conversion(options, None, len(people.free))
        top = np.ones(conversion.top, np.int64)
        responses = read_wide(people, top, coding)
    return bank, conversion, raw_scores.from_responses(people, responses, top)


def _check_origin(items: int, people: Examinees, scores: Ints) -> None:
    """Sums of ordered categories that are all at least the number of items are ambiguous."""
    present = scores[scores != raw_scores.ABSENT]
    if len(present) and present.min() >= items:
        raise InputError(
            f"{people.sheet.source} has no raw score below {items}, the number of items, so their "
            "categories could count from 0 or from 1, and scores depend on which. Add "
            "--lowest-category 0 or --lowest-category 1."
        )


def _table(
    options: Options, bank: Bank | None, conversion: Conversion, counts: Ints | None
) -> pl.DataFrame:
    if bank:
        return score_tables.irt(options, bank, conversion, _lowest(options, bank))
    return score_tables.binomial(options, conversion, counts)
