"""Workers come, go, freeze and are shared."""

import re
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.cluster.job import Gate, at_key, order
from tests.cluster.model import CUE_KEYS
from tests.cluster.waiting import PATIENCE, eventually
from tests.cluster.worker import read_or_empty


def name_server(rig, hosts):
    """A namespace in which names are looked up in the file `hosts`, and nowhere else."""
    (rig.folder / "nsswitch.conf").write_text("hosts: files\n")
    (rig.folder / "host.conf").write_text("multi on\n")
    machine = rig.namespace("mount")
    for path in [hosts, rig.folder / "nsswitch.conf", rig.folder / "host.conf"]:
        if not Path("/etc", path.name).exists():
            pytest.skip(f"there is no /etc/{path.name} to mount over")
        machine.run(f"mount --bind '{path}' /etc/{path.name}")
    return machine


def test_a_worker_joins_a_running_job_by_name(rig):
    first = rig.add_worker(listen="127.0.0.2:0")
    port = first.address.split(":")[1]
    hosts = rig.folder / "hosts"
    hosts.write_text("127.0.0.2 workers.test\n")
    gate = Gate(lambda cue: cue.parent in first.pids)
    job = rig.start(
        "cue=map spread reduce print",
        addresses=[f"workers.test:{port}"],
        before=name_server(rig, hosts).prefix,
        map=gate,
    )
    gate.wait()

    second = rig.add_worker(listen=f"127.0.0.3:{port}")
    with open(hosts, "a") as file:
        file.write("127.0.0.3 workers.test\n")
    eventually(lambda: job.keys("map", second))
    gate.open()
    job.check()


def test_a_job_waits_for_its_only_worker_to_restart(rig):
    worker = rig.add_worker()
    gate = Gate()
    job = rig.start("spread reduce cue=last print", last=gate)
    gate.wait()
    worker.kill()
    left = worker.blocks()
    eventually(job.errors)
    worker.start()
    assert left
    assert not any(block.exists() for block in left)
    gate.open()
    job.check()


def test_a_newcomer_from_another_cluster_is_named_and_left_out(rig):
    _, leaving = rig.add_workers(2)
    rig.weir("credentials", "other")
    gate = Gate()
    job = rig.start("cue=map reduce print", map=gate)
    gate.wait(tasks=2)
    stranger = rig.replace_worker(leaving, f"--credentials={rig.folder}/other")
    eventually(lambda: f"use worker {stranger.address}: it has the certificate of" in job.errors())
    gate.open()
    job.check()
    assert not job.keys("map", stranger)


def test_a_worker_too_small_for_the_running_tasks_is_not_used(rig):
    large, leaving = rig.add_workers(2, "--memory=1GiB")
    gate = Gate()
    job = rig.start("cue=map reduce print", map=gate)
    gate.wait(tasks=2)
    small = rig.replace_worker(leaving, "--memory=64MiB")
    eventually(lambda: f"cannot use worker {small.address}: its --memory, 64 MiB" in job.errors())
    gate.open()
    job.check()
    assert job.keys("map", large).keys() == CUE_KEYS


def test_a_draining_worker_takes_no_task_but_serves_its_blocks(three):
    leaving = three.workers[0]

    def drain(cue):
        leaving.drain()
        eventually(lambda: "draining" in three.weir("workers", f"--workers={leaving.address}"))

    job = three.start("cue=map spread reduce count ask=between cue=read print", between=drain)
    job.check()
    assert job.repeated("map") == set()
    assert not job.keys("read", leaving)
    assert leaving.process.wait(PATIENCE) == 0


def test_work_is_redone_once_a_draining_workers_grace_is_over(rig):
    leaving, _ = rig.add_workers(2, "--grace=50ms")

    def see_off(cue):
        leaving.drain()
        leaving.process.wait()

    job = rig.start("cue=map spread reduce count ask=between print", between=see_off)
    job.check()
    assert job.repeated("map") == job.keys("map", leaving).keys() != set()
    assert leaving.process.returncode == 0


def test_a_second_driver_does_not_wait_for_the_first_ones_many_tasks(rig):
    rig.add_worker("--slots=2")
    second_is_done = threading.Event()

    def dawdle(cue):
        second_is_done.wait(0.1)

    first = rig.start("repartition=49 cue=slow write=first", slow=dawdle)
    eventually(lambda: first.cues)
    rig.start("spread reduce print").check()
    assert len(first.keys("slow")) < len(CUE_KEYS)
    second_is_done.set()
    first.check()


@pytest.mark.full
def test_two_drivers_together_keep_within_a_workers_memory(rig):
    worker = rig.add_worker("--slots=2", "--memory=256MiB")
    jobs = [rig.start("range=30000000 cache=1 group sort count") for _ in range(2)]
    peak = 0
    while any(job.process.poll() is None for job in jobs):
        processes = [worker.process.pid, *worker.executors()]
        status = b"".join(read_or_empty(Path(f"/proc/{pid}/status")) for pid in processes)
        peak = max(peak, sum(map(int, re.findall(rb"RssAnon:\s*(\d+)", status))) / 1024)
        time.sleep(0.02)
    for job in jobs:
        job.succeed()
        assert job.report()["stages"][-1]["rows_out"] == 30_000_000
    print(f"peak: {peak:.0f} MiB")
    assert 16 < peak < 256 + 128


@pytest.mark.full
@pytest.mark.parametrize("stored", ["reduce", "cache=1 count"])
def test_a_frozen_worker_is_noticed_within_10_s_and_its_late_results_ignored(three, stored):
    gate, end = Gate(), Gate()
    job = three.start(f"{stored} cue=read spread reduce count ask=end print", read=gate, end=end)
    victim = three.worker_of(gate.wait())
    victim.freeze()
    start = time.monotonic()
    gate.open()
    eventually(lambda: f"lost worker {victim.address}: no sign of life" in job.errors())
    end.wait()
    assert time.monotonic() - start < 10

    old = victim.sessions()
    victim.thaw()
    eventually(lambda: victim.sessions() not in ([], old))
    end.open()
    job.check()


@pytest.mark.full
def test_a_busy_worker_is_not_taken_for_a_frozen_one(rig):
    rig.add_worker("--slots=16")
    spinning = set()

    def first_of_16(cue):
        spinning.add(cue.key)
        return len(spinning) <= 16

    job = rig.start("cue=map reduce print", map=order("spin", first_of_16))
    job.check()
    assert job.report()["seconds"] > 10
    assert (job.errors(), job.repeated("map")) == ("", set())


@pytest.mark.full
def test_workers_drop_a_frozen_driver_which_then_starts_over(three):
    gate = Gate(at_key(0))
    job = three.start("spread reduce cue=last write=out", last=gate)
    gate.wait()
    job.process.send_signal(signal.SIGSTOP)
    eventually(lambda: not any(worker.sessions() for worker in three.workers))
    job.process.send_signal(signal.SIGCONT)
    gate.open()
    job.check()


@pytest.mark.full
def test_a_job_without_workers_gives_up(rig):
    worker = rig.add_worker()
    message = rig.start("cue=map write=out", map=lambda cue: worker.kill()).fail()
    assert message.startswith("no worker has taken tasks for 30s")
    assert f"lost worker {worker.address}" in message
