"""Distributions of ability, used as priors and as populations."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats, Ints


@dataclass(frozen=True)
class Beta:
    """True proportion-correct scores."""

    alpha: float
    beta: float

    def __str__(self) -> str:
        return f"Beta({self.alpha:g}, {self.beta:g})"

    def raw_score_shares(self, length: int) -> Floats:
        """The beta-binomial probability of each raw score."""
        x = np.arange(length + 1.0)
        logs = special.betaln(x + self.alpha, length - x + self.beta)
        return np.asarray(special.softmax(logs - special.betaln(x + 1, length - x + 1)))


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

    def __str__(self) -> str:
        mean, sd = (f"{v[0]:g}" if len(v) == 1 else "each examinee's" for v in (self.mean, self.sd))
        return f"normal with mean {mean} and SD {sd}"
