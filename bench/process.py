"""Runs programs on the benchmark's two CPUs, and measures their time and memory."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Command = Sequence[str | Path]

CPUS = sorted(os.sched_getaffinity(0))[:2]
SAMPLE_SECONDS = 0.02


class BenchError(Exception):
    """A case could not be measured, or gave the wrong answer."""


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    stdout: str

    def json_lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.stdout.splitlines() if line.startswith("{")]


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    return f"{len(CPUS)} CPUs of {model[1] if model else 'unknown model'}, {memory:.0f} GiB"


def _status_field(pid: int, name: str) -> int:
    """A number from a process's status, or 0 if the process has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
    except OSError:
        return 0
    found = re.search(rf"^{name}:\s*(\d+)", status, re.MULTILINE)
    return int(found[1]) if found else 0


def _all_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


class _MemoryWatch(threading.Thread):
    """Finds the largest sum of the resident peaks of the processes that a tree has at once."""

    def __init__(self, roots: Sequence[int], unrelated: set[int]) -> None:
        super().__init__(daemon=True)
        self._tree = set(roots)
        self._seen = unrelated
        self._done = threading.Event()
        self._peak_bytes = 0

    def run(self) -> None:
        start = time.monotonic()
        # Each sample takes CPU time from the job, so they thin out as it goes on.
        while not self._done.wait(max(SAMPLE_SECONDS, (time.monotonic() - start) / 50)):
            size = 1024 * sum(_status_field(pid, "VmHWM") for pid in self._tree)
            self._peak_bytes = max(self._peak_bytes, size)
            # A child counts from the next sample on: until its exec it shows its parent's memory.
            alive = _all_pids()
            self._tree &= alive
            for pid in sorted(alive - self._seen):
                if _status_field(pid, "PPid") in self._tree:
                    self._tree.add(pid)
            self._seen = alive

    def finish(self) -> int:
        self._done.set()
        self.join()
        return self._peak_bytes


@contextmanager
def started(
    command: Command,
    stdout: IO[str] | int,
    stderr: IO[str] | None = None,
    variables: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[str]]:
    """Starts a program with default settings, and stops it on leaving if it still runs."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("WEIR_", "SPARK_"))}
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CPUS)
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env={**inherited, **(variables or {})},
            text=True,
        )
    except OSError as error:
        raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
    finally:
        os.sched_setaffinity(0, allowed)
    with process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()


def measure(
    command: Command,
    servers: Sequence[int] = (),
    variables: Mapping[str, str] | None = None,
    watch_memory: bool = True,
) -> Finished:
    """Runs a program to its end. The peak covers it, the `servers` pids and their descendants."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        unrelated = _all_pids()
        start = time.perf_counter()
        with started(command, stdout, stderr, variables) as process:
            watch = _MemoryWatch([process.pid, *servers], unrelated)
            if watch_memory:
                watch.start()
            status = process.wait()
            seconds = time.perf_counter() - start
        peak_bytes = watch.finish() if watch_memory else 0
        stdout.seek(0)
        stderr.seek(0)
        if status != 0:
            ending = "".join((stdout.readlines() + stderr.readlines())[-40:])
            shown = shlex.join(map(str, command))
            raise BenchError(f"`{shown}` ended with status {status}:\n{ending}")
        return Finished(seconds, peak_bytes, stdout.read())
