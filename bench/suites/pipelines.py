"""What a pipeline adds to its steps: a run with nothing to do, and a query as a step."""

import json
import shutil
from pathlib import Path
from statistics import median
from typing import Any

from bench.process import BenchError, Finished, measure, progress
from bench.report import Report
from bench.settings import Settings
from bench.table_workloads import QUERIES, Query, table_input
from bench.workloads import check_same_answer
from bench.workspace import binary, build, work_folder

WEIR = "//engine/cli:weir"
STEPS = 100
CASES = ("up-to-date", *(f"step-{name}" for name in QUERIES))


def _weir(*words: str | Path) -> Finished:
    return measure([binary(WEIR), *words], watch_memory=False)


def _write_pipeline(folder: Path, steps: dict[str, Any]) -> Path:
    path = folder / "pipeline.yaml"
    path.write_text(json.dumps({"steps": steps}, indent=1))
    return path


def _up_to_date(settings: Settings, report: Report) -> None:
    sales = table_input(settings.scale) / "sales"
    query = f"SELECT store, sum(cents) AS total FROM '{sales}/*.parquet' GROUP BY store"
    steps = {"s0": {"sql": query, "product": "out/s0.parquet"}}
    for i in range(1, STEPS):
        query = f"SELECT store, total + {i} AS total FROM s{i // 2}"
        steps[f"s{i}"] = {"sql": query, "product": f"out/s{i}.parquet"}
    with work_folder() as folder:
        pipeline = _write_pipeline(folder, steps)
        _weir("run", pipeline)
        runs = [_weir("run", pipeline) for _ in range(11)]
    if any(run.stdout.count(" no ") != STEPS for run in runs):
        raise BenchError("a step that was up to date ran")
    times = [1000 * run.seconds for run in runs]
    report.figures["up_to_date_milliseconds"] = times
    report.add_table(
        ["Nothing to do", "Median, ms", "Slowest of 11, ms"],
        [[f"{STEPS} steps", f"{median(times):.0f}", f"{max(times):.0f}"]],
    )


def _step(query: Query, settings: Settings) -> dict[str, list[float]]:
    """A first run also reads its inputs for their digests, which a forced one has kept."""
    progress(f"running {query.name} as a query and as a step")
    text = query.over(table_input(settings.scale))
    seconds: dict[str, list[float]] = {"sql": [], "first": [], "forced": []}
    with work_folder() as folder:
        pipeline = _write_pipeline(folder, {query.name: {"sql": text, "product": "step/"}})
        # In turns, so that the machine's drift falls on all alike. None replaces an output.
        for _ in range(settings.weir_repeats):
            for name in ("query", "step", ".weir"):
                shutil.rmtree(folder / name, ignore_errors=True)
            seconds["first"].append(_weir("run", pipeline).seconds)
            shutil.rmtree(folder / "step")
            seconds["forced"].append(_weir("run", pipeline, "--force").seconds)
            seconds["sql"].append(_weir("sql", "--output", f"{folder}/query/", text).seconds)
        check_same_answer(query.answer(folder / "step"), query.answer(folder / "query"), "weir sql")
    return seconds


def run(settings: Settings) -> Report:
    report = Report()
    if not settings.engines_among("embedded"):
        return report
    build(WEIR)
    if settings.includes("up-to-date"):
        with report.catching("up-to-date"):
            _up_to_date(settings, report)
    rows = []
    for name, query in QUERIES.items():
        if not settings.includes(f"step-{name}"):
            continue
        with report.catching(f"step-{name}"):
            seconds = report.figures[f"step-{name}"] = _step(query, settings)
            sql, *steps = map(min, seconds.values())
            rows.append([name, f"{sql:.3f}", *(f"{s:.3f} ({s / sql - 1:+.1%})" for s in steps)])
    report.add_table(["Query", "`weir sql`, s", "First run, s", "Forced rerun, s"], rows)
    return report
