"""Tables between Arrow and a step's library. A round trip changes no value.

Each library is imported when a table of its kind is first met.
"""

from __future__ import annotations

import datetime
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from weir._errors import WeirError
from weir._hints import TableKind, kind_of

if TYPE_CHECKING:
    import pyarrow as pa


def is_table(value: object) -> bool:
    return kind_of(type(value)) is not None


def is_table_like(value: object) -> bool:
    """Whether to_arrow() takes it: a table, a Series, a dict of columns or a list of rows."""
    if isinstance(value, dict):
        return all(isinstance(item, list) or hasattr(item, "shape") for item in value.values())
    if isinstance(value, list):
        return all(isinstance(row, dict) for row in value)
    return is_table(value) or hasattr(value, "to_frame")


def as_rows(value: Any) -> Any:
    """A dict of plain values is one row. So is a Series of labelled ones, as in groupby.apply()."""
    if hasattr(value, "iloc") and value.ndim == 1:
        is_row = value.index.name is None and value.index.inferred_type == "string"
        return [value.to_dict()] if is_row else value
    if isinstance(value, dict) and not all(map(_is_column, value.values())):
        return [value]
    return value


def _is_column(value: object) -> bool:
    # A NumPy number has a shape too, which is empty.
    return (
        isinstance(value, list) or bool(getattr(value, "shape", ())) or hasattr(value, "null_count")
    )


def from_arrow(table: pa.Table | pa.RecordBatch, kind: TableKind) -> Any:
    import pyarrow as pa

    if isinstance(table, pa.RecordBatch):
        table = pa.Table.from_batches([table])
    if kind == "pyarrow":
        return table
    frame = _converter(kind).from_arrow(table)
    return frame.lazy() if kind == "polars-lazy" else frame


def to_arrow(value: Any, like: pa.Schema | None = None) -> pa.Table:
    """`like` gives a column of the same name its type back, where the frame could not hold it."""
    import pyarrow as pa

    kind = kind_of(type(value))
    if kind == "pyarrow":
        return pa.Table.from_batches([value]) if isinstance(value, pa.RecordBatch) else value
    if kind is not None:
        return _converter(kind).to_arrow(value, like)
    if not is_table_like(value):
        raise WeirError(f"expected a table, not a {type(value).__name__}")
    if not isinstance(value, dict | list):
        return to_arrow(_frame_of(value), like)
    columns = value
    if not isinstance(columns, dict):  # from_pylist() would drop the keys that the first row lacks.
        names = dict.fromkeys(name for row in value for name in row)
        columns = {name: [row.get(name) for row in value] for name in names}
    try:
        table = pa.table(columns)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise WeirError(f"the {type(value).__name__} is not a table: {error}") from None
    for place, (name, items) in enumerate(columns.items()):
        if isinstance(items, list) or getattr(items.dtype, "kind", "") == "O":
            table = table.set_column(place, name, of_objects(name, table.column(place), items))
    return table


def _frame_of(series: Any) -> Any:
    if hasattr(series, "index"):  # Polars has none.
        return _converter("pandas").frame_of(series)
    return series.to_frame(series.name or "value")


def of_objects(name: str, array: Any, objects: Iterable[Any]) -> Any:
    """Corrects the column that Arrow has made of Python objects, going by the first alone."""
    import pyarrow as pa

    if getattr(array.type, "extension_name", None) == "arrow.uuid":
        return pa.array([each and str(each) for each in array.to_pylist()], pa.string())
    if pa.types.is_date(array.type) or pa.types.is_timestamp(array.type):
        # pandas' NaT is a datetime that differs from itself.
        moments = (each for each in objects if isinstance(each, datetime.date) and each == each)
        if len(kinds := set(map(_kind_of_moment, moments))) > 1:
            raise WeirError(
                f"column {name} has no one type: it mixes {' and '.join(sorted(kinds))}; "
                "convert them to one"
            )
    return array


def _kind_of_moment(moment: datetime.date) -> str:
    if not isinstance(moment, datetime.datetime):
        return "dates"
    return "times with no zone" if moment.tzinfo is None else "times with a zone"


def as_kind(value: Any, kind: TableKind | None) -> Any:
    """Converts a table of another kind, and returns anything else as it is."""
    if kind is None or kind_of(type(value)) in (None, kind):
        return value
    return from_arrow(to_arrow(value), kind)


def collect(values: dict[str, Any]) -> dict[str, Any]:
    """Computes the lazy frames among `values` as one job, so that what they share runs once."""
    lazy = {name: value for name, value in values.items() if kind_of(type(value)) == "polars-lazy"}
    if not lazy:
        return values
    import polars as pl

    return values | dict(zip(lazy, pl.collect_all(lazy.values()), strict=True))


def as_durations(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of intervals as durations, unless one counts months or days, whose lengths vary."""
    import numpy as np
    import pyarrow as pa

    array = column.combine_chunks()
    words = np.frombuffer(array.buffers()[1] or b"", np.int64)[2 * array.offset :]
    calendar, nanoseconds = words[: 2 * len(array)].reshape(-1, 2).T
    nulls = array.is_null().to_numpy(zero_copy_only=False)
    if calendar[~nulls].any():
        return column
    return pa.chunked_array([pa.array(nanoseconds, pa.duration("ns"), mask=nulls)])


def _converter(kind: TableKind) -> ModuleType:
    if kind not in ("pandas", "polars", "polars-lazy"):
        raise WeirError(f"kind is pandas, pyarrow, polars or polars-lazy, not {kind!r}")
    return importlib.import_module("weir._pandas" if kind == "pandas" else "weir._polars")
