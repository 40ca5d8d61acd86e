"""Whole jobs: Spark's RDD API with Kryo, Weir embedded, and Weir on two workers."""

from dataclasses import asdict
from statistics import geometric_mean

from bench import spark, weir
from bench.report import Report, mebibytes
from bench.settings import Settings
from bench.workloads import WORKLOADS, Measurement, Workload, check_same_answer
from bench.workspace import build

CASES = tuple(WORKLOADS)
WORKERS = {"embedded": 0, "workers": 2}
TITLES = {
    "spark": "Spark",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "embedded": "Embedded",
    "workers": "2 workers",
}

# By workload, then by engine. An engine that failed or gave another answer is absent.
Results = dict[str, dict[str, Measurement]]


def _measure(workload: Workload, settings: Settings, report: Report) -> dict[str, Measurement]:
    results: dict[str, Measurement] = {}
    for engine in settings.engines:
        with report.catching(f"{workload.name}, {TITLES[engine]}"):
            if engine == "spark":
                measured = spark.run_workload(workload, settings, report)
            else:
                measured = weir.run_workload(workload, settings, WORKERS[engine])
            for other, earlier in results.items():
                check_same_answer(measured.answer, earlier.answer, TITLES[other])
            results[engine] = measured
    return results


def _speedups(results: Results, engine: str) -> dict[str, float]:
    return {
        name: engines["spark"].best / engines[engine].best
        for name, engines in results.items()
        if "spark" in engines and engine in engines
    }


def add_results(results: Results, engines: list[str], report: Report) -> None:
    compared = [engine for engine in engines if engine != "spark" and "spark" in engines]
    speedups = {engine: _speedups(results, engine) for engine in compared}
    for ratios in speedups.values():
        # A mean without the workloads that failed would flatter.
        if len(ratios) == len(results):
            ratios["geometric mean"] = geometric_mean(ratios.values())

    rows = []
    for name in [*results, "geometric mean"] if compared else results:
        found = [results.get(name, {}).get(engine) for engine in engines]
        times = [f"{each.best:.2f} ({each.seconds[0]:.2f})" if each else "" for each in found]
        gains = [f"{each[name]:.1f}x" if name in each else "" for each in speedups.values()]
        peaks = [mebibytes(each.peak_bytes) if each else "" for each in found]
        rows.append([name, *times, *gains, *peaks])
    header = ["Workload", *(f"{TITLES[engine]}, s" for engine in engines)]
    header += [f"{TITLES[engine]} vs Spark" for engine in compared]
    header += [f"{TITLES[engine]}, MiB" for engine in engines]
    report.add_table(header, rows)
    report.paragraphs.append(
        "Seconds are of the best run, with the first in brackets. "
        "MiB is the peak resident memory of all of an engine's processes."
    )
    report.figures["speedups"] = speedups
    report.figures["workloads"] = {
        name: {engine: asdict(each) for engine, each in measured.items()}
        for name, measured in results.items()
    }


def run(settings: Settings) -> Report:
    workloads = [WORKLOADS[name] for name in CASES if settings.includes(name)]
    if settings.engines != ["spark"]:
        daemon = [weir.WORKER] if "workers" in settings.engines else []
        build(*(workload.label for workload in workloads), *daemon)
    report = Report()
    results = {workload.name: _measure(workload, settings, report) for workload in workloads}
    add_results(results, settings.engines, report)
    return report
