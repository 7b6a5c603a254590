"""What a job assumed and counted: for the `scoreband` logger, and for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

log = logging.getLogger("scoreband")


class Record(NamedTuple):
    notes: list[str]
    checksums: dict[str, str]  # SHA-256 of each input, by its name


_RECORD: ContextVar[Record | None] = ContextVar("record", default=None)
_SILENT = ContextVar("silent", default=False)


@contextmanager
def recording() -> Iterator[Record]:
    token = _RECORD.set(found := Record([], {}))
    try:
        yield found
    finally:
        _RECORD.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """For a trial, whose notes would not be true of the job."""
    token = _SILENT.set(True)
    try:
        yield
    finally:
        _SILENT.reset(token)


def record() -> Record | None:
    """The present job's, if it is to have a report."""
    return _RECORD.get()


def notes_wanted() -> bool:
    """Whether notes that cost something to work out have a reader."""
    return log.isEnabledFor(logging.INFO) or record() is not None


def note(text: str) -> None:
    if _SILENT.get():
        return
    log.info(text)
    if kept := record():
        kept.notes.append(text)
