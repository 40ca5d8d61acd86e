"""Seeded faults at random moments of a job with several shuffles. The output must be exact."""

import contextlib
import functools
import random
import time

import pytest

from tests.cluster.damage import DAMAGES
from tests.cluster.model import expected
from tests.cluster.waiting import eventually
from tests.cluster.worker import Worker

STEPS = (
    "cue=a spread reduce cue=b cache={level} count cue=c spread repartition=7 join group cue=d "
    "spread reduce cue=e sort cue=f write=out"
)
CUES = 6 * 80  # That a run without faults passes, at least.
QUICK_SEEDS = 6
answer = functools.cache(expected)


def pause(worker, chance):
    worker.freeze()
    time.sleep(chance.uniform(0, 0.2))
    worker.thaw()


def freeze_then_restart(worker, chance):
    worker.freeze()
    time.sleep(chance.uniform(0, 0.2))
    worker.restart()


def damage_blocks(worker, chance):
    for block in worker.blocks():
        if chance.random() < 0.5:
            with contextlib.suppress(FileNotFoundError):
                chance.choice(DAMAGES)(block)


def plainly(fault):
    return functools.wraps(fault)(lambda worker, chance: fault(worker))


# Each happens at most as often as it is listed, which keeps a run within the limits on retries.
FAULTS = [
    *map(plainly, [Worker.kill, Worker.drain, Worker.restart, Worker.restart]),
    *[plainly(Worker.kill_executors), pause, freeze_then_restart, damage_blocks] * 2,
]


@pytest.mark.parametrize(
    "seed",
    [
        seed if seed < QUICK_SEEDS else pytest.param(seed, marks=pytest.mark.full)
        for seed in range(200)
    ],
)
def test_random_faults_change_no_output(rig, seed):
    chance = random.Random(seed)
    rig.add_workers(3, f"--slots={chance.randint(1, 2)}", "--grace=100ms")
    flags = [f"--codec={chance.choice(['registered', 'reflective'])}"]
    flags.append(f"--compression={chance.choice(['none', 'zstd'])}")
    job = rig.start(STEPS.format(level=chance.randrange(4)), *flags)

    faults = chance.sample(FAULTS, chance.randint(2, 5))
    moments = sorted(chance.randrange(1, CUES) for _ in faults)
    drained = None
    for fault, moment in zip(faults, moments, strict=True):
        eventually(lambda moment=moment: len(job.cues) >= moment or job.process.poll() is not None)
        time.sleep(chance.uniform(0, 0.01))
        worker = chance.choice(rig.workers)
        print(f"at cue {len(job.cues)}: {fault.__name__} on {worker.address}")
        fault(worker, chance)
        drained = worker if fault.__name__ == "drain" else drained

    assert job.rows() == answer(STEPS)
    if drained:
        drained.kill()
