import csv
import datetime
import decimal
import gzip
import io
import json
import random
import resource
import signal
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.ledger.server import ids, ok, refusal, weir
from tests.sql.weir_cli import BIN, WEIR


def send_text(server, body):
    return server.call("POST", "/receive", data=body, job_name="job", overwrite=False)


def test_json_keeps_its_spelling_both_ways(server):
    lines = [
        '{"z":"007","a":123456789012345678901234567890123456789012,"f":1.10,"e":1E400}',
        '{"é":"\\u00e9 😀 \u2028","half":"\\ud800","a":1,"a":2}',
        "[[], {}, -0, NaN]",
        '"text"',
        "5",
    ]
    text = "\n".join(lines) + "\n"
    (server / "in.jsonl").write_text(text)
    ok(server.scramble())
    ok(send_text(server, server.serve().content))
    assert (server / "out.jsonl").read_text() == text


def test_an_indented_result_becomes_one_line(server):
    server.job(1)
    ok(server.serve())
    ok(send_text(server, json.dumps([[0, {"a": [1, "b c\n"]}]], indent=2)))
    assert (server / "out.jsonl").read_text() == '{"a":[1,"b c\\n"]}\n'


def test_ids_are_lines_and_a_bad_line_is_a_listed_failure(server):
    (server / "in.jsonl").write_bytes(b'\xef\xbb\xbf{"n":0}\r\n\n{"n":\n1,2\n"\xff"\n  \n{"n":6}')
    ok(server.scramble())
    assert server.drain(size=1) == [[0, {"n": 0}], [6, {"n": 6}]]
    assert server.report("status", "skipped", "failed") == ("COMPLETE", 2, 3)
    first, second = ok(server.get("/failures"))
    assert (first["first"], first["last"], second["first"]) == (2, 3, 4)
    assert "not valid JSON" in first["reason"]
    assert "not UTF-8" in second["reason"]


def test_csv_cells_stay_as_they_are_written(server):
    rows = [["007", "1.10", "NA", ""], ["9" * 30, "a,b", 'say "hi"', "two\nlines é"]]
    rows += [["null", " x ", "=1+1", "true"]]
    with (server / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["a", "b", "c", "d"], *rows])
    ok(server.scramble(input="in.csv", output="out.csv"))
    assert [record for _, record in server.drain()] == rows
    assert list(csv.reader(io.StringIO((server / "out.csv").read_text()))) == rows


def test_other_forms_of_input_give_the_same_records(server):
    text = "n,word\n007,é\n8,b\n"
    records = [{"n": "007", "word": "é"}, {"n": "8", "word": "b"}]
    lines = "".join(json.dumps(record) + "\n" for record in records)
    forms = {
        "semicolons.csv": (text.replace(",", ";").encode(), {}),
        "windows.csv": (text.replace("\n", "\r\n").encode("utf-8-sig"), {}),
        "mac.csv": (text.replace("\n", "\r").encode(), {}),
        "tabs.tsv": (text.replace(",", "\t").encode(), {}),
        "latin.csv": (text.encode("latin-1"), {"encoding": "latin-1"}),
        "packed.csv.gz": (gzip.compress(text.encode()), {}),
        "packed.jsonl.gz": (gzip.compress(lines.encode()), {}),
        "wide.jsonl": (lines.encode("utf-16"), {"encoding": "utf-16"}),
        "array.json": (json.dumps(records, indent=1).encode(), {}),
    }
    for name, (content, options) in forms.items():
        (server / name).write_bytes(content)
        ok(server.scramble(name, name, None, {"objects": True, "reader_options": options}))
    server.restart()
    for name in forms:
        assert ok(server.serve(job=name)) == [[0, records[0]], [1, records[1]]], name
    ok(server.get("/purge"))
    assert not list((server / ".weir-ledger").glob("job-*"))


def test_an_input_that_cannot_be_read_is_refused_at_once(server):
    for name, content, words in [
        ("ragged.csv", b"a,b\n1,2\n3,4,5\n6,7\n", "ragged.csv:3"),
        ("latin.csv", b"a,b\n\xe9,2\n", "not UTF-8"),
        ("indented.jsonl", b'{\n "a": 1\n}\n', "name the reader json"),
        ("wide.jsonl", '{"a":1}\n'.encode("utf-16"), "utf-16"),
        ("cut.parquet", b"PAR1", "cut.parquet"),
        ("cut.jsonl.gz", gzip.compress(b"{}\n" * 100)[:-12], "cut.jsonl.gz"),
    ]:
        (server / name).write_bytes(content)
        assert words in refusal(server.scramble(input=name), 400)
    assert not (server / "out.jsonl").exists()


def test_an_empty_input_is_a_complete_job(server):
    for name, content in [("a.jsonl", ""), ("b.csv", ""), ("c.csv", "a,b\n")]:
        (server / name).write_text(content)
        ok(server.scramble(name, name, f"{name}.parquet"))
        assert server.report("status", "total", job=name) == ("COMPLETE", 0)
        assert pq.read_table(server / f"{name}.parquet").num_rows == 0


def test_parquet_is_served_as_objects_from_any_row_group(server):
    count = 30_000
    table = pa.table(
        {
            "n": pa.array([2**62 + n for n in range(count)]),
            "kind": pa.array(["007", None] * (count // 2)).dictionary_encode(),
            "day": [datetime.date(2024, 1, 31)] * count,
            "price": [decimal.Decimal("1.10")] * count,
            "tags": [[{"a": 1}]] * count,
        }
    )
    pq.write_table(table, server / "in.parquet", row_group_size=7000)
    ok(server.scramble(input="in.parquet"))
    assert server.serve(1).text == (
        f'[[0,{{"n":{2**62},"kind":"007","day":"2024-01-31","price":1.10,"tags":[{{"a":1}}]}}]]'
    )
    ok(server.receive([[id, {"n": row["n"]}] for id, row in ok(server.serve(15_000))]))
    server.restart()
    ok(server.scramble(input="in.parquet", cont=True))
    server.drain(lambda row: {"n": row["n"]}, size=4000)
    assert sorted(server.written()) == table["n"].to_pylist()


def test_a_large_csv_with_line_breaks_in_its_cells_is_cut_between_rows(server):
    rows = [[str(n), f'a\n{n},"b"\r\n' * (n % 40)] for n in range(12_000)]
    with (server / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["n", "text"], *rows])
    assert (server / "in.csv").stat().st_size > 3 << 20
    ok(server.scramble(input="in.csv"))
    assert server.drain(lambda row: None, size=2500) == [list(pair) for pair in enumerate(rows)]


def test_a_program_can_add_a_format_and_another_keeps_its_jobs(unstarted):
    unstarted.program = with_digits = BIN / "tests/ledger/with_digits"
    server = unstarted.start()
    (server / "in.digits").write_text("0123")
    ok(server.scramble(input="in.digits", output="out.digits", reader_name="DigitsReader"))
    assert ok(server.serve(1)) == [[0, {"digit": 0}]]
    server.program = WEIR
    assert "no reader DigitsReader" in server.restart().report()["problem"]
    server.program = with_digits
    server.restart().drain(lambda row: 2 * row["digit"])
    ok(server.receive([[0, 9]]))
    assert (server / "out.digits").read_text() == "9246"


def test_csv_output_keeps_numbers_bare_and_places_keys_by_name(server):
    server.numbers(4)
    ok(server.scramble(output="out.csv"))
    ok(server.serve())
    ok(send_text(server, '[[0,{"a":1.10,"b":"x"}],[1,{"c":[1,2],"a":100000000000000000001}]]'))
    server.restart()
    assert 'key "d"' in refusal(server.receive([[2, {"a": 1}], [3, {"d": 1}]]), 400)
    assert "makes 1 cells" in refusal(server.receive([[2, [1]]]), 400)
    ok(server.receive([[2, {"c": True, "b": ""}], [3, [None, "12", -1]]]))
    assert (server / "out.csv").read_text() == (
        'a,b,c\n1.10,x,\n100000000000000000001,,"[1,2]"\n,"",true\n,"12",-1\n'
    )


def test_appending_follows_the_header_that_is_there(server):
    server.numbers(1)
    (server / "out.csv").write_text("word,n\nold,9")
    for metadata in ({"columns": ["word", "n", "more"]}, {"id_key": "n"}):
        assert "set overwrite" in refusal(server.scramble(output="out.csv", metadata=metadata), 400)
    ok(server.scramble(output="out.csv", metadata={"writer_options": {"escape_formulas": True}}))
    server.drain(lambda record: record | {"word": "=A1"})
    assert (server / "out.csv").read_text() == 'word,n\nold,9\n"\'=A1",0\n'


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.jsonl.gz", "out.parquet"])
def test_output_can_carry_the_ids_in_input_order(server, name):
    server.numbers(300)
    ok(server.scramble(output=name, metadata={"ordered": True, "id_key": "id"}))
    pairs = ok(server.serve(300))
    random.Random(1).shuffle(pairs)
    assert "id_key" in refusal(server.receive([[0, {"id": 1}]]), 400)
    for start in range(0, 300, 50):
        ok(server.receive(pairs[start : start + 50]))
    done = weir("sql", f"FROM '{server / name}'")
    assert done.stdout == "id,n\n" + "".join(f"{n},{n}\n" for n in range(300))


def test_an_output_that_something_else_changed_is_left_alone(server):
    server.job(4)
    batch = ok(server.serve())
    ok(server.receive(batch[:2]))
    path = server / "out.jsonl"
    original = path.read_text()
    server.stop()
    path.write_text(original + "mine\n")
    server.restart()
    for content in [original + "mine\n", original[:-3], original.replace("1", "7")]:
        assert "changed by something else" in refusal(server.receive(batch), 409)
        path.write_text(content)
        assert "changed by something else" in refusal(server.receive(batch), 409)
        assert path.read_text() == content
    path.unlink()
    assert "is gone" in refusal(server.receive(batch), 409)
    path.write_text(original)
    ok(server.receive(batch))
    assert server.written() == [0, 1, 2, 3]


def test_a_write_that_fails_is_undone_and_can_be_repeated(unstarted):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))

    server = unstarted.start(preexec_fn=limit_file_size)
    server.job(2)
    ok(server.receive(ok(server.serve())[:1]))
    large = [[1, {"n": 1, "text": "x" * (2 << 20)}]]
    assert "File too large" in refusal(server.receive(large), 409)
    assert server.written() == [0]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    ok(server.receive(large))
    assert server.written() == [0, 1]


def test_a_root_can_move(server, tmp_path):
    server.numbers(2)
    ok(server.scramble(input=str(server / "in.jsonl"), output=str(server / "out.jsonl")))
    ok(server.receive(ok(server.serve(1))))
    server.kill()
    server.root = server.root.rename(tmp_path / "moved")
    assert ids(server.restart().drain()) == [1]
    assert server.written() == [0, 1]


def test_a_ledger_in_use_or_of_a_later_version_is_refused(server):
    command = ("ledger", "--root", server.root, "--listen", "127.0.0.1:0")
    assert "another ledger is using" in weir(*command).stderr
    server.stop()
    database = sqlite3.connect(server / ".weir-ledger/ledger.sqlite")
    assert database.execute("PRAGMA user_version").fetchone() == (1,)
    database.execute("PRAGMA user_version = 2")
    database.close()
    assert "has format version 2" in weir(*command).stderr


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("name", "before"), [("out.jsonl", '{"n":-1}'), ("out.csv", "n\n-1\n")])
def test_clean_and_purge_keep_the_rows_from_before_the_job(server, name, before, ordered):
    server.numbers(2)
    (server / name).write_text(before)
    ok(server.scramble(output=name, metadata={"ordered": ordered}))
    server.drain()
    after = (server / name).read_text()
    ok(server.get("/clean"))
    assert (server / name).read_text() == before
    server.restart()
    assert ids(server.drain()) == [0, 1]
    assert (server / name).read_text() == after != before
    ok(server.get("/purge", output=True))
    assert (server / name).read_text() == before
    assert server.report() == {}


def test_an_appended_file_that_changed_is_not_cut_back(server):
    (server / "out.jsonl").write_text('{"n":-1}\n')
    server.job(1)
    server.drain()
    with (server / "out.jsonl").open("a") as output:
        output.write('{"n":7}\n')
    for route in ("/clean", "/purge"):
        assert "changed by something else" in refusal(server.get(route, output=True), 409)
    assert server.written() == [-1, 0, 7]
    (server / "out.jsonl").unlink()
    ok(server.get("/clean"))
    server.drain()
    assert server.written() == [0]
