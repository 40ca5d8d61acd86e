import json

import pytest

from tests.ledger.server import ids, ok, refusal, weir


def test_a_job_from_start_to_end(server):
    (server / "in.csv").write_text("a,b\na0,b0\na1,b1\na2,b2\n")
    assert server.report() == {}
    paths = {"input": str(server / "in.csv"), "output": str(server / "new/folder/out.csv")}
    answer = server.scramble(**paths, metadata={"chunk_size": 100}, clean_start=False, cont=False)
    assert ok(answer) is None
    batch = ok(server.serve(2))
    assert batch == [[0, ["a0", "b0"]], [1, ["a1", "b1"]]]
    assert server.report("served", "received", "status") == (2, 0, "IN_PROGRESS")
    assert ok(server.receive(batch)) is None
    server.drain()
    assert server.report("served", "received", "status") == (0, 3, "COMPLETE")
    assert ok(server.get("/health")) == {
        "Redis status": "Online",
        "Number of jobs": 1,
        "Number of finished jobs": 1,
    }
    assert ok(server.get("/delete")) is None
    assert ok(server.get("/delete")) is None
    assert server.report() == {}
    assert (server / "new/folder/out.csv").read_text() == "a0,b0\na1,b1\na2,b2\n"


def test_each_mistake_in_a_new_job_is_named(server):
    server.job(1)
    for answer, words in [
        (server.scramble("b", input="missing.jsonl"), "missing.jsonl: No such file"),
        (server.scramble("b"), "belongs to the job job"),
        (server.scramble("b", output="./sub/../out.jsonl"), "belongs to the job job"),
        (server.scramble(), "cont=true"),
        (server.scramble("b", output="in.jsonl"), "own input"),
        (server.scramble("b", reader_name="XmlReader"), "no reader XmlReader"),
        (server.scramble("b", output="out.xyz"), "cannot tell the format of out.xyz"),
        (server.scramble("b", input=None, reader_name="CsvReader"), "no input_file_path"),
        (server.scramble("b", mode="both"), "no mode both"),
        (server.scramble("b", metadata={"orderd": True}), "did you mean ordered"),
        (server.scramble("b", metadata={"attempts": 0}), "attempts: it must be"),
        (server.scramble("b", metadata={"lease_seconds": -1}), "lease_seconds: it must be"),
        (server.scramble("b", output="b.csv", metadata={"writer_options": {"x": 1}}), "option x"),
        (server.scramble("a\nb"), "control characters"),
        (server.scramble(output="other.jsonl", cont=True), "exists with another output"),
    ]:
        assert words in refusal(answer, 400)
    assert [job["name"] for job in ok(server.get("/jobs"))] == ["job"]


def test_each_mistake_in_a_call_is_named_and_stores_nothing(server):
    server.job(3)
    ok(server.serve(2))

    def send(body):
        return server.call("POST", "/receive", data=body, job_name="job", overwrite=False)

    for answer, status, words in [
        (server.serve(job="other"), 400, "no job other"),
        (server.receive([], job="other"), 400, "no job other"),
        (server.mark_errors([], job="other"), 400, "no job other"),
        (server.get("/clean", job="other"), 400, "no job other"),
        (server.call("POST", "/serve"), 422, "job_name"),
        (server.call("POST", "/receive", [], job_name="job"), 422, "overwrite"),
        (server.serve(0), 422, "batch_size"),
        (server.serve("many"), 422, "batch_size"),
        (server.get("/clean", output="perhaps"), 422, "true or false"),
        (server.get("/serve"), 405, "POST"),
        (server.get("/mark_errors"), 404, "/mark-errors"),
        (server.receive([[0, {}], [2, {}]]), 400, "id 2 of the job job was never served"),
        (server.receive([[0, {}], [1.5, {}]]), 422, "item 1"),
        (server.receive([["0", {}]]), 422, "item 0"),
        (server.receive({"0": {}}), 422, "no array"),
        (server.mark_errors([0, "1"]), 422, "item 1"),
        (send(b'[[0, {"a": "\xff"}]]'), 422, "UTF-8"),
        (send("[[0, " + "[" * 100_000 + "]" * 100_000 + "]]"), 422, "200 levels"),
    ]:
        assert words in refusal(answer, status)
    broken = ["", "[", "[[0,{}]] x", "[[0,{}]],[]", "[[0,{}],]", "[[0,{}]]]", "]["]
    values = ["01", "1.", "1e", "-", "+1", "tru", '"\\x"', '"\n"', "{1:2}", '{"a"}', "[1 2]", "[}"]
    for body in broken + [f"[[0,{value}]]" for value in values]:
        refusal(send(body), 422)
    assert server.report("served", "received", "failed") == (2, 0, 0)
    assert server.lines() == []


def test_a_reading_job_serves_each_record_once_until_a_repair(server):
    server.numbers(3)
    metadata = {"lease_seconds": 0.01}
    ok(server.scramble(mode="read", metadata=metadata))
    batch = ok(server.serve(2))
    assert "only reads" in refusal(server.receive(batch), 400)
    assert "no writer" in refusal(server.get("/clean"), 400)
    assert ids(ok(server.serve())) == [2]
    assert ok(server.serve()) == []
    assert server.report("served", "status") == (3, "COMPLETE")
    assert not (server / "out.jsonl").exists()
    ok(server.scramble(mode="read", metadata=metadata, cont=True))
    assert ids(ok(server.serve())) == [0, 1, 2]


def test_a_writing_job_takes_any_ids_and_drops_only_a_repeated_receipt(server):
    ok(server.scramble(input=None, mode="write"))
    assert "only writes" in refusal(server.serve(), 400)
    ok(server.receive([[7, {"n": 1}], [7, {"n": 2}]]))
    ok(server.receive([[-7, {"n": 3}]], receipt="a"))
    server.restart()
    ok(server.receive([[-7, {"n": 3}]], receipt="a"))
    ok(server.mark_errors([5]))
    assert server.written() == [1, 2, 3]
    assert server.report("received", "failed", "total") == (3, 1, None)


def test_error_marks(server):
    server.job(8)
    batch = ok(server.serve(3))
    ok(server.receive(batch[1:2]))
    assert "id 1 is done" in refusal(server.mark_errors([0, 1]), 400)
    ok(server.mark_errors([[5, "too long: " + "é" * 600]]))
    assert ids(ok(server.serve())) == [3, 4, 6, 7]
    assert [(each["first"], each["reason"][:11]) for each in ok(server.get("/failures"))] == [
        (0, "a worker ma"),
        (5, "too long: é"),
    ]
    ok(server.receive(batch))
    assert server.report("received", "failed") == (3, 1)
    assert server.written() == [1, 0, 2]


@pytest.mark.parametrize(("overwrite", "expected"), [(False, [0, 1, 0, 1]), (True, [0, 1])])
def test_a_clean_start_keeps_the_output_unless_told(server, overwrite, expected):
    server.job(2)
    server.drain()
    ok(server.scramble(clean_start="true", metadata={"overwrite": overwrite}))
    assert server.report("received") == (0,)
    server.drain()
    assert server.written() == expected


def test_a_batch_of_a_replaced_job_is_refused_and_a_repeated_replacement_is_not_made(server):
    server.job(2)
    old = server.serve()
    ok(server.scramble(clean_start=True, receipt="once"))
    batch = ok(server.serve())
    assert "replaced" in refusal(server.receive(ok(old), job_id=old.headers["Weir-Job-Id"]), 409)
    ok(server.receive(batch))
    ok(server.scramble(clean_start=True, receipt="once"))
    assert server.report("received") == (2,)


def test_an_output_passes_to_another_job_by_force_or_after_a_clean(server):
    server.job(2)
    batch = ok(server.serve())
    ok(server.receive(batch[:1]))
    ok(server.scramble("second", force_overwrite=True))
    assert "taken over" in refusal(server.receive(batch), 409)
    server.drain(job="second")
    ok(server.get("/clean"))
    assert server.written() == [0, 0, 1]
    ok(server.get("/clean", job="second", output=False))
    ok(server.scramble("third"))
    assert server.written() == [0, 0, 1]


def test_any_name_is_only_text(server):
    name = "a&b=c #\"'); DROP TABLE jobs;-- ../é"
    server.numbers(1)
    ok(server.scramble(name))
    ok(server.mark_errors([[0, "red \x1b[31m"]], job=name))
    assert server.report("name", job=name) == (name,)
    shown = weir("ledger", "status", name, "--url", server.url).stdout
    assert name in shown
    assert shown.endswith("failed 0: red  [31m\n")


def test_status_shows_counts_rate_and_time_left(server):
    server.job(1000)
    ok(server.receive([[0, None], *ok(server.serve(10))[1:8]]))
    ok(server.mark_errors([8]))
    done = weir("ledger", "status", env={"WEIR_LEDGER_URL": server.url})
    header, row = (line.split() for line in done.stdout.splitlines())
    assert dict(zip(header[:8], row, strict=False)) == json.loads(
        '{"JOB": "job", "STATE": "running", "TOTAL": "1000", "RECEIVED": "7", "SKIPPED": "1",'
        ' "FAILED": "1", "SERVED": "1", "WAITING": "990"}'
    )
    assert header[8:] == ["RATE", "LEFT"]
    assert row[8].endswith("/s")
    assert row[9].endswith(("s", "m"))
    rate, seconds = server.report("rate", "seconds_left")
    assert seconds == pytest.approx(991 / rate, abs=0.2, rel=0.01)
    assert "no job other" in weir("ledger", "status", "other", "--url", server.url).stderr


def test_jobs_chain_only_once_the_other_has_finished(server):
    server.job(3, ordered=True)
    assert "output of the job job" in refusal(server.scramble("b", "out.jsonl", "b.jsonl"), 400)
    answer = server.scramble("log", None, "in.jsonl", {"overwrite": True})
    assert "input of the job job" in refusal(answer, 400)
    assert len(server.drain()) == 3
    ok(server.scramble("b", "out.jsonl", "b.jsonl"))
    assert server.report("total", job="b") == (3,)
