"""Tables that are already in memory: arrays, dicts of columns, and pandas or polars frames."""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.layout import Expect
from scoreband.io.sheet import ITEM_HEADERS, RAW_HEADERS, ROW_NAMES, Sheet, fold, listing


def sheet_of(source: object, what: str, expect: Expect) -> Sheet:
    """`what` names the table, as in "the responses"."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        generated = source.columns == [f"column_{n}" for n in range(source.width)]
        return Sheet(what, source, named=not generated)
    if isinstance(source, pl.Series):
        return Sheet(what, source.alias(source.name or "1").to_frame(), named=False)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series | pandas.DataFrame):
        return _from_pandas(source, what, expect)
    try:
        if isinstance(source, Mapping):
            columns = {str(name): values for name, values in source.items()}
            return Sheet(what, pl.DataFrame(columns, strict=False))
        if isinstance(source, list) and source and isinstance(source[0], Mapping):
            return Sheet(what, pl.DataFrame(source, infer_schema_length=None, strict=False))
        return _from_array(source, what)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"Cannot read {what} as a table: {str(error).partition('.')[0].strip()}. Give a path, "
            "a frame, or an array with one or two dimensions."
        ) from None


def _from_array(source: object, what: str) -> Sheet:
    if isinstance(source, np.ma.MaskedArray):
        source = np.where(source.mask, np.nan, source.data)
    array = np.asarray([source] if isinstance(source, Real) else source)
    if array.dtype.names:
        return Sheet(what, pl.DataFrame(array))
    if array.ndim not in (1, 2):
        raise ValueError(f"it has {array.ndim} dimensions")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "iufb":
        native = np.int8 if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
        return Sheet(what, array.astype(native, copy=False), named=False)
    columns = {
        str(number): pl.Series([_text(cell) for cell in column], dtype=pl.String)
        for number, column in enumerate(array.T, 1)
    }
    return Sheet(what, pl.DataFrame(columns), named=False)


def _text(cell: object) -> str | None:
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    return None if cell is None else str(cell)


def _index_columns(frame: Any, expect: Expect) -> dict[str, Any]:
    """The levels of a pandas index by name, and as `ROW_NAMES` if they are all the id there is."""
    index, taken = frame.index, {fold(str(name)) for name in frame.columns}
    levels = [(str(name or ""), index.get_level_values(n)) for n, name in enumerate(index.names)]
    found = {name: level for name, level in levels if name and fold(name) not in taken}
    if expect.ids is None:  # it holds item names or raw scores
        counting = index.tolist() == [*range(len(index))]
        return (
            {}
            if counting
            else {
                name or ROW_NAMES: x for name, x in levels if fold(name or ROW_NAMES) not in taken
            }
        )
    if not taken.union(map(fold, found)).isdisjoint(map(fold, expect.ids)):
        return found
    roles = {*map(fold, ITEM_HEADERS + RAW_HEADERS)}
    ids = [(name, level) for name, level in levels if fold(name) not in roles]
    if not any(name or level.inferred_type not in ("integer", "empty") for name, level in ids):
        return found
    (name, first), *others = ids
    if others:
        return {
            ROW_NAMES: first.astype(str).str.cat([x.astype(str) for _, x in others], "/")
        } | found
    return {ROW_NAMES: first} | {n: x for n, x in found.items() if n != name or n in expect.headers}


def _from_pandas(source: Any, what: str, expect: Expect) -> Sheet:
    """Column by column through NumPy, so that pyarrow is not needed."""
    import pandas as pd

    frame = source.to_frame() if isinstance(source, pd.Series) else source
    named = frame is source and not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    named |= frame is not source and source.name is not None and source.index.nlevels > 1
    if levels := _index_columns(frame, expect):
        before = pd.DataFrame({name: level.array for name, level in levels.items()})
        frame = pd.concat([before, frame.reset_index(drop=True)], axis=1).set_axis(frame.index)
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = {name for name in names if names.count(name) > 1}
        raise InputError(f"{what}: {listing(repeated)} names two columns. Give each its own name.")
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
            columns[name] = pl.Series(column.to_numpy())
        elif pd.api.types.is_numeric_dtype(column.dtype):
            exact = column.dtype.kind in "iu" and not column.hasnans
            values = column.to_numpy(np.int64) if exact else column.to_numpy(float, na_value=np.nan)
            columns[name] = pl.Series(values)
        else:
            codes, values = pd.factorize(column)
            texts = pl.Series([*map(_text, values), None], dtype=pl.String)
            columns[name] = texts.gather(codes)  # a missing value's code is -1
    return Sheet(what, pl.DataFrame(columns), named, pandas=frame, labels=tuple(levels))
