"""`weir sql` as a command: its input, output, flags and exit status."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

import pyarrow.parquet as pq
import pytest

from tests.cluster.waiting import eventually


def on_terminal(weir, query, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    output = b""
    with subprocess.Popen(
        weir.command(query), stdout=theirs, cwd=weir.folder, env=weir.environment
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):  # A terminal has no other end of file.
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode().splitlines()


def test_a_pipe_gets_csv(weir):
    assert weir.run("SELECT 1 AS a, 'x,y' AS b, NULL AS c").stdout == 'a,b,c\n1,"x,y",\n'


def test_an_empty_result_has_its_header(weir):
    assert weir.text("SELECT 1 AS a WHERE false") == "a\n"


def test_json_lines(weir):
    assert weir.text("SELECT [1] AS a, 'x' AS b", "--format=jsonl") == '{"a":[1],"b":"x"}\n'


def test_a_terminal_gets_an_aligned_table(weir):
    query = "FROM (VALUES ('日本', 5), (E'a\\n\\033[', 1234), ('e\u0301', NULL)) t(word, n)"
    assert on_terminal(weir, query, 80) == [
        "word         n",
        "────────  ────",
        "日本         5",
        r"a\n\x1b[  1234",
        "e\u0301         NULL",
        "(3 rows)",
    ]


def test_a_table_fits_the_terminal(weir):
    query = "SELECT repeat('x', 99) AS a, 12345 AS b, repeat('y', 99) AS c"
    assert on_terminal(weir, query, 30)[2:] == [
        "x" * 22 + "…  12345",
        "(1 row; 3 columns, 2 shown)",
    ]


def test_a_long_table_is_cut_short_and_counted(weir):
    lines = weir.text("FROM range(100000)", "--format=table", "--max-rows=2").split()
    assert lines[2:] == ["0", "1", "(100000", "rows,", "2", "shown)"]


@pytest.mark.parametrize(
    "query", ["FROM range(300000)", "SELECT unnest(list(range ORDER BY range)) FROM range(300000)"]
)
def test_a_pipe_takes_more_than_the_result_limit(weir, query):
    numbers = weir.text(query, "--max-result-size=512K").splitlines()[1:]
    assert numbers == [str(i) for i in range(300000)]


def test_a_query_that_fails_late_prints_no_rows(weir):
    done = weir.run(
        "SELECT (CASE WHEN range = 99999 THEN 'x' ELSE '1' END)::INT FROM range(100000)"
    )
    assert (done.returncode, done.stdout) == (1, "")


def start(weir, *words):
    scratch = weir.folder / "scratch"
    scratch.mkdir()
    command = weir.command(*words, f"--scratch={scratch}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=weir.folder, env=weir.environment, **pipes), scratch


def test_a_reader_that_leaves_ends_it_quietly(weir):
    process, scratch = start(weir, "FROM range(1000000)")
    with process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert list(scratch.iterdir()) == []


def test_a_full_disk_is_an_error(weir):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            weir.command("SELECT 1"), stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_an_interrupt_leaves_no_output(weir):
    (weir.folder / "out").mkdir()
    process, scratch = start(weir, "FROM range(1e15) WHERE range % 7 = 9", "--output=out/parts/")
    with process:
        eventually(lambda: any((weir.folder / "out").iterdir()))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    assert list((weir.folder / "out").iterdir()) == list(scratch.iterdir()) == []


def test_the_query_may_come_from_a_file_or_start_with_a_comment(weir):
    (weir.folder / "q.sql").write_text("\ufeffSELECT 1 AS a;\nSELECT 2 AS b;\n")
    assert weir.run("--file", "q.sql").stdout == "a\n1\nb\n2\n"
    assert weir.run("-- one\nSELECT 1 AS a").stdout == "a\n1\n"
    assert weir.run("--file=absent.sql").returncode == 1


def test_statements_see_the_files_of_earlier_ones(weir):
    script = """COPY (SELECT 1 AS a, 2 AS a) TO 'a.txt' (FORMAT csv, DELIMITER '|', HEADER);
        FROM read_csv('a.txt', delim = '|')"""
    assert weir.text(script) == "a,a_1\n1,2\n"
    assert (weir.folder / "a.txt").read_text() == "a|a_1\n1|2\n"


def test_reading_with_options(weir):
    (weir.folder / "a.csv").write_text("1,\\N\n")
    (weir.folder / "b.csv").write_text("2,5\n")
    files = r"['a.csv', 'b.csv'], header => false, nullstr := '\N'"
    assert weir.text(f"FROM read_csv({files})") == "column0,column1\n1,\n2,5\n"
    declared = "columns = {'x': 'DECIMAL(3, 1)', 'y': 'TEXT'}"
    assert weir.text(f"FROM read_csv({files}, {declared})") == 'x,y\n1.0,\n2.0,"5"\n'


def test_a_file_is_known_by_its_stem(weir):
    (weir.folder / "pets.csv").write_text("name\nRex\n")
    assert weir.text("SELECT pets.name FROM pets.csv") == "name\nRex\n"


def test_describe(weir):
    assert weir.text("DESCRIBE SELECT 1.5 AS a, ['x'] AS b").splitlines() == [
        'column_name,column_type,"null",key,default,extra',
        'a,"DECIMAL(2,1)",YES,,,',
        "b,VARCHAR[],YES,,,",
    ]


def test_output_to_one_file(weir):
    assert weir.text("FROM range(3)", "--output=a.parquet") == ""
    assert pq.read_table(weir.folder / "a.parquet").to_pydict() == {"range": [0, 1, 2]}


def test_output_modes(weir):
    flags = ["--output=out/", "--partition-by=day"]
    weir.text("FROM (VALUES (1, 'old'), (2, 'old')) t(day, v)", *flags)
    weir.text("SELECT 2 AS day, 'new' AS v", *flags, "--mode=replace_partitions")
    weir.text("COPY (SELECT 1 AS day, 'more' AS v) TO 'out' (PARTITION_BY (day), APPEND)")
    assert weir.rows("SELECT day, v FROM 'out' ORDER BY ALL") == [
        (1, "more"),
        (1, "old"),
        (2, "new"),
    ]


def test_printing_from_workers(weir, workers):
    query = "SELECT range % 2 AS odd, count(*) AS n FROM range(1001) GROUP BY 1 ORDER BY 1"
    assert weir.text(query, workers) == "odd,n\n0,501\n1,500\n"


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["SELECT", "1"],
        ["SELECT 1", "--file=q"],
        ["SELECT 1", "--format=xml"],
        ["SELECT 1", "--mode=append"],
        ["SELECT 1", "--output=a/", "--mode=merge"],
        ["SELECT 1", "--slots=0"],
        ["SELECT 1", "--nope"],
    ],
)
def test_wrong_usage(weir, words):
    done = weir.run(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Usage: weir sql" in done.stderr
