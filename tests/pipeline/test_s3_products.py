"""Inputs, products and state on S3."""

import itertools

import pytest

from tests.cluster.waiting import eventually
from tests.files.minio import Gate
from tests.files.test_s3 import bucket, endpoint, minio, weir  # noqa: F401
from tests.pipeline.project import Project, parse_summary
from tests.pipeline.test_scheduling import HOLD, echo, gate  # noqa: F401
from tests.sql.conftest import workers  # noqa: F401

# `workers` take their environment from `weir`, and this one names the server on loopback.
# ruff: noqa: F811


@pytest.fixture
def pods(tmp_path, minio, bucket):
    """Makes a fresh folder for a pipeline, as a pod has, that keeps its state in the bucket."""
    numbers = itertools.count()

    def make(steps):
        project = Project(tmp_path / f"pod{next(numbers)}")
        project.environment |= endpoint(minio.address)
        project.environment["WEIR_STATE"] = f"s3://{bucket}/state"
        project.pipeline({"params": {"n": 0, "root": f"s3://{bucket}"}, "steps": steps})
        return project

    return make


def put(minio, path, text):
    with minio.files.open_output_stream(path) as file:
        file.write(text.encode())


def get(minio, path):
    with minio.files.open_input_stream(path) as file:
        return file.read().decode()


STEPS = {
    "parts": {
        "sql": "SELECT n + ${n} AS n, n % 2 AS odd FROM '${root}/in.csv'",
        "product": {"path": "${root}/out/parts/", "partition_by": ["odd"]},
        "checks": {"min_rows": 1},
    },
    "total": {"sql": "SELECT sum(n) AS total FROM parts", "product": "${root}/out/total.csv"},
    "note": echo("echo hello", "${root}/out/note.txt"),
}


def test_fresh_pods_go_on_from_each_other(pods, minio, bucket, workers):
    put(minio, f"{bucket}/in.csv", "n\n1\n2\n")
    first = pods(STEPS)
    assert first.run(workers) == {"parts", "total", "note"}
    assert first.files() == ["pipeline.yaml"]
    put(minio, f"{bucket}/in.csv", "n\n1\n2\n")
    assert pods(STEPS).run() == set()
    assert pods(STEPS).run("parts", "--force", workers) == {"parts"}
    assert pods(STEPS).run() == set()

    put(minio, f"{bucket}/in.csv", "n\n1\n3\n")  # Of the same size, and often in the same second.
    assert pods(STEPS).run("--no-side-effects", workers) == {"parts", "total"}
    assert pods(STEPS).run() == {"parts", "total"}
    assert get(minio, f"{bucket}/out/total.csv") == "total\n4\n"

    put(minio, f"{bucket}/out/note.txt", "hallo\n")
    assert "note.txt was edited" in pods(STEPS).error("run")
    pods(STEPS).output("clean")
    assert minio.names(f"{bucket}/out") == ["note.txt"]
    assert minio.names(f"{bucket}/state/locks") == []


def test_a_second_pod_waits_for_the_first(pods, gate):
    steps = {"slow": echo(HOLD + "echo slow", "${root}/slow.txt")}
    with pods(steps).start("run", env=gate.env) as first:
        gate.reached()
        with pods(steps).start("run", env=gate.env) as second:
            assert "waiting for another run" in second.stderr.readline()
            gate.open()
            assert parse_summary(second.communicate()[0]) == {"slow": "no"}
        assert first.wait() == 0


@pytest.mark.full
def test_a_death_at_any_request_is_recovered(pods, minio, bucket):
    put(minio, f"{bucket}/in.csv", "n\n1\n2\n")
    project = pods({name: STEPS[name] for name in ("parts", "total")})
    project.run()
    proxy = Gate(minio.address)
    for n in itertools.count(1):
        proxy.changes_left = 3 * n
        proxy.stopped.clear()
        with project.start("run", "--param", f"n={n}", env=endpoint(proxy.address)) as run:
            eventually(lambda run=run: proxy.stopped.is_set() or run.poll() is not None)
            run.kill()
        project.run("--param", f"n={n}")
        assert get(minio, f"{bucket}/out/total.csv") == f"total\n{3 + 2 * n}\n"
        assert len(minio.names(f"{bucket}/out")) == 5
        if not proxy.stopped.is_set():
            break
    proxy.shutdown()
    assert n > 5
