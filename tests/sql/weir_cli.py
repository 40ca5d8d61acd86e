"""Drives the real `weir sql`, which `./dev test` has built."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
# SQL_TEST_BIN names another build, such as one with sanitizers, laid out as bazel-bin is.
BIN = Path(os.environ.get("SQL_TEST_BIN", ROOT / "bazel-bin"))
WEIR = BIN / "engine/cli/weir"
PATIENCE = 300
# A test that forgets to name its own S3 server still stays on loopback.
NO_CLOUD = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED": "true"}


class QueryError(Exception):
    """Holds what `weir sql` printed."""


class Weir:
    """Runs queries in `folder`, each with `flags`."""

    def __init__(self, folder, *flags, environment=None):
        self.folder = Path(folder)
        self.flags = flags
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WEIR_")}
        own = {"XDG_CONFIG_HOME": str(folder)}
        self.environment = inherited | NO_CLOUD | own | (environment or {})

    def command(self, *words):
        return [WEIR, "sql", *self.flags, *words]

    def run(self, *words, stdin=""):
        """Returns the finished process, whatever its status."""
        return subprocess.run(
            self.command(*words),
            input=stdin,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def text(self, script, *flags):
        """What a script prints: CSV, unless the flags say otherwise."""
        done = self.run("-", *flags, stdin=script)
        if done.returncode != 0:
            raise QueryError(f"status {done.returncode}: {done.stderr}")
        return done.stdout

    def error(self, script, *flags):
        """The message of a script that must fail."""
        done = self.run("-", *flags, stdin=script)
        assert done.returncode == 1, (done.returncode, done.stdout, done.stderr)
        return done.stderr

    def report(self, script, *flags):
        """Runs a script, and returns its --report."""
        with tempfile.NamedTemporaryFile(dir=self.folder, prefix=".report") as file:
            self.text(script, f"--report={file.name}", *flags)
            return json.loads(Path(file.name).read_text())

    def tables(self, queries, *flags):
        """Each query's pyarrow.Table or QueryError. One process runs all up to a failure."""
        scratch = Path(tempfile.mkdtemp(dir=self.folder, prefix=".results"))
        copies = [f"COPY ({query}\n) TO '{scratch}/{i}.arrow'" for i, query in enumerate(queries)]
        results = []
        batch = len(copies)
        while (first := len(results)) < len(copies):
            statements = copies[first : first + batch]
            done = self.run("-", *flags, stdin=";\n".join(statements))
            while (path := scratch / f"{len(results)}.arrow").exists():
                results.append(pa.ipc.open_file(path.read_bytes()).read_all())
            if done.returncode == 0:
                assert len(results) == first + len(statements), done.stderr
                batch = len(copies)
            elif done.returncode == 1 and len(statements) > 1 and ": statement " not in done.stderr:
                batch = len(statements) // 2  # A syntax error, somewhere among them.
            else:
                results.append(QueryError(f"status {done.returncode}: {done.stderr}"))
                batch = len(copies)
        shutil.rmtree(scratch)
        return results

    def table(self, query, *flags):
        (result,) = self.tables([query], *flags)
        if isinstance(result, QueryError):
            raise result
        return result

    def rows(self, query, *flags):
        """The result as a list of tuples."""
        return rows_of(self.table(query, *flags))


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
