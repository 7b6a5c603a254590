"""Many one-dimensional equations at once."""

from collections.abc import Callable

import numpy as np

from scoreband.models.arrays import Floats, Ints


def solve_rising(function: Callable[[Floats, Ints], Floats], low: Floats, high: Floats) -> Floats:
    """The zero of `function(theta, rows)` in each row's bracket; NaN where it has none.

    This is Chandrupatla's (1997) method. SciPy has it too, but importing scipy.optimize takes as
    long as a whole small job.
    """
    rows, found = np.arange(len(low)), np.full(len(low), np.nan)
    if not len(rows):
        return found
    # The newest point, the other end of its bracket, and the point that it replaced.
    x, y = np.array([low, high, low]), np.array([function(low, rows), function(high, rows), low])
    share, going = np.full(len(rows), 0.5), (y[0] <= 0) & (y[1] >= 0)
    while going.any():
        rows, x, y = rows[going], x[:, going], y[:, going]
        point = x[0] + share[going] * (x[1] - x[0])
        value = function(point, rows)
        same_side = np.sign(value) == np.sign(y[0])
        a, b, c = x = np.vstack([point, np.where(same_side, x[1::-1], x[:2])])
        fa, fb, fc = y = np.vstack([value, np.where(same_side, y[1::-1], y[:2])])
        found[rows] = np.where(np.abs(fa) < np.abs(fb), a, b)
        with np.errstate(all="ignore"):
            least = (1e-11 + 1e-13 * np.abs(a)) / (2 * np.abs(b - a))
            along, rise = (a - b) / (c - b), (fa - fb) / (fc - fb)
            smooth = (rise**2 < along) & ((1 - rise) ** 2 < 1 - along)
            inverse = fa / (fc - fb) * ((c - a) / (b - a) * fb / (fc - fa) + fc / (fa - fb))
        share = np.where(smooth, inverse, 0.5).clip(least, 1 - least)
        going = (least < 0.5) & (np.abs(y[:2]) > 0).all(axis=0)
    return found


def solve_among(
    function: Callable[[Floats, Ints], Floats], marks: Floats, ladder: Floats
) -> Floats:
    """Solve rising equations. `ladder` holds their values (rows by marks) at the `marks`."""
    rung = (ladder < 0).sum(axis=1)
    rows = np.flatnonzero((rung > 0) & (rung < len(marks)))
    theta = np.where(rung > 0, np.inf, -np.inf)
    # One rung more on each side, so that rounding cannot put a root outside its bracket.
    low, high = marks[(rung[rows] - 2).clip(0)], marks[(rung[rows] + 1).clip(0, len(marks) - 1)]
    theta[rows] = solve_rising(lambda thetas, some: function(thetas, rows[some]), low, high)
    return theta
