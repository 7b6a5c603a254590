"""The one way in for every table: any kind of file, standard input, an array or a frame."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

import polars as pl

from scoreband.errors import InputError
from scoreband.io import frames, packages, workbooks
from scoreband.io.delimited import read_delimited
from scoreband.io.layout import Expect
from scoreband.io.sheet import Numbers, Sheet
from scoreband.notes import record

_NOT_READ = (
    ".xls",
    ".xlsb",
    ".ods",
    ".rds",
    ".rdata",
    ".rda",
    ".gz",
    ".zip",
    ".pdf",
    ".docx",
    ".numbers",
)
BLOCK_CHARACTERS, BLOCK_CELLS = 8 << 20, 12 << 20  # of a part of a text or Parquet file


class Opening(NamedTuple):
    """How to open a file."""

    encoding: str = "utf-8"
    sheet: str | None = None
    option: str = "--sheet"  # which names this file's sheet
    insist: bool = True  # if not, a workbook's only sheet will do, whatever its name


def record_checksum(what: str, data: pl.DataFrame | Numbers) -> None:
    """Of a table in memory, for the report if there is one."""
    if kept := record():
        if isinstance(data, pl.DataFrame):
            flat = [
                cells for cells in data if not (cells.dtype.is_nested() or cells.dtype.is_object())
            ]
            content, form = pl.DataFrame(flat).write_csv().encode(), "as CSV"
        else:
            content, form = data.tobytes(), "the array's bytes"
        kept.checksums[f"{what} ({form})"] = hashlib.sha256(content).hexdigest()


class Source:
    """A table that can be read any number of times, whole or in parts."""

    def __init__(self, given: object, what: str, opening: Opening) -> None:
        """`what` names a table that is not a file, as in "the responses"."""
        self.given, self.name, self.opening = given, what, opening
        self.path = Path(given) if isinstance(given, str | os.PathLike) else None
        self.suffix, self.share_read = "", 0.0
        if self.path is None:
            return
        piped = given == "-"
        self.name, self.suffix = "standard input" if piped else str(given), self.path.suffix.lower()
        if self.suffix in _NOT_READ:
            raise InputError(f"{given}: {self.suffix} files are not read. Save it as .xlsx or CSV.")
        with self._explained():
            if piped or self.path.is_fifo() or self.path.is_char_device():
                self.path = self._spooled(None if piped else self.path)
            if kept := record():
                with self.path.open("rb") as file:
                    name = f"{what} ({Path(self.name).name})"
                    kept.checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()

    def _spooled(self, pipe: Path | None) -> Path:
        """A private copy of a stream, for as long as this source lives."""
        handle, name = tempfile.mkstemp(prefix="scoreband-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with open(handle, "wb") as copy:  # noqa: PTH123
            if pipe is None:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with pipe.open("rb") as stream:
                    shutil.copyfileobj(stream, copy)
        return Path(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot read {self.name}: {error.strerror or error}. Check the path."
            ) from None
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.opening.encoding} text. Name its encoding, such as "
                "--encoding=cp1252 or --encoding=utf-16, or save it as CSV UTF-8."
            ) from None

    @property
    def is_text(self) -> bool:
        binary = (".parquet", *workbooks.SUFFIXES, *packages.SUFFIXES)
        return self.path is not None and self.suffix not in binary

    def text(self, most: int) -> str:
        """The start of a text file."""
        assert self.path
        with self._explained(), self.path.open(encoding=self.opening.encoding) as file:
            return file.read(most).removeprefix("\ufeff")

    def whole(self, expect: Expect, most: int | None = None, what: str = "rows") -> Sheet:
        """A table of more than `most` rows is refused, as soon as so many have been seen."""
        for part in self.parts(expect) if most else ():
            if most and part.offset + len(part) > most:
                raise InputError(f"{self.name} has more than {most:,} {what}, which is the limit.")
            if not part.more and not part.offset:
                return part
        (sheet,) = self.parts(expect, split=False)
        return sheet

    def parts(self, expect: Expect, split: bool = True) -> Iterator[Sheet]:
        """Only text and Parquet files come in more than one."""
        if self.path is None:
            sheet = frames.sheet_of(self.given, self.name, expect)
            record_checksum(self.name, sheet.data)
            yield sheet
            return
        with self._explained(), self.path.open("rb") as file:
            if self.is_text:
                size = max(os.fstat(file.fileno()).st_size, 1)
                with io.TextIOWrapper(file, self.opening.encoding) as text:
                    for sheet in self._delimited(text, expect, split):
                        self.share_read = file.tell() / size
                        yield sheet
            elif self.suffix == ".parquet":
                yield from self._parquet(file, split)
            elif self.suffix in workbooks.SUFFIXES:
                cells = workbooks.as_text(file.read(), self.name, *self.opening[1:])
                yield from self._delimited(io.StringIO(cells, None), expect, False)
            else:
                yield packages.read(self.path, self.name, self.opening.encoding)

    def _delimited(self, text: TextIO, expect: Expect, split: bool) -> Iterator[Sheet]:
        return read_delimited(text, self.name, expect, BLOCK_CHARACTERS if split else -1)

    def _parquet(self, file: BinaryIO, split: bool) -> Iterator[Sheet]:
        try:
            scan = pl.scan_parquet(file)
            count, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
            size = max(BLOCK_CELLS // max(width, 32) if split else count, 1)
            for start in range(0, max(count, 1), size):
                self.share_read = min((start + size) / max(count, 1), 1.0)
                part = scan.slice(start, size).collect()
                yield Sheet(self.name, part, offset=start, more=start + size < count)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise InputError(f"{self.name} is not a whole Parquet file. Save it again.") from None
