"""WEIR_CONNECT_SECONDS, which the chart sets for its drivers."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.cluster.namespace import Namespace

BINARIES = Path(__file__).resolve().parents[2] / "bazel-bin"
WEIR, WORKER = BINARIES / "engine/cli/weir", BINARIES / "worker/weir-worker"


@pytest.fixture
def names(tmp_path):
    """What to put before a command, so that it looks names up in tmp_path/hosts alone."""
    machine = Namespace("mount")
    for name, text in [("hosts", ""), ("nsswitch.conf", "hosts: files\n")]:
        (tmp_path / name).write_text(text)
        machine.run(f"mount --bind '{tmp_path / name}' /etc/{name}")
    yield machine.prefix
    machine.close()


def test_a_driver_waits_for_a_name_and_a_worker_that_come_late(names, tmp_path):
    subprocess.run([WEIR, "credentials", tmp_path / "keys"], check=True)
    credentials = f"--credentials={tmp_path}/keys"
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(30)
    port = listener.getsockname()[1]
    address = f"127.0.0.1:{port}"
    workers = f"--workers={address},late.test:{port}"

    def start(seconds):
        command = [*names, WEIR, "sql", "SELECT 42 AS n", workers, credentials]
        environment = os.environ | {"WEIR_CONNECT_SECONDS": seconds}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=environment, **output)

    driver = start("30")
    with listener:
        for _ in range(2):  # By the second try, the first lookup has failed.
            listener.accept()[0].close()
    (tmp_path / "hosts").write_text("127.0.0.1 late.test\n")
    with subprocess.Popen([WORKER, f"--listen={address}", credentials]) as worker:
        output = driver.communicate()[0]
        worker.terminate()
    assert (driver.returncode, output) == (0, "n\n42\n")
    assert "cannot use worker" in start("1").communicate()[0]
    assert "expected a whole number" in start("soon").communicate()[0]
