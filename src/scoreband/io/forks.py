"""polars' threads do not survive a fork, and it would wait for them for ever."""

import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from scoreband.errors import InputError

_PATIENCE = 3  # seconds, for what takes a millisecond
_FORKED_WITHOUT_EXEC = 0x40  # among a Linux process's flags
_IMPORTED_BY = os.getpid()


def _is_forked() -> bool:
    with suppress(OSError):  # the fork may have come before this module's import
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        if flags & _FORKED_WITHOUT_EXEC:
            return True
    return os.getpid() != _IMPORTED_BY


@cache
def _has_threads(process: int) -> bool:
    if not _is_forked():
        return True
    probe = threading.Thread(target=lambda: pl.read_csv(b"a\nb")["a"].str.len_chars(), daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()


def need_threads() -> None:
    """Call this before any work in polars. Once a process has been checked, it costs nothing."""
    if not _has_threads(os.getpid()):
        raise InputError(
            "This process was forked from one that had used polars, so it cannot read or write "
            "tables. Start the workers with multiprocessing.get_context('spawn')."
        )
