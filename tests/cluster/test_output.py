"""Output appears whole and once, or not at all."""

import threading
from contextlib import suppress

import pytest

from tests.cluster.damage import fill_disk
from tests.cluster.job import Gate, at_key, once, order, read_output
from tests.cluster.model import KEYS, expected
from tests.cluster.waiting import PATIENCE, eventually


def test_output_never_replaces_the_jobs_input(anywhere):
    anywhere.start("write=out").succeed()
    assert "the job's own input" in anywhere.start("lines=out write=out").fail()
    assert read_output(anywhere.folder / "out") == expected("")


def test_output_never_replaces_a_file_that_appears_during_the_job(anywhere):
    gate = Gate()
    job = anywhere.start("write=out cue=map spread write=out", map=gate)
    gate.wait()
    notes = anywhere.folder / "out/notes.txt"
    notes.write_text("mine")
    gate.open()
    assert "it holds notes.txt, which Weir did not write" in job.fail()
    assert notes.read_text() == "mine"


def test_a_stragglers_copy_wins_and_is_counted_once(three):
    straggler = Gate(once(at_key(0)))
    job = three.start("cue=map spread reduce write=out", map=straggler)
    job.check()
    assert job.keys("map")[0] == 2
    assert job.report()["counters"] == {"map": KEYS}


def test_of_two_attempts_that_finish_together_one_is_committed(three):
    both = threading.Barrier(2, timeout=PATIENCE)

    def finish_together(cue):
        if cue.key == KEYS - 250:
            both.wait()

    job = three.start("cue=write write=out", write=finish_together)
    job.check()
    assert not both.broken
    assert job.report()["counters"] == {"write": KEYS}


def test_a_writer_that_dies_with_half_a_part_written_leaves_no_trace_in_the_output(anywhere):
    def half_written(cue):
        with suppress(FileNotFoundError):
            return any(part.stat().st_size for part in anywhere.staged("*.open"))

    steps = "repartition=1 cue=write spread spread write=out"
    job = anywhere.start(steps, write=order("crash", once(half_written)))
    job.check()
    assert job.repeated("write")


def test_a_part_outlives_the_worker_that_wrote_it(three):
    gate = Gate(at_key(0))
    job = three.start("repartition=7 cue=write write=out", write=gate)
    holder = three.worker_of(gate.wait())
    eventually(lambda: len(three.staged("attempt-*[0-9]")) == 6)
    assert not (three.folder / "out").exists()
    next(worker for worker in three.workers if worker is not holder).kill()
    gate.open()
    job.check()


def test_a_failed_job_commits_none_of_its_finished_parts(anywhere):
    def last_of_all(cue):
        return cue.key == 0 and eventually(lambda: len(anywhere.staged("attempt-*[0-9]")) >= 6)

    job = anywhere.start("repartition=7 cue=write write=out", write=order("fail", last_of_all))
    assert "told to fail" in job.fail()
    assert not (anywhere.folder / "out").exists()


@pytest.mark.parametrize("full", ["scratch", "results"])
def test_a_full_disk_is_named_and_emptied_again(rig, full):
    machine = rig.namespace("mount")
    disk = machine.cover(rig.folder / full, size="64k")
    job = rig.start(f"spread reduce write={rig.folder}/results/out", before=machine.prefix)
    message = job.fail()
    assert f"cannot write {rig.folder}/{full}/" in message
    assert "the disk is full" in message
    assert list(disk.iterdir()) == []


def test_a_worker_with_a_full_disk_leaves_the_work_to_others(rig):
    disk = rig.namespace("mount").cover(rig.folder / "disk", size="32m")
    full = rig.add_worker(scratch=disk)
    rig.add_worker()
    gate = Gate()
    job = rig.start("ask=ready cue=map spread reduce sort write=out", ready=gate)
    gate.wait()
    filler = fill_disk(disk)
    gate.open()
    job.check()
    assert job.keys("map", full).keys() == job.repeated("map") != set()
    filler.unlink()
