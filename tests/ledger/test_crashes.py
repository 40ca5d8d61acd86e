"""Workers and the server are killed at random, and every record is in the output once."""

import random
import subprocess
import sys
import time

import pytest

from tests.ledger.server import WORKER_ENVIRONMENT, eventually

WORKER = """
import sys
from weir import ledger

ledger.map(
    lambda record: {"n": record["n"], "text": "x" * (record["n"] % 50)},
    "job", "in.jsonl", "out.jsonl", batch_size=int(sys.argv[1]), ordered=sys.argv[2] == "True",
    id_key="id", lease_seconds=0.5, attempts=1000,
)
"""


def survive(server, *, records, workers, batch_size, kills, is_ordered, seed):
    chance = random.Random(seed)
    server.numbers(records)

    def start_worker():
        return subprocess.Popen(
            [sys.executable, "-S", "-c", WORKER, str(batch_size), str(is_ordered)],
            env=WORKER_ENVIRONMENT | {"WEIR_LEDGER_URL": server.url},
        )

    def received():
        return server.report().get("received", 0)

    crew = [start_worker() for _ in range(workers)]
    try:
        kills_under_way = 0
        for point in sorted(chance.sample(range(1, records * 9 // 10), kills)):
            eventually(lambda point=point: received() >= point)
            acknowledged = received()
            kills_under_way += acknowledged < records
            time.sleep(chance.random() / 100)  # A report comes between writes; a kill must not.
            victim = chance.randrange(workers)
            crew[victim].kill()
            crew[victim].wait()
            server.restart()
            assert received() >= acknowledged
            crew[victim] = start_worker()
        assert kills_under_way >= kills / 2
        assert [worker.wait(120) for worker in crew] == [0] * workers
    finally:
        for worker in crew:
            worker.kill()
            worker.wait()
    assert server.report("status", "received", "failed") == ("COMPLETE", records, 0)
    lines = (server / "out.jsonl").read_text().splitlines()
    expected = [f'{{"id":{n},"n":{n},"text":"{"x" * (n % 50)}"}}' for n in range(records)]
    is_right = lines == expected if is_ordered else sorted(lines) == sorted(expected)
    assert is_right, (len(lines), len(set(lines)))


@pytest.mark.parametrize("is_ordered", [False, True])
def test_three_workers(server, is_ordered):
    survive(
        server, records=30_000, workers=3, batch_size=100, kills=6, is_ordered=is_ordered, seed=1
    )


@pytest.mark.full
@pytest.mark.parametrize("is_ordered", [False, True])
def test_ten_workers_and_a_million_records(server, is_ordered):
    survive(
        server, records=10**6, workers=10, batch_size=250, kills=40, is_ordered=is_ordered, seed=2
    )
