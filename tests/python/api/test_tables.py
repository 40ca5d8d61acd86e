import datetime
import math
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from weir._tables import as_kind, collect, from_arrow, to_arrow

from weir import WeirError

NOON = datetime.datetime(2024, 3, 31, 12, 0, 0, 1)
MAP = pa.map_(pa.string(), pa.int64())
COLUMNS = {
    "big": pa.array([2**53 + 1, None, -(2**63)]),
    "whole": pa.array([2**63 - 1, 0, -1]),
    "unsigned": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "tiny": pa.array([-128, None, 127], pa.int8()),
    "flag": pa.array([True, None, False]),
    "full_flag": pa.array([True, True, False]),
    "nulls": pa.array([-0.0, None, math.inf]),
    "nans": pa.array([1.5, math.nan, 0.1]),
    "both": pa.array([None, math.nan, 0.1]),
    "single": pa.array([0.1, None, math.nan], pa.float32()),
    "money": pa.array([Decimal("1" * 28 + ".0000000001"), None, 0], pa.decimal128(38, 10)),
    "sum": pa.array([2**63 - 1, None, -1], pa.decimal128(38, 0)),
    "vast_sum": pa.array([2**63, None, -1], pa.decimal128(38, 0)),
    "text": pa.array(["", None, "NaN"]),
    "no_text": pa.array([None] * 3, pa.string()),
    "blob": pa.array([b"\xff\0", None, b""]),
    "day": pa.array([datetime.date(1, 1, 1), None, datetime.date(9999, 12, 31)]),
    "clock": pa.array([NOON.time(), None, datetime.time()]),
    "local": pa.array([NOON, None, datetime.datetime(9999, 12, 31)]),
    "instant": pa.array([NOON, None, NOON], pa.timestamp("us", "UTC")),
    "oslo": pa.array([NOON, None, NOON], pa.timestamp("us", "Europe/Oslo")),
    "calendar": pa.array([(1, 2, 3000), None, (0, 0, 0)], pa.month_day_nano_interval()),
    "list": pa.array([[2**53 + 1, None], None, []]),
    "struct": pa.array([{"a": 2**53 + 1, "b": [math.nan]}, None, {"a": None, "b": None}]),
    "map": pa.array([[("k", 2**53 + 1), ("l", None)], None, []], MAP),
    "maps": pa.array([[[("k", 1)], None], None, []], pa.list_(MAP)),
    "nothing": pa.nulls(3),
}
TABLE = pa.table(COLUMNS)
SHAPES = {
    "whole": TABLE,
    "empty": TABLE.slice(0, 0),
    "no chunks": pa.Table.from_batches([], TABLE.schema),
    "chunks": pa.concat_tables([TABLE.slice(1), TABLE]),
}


@pytest.mark.parametrize("kind", ["pandas", "pyarrow", "polars", "polars-lazy"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_round_trip_changes_no_value(kind, shape):
    table = SHAPES[shape]
    back = to_arrow(from_arrow(table, kind), like=table.schema)
    assert back.column_names == table.column_names
    for name in table.column_names:
        assert repr(back[name].to_pylist()) == repr(table[name].to_pylist()), name
        if not pa.types.is_nested(table[name].type) and name != "calendar":
            widened = str(back[name].type).replace("large_", "").replace("64[ns", "64[us")
            assert widened == str(table[name].type), name


def test_pandas_gets_its_ordinary_types_where_they_are_exact():
    frame = from_arrow(TABLE, "pandas")
    want = {"whole": "int64", "big": "Int64", "full_flag": "bool", "nulls": "float64"}
    want |= {"nans": "float64", "text": "str", "instant": "datetime64[us, UTC]"}
    assert {name: str(frame[name].dtype) for name in want} == want
    frame.loc[0, ["whole", "nulls", "big"]] = 7
    assert frame.loc[0, ["whole", "nulls", "big"]].tolist() == [7, 7, 7]
    assert TABLE["whole"][0].as_py() == 2**63 - 1


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_an_interval_of_hours_is_a_duration(kind):
    intervals = pa.array([(1, 0, 0), (0, 0, 3600 * 10**9), None], pa.month_day_nano_interval())
    back = to_arrow(from_arrow(pa.table({"wait": intervals.slice(1)}), kind))
    assert back["wait"].to_pylist() == [datetime.timedelta(hours=1), None]


def test_a_nan_that_pandas_made_is_null():
    assert to_arrow(pd.DataFrame({"x": [1.0, np.nan]}))["x"].to_pylist() == [1.0, None]


def test_an_index_with_meaning_becomes_columns():
    frame = pd.DataFrame({"k": ["a", "b", "a"], "x": [1, 2, 3]})
    assert to_arrow(frame.groupby("k").sum()).to_pydict() == {"k": ["a", "b"], "x": [4, 2]}
    assert to_arrow(frame.groupby("k").x.sum()).to_pydict() == {"k": ["a", "b"], "x": [4, 2]}
    assert to_arrow(frame.groupby("k").agg({"x": ["min", "max"]})).column_names == [
        *("k", "x_min", "x_max")
    ]
    assert to_arrow(frame.describe())["index"][0].as_py() == "count"
    assert to_arrow(frame.sort_values("k")).column_names == ["k", "x"]
    assert to_arrow(frame.set_index("k", drop=False)).column_names == ["k", "x"]
    with pytest.raises(WeirError, match="both named k"):
        to_arrow(frame.set_index("k").assign(k="c"))


def test_periods_and_bins_become_their_labels():
    months = pd.PeriodIndex(["2024-01", None], freq="M")
    table = to_arrow(pd.DataFrame({"month": months, "bin": pd.cut([np.nan, 3], [0, 2, 4])}))
    assert table.to_pydict() == {"month": ["2024-01", None], "bin": [None, "(2, 4]"]}


def test_a_column_of_mixed_objects_is_named():
    with pytest.raises(WeirError, match="column mixed has no one type"):
        to_arrow(pd.DataFrame({"mixed": [1, "a"]}))


def test_a_column_of_none_takes_the_type_that_it_had():
    frame = pd.DataFrame({"day": [None]})
    assert to_arrow(frame, like=TABLE.schema).schema.types == [pa.date32()]


def test_rows_keep_keys_that_the_first_lacks():
    assert to_arrow([{"a": 1}, {"b": "x"}]).to_pydict() == {"a": [1, None], "b": [None, "x"]}


def test_a_table_changes_library_and_an_object_stays():
    assert as_kind(pd.DataFrame({"a": [1]}), "polars").to_dicts() == [{"a": 1}]
    assert as_kind({"a": [1]}, "polars") == {"a": [1]}


def test_lazy_frames_are_collected_together():
    rows = pl.LazyFrame({"x": [1, 2, 3]})
    values = collect({"low": rows.head(1), "note": "text", "total": rows.sum()})
    assert list(values) == ["low", "note", "total"]
    assert (values["low"].item(), values["total"].item()) == (1, 6)


def test_a_sum_of_integers_can_be_calculated_with():
    frame = from_arrow(pa.table({"sum": pa.array([2, 6], pa.decimal128(38, 0))}), "pandas")
    assert (frame["sum"] / 4).tolist() == [0.5, 1.5]
    assert to_arrow(frame.astype(int), like=TABLE.schema).schema.types == [pa.int64()]


FORMS = [pd.DataFrame, dict, lambda columns: [{"x": each} for each in columns["x"]]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("first", [NOON.date(), NOON.replace(tzinfo=datetime.UTC)])
def test_unlike_moments_in_one_column_are_refused(form, first):
    with pytest.raises(WeirError, match="column x has no one type: it mixes"):
        to_arrow(form({"x": [first, None, NOON]}))


@pytest.mark.parametrize("form", FORMS)
def test_uuids_become_text(form):
    id = uuid.UUID(int=7)
    assert to_arrow(form({"x": [id, None]}))["x"].to_pylist() == [str(id), None]


def test_a_series_keeps_labels_that_are_no_row_numbers():
    assert to_arrow(pd.Series({2013: 5, 2014: 7})).to_pydict() == {
        "index": [2013, 2014],
        "value": [5, 7],
    }
    frame = pd.DataFrame({"k": ["a", "b", "a"]})
    assert to_arrow(frame.k[1:]).to_pydict() == {"k": ["b", "a"]}
    assert to_arrow(frame.groupby("k").k.count()).to_pydict() == {"k": ["a", "b"], "value": [2, 1]}


def test_sparse_columns_become_dense():
    dummies = pd.get_dummies(pd.Series(["a", "b"]), sparse=True)
    assert to_arrow(dummies).to_pydict() == {"a": [True, False], "b": [False, True]}
