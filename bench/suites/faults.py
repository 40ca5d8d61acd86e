"""What it costs a job to lose one of its three workers halfway."""

import os
import signal
import threading
from contextlib import ExitStack
from statistics import median

from bench import weir
from bench.process import BenchError, measure, progress
from bench.report import Report
from bench.settings import Settings
from bench.workloads import WORKLOADS, Measurement, Workload, check_same_answer
from bench.workspace import binary, build, work_folder

CASES = ("sort", "join", "pagerank")
WORKERS = 3


def _run_once(workload: Workload, settings: Settings, kill_after: float | None) -> Measurement:
    with work_folder() as folder, ExitStack() as stack:
        variables = {"XDG_CONFIG_HOME": str(folder / "config")}
        pids = dict(
            weir.start_worker(folder / f"worker-{i}", variables, stack) for i in range(WORKERS)
        )
        output = folder / "output"
        command = [str(binary(workload.label)), "--workers", ",".join(pids)]
        command += [workload.input(settings.scale), *([str(output)] * bool(workload.digest_parts))]
        killer = threading.Timer(kill_after or 0, os.kill, [min(pids.values()), signal.SIGKILL])
        stack.callback(killer.cancel)
        if kill_after is not None:
            killer.start()
        finished = measure(command, variables=variables, watch_memory=False)
        if kill_after is not None and killer.is_alive():
            raise BenchError("the job ended before its worker was killed; raise --scale")
        return workload.summarize([finished], output)


def _measure(workload: Workload, settings: Settings) -> dict[str, list[float]]:
    progress(f"running {workload.name} on {WORKERS} workers, and then without one")
    repeats = range(settings.weir_repeats)
    _run_once(workload, settings, None)  # A first run is slow, and would misplace the halfway mark.
    clean = [_run_once(workload, settings, None) for _ in repeats]
    halfway = median(run.best for run in clean) / 2
    faulty = [_run_once(workload, settings, halfway) for _ in repeats]
    for run in faulty:
        check_same_answer(run.answer, clean[0].answer, "the clean run")
    return {"clean": [run.best for run in clean], "faulty": [run.best for run in faulty]}


def run(settings: Settings) -> Report:
    workloads = [WORKLOADS[name] for name in CASES if settings.includes(name)]
    build(*(workload.label for workload in workloads), weir.WORKER)
    report = Report()
    rows = []
    for workload in workloads:
        with report.catching(workload.name):
            seconds = report.figures[workload.name] = _measure(workload, settings)
            clean, faulty = median(seconds["clean"]), median(seconds["faulty"])
            rows.append([workload.name, f"{clean:.2f}", f"{faulty:.2f}", f"{faulty / clean:.2f}x"])
    report.add_table(["Workload", "Clean, s", "One worker killed, s", "Cost"], rows)
    report.paragraphs.append(
        f"Medians, on {WORKERS} one-slot workers. One gets SIGKILL after half of the clean time."
    )
    return report
