"""Writes the table inputs of the benchmarks: the sales and users of Data.scala, as files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

FILES = 8
SALES_PER_USER = 10


def _word(value: int) -> pa.Scalar:
    return pa.scalar(value, pa.uint64())


def _shifted(words: pa.Array, bits: int) -> pa.Array:
    return pc.shift_right(words, _word(bits))


def _mix(words: pa.Array) -> pa.Array:
    """splitmix64."""
    z = pc.add(words, _word(0x9E3779B97F4A7C15))
    z = pc.multiply(pc.bit_wise_xor(z, _shifted(z, 30)), _word(0xBF58476D1CE4E5B9))
    z = pc.multiply(pc.bit_wise_xor(z, _shifted(z, 27)), _word(0x94D049BB133111EB))
    return pc.bit_wise_xor(z, _shifted(z, 31))


def _below(words: pa.Array, bound: int) -> pa.Array:
    whole = pc.multiply(pc.divide(words, _word(bound)), _word(bound))
    return pc.subtract(words, whole).cast(pa.int64())


def _named(prefix: str, numbers: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, numbers.cast(pa.string()), "")


def _rows(total: int, file: int) -> pa.Array:
    return pa.arange(total * file // FILES, total * (file + 1) // FILES).cast(pa.uint64())


def _sales(rows: pa.Array, users: int) -> pa.Table:
    h = _mix(rows)
    g = _mix(h)
    return pa.table(
        {
            "user": _below(h, users),
            "item": _below(g, 100_000).cast(pa.int32()),
            "cents": _below(_shifted(g, 20), 10_000),
            "store": _named("store-", _below(_shifted(g, 40), 1000)),
        }
    )


def _users(rows: pa.Array) -> pa.Table:
    region = _below(_mix(rows), 50).cast(pa.int32())
    return pa.table(
        {"user": rows.cast(pa.int64()), "name": _named("user-", rows), "region": region}
    )


def write(sales: int, folder: Path) -> None:
    """Makes `folder`, with sales/ and users/ as Parquet and sales_csv/ as CSV."""
    users = max(sales // SALES_PER_USER, 1)
    for name in ("sales", "users", "sales_csv"):
        (folder / name).mkdir(parents=True)
    unquoted = csv.WriteOptions(quoting_style="none", quoting_header="none")
    for file in range(FILES):
        tables = {"sales": _sales(_rows(sales, file), users), "users": _users(_rows(users, file))}
        for name, table in tables.items():
            parquet.write_table(table, folder / name / f"{file}.parquet", compression="zstd")
        csv.write_csv(tables["sales"], folder / f"sales_csv/{file}.csv", unquoted)
