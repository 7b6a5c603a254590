"""`intervals` for a test of which only the mean, SD and reliability are published."""

from pathlib import Path
from typing import Any

import numpy as np

from scoreband.api import delivery, results
from scoreband.api.options import Options
from scoreband.api.reading import Reader
from scoreband.bands import classical
from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.examinees import Examinees
from scoreband.io.sheet import listing, number_in
from scoreband.models.arrays import Floats
from scoreband.models.status import Status
from scoreband.notes import note

_KINDS = ("classical", "kelley")
_FURTHEST = 7  # SDs from the mean: beyond, a value is a code or on another scale


def wanted(options: Options) -> bool:
    given = (options.mean, options.sd, options.reliability)
    return options.interval in _KINDS or any(value is not None for value in given)


def _scores(people: Examinees, options: Options, mean: float | None, sd: float) -> Floats:
    sheet, coding = people.sheet, people.coding
    named = None if options.raw_column else sheet.find("score", "standard score", "scale score")
    column = named or raw_scores.raw_column(people, options.raw_column)
    if column is None and len(people.free) != 1:
        raise InputError(
            f"{sheet.source} has no column 'score'. Name the column of scores with --raw-column: "
            f"one of {listing(sheet.columns)}."
        )
    column = column or people.free[0]
    sheet.check_marks(column)
    scores = sheet.block([column], coding.words)(slice(None))[:, 0].astype(np.float64)
    scores[np.isin(scores, coding.numbers[0])] = np.nan
    far = np.isinf(scores) if mean is None else np.abs(scores - mean) > _FURTHEST * sd
    problem = (
        f"is not a score{f' within {_FURTHEST} SDs of the mean' * (mean is not None)}. If it marks "
        "an absent examinee, name it with --missing. Otherwise correct it"
    )
    people.reject(far, np.flatnonzero(far), column, problem)
    scores[far] = np.nan
    return scores


def run(data: object, options: Options) -> Any:
    mean, sd, reliability, level = options.mean, options.sd, options.reliability, options.level
    kinds = (
        [options.choice("interval", _KINDS, " with --reliability")] if options.interval else _KINDS
    )
    if sd is None or reliability is None or (mean is None and "kelley" in kinds):
        raise InputError(
            "The classical and Kelley's bands need the test's --mean, --sd and --reliability. Give "
            "all three."
        )
    of_a_model = (
        "length",
        "items",
        "scaling",
        "model",
        "lowest_category",
        "scale",
        "scale_columns",
    )
    of_a_method = (
        "population",
        "norms",
        "estimator",
        "scale_interval",
        "prior",
        "bounds",
        "adjust",
    )
    options.refuse(
        (
            *of_a_model,
            *of_a_method,
            "grid",
            "omitted",
            "key",
            "withdrawn",
            "string_column",
            "linear",
        ),
        "does not go with --reliability, which takes scores as they are published. Leave one out.",
    )
    if len(kinds) > 1:
        options.refuse(("cuts",), "needs one band. Choose --interval=classical or kelley.")
    if isinstance(data, str) and number_in(data) is not None and not Path(data).exists():
        data = number_in(data)
    people = Reader(data, options, None, True).whole()
    scores = _scores(people, options, mean, sd)

    status = np.select([people.invalid, np.isnan(scores)], [Status.INVALID, Status.NO_RESPONSES])
    columns = [results.floats("score", scores)]
    for kind in kinds:
        if kind == "classical":
            band, what = classical.classical(scores, sd, reliability, level), "the score"
        else:
            band = classical.kelley(scores, mean or 0.0, sd, reliability, level)
            what = "the score regressed to the mean"
        note(f"{kind}: {results.percent(level)} band around {what}.")
        ruled, last = results.apply_rules(options, {kind: band})
        results.mark_zero_width(status, ruled.values())
        columns += results.band_columns(kind, ruled[kind])[kind == "classical" :]
    return delivery.deliver(iter([(people, [*columns, results.statuses(status), *last])]), options)
