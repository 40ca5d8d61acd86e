"""`weir submit --kubernetes` with the real kubectl and API, until its pod would start."""

import subprocess
from pathlib import Path

import pytest

from tests.cluster.waiting import eventually

WEIR = Path(__file__).resolve().parents[2] / "bazel-bin/engine/cli/weir"
STATE = "--state=s3://bucket/state"


@pytest.fixture
def start(release, tmp_path):
    (tmp_path / "pipeline.yaml").write_text("steps: {one: {sql: SELECT 1}}")
    started = []

    def start(*words, **variables):
        command = [WEIR, "submit", "--kubernetes", f"--namespace={release.namespace}", *words]
        options = {"cwd": tmp_path, "env": release.plane.environment | variables, "text": True}
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def refusal(start):
    def refusal(*words, **variables):
        process = start(*words, **variables)
        errors = process.communicate(timeout=30)[1]
        assert process.returncode != 0
        return errors

    return refusal


def test_mistakes_are_named_before_a_job_is_made(release, refusal, tmp_path):
    assert "not a Linux x86-64 program" in refusal(__file__)
    assert "cannot send missing.txt" in refusal(WEIR, "--files", "missing.txt")
    assert "is it on PATH?" in refusal(WEIR, PATH=str(tmp_path))
    assert "no such release" in refusal(WEIR)

    release.install({})
    assert "has no shared volume" in refusal(".", "--state=/data/state")
    release.install({"sharedVolume": {"claim": "shared"}})
    for state in ["", ".weir", "/tmp/state", "/data/../database"]:
        assert "or a folder in /data" in refusal("pipeline.yaml", f"--state={state}")
    for flag in ["--context", "-n", "--kubeconfig"]:
        assert f"{flag} is kubectl's flag" in refusal(WEIR, flag, "other")
    assert "unknown flag --cluster" in refusal(".", STATE, "--cluster=other")
    (tmp_path / "bad.yaml").write_text("steps: [")
    assert "bad.yaml:" in refusal("bad.yaml", STATE)
    with open(tmp_path / "data.csv", "w") as data:
        data.truncate(2 << 30)
    assert "keep data on S3" in refusal(".", STATE)
    assert release.all("jobs") == []


def test_it_says_what_it_sends_where_and_why_the_pod_does_not_start(release, start, tmp_path):
    for name in ["keys.env", "secrets/tls.key", "venv/pyvenv.cfg", "lib/a.py", "wanted.pem"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    release.install({"sharedVolume": {"claim": "shared"}})
    flags = ["--state=/data/state", "--files=wanted.pem", "--force", "--ui", "--param", "n=-1"]
    errors = start(".", *flags).stderr
    assert errors.readline() == "To send: 3 files, 29 B: lib/, pipeline.yaml, wanted.pem\n"
    assert errors.readline().endswith(": keys.env, secrets/tls.key, venv\n")
    assert f" in namespace {release.namespace} of test. " in errors.readline()
    (pod,) = eventually(lambda: release.all("pods", "submit"))

    def report(phase, state):
        main = {"name": "driver", "state": {"waiting": {"reason": "PodInitializing"}}}
        first = {"name": "wait-for-workers", "state": state}
        status = {"phase": phase, "containerStatuses": [main], "initContainerStatuses": [first]}
        path = f"{release.path('pods')}/{pod['metadata']['name']}/status"
        release.plane.request("PATCH", path, {"status": status}).raise_for_status()
        return errors.readline()

    pull = {"reason": "ImagePullBackOff", "message": "no such image"}
    assert report("Pending", {"waiting": pull}).endswith(": ImagePullBackOff no such image\n")
    assert report("Pending", {"running": {}}).endswith(": wait-for-workers\n")
    ended = {"exitCode": 1, "message": "ADDRESS\tSTATE\n0 of 1 workers are ready\n"}
    assert report("Failed", {"terminated": ended}).endswith("0 of 1 workers are ready\n")
