import gzip
import json
import random
import resource
import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cluster.waiting import eventually
from tests.sql.weir_cli import rows_of

TEXTS = ["NA", "", None, "007", "12", " x ", 'a,"b"\r\n', "true", "2024-03-01", "=1+1", "\\N", "é"]
FAILING = "SELECT CAST(CASE WHEN range < 90000 THEN '1' ELSE 'x' END AS INT) FROM range(100000)"


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_values_survive_every_format(weir, tmp_path):
    def column(*values):
        return [*values, *[None] * (len(TEXTS) - len(values))]

    plain = {
        "text": TEXTS,
        "digits": column("1", "2"),
        "1": column(-(2**63), 2**63 - 1),
        "real": column(1.0, 0.1, 1e300, -0.0, float("inf"), 5e-324),
        "flag": column(True, False),
    }
    times = {
        "day": column(date(1, 1, 1), date(9999, 12, 31)),
        "moment": column(datetime(1969, 12, 31, 23, 59, 59, 500)),
        "zoned": column(datetime(2024, 3, 1, tzinfo=UTC)),
        "time": column(time(1, 2, 3)),
    }
    nested = {"nest": column([{"a": "x"}, None], [])}
    exact = {"decimal": column(Decimal("-0.05")), "blob": column(b"\0\xff")}
    pq.write_table(pa.table(plain | times | nested | exact), tmp_path / "in.parquet")
    formats = dict.fromkeys(("parquet", "arrow"), plain | times | nested | exact)
    formats |= dict.fromkeys(("csv", "tsv", "csv.gz", "csv.zst"), plain | times)
    formats |= dict.fromkeys(("jsonl", "json", "json.gz"), plain | nested)
    weir.text(
        ";".join(
            f"COPY (SELECT {', '.join(map(json.dumps, names))} FROM 'in.parquet') TO 'out.{kind}'"
            for kind, names in formats.items()
        )
    )
    tables = weir.tables([f"FROM 'out.{kind}'" for kind in formats])
    for (kind, want), table in zip(formats.items(), tables, strict=True):
        assert table.to_pydict() == want, kind
    theirs = duckdb.sql(
        f"SELECT text FROM read_csv('{tmp_path}/out.csv', allow_quoted_nulls=false)"
    )
    assert [text for (text,) in theirs.fetchall()] == TEXTS


def test_a_lone_column_keeps_its_nulls(weir):
    weir.text("COPY (FROM (VALUES (1), (NULL), (2), (NULL))) TO 'f.csv'")
    assert weir.rows("FROM 'f.csv'") == [(1,), (None,), (2,), (None,)]


def test_other_delimiters_in_our_csv_mislead_no_reader(weir):
    rows = [(None, None), ("x", "a|b"), ("y", "c|1"), ("z", "d|2")]
    values = f"(VALUES {str(rows)[1:-1].replace('None', 'NULL')}) t(k, v)"
    weir.text(f"COPY (FROM {values}) TO 'two.csv'; COPY (SELECT v FROM {values}) TO 'one.csv'")
    assert weir.rows("FROM 'two.csv'") == rows
    assert weir.rows("FROM 'one.csv'") == [(v,) for _, v in rows]


def test_options_of_csv(weir, tmp_path):
    options = "HEADER false, DELIMITER ';', NULLSTR 'NA', ESCAPE_FORMULAS"
    weir.text(f"COPY (SELECT NULL, 'NA', '=1+1', -1) TO 'f.csv' ({options})")
    assert (tmp_path / "f.csv").read_text() == 'NA;"NA";"\'=1+1";-1\n'


def test_parts_from_many_tasks_join_into_one_file(weir, tmp_path, workers):
    count = 100_000
    query = f"SELECT range AS n, 'v' || (range % 7) AS s, [range] AS l FROM range({count})"
    kinds = ("parquet", "arrow", "csv.gz", "json")
    weir.text(";".join(f"COPY ({query}) TO 'out/f.{kind}'" for kind in kinds), workers)
    out = tmp_path / "out"
    assert files_in(out) == sorted(f"f.{kind}" for kind in kinds)
    want = [{"n": n, "s": f"v{n % 7}", "l": [n]} for n in range(count)]
    assert pq.read_table(out / "f.parquet", page_checksum_verification=True).to_pylist() == want
    assert pa.ipc.open_file(out / "f.arrow").read_all().to_pylist() == want
    assert json.loads((out / "f.json").read_text()) == want
    lines = gzip.decompress((out / "f.csv.gz").read_bytes()).decode().splitlines()
    assert lines == ["n,s,l", *(f"{n},v{n % 7},[{n}]" for n in range(count))]

    footer = pq.read_metadata(out / "f.parquet")
    last = footer.row_group(footer.num_row_groups - 1)
    assert footer.num_row_groups > 1
    assert (last.column(0).statistics.max, last.column(1).statistics.min) == (count - 1, "v0")
    assert last.column(0).compression == "ZSTD"
    assert duckdb.sql(f"SELECT s FROM '{out}/f.parquet' WHERE n = 99999").fetchall() == [("v4",)]


@pytest.mark.parametrize("options", ["ROW_GROUP_SIZE 9000", "COMPRESSION none, PARQUET_VERSION v1"])
def test_others_read_our_parquet_pages(weir, tmp_path, options):
    choose = random.Random(1)
    count = 50_000

    def integers(bits):
        widths = [1 + i // 300 % bits for i in range(count)]
        return [choose.getrandbits(width) - 2 ** (width - 1) for width in widths]

    def with_nulls(values):
        return [None if i % 7 == 0 or i < 33_000 else value for i, value in enumerate(values)]

    table = pa.table(
        {
            "long": integers(64),
            "int": pa.array(with_nulls(integers(32)), pa.int32()),
            "a.b": integers(8),
            "a": [{"b": str(i)} for i in range(count)],
            "same": [5] * count,
            "none": pa.nulls(count, pa.int64()),
            "real": with_nulls(map(float, integers(20))),
            "few": with_nulls(f"é{n}" for n in integers(9)),
            "many": [None if i % 9 == 0 else f"{i:030}" * (i % 3) for i in range(count)],
            "no text": pa.nulls(count, pa.string()),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    weir.text(f"COPY (FROM 'in.parquet') TO 'out.parquet' ({options})")
    file = pq.ParquetFile(tmp_path / "out.parquet", page_checksum_verification=True)
    assert file.read().equals(table)
    assert duckdb.sql(f"FROM '{tmp_path}/out.parquet'").fetchall() == rows_of(table)
    for group in range(file.num_row_groups):
        for index, column in enumerate(file.read_row_group(group).flatten().columns):
            values = [value for value in column.to_pylist() if value is not None]
            bounds = file.metadata.row_group(group).column(index).statistics
            assert bounds.null_count == column.null_count
            assert (bounds.min, bounds.max) == (
                min(values, default=None),
                max(values, default=None),
            )


def test_an_empty_result_keeps_its_schema(weir, put):
    put("d/a.csv", "k,v\n2,b\n1,a\n")
    put("d/b.csv", "k,v\n")
    put("d/c.csv", "")
    joined = "SELECT l.k, r.v FROM 'd' l LEFT JOIN 'd/b.csv' r ON l.v = r.v"
    assert weir.rows(f"{joined} ORDER BY 1") == [(1, None), (2, None)]
    assert weir.rows("SELECT count(*) FROM 'd/c.csv'") == [(0,)]
    targets = ["'f.parquet'", "'f.arrow'", "'f.csv.gz'", "'parts/'", "'by' (PARTITION_BY k)"]
    weir.text(";".join(f"COPY ({joined} WHERE l.k > 5 ORDER BY 1) TO {to}" for to in targets))
    for table in weir.tables([f"FROM {to.split()[0]}" for to in targets]):
        assert (table.column_names, table.num_rows) == (["k", "v"], 0)


def test_partition_values_survive(weir, tmp_path):
    values = ["a/b", "..", "", None, "50%", "x=y z", "é\n", "NULL", "__HIVE_DEFAULT_PARTITION__"]
    pq.write_table(pa.table({"n": range(len(values)), "_k": values}), tmp_path / "in.parquet")
    weir.text("FROM 'in.parquet'", "--output=out/", "--partition-by=_k", "--format=csv")
    assert weir.rows("FROM 'out' ORDER BY n") == list(enumerate(values))


def test_many_partitions_need_few_open_files(weir, tmp_path):
    query = "COPY (SELECT range AS n, range % 600 AS p FROM range(6000)) TO 'o' (PARTITION_BY p)"

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    for words in (query, "SELECT count(*) FROM 'o' WHERE n % 600 = p"):
        output = subprocess.check_output(weir.command(words), cwd=tmp_path, preexec_fn=limit)
    assert output.split()[-1] == b"6000"
    assert len(list((tmp_path / "o").iterdir())) == 601


def test_modes(weir, tmp_path):
    def write(rows, mode, options=""):
        query = f"FROM (VALUES {rows}) t(n, day) WHERE n > 0"
        return f"COPY ({query}) TO 'o' (PARTITION_BY day, MODE {mode} {options})"

    steps = [
        (write("(0, 1)", "append"), []),
        (write("(1, 1), (2, 2)", "append"), [(1, 1), (2, 2)]),
        (write("(3, 2)", "append"), [(1, 1), (2, 2), (3, 2)]),
        (write("(4, 2), (5, 3)", "replace_partitions"), [(1, 1), (4, 2), (5, 3)]),
        (write("(4, 2), (5, 3)", "replace_partitions"), [(1, 1), (4, 2), (5, 3)]),
        (write("(0, 1)", "replace_partitions"), [(1, 1), (4, 2), (5, 3)]),
        (write("(6, 4)", "replace"), [(6, 4)]),
    ]
    for statement, want in steps:
        weir.text(statement)
        assert weir.rows("FROM 'o'") == want, statement
    assert "it holds day=*/*.parquet" in weir.error(write("(7, 4)", "append", ", FORMAT csv"))
    assert "it holds day=*/*.parquet" in weir.error("COPY (SELECT 1) TO 'o/' (APPEND)")
    assert "cannot append to the one file" in weir.error("COPY (SELECT 1) TO 'f.csv' (APPEND)")
    assert files_in(tmp_path) == ["o/_SUCCESS", "o/day=4/part-00000.parquet"]


def test_a_folder_stays_readable_and_whole(weir, tmp_path):
    def write(values, mode="append"):
        return f"COPY (FROM (VALUES {values}) t(n, z)) TO 'o' (PARTITION_BY z, MODE {mode})"

    weir.text(write("(1, 'TRUE'), (2, 'true')"))
    assert weir.rows("FROM 'o'") == [(1, "TRUE"), (2, "true")]
    assert "n is INTEGER there and VARCHAR here" in weir.error(write("('x', 'true')"))
    weir.text(write("(1, DATE '2024-01-01')", "replace"))
    midnight = write("(2, TIMESTAMP '2024-01-01')", "replace_partitions")
    assert "z is DATE there" in weir.error(midnight)
    weir.text(write("(3, DATE '2024-01-02')"))
    (tmp_path / "o/z=2024-01-01/part-00000.parquet").unlink()
    assert "lacks z=2024-01-01/part-00000.parquet" in weir.error("FROM 'o'")
    (tmp_path / "o/z=2024-01-01").rmdir()
    assert weir.rows("SELECT n FROM 'o'") == [(3,)]


def test_parts_with_no_header_cannot_join_parts_with_one(weir):
    weir.text("COPY (SELECT 1 AS n) TO 'o/' (FORMAT csv)")
    append = "COPY (SELECT 2 AS n) TO 'o/' (FORMAT csv, APPEND, HEADER false)"
    assert "its files have a header" in weir.error(append)
    assert weir.rows("FROM 'o'") == [(1,)]


def test_appends_at_once_all_arrive(weir, tmp_path):
    commands = [weir.command(f"COPY (SELECT {n} AS n) TO 'o/' (APPEND)") for n in range(6)]
    processes = [subprocess.Popen(command, cwd=tmp_path) for command in commands]
    assert [process.wait() for process in processes] == [0] * 6
    assert weir.rows("FROM 'o' ORDER BY n") == [(n,) for n in range(6)]


@pytest.mark.parametrize("path", ["out/o/", "out/o.csv"])
def test_a_failed_or_killed_write_leaves_the_old_output(weir, tmp_path, path):
    weir.text(f"COPY (FROM range(8)) TO '{path}'")
    before = files_in(tmp_path / "out")
    weir.error(f"COPY ({FAILING}) TO '{path}'")
    assert files_in(tmp_path / "out") == before
    endless = weir.command(f"COPY (FROM range(10000000000) WHERE range % 999 = 0) TO '{path}'")
    with subprocess.Popen(endless, cwd=tmp_path) as process:
        try:
            eventually(lambda: list(tmp_path.glob("out/.*/attempt-*")))
        finally:
            process.kill()
    assert weir.rows(f"FROM '{path}'") == [(n,) for n in range(8)]
    weir.text(f"COPY (SELECT 9) TO '{path}'")
    assert rows_of(weir.table(f"FROM '{path}'")) == [(9,)]
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_inputs_and_foreign_files_are_never_replaced(weir, put, tmp_path):
    weir.text("COPY (SELECT 1 AS a) TO 'top/d/' (FORMAT csv)")
    put("other.csv", "a\n2\n")
    (tmp_path / "link").symlink_to("top/d")
    source = "FROM read_csv(['other.csv', 'top/d/*.csv'])"
    for path in ("./top/d/", "link/", "top/", "link/part-00000.csv", "other.csv"):
        assert "own input" in weir.error(f"COPY ({source}) TO '{path}'"), path
    put("mine/p=1/notes.txt", "keep")
    for mode in ("replace", "append", "replace_partitions"):
        statement = f"COPY (SELECT 1 AS n, 1 AS p) TO 'mine' (PARTITION_BY p, MODE {mode})"
        assert "p=1/notes.txt, which Weir did not write" in weir.error(statement)
    assert weir.rows(source) == [(2,), (1,)]
    put("top/d/_SUCCESS", "weir-output 2\n")
    assert "later version" in weir.error("COPY (SELECT 1) TO 'top/d/'")
