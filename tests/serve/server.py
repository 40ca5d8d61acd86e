"""Drives the real `weir serve`, which `./dev test` has built."""

import os
import signal
import subprocess
import textwrap
from pathlib import Path

import pyarrow as pa
import requests

from tests.sql.weir_cli import WEIR

ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
PATIENCE = 60


class Site:
    """A pipeline's folder, and the servers that are started in it."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("WEIR_")}
        self.environment["PYTHONPATH"] = str(Path(__file__).resolve().parents[2] / "python")
        self.servers = []

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def weir(self, *words):
        return subprocess.run(
            [WEIR, *words],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def run(self):
        done = self.weir("run")
        assert done.returncode == 0, done.stderr

    def refusal(self, *flags, status=1):
        """What a server that does not start says."""
        done = self.weir("serve", "--listen=127.0.0.1:0", *flags)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        return done.stderr

    def serve(self, *flags, under=()):
        self.servers.append(Server(self, [*under, WEIR, "serve", "--listen=127.0.0.1:0", *flags]))
        return self.servers[-1].started()

    def close(self):
        for server in self.servers:
            server.session.close()
            if server.process.poll() is None:
                os.killpg(server.process.pid, signal.SIGKILL)
            server.process.communicate()


class Server:
    def __init__(self, site, command):
        self.process = subprocess.Popen(
            command,
            cwd=site.folder,
            env=site.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.session = new_session()

    def started(self):
        greeting = self.process.stdout.readline()
        assert greeting, self.process.stderr.read()
        self.url = greeting.split()[-1]
        return self

    def get(self, path, **options):
        return self.session.get(self.url + path, timeout=PATIENCE, **options)

    def post(self, path="/", **options):
        return self.session.post(self.url + path, timeout=PATIENCE, **options)

    def ask(self, rows, path="/"):
        response = self.post(path, json=rows)
        assert response.status_code == 200, response.text
        return response.json()

    def ask_arrow(self, table, path="/"):
        response = self.post(path, data=stream_of(table), headers={"Content-Type": ARROW_STREAM})
        assert response.status_code == 200, response.text
        assert response.headers["Content-Type"] == ARROW_STREAM
        return pa.ipc.open_stream(response.content).read_all()

    def error(self, status, path="/", **options):
        response = self.post(path, **options)
        assert response.status_code == status, response.content[:1000]
        return response.json()["detail"]

    def stop(self):
        """Returns all that it printed after its greeting."""
        self.process.terminate()
        out, err = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, err
        return out + err


def new_session():
    session = requests.Session()
    session.trust_env = False  # No proxy.
    return session


def stream_of(table, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()
