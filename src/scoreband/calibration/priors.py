"""Priors on item parameters. Each is a density that is added to the log-likelihood as it stands."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats


class Prior(NamedTuple):
    """beta or logit-normal, of guessing; normal or lognormal, of a slope."""

    family: str
    first: float
    second: float

    def __str__(self) -> str:
        return f"{self.family}({self.first:g}, {self.second:g})"

    def at(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-density, its derivative, and a curvature that is never negative."""
        first, second = self.first, self.second
        if self.family == "beta":
            density = special.xlogy(first - 1, x) + special.xlog1py(second - 1, -x)
            low, high = (first - 1) / x.clip(1e-100), (second - 1) / (1 - x)
            bend = low / x.clip(1e-100) + high / (1 - x)
            return density - special.betaln(first, second), low - high, bend
        value, rate = x, np.ones_like(x)
        if self.family == "logit-normal":
            value, rate = special.logit(x), 1 / (x * (1 - x))
        elif self.family == "lognormal":  # of the slope's size, so that an item may be reversed
            value, rate = np.log(np.abs(x)), 1 / x
        z = (value - first) / second
        density, slope = -(z**2) / 2 - np.log(second * np.sqrt(2 * np.pi)), -z / second
        if self.family == "lognormal":
            density, slope = density - value, slope - 1
        return density, slope * rate, (rate / second) ** 2
