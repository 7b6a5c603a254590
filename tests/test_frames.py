"""Any frame keeps its names, masks and ids, and an odd column does no harm."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import refused

import scoreband
from scoreband.io.examinees import Roles
from scoreband.io.output import aligned
from scoreband.io.sources import Opening, Source

pytestmark = pytest.mark.usefixtures("folder")
BACKWARDS = {"q3": [2, 0], "q2": [None, 1], "q1": [1, 0]}
IDS = [2**62 + 1, 2**62 + 2, None]
ODD = {
    "duration": pl.Series([datetime.timedelta(seconds=1), None]),
    "decimal": pl.Series([Decimal("1.50"), None]),
    "binary": pl.Series([b"1", b"\xff"]),
    "date": pl.Series([datetime.date(2020, 3, 1), None]),
    "time": pl.Series([datetime.time(9, 30), None]),
    "zoned": pl.Series([datetime.datetime(2020, 3, 1), None]).dt.replace_time_zone("UTC"),
    "list": pl.Series([[1], [0, 1]]),
    "array": pl.Series([[1], [0]], dtype=pl.Array(pl.Int8, 1)),
    "struct": pl.Series([{"a": 1}, None]),
    "huge": pl.Series([2**100, None], dtype=pl.Int128),
}


class Stream:
    """A table of a library that nobody knows."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def sheet_of(given):
    return Source(given, "the table", Opening()).whole(Roles().expect())


def expected():
    return scoreband.score(pl.DataFrame(BACKWARDS), "bank.csv")


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(),
        lambda columns: Stream(pa.table(columns)),
        lambda columns: {name: pa.array(cells) for name, cells in columns.items()},
        lambda columns: {name: pd.array(cells, "Int8") for name, cells in columns.items()},
        lambda columns: [row for _, row in pd.DataFrame(columns).iterrows()],
    ],
)
def test_columns_are_matched_by_name(make):
    assert scoreband.score(make(BACKWARDS), "bank.csv").equals(expected())


def test_an_arrow_stream_needs_no_pyarrow(monkeypatch):
    monkeypatch.setattr("scoreband.io.frames.find_spec", lambda name: None)
    assert scoreband.score(Stream(pl.DataFrame(BACKWARDS)), "bank.csv").equals(expected())


@pytest.mark.filterwarnings("ignore::FutureWarning")  # dask's, about pandas
def test_a_lazy_frame_of_another_library():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(BACKWARDS), 1)
    assert scoreband.score(lazy, "bank.csv")["theta"].tolist() == expected()["theta"].to_list()


def test_two_arrow_columns_of_one_name():
    with refused("unique column names, got:\n- 'q1'"):
        scoreband.score(pa.table([[1], [0]], ["q1", "q1"]), "bank.csv")


@pytest.mark.parametrize("dtype", [int, float, str, object])
def test_a_masked_cell_was_not_presented(dtype):
    rows = np.ma.array([[1, 1, 2], [0, 1, 0]], dtype, mask=[[0, 1, 0], [0, 0, 0]])
    columns = dict(zip(["q1", "q2", "q3"], rows.T, strict=True))
    records = np.ma.zeros(2, [(name, rows.dtype) for name in columns])
    for name, cells in columns.items():
        records[name] = cells
    right = scoreband.score(np.array([[1, np.nan, 2], [0, 1, 0]]), "bank.csv")
    for given in (rows, [*rows], [[*row] for row in rows], columns, records):
        assert scoreband.score(given, "bank.csv").equals(right)
    for given in (rows[0], [*rows[0]], records[:1], [records[0]]):
        assert scoreband.score(given, "bank.csv", lowest_category=0).equals(right[0])


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_ids_with_a_gap_are_unchanged(dtype, folder):
    frame = pd.DataFrame({"id": pd.array(IDS, dtype), "q1": [1, 0, 1]})
    assert scoreband.score(frame, "bank.csv", out="x.csv")["id"].equals(frame["id"])
    assert pl.read_csv("x.csv")["id"].to_list() == IDS


def test_long_ids_in_lists_and_masked_arrays():
    for ids in (IDS, [*IDS[:2], np.nan], np.ma.array([*IDS[:2], 0], mask=[0, 0, 1])):
        assert sheet_of({"id": ids}).written("id").cast(pl.Int64).to_list() == IDS


@pytest.mark.parametrize("kind", ODD)
def test_an_odd_column_is_ignored_kept_or_refused(kind):
    pl.DataFrame(BACKWARDS | {"x": ODD[kind]}).write_parquet("x.parquet")
    assert scoreband.score("x.parquet", "bank.csv", ignore="x").equals(expected())
    for suffix in ("csv", "xlsx", "parquet"):
        kept = scoreband.score("x.parquet", "bank.csv", keep="x", out=f"out.{suffix}")
        assert kept.equals(expected().with_columns(x=ODD[kind]))
        assert len(sheet_of(f"out.{suffix}").text("x")[0]) > 2
    assert pl.read_parquet("out.parquet").equals(kept) and aligned(kept).count("\n") == 2
    for options in ({}, {"key": "A"}):
        with refused("row 1, column 'q1'"):
            scoreband.score({"q1": ODD[kind]}, "bank.csv", **options)
    assert len(scoreband.score("x.parquet", "bank.csv", id_column="x", out="out.csv")) == 2


@pytest.mark.parametrize("cells", [[[1], [0, 1]], [{"a": 1}, None], [object(), 1], [1j, 2j]])
def test_a_column_of_objects(cells):
    for make in (pd.DataFrame, dict):
        kept = scoreband.score(
            make(BACKWARDS | {"x": cells}), "bank.csv", keep="x", out="x.parquet"
        )
        assert [*kept["theta"]] == [*expected()["theta"]]
        with refused("row 1, column 'q1'"):
            scoreband.score(make({"q1": cells}), "bank.csv")


@pytest.mark.parametrize("ordered", [True, False])
def test_only_ordered_categories_are_enums(ordered):
    order, cells = ["never", "often", "always"], ["always", None, "never"]
    frame = pd.DataFrame({"x": pd.Categorical(cells, order, ordered)})
    table = pa.Table.from_pandas(frame)
    pq.write_table(table, "x.parquet", row_group_size=1)
    own = pl.DataFrame({"x": cells}, {"x": pl.Enum(order) if ordered else pl.Categorical})
    own.write_parquet("own.parquet")
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for given in (
        frame,
        dict(frame),
        table,
        Stream(table),
        backed,
        own,
        "x.parquet",
        "own.parquet",
    ):
        column = sheet_of(given).series("x")
        assert (column.dtype, [*column]) == (pl.Enum(order) if ordered else pl.String, cells)


def test_ordered_categories_can_name_items_and_examinees():
    long = pd.DataFrame({"id": ["=a", "=a"], "item": ["q2", "q1"], "response": [0, 1]})
    ordered = long.astype(dict.fromkeys(["id", "item"], pd.CategoricalDtype(ordered=True)))
    found = scoreband.score(ordered, "bank.csv", out="x.csv")
    assert found["theta"].equals(scoreband.score(long, "bank.csv")["theta"])
    assert pl.read_csv("x.csv")["id"][0] == "'=a"
