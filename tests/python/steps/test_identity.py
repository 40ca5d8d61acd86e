"""A step that returns its input changes no value and no type."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest

MOMENT = dt.datetime(2024, 3, 31, 1, 30, 0, 123456)
POINT = pa.struct([("id", pa.int64()), ("tags", pa.list_(pa.string()))])
TABLE = pa.table(
    {
        "key": [1, 1, 2],
        "id": [9007199254740993, None, -(2**63)],
        "unsigned": pa.array([2**64 - 1, None, 0], pa.uint64()),
        "tiny": pa.array([1, 2, None], pa.int8()),
        "flag": [True, None, False],
        "number": [float("nan"), None, -0.0],
        "single": pa.array([1.5, None, float("inf")], pa.float32()),
        "money": pa.array([Decimal("1" * 28 + ".0000000001"), None, 0], pa.decimal128(38, 10)),
        "text": ["", None, "naïve 🦆"],
        "bytes": [b"\0\xff", None, b""],
        "day": [dt.date(1, 1, 1), None, dt.date(9999, 12, 31)],
        "time": [dt.time(23, 59, 59, 999999), None, dt.time()],
        "local": [MOMENT, None, dt.datetime(9999, 12, 31)],
        "instant": pa.array([MOMENT, None, dt.datetime(1, 1, 2)], pa.timestamp("us", "UTC")),
        "span": pa.array([(1, 2, 3000), None, (0, 0, 5000)], pa.month_day_nano_interval()),
        "ids": [[9007199254740993, None], None, []],
        "point": pa.array([{"id": 9007199254740993, "tags": [None]}, None, {"id": None}], POINT),
        "map": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int64())),
        "nothing": pa.array([None] * 3, pa.string()),
    }
)
WAYS = {"whole": {}, "chunks": {"partitioned": True}, "keys": {"partition_by": ["key"]}}


def comparable(table):
    return table.schema.types, repr(table.sort_by("key").to_pylist())


@pytest.mark.parametrize("table", [TABLE, TABLE[:0]], ids=["hard", "empty"])
def test_an_identity_step_changes_nothing(anywhere, table):
    project = anywhere
    with pa.ipc.new_file(project / "given.arrow", table.schema) as writer:
        writer.write_table(table)
    project.write(
        "steps.py",
        """
        import pandas as pd, polars as pl, pyarrow as pa
        def pandas(given: pd.DataFrame): return given
        def polars(given: pl.DataFrame): return given
        def pyarrow(given: pa.Table): return given
        """,
    )
    project.write(
        "relay.py", "for chunk in module.input('given').chunks(): module.output().write(chunk)"
    )
    bodies = ["steps.pandas", "steps.polars", "steps.pyarrow", "relay.py"]
    steps = {
        f"{body.replace('.', '_')}_{way}": {"python": body, **options}
        for body in bodies
        for way, options in WAYS.items()
    }
    for name, step in steps.items():
        step["product"] = f"out/{name}.arrow"
    project.pipeline({"steps": {"given": {"read": "given.arrow"}, **steps}})
    project.run()
    for name in steps:
        made = pa.ipc.open_file(project / f"out/{name}.arrow").read_all()
        assert comparable(made) == comparable(table), name
