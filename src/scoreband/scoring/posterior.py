"""The posterior's mean (EAP; Bock and Mislevy, 1982), SD and equal-tailed interval."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Polynomial

from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.populations import Normal
from scoreband.scoring import lanes
from scoreband.scoring.compiled import kernel, step
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.patterns import Terms
from scoreband.scoring.quadrature import Nodes, Spread
from scoreband.scoring.steps import gather, new_table, own, root, scan, scan_space, span_above


def _distribution_filter() -> Floats:
    """From 16 running totals of the weights to the distribution function, as a polynomial.

    The total up to node j samples, at j + 1/2, a smooth function whose mean over one step is
    the distribution function. So interpolate the totals, and average over a step.
    """
    places = np.arange(WIDTH) - (WIDTH - 1) / 2
    rows = []
    for place in places:
        basis = Polynomial.fromroots(places[places != place])
        area = (basis / basis(place)).integ()
        mean = area(Polynomial([0.5, 1])) - area(Polynomial([-0.5, 1]))
        rows.append(mean.coef[:WIDTH])
    return np.array(rows)


_FILTER = _distribution_filter()


@step
def _quantile(totals: Floats, cells: int, target: float) -> float:
    """Where the running total (stored from the second cell on) reaches `target`, in steps."""
    node = 0
    for cell in range(1, cells + 1):
        node += lanes.count_bits(lanes.above(target, lanes.load(totals, cell * WIDTH)))
    taps = totals[node + WIDTH // 2 :]
    even = odd = lanes.repeat(0.0)
    for tap in range(0, WIDTH, 2):
        even += (taps[tap] - target) * lanes.load(_FILTER, tap * WIDTH)
        odd += (taps[tap + 1] - target) * lanes.load(_FILTER, (tap + 1) * WIDTH)
    p = even + odd
    centre, slope = lanes.lane(p, 0), lanes.lane(p, 1)
    return node + root(p, -1.0, 1.0, centre - slope, centre + slope)


@kernel
def _integrate(
    starts: Ints,
    all_terms: Ints,
    nodes: Nodes,
    means: Floats,
    sds: Floats,
    tail: float,
    work: Floats,
    weights: Floats,
    out: Floats,
    beyond: Flags,
) -> None:
    cells = len(nodes.thetas)
    negligible = 25.0 if tail == 0 else max(25.0, 15.0 - np.log(tail))
    for row in range(len(starts) - 1):
        terms = all_terms[starts[row] : starts[row + 1]]
        mean, precision = own(means, row), 1 / own(sds, row) ** 2
        best = scan(nodes.survey, terms, mean, precision, work)
        first, last = span_above(work, len(nodes.survey.edges), best - negligible)
        beyond[row] = first == 0 or last > cells
        first, stop = max(first - 1, 0), min(last, cells)

        peak = lanes.repeat(-np.inf)
        for cell in range(first, stop):
            distance = lanes.load(nodes.thetas, cell * WIDTH) - mean
            height = gather(nodes.heights, cell, terms) - 0.5 * precision * distance * distance
            lanes.store(weights, (cell - first + 1) * WIDTH, height)
            peak = lanes.maximum(height, peak)
        top = lanes.highest(peak)

        mass = moment = square = lanes.repeat(0.0)
        for cell in range(first, stop):
            distance = lanes.load(nodes.thetas, cell * WIDTH) - mean
            weight = lanes.exp(lanes.load(weights, (cell - first + 1) * WIDTH) - top)
            lanes.store(weights, (cell - first + 1) * WIDTH, weight)
            mass += weight
            moment += weight * distance
            square += weight * distance * distance
        whole = lanes.total(mass)
        shift = lanes.total(moment) / whole
        out[0, row] = mean + shift
        out[1, row] = np.sqrt(max(lanes.total(square) / whole - shift * shift, 0.0))

        if tail > 0 and stop > first:
            so_far = 0.0
            for cell in range(1, stop - first + 1):
                totals = lanes.running_total(lanes.load(weights, cell * WIDTH))
                lanes.store(weights, cell * WIDTH, totals + so_far)
                so_far += lanes.lane(totals, WIDTH - 1)
            lanes.store(weights, (stop - first + 1) * WIDTH, so_far)
            origin, spacing = nodes.thetas[first, 0], nodes.thetas[0, 1] - nodes.thetas[0, 0]
            out[2, row] = origin + spacing * _quantile(weights, stop - first, tail * whole)
            out[3, row] = origin + spacing * _quantile(weights, stop - first, (1 - tail) * whole)


def integrate(nodes: Nodes, patterns: Terms, prior: Normal, tail: float) -> tuple[Floats, Flags]:
    """Rows of mean, SD and, unless `tail` is 0, the quantiles that cut off that tail.

    Also says whose posterior may reach beyond the nodes.
    """
    count = len(patterns.starts) - 1
    out, beyond = np.empty((4, count)), np.empty(count, np.bool_)
    work = scan_space(nodes.survey)
    weights = new_table(1, len(nodes.thetas) + 2).ravel()
    weights[:WIDTH] = 0
    _integrate(*patterns, nodes, prior.mean, prior.sd, tail, work, weights, out, beyond)
    return out, beyond


def integrate_widening(
    nodes_for: Callable[[Spread], Nodes],
    spread: Spread,
    patterns: Terms,
    prior: Normal,
    tail: float,
) -> Floats:
    """As `integrate`, doubling the range until it holds every posterior."""
    out, beyond = integrate(nodes_for(spread), patterns, prior, tail)
    if beyond.any():
        rows = np.flatnonzero(beyond)
        out[:, rows] = integrate_widening(
            nodes_for, spread.widened(), patterns.take(rows), prior.take(rows), tail
        )
    return out
