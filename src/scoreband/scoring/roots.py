"""Many one-dimensional equations at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scoreband.models.arrays import Floats, Ints


def solve_rising(function: Callable[[Floats, Ints], Floats], low: Floats, high: Floats) -> Floats:
    """The zero of `function(theta, rows)` in each row's bracket; NaN where it has none."""
    from scipy.optimize import elementwise  # a quarter of a second that most jobs do not need

    if not len(low):
        return low
    find_root: Callable[..., Any] = elementwise.find_root
    found = find_root(
        lambda theta, rows: function(theta, rows.astype(np.intp)),
        (low, high),
        args=(np.arange(len(low)),),
        tolerances={"xatol": 1e-11, "xrtol": 1e-13},
    )
    return np.where(found.success, found.x, np.nan)
