"""Result tables, written whole or not at all, with users' text kept as text."""

import io
import os
import secrets
import shutil
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from scoreband.errors import InputError
from scoreband.io.sheet import FORMULA

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_TEXT = 1_048_575, 16_384, 32_767
_PLAIN_NUMBER = r"^[+-]?\d*\.?\d+$"


def _is_same(source: object, path: Path) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        found = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
    except (OSError, ValueError):  # such as a typed key, which is no file
        return False
    return os.path.samestat(found, path.stat())


def check_destination(
    path: Path, inputs: Iterable[object], option: str = "--out", formats: Sequence[str] = FORMATS
) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if path.suffix.lower() not in formats:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(formats)}.")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        problem = "it is not an ordinary file" if path.exists() else "its folder does not exist"
        raise InputError(f"Cannot write {path}: {problem}. Choose another {option}.")
    for source in inputs if path.exists() else ():
        if _is_same(source, path):
            raise InputError(f"{path} is an input, and would be lost. Choose another {option}.")


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = path.resolve()
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # private results stay private
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except (OSError, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {reason}. Nothing was changed.") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder that takes the place of `path`, which may be an empty one, once it is complete."""
    target = path.resolve()
    draft = _draft_of(target)
    try:
        draft.mkdir()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        if target.exists():
            target.rmdir()
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _defused(cells: pl.Series) -> tuple[pl.Series, int]:
    risky = cells.str.contains(f"^{FORMULA}")
    if not risky.any():
        return cells, 0
    risky &= ~cells.str.contains(_PLAIN_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells), int(risky.sum())


def write_delimited(
    frame: pl.DataFrame, file: BinaryIO, separator: str = ",", first: bool = True
) -> int:
    """Returns how many cells got a leading apostrophe so that no spreadsheet runs them."""
    header, escaped = _defused(pl.Series(frame.columns))
    escaped, columns = escaped * first, []
    for name, column in zip(header, frame, strict=True):
        if column.dtype in (pl.Categorical, pl.Enum) and column.name != "status":
            column = column.cast(pl.String)
        if column.dtype == pl.String:
            column, count = _defused(column.alias(""))
            escaped += count
        columns.append(column.alias(name))
    pl.DataFrame(columns).write_csv(file, separator=separator, include_header=first)
    return escaped


def _write_parquet(parts: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first, second = next(parts), next(parts, None)
    if second is None:
        first.write_parquet(file)
        return
    failures: list[BaseException] = []

    def feed(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first, second], parts)
        except Exception as failure:  # polars would raise it as one of its own
            failures.append(failure)

    register_io_source(feed, schema=first.schema).sink_parquet(file)
    for failure in failures:
        raise failure


def _write_excel(parts: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import xlsxwriter

    frame = pl.DataFrame()
    for part in parts:
        frame = pl.concat([frame, part]) if frame.width else part
        if frame.height > _EXCEL_ROWS:
            break
    longest = max(
        (
            cells.alias("").fill_null("").str.len_chars().to_numpy().max(initial=0)
            for cells in frame
            if cells.dtype == pl.String
        ),
        default=0,
    )
    if frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS or longest > _EXCEL_TEXT:
        raise InputError(
            f"The result does not fit in Excel, which holds {_EXCEL_ROWS:,} rows, "
            f"{_EXCEL_COLUMNS:,} columns and {_EXCEL_TEXT:,} characters a cell. Write .csv or "
            ".parquet."
        )
    try:
        with xlsxwriter.Workbook(content := io.BytesIO(), {"constant_memory": True}) as book:
            sheet, bold = book.add_worksheet("scores"), book.add_format({"bold": True})
            sheet.freeze_panes(1, 0)
            for place, name in enumerate(frame.columns):
                sheet.set_column(place, place, max(12, len(name) + 2))
                sheet.write_string(0, place, name, bold)
            for row, values in enumerate(frame.iter_rows(), 1):
                for place, value in enumerate(values):
                    # Excel has no infinity, and keeps 15 digits: a longer id goes in as text.
                    if type(value) in (int, float) and abs(value) < 1e15:
                        sheet.write_number(row, place, value)
                    elif value is not None:
                        sheet.write_string(row, place, str(value))
    except xlsxwriter.exceptions.XlsxFileError as error:
        cause = error.__context__ or error
        traceback.clear_frames(cause.__traceback__)  # or its open archive complains at exit
        raise OSError(str(error)) from None
    file.write(content.getbuffer())


def write_text(parts: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> int:
    return sum(write_delimited(part, file, separator, not n) for n, part in enumerate(parts))


def write_table(parts: Iterable[pl.DataFrame], path: Path) -> int:
    """In the format that the name ends with. Returns the count of `write_delimited`."""
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".parquet":
            _write_parquet(iter(parts), file)
        elif suffix == ".xlsx":
            _write_excel(parts, file)
        else:
            return write_text(parts, file, "\t" if suffix == ".tsv" else ",")
    return 0


def readable(column: pl.Series) -> pl.Series:
    """As text for people: numbers to three decimals, or as few as they all have."""
    column = column.alias("")
    cells = column.cast(pl.String)
    if column.dtype.is_float():
        errors = ((column.round(n) - column).abs().fill_nan(0) for n in range(3))
        digits = next((n for n, error in enumerate(errors) if (error < 1e-9).all()), 3)
        texts = [x if x is None else f"{x:z.{digits}f}" for x in column]
        cells = pl.Series(texts, dtype=pl.String)
    return cells.fill_null("")


def aligned(frame: pl.DataFrame) -> str:
    """For a terminal: numbers right-aligned, text left-aligned."""
    columns = []
    for column in frame:
        cells = pl.Series([column.name]).append(readable(column))
        cells = cells.str.replace_all(r"\p{Cc}", "?")  # no escape sequence reaches the terminal
        width = int(cells.str.len_chars().to_numpy().max())
        padded = (
            cells.str.pad_start(width) if column.dtype.is_numeric() else cells.str.pad_end(width)
        )
        columns.append(padded)
    lines = pl.select(pl.concat_str(columns, separator="  ").str.strip_chars_end()).to_series()
    return "\n".join(lines)
