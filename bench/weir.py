"""Times Weir's example jobs as whole processes, embedded or on workers."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.process import BenchError, Finished, measure, progress, started
from bench.settings import Settings
from bench.workloads import Measurement, Workload
from bench.workspace import binary, work_folder

WORKER = "//worker:weir-worker"


def start_worker(scratch: Path, variables: Mapping[str, str], stack: ExitStack) -> tuple[str, int]:
    """Returns the address and pid of a one-slot worker, which `stack` will stop."""
    scratch.mkdir()
    flags = ["--listen", "127.0.0.1:0", "--slots", "1", "--scratch", str(scratch)]
    log_path = scratch.with_suffix(".log")
    log = stack.enter_context(log_path.open("w"))
    worker = stack.enter_context(started([binary(WORKER), *flags], subprocess.PIPE, log, variables))
    greeting = worker.stdout.readline().split() if worker.stdout else []
    if not greeting:
        raise BenchError(f"weir-worker printed no address:\n{log_path.read_text()}")
    return greeting[-1], worker.pid


def run_repeatedly(
    program: Sequence[str], arguments: Sequence[str], output: Path, workers: int, repeats: int
) -> list[Finished]:
    """Removes `output` before each run. The workers keep their files beside it."""
    folder = output.parent
    with ExitStack() as stack:
        # The first worker makes throwaway credentials here, and the rest find them.
        variables = {"XDG_CONFIG_HOME": str(folder / "config")}
        pids = dict(start_worker(folder / f"worker-{i}", variables, stack) for i in range(workers))
        cluster = ["--workers", ",".join(pids)] if pids else []
        command = [*program, *cluster, *arguments]
        runs = []
        for left in reversed(range(repeats)):
            shutil.rmtree(output, ignore_errors=True)
            # Watching memory costs a little time, so only the last run pays for it.
            runs.append(measure(command, list(pids.values()), variables, watch_memory=left == 0))
        return runs


def run_workload(
    workload: Workload, settings: Settings, workers: int = 0, flags: Sequence[str] = ()
) -> Measurement:
    """The workload's binary, and the worker's if it is used, must have been built."""
    progress(f"running {workload.name} {f'on {workers} workers' if workers else 'embedded'}")
    with work_folder() as folder:
        output = folder / "output"
        arguments = [workload.input(settings.scale)]
        if workload.digest_parts:
            arguments.append(str(output))
        program = [str(binary(workload.label)), *flags]
        runs = run_repeatedly(program, arguments, output, workers, settings.weir_repeats)
        return workload.summarize(runs, output)
