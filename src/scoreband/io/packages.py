"""The data files of SPSS, SAS and Stata."""

from string import ascii_uppercase
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import DECLARED, Sheet

_READERS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
SUFFIXES = tuple(_READERS)
_CARD = 80  # bytes in each record of a transport file's header


def _restore_special_missing(content: bytes, columns: dict[str, Any], about: Any) -> None:
    """pyreadstat reads a transport file's .A as a plain blank. It is stored as A and then zeros."""
    start = content.index(b"HEADER RECORD*******OBS") + _CARD
    widths = about.variable_storage_width
    row_width = sum(widths.values())
    for name, values in columns.items():
        if about.readstat_variable_types[name] != "string":
            firsts = np.frombuffer(content, np.uint8)[start::row_width]
            for row in (row for row, value in enumerate(values) if value is None):
                if (letter := chr(firsts[row])) in ascii_uppercase + "_":
                    values[row] = letter
                    about.missing_user_values[name] = True
        start += widths[name]


def _column(values: list[Any], has_letters: bool) -> pl.Series:
    """Whole numbers as such, and the special missing values of SAS and Stata as they write them."""
    if has_letters:
        letters = pl.Series(
            [f".{x}" if isinstance(x, str) else None for x in values], dtype=pl.String
        )
        numbers = _column([None if isinstance(x, str) else x for x in values], False)
        return letters.fill_null(numbers.cast(pl.String).str.strip_suffix(".0"))
    column = pl.Series(values, strict=False)
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if (column == column.round()).all() and (column.abs() < 2**53).all():
            return column.cast(pl.Int64)
    return column


def _is_declared(column: pl.Series, spans: list[dict[str, Any]], has_letters: bool) -> pl.Series:
    if has_letters:
        return column.str.starts_with(".").fill_null(False)
    declared = pl.repeat(False, len(column), eager=True)
    for span in spans:
        if column.dtype.is_numeric():
            declared |= column.is_between(span["lo"], span["hi"]).fill_null(False)
        elif column.dtype == pl.String and span["lo"].strip():
            declared |= column.eq_missing(span["lo"])
    return declared


def read(file: BinaryIO, suffix: str, source: str, encoding: str) -> Sheet:
    """A declared missing value may mean 'omitted', so it stays a code for the user to explain."""
    import pyreadstat

    kind = _READERS[suffix]
    options: dict[str, Any] = {} if kind == "xport" else {"user_missing": True}
    if encoding != "utf-8":  # otherwise the file says
        options["encoding"] = encoding
    try:
        columns, about = getattr(pyreadstat, f"read_{kind}")(file, output_format="dict", **options)
        if kind == "xport":
            file.seek(0)
            _restore_special_missing(file.read(), columns, about)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        OverflowError,
        LookupError,
        ValueError,
    ) as error:
        raise InputError(
            f"{source} cannot be read ({error}). Save it again, or name its --encoding."
        ) from None
    found, types = {}, {}
    for name, values in columns.items():
        has_letters = bool(about.missing_user_values.get(name))
        found[name] = column = _column(values, has_letters)
        declared = _is_declared(column, about.missing_ranges.get(name, []), has_letters)
        if declared.any():
            text = column.cast(pl.String)
            text = text.str.strip_suffix(".0") if column.dtype.is_float() else text
            found[name] = (text + DECLARED.format("")).zip_with(declared, text)
            types[name] = column.dtype
    return Sheet(source, pl.DataFrame(found), declared=types)
