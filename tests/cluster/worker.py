"""A weir-worker process, and what can happen to one."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from tests.cluster.waiting import PATIENCE


def read_or_empty(path):
    """For files of /proc, which vanish with their process."""
    with contextlib.suppress(OSError):
        return path.read_bytes()
    return b""


def send_signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def children_of(pid):
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        fields = read_or_empty(Path(f"/proc/{name}/stat")).rpartition(b")")[2].split()
        parents[int(name)] = int(fields[1]) if fields else None
    return [child for child, parent in parents.items() if parent == pid]


class Worker:
    def __init__(self, command, scratch, listen, environment):
        self._command = [*command, f"--scratch={scratch}"]
        self._environment = environment
        self.scratch = scratch
        self.address = listen
        self.pids = set()  # Of all its lives.
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*self._command, f"--listen={self.address}"],
            env=self._environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        with self.process.stdout as output:
            self.address = output.readline().split()[-1]
        self.pids.add(self.process.pid)

    def is_running(self):
        return self.process.poll() is None

    def executors(self):
        return children_of(self.process.pid) if self.is_running() else []

    def sessions(self):
        return list(self.scratch.glob("*/session-*"))

    def blocks(self):
        return sorted(self.scratch.glob("*/session-*/scratch/*.out"))

    def kill(self):
        executors = self.executors()
        self.process.kill()
        self.process.wait()
        send_signal(executors, signal.SIGCONT)  # A frozen one must run to see its worker's death.

    def restart(self):
        self.kill()
        self.start()

    def kill_executors(self):
        send_signal(self.executors(), signal.SIGKILL)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        send_signal(self.executors(), signal.SIGSTOP)

    def thaw(self):
        send_signal(self.executors(), signal.SIGCONT)
        self.process.send_signal(signal.SIGCONT)

    def drain(self):
        self.process.terminate()

    def shut_down(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0
