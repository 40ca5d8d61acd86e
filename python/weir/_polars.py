"""Arrow to Polars and back."""

import polars as pl
import pyarrow as pa

from weir._tables import as_durations

_SUM = pl.Decimal(38, 0)


def from_arrow(table: pa.Table) -> pl.DataFrame:
    for place, field in enumerate(table.schema):
        if _stand_in(field.type) == field.type:
            continue
        column = table.column(place)
        if pa.types.is_interval(field.type):
            column = as_durations(column)
        table = table.set_column(place, field.name, _view(column, _stand_in(column.type)))
    frame = pl.DataFrame(table)
    # A sum of integers. As a decimal, its quotients would be rounded to whole numbers.
    sums = {name: pl.Int128 for name, dtype in frame.schema.items() if dtype == _SUM}
    return frame.cast(sums) if sums else frame  # type: ignore[arg-type]


def to_arrow(frame: pl.DataFrame | pl.LazyFrame, like: pa.Schema | None) -> pa.Table:
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    table = (frame.cast({pl.Int128: _SUM}) if pl.Int128 in frame.dtypes else frame).to_arrow()
    for field in like or ():
        stand_in = _stand_in(field.type)
        place = table.schema.get_field_index(field.name)
        if stand_in == field.type or place < 0:
            continue
        unchanged = pl.Series(pa.array([], stand_in)).to_arrow().type
        if table.field(place).type == unchanged:
            column = _view(table.column(place).cast(stand_in), field.type)
            table = table.set_column(place, field.name, column)
    return table


def _stand_in(type: pa.DataType) -> pa.DataType:
    """A type with the same layout that Polars has. It lacks maps and calendar intervals."""
    if pa.types.is_interval(type):
        return pa.binary(16)
    if pa.types.is_map(type):
        entry = [("key", _stand_in(type.key_type)), ("value", _stand_in(type.item_type))]
        return pa.list_(pa.struct(entry))
    if pa.types.is_list(type):
        return pa.list_(type.value_field.with_type(_stand_in(type.value_type)))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_stand_in(field.type)) for field in type])
    return type


def _view(column: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array([chunk.view(type) for chunk in column.chunks], type)
