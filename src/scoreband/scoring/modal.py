"""The global maximum of the likelihood (McBride, 1975, eq. 2) or of the posterior.

With guessing a likelihood can have several peaks, or be highest at infinity. So every cell
whose ceiling reaches the best value yet seen is searched, every peak in it is polished by
Newton's method, and the ends of the range compete too.
"""

from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints
from scoreband.models.populations import Normal
from scoreband.scoring import lanes
from scoreband.scoring.compiled import kernel, step
from scoreband.scoring.lanes import WIDTH, Lanes
from scoreband.scoring.patterns import Terms
from scoreband.scoring.steps import (
    ALL_GAPS,
    GAPS,
    POINTS,
    Survey,
    cells_above,
    gather,
    own,
    root,
    scan,
    scan_space,
    span_above,
)

# A peak counts only if its log-likelihood beats an end of the range by more than this.
LEVEL = 1e-9


class Surface(NamedTuple):
    survey: Survey
    polynomials: Floats
    edges: Floats


@step
def _peak(p: Lanes, slopes: Lanes, gap: int) -> float:
    """The maximum of a polynomial between two neighbouring search points."""
    falling = 0.0 - lanes.derivative(p)
    left, right = lanes.lane(slopes, gap), lanes.lane(slopes, gap + 1)
    return root(falling, POINTS[gap], POINTS[gap + 1], -left, -right)


@step
def _first_rise(p: Lanes) -> float:
    """The first t at which a polynomial is above zero, or 2 if it never is."""
    points = lanes.load(POINTS, 0)
    values = lanes.values_at(p, points)
    point = lanes.first_bit(lanes.above(values, 0.0))
    if point == 0:
        return -1.0
    slopes = lanes.values_at(lanes.derivative(p), points)
    rising = lanes.above(slopes, 0.0)
    # A peak between two points may be above zero although neither of them is.
    peaks = rising & ~(rising >> 1) & ((1 << min(point - 1, GAPS)) - 1)
    gap = point - 1
    end, height = POINTS[min(point, GAPS)], lanes.lane(values, min(point, GAPS))
    while peaks:
        t = _peak(p, slopes, lanes.first_bit(peaks))
        if lanes.value_at(p, t) > 0:
            gap, end, height = lanes.first_bit(peaks), t, lanes.value_at(p, t)
            break
        peaks &= peaks - 1
    return root(p, POINTS[gap], end, lanes.lane(values, gap), height) if gap < GAPS else 2.0


@step
def _limit(surface: Surface, terms: Ints, level: float, start: int, stop: int, way: int) -> float:
    """Walk from one cell to another, to the first theta at which the likelihood passes a level."""
    for cell in range(start, stop + way, way):
        p = gather(surface.polynomials, cell, terms) - lanes.quadratic(level, 0.0, 0.0)
        t = _first_rise(p if way > 0 else lanes.mirrored(p)) * way
        if abs(t) <= 1:
            return float(((1 - t) * surface.edges[cell] + (1 + t) * surface.edges[cell + 1]) / 2)
    return np.nan


@kernel
def _climb(
    starts: Ints,
    all_terms: Ints,
    surface: Surface,
    means: Floats,
    sds: Floats,
    drop: float,
    work: Floats,
    out: Floats,
) -> None:
    cells, strips = len(surface.polynomials), len(surface.survey.edges)
    for row in range(len(starts) - 1):
        terms = all_terms[starts[row] : starts[row + 1]]
        if len(terms) == 0:
            out[:, row] = np.nan
            continue
        mean, precision = own(means, row), 1 / own(sds, row) ** 2
        floor = scan(surface.survey, terms, mean, precision, work)
        floor -= 100 * LEVEL * (1 - floor)

        best, rank, theta, curvature = -np.inf, -np.inf, np.nan, np.nan
        rose_into = -1  # the cell whose left-hand neighbour ended on a rise
        for strip in range(strips):
            candidates = cells_above(work, strip, floor)
            while candidates:
                cell = strip * GAPS + lanes.first_bit(candidates)
                candidates &= candidates - 1
                if cell >= cells:
                    break
                low, high = surface.edges[cell], surface.edges[cell + 1]
                half, offset = (high - low) / 2, (high + low) / 2 - mean
                prior = lanes.quadratic(offset * offset, 2 * offset * half, half * half)
                p = gather(surface.polynomials, cell, terms) - 0.5 * precision * prior
                slopes = lanes.values_at(lanes.derivative(p), lanes.load(POINTS, 0))
                rising = lanes.above(slopes, 0.0)

                # Bit 0 is the cell's left edge, bits 1 to 15 its gaps, bit 16 its right edge.
                peaks = (rising & ~(rising >> 1) & ALL_GAPS) << 1
                if cell == 0:
                    peaks |= lanes.lane(slopes, 0) < LEVEL
                elif cell == rose_into:
                    peaks |= ~rising & 1
                if cell == cells - 1:
                    peaks |= (lanes.lane(slopes, GAPS) > -LEVEL) << WIDTH
                rose_into = cell + 1 if rising >> GAPS else -1

                while peaks:
                    place = lanes.first_bit(peaks)
                    peaks &= peaks - 1
                    t = -1.0 if place == 0 else 1.0
                    if 0 < place < WIDTH:
                        t = _peak(p, slopes, place - 1)
                    height = lanes.value_at(p, t)
                    at_end = (place == 0 and cell == 0) or place == WIDTH
                    if height + LEVEL * at_end > rank:
                        best, rank = height, height + LEVEL * at_end
                        theta = ((1 - t) * low + (1 + t) * high) / 2
                        bend = lanes.value_at(lanes.derivative(lanes.derivative(p)), t)
                        curvature = -bend / (half * half)
        out[0, row], out[1, row] = theta, curvature

        if drop > 0:
            first, last = span_above(work, strips, best - drop)
            last = min(last, cells - 1)
            for side in range(2):
                start, stop, way = (first, last, 1) if side == 0 else (last, first, -1)
                limit = _limit(surface, terms, best - drop, start, stop, way)
                out[2 + side, row] = theta if np.isnan(limit) else limit


def climb(surface: Surface, patterns: Terms, prior: Normal, drop: float) -> Floats:
    """Rows of theta and the curvature there. A prior with an infinite SD gives ML.

    Unless `drop` is 0, two more rows hold the outermost thetas whose log-likelihood is within
    `drop` of the maximum: the likelihood-ratio interval. A value on the first or last edge
    lies there or beyond.
    """
    out = np.empty((4, len(patterns.starts) - 1))
    work = scan_space(surface.survey)
    _climb(*patterns, surface, prior.mean, prior.sd, drop, work, out)
    return out
