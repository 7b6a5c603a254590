"""The result of `score`: estimates from each examinee's pattern of responses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from scoreband.inputs.bank import bank_of, groups_of
from scoreband.inputs.coding import from_lowest
from scoreband.inputs.examinees import Reader
from scoreband.inputs.method import method_of, normal_prior
from scoreband.inputs.rule import rules_of
from scoreband.inputs.workers import workers_of
from scoreband.io.examinees import Examinees
from scoreband.io.responses import read_responses
from scoreband.io.score_columns import Columns, Declaration, columns_of
from scoreband.models.status import Status
from scoreband.notes import note, notes_wanted
from scoreband.options.declarations import Options
from scoreband.report import methods
from scoreband.results.frames import floats, statuses, without
from scoreband.results.scores import Part, band_columns, level_columns
from scoreband.scales.reporting import LINEAR, THETA, Banded, Linear, Score
from scoreband.scoring.estimators import ESTIMATORS
from scoreband.scoring.method import Scores
from scoreband.scoring.scorer import score_patterns
from scoreband.scoring.workers import Workers


def _as_rows(data: Any, length: int) -> object:
    """A flat list of responses to every item is one examinee."""
    if not isinstance(data, list | tuple | np.ndarray) or not np.iterable(data):
        return data
    flat = len(data) == length and np.ndim(data[0]) == 0 and not isinstance(data[0], dict | np.void)
    return [data] if flat else data


def _declaration(options: Options, estimator: str) -> Declaration:
    if ESTIMATORS[estimator].on_theta:
        shown = {
            score: columns_of(score) for score in ((THETA, LINEAR) if options.linear else (THETA,))
        }
    else:
        shown = {Score(estimator, "sum"): Columns(estimator)}
    rules = rules_of(options)
    rules.check(shown)
    return Declaration(shown, rules, options.interval_for(estimator), options.level)


def scored_patterns(data: object, options: Options) -> Iterator[Part]:
    whole_bank, (estimator,), given, cells = bank_of(options), options.estimators, 0, 0
    declared = _declaration(options, estimator)
    for people in Reader(
        _as_rows(data, len(whole_bank.booklet or whole_bank)), options, whole_bank
    ).parts():
        bank, responses = read_responses(people, whole_bank)
        method = method_of(options, estimator, normal_prior(options, bank, people))
        in_parts = people.sheet.more or people.sheet.offset  # which have a bar of their own
        workers = Workers(options.threads) if in_parts else workers_of(options)
        subscores = groups_of(bank, options.subscores, "--subscores") if options.subscores else {}
        scores = from_lowest(
            score_patterns(bank, responses, method, workers), bank, responses, options
        )
        if notes_wanted():
            people.known.note(
                methods.of_items(bank, len(whole_bank), "more in the bank are not in the data")
            )
            people.known.note(methods.of_estimator(method))
            given += int(scores.n_items.sum(dtype=np.int64))
            cells += len(people.sheet) * (1 if people.long else len(bank))
        columns = _columns(scores, people, options, declared)
        for name, items in subscores.items():
            some = bank.take(items), responses.only(items, len(bank))
            part = from_lowest(score_patterns(*some, method, workers), *some, options)
            columns += [
                c.alias(f"{name}_{c.name}") for c in _columns(part, people, options, declared)
            ]
        yield Part(people, columns, declared)
    note(
        f"Responses ({'long' if people.long else 'wide'}): {given:,} scored, {cells - given:,} blank or missing."
    )


def _columns(
    scores: Scores, people: Examinees, options: Options, declared: Declaration
) -> list[pl.Series]:
    (theta, se, low, high, status), invalid = scores.estimates, people.invalid
    fit = [scores.lz] if options.fit else []
    if invalid.any():
        status[invalid] = Status.INVALID
        for column in (theta, se, low, high, *fit):
            column[invalid] = np.nan
    first, *scale = declared.scores
    bands = {first: Banded(theta, low, high, se)}
    if options.linear:
        bands[LINEAR] = Linear(*options.linear).convert(bands[first])
    issued = declared.rules.issue(bands, status)
    return [
        without(pl.Series("n_items", scores.n_items), invalid),
        without(pl.Series("raw", scores.raw), invalid | (scores.n_items == 0)),
        *band_columns(issued, declared, first),
        statuses(issued.status),
        *band_columns(issued, declared, *scale),
        *level_columns(issued, declared),
        *(floats("lz", lz) for lz in fit),
    ]
