"""The six raw-score intervals of Lee, Brennan and Kolen (2002).

Each function returns the lower and upper limit of the true raw score for every observed score
0..k, clipped to that range. Equation numbers are the paper's.
"""

from typing import TypeAlias

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats
from scoreband.models.populations import Beta

Limits: TypeAlias = tuple[Floats, Floats]


def z_value(level: float) -> float:
    """The exact normal quantile for a two-sided interval."""
    return float(-special.ndtri((1 - level) / 2))


def lord_variance(k: int, variance: Floats) -> Floats:
    """With the bias correction of eq. 4 and 19, which a single item does not have."""
    return variance * k / (k - 1) if k > 1 else np.full_like(variance, np.nan)


def lord_sem(k: int) -> Floats:
    """Lord's conditional SEM of each raw score (eq. 4)."""
    x = np.arange(k + 1.0)
    return np.sqrt(lord_variance(k, x * (k - x)) / k)


def overall_sem(sem: Floats, counts: Floats) -> Floats:
    """The root mean square of conditional SEMs over each group's raw scores (eq. 6 and 18)."""
    return np.asarray(np.sqrt(sem**2 @ counts.T / counts.sum(axis=-1)))


def _around(k: int, centre: Floats, half_width: Floats) -> Limits:
    return (centre - half_width).clip(0, k), (centre + half_width).clip(0, k)


def symmetric(k: int, low: Floats) -> Limits:
    """The upper limit at x mirrors the lower limit at k - x."""
    return low, k - low[::-1]


def conditional(k: int, level: float) -> Limits:
    """The observed score plus or minus z of Lord's SEMs (eq. 5)."""
    return _around(k, np.arange(k + 1.0), z_value(level) * lord_sem(k))


def overall(k: int, level: float, counts: Floats) -> Limits:
    """The same width for everyone (eq. 6), for one row of `counts` after another."""
    half_width = z_value(level) * overall_sem(lord_sem(k), counts).repeat(k + 1)
    return _around(k, np.tile(np.arange(k + 1.0), len(counts)), half_width)


def wilson(k: int, level: float) -> Limits:
    """Wilson's interval, which the paper calls the score interval (eq. 9)."""
    x, z = np.arange(k + 1.0), z_value(level)
    # The lower root with its numerator rationalised: exactly 0 at x = 0, with no cancellation.
    return symmetric(k, x**2 / (x + z**2 / 2 + z * np.sqrt(x * (k - x) / k + z**2 / 4)))


def bayes(k: int, level: float) -> Limits:
    """Chen's interval (eq. 10). Unlike Agresti and Coull's, its variance divides by k."""
    z = z_value(level)
    p = (np.arange(k + 1.0) + z**2 / 2) / (k + z**2)
    return _around(k, k * p, z * np.sqrt(k * p * (1 - p)))


def exact(k: int, level: float) -> Limits:
    """Clopper and Pearson's interval (eq. 11-13), through the beta distribution."""
    x = np.arange(1.0, k + 1)
    return symmetric(k, np.append(0.0, k * special.betaincinv(x, k - x + 1, (1 - level) / 2)))


def credible(k: int, level: float, prior: Beta) -> Limits:
    """The equal-tailed credibility interval (eq. 15). It never reaches 0 or k."""
    x, tail = np.arange(k + 1.0), (1 - level) / 2
    low = k * special.betaincinv(x + prior.alpha, k - x + prior.beta, tail)
    return low, k * special.betainccinv(x + prior.alpha, k - x + prior.beta, tail)
