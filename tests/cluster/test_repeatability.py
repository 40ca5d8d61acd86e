"""A rerun gives the same rows. Where a user's function prevents that, versions never mix."""

import pytest

from tests.cluster.job import Gate, once
from tests.cluster.model import KEYS, expected
from tests.cluster.waiting import eventually


def lose_a_worker_near_the_end(rig, steps, *flags):
    """Six of the seven last tasks have read the first version of everything."""
    gate = Gate(once(lambda cue: True))
    job = rig.start(f"{steps} repartition=7 cue=last write=out", *flags, last=gate)
    victim = rig.worker_of(gate.wait())
    eventually(lambda: len(rig.staged("attempt-*[0-9]")) == 6)
    victim.kill()
    gate.open()
    return job


def test_round_robin_after_a_shuffle_keeps_each_row_once(three):
    job = lose_a_worker_near_the_end(three, "spread reduce repartition=5")
    job.check()
    assert len(job.repeated("last")) < job.keys("last").total() / 4


@pytest.mark.parametrize("flags", [[], ["--codec=reflective", "--compression=zstd"]])
def test_a_seeded_sample_of_shuffled_rows_picks_the_same_again(three, flags):
    steps = "spread reduce repartition=5 sample=2"
    clean = three.start(f"{steps} repartition=7 write=out", *flags).rows()
    assert 0.45 < len(clean) / KEYS < 0.55
    assert set(clean) <= set(expected(steps))
    assert lose_a_worker_near_the_end(three, steps, *flags).rows() == clean


def test_float_sums_keep_their_bits_across_runs_and_reruns(three):
    steps = "spread reduce fold reduce"
    clean = three.start(f"{steps} repartition=7 write=out").rows()
    assert any(not total.is_integer() for _, total in clean)
    assert lose_a_worker_near_the_end(three, steps).rows() == clean


def test_a_rerun_that_differs_never_mixes_with_the_first(three):
    # Each value goes to a random key, so a mixture would lose some values and double others.
    gate = Gate()
    job = three.start("randomize reduce cue=sums repartition=7 cue=last write=out", last=gate)
    three.worker_of(gate.wait()).kill()
    first = len([cue for cue in job.cues if cue.name == "sums"])
    gate.open()
    rows = job.rows()
    assert sum(value for _, value in rows) == sum(range(KEYS))
    assert len(dict(rows)) == len(rows) == job.report()["counters"]["sums"]
    assert job.keys("sums").total() > 1.5 * first


def test_a_rerun_that_differs_after_results_were_delivered_fails_the_job(three):
    job = three.start(
        "randomize reduce print ask=between write=out", between=lambda cue: three.workers[0].kill()
    )
    assert "a user function is not deterministic" in job.fail()
    assert not (three.folder / "out").exists()
