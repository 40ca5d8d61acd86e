"""A run of puppet.cc. At each cue it asks the test's rule of that name what to do."""

import contextlib
import json
import socket
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass

from tests.cluster.model import expected, parse
from tests.cluster.waiting import PATIENCE, eventually


@dataclass(frozen=True)
class Cue:
    name: str
    key: int
    pid: int
    parent: int


class Gate:
    """A rule that holds the tasks whose cues match, until it is opened or the job is over."""

    def __init__(self, matches=lambda cue: True):
        self._matches = matches
        self._opened = threading.Event()
        self.held = []

    def __call__(self, cue):
        if not self._opened.is_set() and self._matches(cue):
            self.held.append(cue)
            self._opened.wait()

    def wait(self, tasks=1):
        eventually(lambda: len(self.held) >= tasks)
        return self.held[0]

    def open(self):
        self._opened.set()


def at_key(key):
    return lambda cue: cue.key == key


def once(matches):
    """Matches only the first cue that `matches` does."""
    unused = threading.Lock()
    return lambda cue: matches(cue) and unused.acquire(blocking=False)


def order(word, matches):
    """A rule that has the function throw, fail, crash and so on."""
    return lambda cue: word if matches(cue) else None


class Job:
    def __init__(self, command, steps, rules, folder, environment, stderr=None):
        self._steps = steps
        self._rules = rules
        self._folder = folder
        self.cues = []
        folder.mkdir()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(folder / "cues"))
        self._listener.listen()
        threading.Thread(target=self._listen, daemon=True).start()
        with open(folder / "out", "w") as output, open(folder / "errors", "w") as errors:
            self.process = subprocess.Popen(
                [*command, "--", folder / "cues", *steps.split()],
                cwd=folder.parent,
                env=environment | {"WEIR_REPORT": str(folder / "report.json")},
                stdout=output,
                stderr=stderr or errors,
            )

    def _listen(self):
        with contextlib.suppress(OSError):
            while True:
                asker = self._listener.accept()[0]
                threading.Thread(target=self._answer, args=[asker], daemon=True).start()

    def _answer(self, asker):
        with asker, contextlib.suppress(ConnectionError):
            if words := asker.recv(100).decode().split():
                cue = Cue(words[0], *map(int, words[1:]))
                self.cues.append(cue)
                answer = self._rules.get(cue.name, lambda cue: None)(cue)
                asker.send((answer or "go").encode())

    def keys(self, name, worker=None):
        """How often each key has come to the cue `name`, on `worker` or anywhere."""
        cues = [cue for cue in self.cues if cue.name == name]
        return Counter(cue.key for cue in cues if not worker or cue.parent in worker.pids)

    def repeated(self, name):
        return {key for key, count in self.keys(name).items() if count > 1}

    def errors(self):
        return (self._folder / "errors").read_text()

    def report(self):
        return json.loads((self._folder / "report.json").read_text())

    def succeed(self):
        """Returns the rows of each `print` step."""
        assert self.process.wait(PATIENCE) == 0, self.errors()
        return [parse(text) for text in (self._folder / "out").read_text().split("end\n")[:-1]]

    def rows(self):
        """Those of the last step, in order."""
        printed = self.succeed()
        step, _, folder = self._steps.split()[-1].partition("=")
        return read_output(self._folder.parent / folder) if step == "write" else printed[-1]

    def check(self):
        """Awaits the exact answer."""
        assert sorted(self.rows()) == expected(self._steps)

    def fail(self):
        """Returns the job's one error message, which its report has too."""
        assert self.process.wait(PATIENCE) == 1, self.errors()
        notes, _, message = self.errors().partition("puppet: ")
        assert all(line.startswith("weir: ") for line in notes.splitlines()), notes
        assert message == self.report()["error"] + "\n"
        return message

    def close(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for rule in self._rules.values():
            if isinstance(rule, Gate):
                rule.open()


def read_output(folder):
    """Also checks that the folder holds just what its manifest lists."""
    listed = dict(map(str.split, (folder / "_SUCCESS").read_text().splitlines()[1:]))
    parts = sorted(path for path in folder.iterdir() if path.name != "_SUCCESS")
    assert {path.name: str(path.stat().st_size) for path in parts} == listed
    return parse("".join(path.read_text() for path in parts))
