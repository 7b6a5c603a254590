"""The columns that issued scores become, in every command."""

from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.io.examinees import Examinees
from scoreband.io.score_columns import LEVEL, Declaration, columns_of
from scoreband.results.frames import floats, frame_of, statuses, without
from scoreband.scales.reporting import RAW, THETA, Issued, Score
from scoreband.scoring.rule import ScoringRule

_CLEARS = pl.Series(["below", "no", "above"], dtype=pl.Enum(["below", "no", "above"]))


class Part(NamedTuple):
    """Some examinees' results, without their ids and kept columns."""

    people: Examinees
    columns: list[pl.Series]
    declared: Declaration


def band_columns(issued: Issued, declared: Declaration, *scores: Score) -> list[pl.Series]:
    columns = []
    for score in scores:
        named = [*zip(declared.scores[score], issued.bands[score], strict=True)]
        order = (0, 3, 1, 2) if score == THETA else range(4)
        columns += [floats(name, values) for name, values in map(named.__getitem__, order) if name]
    return columns


def level_columns(issued: Issued, declared: Declaration) -> list[pl.Series]:
    if issued.placed is None:
        return []
    level, low, high = map(declared.rules.levels, issued.placed[:3])
    columns = [without(pl.Series(LEVEL, level + 1), np.isnan(issued.placed.value))]
    for passed, name in enumerate(declared.clears, 1):
        side = _CLEARS.gather(np.add(low >= passed, high >= passed, dtype=np.uint32))
        columns.append(without(side.alias(name), np.isnan(issued.placed.low)))
    return columns


def declaration_of(rule: ScoringRule) -> Declaration:
    method, columns = rule.method, {score: columns_of(score) for score in rule.scores}
    unbent = rule.scale_interval == "true-score" and not rule.rules.limits
    return Declaration(
        columns, rule.rules, method.interval, method.level, method.interval == "exact" and unbent
    )


def score_table(rule: ScoringRule) -> pl.DataFrame:
    """A row for each raw score."""
    issued, declared = rule.issued, declaration_of(rule)
    raw = pl.Series(RAW.name, rule.test.raw, pl.Int32)
    bands = band_columns(issued, declared, *rule.scores)[1:]
    return frame_of([raw, *bands, statuses(issued.status), *level_columns(issued, declared)])
