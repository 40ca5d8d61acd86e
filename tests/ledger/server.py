"""The real `weir ledger`, called as Planchet's client calls a server."""

import json
import os
import subprocess
import time
from pathlib import Path

import requests

from tests.sql.weir_cli import ROOT, WEIR

PATIENCE = 60
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("WEIR_", "PLANCHET_"))}
WORKER_ENVIRONMENT = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "python")}
MASTER = "master-0123456789abcdef"


def eventually(condition, patience=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def weir(*words, env=None):
    return subprocess.run(
        [WEIR, *words],
        env=ENVIRONMENT | (env or {}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def ids(batch):
    return [id for id, _ in batch]


class Wire:
    """A new connection for each call, scalars in the query, and Python's spelling of booleans."""

    def __init__(self, url):
        self.url = url

    def call(self, method, route, body=None, *, data=None, headers=None, **query):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method,
                self.url + route,
                params={name: str(value) for name, value in query.items()},
                data=data if body is None else json.dumps(body),
                headers=headers,
                timeout=PATIENCE,
            )

    def scramble(self, job="job", input="in.jsonl", output="out.jsonl", metadata=None, **query):
        def name(path, role):
            planchet = {".csv": "Csv" + role, ".jsonl": "Jsonl" + role}
            return planchet.get(Path(path).suffix, "auto") if path else ""

        paths = {"input_file_path": input, "output_file_path": output}
        names = {"reader_name": name(input, "Reader"), "writer_name": name(output, "Writer")}
        return self.call(
            "POST", "/scramble", paths | (metadata or {}), job_name=job, **names | query
        )

    def serve(self, size=100, job="job", **query):
        return self.call("POST", "/serve", job_name=job, batch_size=size, **query)

    def receive(self, pairs, job="job", overwrite=False, **query):
        return self.call("POST", "/receive", pairs, job_name=job, overwrite=overwrite, **query)

    def mark_errors(self, marks, job="job", **query):
        return self.call("POST", "/mark-errors", marks, job_name=job, **query)

    def get(self, route, job="job", **query):
        return self.call("GET", route, job_name=job, **query)

    def report(self, *keys, job="job", **query):
        report = ok(self.get("/report", job, **query))
        return tuple(report[key] for key in keys) if keys else report

    def drain(self, change=lambda record: record, size=100, job="job"):
        """Works through a job, and returns all that was served."""
        served = []
        while batch := ok(self.serve(size, job)):
            ok(self.receive([[id, change(record)] for id, record in batch], job))
            served += batch
        return served


class Server(Wire):
    def __init__(self, root):
        super().__init__(None)
        self.root = root
        self.root.mkdir(exist_ok=True)
        self.log = root.with_suffix(".log")
        self.program = WEIR
        self.process = None

    def __truediv__(self, name):
        return self.root / name

    def start(self, *flags, env=None, listen="127.0.0.1:0", **options):
        self._settings = (flags, env)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "ledger", "--root", self.root, "--listen", listen, *flags],
                env=ENVIRONMENT | (env or {}),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                **options,
            )
        greeting = self.process.stdout.readline()
        assert greeting.startswith("Listening on "), self.log.read_text()
        self.url = greeting.split()[-1]
        return self

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def stop(self):
        """Returns all that it printed after its greeting."""
        self.process.terminate()
        printed, _ = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0
        self.process = None
        return printed + self.log.read_text()

    def restart(self):
        """Kills it if it runs, and starts it on the same port."""
        self.kill()
        flags, env = self._settings
        return self.start(*flags, env=env, listen=self.url.partition("//")[2])

    def numbers(self, count, name="in.jsonl"):
        (self / name).write_text("".join(f'{{"n":{n}}}\n' for n in range(count)))

    def job(self, count, **metadata):
        self.numbers(count)
        ok(self.scramble(metadata=metadata))

    def lines(self, name="out.jsonl"):
        return [json.loads(line) for line in (self / name).read_bytes().splitlines()]

    def written(self, name="out.jsonl"):
        return [record["n"] for record in self.lines(name)]

    def bytes_read(self):
        return int(Path(f"/proc/{self.process.pid}/io").read_text().split()[1])

    def state_size(self):
        return sum(path.stat().st_size for path in (self / ".weir-ledger").iterdir())
