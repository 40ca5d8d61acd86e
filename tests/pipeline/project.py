"""A pipeline's folder, and the real `weir` run in it."""

import json
import subprocess
import textwrap
from pathlib import Path

from tests.sql.weir_cli import PATIENCE, WEIR, Weir


def parse_summary(output):
    """The `ran` column of a run's last table, by step."""
    rows = [line.split() for line in output.splitlines() if line.strip("-─ ")]
    header = max(i for i, row in enumerate(rows) if [w.lower() for w in row[:2]] == ["step", "ran"])
    return {row[0]: row[1] for row in rows[header + 1 :]}


class Project:
    def __init__(self, folder, binary=WEIR):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.binary = binary
        self.environment = Weir(self.folder.parent).environment

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        """Writes bytes as they are, and text without its indentation and first line feed."""
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)
        return path

    def pipeline(self, content):
        """Writes pipeline.yaml, from text or from a dict."""
        if isinstance(content, dict):
            content = json.dumps(content, indent=1)
        return self.write("pipeline.yaml", content)

    def read(self, name):
        return (self / name).read_text()

    def files(self):
        """The names of all files, hidden ones too."""
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return sorted(str(path.relative_to(self.folder)) for path in found)

    def start(self, *words, env=None, cwd=None):
        return subprocess.Popen(
            [self.binary, *words],
            cwd=cwd or self.folder,
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def weir(self, *words, **options):
        """Returns the finished process, whatever its status."""
        with self.start(*words, **options) as process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def output(self, *words, **options):
        """What a command that must succeed prints."""
        done = self.weir(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def error(self, *words, status=1, **options):
        """The message of a command that must fail."""
        done = self.weir(*words, **options)
        assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
        return done.stderr

    def run(self, *words, **options):
        """Runs the pipeline, and returns the set of steps that ran."""
        summary = parse_summary(self.output("run", *words, **options))
        return {step for step, ran in summary.items() if ran == "yes"}

    def show(self, *words, **options):
        """A step's rows, as dicts."""
        lines = self.output("show", *words, "--format=jsonl", **options).splitlines()
        return [json.loads(line) for line in lines]
