"""The conversion of EAP that removes its bias under a design, at little cost in variance."""

import numpy as np

from scoreband.errors import InputError
from scoreband.models.arrays import Floats
from scoreband.models.populations import Normal
from scoreband.scoring.corrections import Debiasing

_BINS, _PIECES = 512, 32
_REACH, _SPREAD = 3.5, 2.0  # of the thetas that count, and of their weights, in prior SDs
_VARIANCE = 0.02  # its price, beside that of squared bias
_ROUGHNESS = 1e-7  # the price of a change of slope, which decides where no theta that counts does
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


def solve(thetas: Floats, bins: Floats, sums: Floats, prior: Normal) -> Debiasing:
    """Bounded least squares for the first knot's score and each piece's slope.

    `sums` are those of `corrections.Sums.eap`.
    """
    from scipy import linalg, optimize

    share, first, second, variance = (sums / sums[:, 0].sum(axis=0)).transpose(1, 2, 0)
    seen = np.flatnonzero(share.max(axis=0) > 0)
    knots = bins[np.unique(np.linspace(seen[0], seen[-1] + 1, _PIECES + 1).round().astype(int))]
    # The score at each bin's lower edge, and its rise across the bin, as linear in the unknowns.
    ramps = (bins[:, None] - knots[:-1]).clip(0, np.diff(knots))
    edges = np.column_stack([np.ones(len(bins)), ramps])
    start, rise = edges[:-1], np.diff(edges, axis=0)
    means = share @ start + first @ rise

    weights, sd = _importance(thetas, prior), float(prior.sd[0])
    weights /= weights.sum()
    cross = start.T * (weights @ first) @ rise
    squares = start.T * (weights @ share) @ start + rise.T * (weights @ second) @ rise
    spread = squares + cross + cross.T - means.T * weights @ means
    slopes = sd * np.eye(len(knots))[1:]
    bends = np.diff(slopes, axis=0)
    rough = bends.T @ bends + 1e-4 * slopes.T @ slopes
    root = linalg.cholesky(means.T * weights @ means + _VARIANCE * spread + _ROUGHNESS * rough)
    target = linalg.solve_triangular(root, means.T @ (weights * thetas), trans="T")
    least = np.append(-np.inf, np.full(len(slopes), _LEAST_SLOPE))
    found = optimize.lsq_linear(root, target, (least, np.inf), method="bvls").x

    errors, rises = start @ found - thetas[:, None], rise @ found
    squared = (share * errors**2 + 2 * first * errors * rises + second * rises**2).sum(axis=1)
    scores = found[0] + np.append(0, (found[1:] * np.diff(knots)).cumsum())
    widening = np.interp(scores, thetas, np.sqrt(squared / variance.sum(axis=1)))
    bias, tolerance = means @ found - thetas, _TOLERANCE * sd
    return Debiasing(knots, scores, widening, thetas, bias, np.sqrt(squared), tolerance)
