"""The checkout's build, and the cache folder that keeps what is made only once."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.process import BenchError, Command, progress

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir" / "bench"


def prepare(command: Command, purpose: str) -> None:
    """Runs a step that is not measured. Its output is progress, so it goes to standard error."""
    if subprocess.run(command, stdout=2, check=False).returncode != 0:
        raise BenchError(f"could not {purpose}; its own messages come before this one")


def build(*labels: str) -> None:
    quiet = ["--ui_event_filters=-info", "--noshow_progress"]
    prepare([ROOT / "dev", "bazel", "build", *quiet, *labels], f"build {' '.join(labels)}")


def binary(label: str) -> Path:
    return ROOT / "bazel-bin" / label.removeprefix("//").replace(":", "/")


def made_once(name: str, sources: Sequence[Path], make: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `make` creates unless it has done so from the same sources."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    folder = CACHE / f"{name}-{digest[:12]}"
    complete = folder / ".complete"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            progress(f"making {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            complete.touch()
    return folder


@contextmanager
def work_folder() -> Iterator[Path]:
    """A place for one engine's output and scratch files, on the same disk for every engine."""
    with tempfile.TemporaryDirectory(prefix="weir-bench-") as folder:
        yield Path(folder)
