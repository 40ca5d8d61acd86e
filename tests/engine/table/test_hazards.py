"""Keys, sums, sizes and empty inputs on which engines go wrong."""

import json
import math
import os
import resource
import struct
import subprocess

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.engine.table.compare import SPILLING, Comparison

MOST = 2**63 - 1
MIB = 1 << 20


def write(weir, name, files=1, **columns):
    table = pa.table(columns)
    (weir.folder / name).mkdir()
    for file in range(files):
        begin, end = (len(table) * edge // files for edge in (file, file + 1))
        parquet.write_table(table[begin:end], weir.folder / name / f"{file:03}.parquet")
    return f"'{name}/*.parquet'"


def peak_bytes(weir, query, *flags):
    """Runs a query into out/, and returns the most memory that the process had."""
    command = weir.command(*flags, "--output=out/", query)
    with subprocess.Popen(command, cwd=weir.folder, env=weir.environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize("others", [(0, 0), (200_000, 0), (0, 200_000), (200_000, 200_000)])
def test_null_keys_match_nothing_whichever_side_is_built_or_broadcast(weir, others):
    keys = [[5, None, None, *range(10, 10 + count)] for count in others]
    a, b = (write(weir, name, k=each) for name, each in zip("ab", keys, strict=True))
    kinds = {"INNER": 1, "LEFT": 3, "RIGHT": 3, "FULL": 5, "SEMI": 1, "ANTI": 2}
    queries = []
    for kind in kinds:
        key = "a.k" if kind in ("SEMI", "ANTI") else "coalesce(a.k, b.k)"
        count = f"count(*) FILTER ({key} IS NULL OR {key} = 5)"
        queries.append(f"SELECT {count} FROM {a} a {kind} JOIN {b} b ON a.k = b.k")
    assert [table[0][0].as_py() for table in weir.tables(queries)] == list(kinds.values())
    assert weir.rows(f"SELECT count(*) FROM (SELECT k FROM {a} GROUP BY k)") == [(2 + others[0],)]


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_zeros_are_one_key_and_so_are_nans(weir, kind):
    (other_nan,) = struct.unpack("d", struct.pack("Q", 0xFFFC_0000_0000_0000))
    t = write(weir, "t", 5, k=pa.array([0.0, -0.0, math.nan, other_nan, None], kind), w=["w"] * 5)
    for key in ("k", "k, w", "[k]"):
        assert sorted(weir.rows(f"SELECT count(*) FROM {t} GROUP BY {key}")) == [(1,), (2,), (2,)]
    assert weir.rows(f"SELECT count(*) FROM {t} a JOIN {t} b USING (k)") == [(8,)]
    assert weir.rows(f"SELECT isnan(max(k)), min(k), count(DISTINCT k) FROM {t}") == [(True, 0, 2)]


def test_equal_keys_of_unlike_types_meet_across_processes(weir, workers):
    queries = []
    for files in (1, 7, 129, 257):
        a = write(weir, f"a{files}", files, k=pa.array(range(1000), pa.int32()))
        b = write(weir, f"b{files}", 3, k=pa.array(range(1000), pa.int64()))
        for cast in ("", "::VARCHAR"):
            # A full join is never a broadcast, and doubles the rows that fail to meet.
            queries.append(f"SELECT count(*) FROM {a} a FULL JOIN {b} b ON a.k{cast} = b.k{cast}")
    assert [table[0][0].as_py() for table in weir.tables(queries, workers)] == [1000] * 8


@pytest.mark.parametrize("files", [1, 2])
def test_a_sum_is_exact_in_any_order(weir, files):
    for name, values in enumerate([[MOST, 1], [MOST, 1, -1], [-1, 1, MOST], [-MOST] * 5]):
        t = write(weir, f"t{name}", files, v=values)
        assert weir.rows(f"SELECT sum(v) FROM {t}") == [(sum(values),)]
    huge = 10**38 - 1
    values = pa.array([huge] * 4 + [-huge] * 3, pa.decimal128(38, 0))
    t = write(weir, "wide", files, v=values)
    assert weir.rows(f"SELECT sum(v), avg(v) FROM {t}") == [(huge, pytest.approx(huge / 7))]
    message = weir.error(f"SELECT sum(v) FROM {t} WHERE v > 0")
    assert "a sum overflows" in message
    assert "attempts" not in message


def test_nested_and_null_typed_columns_ride_through_a_join(weir):
    (weir.folder / "a.jsonl").write_text('{"k":1,"tags":["a"],"z":null}\n')
    (weir.folder / "b.jsonl").write_text('{"k":1,"v":2}\n')
    pairs = pa.array([[("x", 1)]], pa.map_(pa.string(), pa.int8()))
    c = write(weir, "c", k=[1], m=pairs, n=pa.nulls(1))
    query = f"SELECT * FROM 'a.jsonl' JOIN 'b.jsonl' USING (k) FULL JOIN {c} USING (k) ORDER BY n"
    assert weir.rows(query) == [(1, ["a"], None, 2, [("x", 1)], None)]


def test_empty_inputs_and_results_keep_their_columns(weir):
    (weir.folder / "in").mkdir()
    for name, text in {"a": "k,v\n2,x\n1,y\n", "b": "k,v\n", "c": ""}.items():
        (weir.folder / f"in/{name}.csv").write_text(text)
    empty = write(weir, "empty", k=pa.array([], pa.int64()), w=pa.array([], pa.float64()))
    joined = f"SELECT * FROM (SELECT * FROM 'in/*.csv' ORDER BY k) LEFT JOIN {empty} USING (k)"
    assert weir.rows(f"{joined} ORDER BY k", "--slots=16") == [(1, "y", None), (2, "x", None)]
    weir.text(f"{joined} WHERE k > 5 ORDER BY v", "--slots=16", "--output=out.parquet")
    written = parquet.read_table(weir.folder / "out.parquet")
    assert (written.num_rows, written.column_names) == (0, ["k", "v", "w"])


def test_one_key_on_both_sides_and_a_sort_of_equal_keys_stay_near_the_budget(weir):
    t = write(weir, "t", k=[1] * 5000, i=range(5000))
    few = write(weir, "few", 4, j=range(128))
    idle = peak_bytes(weir, f"SELECT count(*) FROM {t}")
    joined = f"SELECT count(*) FROM {t} a JOIN {t} b USING (k)"
    assert peak_bytes(weir, joined, "--memory=64MiB") < idle + 64 * MIB
    assert weir.rows("SELECT * FROM 'out/'") == [(25_000_000,)]
    rows = f"SELECT k, repeat('x', 1050) || i AS text FROM {t}, {few} ORDER BY k + 0 * length(text)"
    assert peak_bytes(weir, rows, "--memory=64MiB", "--slots=2") < idle + 80 * MIB
    assert weir.rows("SELECT count(*), min(length(text)) FROM 'out/'") == [(640_000, 1051)]


def test_a_sliding_window_over_large_values_stays_near_the_budget(weir):
    t = write(weir, "t", i=range(600))
    idle = peak_bytes(weir, f"SELECT count(*) FROM {t}")
    rows = f"SELECT i, repeat(chr(65 + i::INT % 7), 300000) AS s FROM {t}"
    moving = f"SELECT i, min(s) OVER (ORDER BY i ROWS 3 PRECEDING) AS s FROM ({rows})"
    query = f"SELECT ascii(s) - 65 FROM ({moving})"
    assert peak_bytes(weir, query, "--memory=64MiB", "--slots=2") < idle + 64 * MIB
    least = [min(j % 7 for j in range(max(i - 3, 0), i + 1)) for i in range(600)]
    assert weir.rows("SELECT * FROM 'out/'") == [(each,) for each in least]


def test_a_row_of_twenty_mebibytes_crosses_between_workers(weir, workers):
    t = write(weir, "t", 4, i=range(8))
    rows = f"SELECT i, repeat(i::VARCHAR, CASE WHEN i = 5 THEN {20 * MIB} ELSE 1 END) AS s FROM {t}"
    query = f"SELECT i, s FROM ({rows}) FULL JOIN {t} USING (i) ORDER BY i DESC"
    assert (
        weir.rows(query, workers)
        == [(i, str(i) * (20 * MIB if i == 5 else 1)) for i in range(8)][::-1]
    )


@pytest.mark.full
def test_more_than_two_gibibytes_of_strings_sort_in_one_partition(weir):
    t = write(weir, "t", i=range(2200))
    rows = f"SELECT i, repeat((i % 10)::VARCHAR, {MIB}) AS s FROM {t}"
    numbered = f"SELECT *, row_number() OVER (ORDER BY i DESC) AS n FROM ({rows})"
    intact = f"n + i = 2200 AND s = repeat((i % 10)::VARCHAR, {MIB})"
    for flags in ([], ["--slots=1", "--memory=16GiB"], ["--memory=256MiB"]):
        assert weir.rows(f"SELECT count(*) FILTER ({intact}) FROM ({numbered})", *flags) == [
            (2200,)
        ]


def test_thousands_of_partitions_spill_with_few_descriptors_and_leave_nothing(weir):
    sql = Comparison(weir)
    sql.add("t", 100_000, "i, i % 2 * i AS k, repeat('x', 100) AS w")
    # The planner adds up the inputs' sizes, so the copies that yield nothing add partitions.
    ballast = " UNION ALL SELECT * FROM $t WHERE length(w) = 1" * 50
    query = sql.text(
        "SELECT count(*), sum(n), min(length(w)) FROM (SELECT w, row_number() OVER (PARTITION BY k "
        f"ORDER BY i) AS n FROM (SELECT * FROM $t {ballast}))"
    )
    scratch = weir.folder / "scratch"
    scratch.mkdir()
    command = weir.command(*SPILLING, f"--scratch={scratch}", "--report=report.json", query)
    done = subprocess.run(
        command,
        cwd=weir.folder,
        env=weir.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert done.stdout.splitlines()[1:] == [f"100000,{50_000 + 50_000 * 50_001 // 2},100"], (
        done.stderr
    )
    stages = json.loads((weir.folder / "report.json").read_text())["stages"]
    assert max(stage["partitions"] for stage in stages) == 4096
    assert sum(stage["bytes_spilled"] for stage in stages) > 0
    assert list(scratch.iterdir()) == []
