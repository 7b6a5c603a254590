"""Owen's (1969) sequential Bayesian score, as McBride (1975) describes it.

After each response, the posterior is replaced by the normal distribution with the same mean
and variance. So the result depends on the order of the items.
"""

import math

import numpy as np

from scoreband.errors import InputError
from scoreband.models.arrays import Floats
from scoreband.models.bank import OGIVE_D, ORDERED, Bank
from scoreband.models.populations import Normal
from scoreband.scoring.compiled import kernel, step
from scoreband.scoring.patterns import Terms
from scoreband.scoring.steps import own


def ogives(bank: Bank) -> Floats:
    """Each term as P = floor + rise * Phi(sign * |a| * (theta - b)).

    The columns are 1 / a^2, b, sign and floor / rise. A logistic slope becomes a D / 1.702.
    """
    for index, model in enumerate(bank.models):
        if model in ORDERED:
            raise InputError(
                f"Owen's method is for right/wrong items, and item {bank.label(index)!r} is a "
                f"{model} item. Use --estimator=eap, which is its exact counterpart."
            )
    item, right = bank.term_item, bank.term_category == 1
    slope = np.where(bank.normal, bank.slope, bank.slope / OGIVE_D)[item]
    floor = np.where(right, bank.c[item], 1 - bank.d[item])
    rise = (bank.d - bank.c)[item]
    sign = np.where(right, 1, -1) * bank.signs[item]
    return np.column_stack([slope**-2, bank.b[item, 0], sign, floor / rise])


@step
def update(mean: float, variance: float, ogive: Floats) -> tuple[float, float]:
    """How far one response moves the mean of a normal prior, and the variance after it."""
    sign, floor = ogive[2], ogive[3]
    spread = 1 / math.sqrt(ogive[0] + variance)
    z = sign * (mean - ogive[1]) * spread
    if z > -35 or floor > 0:
        density = math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
        hazard = density / (floor + 0.5 * math.erfc(-z / math.sqrt(2)))
        excess = hazard + z
    else:  # both underflow: Laplace's continued fraction gives their ratio
        excess = 0.0
        for depth in range(8, 0, -1):
            excess = depth / (excess - z)
        hazard = excess - z
    gain = variance * spread
    return sign * gain * hazard, variance - gain * gain * hazard * excess


@kernel
def _follow(patterns: Terms, table: Floats, means: Floats, sds: Floats, out: Floats) -> None:
    starts, terms = patterns
    # Each update waits for the one before, so four examinees take turns.
    for first in range(0, len(starts) - 1, 4):
        stop, longest = min(first + 4, len(starts) - 1), 0
        for row in range(first, stop):
            out[0, row], out[1, row] = own(means, row), own(sds, row) ** 2
            longest = max(longest, starts[row + 1] - starts[row])
        for position in range(longest):
            for row in range(first, stop):
                if starts[row] + position < starts[row + 1]:
                    ogive = table[terms[starts[row] + position]]
                    shift, out[1, row] = update(out[0, row], out[1, row], ogive)
                    out[0, row] += shift


def follow(table: Floats, patterns: Terms, prior: Normal) -> tuple[Floats, Floats]:
    """Each examinee's final mean and SD, given the bank's `ogives`."""
    out = np.empty((2, patterns.examinees))
    _follow(patterns, table, prior.mean, prior.sd, out)
    return out[0], np.sqrt(out[1])
