import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ledger.server import eventually, ids, ok, refusal


def test_records_fail_after_their_attempts_and_a_late_result_counts_once(server):
    server.job(2, lease_seconds=0.05, attempts=2)
    batch = ok(server.serve())
    assert ok(server.serve(wait=5)) == batch
    assert ok(server.serve(wait=5)) == []
    assert server.report("status", "failed") == ("COMPLETE", 2)
    reason = "no result came within the lease of 0.05 s, in 2 attempts"
    assert ok(server.get("/failures")) == [{"first": 0, "last": 1, "attempts": 2, "reason": reason}]
    ok(server.receive(batch))
    ok(server.receive([[0, {"n": "again"}]]))
    assert server.report("failed", "received") == (0, 2)
    assert server.written() == [0, 1]


def test_a_renewed_lease_lasts(server):
    server.job(2, lease_seconds=0.6)
    lease = server.serve().headers["Weir-Lease"]
    end = time.monotonic() + 0.9
    while time.monotonic() < end:
        assert ok(server.call("POST", "/renew", job_name="job", lease=lease)) == {"held": 2}
        assert ok(server.serve()) == []
    assert ids(ok(server.serve(1, wait=5))) == [0]
    assert ok(server.call("POST", "/renew", job_name="job", lease=lease)) == {"held": 1}


def test_asking_again_by_a_leases_name_gives_the_same_batch_even_after_a_crash(server):
    server.job(5, attempts=1)
    batch = ok(server.serve(2, lease="mine"))
    server.restart()
    assert ok(server.serve(2, lease="mine")) == batch
    assert ids(ok(server.serve(2, lease="other"))) == [2, 3]
    ok(server.call("POST", "/release", job_name="job", lease="mine"))
    assert ids(ok(server.serve())) == [0, 1, 4]


def test_a_stale_lease_fails_only_what_no_other_holds(server):
    server.job(3)
    ok(server.serve(lease="stale"))
    ok(server.call("POST", "/release", job_name="job", lease="stale"))
    ok(server.serve(2, lease="fresh"))
    ok(server.mark_errors([0, 1, 2], lease="stale"))
    assert server.report("status", "served", "failed") == ("IN_PROGRESS", 2, 1)
    ok(server.mark_errors([0], lease="fresh"))
    assert ok(server.call("POST", "/renew", job_name="job", lease="fresh")) == {"held": 1}


def test_a_mark_outside_the_input_is_named_and_the_others_count(server):
    server.job(3)
    assert "no id 3" in refusal(server.mark_errors([3, 2]), 400)
    assert "no id -1" in refusal(server.mark_errors([-1], lease="mine"), 400)
    assert ids(ok(server.serve())) == [0, 1]


def test_a_waiting_worker_hears_of_the_end(server):
    server.job(1)
    batch = ok(server.serve())
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.serve, wait=5)
        ok(server.receive(batch))
        assert ok(waiting.result(timeout=4)) == []


def test_a_late_answer_omits_only_what_its_worker_saw(server):
    server.job(6, omitted_are_done=True)
    late = ok(server.serve(2))
    ok(server.serve(2))
    ok(server.scramble(metadata={"omitted_are_done": True}, cont=True))
    ok(server.serve(100))
    ok(server.receive(late[:1]))
    assert server.report("received", "skipped") == (1, 1)
    assert ids(server.drain()) == [2, 3, 4, 5]


def test_omitting_spares_error_marks_and_partial_answers(server):
    server.job(4, omitted_are_done=True)
    batch = ok(server.serve(lease="mine"))
    ok(server.mark_errors([3]))
    ok(server.receive(batch[:1], lease="mine", partial=True))
    assert server.report("served") == (2,)
    ok(server.receive([], lease="mine"))
    assert server.report("received", "skipped", "failed", "status") == (1, 2, 1, "COMPLETE")


def test_a_batch_is_bounded_in_bytes(unstarted):
    server = unstarted.start("--max-request=4KiB")
    (server / "in.jsonl").write_text(f'"{"x" * 600}"\n' * 5)
    ok(server.scramble())
    assert [len(ok(server.serve(10**12))) for _ in range(4)] == [2, 2, 1, 0]


def test_a_late_result_takes_its_place_in_an_ordered_output(server):
    server.job(3, ordered=True, lease_seconds=0.05, attempts=1)
    batch = ok(server.serve())
    ok(server.receive(batch[::2]))
    eventually(lambda: server.report("status") == ("COMPLETE",))
    assert server.written() == [0, 2]
    server.restart()
    ok(server.receive(batch))
    assert server.written() == [0, 1, 2]
    assert not list((server / ".weir-ledger").glob("job-*"))


@pytest.mark.parametrize("seed", range(2))
def test_random_calls_agree_with_a_state_for_each_record(server, seed):
    chance = random.Random(seed)
    count, is_ordered = 120, seed % 2 == 1
    server.job(count, ordered=is_ordered)
    states = ["waiting"] * count
    written, seen = [], []

    def having(state):
        return [id for id in range(count) if states[id] == state]

    for _ in range(100):
        action = chance.choices(["serve", "send", "mark", "repair", "kill"], [8, 8, 3, 1, 0.3])[0]
        some = chance.sample(seen, min(len(seen), chance.randrange(8)))
        if action == "serve":
            size = chance.randrange(1, 9)
            served = ids(ok(server.serve(size)))
            assert served == having("waiting")[:size]
            seen += served
            for id in served:
                states[id] = "served"
        elif action == "send":
            ok(server.receive([[id, {"n": id} if id % 5 else None] for id in some]))
            for id in sorted(set(some)):
                if states[id] not in ("received", "skipped"):
                    states[id] = "received" if id % 5 else "skipped"
                    written += [id] if id % 5 else []
        elif action == "mark":
            some.append(chance.randrange(count))
            open_ids = [id for id in some if states[id] not in ("received", "skipped")]
            assert server.mark_errors(some).status_code == (200 if open_ids == some else 400)
            for id in open_ids:
                states[id] = "failed"
        elif action == "repair":
            ok(server.scramble(metadata={"ordered": is_ordered}, cont=True))
            for id in having("served") + having("failed"):
                states[id] = "waiting"
        else:
            server.restart()
        names = ("waiting", "served", "received", "skipped", "failed")
        assert server.report(*names) == tuple(map(states.count, names))
    ok(server.scramble(metadata={"ordered": is_ordered}, cont=True))
    written += ids(server.drain())
    assert server.written() == (sorted(written) if is_ordered else written)
