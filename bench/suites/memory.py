"""Jobs on ten times their memory, on skewed keys, and in a long loop."""

import threading
from contextlib import suppress
from pathlib import Path

from bench.process import BenchError, measure, progress
from bench.report import Report, mebibytes
from bench.settings import Settings
from bench.workloads import Measurement, check_same_answer
from bench.workspace import binary, build, work_folder

JOBS = "//bench/memory:jobs"
KMEANS = "//examples:kmeans"
BUDGET_MIB = 256
ALLOWANCE_MIB = 128
BOUNDED = (
    "sort",
    "sort-one-key",
    "reduce",
    "reduce-strings",
    "group",
    "group-one-key",
    "join",
    "cache",
)
CASES = (*BOUNDED, "skew", "growth", "loop")
SMALL_MEMORY = (f"--memory={BUDGET_MIB}MiB",)


def _run(job: str, size: float, settings: Settings, flags: tuple[str, ...] = ()) -> Measurement:
    progress(f"running {job} {' '.join(flags)}")
    command = [str(binary(JOBS)), *flags, job, str(max(round(size * settings.scale), 10))]
    runs = [measure(command) for _ in range(settings.repeats or 3)]
    peak_bytes = max(run.peak_bytes for run in runs)
    return Measurement([run.seconds for run in runs], peak_bytes, runs[0].stdout)


def _bounded(settings: Settings, report: Report) -> None:
    rows = []
    for job in filter(settings.includes, BOUNDED):
        with report.catching(job):
            free = _run(job, 10 * BUDGET_MIB, settings)
            tight = _run(job, 10 * BUDGET_MIB, settings, SMALL_MEMORY)
            check_same_answer(tight.answer, free.answer, "the default memory")
            times = [f"{free.best:.2f}", f"{tight.best:.2f}", f"{tight.best / free.best:.2f}x"]
            rows.append([job, *times, mebibytes(tight.peak_bytes)])
            if tight.peak_bytes > (BUDGET_MIB + ALLOWANCE_MIB) << 20:
                raise BenchError(f"its peak is over {ALLOWANCE_MIB} MiB above the budget")
            report.figures[job] = {"default": vars(free), "bounded": vars(tight)}
    within = f"Within {BUDGET_MIB} MiB"
    report.add_table(["Job", "Default memory, s", f"{within}, s", "Ratio", "Peak, MiB"], rows)


def _compare(case: str, what: str, base: Measurement, other: Measurement, report: Report) -> None:
    ratio = other.best / base.best
    report.paragraphs.append(f"{what}: {other.best:.2f} s against {base.best:.2f} s, {ratio:.2f}x.")
    report.figures[case] = ratio


def _bytes_under(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return 0


def _kmeans_peaks(rounds: int, settings: Settings) -> tuple[int, int]:
    """The most resident memory and the most scratch space."""
    points = str(max(round(5_000_000 * settings.scale), 10))
    scratch_peak = 0
    done = threading.Event()

    def watch(folder: Path) -> None:
        nonlocal scratch_peak
        while not done.wait(0.005):
            scratch_peak = max(scratch_peak, _bytes_under(folder))

    with work_folder() as folder:
        watcher = threading.Thread(target=watch, args=[folder])
        watcher.start()
        try:
            run = measure([binary(KMEANS), f"--scratch={folder}", f"--rounds={rounds}", points])
        finally:
            done.set()
            watcher.join()
    return run.peak_bytes, scratch_peak


def _loop(settings: Settings, report: Report) -> None:
    peaks = {rounds: _kmeans_peaks(rounds, settings) for rounds in (10, 100)}
    rows = [[str(n), mebibytes(memory), str(scratch)] for n, (memory, scratch) in peaks.items()]
    report.add_table(["Rounds of k-means", "Peak memory, MiB", "Peak scratch, bytes"], rows)
    report.figures["loop"] = peaks


def run(settings: Settings) -> Report:
    build(JOBS, KMEANS)
    report = Report()
    _bounded(settings, report)
    if settings.includes("skew"):
        uniform, skewed = (_run(job, 1280, settings) for job in ("join-uniform", "join-skewed"))
        _compare("skew", "A join with half its rows on one key", uniform, skewed, report)
    if settings.includes("growth"):
        small, large = (_run("sort", size, settings, ("--memory=64MiB",)) for size in (256, 2560))
        _compare("growth", "Sorting ten times the input within 64 MiB", small, large, report)
    if settings.includes("loop"):
        _loop(settings, report)
    return report
