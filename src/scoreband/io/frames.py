"""Tables that are already in memory: arrays, dicts of columns, and frames of any library."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.forks import need_threads
from scoreband.io.layout import Expect
from scoreband.io.series import column_of, is_arrow, native, texts_of
from scoreband.io.sheet import ITEM_HEADERS, RAW_HEADERS, ROW_NAMES, Sheet, fold, listing


def _frame_of(columns: Iterable[tuple[object, Any]], what: str) -> pl.DataFrame:
    """From each column's name and its cells."""
    found = [(str(name), column_of(cells)) for name, cells in columns]
    if repeated := [name for name, n in Counter(name for name, _ in found).items() if n > 1]:
        raise InputError(f"{what}: {listing(repeated)} names two columns. Give each its own name.")
    return pl.DataFrame(dict(found))


def sheet_of(source: object, what: str, expect: Expect) -> Sheet:
    """`what` names the table, as in "the responses"."""
    try:
        return _sheet_of(source, what, expect)
    except InputError:
        raise
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"Cannot read {what} as a table: {str(error).partition('.')[0].strip()}. Give a path, "
            "a frame, or an array with one or two dimensions."
        ) from None


def _sheet_of(source: Any, what: str, expect: Expect) -> Sheet:
    if isinstance(source, list | tuple) and source and all(hasattr(row, "keys") for row in source):
        names = dict.fromkeys(name for row in source for name in row.keys())  # noqa: SIM118
        source = {name: [row.get(name) for row in source] for name in names}
    if isinstance(source, list | tuple | np.ndarray | np.generic | int | float | range):
        return _from_array(source, what)
    if isinstance(source, Mapping):
        frame = _frame_of(source.items(), what)
        # A bank of plain numbers is read without polars' threads.
        if expect.ids is not None or not all(kind.is_numeric() for kind in frame.dtypes):
            need_threads()
        return Sheet(what, frame)
    need_threads()
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        generated = source.columns == [f"column_{n}" for n in range(source.width)]
        return Sheet(what, _frame_of(source.to_dict().items(), what), named=not generated)
    if isinstance(source, pl.Series):
        return Sheet(what, _frame_of([(source.name or "1", source)], what), named=False)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series | pandas.DataFrame):
        return _from_pandas(source, what, expect)
    return _from_other_library(source, what, expect)


def _from_other_library(source: Any, what: str, expect: Expect) -> Sheet:
    import narwhals.stable.v2 as nw

    known = nw.from_native(source, pass_through=True, allow_series=True)
    if isinstance(known, nw.LazyFrame):
        return _sheet_of(known.collect().to_native(), what, expect)
    if isinstance(known, nw.DataFrame | nw.Series) and known.implementation.is_pandas_like():
        return _from_pandas(known.to_pandas(), what, expect)
    if not is_arrow(source):
        return _from_array(source, what)
    if not find_spec("pyarrow"):
        cells = pl.Series(source)
        return _sheet_of(cells.struct.unnest() if cells.dtype == pl.Struct else cells, what, expect)
    import pyarrow as pa

    rows = pa.chunked_array(source if hasattr(source, "__arrow_c_stream__") else [pa.array(source)])
    if not pa.types.is_struct(rows.type):
        return Sheet(what, _frame_of([("1", rows)], what), named=False)
    return Sheet(what, _frame_of(zip(rows.type.names, rows.flatten(), strict=True), what))


def _array_of(source: Any) -> Any:
    """With the masks of its rows or cells, which np.asarray would drop."""
    if isinstance(source, np.ndarray | np.generic | int | float):
        return np.atleast_1d(source)
    if isinstance(source, list | tuple):
        kinds = {*map(type, source)}
        if kinds <= {list, tuple}:
            cells = {*map(type, chain.from_iterable(source))}
            if type(np.ma.masked) in cells:
                return np.array(source, object)
        elif any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            return np.ma.stack(source)
    return np.asarray(source)


def _from_array(source: object, what: str) -> Sheet:
    array = _array_of(source)
    if array.ndim not in (1, 2):
        raise ValueError(f"it has {array.ndim} dimensions")
    if names := array.dtype.names:
        need_threads()
        return Sheet(what, _frame_of(((name, array.reshape(-1)[name]) for name in names), what))
    array = array[:, None] if array.ndim == 1 else array
    data, kind = np.asarray(array), array.dtype.kind
    if kind in "iufb" and not np.ma.is_masked(array):
        return Sheet(what, data.astype(np.int8) if kind == "b" else native(data), named=False)
    if kind in "iufb" and not (np.abs(array) >= 2.0**53).any():  # which a float would round
        return Sheet(what, native(np.where(array.mask, np.nan, data)), named=False)
    need_threads()
    return Sheet(what, _frame_of(enumerate(map(texts_of, array.T), 1), what), named=False)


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
    import pandas as pd

    frame = source.to_frame() if isinstance(source, pd.Series) else source
    named = frame is source and not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if frame is not source and source.name is not None:  # a long table, or one of frequencies
        named = source.index.nlevels > 1 or fold(str(source.index.name)) in map(fold, RAW_HEADERS)
    if levels := _index_columns(frame, expect):
        before = pd.DataFrame({name: level.array for name, level in levels.items()})
        frame = pd.concat([before, frame.reset_index(drop=True)], axis=1).set_axis(frame.index)
    return Sheet(what, _frame_of(frame.items(), what), named, pandas=frame, labels=tuple(levels))
