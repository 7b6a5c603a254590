"""Equating two distributions of raw scores (Kolen and Brennan, 2014, chapters 2, 3 and 7).

Raw scores count from 0 here. The groups that gave the distributions are taken to be equivalent.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints

_TIE = 1e-12  # percentile ranks this close, relatively, are equal


class Moments(NamedTuple):
    mean: float
    sd: float
    skewness: float
    kurtosis: float  # 3 for a normal distribution


class Equated(NamedTuple):
    """The old form's equivalent of each raw score on the new."""

    scores: Floats
    se: Floats | None = None


@dataclass(frozen=True)
class Distribution:
    shares: Floats  # of each raw score
    size: float = np.nan  # the number of examinees, if the shares are of a sample
    # If they are smoothed: scores by parameters, whose product with its transpose is their
    # covariance.
    errors: Floats | None = None

    @classmethod
    def of(cls, counts: Floats) -> "Distribution":
        """Counts that are not whole are weights or shares, and tell no sample's size."""
        return cls(counts / counts.sum(), np.nan if (counts % 1).any() else float(counts.sum()))

    @cached_property
    def scores(self) -> Floats:
        return np.arange(len(self.shares), dtype=np.float64)

    @cached_property
    def below(self) -> Floats:
        """The share below each raw score, and then the whole."""
        return np.append(0, self.shares.cumsum())

    @property
    def ranks(self) -> Floats:
        """Percentile ranks, as proportions."""
        return np.asarray(self.below[:-1] + self.shares / 2)

    @property
    def mirrored(self) -> "Distribution":
        errors = None if self.errors is None else self.errors[::-1]
        return Distribution(self.shares[::-1], self.size, errors)

    def moments(self, values: Floats) -> Moments:
        """Of a value for each raw score."""
        deviations = values - (mean := float(self.shares @ values))
        second, third, fourth = (float(self.shares @ deviations**power) for power in (2, 3, 4))
        if not (second**2):
            return Moments(mean, 0.0, np.nan, np.nan)
        return Moments(mean, second**0.5, third / second**1.5, fourth / second**2)

    def variance_below(self, scores: Ints, parts: Floats | float) -> Floats:
        """Of the smoothed share below each score, plus some part of the share at it."""
        assert self.errors is not None
        errors = self.errors.cumsum(axis=0)[scores].T - (1 - parts) * self.errors[scores].T
        return np.asarray(np.square(errors).sum(axis=0))


def linear(new: Distribution, old: Distribution) -> Equated:
    """Scores equally many SDs from their means. A sample's variance is over n - 1.

    The standard error is the delta method's with no assumption of normality (Braun and Holland,
    1982).
    """
    x, y = new.moments(new.scores), old.moments(old.scores)
    sd_x, sd_y = (
        m.sd * np.sqrt(1 if np.isnan(n) else n / (n - 1)) for m, n in ((x, new.size), (y, old.size))
    )
    z = (new.scores - x.mean) / sd_x
    each = [
        (1 + z * m.skewness + z**2 * (m.kurtosis - 1) / 4) / n
        for m, n in ((x, new.size), (y, old.size))
    ]
    return Equated(y.mean + sd_y * z, sd_y * np.sqrt(np.sum(each, axis=0).clip(0)))


def _from_below(new: Distribution, old: Distribution) -> Floats:
    """Rows of equivalents and their variances, which are precise for ranks up to a half."""
    ranks, occupied = new.ranks, np.flatnonzero(old.shares > 0)
    ends = old.below[occupied + 1]
    # A rank at which the old distribution is level has a lowest and a highest percentile.
    cells = occupied[np.searchsorted(ends[:-1], np.outer([1 - _TIE, 1 + _TIE], ranks))]
    parts = ((ranks - old.below[cells]).clip(0, old.shares[cells])) / old.shares[cells]
    scores = np.where(ranks > 0, (cells + parts).mean(axis=0), 0) - 0.5
    share = old.shares[cells]
    if new.errors is None:  # Lord (1982)
        spread = ranks * (1 - ranks) * (1 / new.size + 1 / old.size)
        spread = spread - parts * (1 - parts) * share / old.size
    else:
        own = new.variance_below(np.arange(len(ranks)), 0.5)
        spread = own + np.array([*map(old.variance_below, cells, parts)])
    # Nothing is known of the error below all examinees, or within a gap in the old form's scores.
    known = (ranks > 0) & (cells[1] - cells[0] <= 1) & (spread[1] > 0)
    with np.errstate(over="ignore"):
        return np.array([scores, np.where(known, (spread / share / share).mean(axis=0), np.nan)])


def equipercentile(new: Distribution, old: Distribution) -> Equated:
    """Scores with equal percentile ranks, each raw score being spread evenly over ±0.5.

    A score below everyone's gets -0.5, and one above everyone's the old top score plus 0.5.
    """
    lower, upper = _from_below(new, old), _from_below(new.mirrored, old.mirrored)[:, ::-1]
    upper[0] = old.scores[-1] - upper[0]
    scores, variance = np.where(new.ranks <= 0.5, lower, upper)
    return Equated(np.maximum.accumulate(scores), np.sqrt(variance))  # against rounding
