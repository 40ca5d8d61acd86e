"""Compares Weir's results with DuckDB's."""

import duckdb
import pyarrow as pa

from tests.sql.weir_cli import QueryError


def connect():
    return duckdb.connect(
        config={
            "threads": 1,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )


def answer(connection, query):
    """DuckDB's result, with names made unique as COPY makes them."""
    return connection.execute(f"FROM ({query}\n)").to_arrow_table()


def difference(connection, got, want, ordered_by=(), inexact=()):
    """Says how two tables differ, or returns None.

    The columns numbered in `ordered_by` must agree row by row, and `inexact` ones only nearly.
    """
    if isinstance(got, QueryError):
        return str(got)
    if got.column_names != want.column_names:
        return f"names {got.column_names}, and not {want.column_names}"
    if (types := _types(got)) != _types(want):
        return f"types {types}, and not {_types(want)}"
    if got.num_rows != want.num_rows:
        return f"{got.num_rows} rows, and not {want.num_rows}"
    columns = range(got.num_columns)
    for name, table in (("got", got), ("want", want)):
        connection.register(name, table.rename_columns([f"c{i}" for i in columns]))

    def differs(i):
        a, b = f"a.c{i}", f"b.c{i}"
        near = f"isfinite({a} - {b}) AND abs({a} - {b}) <= 1e-9 * (1 + abs({b}))"
        return f"({a} IS DISTINCT FROM {b} AND ({near if i in inexact else 'false'}) IS NOT TRUE)"

    def first_mismatch(left, right, compared):
        return connection.execute(
            f"SELECT a::VARCHAR, b::VARCHAR FROM {left} a POSITIONAL JOIN {right} b "
            f"WHERE {' OR '.join(map(differs, compared))} LIMIT 1"
        ).fetchone()

    keys = ", ".join(f"c{i}" for i in sorted(columns, key=lambda i: i in inexact))
    if found := first_mismatch(
        f"(FROM got ORDER BY {keys})", f"(FROM want ORDER BY {keys})", columns
    ):
        return f"a row {found[0]}, and not {found[1]}"
    if ordered_by and (found := first_mismatch("got", "want", ordered_by)):
        return f"out of order: {found[0]}, and not {found[1]}"
    return None


def _types(table):
    return [_type_name(field.type) for field in table.schema]


def _type_name(kind):
    if pa.types.is_list(kind):
        return f"{_type_name(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        return f"struct({', '.join(f'{field.name} {_type_name(field.type)}' for field in kind)})"
    return str(kind)
