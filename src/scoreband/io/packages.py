"""The data files of SPSS, SAS and Stata."""

from pathlib import Path
from typing import Any

import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import DECLARED, Sheet

_READERS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
SUFFIXES = tuple(_READERS)


def _column(values: Any, missing: list[dict[str, Any]]) -> pl.Series:
    """Whole numbers as such. A declared missing value may mean 'omitted', so it stays a code."""
    column = pl.Series(values, strict=False)
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if (column == column.round()).all() and (column.abs() < 2**53).all():
            column = column.cast(pl.Int64)
    declared = pl.repeat(False, len(column), eager=True)
    for span in missing if column.dtype.is_numeric() else ():
        declared |= column.is_between(span["lo"], span["hi"]).fill_null(False)
    if not declared.any():
        return column
    text = column.cast(pl.String).str.strip_suffix(".0")
    return (text + DECLARED.format("")).zip_with(declared, text)


def read(path: Path, source: str, encoding: str) -> Sheet:
    import pyreadstat

    kind = _READERS[path.suffix.lower()]
    options: dict[str, Any] = {} if kind == "xport" else {"user_missing": True}
    if encoding != "utf-8":  # otherwise the file says
        options["encoding"] = encoding
    try:
        columns, about = getattr(pyreadstat, f"read_{kind}")(path, output_format="dict", **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        OverflowError,
        LookupError,
    ) as error:
        raise InputError(
            f"{source} cannot be read ({error}). Save it again, or name its --encoding."
        ) from None
    series = {n: _column(values, about.missing_ranges.get(n, [])) for n, values in columns.items()}
    return Sheet(source, pl.DataFrame(series))
