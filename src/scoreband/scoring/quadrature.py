"""Equally spaced nodes for posterior integrals, as fine and as wide as the test needs.

The trapezoid rule converges geometrically on a smooth density. With two nodes to the smallest
posterior SD that any pattern can have, moments are exact to rounding error, and quantiles can
be interpolated to about 1e-5 of that SD.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoreband.errors import InputError
from scoreband.models.arrays import Floats
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.steps import Survey, new_table, survey_of

MAX_TABLE_BYTES = 4 * 2**30


class Nodes(NamedTuple):
    """Log-likelihoods at the nodes, 16 to a cell.

    The survey has one more cell at each end. It has no width, and its ceiling bounds the
    log-likelihood of all thetas beyond the nodes.
    """

    survey: Survey
    heights: Floats
    thetas: Floats  # cells by 16


@dataclass(frozen=True)
class Grid:
    """A programme's own quadrature: `points` equally spaced thetas from `low` to `high`."""

    low: float
    high: float
    points: int


@dataclass(frozen=True)
class Spread:
    """What the nodes must cover and resolve."""

    low: float
    high: float
    prior_sd: float  # the smallest
    longest: int  # the most items that an examinee answers
    density: float  # nodes to an SD

    @classmethod
    def of(cls, prior: Normal, longest: int, z: float) -> "Spread":
        """Rounded, so that similar jobs share tables. Far quantiles get more nodes."""
        sd = float(prior.sd.min())
        low = np.floor((prior.mean - 9 * prior.sd).min() / sd) * sd
        high = np.ceil((prior.mean + 9 * prior.sd).max() / sd) * sd
        return cls(float(low), float(high), sd, longest, 2.0 if z < 3.3 else 3.0)

    def widened(self) -> "Spread":
        half = (self.high - self.low) / 2
        return Spread(self.low - half, self.high + half, self.prior_sd, self.longest, self.density)


# Given thetas: log-likelihoods (terms by thetas), and for each term upper bounds on the
# log-likelihood below the first theta and above the last.
Likelihood = Callable[[Floats], tuple[Floats, Floats, Floats]]


def item_likelihood(bank: Bank) -> Likelihood:
    """Each term is one response to one item."""

    def evaluate(thetas: Floats) -> tuple[Floats, Floats, Floats]:
        log_p = np.empty((bank.offsets[-1], len(thetas)))
        for batch in bank.batches(len(thetas)):
            log_p[:, batch] = bank.curves(thetas[batch]).log_p
        # A category's curve has at most one peak. Where it is still rising outwards, it is
        # bounded by its limit, or by 1 if it has yet to turn.
        ends = bank.curves(thetas[[0, -1]])
        rising = ends.first * [-1, 1] >= 0
        outer = np.where(rising, np.log(np.where(bank.limits > 0, bank.limits, 1)), ends.log_p)
        return log_p, outer[:, 0], outer[:, 1]

    return evaluate


def _check_size(bank: Bank, points: float) -> None:
    if points * (bank.offsets[-1] + WIDTH) * 8 > MAX_TABLE_BYTES or points > 2e6:
        raise InputError(
            f"The posterior would need {points:,.0f} quadrature points for {len(bank):,} items, "
            "which is past the limit. Check that the prior is on the items' scale; for a flat "
            "prior use --estimator ml."
        )


def _curvature_bound(bank: Bank, thetas: Floats, longest: int) -> Floats:
    """The most observed information that `longest` responses can have at each theta."""
    bound = np.empty(len(thetas))
    for batch in bank.batches(len(thetas)):
        worst = bank.worst_curvature(bank.curves(thetas[batch]))
        bound[batch] = np.sort(worst, axis=0)[-longest:].sum(axis=0)
    return 1.1 * bound  # for peaks between the thetas


def _cells(log_p: Floats) -> Floats:
    table = new_table(log_p.shape[1] // WIDTH, len(log_p))
    table[:] = log_p.reshape(len(log_p), -1, WIDTH).transpose(1, 0, 2)
    return table


def nodes(bank: Bank, likelihood: Likelihood, rule: Spread | Grid) -> Nodes:
    if isinstance(rule, Grid):
        return _stated(bank, likelihood, rule)
    return _automatic(bank, likelihood, rule)


def _automatic(bank: Bank, likelihood: Likelihood, spread: Spread) -> Nodes:
    span = spread.high - spread.low
    _check_size(bank, span * spread.density * max(bank.steepness, 1 / spread.prior_sd))
    pilot = np.linspace(spread.low, spread.high, int(2 * span * bank.steepness) + 2)
    curvature = _curvature_bound(bank, pilot, spread.longest)
    sharpness = max(np.sqrt(curvature.max() + spread.prior_sd**-2), bank.steepness)
    cells = int(np.ceil(span * spread.density * sharpness / WIDTH))
    _check_size(bank, cells * WIDTH)

    thetas = np.linspace(spread.low, spread.high, cells * WIDTH + 1)
    log_p, below, above = likelihood(thetas)
    edges = thetas[::WIDTH]
    starts = np.searchsorted(pilot, edges[:-1], side="right") - 1
    stops = np.searchsorted(pilot, edges[1:]) + 1
    in_cell = [curvature[start:stop].max() for start, stop in zip(starts, stops, strict=True)]
    survey = survey_of(
        np.pad(edges, 1, mode="edge"),
        np.column_stack([below, log_p[:, ::WIDTH], above]),
        np.pad(in_cell, 1),
    )
    return Nodes(survey, _cells(log_p[:, :-1]), thetas[:-1].reshape(cells, WIDTH))


def _stated(bank: Bank, likelihood: Likelihood, grid: Grid) -> Nodes:
    """Nodes whose survey is level, so that every one of them counts and nothing beyond."""
    _check_size(bank, grid.points)
    thetas = np.linspace(grid.low, grid.high, grid.points)
    padding = -grid.points % WIDTH
    log_p = np.pad(likelihood(thetas)[0], ((0, 0), (0, padding)), constant_values=-1e100)
    cells = log_p.shape[1] // WIDTH
    level = np.zeros((len(log_p), cells + 3))
    survey = survey_of(np.zeros(cells + 3), level, np.zeros(cells + 2))
    return Nodes(survey, _cells(log_p), np.pad(thetas, (0, padding)).reshape(cells, WIDTH))
