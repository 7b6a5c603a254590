"""What to compute from each response pattern, and what comes back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scoreband.bands.raw import z_value
from scoreband.errors import InputError
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.populations import Normal
from scoreband.models.status import Status
from scoreband.scoring.corrections import Fitted

# Within these, nothing overflows, and a posterior's mode is where the items' tables reach.
FURTHEST_MEAN = 1e4
PRIOR_SDS = (1e-6, 1e4)


def _check_prior(name: str, values: Floats, low: float, high: float) -> None:
    outside = values[~((low <= values) & (values <= high))]
    if len(outside):
        raise InputError(
            f"The prior {name} {outside[0]:g} is past the limits, {low:,g} to {high:,g}. Give a "
            "--prior on the items' scale."
        )


@dataclass(frozen=True)
class Grid:
    """A programme's own quadrature: `points` equally spaced thetas from `low` to `high`."""

    low: float
    high: float
    points: int


@dataclass(frozen=True)
class Method:
    estimator: str
    interval: str
    level: float
    prior: Normal
    bounds: tuple[float, float] | None = None
    observed_se: bool = False
    grid: Grid | None = None
    adjust: float | None = None  # score points by which an extreme score is moved inwards
    fit: bool = False
    extend_ends: bool = True  # whether a pattern's interval reaches out to its estimate
    fitted: Fitted = field(default_factory=Fitted)  # which a method that `is_fitted` needs

    def __post_init__(self) -> None:
        _check_prior("mean", self.prior.mean, -FURTHEST_MEAN, FURTHEST_MEAN)
        _check_prior("SD", self.prior.sd, *PRIOR_SDS)

    @property
    def is_fitted(self) -> bool:
        """Whether it depends on the design that gave the responses."""
        return self.estimator == "debiased" or self.interval == "calibrated"

    @property
    def z(self) -> float:
        return z_value(self.level)

    @property
    def tail(self) -> float:
        return (1 - self.level) / 2


class Estimates(NamedTuple):
    """NaN marks what does not exist. The weighted sum stands in `theta`."""

    theta: Floats
    se: Floats
    low: Floats
    high: Floats
    status: Ints

    @classmethod
    def empty(cls, count: int) -> "Estimates":
        theta, se, low, high = (np.empty(count) for _ in range(4))
        return cls(theta, se, low, high, np.zeros(count, np.uint8))

    def take(self, rows: slice | Ints) -> "Estimates":
        return Estimates._make(column[rows] for column in self)

    def clear(self, rows: Flags, status: Status) -> None:
        """Leave these rows with no values, and say why."""
        for column in self[:4]:
            column[rows] = np.nan
        self.status[rows] = status

    def extend_ends(self) -> None:
        """Stretch each interval that exists to hold its theta."""
        np.copyto(self.low, self.theta, where=self.theta < self.low)
        np.copyto(self.high, self.theta, where=self.theta > self.high)

    def hold(self, low: float, high: float) -> None:
        """Clip theta and its interval to the bounds, and mark each theta that lies on one."""
        for column in (self.theta, self.low, self.high):
            column.clip(low, high, out=column)
        self.status[(self.theta == low) | (self.theta == high)] = Status.AT_BOUND


class Scores(NamedTuple):
    estimates: Estimates
    n_items: Ints
    raw: Ints  # weighted, with categories counted from 0
    lz: Floats  # empty unless the method asks for fit

    @classmethod
    def empty(cls, count: int, fit: bool) -> "Scores":
        n_items, raw = np.empty(count, np.int32), np.empty(count, np.int32)
        return cls(Estimates.empty(count), n_items, raw, np.empty(count if fit else 0))
