"""The record workloads: their inputs, and what counts as the same answer."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.process import BenchError, Finished
from bench.workspace import ROOT, binary, build, made_once, prepare

GENERATOR = "//bench/inputs:generate"


@dataclass(frozen=True)
class Measurement:
    """One workload's runs on one engine."""

    seconds: list[float]
    peak_bytes: int
    answer: str

    @property
    def best(self) -> float:
        return min(self.seconds)


@dataclass(frozen=True)
class Workload:
    """A job that either takes a count and prints numbers, or takes a folder and writes one."""

    name: str
    size: int
    text_kind: str | None = None
    digest_parts: Callable[[Sequence[Path]], str] | None = None

    @property
    def label(self) -> str:
        return f"//examples:{self.name}"

    def input(self, scale: float) -> str:
        count = str(round(self.size * scale))
        return str(_text_input(self.text_kind, count)) if self.text_kind else count

    def summarize(self, runs: Sequence[Finished], output: Path) -> Measurement:
        """Checks that all runs printed the same. `output` is the last run's folder."""
        answer = " ".join(runs[0].stdout.split())
        for run in runs[1:]:
            check_same_answer(run.stdout, answer, "the first run")
        if self.digest_parts:
            answer = self.digest_parts(sorted(output.glob("part-*")))
        peak_bytes = max(run.peak_bytes for run in runs)
        return Measurement([run.seconds for run in runs], peak_bytes, answer)


def _text_input(kind: str, count: str) -> Path:
    def generate(folder: Path) -> None:
        build(GENERATOR)
        folder.mkdir()
        prepare([binary(GENERATOR), kind, count, folder], f"generate {folder}")

    return made_once(f"{kind}-{count}", [ROOT / "bench/inputs/generate.cc"], generate)


def digest_in_order(parts: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        with part.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return f"sha256:{digest.hexdigest()}"


def digest_in_any_order(parts: Sequence[Path]) -> str:
    lines = sorted(line for part in parts for line in part.read_bytes().splitlines(keepends=True))
    return f"sha256:{hashlib.sha256(b''.join(lines)).hexdigest()}"


def _same_word(a: str, b: str) -> bool:
    """Integers must be equal. Other numbers may differ by the order of a floating-point sum."""
    if a == b or (a.isdigit() and b.isdigit()):
        return a == b
    try:
        return math.isclose(float(a), float(b), rel_tol=1e-9)
    except ValueError:
        return False


def check_same_answer(answer: str, expected: str, source: str) -> None:
    words, wanted = answer.split(), expected.split()
    if len(words) != len(wanted) or not all(map(_same_word, words, wanted)):
        raise BenchError(f"the answer is '{' '.join(words)}', but {source} gave '{expected}'")


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("wordcount", 48_000_000, "words", digest_in_any_order),
        Workload("sort", 10_000_000, "lines", digest_in_order),
        Workload("reduce", 20_000_000),
        Workload("join", 20_000_000),
        Workload("pagerank", 1_000_000),
        Workload("cache", 20_000_000),
    )
}
