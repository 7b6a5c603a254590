"""Conditional and overall SEMs, and reliability, of scores as they are issued."""

from dataclasses import replace

import numpy as np

from scoreband.bands import scale
from scoreband.errors import InputError
from scoreband.models.arrays import Floats, Ints
from scoreband.models.populations import Normal
from scoreband.models.raw_scores import conditional_moments
from scoreband.scales.reporting import THETA, Score
from scoreband.scoring.rule import ScoringRule
from scoreband.studies import reliability
from scoreband.studies.population import Observed, Population
from scoreband.studies.sums import ratio


def _values(rule: ScoringRule) -> Floats:
    """Scores by raw scores. One that is ever infinite has no mean or SD, so its row is NaN."""
    values = np.array([*map(rule.values, rule.scores)])
    return np.where(np.isinf(values).any(axis=1, keepdims=True), np.nan, values)


def conditional(rule: ScoringRule, abilities: Floats) -> tuple[dict[Score, Floats], Floats]:
    """Each score's mean and SD at each ability (eq. 16 and 23), and the test's information."""
    mean, sd = conditional_moments(rule.test.model, abilities, _values(rule))
    bank = rule.test.bank
    information = (
        bank.test_information(abilities) if bank else ratio(np.ones(len(abilities)), sd[0] ** 2)
    )
    return dict(zip(rule.scores, np.stack([mean, sd], axis=1), strict=True)), information


def _by_model(rule: ScoringRule, population: Population) -> dict[str, Floats]:
    """The mean of the conditional error variances (Kolen, Hanson and Brennan, 1992)."""
    (points, weights), values = population.abilities.rule(), _values(rule)
    errors = conditional_moments(rule.test.model, points, values)[1] ** 2 @ weights
    found = reliability.marginal(population.shares, values, errors)
    if (bank := rule.test.bank) and isinstance(normal := population.distribution, Normal):
        # Information falls without end in the tails, where no test has anything to say.
        near = np.abs(points - normal.mean) <= 5 * normal.sd + 1e-9
        error = np.average(
            1 / bank.test_information(points[near]).clip(1e-150), weights=weights[near]
        )
        slopes = np.array(
            [abs(line.slope) if line else np.nan for line in map(rule.line, rule.scores)]
        )
        found["information_sem"] = slopes * np.sqrt(error)
        found["information_reliability"] = np.where(
            slopes > 0, 1 - error / (normal.sd**2 + error), np.nan
        )
    return found


def marginal(
    rule: ScoringRule, population: Population, group: Observed | None
) -> dict[str, Floats]:
    """A row for each of the rule's scores, in the whole population or in one group of it."""
    count, bank = len(rule.scores), rule.test.bank
    if group and not bank and not population.stated:
        shares, values = group.frequencies.shares, _values(rule)
        found = reliability.marginal(shares, values, scale.binomial_sem(values) ** 2 @ shares)
    elif group is population.observed:
        found = _by_model(rule, population)
    else:
        try:
            found = _by_model(rule, replace(population, observed=group))
        except InputError:  # one small group does not stop the others
            found = {"mean": np.full(count, np.nan)}
    if group:
        right_wrong, others = not bank or rule.test.top == len(bank), np.full(count - 1, np.nan)
        found["alpha"] = np.append(group.alpha, others)
        found["kr21"] = np.append(group.frequencies.kr21 if right_wrong else np.nan, others)
        found["n"] = np.full(count, group.weights.sum())
    return found


def estimated(rule: ScoringRule) -> Floats:
    """Lord's SEM of each score at each observed raw score (eq. 4 and 19)."""
    assert THETA not in rule.scores
    return scale.binomial_sem(_values(rule))


def by_observed_score(
    lord: Floats, group: Observed, stated: float | None, strata: list[Ints]
) -> dict[str, Floats]:
    """Keats's SEM, for a `stated` reliability or KR-20; and the root mean square of Feldt's."""
    scores, found = group.frequencies, {}
    if stated or group.responses is not None:
        found["keats_sem"] = lord * reliability.keats_factor(stated or group.alpha, scores.kr21)
    if strata and group.responses is not None:
        squares = reliability.feldt_sem(group.responses, strata) ** 2
        totals = np.bincount(group.scores, squares, group.top + 1).astype(np.float64)
        found["feldt_sem"] = np.sqrt(ratio(totals, scores.counts))
    return found | {"count": scores.counts}
