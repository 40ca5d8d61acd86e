"""A worker's health, metrics and log."""

import json
import re
import socket
import struct
import subprocess
import urllib.request

import pytest

from tests.cluster.job import Gate
from tests.cluster.waiting import PATIENCE, eventually
from tests.watch.exhibit import exhibit

SERVING, NOT_SERVING = 1, 2
FIELD = r'(\w+)=("(?:[^"\\]|\\.)*"|[\w:.-]+)'


def check_health(address, service=""):
    """Calls grpc.health.v1.Health/Check over bare HTTP/2. None if the call fails."""

    def frame(kind, flags, stream, payload=b""):
        return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload

    def sized(text):
        return bytes([len(text)]) + text.encode()

    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": "/grpc.health.v1.Health/Check",
        ":authority": address,
        "content-type": "application/grpc",
        "te": "trailers",
    }
    block = b"".join(b"\0" + sized(name) + sized(value) for name, value in headers.items())
    request = b"\x0a" + sized(service)
    host, port = address.split(":")
    with socket.create_connection((host, port), PATIENCE) as peer, peer.makefile("rb") as answer:
        peer.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0) + frame(1, 4, 1, block))
        peer.sendall(frame(0, 1, 1, struct.pack(">BI", 0, len(request)) + request))
        while head := answer.read(9):
            payload, kind, flags = answer.read(int.from_bytes(head[:3])), head[3], head[4]
            if kind == 0 and payload:
                return payload[-1]
            if kind == 1 and flags & 1:
                break
    return None


class Observed:
    """A worker of the rig, with every way to watch it turned on."""

    def __init__(self, rig, capfd):
        self._capfd = capfd
        self._log = ""
        self.worker = rig.add_worker("--health=127.0.0.1:0", "--monitor=127.0.0.1:0")
        self.started = self.events("started")[-1]

    def events(self, name):
        """Also checks that each line is one well-formed event."""
        self._log += self._capfd.readouterr().err
        events = []
        for line in self._log.split("\n")[:-1]:
            assert re.fullmatch(rf"time=[\dT:.-]+Z event=\w+( {FIELD})*", line)
            pairs = re.findall(FIELD, line)
            events.append({k: json.loads(v) if v[0] == '"' else v for k, v in pairs})
        return [event for event in events if event["event"] == name]

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.started["monitor"] + "/metrics") as answer:
            assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
            lines = answer.read().decode().splitlines()
        samples = (line.split() for line in lines if not line.startswith("#"))
        return {name.removeprefix("weir_worker_"): float(value) for name, value in samples}


def test_health_ends_with_a_drain_and_life_does_not(rig, capfd):
    observed = Observed(rig, capfd)
    health = observed.started["health"]
    assert [check_health(health, name) for name in ["", "live", "other"]] == [SERVING] * 2 + [None]
    job = rig.start("count ask=pause", pause=(pause := Gate()))
    pause.wait()
    observed.worker.drain()
    eventually(lambda: observed.events("draining"))
    assert (check_health(health), check_health(health, "live")) == (NOT_SERVING, SERVING)
    assert observed.metrics()["draining"] == 1
    pause.open()
    job.succeed()
    assert observed.worker.process.wait(PATIENCE) == 0
    assert len(observed.events("stopped")) == 1


def test_metrics_count_tasks_and_blocks(rig, capfd):
    both = [Observed(rig, capfd), Observed(rig, capfd)]
    job = rig.start("cue=map reduce print", map=(maps := Gate()))
    maps.wait(2)
    during = both[0].metrics()
    assert (during["slots"], during["sessions"], during["running_tasks"]) == (1, 1, 1)
    assert during["memory_budget_bytes"] == 256 << 20
    assert during["scratch_free_bytes"] > 0
    other = rig.start("count", addresses=[both[0].worker.address])
    eventually(lambda: both[0].metrics()["waiting_tasks"] == 1)
    maps.open()
    job.check()
    other.succeed()
    eventually(lambda: all(each.metrics()["sessions"] == 0 for each in both))
    after = [each.metrics() for each in both]
    attempts = sum(stage["attempts"] for run in (job, other) for stage in run.report()["stages"])
    assert sum(each["task_seconds_count"] for each in after) == attempts
    assert [each["sessions_started_total"] for each in after] == [2, 1]
    assert all(each["served_bytes_total"] > 0 and each["running_tasks"] == 0 for each in after)


@pytest.mark.parametrize(
    ("mode", "event", "metric"),
    [
        ("throw", "task_failed", "task_failures_total"),
        ("crash", "executor_died", "executor_deaths_total"),
    ],
)
def test_failures_are_counted_and_users_text_forges_no_event(rig, capfd, mode, event, metric):
    observed = Observed(rig, capfd)
    forgery = 'time=2000-01-01T00:00:00.000Z event=stopped note="\x1b[2J\r"'
    exhibit(rig, mode, 0, f"x\n{forgery}", status=1)
    eventually(lambda: observed.events("session_ended"))
    assert [each["program"] for each in observed.events("session_started")] == ["exhibit"]
    assert ["Filter at exhibit.cc" in each["error"] for each in observed.events(event)] == [
        True
    ] * 3
    lines = [each["text"] for each in observed.events("executor_output")]
    assert lines == ["last words: x", forgery] * 3
    assert observed.events("stopped") == []
    assert observed.metrics()[metric] == 3


@pytest.mark.parametrize("flag", ["--health", "--monitor"])
def test_a_taken_port_stops_the_worker(rig, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        command = [rig.programs / "weir-worker", "--listen=127.0.0.1:0", flag, address]
        done = subprocess.run(command, env=rig.environment, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (1, b"")
    assert f"weir-worker: {flag}: cannot listen on {address}" in done.stderr.decode()


def test_the_version_is_that_of_weir(rig):
    version = subprocess.check_output([rig.programs / "weir-worker", "--version"], text=True)
    assert version.split() == ["weir-worker", rig.weir("--version").split()[1]]
