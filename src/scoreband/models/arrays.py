"""Names for the array types that the core passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def offsets_of(sizes: Ints) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def members(offsets: Ints, runs: Ints) -> Ints:
    """The positions that belong to the chosen runs, run after run."""
    sizes = offsets[runs + 1] - offsets[runs]
    packed = offsets_of(sizes)
    positions: Ints = np.arange(packed[-1]) + np.repeat(offsets[runs] - packed[:-1], sizes)
    return positions
