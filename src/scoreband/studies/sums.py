"""What every study asks: given true ability, how is the reported score distributed?

An *outcome* is a raw score or a response path. Each quantity is a weighted sum over outcomes,
and sums over parts of the outcomes add up.
"""

from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Flags, Floats


def expect(probability: Floats, values: Floats | Flags) -> Floats:
    """The mean at each ability. `values` is by outcome, or like `probability` by ability too."""
    # Not a matrix product, whose last digit would depend on the number of threads.
    return np.asarray(np.einsum("...j,...j->...", probability, values))


def holds(truth: Floats, low: Floats, high: Floats) -> Flags:
    """An interval includes its ends. One that does not exist holds nothing."""
    return (low <= truth) & (truth <= high)


class Moments(NamedTuple):
    """Means in each of some groups. Y is the score, less theta if it is on that scale."""

    theta: Floats
    theta_squared: Floats
    y: Floats
    y_squared: Floats
    theta_y: Floats
    slope: Floats  # of the score's regression on theta
    coverage: Floats
    unbounded: Floats
    length: Floats
    accuracy: Floats
    decided: Floats

    def take(self, groups: slice) -> "Moments":
        return Moments._make(column[groups] for column in self)

    def pooled(self, weights: Floats) -> "Moments":
        return Moments._make(expect(weights[None], column) for column in self)


def variance(mean: Floats, mean_square: Floats) -> Floats:
    """Exactly 0 where the difference is rounding error."""
    difference = mean_square - mean**2
    return np.where(difference > 1e-13 * mean_square, difference, 0.0)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def statistics(moments: Moments, on_scale: bool, bessel: Floats | float = 1.0) -> dict[str, Floats]:
    """McBride's (1975) regression, bias (eq. 4) and information, and their companions."""
    theta, y, nothing = moments.theta, moments.y, np.full(len(moments.y), np.nan)
    y_variance = variance(y, moments.y_squared)
    theta_variance = variance(theta, moments.theta_squared)
    together = moments.theta_y - theta * y
    score_variance = y_variance + 2 * together + theta_variance if on_scale else y_variance
    covariance = together + theta_variance if on_scale else together
    product = (score_variance * theta_variance).clip(0)
    # Where abilities differ, the spread of a score on another scale is not its error.
    slope = np.where(on_scale | (theta_variance == 0), moments.slope, np.nan)
    return {
        "theta": theta,
        "mean": y + theta if on_scale else y,
        "bias": y if on_scale else nothing,
        "sd": np.sqrt(y_variance * bessel),
        "rmse": np.sqrt(moments.y_squared) if on_scale else nothing,
        "slope": slope,
        "information": ratio(slope**2, y_variance * bessel),
        "coverage": moments.coverage,
        "mean_length": moments.length,
        "unbounded": moments.unbounded,
        "accuracy": moments.accuracy,
        "decided": moments.decided,
        "correlation": ratio(covariance, np.sqrt(product)).clip(-1, 1),
    }
