"""`weir ledger` with two Python workers that send every small record back, in batches of 1,000."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench.process import SAMPLE_SECONDS, BenchError, progress, started
from bench.report import Report, mebibytes
from bench.settings import Settings
from bench.workspace import ROOT, binary, build, work_folder

WEIR = "//engine/cli:weir"
RECORDS = 10_000_000
WORKERS = 2

# The format of both files, and whether the output is in the input's order.
KINDS = {"jsonl": ("jsonl", False), "csv": ("csv", False), "ordered": ("jsonl", True)}
CASES = tuple(KINDS)
HEADERS = {"jsonl": "", "csv": "n,text\n"}
ROWS = {"jsonl": '{{"n":{0},"text":"record {0}"}}\n', "csv": "n{0},record {0}\n"}

WORKER = """
import sys
from weir import ledger

kind, ordered = sys.argv[1:]
ledger.map(
    lambda records: records, "bench", f"in.{kind}", f"out.{kind}",
    batch_size=1000, batched=True, ordered=ordered == "True",
)
"""


def fingerprint(path: Path, is_ordered: bool) -> int:
    with path.open("rb") as lines:
        return sum(map(hash, enumerate(lines))) if is_ordered else sum(map(hash, lines))


def peak_memory(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def measure_job(folder: Path, kind: str, is_ordered: bool) -> dict[str, float]:
    """The time runs from the workers' start, and so includes the first pass over the input.

    The ledger's size is that of the database and its log, without results that await their order.
    """
    with ExitStack() as stack:
        command = [str(binary(WEIR)), "ledger", f"--root={folder}", "--listen=127.0.0.1:0"]
        server = stack.enter_context(started(command, subprocess.PIPE))
        greeting = server.stdout.readline().split() if server.stdout else []
        if not greeting:
            raise BenchError("weir ledger printed no address")
        variables = {"PYTHONPATH": str(ROOT / "python"), "WEIR_LEDGER_URL": greeting[-1]}
        script = [sys.executable, "-c", WORKER, kind, str(is_ordered)]
        start = time.perf_counter()
        workers = [stack.enter_context(started(script, 2, None, variables)) for _ in range(WORKERS)]
        ledger_bytes = 0
        while any(worker.poll() is None for worker in workers):
            files = (folder / ".weir-ledger").glob("ledger.sqlite*")
            ledger_bytes = max(ledger_bytes, sum(file.stat().st_size for file in files))
            time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        if any(worker.returncode != 0 for worker in workers):
            raise BenchError("a worker failed; its own messages come before this one")
        return {
            "seconds": seconds,
            "peak_bytes": peak_memory(server.pid),
            "ledger_bytes": ledger_bytes,
        }


def run_case(case: str, records: int) -> dict[str, float]:
    kind, is_ordered = KINDS[case]
    progress(f"running the ledger's case {case}")
    with work_folder() as folder:
        with (folder / f"in.{kind}").open("w") as file:
            file.write(HEADERS[kind])
            file.writelines(map(ROWS[kind].format, range(records)))
        figures = measure_job(folder, kind, is_ordered)
        given, written = (fingerprint(folder / f"{n}.{kind}", is_ordered) for n in ("in", "out"))
        if given != written:
            raise BenchError("the output does not hold each record of the input once")
    return figures | {"records": records, "records_per_second": records / figures["seconds"]}


def run(settings: Settings) -> Report:
    build(WEIR)
    report = Report()
    records = round(RECORDS * settings.scale)
    for case in filter(settings.includes, CASES):
        with report.catching(case):
            report.figures[case] = run_case(case, records)
    report.add_table(
        ["Case", "Records", "Records/s", "Server's peak, MiB", "Ledger's peak, KiB"],
        [
            [
                case,
                f"{records:,}",
                f"{each['records_per_second']:,.0f}",
                mebibytes(each["peak_bytes"]),
                f"{each['ledger_bytes'] / 1024:.0f}",
            ]
            for case, each in report.figures.items()
        ],
    )
    return report
