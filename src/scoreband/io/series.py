"""Columns of any type, from NumPy, pandas or Arrow to polars, and as text."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scoreband.io.forks import need_threads


def is_odd(dtype: pl.DataType) -> bool:
    """Whether polars has no plain text for this type."""
    odd = pl.Binary | pl.Duration | pl.Object | pl.BaseExtension
    return dtype.is_nested() or isinstance(dtype, odd)


def _text(cell: object) -> str | None:
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    if isinstance(cell, bytes):
        return f"0x{cell.hex()}"
    if cell is None or cell is np.ma.masked or (isinstance(cell, float) and cell != cell):
        return None
    pandas = sys.modules.get("pandas")
    return None if pandas and (cell is pandas.NA or cell is pandas.NaT) else str(cell)


def texts_of(cells: Any) -> pl.Series:
    return pl.Series([*map(_text, cells)], dtype=pl.String)


def plain(cells: pl.Series) -> pl.Series:
    """As it is, or as text if its type is odd."""
    if not is_odd(cells.dtype):
        return cells
    if cells.dtype == pl.Duration:  # Python's own cannot hold them all
        return cells.alias("").dt.to_string().alias(cells.name)
    return texts_of(cells.to_list()).alias(cells.name)


def distinct(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """A column's different cells as text, and each row's place among them."""
    need_threads()
    text = cells.alias("").cast(pl.String).fill_null("")
    found = text.unique(maintain_order=True)
    return found, text.cast(pl.Enum(found)).to_physical().to_numpy()


def as_read(cells: pl.Series) -> pl.Series:
    """Categories without an order are text, and so are objects, which no file can hold."""
    if cells.dtype == pl.Categorical:
        return cells.cast(pl.String)
    return plain(cells) if cells.dtype == pl.Object else cells


def _enum(categories: Any) -> pl.Enum:
    return pl.Enum(texts_of(categories).drop_nulls().unique(maintain_order=True))


def enum_of(column: Any) -> pl.Enum:
    """Of pyarrow's chunks of an ordered dictionary."""
    return _enum(value for chunk in column.chunks for value in chunk.dictionary.to_pylist())


def native(numbers: NDArray[Any]) -> NDArray[Any]:
    """In a type and byte order that polars takes."""
    is_rare = numbers.dtype.kind == "f" and numbers.itemsize not in (4, 8)
    return numbers.astype(float if is_rare else numbers.dtype.newbyteorder("="), copy=False)


def _from_numpy(values: Any) -> pl.Series:
    data, kind = np.ma.getdata(values), values.dtype.kind
    if data.ndim != 1 or data.dtype.names:
        return texts_of(values.tolist())
    if kind in "iufb":
        cells = pl.Series(native(data))
    elif kind in "US":
        cells = pl.Series(data.astype(str))
    elif kind in "Mm" and np.datetime_data(data.dtype)[0] in ("D", "ms", "us", "ns"):
        cells = pl.Series(data)
    else:
        cells = _from_list(data.tolist())
    if np.ma.is_masked(values):
        return cells.scatter(np.flatnonzero(values.mask), None)
    return cells


def _from_list(values: Any) -> pl.Series:
    """Cells of several types become text, because polars would blank those that do not fit."""
    kinds = {*map(type, values)} - {type(None)}
    numbers = kinds <= {int, float, bool, np.int64, np.float64}
    if len(kinds) < 2 or (numbers and all(abs(x) < 2**53 for x in values if x and x == x)):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            return as_read(pl.Series(values, strict=len(kinds) < 2))
    return texts_of(values)


def _from_pandas(column: Any) -> pl.Series:
    """Through NumPy, so that pyarrow is not needed."""
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow(column.array.__arrow_array__())
    if isinstance(dtype, np.dtype) and dtype.kind in "iufb":
        return _from_numpy(column.to_numpy())
    if dtype.kind in "iufb":
        exact = {"u": np.uint64, "f": np.float64}.get(dtype.kind, np.int64)
        return _from_numpy(np.ma.array(column.to_numpy(exact, na_value=0), mask=column.isna()))
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # such as lists
        return texts_of(column.where(column.notna(), None))
    cells = texts_of([*values, None]).gather(codes)  # a missing value's code is -1
    return cells.cast(_enum(dtype.categories)) if getattr(dtype, "ordered", False) else cells


def _from_arrow(column: Any) -> pl.Series:
    """A pyarrow array. polars would forget the order of a dictionary."""
    import pyarrow as pa

    column = pa.chunked_array(column)
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        return texts_of(column.cast(column.type.value_type).to_pylist()).cast(enum_of(column))
    if pa.types.is_decimal256(column.type) or pa.types.is_interval(column.type):  # not in polars
        return texts_of(column.to_pylist())
    return as_read(pl.Series(column))


def is_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def column_of(values: Any) -> Any:
    """A polars Series; a single value stays as it is."""
    pandas = sys.modules.get("pandas")
    if isinstance(values, pl.Series):
        return as_read(values)
    if pandas and isinstance(
        values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        return _from_pandas(pandas.Series(values, copy=False))
    if isinstance(values, np.ndarray) and values.ndim:
        return _from_numpy(values)
    if isinstance(values, list | tuple):
        return _from_list(values)
    if is_arrow(values):
        return _from_arrow(values) if find_spec("pyarrow") else as_read(pl.Series(values))
    return values
