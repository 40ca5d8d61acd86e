"""Arrow to pandas and back, a column at a time.

Arrow's own conversion turns integers with nulls into floats and NaN into null, makes a Python
object of each decimal and list, and takes a millisecond for one row.
"""

import contextlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from weir._errors import WeirError
from weir._tables import as_durations, of_objects

# In a frame's attrs: the NumPy columns whose NaN came as NaN. In all others it stands for null.
_KEEPS_NAN = "weir.keeps_nan"

# What SQL makes of a sum of integers. Arrow has no digits left to calculate with it.
_SUM = pa.decimal128(38, 0)

_NULLABLE: dict[pa.DataType, Any] = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.UInt8Dtype(),
    pa.uint16(): pd.UInt16Dtype(),
    pa.uint32(): pd.UInt32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}
_NULLABLE_BY_ID = {type.id: dtype for type, dtype in _NULLABLE.items()}
_TEXT: Any = pd.Series(["text"]).dtype  # Before pandas 3 it is `object`.


def from_arrow(table: pa.Table) -> pd.DataFrame:
    names = table.column_names
    arrays, keeps_nan = [], []
    for name, column in zip(names, table.columns, strict=True):
        if pa.types.is_floating(column.type):
            array = column.to_numpy()
            if np.count_nonzero(np.isnan(array)) != column.null_count:
                keeps_nan.append(name)
                if column.null_count:
                    array = pd.arrays.ArrowExtensionArray(column)
        else:
            array = _array(column)
        arrays.append(array)
    # The copy makes the columns writable. Numbers are the keys, because names may repeat.
    frame = pd.DataFrame(dict(enumerate(arrays)), index=pd.RangeIndex(len(table)), copy=True)
    frame.columns = pd.Index(names, dtype=_TEXT)
    if keeps_nan:
        frame.attrs[_KEEPS_NAN] = keeps_nan
    return frame


def _array(column: pa.ChunkedArray) -> Any:
    if pa.types.is_interval(column.type):
        column = as_durations(column)
    type = column.type
    if type == _SUM:
        with contextlib.suppress(pa.ArrowInvalid):
            return _NULLABLE[pa.int64()].__from_arrow__(column.cast(pa.int64()))
    if nullable := _NULLABLE_BY_ID.get(type.id):
        return nullable.__from_arrow__(column) if column.null_count else column.to_numpy()
    if pa.types.is_string(type) or pa.types.is_large_string(type):
        return column.to_numpy() if isinstance(_TEXT, np.dtype) else _TEXT.__from_arrow__(column)
    if pa.types.is_timestamp(type) and type.tz is not None:
        zoned: Any = pd.DatetimeTZDtype(type.unit, type.tz)
        return zoned.__from_arrow__(column)
    if pa.types.is_timestamp(type) or pa.types.is_duration(type):
        return column.to_numpy()
    return pd.arrays.ArrowExtensionArray(column)


def to_arrow(frame: pd.DataFrame, like: pa.Schema | None) -> pa.Table:
    keeps_nan = frame.attrs.get(_KEEPS_NAN, ())
    names, arrays = [], []
    for label, values in (*_index_columns(frame), *frame.items()):
        name = _name(label)
        plain = values.to_numpy() if isinstance(values.dtype, np.dtype) else _plain(values.array)
        try:
            array = pa.array(plain, from_pandas=not (name in keeps_nan and plain.dtype.kind == "f"))
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise WeirError(f"column {name} has no one type: {error}") from None
        if isinstance(plain, np.ndarray) and plain.dtype.kind == "O":
            array = of_objects(name, array, plain)
        is_null = pa.types.is_null(array.type)
        if like and (is_null or isinstance(values.dtype, pd.Int64Dtype)) and name in like.names:
            before = like.types[like.names.index(name)]
            if is_null:
                array = pa.nulls(len(array), before)
            elif before == _SUM:
                array = array.cast(_SUM)
        names.append(name)
        arrays.append(array)
    return pa.Table.from_arrays(arrays, names=names)


def frame_of(series: Any) -> pd.DataFrame:
    """A Series with no name is no column of a table, so its labels are not row numbers."""
    if series.name is None and has_row_numbers(series):
        series = series.rename_axis("index")
    is_free = series.name is not None and series.name not in series.index.names
    frame: pd.DataFrame = series.to_frame(series.name if is_free else "value")
    return frame


def has_row_numbers(value: Any) -> bool:
    """Whether the index is unnamed integers other than 0, 1, 2..., as a filter or a sort leaves."""
    index = value.index
    is_unnamed = index.names == [None] and _may_be_row_numbers(index)
    return is_unnamed and not index.equals(pd.RangeIndex(len(index)))


def _may_be_row_numbers(labels: Any) -> bool:
    """Those of pandas are 64 bits wide and never negative, unlike most labels of clusters."""
    return bool(labels.dtype == np.int64 and (labels.empty or labels.min() >= 0))


def arrow_columns(frame: pd.DataFrame) -> pa.Schema:
    types = ((_name(label), dtype) for label, dtype in frame.dtypes.items())
    return pa.schema([(n, t.pyarrow_dtype) for n, t in types if isinstance(t, pd.ArrowDtype)])


def _plain(array: Any) -> Any:
    """Periods and bins become their labels. Arrow would keep only a period's ordinal number."""
    dtype = array.dtype
    if isinstance(dtype, pd.SparseDtype):
        return np.asarray(array)
    inner = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    if not isinstance(inner, pd.PeriodDtype | pd.IntervalDtype):
        return array
    categories: Any = pd.Categorical(array)
    return categories.rename_categories(categories.categories.astype(str))


def _name(label: object) -> str:
    if isinstance(label, tuple):  # As agg() makes them: ("price", "mean").
        return "_".join(str(part) for part in label if part != "")
    return str(label)


def _index_columns(frame: pd.DataFrame) -> list[tuple[Any, Any]]:
    """The levels of the index that hold data. Row numbers with no name do not."""
    index = frame.index
    if type(index) is pd.RangeIndex and index.name is None:
        return []
    columns = []
    for level, name in enumerate(index.names):
        values = index.get_level_values(level)
        if name is None:
            # Among several levels, row numbers are the last, as groupby().apply() leaves them.
            is_alone = index.names.count(None) == 1 and level == index.nlevels - 1
            if (is_alone and _may_be_row_numbers(values)) or values.inferred_type == "empty":
                continue
            name = "index" if index.nlevels == 1 else f"level_{level}"
        if name not in frame.columns:
            columns.append((name, values))
        elif not values.equals(pd.Index(frame[name])):
            raise WeirError(f"the index and a column are both named {name}, and differ; rename one")
    return columns
