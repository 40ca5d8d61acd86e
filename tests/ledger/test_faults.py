"""Planchet's fourteen faults, in the order of the table in docs/ledger.md."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ledger.server import MASTER, eventually, ids, ok, refusal, weir


def test_1_a_dead_workers_records_are_served_again(server):
    server.job(3, lease_seconds=0.05)
    lost = ok(server.serve())
    assert eventually(lambda: ok(server.serve())) == lost


def test_1_a_worker_can_answer_with_no_output(server):
    server.job(4)
    server.drain(lambda record: record if record["n"] % 2 else None)
    assert server.report("status", "received", "skipped") == ("COMPLETE", 2, 2)
    assert server.written() == [1, 3]


def test_1_a_worker_that_omits_records_can_finish(server):
    server.job(9, omitted_are_done=True)
    while batch := ok(server.serve(3)):
        ok(server.receive(batch[1:2]))
    assert server.report("status", "received", "skipped") == ("COMPLETE", 3, 6)


def test_2_overwrite_truncates_once(server):
    (server / "out.jsonl").write_text('{"n": "old"}\n')
    server.job(6, overwrite=True)
    ok(server.receive(ok(server.serve(2))))
    server.restart()
    ok(server.scramble(metadata={"overwrite": True}, cont=True))
    server.drain(size=2)
    assert server.written() == list(range(6))


def test_3_object_rows_all_reach_a_new_csv_under_one_header(server):
    server.numbers(5)
    ok(server.scramble(output="out.csv"))
    server.drain(lambda record: {"n": record["n"], "word": "x"}, size=2)
    rows = list(csv.reader((server / "out.csv").read_text().splitlines()))
    assert rows == [["n", "word"]] + [[str(n), "x"] for n in range(5)]


def test_4_cleaning_away_the_output_forgets_its_results(server):
    server.job(3)
    server.drain()
    ok(server.get("/clean"))
    assert not (server / "out.jsonl").exists()
    assert server.report("status", "received") == ("IN_PROGRESS", 0)
    server.drain()
    assert server.written() == [0, 1, 2]


def test_5_a_repair_keeps_its_output(server):
    server.job(6)
    ok(server.serve(2))
    ok(server.receive(ok(server.serve(2))))
    ok(server.scramble(cont=True))
    assert ids(server.drain()) == [0, 1, 4, 5]
    assert sorted(server.written()) == list(range(6))


def test_6_errors_are_counted_end_the_job_and_are_served_by_a_repair(server):
    server.job(3)
    batch = ok(server.serve())
    ok(server.mark_errors([1]))
    ok(server.receive(batch[::2]))
    assert server.report("status", "failed", "served") == ("COMPLETE", 1, 0)
    ok(server.scramble(cont=True))
    assert server.report("status", "failed") == ("IN_PROGRESS", 0)
    assert ids(server.drain()) == [1]
    assert server.report("status", "received") == ("COMPLETE", 3)


def test_7_a_finished_job_outlives_a_restart(server):
    server.job(3)
    server.drain()
    server.restart()
    assert server.report("status", "received") == ("COMPLETE", 3)
    assert ok(server.serve()) == []
    assert "exists" in refusal(server.scramble(), 400)


def test_8_a_job_with_no_writer_breaks_neither_a_restart_nor_a_purge(server):
    server.numbers(3)
    ok(server.scramble(output=None, mode="read"))
    assert ids(ok(server.serve(2))) == [0, 1]
    server.restart()
    assert ids(ok(server.serve(2))) == [2]
    ok(server.get("/purge", output=True))
    assert server.report() == {}
    assert (server / "in.jsonl").exists()


def test_9_repeats_and_races_write_a_result_once(server):
    server.job(50)
    batch = ok(server.serve())
    with ThreadPoolExecutor(8) as pool:
        for answer in pool.map(lambda i: server.receive(batch * 2, overwrite=i % 2 == 0), range(8)):
            ok(answer)
    assert server.written() == list(range(50))


def test_9_a_restart_cuts_off_what_was_written_but_not_acknowledged(server):
    server.job(4)
    ok(server.receive(ok(server.serve(2))))
    unanswered = ok(server.serve(2))
    server.kill()
    with (server / "out.jsonl").open("a") as output:
        output.write('{"n": 2}\n{"n"')
    server.restart()
    assert server.written() == [0, 1]
    assert "cut 13 bytes off out.jsonl" in server.log.read_text()
    ok(server.receive(unanswered))
    assert server.written() == [0, 1, 2, 3]


@pytest.mark.parametrize("restarts", [False, True])
def test_10_an_edited_input_is_noticed_though_its_size_and_time_are_the_same(server, restarts):
    server.job(4)
    ok(server.receive(ok(server.serve(2))))
    path = server / "in.jsonl"
    original, times = path.read_text(), path.stat()
    path.write_text(original.replace("3", "7"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    if restarts:
        server.restart()
    assert "has changed" in refusal(server.serve(), 409)
    assert "has changed" in refusal(server.scramble(cont=True), 409)
    assert "has changed" in server.report()["problem"]
    path.write_text(original)
    server.drain()
    assert server.written() == [0, 1, 2, 3]


def test_11_the_size_limit_counts_every_byte(server):
    server.job(1)
    ok(server.serve())
    assert "16 MiB" in refusal(server.receive([[0, {"text": "x" * (20 << 20)}]]), 413)
    assert server.report("received", "served") == (0, 1)


def test_12_paths_stay_inside_the_root(server, tmp_path):
    server.numbers(1)
    outside = tmp_path / "outside.jsonl"
    outside.write_text("{}\n")
    (server / "link.jsonl").symlink_to(outside)
    (server / "relative.jsonl").symlink_to("../outside.jsonl")
    (server / "up").symlink_to("..")
    for path in [
        str(outside),
        "../outside.jsonl",
        f"{server.root}/../outside.jsonl",
        "link.jsonl",
        "relative.jsonl",
        "up/outside.jsonl",
    ]:
        assert "leads outside" in refusal(server.scramble(input=path), 400)
        answer = server.scramble(output=path, metadata={"overwrite": True})
        assert "leads outside" in refusal(answer, 400)
    (server / "dangling.jsonl").symlink_to("../new.jsonl")
    for path in ["dangling.jsonl", "up/new.jsonl", "made/../../new.jsonl"]:
        assert "leads outside" in refusal(server.scramble(output=path), 400)
    assert outside.read_text() == "{}\n"
    assert not (tmp_path / "new.jsonl").exists()


def test_12_any_address_but_loopback_needs_a_token(tmp_path):
    done = weir("ledger", "--root", tmp_path, "--listen", "0.0.0.0:0")
    assert done.returncode == 2
    assert "needs a token" in done.stderr


def test_13_tokens_guard_every_change_and_are_never_shown(unstarted):
    server = unstarted.start(env={"WEIR_MASTER_TOKEN": MASTER})
    server.numbers(2)
    token = "the-token-of-the-job"
    ok(server.scramble(token=token))
    for wrong in ({}, {"token": "guess"}, {"token": None}):
        for answer in [
            server.get("/delete", **wrong),
            server.get("/clean", **wrong),
            server.get("/purge", **wrong),
            server.scramble(clean_start=True, **wrong),
            server.scramble(cont=True, **wrong),
            server.serve(**wrong),
            server.receive([], **wrong),
            server.mark_errors([0], **wrong),
        ]:
            assert "token" in refusal(answer, 403)
    refusal(server.scramble("thief", force_overwrite=True), 400)
    ok(server.get("/clean", token=token))
    refusal(server.serve(), 403)
    assert ids(ok(server.serve(1, headers={"Authorization": f"Bearer {token}"}))) == [0]
    assert ids(ok(server.serve(1, token=MASTER))) == [1]
    shown = server.stop().encode()
    shown += b"".join(path.read_bytes() for path in (server / ".weir-ledger").iterdir())
    assert token.encode() not in shown
    assert MASTER.encode() not in shown


def test_13_a_purge_spares_what_the_caller_cannot_open(server):
    server.numbers(1)
    ok(server.scramble("guarded", output="guarded.jsonl", token="secret"))
    ok(server.scramble("open", output="open.jsonl"))
    ok(server.get("/purge", output=True, token=None))
    assert [job["name"] for job in ok(server.get("/jobs"))] == ["guarded"]
    assert sorted(path.name for path in server.root.glob("*.jsonl")) == [
        "guarded.jsonl",
        "in.jsonl",
    ]


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_14_the_ledger_stays_small_and_a_restart_reads_only_what_is_left(server, name):
    count, word = 120_000, "w" * 150
    with (server / name).open("w") as file:
        file.write("n,word\n" if name == "in.csv" else "")
        row = '{},"{}"\n' if name == "in.csv" else '["{}","{}"]\n'
        file.writelines(row.format(n, word) for n in range(count))
    ok(server.scramble(input=name))
    done = 0
    while done < count - 30_000:
        batch = ok(server.serve(15_000))
        ok(server.receive([[id, []] for id in ids(batch)]))
        done += len(batch)
    server.stop()
    assert server.state_size() < 32 << 10
    server.restart()
    assert ok(server.serve(1)) == [[done, [str(done), word]]]
    assert server.bytes_read() < (server / name).stat().st_size / 5
