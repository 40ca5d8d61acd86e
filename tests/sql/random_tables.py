"""Seeded tables with nulls, NaN, signed zeros and skew, for random queries."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

WORDS = ["", "a", "A", "ab", "abc", "b%", "12", "-7", " pad ", "é", "日本", "weir", "z" * 40]
# Sums and products of quarters are exact, so they do not depend on the order of rows.
FLOATS = [float("nan"), float("inf"), -float("inf"), -0.0, 0.0, *(i / 4 for i in range(-20, 40))]
FIRST_DAY = datetime.date(2023, 12, 20)

# Each column's kind for the generator, its type, and a maker of its values.
COLUMNS = {
    "k": ("int", pa.int32(), lambda r: 1 if r.random() < 0.5 else r.randrange(12)),
    "m": ("int", pa.int16(), lambda r: r.randrange(-3, 4)),
    "n": ("int", pa.int64(), lambda r: r.randrange(-50, 200)),
    "x": ("float", pa.float64(), lambda r: r.choice(FLOATS)),
    "d": ("decimal", pa.decimal128(7, 2), lambda r: Decimal(r.randrange(-40, 90) * 25) / 100),
    "s": ("text", pa.string(), lambda r: r.choice(WORDS)),
    "b": ("bool", pa.bool_(), lambda r: r.random() < 0.6),
    "dt": ("date", pa.date32(), lambda r: FIRST_DAY + datetime.timedelta(r.randrange(80))),
    "l": ("list", pa.list_(pa.int32()), lambda r: r.choices([None, 0, 1, 2], k=r.randrange(4))),
    "st": (
        "struct",
        pa.struct([("f", pa.int32()), ("g", pa.string())]),
        lambda r: {"f": r.choice([None, 1, 2]), "g": r.choice([None, "a", "b"])},
    ),
}
KINDS = {"id": "int"} | {name: kind for name, (kind, _, _) in COLUMNS.items()}


def make_table(seed, rows):
    """`id` is unique, and never null."""
    r = random.Random(seed)
    columns = {"id": pa.array(r.sample(range(rows), rows), pa.int64())}
    for name, (_, kind, make) in COLUMNS.items():
        pool = [None if r.random() < 0.15 else make(r) for _ in range(min(rows, 2000))]
        picks = pa.array(r.choices(range(len(pool)), k=rows) if pool else [], pa.int32())
        columns[name] = pa.array(pool, kind).take(picks)
    return pa.table(columns)


def write_table(table, folder, files, groups):
    """Writes so many files, some perhaps empty, of up to so many row groups each."""
    folder.mkdir()
    share = -(-table.num_rows // files)
    for i in range(files):
        part = table.slice(i * share, share)
        pq.write_table(part, folder / f"{i:03}.parquet", row_group_size=share // groups + 1)
