"""Marginal maximum likelihood (Bock and Aitkin, 1981), by quasi-Newton steps.

The expected counts of EM give the gradient, and EM's own step is the first guess at Newton's.
L-BFGS learns the rest. The observed information is worked out near the top, where it takes the
last step and gives the standard errors; and earlier, if the climb is slow.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg

from scoreband.calibration.model import Model, Nodes
from scoreband.calibration.sums import Derivatives, Sample
from scoreband.models.arrays import Flags, Floats, offsets_of
from scoreband.scoring.lanes import WIDTH

MOST_STEPS = 1_000
_GAIN = 1e-6  # gradient times step, at the top. Its root is the distance, in standard errors
_PATIENCE, _MEMORY = 50, 25  # steps before the observed information is tried; steps remembered
_REACH = 7.0  # SDs of each group
_SPACING = 1.1  # of the nodes, in the smallest posterior SD. Each integral is then good to 1e-7
MOST_NODES = 2_000
_FLAT = 1e-7  # observed information under this share of complete information is none

Memory: TypeAlias = deque[tuple[Floats, Floats]]  # steps, and the falls in the gradient over them


class Point(NamedTuple):
    x: Floats
    nodes: Nodes
    loglik: float
    log_prior: float
    gradient: Floats
    table: Floats
    counts: Floats
    derivatives: list[Floats]  # of each part

    @property
    def height(self) -> float:
        return self.loglik + self.log_prior


class Top(NamedTuple):
    point: Point
    steps: int
    moving: Flags  # the parameters that are neither fixed nor on a limit
    covariance: Floats | None  # 0 for the others. None if the information is singular
    flat: Floats | None = None  # then, each parameter's share of the direction that has none
    converged: bool = True  # if not, that is the direction in which it was still going


def nodes_for(model: Model, x: Floats, longest: int, present: Nodes | None) -> Nodes:
    """As wide as the groups and as fine as the test needs. The present ones, if they will do."""
    (means, sds), bank = model.populations(x), model.bank_at(x)
    low, high = (means - _REACH * sds).min(), (means + _REACH * sds).max()
    pilot = np.linspace(low, high, int(min((high - low) * bank.steepness, 200)) + 3)
    information = np.sort(bank.information(bank.curves(pilot)), axis=0)[-longest:].sum(axis=0)
    spacing = _SPACING / max(np.sqrt(information.max() + sds.min() ** -2), 0.8 * bank.steepness)
    if present:
        thetas, slack = present.thetas, 0.5 * sds.max()
        covers = thetas[0] <= low + slack and high - slack <= thetas[-1]
        if covers and thetas[1] - thetas[0] <= 1.05 * spacing:
            return present
    count = int(min(np.ceil(((high - low) / spacing + 1) / WIDTH) * WIDTH, MOST_NODES))
    if present and count == present.size == MOST_NODES:
        return present
    return Nodes.of(low, high, count)


@dataclass
class Climb:
    model: Model
    sample: Sample
    grid: Nodes | None  # if the user states one
    show: Callable[[float], object]

    def at(self, x: Floats, nodes: Nodes) -> Point:
        table, parts = self.model.fixed_table(nodes), [*self.model.split(x)]
        derivatives, gradient, log_prior = [], [], 0.0
        for part, own in parts:
            table[part.rows], found = part.tables(own, nodes)
            derivatives.append(found)
        loglik, counts = self.sample.expect(table)
        for (part, own), found in zip(parts, derivatives, strict=True):
            density, slope, _ = part.penalties(own)
            gradient.append(slope + np.einsum("ikq,ikpq->ip", counts[part.rows], found))
            log_prior += density.sum()
        flat = np.concatenate([part.ravel() for part in gradient])
        return Point(x, nodes, loglik, log_prior, flat, table, counts, derivatives)

    def _may_move(self, x: Floats, direction: Floats) -> Flags:
        least, most = self.model.limits
        return np.asarray(~((x <= least) & (direction <= 0) | (x >= most) & (direction >= 0)))

    def _complete(self, point: Point, moving: Flags) -> list[Floats]:
        """Each item's and group's expected information, if thetas were known."""
        blocks, masks = [], self.model.split(moving * 1.0)
        for (part, own), (_, mask), found in zip(
            self.model.split(point.x), masks, point.derivatives, strict=True
        ):
            weights = part.expected(point.counts[part.rows], point.table[part.rows])
            block = ((found * weights[:, :, None]) @ found.swapaxes(2, 3)).sum(axis=1)
            block *= mask[:, :, None] * mask[:, None]
            diagonal = np.einsum("ipp->ip", block)
            diagonal += 1e-9 * diagonal + 1e-9 + part.penalties(own)[2] + 1 - mask
            blocks.append(block)
        return blocks

    def _by_blocks(self, blocks: list[Floats], gradient: Floats) -> Floats:
        pairs = zip(blocks, self.model.split(gradient), strict=True)
        return np.concatenate([np.linalg.solve(b, own[..., None]).ravel() for b, (_, own) in pairs])

    def information(self, point: Point, moving: Flags) -> Floats:
        """Observed: what there would be if thetas were known, less what is missing."""
        model, size, nodes = self.model, len(point.x), point.nodes
        numbers = [own for _, own in model.split(np.arange(size))]
        columns, widths = np.zeros((2, len(point.table)), np.int64)
        for (part, mask), own in zip(model.split(moving * 1.0), numbers, strict=True):
            columns[part.rows], widths[part.rows] = (
                own[:, :1],
                own.shape[1] * mask.any(axis=1, keepdims=True),
            )
        starts = offsets_of(widths)
        values = np.zeros((starts[-1] + 1, len(nodes.thetas) + WIDTH))
        for (part, own), found in zip(model.split(point.x), point.derivatives, strict=True):
            used = widths[part.rows] > 0
            values[starts[part.rows[used], None] + np.arange(own.shape[1]), :-WIDTH] = found[used]
        total = -self.sample.missing_information(
            point.table,
            Derivatives(columns, starts, values),
            size,
            lambda s: self.show(0.6 + 0.4 * s),
        )
        # Given the counts, each item's gradient depends on its own parameters alone.
        room = np.minimum(point.x - model.limits[0], model.limits[1] - point.x)
        nudges = model.split(1e-5 * np.minimum(room, 1) * moving)
        for (part, own), (_, nudge), at in zip(model.split(point.x), nudges, numbers, strict=True):
            for column, change in enumerate(nudge.T[:, :, None] * np.eye(own.shape[1])[:, None]):
                down, up = (
                    part.penalties(x)[1]
                    + np.einsum("ikq,ikpq->ip", point.counts[part.rows], part.tables(x, nodes)[1])
                    for x in (own - change, own + change)
                )
                width = 2 * nudge[:, column, None]
                total[at, at[:, column, None]] += (down - up) / np.where(width > 0, width, 1)
        # One that is held now may be let go before this is worked out again.
        total *= moving * moving[:, None]
        total[~moving, ~moving] = 1e12
        return np.asarray(total + total.T) / 2

    def _towards(self, x: Floats, step: Floats) -> Floats:
        """An item whose step is long, or would pass a limit, takes only part of it.

        Its parameters are so entwined that to hold back just one would spoil the step.
        """
        least, most = self.model.limits
        room = np.minimum(np.where(step > 0, most - x, x - least), np.maximum(np.abs(x), 1))
        shares = np.minimum(room * (1 + 1e-12) / np.abs(step).clip(1e-300), 1)
        shares[step == 0] = 1
        for _, own in self.model.split(shares):
            own[:] = own.min(axis=1, keepdims=True)
        return np.asarray((x + shares * step).clip(least, most))

    def _direction(
        self, point: Point, memory: Memory, information: "_Information | None"
    ) -> tuple[Floats, Flags]:
        """The step, and what it moves. A parameter on a limit stays, unless the step leaves it."""
        moving = self._may_move(point.x, point.gradient)
        while True:
            if information is None:
                guess = partial(self._by_blocks, self._complete(point, moving))
            else:
                guess = partial(information.solve, moving)
            pairs = [(change * moving, fall * moving) for change, fall in memory]
            step = _quasi_newton(point.gradient * moving, pairs, guess) * moving
            stuck = moving & (step != 0) & ~self._may_move(point.x, step)
            if not stuck.any():
                return step, moving
            moving &= ~stuck

    def _search(self, point: Point, step: Floats) -> Point | None:
        """The first point along the step, halving it, that is higher as it should be."""
        slack = 1e-13 * abs(point.height)  # rounding error
        length = 1.0
        for _ in range(25):
            x = self._towards(point.x, length * step)
            if all(part.is_possible(own) for part, own in self.model.split(x)):
                with np.errstate(all="ignore"):
                    found = self.at(x, point.nodes)
                rise = max(float(point.gradient @ (x - point.x)), 0)
                is_finite = np.isfinite(found.gradient).all()
                if is_finite and found.height >= point.height + 1e-4 * rise - slack:
                    return found
            length /= 2
        return None

    def _on_good_nodes(self, point: Point) -> Point:
        longest = self.sample.responses.longest
        nodes = self.grid or nodes_for(self.model, point.x, longest, point.nodes)
        return point if nodes is point.nodes else self.at(point.x, nodes)

    def run(self, x: Floats, most_steps: int = 0) -> Top:
        """With `most_steps`, it only sets out, and gives no standard errors."""
        nodes = self.grid or nodes_for(self.model, x, self.sample.responses.longest, None)
        point, memory = self.at(x, nodes), Memory(maxlen=_MEMORY)
        information, tried, first_gain = None, 0, 0.0
        for steps in range(most_steps or MOST_STEPS):
            if steps in (2, 5) or steps % 10 == 9:
                point = self._on_good_nodes(point)
            step, moving = self._direction(point, memory, information)
            gain = float(point.gradient @ step)
            first_gain = first_gain or max(gain, 10 * _GAIN)
            self.show(0.6 * np.log(first_gain / max(gain, _GAIN)) / np.log(first_gain / _GAIN))
            found = self._search(point, step) if gain > _GAIN else None
            if found is None and gain > _GAIN and (memory or information is not None):
                memory, information = Memory(maxlen=_MEMORY), None
                continue
            if not most_steps and (found is None or steps - tried >= _PATIENCE):
                if (finer := self._on_good_nodes(point)) is not point:
                    point = finer
                    continue
                tried, moving = steps, self._may_move(point.x, point.gradient)
                information = _Information(self.information(point, moving))
                if (flat := self._flat(point, moving, information.matrix)) is not None:
                    if found is None:
                        return Top(point, steps, moving, None, flat)
                    information = None
                else:
                    memory.clear()
                    step, moving = self._direction(point, memory, information)
                    found = self._search(point, step) if step.any() else None
                    if point.gradient @ step <= 10 * _GAIN:
                        covariance = information.inverse(moving)
                        return Top(found or point, steps + 1, moving, covariance)
            if found is None:
                break
            memory.append((found.x - point.x, point.gradient - found.gradient))
            point = found
        return Top(point, steps, moving, None, step**2 / (step @ step + 1e-300), converged=False)

    def _flat(self, point: Point, moving: Flags, information: Floats) -> Floats | None:
        """If there is a direction with no information, each parameter's share of it."""
        blocks = self._complete(point, moving)
        complete = np.concatenate([np.einsum("ipp->ip", block).ravel() for block in blocks])
        scale = complete[moving] ** -0.5
        relative = information[np.ix_(moving, moving)] * scale * scale[:, None]
        np.einsum("ii->i", relative)[:] -= _FLAT
        try:
            linalg.cholesky(relative.T, check_finite=False)
        except np.linalg.LinAlgError:
            flat = np.zeros(len(moving))
            flat[moving] = linalg.eigh(relative, subset_by_index=(0, 0))[1][:, 0] ** 2
            return flat
        return None


class _Information:
    """The observed information, with its Cholesky factor for the parameters that last moved."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self._factors = matrix, dict[bytes, Floats]()

    def _factor(self, moving: Flags) -> Floats:
        if (key := moving.tobytes()) not in self._factors:
            own = self.matrix[np.ix_(moving, moving)]
            self._factors = {key: linalg.cholesky(own.T, overwrite_a=True, check_finite=False)}
        return self._factors[key]

    def solve(self, moving: Flags, gradient: Floats) -> Floats:
        found = np.zeros(len(gradient))
        found[moving] = linalg.cho_solve(
            (self._factor(moving), False), gradient[moving], check_finite=False
        )
        return found

    def inverse(self, moving: Flags) -> Floats:
        found = np.zeros(self.matrix.shape)
        # LAPACK's own inverse of a factor wakes BLAS's threads even for a small one, and they
        # then spin while ours have work to do.
        found[np.ix_(moving, moving)] = np.linalg.inv(self.matrix[np.ix_(moving, moving)])
        return found


def _quasi_newton(
    gradient: Floats, pairs: list[tuple[Floats, Floats]], guess: Callable[[Floats], Floats]
) -> Floats:
    """Nocedal's (1980) two loops, around a guess at the inverse of the information."""
    memory = [(change, fall) for change, fall in pairs if change @ fall > 1e-12]
    vector, amounts = gradient.copy(), []
    for change, fall in reversed(memory):
        amounts.append(change @ vector / (change @ fall))
        vector -= amounts[-1] * fall
    vector = guess(vector)
    for (change, fall), amount in zip(memory, reversed(amounts), strict=True):
        vector += (amount - fall @ vector / (change @ fall)) * change
    return vector
