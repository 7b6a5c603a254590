"""`score`: estimates from each examinee's pattern of responses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from scoreband.api import delivery, inputs, results
from scoreband.api.options import Options
from scoreband.api.reading import Reader
from scoreband.errors import InputError
from scoreband.io.examinees import Examinees
from scoreband.io.responses import read_responses
from scoreband.models.bank import Bank
from scoreband.models.status import Status
from scoreband.notes import note, notes_wanted
from scoreband.scales.reporting import Banded, Linear
from scoreband.scoring.method import Scores
from scoreband.scoring.scorer import score_patterns
from scoreband.scoring.workers import Workers

_ESTIMATORS = ("eap", "map", "ml", "wle", "owen", "weighted")


def _estimator_and_interval(options: Options) -> tuple[str, str]:
    estimator = options.choice("estimator", _ESTIMATORS, " for response patterns")
    if estimator == "weighted":
        options.refuse(
            ("bounds", "linear"), "is for theta, and the weighted sum is not on its scale."
        )
        if options.fit:
            raise InputError("--fit needs an estimate of theta. Choose another --estimator.")
        return estimator, options.choice("interval", ("none",), " for the weighted sum")
    return estimator, inputs.interval_for(options, estimator)


def _as_rows(data: Any, length: int) -> object:
    """A flat list of responses to every item is one examinee."""
    if not isinstance(data, list | tuple | np.ndarray) or not np.iterable(data):
        return data
    flat = len(data) == length and np.ndim(data[0]) == 0 and not isinstance(data[0], dict | np.void)
    return [data] if flat else data


def run_score(data: object, options: Options) -> Any:
    results.check_out(options, data)
    if options.items is None:
        raise InputError("Scoring a pattern needs the items' parameters. Add --items=FILE.")
    estimator, interval = _estimator_and_interval(options)
    bank = inputs.bank_of(options)
    reader = Reader(_as_rows(data, len(bank.booklet or bank)), options, bank)
    return delivery.deliver(_scored(reader, bank, options, estimator, interval), options)


def _scored(
    reader: Reader, whole_bank: Bank, options: Options, estimator: str, interval: str
) -> Iterator[delivery.Part]:
    given = cells = 0
    for people in reader.parts():
        bank, responses = read_responses(people, whole_bank)
        prior = inputs.normal_prior(options, bank, people)
        method = inputs.method_of(options, estimator, interval, prior)
        in_parts = people.sheet.more or people.sheet.offset  # which have a bar of their own
        workers = Workers(options.threads) if in_parts else inputs.workers_of(options)
        parts = (
            inputs.groups_of(bank, options.subscores, "--subscores") if options.subscores else {}
        )

        scores = score_patterns(bank, responses, method, workers)
        if notes_wanted():
            unused = f"; {len(whole_bank) - len(bank):,} more in the bank are not in the data"
            people.known.note(f"Items: {bank.description}{unused * (len(bank) < len(whole_bank))}.")
            people.known.note(inputs.describe(method))
            given += int(scores.n_items.sum(dtype=np.int64))
            cells += len(people.sheet) * (1 if people.long else len(bank))
        columns = _columns(scores, people, options, estimator)
        for name, items in parts.items():
            part = score_patterns(
                bank.take(items), responses.only(items, len(bank)), method, workers
            )
            columns += [
                c.alias(f"{name}_{c.name}") for c in _columns(part, people, options, estimator)
            ]
        yield people, columns
    layout = "long" if people.long else "wide"
    note(f"Responses ({layout}): {given:,} scored, {cells - given:,} blank or missing.")


def _columns(
    scores: Scores, people: Examinees, options: Options, estimator: str
) -> list[pl.Series]:
    theta, se, low, high, status = scores.estimates
    if people.flag and people.invalid.any():
        status[people.invalid] = Status.INVALID
        for column in (theta, se, low, high, *[scores.lz] * options.fit):
            column[people.invalid] = np.nan
    raw = scores.raw + scores.n_items if options.lowest_category else scores.raw
    columns = [
        results.without(pl.Series("n_items", scores.n_items), people.invalid),
        results.without(pl.Series("raw", raw), people.invalid | (scores.n_items == 0)),
    ]
    band = Banded(theta, low, high, se)
    reported, levels = results.apply_rules(
        options, {"": Linear(*options.linear).convert(band) if options.linear else band}
    )
    results.mark_zero_width(status, [reported[""]])
    if estimator == "weighted":
        columns.append(results.floats("weighted", reported[""].value))
    else:
        columns += results.theta_columns(band if options.linear else reported[""])
    columns.append(results.statuses(status))
    if options.linear:
        columns += results.band_columns("scale", reported[""])
    return columns + levels + [results.floats("lz", scores.lz)] * options.fit
