"""Scores from the sum of only some of a test's items."""

import numpy as np

from scoreband.bands.raw import z_value
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.scales.conversion import Conversion
from scoreband.scales.reporting import LINEAR, RAW, THETA, Banded, Issued, Rules
from scoreband.scoring.fixed_test import FixedTest
from scoreband.scoring.rule import OwnBands, ScoringRule


def part_of(test: FixedTest, answered: Flags) -> FixedTest:
    """The test of some items alone, with raw scores from 0."""
    bank = test.bank and test.bank.subset(np.flatnonzero(answered))
    top = bank.top_score if bank else test.points * int(answered.sum())
    return FixedTest(bank, Conversion.empty(top), 0, test.modelled, test.points)


def prorated(rule: ScoringRule, answered: FixedTest) -> Issued:
    """A row for each sum on the `answered` items, scaled up to the whole test.

    The limits on ability come from those items alone. A table is read at the nearest raw score,
    and its SEMs grow as the root of the share that is missing.
    """
    test, stretch = rule.test, rule.test.top / answered.top
    raw = test.lowest + stretch * np.arange(answered.top + 1)
    nearest = test.rows_nearest(raw)
    ability = none = (np.full(len(raw), np.nan),) * 2
    bands = {RAW: Banded(raw, *none, none[0])}
    status: Ints = np.zeros(len(raw), np.uint8)
    if test.modelled:
        own = ScoringRule(answered, rule.method, "true-score", None, Rules()).own
        status = own.status
        ability = own.ability if test.bank else (stretch * own.ability[0], stretch * own.ability[1])
        low, high = map(rule.true_score(RAW), ability)
        bands[RAW] = Banded.between(raw, low, high, stretch * own.bands[RAW].sem)
        if test.bank:
            bands[THETA] = own.bands[THETA]
    for place, score in enumerate(rule.scales):
        value, _, _, sem = (column[nearest] for column in rule.own.bands[score])
        sem, ends = sem * np.sqrt(stretch), list[Floats]()
        if rule.scale_interval == "published":
            ends += Banded.around(value, sem, z_value(rule.method.level))[1:3]
        elif rule.scale_interval == "observed":
            ends += (
                test.conversion.interpolate(end - test.lowest)[place] for end in bands[RAW][1:3]
            )
        else:
            ends += map(rule.true_score(score), ability)
        bands[score] = Banded.between(value, ends[0], ends[1], sem)
    if rule.linear:
        bands[LINEAR] = rule.linear.convert(bands[THETA if test.bank else RAW])
    return rule.issue(OwnBands(bands, status, ability))
