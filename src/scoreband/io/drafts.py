"""A run's outputs: checked before any work, drafted, and then all put in place or none."""

import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import polars as pl

from scoreband.errors import InputError


class Destination(NamedTuple):
    option: str  # such as --out
    path: Path
    suffixes: Sequence[str] = ()  # that a file may have; none for a folder
    empty: bool = False  # whether a folder must be new or empty


def _is_same(source: object, path: Path) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        found = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return os.path.samestat(found, path.stat())
    except (OSError, ValueError):  # such as a typed key, which is no file
        return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _obstacle(wanted: Destination, folders: set[Path]) -> str | None:
    """`folders` are those that the run will make."""
    path = _real(wanted.path)
    if not (path.parent.is_dir() or path.parent in folders):
        return "its folder does not exist"
    if not path.exists():
        return None
    if wanted.suffixes:
        return None if path.is_file() else "it is not an ordinary file"
    if not path.is_dir():
        return "it is not a folder"
    if wanted.empty and any(path.iterdir()):
        return "give a new or empty folder, so that no earlier file is mistaken for a new one"
    return None


def check(destinations: Sequence[Destination], inputs: Sequence[object]) -> None:
    """Refuse what cannot or must not be written. List the files that may be removed too."""
    folders = {_real(wanted.path) for wanted in destinations if not wanted.suffixes}
    taken: dict[Path, Destination] = {}
    for wanted in destinations:
        option, path, suffixes, _ = wanted
        if suffixes and path.suffix.lower() not in suffixes:
            raise InputError(
                f"Cannot write {path}. End its name with one of {', '.join(suffixes)}."
            )
        try:
            problem = _obstacle(wanted, folders)
        except OSError as error:
            problem = error.strerror
        if problem:
            action = "write" if suffixes or wanted.empty else "make the folder"
            raise InputError(f"Cannot {action} {path}: {problem}. Choose another {option}.")
        if any(_is_same(source, path) for source in inputs):
            raise InputError(f"{path} is an input, and would be lost. Choose another {option}.")
        other = taken.setdefault(_real(path), wanted)
        if other is not wanted and (suffixes or other.suffixes):
            raise InputError(
                f"Two results would be written to {path}, by {other.option} and {option}. Give "
                "each its own file."
            )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {reason}. Nothing was changed.") from None


def _hidden(folder: Path) -> Path:
    return folder / f".scoreband-{secrets.token_hex(8)}.part"


class Outputs:
    """Everything that a run writes. It takes effect when the `with` block ends without error.

    Each path is listed before it is made, so that SIGTERM can clean up between any two steps.
    """

    def __init__(self) -> None:
        self._drafts: dict[Path, Path | None] = {}  # by target; None to remove it
        self._temporary: list[Path] = []
        self._made: list[Path] = []  # folders
        self._replaced: list[tuple[Path, Path | None]] = []  # targets, with what they held

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._put_in_place()
        finally:
            try:
                self._clean_up()
            finally:
                _release(self)

    @contextmanager
    def file(self, path: Path) -> Iterator[BinaryIO]:
        target = _real(path)
        self.make_folder(target.parent)  # it may be one that this run has yet to fill
        draft = self._temporary_in(target.parent)
        with _writing(path), draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # private results stay private
            yield file
            file.flush()
            os.fsync(file.fileno())
        self._add(target, draft)

    @contextmanager
    def folder(self, path: Path) -> Iterator[Path]:
        """A draft folder, whose files will be moved to `path`."""
        self.make_folder(path)
        target = _real(path)
        draft = self._temporary_in(target)
        with _writing(path):
            draft.mkdir()
            yield draft
            for file in draft.iterdir():
                self._add(target / file.name, file)

    def make_folder(self, path: Path) -> None:
        """If need be. It is removed again if the run fails."""
        with _writing(path):
            if not (target := _real(path)).is_dir():
                self.make_folder(target.parent)
                _guard(self)
                self._made.append(target)
                target.mkdir()

    def remove(self, path: Path) -> None:
        """An earlier run's file, if there is one and this run does not write it."""
        self._drafts.setdefault(_real(path.parent) / path.name, None)

    def scratch(self) -> Path:
        """A private folder that lasts as long as the run."""
        folder = self._temporary_in(Path(tempfile.gettempdir()))
        folder.mkdir(0o700)
        return folder

    def _temporary_in(self, folder: Path) -> Path:
        _guard(self)
        self._temporary.append(path := _hidden(folder))
        return path

    def _add(self, target: Path, draft: Path) -> None:
        if self._drafts.get(target):
            raise InputError(f"Two results would be written to {target}. Give each its own file.")
        self._drafts[target] = draft

    def _put_in_place(self) -> None:
        for target, draft in self._drafts.items():
            with _writing(target):
                earlier = self._temporary_in(target.parent) if target.is_file() else None
                self._replaced.append((target, earlier))
                if earlier and draft:
                    try:
                        earlier.hardlink_to(target)  # so that the name is never vacant
                    except OSError:
                        target.replace(earlier)
                elif earlier:
                    target.replace(earlier)
                if draft:
                    draft.replace(target)
        self._replaced, self._made = [], []

    def _clean_up(self) -> None:
        stranded = []
        for target, earlier in reversed(self._replaced):
            try:
                if earlier is None and target.is_file():
                    target.unlink()
                elif earlier and earlier.exists():
                    earlier.replace(target)
            except OSError:
                if earlier and _is_same(earlier, target):
                    continue
                stranded.append(f"{target} was changed")
                if earlier:
                    self._temporary.remove(earlier)
                    stranded.append(f"what it held is in {earlier}")
        for path in self._temporary:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
        for folder in reversed(self._made):
            with suppress(OSError):
                folder.rmdir()
        if stranded:
            raise InputError(f"The run failed, and cannot be undone: {'; '.join(stranded)}.")


_RUNS: list[Outputs] = []  # those that have something on disk


def _terminate(*_: object) -> None:
    try:
        for outputs in [*_RUNS]:
            outputs._clean_up()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        os._exit(128 + signal.SIGTERM)  # a container's first process is immune to the signal


def _swap_handler(present: object, new: "signal._HANDLER") -> None:
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is present:
        signal.signal(signal.SIGTERM, new)


def _guard(outputs: Outputs) -> None:
    """Have SIGTERM clean up first, unless the program has its own use for that signal."""
    if outputs not in _RUNS:
        _RUNS.append(outputs)
        _swap_handler(signal.SIG_DFL, _terminate)


def _release(outputs: Outputs) -> None:
    if outputs in _RUNS:
        _RUNS.remove(outputs)
    if not _RUNS:
        _swap_handler(_terminate, signal.SIG_DFL)


def _disown() -> None:
    """A forked worker's end is not its parent's."""
    for outputs in [*_RUNS]:
        _release(outputs)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
