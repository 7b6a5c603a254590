"""A deterministic design is a tree of response paths. Summing over it leaves no sampling error."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from scoreband.adaptive.design import Reason
from scoreband.adaptive.engine import ALL_OPEN, Engine
from scoreband.adaptive.paths import Paths
from scoreband.adaptive.simulees import count_uses
from scoreband.errors import InputError
from scoreband.models.arrays import Floats, Ints, members
from scoreband.models.populations import Normal
from scoreband.scoring import lanes
from scoreband.scoring.compiled import kernel
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.posterior import mass_between
from scoreband.scoring.steps import gather, new_table
from scoreband.scoring.workers import Workers
from scoreband.studies.plan import Plan, held, on_scale
from scoreband.studies.sums import Moments, expect, holds

MAX_PATHS, MAX_LEVELS = 2**28, 2_001
_BRANCH = 2**16  # the most paths that one job holds
_CELLS_AT_ONCE = 2**16  # of the matrix of levels by paths


class Levels(NamedTuple):
    thetas: Floats
    weights: Floats
    spacing: float = 0.0  # above 0 if the levels stand for a continuous population

    @classmethod
    def over(cls, population: Normal) -> "Levels":
        thetas = population.nodes(7, 225)
        return cls(thetas, population.weights(thetas), float(population.sd[0]) / 16)

    @property
    def shown(self) -> slice:
        """Of a population's levels, every quarter of an SD within three of the mean."""
        return slice(64, 161, 4) if self.spacing else slice(None)


class Totals(NamedTuple):
    """Sums over some of the paths, weighted by their probabilities."""

    scores: Floats  # methods, by the five sums of `_sum`, by levels
    lengths: Floats  # by level
    covered: Floats  # by method, over a continuous population
    reasons: Floats  # over all levels
    uses: Floats
    paths: Floats  # how many there are

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(np.add(*pair) for pair in zip(self, other, strict=True))

    def moments(self, plan: Plan, levels: Levels) -> Iterator[Moments]:
        theta = levels.thetas
        for method, (y, squared, slope, covered, extreme) in zip(
            plan.methods, self.scores, strict=True
        ):
            coverage = np.where(method.interval == "none", np.nan, covered.clip(0, 1))
            yield Moments(
                theta, theta**2, y, squared, theta * y, slope, coverage, extreme, self.lengths
            )

    def pooled(self, plan: Plan, levels: Levels) -> Iterator[Moments]:
        for moments, covered in zip(self.moments(plan, levels), self.covered, strict=True):
            pooled = moments.pooled(levels.weights)
            exact = np.where(np.isnan(pooled.coverage), np.nan, covered)
            yield pooled._replace(coverage=exact) if levels.spacing else pooled


def _widths(engine: Engine) -> Floats:
    """For each length, a bound on the paths that can follow from one path so long."""
    design, widths = engine.design, np.ones(engine.design.longest + 1)
    for index, area in enumerate(design.areas):
        positions = np.flatnonzero(engine.area_order == index)[: len(area.items)]
        widths[positions] = engine.bank.top[area.items].max() + 1
    return np.asarray(np.exp2(np.log2(widths)[::-1].cumsum()[::-1].clip(0, 1000)).round())


def check(engine: Engine, levels: int) -> None:
    design = engine.design
    if levels > MAX_LEVELS:
        raise InputError(f"--exact takes at most {MAX_LEVELS:,} levels. Give fewer --thetas.")
    if design.random:
        cause = "--select=random" if design.select == "random" else "--max-exposure"
        raise InputError(
            "--exact needs a design with no randomness, and this one has "
            f"{cause if design.personal else '--randomesque'}. Leave one of them out."
        )
    if (most := _widths(engine)[0]) > MAX_PATHS:
        raise InputError(
            f"--exact would sum over up to {most:.3g} response paths, and the limit is "
            f"{MAX_PATHS:,} (28 right/wrong items). Give a lower --length or --max-length, or "
            "leave out --exact to sample."
        )


def _grow(engine: Engine, paths: Paths) -> tuple[Ints, Paths]:
    """Why each path ends, if it does; and every way in which the others go on."""
    reasons, offers = engine.decide(paths, ALL_OPEN)
    going = np.flatnonzero(reasons == Reason.NONE)
    items, bank = offers[going, 0], engine.bank
    terms = members(bank.offsets, items).astype(np.int32)
    return reasons, engine.extend(paths, going.repeat(bank.top[items] + 1), terms)


@kernel
def _chances(terms: Ints, log_p: Floats, first: Floats, probability: Floats, slope: Floats) -> None:
    for path in range(len(terms)):
        for cell in range(len(log_p)):
            at = (path * len(log_p) + cell) * WIDTH
            chance = lanes.exp(gather(log_p, cell, terms[path]))
            lanes.store(probability, at, chance)
            lanes.store(slope, at, chance * gather(first, cell, terms[path]))


def _tables(engine: Engine, thetas: Floats) -> tuple[Floats, Floats]:
    """Each term's log-probability and its derivative, at the levels."""
    bank, cells = engine.bank, np.pad(thetas, (0, -len(thetas) % WIDTH), "edge").reshape(-1, WIDTH)
    log_p, first = (new_table(len(cells), bank.offsets[-1]) for _ in range(2))
    for cell, some in enumerate(cells):
        log_p[cell], first[cell] = bank.curves(some)[:2]
    return log_p, first


def _nothing(plan: Plan, levels: Levels) -> Totals:
    count, items = len(levels.thetas), len(plan.engine.bank)
    methods = len(plan.methods)
    return Totals._make(map(np.zeros, [(methods, 5, count), count, methods, len(Reason), items, 1]))


def _sum(plan: Plan, levels: Levels, ends: Paths, reasons: Ints, totals: Totals) -> None:
    engine, thetas = plan.engine, levels.thetas
    tables = engine.bank.memo(("levels", thetas.tobytes()), lambda: _tables(engine, thetas))
    scores, weights = [*plan.score(ends)], np.empty(len(ends))
    size = max(_CELLS_AT_ONCE // len(thetas), 1)
    for start in range(0, len(ends), size):
        rows = slice(start, start + size)
        both = np.empty((2, len(ends.terms[rows]), len(tables[0]) * WIDTH))
        _chances(ends.terms[rows], *tables, *both)
        probability, slope = both[:, :, : len(thetas)].transpose(0, 2, 1)
        weights[rows] = expect(probability.T, levels.weights)
        totals.lengths[:] += ends.length * probability.sum(axis=1)
        for index, method in enumerate(plan.methods):
            some, sums = scores[index].take(rows), totals.scores[index]
            y = some.theta - (thetas[:, None] if on_scale(method) else np.zeros((len(thetas), 1)))
            sums[0] += expect(probability, y)
            sums[1] += expect(probability, y * y)
            sums[2] += expect(slope, some.theta)
            if method.interval != "none":
                sums[3] += expect(probability, holds(thetas[:, None], some.low, some.high))
            if method.interval != "none" and levels.spacing:
                # Coverage jumps at every interval's ends, so a sum over levels would be rough.
                ends_at = ((end - thetas[0]) / levels.spacing for end in some[2:4])
                totals.covered[index] += mass_between(
                    probability.T * levels.weights, *ends_at
                ).sum()
            sums[4] += expect(probability, held(some) * 1.0)
    totals.reasons[:] += np.bincount(reasons, weights, len(Reason))
    totals.paths[:] += len(ends)
    count_uses(engine, ends, weights, totals.uses)


def _descend(plan: Plan, levels: Levels, totals: Totals, paths: Paths) -> Paths:
    """Add the paths that end here to the totals, and return the next generation."""
    reasons, longer = _grow(plan.engine, paths)
    if len(ending := np.flatnonzero(reasons)):
        _sum(plan, levels, paths.take(ending), reasons[ending], totals)
    return longer


def _branch(plan: Plan, levels: Levels, paths: Paths) -> Totals:
    totals = _nothing(plan, levels)
    while len(paths):
        paths = _descend(plan, levels, totals, paths)
    return totals


def enumerate_paths(plan: Plan, levels: Levels, workers: Workers) -> Totals:
    """The tree is cut into branches by its shape alone, and their sums are added in order."""
    engine, totals, widths = plan.engine, _nothing(plan, levels), _widths(plan.engine)
    paths = engine.start(np.zeros(1, np.uint64), np.zeros(1))
    while len(paths) and widths[paths.length] > _BRANCH:
        paths = _descend(plan, levels, totals, paths)
    size = int(_BRANCH // widths[paths.length]) if len(paths) else 1
    jobs = [paths.take(slice(start, start + size)) for start in range(0, len(paths), size)]
    return reduce(Totals.plus, workers.map(partial(_branch, plan, levels), jobs), totals)
