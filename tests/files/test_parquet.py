import math
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sql.weir_cli import rows_of


@pytest.fixture
def save(put):
    def write(name, columns, **options):
        path = put(name, "")
        pq.write_table(pa.table(columns), path, **options)
        return path

    return write


def bytes_read(weir, query):
    def total(value):
        if isinstance(value, dict):
            return value.get("bytes_in", 0) or total(list(value.values()))
        return sum(map(total, value)) if isinstance(value, list) else 0

    return total(weir.report(query))


def test_types_become_canonical(weir, save, put):
    moment = datetime(2024, 3, 1, 5, tzinfo=UTC)
    columns = {
        "dictionary": pa.array(["a"]).dictionary_encode(),
        "large": pa.array([["b"]], pa.large_list(pa.large_string())),
        "fixed": pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
        "bytes": pa.array([b"xy"], pa.binary(2)),
        "zoned": pa.array([moment], pa.timestamp("ns", "Asia/Tokyo")),
        "time": pa.array([time(1, 2, 3)], pa.time32("ms")),
        "decimal": pa.array([Decimal("1.5")], pa.decimal256(5, 1)),
        "duration": pa.array([timedelta(seconds=2)], pa.duration("s")),
    }
    want = ("a", ["b"], [1, 2], b"xy", moment, time(1, 2, 3), Decimal("1.5"), (0, 0, 2 * 10**9))
    save("f.parquet", columns)
    table = pa.table(columns)
    for name, new in (("f.feather", pa.ipc.new_file), ("f.arrow", pa.ipc.new_stream)):
        with new(put(name, ""), table.schema) as writer:
            writer.write(table)
    for kind in ("parquet", "feather", "arrow"):
        whole, count = weir.tables([f"FROM 'f.{kind}'", f"SELECT count(*) FROM 'f.{kind}'"])
        assert (rows_of(whole), rows_of(count)) == ([want], [(1,)])


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "data_page_version": "2.0"}])
def test_nulls_and_long_strings_across_pages(weir, save, options):
    def column(value, gap):
        return [None if i % gap == 0 or 9000 < i < 19000 else value(i) for i in range(30_000)]

    columns = {
        "int": pa.array(column(lambda i: i, 3), pa.int32()),
        "real": column(float, 29_000),
        "text": column(lambda i: "é" * (200_000 if i % 5000 == 1 else i % 40), 7),
        "list": column(lambda i: [i], 2),
        "flag": column(lambda i: i % 2 == 0, 5),
        "word": column(str, 11),
    }
    save("f.parquet", columns, data_page_size=3000, write_batch_size=333, **options)
    assert weir.table("FROM 'f.parquet'").to_pydict() == pa.table(columns).to_pydict()


def test_int96_keeps_the_year_9999(weir, save):
    end = datetime(9999, 12, 31)
    save("f.parquet", {"t": [end, datetime(2020, 1, 1)]}, use_deprecated_int96_timestamps=True)
    assert weir.rows("FROM 'f.parquet' WHERE t > TIMESTAMP '2024-01-01'") == [(end,)]


def test_int96_that_spark_let_wrap(weir, save):
    options = {"use_dictionary": False, "compression": "none"}
    path = save("f.parquet", {"t": [datetime(1970, 1, 1)]}, flavor="spark", **options)
    epoch_day, day = 2_440_588, 86_400_000_000
    micros = 9_100_000_000_000_000_001
    days, rest = divmod(2**64 - micros - epoch_day * day, day)
    wrapped = struct.pack("<qi", -rest * 1000, -days)
    path.write_bytes(path.read_bytes().replace(struct.pack("<qi", 0, epoch_day), wrapped))
    assert weir.table("FROM 'f.parquet'")["t"][0].value == micros


def test_nanoseconds_are_dropped_only_on_request(weir, save):
    save("f.parquet", {"t": pa.array([1001], pa.timestamp("ns"))})
    assert "truncate_nanoseconds" in weir.error("FROM 'f.parquet'")
    rows = weir.rows("FROM read_parquet('f.parquet', truncate_nanoseconds => true)")
    assert rows == [(datetime(1970, 1, 1, microsecond=1),)]


def test_schemas_merge_in_either_order(weir, save):
    save("a.parquet", {"id": pa.array([1], pa.int32()), "s": [{"x": 1}]})
    save("b.parquet", {"tag": ["t"], "ID": [2**40], "s": [{"y": "z", "x": 2}]})
    want = [(1, None, 1, None), (2**40, "t", 2, "z")]
    for files in (["a.parquet", "b.parquet"], ["b.parquet", "a.parquet"]):
        assert weir.rows(f"SELECT id, tag, s.x, s.y FROM read_parquet({files}) ORDER BY 1") == want
    save("c.parquet", {"id": ["x"]})
    assert "c.parquet; declare its type" in weir.error("FROM '*.parquet'")
    query = "SELECT id FROM read_parquet('*.parquet', types => {id: 'VARCHAR'}) WHERE id > '10'"
    assert weir.rows(query) == [(str(2**40),), ("x",)]


def test_numbers_and_times_of_different_kinds_merge(weir, save):
    day = date(2024, 3, 1)
    save("a.parquet", {"d": [Decimal("1.25")], "u": pa.array([2**63], pa.uint64()), "t": [day]})
    save("b.parquet", {"d": [2**62], "u": [-1], "t": [datetime(2024, 3, 2, 1)]})
    want = [(1.25, 2**63, datetime(2024, 3, 1)), (2**62, -1, datetime(2024, 3, 2, 1))]
    assert weir.rows("FROM '*.parquet'") == want


def test_a_folder_from_spark(weir, save, put):
    save("d/zip=007/day=2024-03-01/part-0.parquet", {"n": [1]})
    save("d/zip=a%2Fb/day=__HIVE_DEFAULT_PARTITION__/part-0.parquet", {"n": [2]})
    save("d/_temporary/zip=007/part-0.parquet", {"n": [1]})
    put("d/_SUCCESS", "")
    put("d/zip=007/.part-0.parquet.crc", "junk")
    assert weir.rows("FROM 'd'") == [(1, "007", date(2024, 3, 1)), (2, "a/b", None)]
    assert weir.rows("SELECT n FROM 'd' WHERE zip = '007'") == [(1,)]
    assert weir.rows("SELECT n FROM 'd' WHERE day IS NULL") == [(2,)]


def test_pruning_changes_no_answer(weir, save):
    columns = {
        "x": ([1.0, math.nan, -0.0, None, 2.0, 3.0], ["1.0", "0.0", "'nan'::DOUBLE"]),
        "u": (pa.array([1, 2**64 - 1, 5, 5, None, None], pa.uint64()), ["5", str(2**63)]),
        "s": (["a", "é", "", "b", "z" * 5000, "z"], ["'b'", "'zz'"]),
        "d": ([Decimal(n) / 10 for n in (-15, 3, 4, 4, 9, 8)], ["0.4", "-1.0"]),
        "t": (pa.array(range(6), pa.timestamp("ms")), ["'1970-01-01 00:00:00.0025'"]),
    }
    table = pa.table({"i": range(6)} | {name: values for name, (values, _) in columns.items()})
    path = save("f.parquet", table, row_group_size=2)
    with pa.ipc.new_file(path.with_suffix(".arrow"), table.schema) as writer:
        writer.write(table)
    tests = [
        f"{name} {sign} {value}"
        for name, (_, values) in columns.items()
        for value in values
        for sign in ("=", "<>", "<", "<=", ">", ">=")
    ]
    pruned, whole = (
        weir.tables([f"SELECT i FROM 'f.{kind}' WHERE {test}" for test in tests])
        for kind in ("parquet", "arrow")
    )
    assert rows_of(pruned[tests.index("x <> 1.0")]) == [(1,), (2,), (4,), (5,)]
    for test, got, want in zip(tests, pruned, whole, strict=True):
        assert rows_of(got) == rows_of(want), test


def test_only_what_is_needed_is_read(weir, save):
    numbers = pa.array(range(200_000))
    options = {"row_group_size": 20_000, "compression": "none", "use_dictionary": False}
    for part in (1, 2):
        save(f"d/p={part}/f.parquet", {"a": numbers, "b": numbers}, **options)
    everything = bytes_read(weir, "SELECT sum(a), sum(b) FROM 'd'")
    assert everything > 6_400_000
    assert bytes_read(weir, "SELECT sum(a) FROM 'd'") < everything * 0.55
    assert bytes_read(weir, "SELECT sum(a) FROM 'd' WHERE a < 9 AND p = 2") < everything * 0.03


def test_damage_is_an_error(weir, save, put):
    path = save("f.parquet", {"a": range(1000)}, write_page_checksum=True, compression="none")
    whole = path.read_bytes()
    for damaged in (whole[:500] + b"!" + whole[501:], whole[:-1], b""):
        put("f.parquet", damaged)
        assert "f.parquet as Parquet" in weir.error("SELECT sum(a) FROM 'f.parquet'")


def test_what_cannot_be_a_table_is_an_error(weir, put):
    assert "no file matches" in weir.error("FROM 'none/*.parquet'")
    put("d/a.csv", "a\n1\n")
    put("d/b.jsonl", "{}")
    assert "choose one kind with a glob" in weir.error("FROM 'd'")
    put("f.xlsx", "")
    assert "cannot tell the format" in weir.error("FROM 'f.xlsx'")
