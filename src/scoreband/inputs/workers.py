"""Where a job runs; and a bar if it turns out to be long, and anyone is there to see it."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import TypeVar

from scoreband.errors import InputError
from scoreband.options.declarations import Options
from scoreband.scoring.workers import Workers

T = TypeVar("T")


@contextmanager
def progress() -> Iterator[Callable[[float], object]]:
    """A function to call with the share of the work that is done."""
    terminal = bool(sys.stderr and sys.stderr.isatty())
    if not (terminal or logging.getLogger("scoreband").isEnabledFor(logging.INFO)):
        yield float
        return
    from tqdm import tqdm

    look, pause = "{percentage:3.0f}% |{bar:30}| {remaining} left", 0.1 if terminal else 2.0
    with tqdm(total=1.0, delay=1.0, leave=False, bar_format=look, mininterval=pause) as bar:
        yield lambda share: bar.update(max(min(share, 0.9999) - bar.n, 0))


def with_progress(results: Iterable[T], share_done: Callable[[], float]) -> Iterator[T]:
    with progress() as show:
        for result in results:
            show(share_done())
            yield result


def _of_jobs(results: Iterable[T], jobs: int) -> Iterable[T]:
    done = count(1)
    return results if jobs < 3 else with_progress(results, lambda: next(done) / jobs)


def workers_of(options: Options) -> Workers:
    """Threads of this machine."""
    return Workers(options.threads, None, _of_jobs)


@contextmanager
def cluster_of(options: Options) -> Iterator[Workers]:
    """The user's executor or Dask cluster, if there is one."""
    if options.scheduler is None:
        yield Workers(options.threads, options.executor, _of_jobs)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install distributed."
        ) from None
    try:
        client = Client(options.scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {options.scheduler} ({error}). Check the address, "
            "and that the cluster is running."
        ) from None
    with client:
        yield Workers(options.threads, client.get_executor(pure=False), _of_jobs)
