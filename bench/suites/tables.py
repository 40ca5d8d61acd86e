"""Queries over files: Spark SQL, DuckDB, Polars, and `weir sql` embedded and on two workers."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from bench import spark, weir
from bench.process import measure, progress
from bench.report import Report, mebibytes
from bench.settings import Settings
from bench.suites.records import TITLES, WORKERS, Results, add_results
from bench.table_workloads import QUERIES, SALES, Query, table_input
from bench.workloads import Measurement, check_same_answer
from bench.workspace import ROOT, binary, build, work_folder

WEIR = "//engine/cli:weir"
SMALL_ROWS = 8000
BUDGET_MIB = 256

# Four sales for each one in the files. At 33 bytes a row, that is ten times the budget.
_MANY_SALES = "WITH many AS ({}) ".format(
    " UNION ALL ".join(
        f"SELECT s.user + {copy * SALES} AS buyer, item, cents, store FROM {{sales}} s"
        for copy in range(4)
    )
)
BOUNDED = {
    query.name: query
    for query in (
        Query(
            "aggregate-10x",
            _MANY_SALES + "SELECT n, count(*) AS seen, sum(total) AS total FROM (SELECT count(*) "
            "AS n, sum(cents) AS total FROM many GROUP BY buyer, item, store) GROUP BY n",
        ),
        Query(
            "join-10x",
            _MANY_SALES + "SELECT a.store, count(*) AS n, sum(a.cents * b.cents) AS total, "
            "min(b.store) AS least FROM many a JOIN many b USING (buyer, item) GROUP BY a.store",
        ),
        Query("sort-10x", _MANY_SALES + "SELECT * FROM many ORDER BY buyer, item", "buyer, item"),
    )
}
CASES = (*QUERIES, "small", *BOUNDED)


def _run_peer(engine: str, query: Query, settings: Settings, report: Report) -> Measurement:
    def run() -> dict[str, Any]:
        inputs = [table_input(scale) for scale in (spark.WARM_UP_SCALE, settings.scale)]
        with work_folder() as folder:
            output = folder / "output"
            if engine == "spark":
                text = query.text.format(sales="sales", users="users", sales_csv="sales_csv")
                arguments = [str(settings.spark_repeats), str(output), *map(str, inputs), text]
                process = spark.submit("bench.Tables", *arguments)
            else:
                jobs = [
                    query.over(i) if engine == "duckdb" else f"{query.name}:{i}" for i in inputs
                ]
                script = [spark.peers_prefix() / "bin/python", ROOT / "bench/peers/tables.py"]
                process = measure([*script, engine, str(settings.repeats or 3), output, *jobs])
            seconds = [line["seconds"] for line in process.json_lines()]
            return asdict(Measurement(seconds, process.peak_bytes, query.answer(output)))

    key = f"tables-{query.name}-{engine}-x{settings.scale:g}"
    return Measurement(**spark.stored_or_measured(key, run, settings, report, TITLES[engine]))


def _run_weir(
    query: Query, settings: Settings, repeats: int, workers: int = 0, flags: Sequence[str] = ()
) -> Measurement:
    progress(f"running {query.name} {f'on {workers} workers' if workers else 'embedded'}")
    text = query.over(table_input(settings.scale))
    with work_folder() as folder:
        output = folder / "output"
        program = [str(binary(WEIR)), "sql", *flags]
        runs = weir.run_repeatedly(
            program, ["--output", f"{output}/", text], output, workers, repeats
        )
        peak_bytes = max(run.peak_bytes for run in runs)
        return Measurement([run.seconds for run in runs], peak_bytes, query.answer(output))


def _compare(settings: Settings, report: Report) -> None:
    engines = settings.engines_among("spark", "duckdb", "polars", *WORKERS)
    results: Results = {name: {} for name in QUERIES if settings.includes(name)}
    for name, measured in results.items():
        for engine in engines:
            with report.catching(f"{name}, {TITLES[engine]}"):
                if engine in WORKERS:
                    new = _run_weir(QUERIES[name], settings, settings.weir_repeats, WORKERS[engine])
                else:
                    new = _run_peer(engine, QUERIES[name], settings, report)
                for other, earlier in measured.items():
                    check_same_answer(new.answer, earlier.answer, TITLES[other])
                measured[engine] = new
    if results:
        add_results(results, engines, report)


def _small(report: Report) -> None:
    folder = table_input(SMALL_ROWS / SALES)
    rows = []
    for query in QUERIES.values():
        command = [str(binary(WEIR)), "sql", query.over(folder)]
        times = [1000 * measure(command, watch_memory=False).seconds for _ in range(11)]
        rows.append([query.name, f"{median(times):.0f}", f"{max(times):.0f}"])
        report.figures.setdefault("small_milliseconds", {})[query.name] = times
    report.add_table([f"Query on {SMALL_ROWS} rows", "Median, ms", "Slowest of 11, ms"], rows)


def _bounded(settings: Settings, report: Report) -> None:
    rows = []
    for name in filter(settings.includes, BOUNDED):
        with report.catching(name):
            repeats = settings.repeats or 1
            free = _run_weir(BOUNDED[name], settings, repeats)
            tight = _run_weir(BOUNDED[name], settings, repeats, flags=[f"--memory={BUDGET_MIB}MiB"])
            check_same_answer(tight.answer, free.answer, "the default memory")
            rows.append(
                [name, f"{free.best:.2f}", f"{tight.best:.2f}", mebibytes(tight.peak_bytes)]
            )
            report.figures[name] = {"default": asdict(free), "bounded": asdict(tight)}
    report.add_table(
        ["Query", "Default memory, s", f"Within {BUDGET_MIB} MiB, s", "Peak, MiB"], rows
    )


def run(settings: Settings) -> Report:
    report = Report()
    own_engines = settings.engines_among(*WORKERS)
    if own_engines:
        build(WEIR, *([weir.WORKER] if "workers" in own_engines else []))
    _compare(settings, report)
    if "embedded" in own_engines:
        if settings.includes("small"):
            with report.catching("small"):
                _small(report)
        _bounded(settings, report)
    return report
