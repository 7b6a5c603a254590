"""One examinee's live adaptive test."""

import hashlib
import threading
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from scoreband.adaptive.attempt import Progress
from scoreband.adaptive.engine import Rotation
from scoreband.errors import InputError
from scoreband.inputs.attempts import read_steps
from scoreband.inputs.coding import coding_of
from scoreband.inputs.corrections import fitted_to_design
from scoreband.inputs.design import plan_of
from scoreband.inputs.population import of_thetas
from scoreband.inputs.workers import workers_of
from scoreband.io.coding import Codebook, booklet_names, meaning_of
from scoreband.io.decoding import how_to_state
from scoreband.io.score_columns import columns_of
from scoreband.io.sheet import listing
from scoreband.models.bank import Bank
from scoreband.options import parsers
from scoreband.options.declarations import Options
from scoreband.results.frames import STATUSES, record_columns
from scoreband.scales.reporting import LINEAR, THETA
from scoreband.studies.plan import Plan
from scoreband.studies.simulation import standing_rotation


@dataclass(frozen=True)
class Result:
    """The columns of `scoreband.score`, and why the test ended. None is what does not exist."""

    n_items: int
    raw: int | None
    theta: float | None
    se: float | None
    theta_low: float | None
    theta_high: float | None
    status: str
    reason: str | None  # None while the test goes on
    scale: float | None = None
    scale_low: float | None = None
    scale_high: float | None = None
    scale_sem: float | None = None
    performance_level: int | None = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class Live(NamedTuple):
    """What all attempts at one test share."""

    plan: Plan
    rotation: Rotation
    options: Options
    book: Codebook
    bank: Bank  # the engine has a copy, so that no other use can push its tables out of memory

    @classmethod
    def of(cls, options: Options) -> "Live":
        plan, workers = plan_of(options), workers_of(options)
        bank, prior = plan.engine.bank, plan.engine.design.interim.prior
        book = coding_of(options).of_bank(bank)
        if unstated := [name for item, name in enumerate(bank.labels) if book[item].needs_proof]:
            raise InputError(
                f"Responses to {listing(unstated)} could count from 0 or from 1, and scores depend "
                f"on which. {how_to_state(book)}"
            )
        methods = fitted_to_design(plan.methods, plan.engine, options, workers)
        engine = replace(plan.engine, bank=replace(bank))
        rotation = standing_rotation(engine, of_thetas(options) or prior, workers)
        engine.prepare(methods[0])
        live = cls(plan._replace(engine=engine, methods=methods), rotation, options, book, bank)
        trial = Attempt(live, 0)
        trial._take(trial._steps[0].item, 0)  # loads the remaining kernels
        return live

    def attempt(self, records: object, seed: int | str) -> "Attempt":
        attempt, steps = Attempt(self, seed), read_steps(records, self.bank, self.options)
        if len(steps) > (longest := self.plan.engine.design.longest):
            raise InputError(
                f"The records have {len(steps):,} items, and this test gives at most "
                f"{longest:,}. Check that they are from this design."
            )
        for item, category in steps:
            attempt._take(item, category)
        return attempt


def _seed_number(seed: int | str) -> int:
    """Text that is not a number is hashed."""
    try:
        return parsers.seed(seed)
    except ValueError:
        digest = hashlib.blake2b(str(seed).encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest)


class Attempt:
    """One examinee's test. Its `records` and `seed` are all that needs storing."""

    def __init__(self, test: Live, seed: int | str) -> None:
        self.seed, self._test, self._bank = seed, test, test.plan.engine.bank
        self._steps = [Progress.start(test.plan.engine, test.rotation, _seed_number(seed))]
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        state = "finished" if self.finished else f"next item {self.next_item!r}"
        return f"<Attempt with {len(self._steps) - 1} answered, {state}>"

    @property
    def finished(self) -> bool:
        return self._steps[-1].item < 0

    @property
    def next_item(self) -> str | None:
        """The name of the item to give; None once the test has ended."""
        item = self._steps[-1].item
        return None if item < 0 else booklet_names(self._bank)[item]

    def answer(self, response: float | str) -> None:
        """Record the response to `next_item`. A refused response changes nothing."""
        with self._lock:
            item = self._steps[-1].item
            if item < 0:
                raise InputError("This test has ended, and takes no more responses. See .result.")
            kind = self._test.book[item]
            code = kind.meanings.get(meaning_of(parsers.text(response)))
            if code is None and isinstance(response, bool | np.bool_) and not kind.labels:
                code = kind.codes[int(response)] if kind.top == 1 else None
            if code is None:
                scale = kind if kind.labels else f"{kind.codes[0]} to {kind.codes[-1]}"
                raise InputError(
                    f"{response!r} is not a response to item {self.next_item!r}, which is scored "
                    f"{scale}. Give one of those."
                )
            self._take(item, kind.scored(code))

    def _take(self, item: int, category: int) -> None:
        self._steps.append(self._steps[-1].after(item, category))

    @property
    def result(self) -> Result:
        """The score so far, which is final once the test has `finished`."""
        plan, (_, _, path, reason, _) = self._test.plan, self._steps[-1]
        why = reason.name.lower() if reason else None
        if not path.length:
            return Result(0, None, None, None, None, None, "no_responses", why)
        issued = plan.issue(next(plan.score(path)))
        bands = {
            score: [None if np.isnan(x[0]) else float(x[0]) for x in band]
            for score, band in issued.bands.items()
        }
        theta, low, high, se = bands[THETA]
        names = map(str, columns_of(LINEAR))
        more: dict[str, Any] = dict(zip(names, bands.get(LINEAR, ()), strict=False))
        if issued.placed:
            more["performance_level"] = int(plan.rules.levels(issued.placed.value)[0]) + 1
        raw, status = int(plan.raw(path)[0]), STATUSES[issued.status[0]]
        return Result(path.length, raw, theta, se, low, high, status, why, **more)

    @property
    def records(self) -> pl.DataFrame:
        """Position, item, response, and the interim theta and SE after each."""
        steps = self._steps[:]
        interim = [step.engine.interim(step.path) for step in steps[1:]]
        theta, se = (np.array([found[column][0] for found in interim]) for column in range(2))
        positions, terms = np.arange(1, len(steps)), steps[-1].path.terms[0]
        book = self._test.book
        return pl.DataFrame(record_columns(self._bank, positions, terms, theta, se, book))
