"""Anchors that do not behave as the others do, once both calibrations are on one scale."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scoreband.calibration.linking import Anchors, Quadrature, matching_curves, medians, rescaled
from scoreband.models.arrays import Flags, Floats
from scoreband.models.bank import Bank
from scoreband.scales.reporting import Linear

FEWEST_TO_JUDGE = 3
LARGE = 0.1  # a distance between an anchor's two curves, in probability
_NOTICEABLE = 0.05
_OTHER_SLOPE = np.log(1.5)
# The levels of the tests for one outlier and for several, which few anchors would make too ready.
_ALPHA, _ALPHA_OF_SEVERAL = 0.1, 0.025
_LEAST_SD = 1e-3


class Drift(NamedTuple):
    line: Linear  # from the anchors that do not stand out
    change: Floats  # in the population's mean score on the item, as a share of its points
    distance: Floats  # the root mean square difference of P(X >= k), over thetas and steps
    flags: list[str | None]


def outliers(values: Floats) -> Flags:
    """Rosner's (1983) generalised extreme Studentised deviate test, for up to a third of them."""
    rest, order, found = np.arange(len(values)), list[int](), 0
    for step in range(len(values) // FEWEST_TO_JUDGE):
        count, deviations = len(rest), np.abs(values[rest] - values[rest].mean())
        t = special.stdtrit(count - 2, 1 - (_ALPHA_OF_SEVERAL if step else _ALPHA) / (2 * count))
        critical = (count - 1) * t / np.sqrt(count * (count - 2 + t**2))
        if deviations.max() > critical * max(values[rest].std(ddof=1), _LEAST_SD):
            found = step + 1
        order.append(rest[deviations.argmax()])
        rest = np.delete(rest, deviations.argmax())
    return np.isin(np.arange(len(values)), order[:found])


def _differences(new: Bank, old: Bank, population: Quadrature) -> tuple[Floats, Floats]:
    """`change` and `distance`."""
    sums = np.zeros((2, len(old.term_item)))
    for some in old.batches(len(population.thetas)):
        after, before = (np.exp(bank.curves(population.thetas[some]).log_p) for bank in (new, old))
        # Each item's differences sum to 0, so a running sum starts afresh at the next item.
        gaps = (before - after).cumsum(axis=0)
        sums += np.array([gaps, gaps**2]) @ population.weights[some]
    change, square = np.add.reduceat(sums, old.offsets[:-1], axis=1) / old.top
    return change, np.sqrt(square)


def _judged(anchors: Anchors, line: Linear, population: Quadrature) -> Drift:
    change, distance = _differences(rescaled(anchors.new, line), anchors.old, population)
    harder, steeper = -change * anchors.old.signs, np.log(anchors.slope_ratios / line.slope)
    far = distance > max(LARGE, 3 * float(np.median(distance)))
    moved = outliers(harder) & (np.abs(change) > _NOTICEABLE)
    moved |= far & (np.abs(change) > 0.7 * distance)
    turned = (outliers(steeper) & (distance > _NOTICEABLE)) | (far & ~moved)
    turned &= np.abs(steeper) > _OTHER_SLOPE
    words = zip(
        np.where(moved, np.where(change < 0, "harder", "easier"), ""),
        np.where(turned, np.where(steeper > 0, "steeper", "flatter"), ""),
        np.where(far & ~moved & ~turned, "shape", ""),
        strict=True,
    )
    return Drift(line, change, distance, [", ".join(filter(None, each)) or None for each in words])


def drift_of(anchors: Anchors, population: Quadrature) -> Drift:
    """An anchor is flagged if it is an outlier among them, and its curve has moved noticeably.

    Drifted anchors would pull a link their way, and hide. So suspects are found under a line
    through medians, and all are then judged under Haebara's link of the others.
    """
    rough = _judged(anchors, medians(anchors), population)
    steady = np.flatnonzero([flag is None for flag in rough.flags])
    line = matching_curves(anchors.take(steady), "haebara", population) if len(steady) else None
    return _judged(anchors, line, population) if line and line.slope > 0 else rough
