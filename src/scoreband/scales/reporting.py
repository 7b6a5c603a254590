"""A programme's rules for the number that it reports."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints

_NOISE_DIGITS = 9  # differences this small are binary arithmetic, not measurement


class Banded(NamedTuple):
    """Scores with their intervals and standard errors. NaN marks what does not exist."""

    value: Floats
    low: Floats
    high: Floats
    sem: Floats

    @classmethod
    def between(cls, value: Floats, one_end: Floats, other_end: Floats, sem: Floats) -> "Banded":
        """For ends that a decreasing scale may have swapped."""
        return cls(value, np.minimum(one_end, other_end), np.maximum(one_end, other_end), sem)


@dataclass(frozen=True)
class Linear:
    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept

    def convert(self, band: Banded) -> Banded:
        value, low, high, sem = band
        return Banded.between(self(value), self(low), self(high), abs(self.slope) * sem)


def _snap(values: Floats) -> Floats:
    """Let 0.1 * 3 equal 0.3, and 2.675 * 100 equal 267.5."""
    return np.round(values, _NOISE_DIGITS)


@dataclass(frozen=True)
class Rules:
    """Rounding comes first, then the limits, then the performance levels."""

    digits: int | None = None
    limits: tuple[float, float] | None = None
    cuts: tuple[float, ...] = ()
    ties_up: bool = True

    def report(self, band: Banded) -> Banded:
        """Round halves away from zero and bands outward; hold all three within the limits."""
        value, low, high, sem = band
        if self.digits is not None:
            up, down = 10.0 ** max(self.digits, 0), 10.0 ** max(-self.digits, 0)
            value, low, high = (_snap(x * up / down) for x in (value, low, high))
            whole = np.trunc(value + np.copysign(0.5, value)), np.floor(low), np.ceil(high)
            value, low, high = (x * down / up + 0.0 for x in whole)  # + 0.0: never -0
        if self.limits is not None:
            value, low, high = (x.clip(*self.limits) for x in (value, low, high))
        return Banded(value, low, high, sem)

    def levels(self, scores: Floats) -> Ints:
        """How many cuts each score has passed."""
        return np.searchsorted(self.cuts, _snap(scores), side="right" if self.ties_up else "left")
