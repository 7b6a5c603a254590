"""What every command does first."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from scoreband import notes
from scoreband.options.declarations import Options
from scoreband.options.signatures import resolve

FROM_COMMAND_LINE = ContextVar("from_command_line", default=False)


@contextmanager
def running(name: str, arguments: Mapping[str, Any]) -> Iterator[Options]:
    """Check the options and where results will go, and keep the notes for any report."""
    options = resolve(name, arguments)
    from scoreband.results.writing import check_destinations

    check_destinations(options)
    with notes.recording() if options.report else nullcontext():
        yield replace(options, printing=True) if FROM_COMMAND_LINE.get() else options
