"""WEIR_CONNECT_SECONDS, which the chart sets for its drivers."""

import os
import socket
import subprocess
from pathlib import Path

BINARIES = Path(__file__).resolve().parents[2] / "bazel-bin"
WEIR, WORKER = BINARIES / "engine/cli/weir", BINARIES / "worker/weir-worker"


def test_a_driver_waits_for_a_worker_that_starts_late(tmp_path):
    subprocess.run([WEIR, "credentials", tmp_path], check=True)
    credentials = f"--credentials={tmp_path}"
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(30)
    address = f"127.0.0.1:{listener.getsockname()[1]}"

    def start(seconds):
        command = [WEIR, "sql", "SELECT 42 AS n", f"--workers={address}", credentials]
        environment = os.environ | {"WEIR_CONNECT_SECONDS": seconds}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=environment, **output)

    driver = start("30")
    with listener:
        listener.accept()[0].close()
    with subprocess.Popen([WORKER, f"--listen={address}", credentials]) as worker:
        output = driver.communicate()[0]
        worker.terminate()
    assert (driver.returncode, output) == (0, "n\n42\n")
    assert "cannot use worker" in start("1").communicate()[0]
    assert "expected a whole number" in start("soon").communicate()[0]
