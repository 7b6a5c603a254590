"""The sums over examinees that calibration needs. Nobody's posterior is kept.

A table here has a row for each term and then for each group, whose row is its log-density at the
nodes. So an examinee's log-posterior is the sum of their terms' rows and their group's.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses
from scoreband.scoring import lanes, steps
from scoreband.scoring.compiled import kernel, step
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.patterns import Terms
from scoreband.scoring.posterior import exponentiate
from scoreband.scoring.steps import gather, new_table
from scoreband.scoring.tables import Tables
from scoreband.scoring.workers import Workers

_COUNTED, _VARIED = 1e-16, 1e-8  # smaller shares of a posterior add nothing to counts; to variances
_JOB_RESPONSES = 200_000  # so many repay a thread
_MOST_CELLS = 2**25  # in all the jobs' matrices of information


class Derivatives(NamedTuple):
    """Of each row of a table, in the parameters that it depends on, which are consecutive."""

    columns: Ints  # each row's first parameter
    starts: Ints  # its first row of `values`; then the number of those
    values: Floats  # by nodes, and then 16 zeros


@step
def _posterior(table: Floats, terms: Ints, group: int, weights: Floats) -> tuple[float, float]:
    """Leaves the weights in place. Gives the log-likelihood, and 1 over their sum."""
    peak = lanes.repeat(-np.inf)
    for cell in range(len(table)):
        height = gather(table, cell, terms)
        height += lanes.load(table, (cell * table.shape[1] + group) * WIDTH)
        lanes.store(weights, cell * WIDTH, height)
        peak = lanes.maximum(height, peak)
    top, mass = exponentiate(weights, 0, len(table), peak)
    return top + np.log(mass), 1 / mass


@step
def _add(table: Floats, row: int, values: lanes.Lanes) -> None:
    lanes.store(table, row * WIDTH, lanes.load(table, row * WIDTH) + values)


@kernel
def _merge(members: Terms, table: Floats, merged: Floats) -> None:
    for cell in range(len(table)):
        for row in range(merged.shape[1]):
            own = members.terms[members.starts[row] : members.starts[row + 1]]
            lanes.store(merged, (cell * merged.shape[1] + row) * WIDTH, gather(table, cell, own))


@kernel
def _unmerge(members: Terms, merged: Floats, table: Floats) -> None:
    for cell in range(len(table)):
        for row in range(merged.shape[1]):
            values = lanes.load(merged, (cell * merged.shape[1] + row) * WIDTH)
            for term in members.terms[members.starts[row] : members.starts[row + 1]]:
                _add(table, cell * table.shape[1] + term, values)


@kernel
def _expect(patterns: Terms, groups: Ints, table: Floats, weights: Floats, counts: Floats) -> float:
    (starts, terms), total, shares = patterns, 0.0, weights[WIDTH, 0]
    for start in range(0, len(groups), WIDTH):
        size = min(WIDTH, len(groups) - start)
        for member, row in enumerate(range(start, start + size)):
            own = terms[starts[row] : starts[row + 1]]
            likelihood, shares[member] = _posterior(table, own, groups[row], weights[member])
            total += likelihood
        for member, row in enumerate(range(start, start + size)):
            for cell in range(len(table)):
                weight = lanes.load(weights[member], cell * WIDTH) * shares[member]
                if lanes.above(weight, _COUNTED):
                    _add(counts, cell * table.shape[1] + groups[row], weight)
                    for term in terms[starts[row] : starts[row + 1]]:
                        _add(counts, cell * table.shape[1] + term, weight)
    return total


class _Work(NamedTuple):
    weights: Floats
    columns: Ints  # the parameters of the examinees in `products`
    rows: Ints  # of the present one's derivatives
    means: Floats
    scores: Floats  # those derivatives at 16 nodes, centred and times the root of the weights
    turned: Floats  # the same, transposed 16 at a time
    products: Floats


@step
def _flush(work: _Work, size: int, out: Floats) -> None:
    for one in range(size):
        target, source = out[work.columns[one]], work.products[one]
        for other in range(one + 1):
            target[np.uint32(work.columns[other])] += source[other]
            source[other] = 0.0


@step
def _multiply(work: _Work, size: int, nodes: int) -> None:
    """Add the lower triangle of `scores` times its transpose to `products`, four rows at a time."""
    scores, products, stride = work.scores, work.products, work.products.shape[1]
    for tile in range(0, size, WIDTH):
        steps.transpose(scores[tile:], work.turned)
        for row in range(tile, size, 4):
            at = row * stride + tile
            first, second = lanes.load(products, at), lanes.load(products, at + stride)
            third = lanes.load(products, at + 2 * stride)
            fourth = lanes.load(products, at + 3 * stride)
            own = scores[row : row + 4]
            for node in range(np.uint64(nodes)):
                others = lanes.load(work.turned, node * WIDTH)
                first += others * own[0, node]
                second += others * own[1, node]
                third += others * own[2, node]
                fourth += others * own[3, node]
            lanes.store(products, at, first)
            lanes.store(products, at + stride, second)
            lanes.store(products, at + 2 * stride, third)
            lanes.store(products, at + 3 * stride, fourth)


@kernel
def _covary(
    patterns: Terms, groups: Ints, table: Floats, found: Derivatives, work: _Work, out: Floats
) -> None:
    """Products pile up in `work` for as long as examinees have the same parameters."""
    held, stride, weights = 0, found.values.shape[1], work.weights
    for person, group in enumerate(groups):
        own = patterns.terms[patterns.starts[person] : patterns.starts[person + 1]]
        share, size = _posterior(table, own, group, weights)[1], 0
        for place in range(len(own) + 1):
            term = own[place] if place < len(own) else group
            for offset in range(found.starts[term + 1] - found.starts[term]):
                if held and (size >= held or work.columns[size] != found.columns[term] + offset):
                    _flush(work, held, out)
                    held = 0
                work.columns[size] = found.columns[term] + offset
                work.rows[size] = (found.starts[term] + offset) * stride
                size += 1
        held = max(held, size)
        for place in range(size, -(-size // WIDTH) * WIDTH):  # a tile's spare rows
            lanes.store(work.scores, place * WIDTH, 0.0)
        first, stop = 0, len(table) * WIDTH
        while weights[first] * share < _VARIED:
            first += 1
        while weights[stop - 1] * share < _VARIED:
            stop -= 1
        for place in range(size):
            total = lanes.repeat(0.0)
            for at in range(first, stop, WIDTH):
                total += lanes.load(weights, at) * lanes.load(found.values, work.rows[place] + at)
            work.means[place] = lanes.total(total) * share
        for at in range(first, stop, WIDTH):
            root = lanes.sqrt(lanes.load(weights, at) * share)
            for place in range(size):
                centred = lanes.load(found.values, work.rows[place] + at) - work.means[place]
                lanes.store(work.scores, place * WIDTH, centred * root)
            _multiply(work, size, min(WIDTH, stop - at))
    _flush(work, held, out)


def _in_cells(table: Floats) -> Floats:
    cells = new_table(table.shape[1] // WIDTH, len(table))
    cells[:] = table.reshape(len(table), -1, WIDTH).transpose(1, 0, 2)
    return cells


class Sample:
    """Examinees, cut into jobs by their number alone, so that threads make no difference."""

    def __init__(self, bank: Bank, responses: Responses, groups: Ints, workers: Workers) -> None:
        """Of the bank, only the items' numbers of categories matter."""
        self.responses, self.groups, self.workers = responses, groups, workers
        self.terms, self.group_count = int(bank.offsets[-1]), int(groups.max()) + 1
        gaps = not responses.wide or any(np.min(responses.fetch(r)) < 0 for r in responses.chunks())
        # Merged tables are made anew at every step, so they must serve many more examinees.
        tables = Tables(bank, responses.longest, responses.count // 4 * responses.wide, gaps)
        self.single, self.blocks = tables.single, tables.blocks(64)

    def _jobs(self, most: int) -> list[slice]:
        count = self.responses.count
        jobs = min(count * self.responses.longest // _JOB_RESPONSES // 2 * 2, most) or 1
        return [slice(count * job // jobs, count * (job + 1) // jobs) for job in range(jobs)]

    @cached_property
    def _packed(self) -> list[tuple[Terms, Ints]]:
        first_group = int(self.blocks.offsets[-1])
        return [
            (self.blocks.pack(self.responses.fetch(rows)), self.groups[rows] + first_group)
            for rows in self._jobs(32)
        ]

    @cached_property
    def _members(self) -> Terms:
        (starts, terms), more = self.blocks.members, np.arange(self.group_count, dtype=np.int32)
        return Terms(np.append(starts, starts[-1] + 1 + more), np.append(terms, self.terms + more))

    def expect(self, table: Floats) -> tuple[float, Floats]:
        """The log-likelihood; and how many examinees at each node have each row of the table."""
        cells, members = _in_cells(table), self._members
        merged = new_table(len(cells), members.examinees)
        _merge(members, cells, merged)

        def run(job: tuple[Terms, Ints]) -> tuple[float, Floats]:
            counts = new_table(*merged.shape[:2])
            counts[:] = 0
            return _expect(*job, merged, new_table(WIDTH + 1, len(cells)), counts), counts

        total, cells[:] = 0.0, 0
        for likelihood, counts in self.workers.map(run, self._packed):
            total += likelihood
            _unmerge(members, counts, cells)
        return total, cells.transpose(1, 0, 2).reshape(table.shape)

    def missing_information(
        self, table: Floats, found: Derivatives, size: int, show: Callable[[float], object]
    ) -> Floats:
        """The sum of the posterior covariances of examinees' score functions (Louis, 1982)."""
        cells, widths = _in_cells(table), np.diff(found.starts)
        room = -(-(min(self.responses.longest * int(widths.max()), size) + 2) // WIDTH) * WIDTH

        def run(job: slice) -> Floats:
            out, places = np.zeros((size, size)), np.empty((2, room), np.int64)
            scores, turned, products = (new_table(1, n)[0] for n in (room, WIDTH, room**2 // WIDTH))
            scores[:] = products[:] = 0
            weights, means = np.zeros(table.shape[1] + WIDTH), np.empty(room)
            products = products.reshape(room, room)
            work = _Work(weights, places[0], places[1], means, scores, turned, products)
            for start in range(job.start, job.stop, 2**14):
                rows = slice(start, min(start + 2**14, job.stop))
                patterns = self.single.pack(self.responses.fetch(rows))
                _covary(patterns, self.groups[rows] + self.terms, cells, found, work, out)
            return out

        def parts() -> Iterator[Floats]:
            jobs = self._jobs(min(max(_MOST_CELLS // size**2, 2), 32))
            for done, part in enumerate(self.workers.map(run, jobs), 1):
                show(done / len(jobs))
                yield part

        half = reduce(lambda total, part: np.add(total, part, out=total), parts())
        return np.asarray(half + half.T - np.diag(half.diagonal()))
