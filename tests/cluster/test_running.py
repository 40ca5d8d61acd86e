"""Starting a job, watching it and stopping it."""

import os
import pty
import re
import select
import signal

import pytest

from tests.cluster.job import Gate, at_key, read_output
from tests.cluster.model import KEYS, expected
from tests.cluster.waiting import PATIENCE, eventually


def test_submit_runs_a_job_and_its_report_counts_each_stage(anywhere):
    job = anywhere.start("spread reduce write=out", before=[anywhere.programs / "weir", "submit"])
    job.check()
    assert job.errors() == ""
    report = job.report()
    shuffle, result = report["stages"]
    assert (report["error"], shuffle["kind"], result["kind"]) == ("", "shuffle", "result")
    assert shuffle["rows_in"] == result["rows_out"] == KEYS
    assert shuffle["rows_out"] == result["rows_in"]
    parts = (anywhere.folder / "out").glob("part*")
    assert result["bytes_out"] == sum(part.stat().st_size for part in parts)
    assert 0 < shuffle["seconds"] + result["seconds"] < report["seconds"]


def test_a_worker_needs_no_sight_of_the_drivers_binary(rig):
    elsewhere = rig.namespace("mount")
    worker = rig.add_worker(inside=elsewhere)
    assert list(elsewhere.cover(rig.programs).iterdir()) == []
    job = rig.start("cue=map spread reduce print")
    job.check()
    assert job.keys("map", worker)


def test_an_empty_input_gives_an_empty_output(anywhere):
    (anywhere.folder / "empty.txt").touch()
    assert anywhere.start("lines=empty.txt reduce sort repartition=3 write=out").rows() == []


def test_records_larger_than_a_grpc_message_are_shuffled(three):
    three.start("inflate=6000000 print").check()


def test_a_terminal_shows_progress_and_is_left_clean(rig):
    screen, terminal = pty.openpty()
    gate = Gate(at_key(0))
    job = rig.start("cue=map reduce write=out", stderr=terminal, map=gate)
    shown = b""

    def read_until(pattern):
        nonlocal shown
        while not re.search(pattern, shown):
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown += os.read(screen, 4096)

    read_until(rb"\r\[#+ +\] \d+/\d+ tasks  [\d.]+ s  stage 1 \(Range > Map > Filter")
    gate.open()
    job.check()
    read_until(rb"\r\x1b\[K$")
    assert b"\n" not in shown
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_stuck_tasks_and_keeps_the_earlier_output(anywhere, number):
    gate = Gate()
    job = anywhere.start("write=out spread reduce cue=last write=out", before=["setsid"], last=gate)
    gate.wait()
    os.killpg(job.process.pid, number)  # As a terminal does.
    assert job.fail() == "interrupted\n"
    assert read_output(anywhere.folder / "out") == expected("")


def test_an_interrupt_between_actions_leaves_nothing(anywhere):
    gate = Gate()
    job = anywhere.start("reduce count ask=idle", idle=gate)
    gate.wait()
    assert anywhere.blocks()
    job.process.send_signal(signal.SIGINT)
    assert job.process.wait(PATIENCE) == -signal.SIGINT


def test_an_interrupt_during_recovery_stops_every_task(three):
    last = Gate(at_key(0))
    rerun = Gate(lambda cue: last.held)
    job = three.start("cue=map reduce cue=last write=out", map=rerun, last=last)
    three.worker_of(last.wait()).kill()
    rerun.wait()
    job.process.send_signal(signal.SIGINT)
    assert job.fail() == "interrupted\n"


def test_a_killed_drivers_executors_and_scratch_go_and_its_next_run_clears_the_rest(anywhere):
    gate = Gate()
    job = anywhere.start("write=out spread reduce cue=last write=out", last=gate)
    gate.wait()
    assert anywhere.blocks()
    job.process.kill()
    eventually(lambda: not anywhere.blocks())
    assert read_output(anywhere.folder / "out") == expected("")
    anywhere.start("spread write=out").check()
