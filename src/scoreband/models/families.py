"""Item families. Each is defined here once; everything else works from its `Curves`.

A family object holds any number of items with the same number of categories. Slopes already
include the metric's D. Every formula keeps its relative accuracy far into the tails, because
the maximum of a likelihood with guessing can lie there.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats


class Curves(NamedTuple):
    """Category probabilities P and their derivatives in theta, which is the last axis."""

    log_p: Floats
    first: Floats  # P' / P, the score function
    second: Floats  # P'' / P

    @property
    def curvature(self) -> Floats:
        """Minus the second derivative of log P: a response's observed information."""
        return self.first**2 - self.second


def _logistic(z: Floats) -> tuple[Floats, Floats]:
    """1 / (1 + e^-z) and log(1 + e^-|z|), from one exponential."""
    tail = np.exp(-np.abs(z))
    return np.where(z > 0, 1.0, tail) / (1 + tail), np.log1p(tail)


def _ogive(z: Floats, normal: bool) -> Curves:
    """The logistic or standard normal distribution function, with derivatives in z."""
    if normal:
        hazard = np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))
        return Curves(special.log_ndtr(z), hazard, -z * hazard)
    hazard, softening = _logistic(-z)
    return Curves(np.minimum(z, 0) - softening, hazard, hazard * (2 * hazard - 1))


def _in_theta(curves: Curves, dz: Floats) -> Curves:
    return Curves(curves.log_p, curves.first * dz, curves.second * dz**2)


def _join(*categories: Curves) -> Curves:
    return Curves(*(np.concatenate(part, axis=1) for part in zip(*categories, strict=True)))


class Family(Protocol):
    def curves(self, theta: Floats) -> Curves:
        """Arrays of items by categories by thetas."""
        ...

    def in_logits(self, theta: Floats, curves: Curves) -> Floats:
        """Derivatives of log P in each step's a (theta - b): items, categories, steps, thetas."""
        ...


@dataclass(frozen=True)
class RightWrong:
    """Rasch to 4PL: P = c + (d - c) F(a (theta - b)); McBride (1975), eq. 1 and 3.

    Parameters have the shape (items, 1, 1).
    """

    slope: Floats
    difficulty: Floats
    lower: Floats
    upper: Floats
    normal: bool

    def curves(self, theta: Floats) -> Curves:
        return _join(
            self._category(theta, -self.slope, 1 - self.upper),
            self._category(theta, self.slope, self.lower),
        )

    def in_logits(self, theta: Floats, curves: Curves) -> Floats:
        return (curves.first / self.slope)[:, :, None]

    def in_lower(self, curves: Curves) -> Floats:
        """The derivative of log P in the lower asymptote, where the upper one is 1."""
        odds = np.exp(np.minimum(curves.log_p[:, :1] - curves.log_p[:, 1:], 100))
        return np.asarray(np.concatenate([-np.ones_like(odds), odds], axis=1) / (1 - self.lower))

    def _category(self, theta: Floats, dz: Floats, floor: Floats) -> Curves:
        ogive = _in_theta(_ogive(dz * (theta - self.difficulty), self.normal), dz)
        log_rise = np.log(self.upper - self.lower) + ogive.log_p
        if not floor.any():
            return Curves(log_rise, ogive.first, ogive.second)
        # The share of P that is not the floor is logistic in their log ratio.
        with np.errstate(divide="ignore"):
            log_floor = np.log(floor)
        share, softening = _logistic(log_rise - log_floor)
        log_p = np.maximum(log_floor, log_rise) + softening
        return Curves(log_p, share * ogive.first, share * ogive.second)


@dataclass(frozen=True)
class Graded:
    """Samejima's graded response model: P(X >= k) = F(a (theta - b_k)).

    `slope` has the shape (items, 1, 1) and `thresholds` (items, categories - 1, 1). Under a
    negative slope, the thresholds fall.
    """

    slope: Floats
    thresholds: Floats
    normal: bool

    def curves(self, theta: Floats) -> Curves:
        z = self.slope * (theta - self.thresholds)
        return _join(
            _in_theta(_ogive(-z[:, :1], self.normal), -self.slope),
            self._between(z[:, :-1], z[:, 1:]),
            _in_theta(_ogive(z[:, -1:], self.normal), self.slope),
        )

    def in_logits(self, theta: Floats, curves: Curves) -> Floats:
        ogive = _ogive(-np.abs(self.slope * (theta - self.thresholds)), self.normal)
        log_density, steps = ogive.log_p + np.log(ogive.first), np.arange(ogive.log_p.shape[1])
        found = np.zeros((*curves.log_p.shape[:2], *log_density.shape[1:]))
        found[:, steps, steps] = -np.exp(log_density - curves.log_p[:, :-1])
        found[:, steps + 1, steps] = np.exp(log_density - curves.log_p[:, 1:])
        return found

    def _between(self, high: Floats, low: Floats) -> Curves:
        # F(high) - F(low) = F(-low) - F(-high): take the side where the terms are small.
        flip = high + low > 0
        big = _ogive(np.where(flip, -low, high), self.normal)
        small = _ogive(np.where(flip, -high, low), self.normal)
        odds = np.exp(small.log_p - big.log_p)
        odds /= -np.expm1(small.log_p - big.log_p)
        difference = Curves(
            big.log_p - np.log1p(odds),
            big.first + odds * (big.first - small.first),
            big.second + odds * (big.second - small.second),
        )
        return _in_theta(difference, np.where(flip, -self.slope, self.slope))


@dataclass(frozen=True)
class PartialCredit:
    """Masters's and Muraki's models: P(X = k) is proportional to exp(sum of a (theta - b_v)).

    The sum runs over the steps v <= k, which need not be in order. Shapes are as in `Graded`.
    """

    slope: Floats
    steps: Floats

    def curves(self, theta: Floats) -> Curves:
        logits = np.cumsum(self.slope * (theta - self.steps), axis=1)
        logits = np.concatenate([np.zeros_like(logits[:, :1]), logits], axis=1)
        logits -= logits.max(axis=1, keepdims=True)
        weights = np.exp(logits)
        total = weights.sum(axis=1, keepdims=True)
        p = weights / total
        k = np.arange(p.shape[1], dtype=np.float64)
        # k - E(X) as the sum of (k - j) P_j, which does not cancel where P_k is near 1.
        first = self.slope * ((k[:, None] - k) @ p)
        information = (p * first**2).sum(axis=1, keepdims=True)
        return Curves(logits - np.log(total), first, first**2 - information)

    def in_logits(self, theta: Floats, curves: Curves) -> Floats:
        reached = np.exp(curves.log_p)[:, :0:-1].cumsum(axis=1)[:, ::-1]
        passed = np.tri(reached.shape[1] + 1, reached.shape[1], -1)
        return np.asarray(passed[:, :, None] - reached[:, None])
