"""Distributions of ability, used as priors and as populations."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats, Ints


@dataclass(frozen=True)
class Beta:
    """True proportion-correct scores, from `low` to `high`."""

    alpha: float
    beta: float
    low: float = 0.0
    high: float = 1.0

    @property
    def shape(self) -> tuple[float, float]:
        return self.alpha, self.beta

    def __str__(self) -> str:
        shape = f"Beta({self.alpha:g}, {self.beta:g})"
        whole = (self.low, self.high) == (0, 1)
        return shape if whole else f"{shape} on {self.low:.4g} to {self.high:.4g}"


@dataclass(frozen=True)
class Normal:
    """Thetas. `mean` and `sd` hold one value, or one for each examinee."""

    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, mean: float, sd: float) -> "Normal":
        return cls(np.array([mean], np.float64), np.array([sd], np.float64))

    def take(self, rows: slice | Ints) -> "Normal":
        """The prior of some of the examinees."""
        return Normal(*(v if len(v) == 1 else v[rows] for v in (self.mean, self.sd)))

    def nodes(self, reach: float, count: int) -> Floats:
        """Equally spaced thetas within `reach` SDs of the mean."""
        return self.mean + self.sd * np.linspace(-reach, reach, count)

    def log_density(self, thetas: Floats) -> Floats:
        """Up to a constant."""
        return np.square((thetas - self.mean) / self.sd) / -2

    def weights(self, nodes: Floats) -> Floats:
        """The trapezoid rule on equally spaced nodes. On smooth functions it converges fast."""
        return np.asarray(special.softmax(self.log_density(nodes)))

    def __str__(self) -> str:
        mean, sd = (f"{v[0]:g}" if len(v) == 1 else "each examinee's" for v in (self.mean, self.sd))
        return f"normal with mean {mean} and SD {sd}"
