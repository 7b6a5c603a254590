"""The conversion of EAP that removes its bias under a design, at little cost in variance."""

from typing import NamedTuple

import numpy as np

from scoreband.errors import InputError
from scoreband.models.arrays import Floats
from scoreband.models.populations import Normal
from scoreband.scoring.corrections import Debiasing

_BINS, _PIECES = 512, 32
_REACH, _SPREAD = 3.5, 2.0  # of the thetas that count, and of their weights, in prior SDs
_VARIANCE = 0.02  # its price, beside that of squared bias
_ROUGHNESS = 1e-7  # the price of a change of slope, which decides where no theta that counts does
_FAINT = 0.1  # the information, per prior variance, at which a theta's bias counts half
_LEAST_SLOPE = 0.25
_TOLERANCE = 0.05  # prior SDs


def _importance(thetas: Floats, prior: Normal) -> Floats:
    z = (thetas - prior.mean) / prior.sd
    widths = np.diff(thetas)
    widths = np.minimum(np.append(widths, widths[-1]), np.append(widths[0], widths))
    return np.asarray(np.exp(-((z / _SPREAD) ** 2) / 2) * widths * (np.abs(z) <= _REACH))


def bins_of(thetas: Floats, prior: Normal) -> Floats:
    """Edges for the EAPs of examinees at these thetas."""
    if np.count_nonzero(_importance(thetas, prior)) < 8:
        raise InputError(
            f"The prior, {prior}, has almost no thetas where these items have information, so no "
            "score can be debiased there. Check that --prior is on the items' scale."
        )
    mean, sd = prior.mean[0], prior.sd[0]
    low, high = np.clip([min(thetas[0], mean), max(thetas[-1], mean)], mean - 9 * sd, mean + 9 * sd)
    return np.linspace(low, high, _BINS + 1)


class _Binned(NamedTuple):
    """The distribution of EAP: levels by bins. A place runs from 0 to 1 across a bin."""

    share: Floats
    first: Floats  # times the mean place
    second: Floats  # times its mean square
    variance: Floats  # times the mean posterior variance

    def moments(self, at_edges: Floats, about: Floats) -> tuple[Floats, Floats]:
        """The mean of a score that is linear in each bin, and its mean square about a value."""
        start, rise = at_edges[:-1] - about[:, None], np.diff(at_edges)
        square = self.share * start**2 + 2 * self.first * start * rise + self.second * rise**2
        return self.share @ at_edges[:-1] + self.first @ rise, square.sum(axis=1)


def _removable(binned: _Binned, bins: Floats, thetas: Floats, sd: float) -> Floats:
    """From 0 to 1. Where EAP has little information, to remove its bias only blows up its noise."""
    mean = binned.moments(bins, thetas)[0]
    variance = binned.moments(bins, mean)[1]
    information = (np.gradient(mean, thetas) * sd) ** 2 / (variance + 1e-9 * sd**2)
    return np.asarray(information**2 / (information**2 + _FAINT**2))


def solve(thetas: Floats, bins: Floats, sums: Floats, prior: Normal) -> Debiasing:
    """Bounded least squares for the first knot's score and each piece's slope.

    `sums` are those of `corrections.Sums.eap`.
    """
    from scipy import linalg, optimize

    binned, sd = _Binned(*(sums / sums[:, 0].sum(axis=0)).transpose(1, 2, 0)), float(prior.sd[0])
    seen = np.flatnonzero(binned.share.max(axis=0) > 0)
    knots = bins[np.unique(np.linspace(seen[0], seen[-1] + 1, _PIECES + 1).round().astype(int))]
    # The score at the bins' edges is linear in the unknowns.
    ramps = (bins[:, None] - knots[:-1]).clip(0, np.diff(knots))
    edges = np.column_stack([np.ones(len(bins)), ramps])
    start, rise = edges[:-1], np.diff(edges, axis=0)
    means = binned.share @ start + binned.first @ rise

    weights = _importance(thetas, prior)
    weights /= weights.sum()
    share, first, second = (weights @ column for column in binned[:3])
    cross = start.T * first @ rise
    squares = start.T * share @ start + cross + cross.T + rise.T * second @ rise
    variance = squares - means.T * weights @ means
    weights *= _removable(binned, bins, thetas, sd)
    units = np.diag(np.append(1, np.full(len(knots) - 1, sd)))
    bends, ridge = np.diff(units[1:], axis=0), 1e-3 * _ROUGHNESS * units**2
    unchanged = np.append(knots[0], np.ones(len(knots) - 1))
    form = means.T * weights @ means + _VARIANCE * variance + _ROUGHNESS * bends.T @ bends + ridge
    root = linalg.cholesky(form)
    target = linalg.solve_triangular(
        root, means.T @ (weights * thetas) + ridge @ unchanged, trans="T"
    )
    least = np.append(-np.inf, np.full(len(knots) - 1, _LEAST_SLOPE))
    found = optimize.lsq_linear(root, target, (least, np.inf), method="bvls").x

    (mean, square), scores = (
        binned.moments(edges @ found, thetas),
        np.interp(knots, bins, edges @ found),
    )
    widening = np.interp(scores, thetas, np.sqrt(square / binned.variance.sum(axis=1)))
    return Debiasing(
        knots, scores, widening, thetas, mean - thetas, np.sqrt(square), _TOLERANCE * sd
    )
