"""One test's folder, workers, jobs and namespaces."""

import os
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.cluster.job import Job
from tests.cluster.namespace import Namespace
from tests.cluster.waiting import eventually
from tests.cluster.worker import Worker, read_or_empty


class Rig:
    def __init__(self, folder, programs):
        self.folder = folder
        self.programs = programs
        self.scratch = folder / "scratch"  # Of embedded jobs.
        self.workers = []
        self.cleanup = ExitStack()
        self._jobs = []
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WEIR_")}
        # The first process makes the credentials here. The variable also marks what we started.
        self.environment = inherited | {"XDG_CONFIG_HOME": str(folder), "TERM": "xterm"}

    def namespace(self, kind, inside=None):
        return self.cleanup.enter_context(closing(Namespace(kind, inside)))

    def add_worker(self, *flags, listen="127.0.0.1:0", inside=None, scratch=None):
        command = [*(inside.prefix if inside else []), self.programs / "weir-worker"]
        command += ["--slots=1", "--memory=256MiB", *flags]
        scratch = scratch or self.folder / f"worker-{len(self.workers)}"
        worker = Worker(command, scratch, listen, self.environment)
        self.workers.append(worker)
        self.cleanup.callback(worker.kill)
        return worker

    def add_workers(self, count, *flags):
        return [self.add_worker(*flags) for _ in range(count)]

    def replace_worker(self, old, *flags):
        old.shut_down()
        self.workers.remove(old)
        return self.add_worker(*flags, listen=old.address, scratch=old.scratch)

    def worker_of(self, cue):
        return next(worker for worker in self.workers if cue.parent in worker.pids)

    def start(self, steps, *flags, addresses=None, before=(), stderr=None, **rules):
        """Runs puppet on all workers, if there are any. `before` goes before its name."""
        if addresses := addresses or [worker.address for worker in self.workers]:
            place = [f"--workers={','.join(addresses)}"]
        else:
            place = ["--slots=2", f"--scratch={self.scratch}"]
        command = [*before, self.programs / "puppet", *place, *flags]
        folder = self.folder / f"job-{len(self._jobs)}"
        job = Job(command, steps, rules, folder, self.environment, stderr)
        self._jobs.append(job)
        self.cleanup.callback(job.close)
        return job

    def weir(self, *words):
        command = [self.programs / "weir", *words]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def blocks(self):
        """The files of all shuffles and caches."""
        embedded = sorted(self.scratch.glob("*/*.out"))
        return embedded + [block for worker in self.workers for block in worker.blocks()]

    def staged(self, pattern):
        return list(self.folder.glob(f".*.weir-staging-*/{pattern}"))

    def _leftovers(self):
        mark = f"XDG_CONFIG_HOME={self.folder}\0".encode()
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        pids -= {worker.process.pid for worker in self.workers}
        left = [pid for pid in pids if mark in read_or_empty(Path(f"/proc/{pid}/environ"))]
        left += [session for worker in self.workers for session in worker.sessions()]
        return [*left, *self.scratch.glob("*"), *self.folder.glob(".*")]

    def check_nothing_is_left(self):
        for worker in self.workers:
            if not worker.is_running():
                worker.start()  # It must clear what its killed predecessor could not.
        with suppress(AssertionError):
            eventually(lambda: not self._leftovers())
        assert self._leftovers() == []
        for worker in self.workers:
            worker.shut_down()
            assert list(worker.scratch.glob("weir-*")) == []

    def close(self):
        self.cleanup.close()
