"""Lost and damaged work is done again, and no more of it than is needed."""

import math
import time
from contextlib import closing

import pytest

from tests.cluster.damage import DAMAGES, flip_bit, remove
from tests.cluster.job import Gate, at_key, once, order
from tests.cluster.model import CUE_KEYS, KEYS
from tests.cluster.proxy import Proxy
from tests.cluster.waiting import eventually
from tests.cluster.worker import Worker

CACHE_LEVELS = {"objects": 0, "serialized": 1, "compressed": 2, "disk": 3}


def test_a_death_in_mid_shuffle_reruns_only_its_maps_and_the_unfinished_reducer(three):
    gate = Gate(at_key(0))
    job = three.start("cue=map repartition=7 cue=reduce write=out", reduce=gate)
    victim = three.worker_of(gate.wait())
    eventually(lambda: len(three.staged("attempt-*[0-9]")) == 6)
    victim.kill()
    gate.open()
    job.check()
    assert job.repeated("map") == job.keys("map", victim).keys() != CUE_KEYS
    assert job.repeated("reduce") == {0}
    assert job.report()["counters"] == {"map": KEYS, "reduce": KEYS}
    assert job.errors().startswith(f"weir: lost worker {victim.address}: ")


def test_recomputation_walks_back_through_several_shuffles(three):
    gate = Gate()
    job = three.start(
        "cue=a spread reduce cue=b join group cue=c spread reduce cue=d sort print", d=gate
    )
    victim = three.worker_of(gate.wait())
    lost = {name: job.keys(name, victim).keys() for name in "abc"}
    victim.kill()
    gate.open()
    job.check()
    assert {name: job.repeated(name) for name in "abc"} == lost
    assert all(lost.values())


def test_recomputation_stops_at_a_surviving_cache(three):
    # This worker is away while the cache is made, and dies with later work on it.
    late = three.workers[2]
    others, last = Gate(lambda cue: cue.parent not in late.pids), Gate()
    job = three.start(
        "ask=leave cue=source reduce cache=1 count ask=back cue=read reduce cue=last print",
        leave=lambda cue: late.kill(),
        back=lambda cue: late.start(),
        read=others,
        last=last,
    )
    eventually(lambda: job.keys("read", late))
    others.open()
    last.wait(tasks=3)
    late.kill()
    last.open()
    job.check()
    assert job.repeated("read")
    assert job.repeated("source") == set()


@pytest.mark.parametrize("level", CACHE_LEVELS)
def test_lost_cache_blocks_are_recomputed(three, level):
    victim = three.workers[0]
    steps = f"cue=source spread cache={CACHE_LEVELS[level]} count ask=between reduce print"
    job = three.start(steps, between=lambda cue: victim.kill())
    job.check()
    assert job.repeated("source") == job.keys("source", victim).keys() != set()


def test_a_cache_in_a_crashed_executor_is_recomputed(anywhere):
    steps = "cue=source cache=1 count cue=read reduce print"
    job = anywhere.start(steps, read=order("crash", once(at_key(0))))
    job.check()
    assert 0 in job.repeated("source")


def test_a_later_job_rebuilds_the_lost_pieces_of_a_shuffle(three):
    victim = three.workers[0]
    steps = "cue=map spread reduce print ask=between print"
    job = three.start(steps, between=lambda cue: victim.kill())
    job.check()
    first, second = job.succeed()
    assert first == second
    assert job.repeated("map") == job.keys("map", victim).keys() != set()


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_block_is_recomputed(anywhere, damage):
    steps = "cue=map spread reduce count ask=between print"
    job = anywhere.start(steps, between=lambda cue: damage(anywhere.blocks()[0]))
    job.check()
    assert 0 < len(job.repeated("map")) < len(CUE_KEYS) / 2


@pytest.mark.parametrize("damage", [flip_bit, remove])
def test_a_job_survives_damage_to_every_block(three, damage):
    def damage_all(cue):
        for block in three.blocks():
            damage(block)

    job = three.start("cue=map reduce group count ask=between print", between=damage_all)
    job.check()
    assert job.repeated("map") == CUE_KEYS


@pytest.mark.parametrize(
    "catcher", ["repartition=4 count ask=between swallow", "group count ask=between"]
)
def test_a_function_that_catches_everything_cannot_hide_lost_input(anywhere, catcher):
    steps = f"cue=map {catcher} print"
    job = anywhere.start(steps, between=lambda cue: flip_bit(anywhere.blocks()[-1]))
    job.check()
    assert job.repeated("map")


def test_a_crashed_executors_unfinished_files_go_when_the_next_one_starts(rig):
    unfinished = []

    def look_and_crash(cue):
        if cue.key == KEYS - 250:
            unfinished.append([path.name for path in rig.scratch.glob("*/*.partial")])
            return "crash" if len(unfinished) == 1 else None

    # Enough rows pass before the last cue for the second shuffle to have begun its file.
    steps = "repartition=1 cue=map spread spread spread spread repartition=1 count"
    rig.start(steps, map=look_and_crash).succeed()
    [first], [second] = unfinished
    assert first != second


def test_a_flapping_connection_costs_no_recomputation(rig):
    # Each cut falls in the middle of the data, and the third and fourth in the handshake.
    cuts = [150_000, 150_000, 0, 500, 150_000, 150_000]
    proxies = [
        rig.cleanup.enter_context(closing(Proxy(worker, lambda n: (cuts[n:] or [math.inf])[0])))
        for worker in rig.add_workers(2)
    ]
    steps = "range=400000 cue=map reduce write=out"
    job = rig.start(steps, addresses=[proxy.address for proxy in proxies])
    job.check()
    assert max(proxy.cuts for proxy in proxies) == len(cuts)
    assert [stage["attempts"] - stage["tasks"] for stage in job.report()["stages"]] == [0, 0]


def start_with_a_hidden_worker(three, steps, allowance, **rules):
    """Its peers cannot reach it. Two of three tasks stall on that: too many to get copies."""
    proxy = three.cleanup.enter_context(closing(Proxy(three.workers[0], allowance)))
    addresses = [proxy.address] + [worker.address for worker in three.workers[1:]]
    job = three.start(f"repartition=3 write=first {steps}", addresses=addresses, **rules)
    return job, f"weir: gave up worker {proxy.address}, which is cut off from another"


def test_a_worker_that_its_peers_cannot_reach_is_given_up(three):
    job, given_up = start_with_a_hidden_worker(three, "spread group write=out", lambda n: 0)
    job.check()
    [note] = job.errors().splitlines()
    assert note.startswith(given_up)


@pytest.mark.full
def test_a_worker_that_was_given_up_returns_when_no_other_is_left(three):
    def kill_the_others(cue):
        for worker in three.workers[1:]:
            worker.kill()

    def allowance(n):  # The driver must get through again.
        return 0 if three.workers[1].is_running() else math.inf

    job, given_up = start_with_a_hidden_worker(
        three, "ask=end print", allowance, end=kill_the_others
    )
    job.check()
    assert job.errors().startswith(given_up)


def pause(worker):
    worker.freeze()
    time.sleep(0.1)
    worker.thaw()


FAULTS = [Worker.kill, Worker.restart, Worker.kill_executors, Worker.drain, pause]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("phase", ["writing", "barrier", "reading", "afterwards"])
def test_each_fault_in_each_phase_of_a_shuffle_gives_the_answer(three, fault, phase):
    name = {"reading": "reduce", "afterwards": "done"}.get(phase, "map")
    gate = Gate(at_key(KEYS - 250) if phase == "barrier" else at_key(0))
    steps = "cue=map spread reduce cue=reduce count ask=done write=out"
    job = three.start(steps, **{name: gate})
    cue = gate.wait()
    if phase in ("writing", "reading"):
        victim = three.worker_of(cue)
    else:
        eventually(lambda: job.keys("map").keys() == CUE_KEYS)
        victim = next(worker for worker in three.workers if cue.parent not in worker.pids)
        eventually(victim.blocks)
    fault(victim)
    gate.open()
    job.check()
    if fault is Worker.drain:
        assert victim.process.wait() == 0
    if fault in (Worker.drain, pause) and name != "map":  # A held map may get a copy.
        assert job.repeated("map") == set()
