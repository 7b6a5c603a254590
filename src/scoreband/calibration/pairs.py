"""Covariances of pairs of items, each among the examinees who answered both."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints
from scoreband.studies.sums import ratio

_DENSE = 0.1  # with a greater share of responses, full matrices are quicker


class Pairs(NamedTuple):
    """Items by items."""

    counts: Floats
    covariance: Floats  # NaN where under two examinees answered both
    correlation: Floats


def pairs_of(parts: Iterable[tuple[Ints, Ints, Floats]], width: int) -> Pairs:
    """Each part has its examinees' first responses, and each response's item and value."""
    sums = np.zeros((4, width, width))
    for starts, items, values in parts:
        shape, tables = (len(starts) - 1, width), list[Any]()
        if len(items) > _DENSE * shape[0] * width:
            places = np.arange(0, shape[0] * width, width).repeat(np.diff(starts)) + items
            for cells in (1.0, values):
                tables.append(np.zeros(shape))
                tables[-1].ravel()[places] = cells
        else:
            from scipy import sparse

            tables = [sparse.csr_array((x, items, starts), shape) for x in (0 * values + 1, values)]
        given, x = tables
        for total, left, right in zip(
            sums, (given, x, x * x, x), (given, given, given, x), strict=True
        ):
            product = left.T @ right
            total += product if isinstance(product, np.ndarray) else product.toarray()
    counts, (means, squares, products) = sums[0], ratio(sums[1:], sums[0] * (sums[0] > 1))
    covariance, variance = products - means * means.T, squares - means**2
    variance = np.where(variance > 1e-12, variance, 0)
    return Pairs(counts, covariance, ratio(covariance, np.sqrt(variance * variance.T)).clip(-1, 1))
