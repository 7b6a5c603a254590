"""Where jobs run: on a thread for each core, or on the user's own executor."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

J = TypeVar("J")
T = TypeVar("T")

_EXECUTOR_WORKERS = 32  # an executor does not tell; this many jobs keep most of them busy


def core_count() -> int:
    """The cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


# A worker keeps the work that it was last sent, and so the tables that this has built.
_unpacked = lru_cache(2)(pickle.loads)


def _remotely(work: bytes, job: object) -> Any:
    return _unpacked(work)(job)


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    executor: Executor | None = None
    track: Callable[[Iterable[Any], int], Iterable[Any]] | None = None  # shows progress
    pool: Executor | None = None  # threads that are already running

    @property
    def count(self) -> int:
        return _EXECUTOR_WORKERS if self.executor else self.threads or core_count()

    @contextmanager
    def standing_by(self) -> Iterator["Workers"]:
        """For many short jobs, which would not repay starting threads for each."""
        with ThreadPoolExecutor(self.count) as pool:
            yield replace(self, pool=pool)

    def map(self, work: Callable[[J], T], jobs: Sequence[J]) -> Iterator[T]:
        """Results in the order of the jobs. An error or an interrupt cancels those not begun."""
        with ExitStack() as cleanup:
            executor, threads = self.executor, min(self.count, len(jobs))
            if executor:
                work = partial(_remotely, pickle.dumps(work))
            elif threads > 1:
                executor = self.pool or cleanup.enter_context(ThreadPoolExecutor(threads))
            results: Iterable[T] = map(work, jobs)
            if executor:
                futures: list[Any] = []
                cleanup.callback(lambda: [future.cancel() for future in futures])
                futures.extend(executor.submit(work, job) for job in jobs)
                futures.reverse()
                results = (futures.pop().result() for _ in jobs)
            yield from self.track(results, len(jobs)) if self.track else results
