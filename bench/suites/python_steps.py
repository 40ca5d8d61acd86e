"""pandas functions from Parquet to Parquet: PySpark, and `weir run` embedded and on two workers.

All use the same interpreter and functions. PySpark is timed in a warm session, and Weir as a whole
process that starts its own Python children.
"""

import json
import shutil
from dataclasses import asdict, dataclass
from typing import Any

from bench import spark, weir
from bench.process import progress
from bench.report import Report
from bench.settings import Settings
from bench.suites.records import TITLES, WORKERS, Results, add_results
from bench.table_workloads import Query, table_input
from bench.workloads import Measurement, check_same_answer
from bench.workspace import ROOT, binary, build, work_folder

WEIR = "//engine/cli:weir"
PEERS = ROOT / "bench/peers"


@dataclass(frozen=True)
class Case:
    name: str
    function: str
    new_column: str
    key: str = ""
    condition: str = "true"

    @property
    def query(self) -> Query:
        return Query(self.name, f"SELECT * FROM {{sales}} WHERE {self.condition}")


STEPS = (
    Case("per-chunk", "add_tax", "tax"),
    # 1,000 keys of 20,000 rows, and then 10,000 keys of 200.
    Case("per-key", "subtract_mean", "excess", "store"),
    Case("per-small-key", "subtract_mean", "excess", "item", "item < 10000"),
)
CASES = tuple(case.name for case in STEPS)


def _run_spark(case: Case, settings: Settings, report: Report) -> Measurement:
    def run() -> dict[str, Any]:
        inputs = [table_input(scale) for scale in (spark.WARM_UP_SCALE, settings.scale)]
        with work_folder() as folder:
            output = folder / "output"
            words = [case.function, case.new_column, case.key, case.condition]
            process = spark.submit_program(
                PEERS / "pyspark_steps.py", *words, str(settings.spark_repeats), output, *inputs
            )
            seconds = [line["seconds"] for line in process.json_lines()]
            return asdict(Measurement(seconds, process.peak_bytes, case.query.answer(output)))

    key = f"python-{case.name}-x{settings.scale:g}"
    return Measurement(**spark.stored_or_measured(key, run, settings, report, "PySpark"))


def _run_weir(case: Case, settings: Settings, workers: int) -> Measurement:
    progress(f"running {case.name} {f'on {workers} workers' if workers else 'embedded'}")
    step = {
        "python": f"pandas_steps.{case.function}",
        "product": "output/",
        **({"partition_by": [case.key]} if case.key else {"partitioned": True}),
    }
    steps = {"sales": {"sql": case.query.over(table_input(settings.scale))}, "step": step}
    with work_folder() as folder:
        shutil.copy(PEERS / "pandas_steps.py", folder)
        pipeline, output = folder / "pipeline.yaml", folder / "output"
        pipeline.write_text(json.dumps({"steps": steps}))
        program = [str(binary(WEIR)), "run", f"--python={spark.peers_prefix()}/bin/python"]
        runs = weir.run_repeatedly(program, [str(pipeline)], output, workers, settings.weir_repeats)
        peak_bytes = max(run.peak_bytes for run in runs)
        return Measurement([run.seconds for run in runs], peak_bytes, case.query.answer(output))


def run(settings: Settings) -> Report:
    report = Report()
    engines = settings.engines
    if settings.engines_among(*WORKERS):
        build(WEIR, *([weir.WORKER] if "workers" in engines else []))
    results: Results = {}
    for case in STEPS:
        if not settings.includes(case.name):
            continue
        measured = results[case.name] = {}
        for engine in engines:
            with report.catching(f"{case.name}, {TITLES[engine]}"):
                if engine in WORKERS:
                    new = _run_weir(case, settings, WORKERS[engine])
                else:
                    new = _run_spark(case, settings, report)
                for other, earlier in measured.items():
                    check_same_answer(new.answer, earlier.answer, TITLES[other])
                measured[engine] = new
    add_results(results, engines, report)
    return report
