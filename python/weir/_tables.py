"""Tables between Arrow and a step's library. A round trip changes no value.

Each library is imported when a table of its kind is first met.
"""

from __future__ import annotations

import importlib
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
        return to_arrow(value.to_frame(value.name or "value"), like)
    try:
        if isinstance(value, dict) or not value:
            return pa.table(value or {})
        # Table.from_pylist() would drop the keys that the first row lacks.
        return pa.Table.from_struct_array(pa.array(value))
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise WeirError(f"the {type(value).__name__} is not a table: {error}") from None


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
