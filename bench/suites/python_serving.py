"""How long a warm pipeline of three Python steps takes to answer one row, called from Python."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from bench.process import BenchError
from bench.report import Report
from bench.settings import Settings
from bench.workspace import ROOT, binary, build, work_folder

CASES = ("model", "pandas", "pyarrow")
WEIR = "//engine/cli:weir"
CALLS = 2000
WARM_UP = 50
TARGET_MS = 5


def _model(weir: Any, stack: ExitStack) -> tuple[Callable[[], Any], Callable[[Any], bool]]:
    """examples/model: three pandas steps, with a contract and a pickled model."""
    import pandas as pd

    folder = stack.enter_context(work_folder()) / "model"
    shutil.copytree(ROOT / "examples/model", folder, ignore=shutil.ignore_patterns("out", ".weir"))
    pipeline = weir.Pipeline.load(folder / "pipeline.yaml")
    pipeline.run()
    row = pd.DataFrame({"id": [1], "area": [70.0], "rooms": [3], "km": [2.0]})
    return partial(pipeline.serve(), row), lambda got: got["low"][0] < 234_000 < got["high"][0]


def _chain(weir: Any, kind: str) -> tuple[Callable[[], Any], Callable[[Any], bool]]:
    """Three steps that each double a column."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    def with_pandas(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(x=rows["x"] * 2)

    def with_arrow(rows: pa.Table) -> pa.Table:
        return rows.set_column(0, "x", pc.multiply(rows["x"], 2))

    pipeline = weir.Pipeline()
    last = pipeline.add_input("request")
    for name in ("first", "second", "third"):
        last = last >> pipeline.add_step(with_pandas if kind == "pandas" else with_arrow, name)
    columns = {"x": [1.5], "id": [7], "name": ["a"]}
    row = pd.DataFrame(columns) if kind == "pandas" else pa.table(columns)
    return partial(
        pipeline.serve(outputs=last, kind=kind), row
    ), lambda got: got["x"].to_numpy()[0] == 12


def _milliseconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def _measure(weir: Any, case: str, calls: int) -> dict[str, float]:
    with ExitStack() as stack:
        try:
            call, is_right = _model(weir, stack) if case == "model" else _chain(weir, case)
            times = [_milliseconds(call) for _ in range(WARM_UP + calls)][WARM_UP:]
            if not is_right(answer := call()):
                raise BenchError(f"the answer is wrong:\n{answer}")
        except weir.WeirError as error:
            raise BenchError(str(error)) from None
    return {"median": statistics.median(times), "p99": statistics.quantiles(times, n=100)[-1]}


def run(settings: Settings) -> Report:
    report = Report()
    if not settings.engines_among("embedded"):
        return report
    build(WEIR)
    sys.path.insert(0, str(ROOT / "python"))
    import weir

    weir.configure(binary=binary(WEIR))
    calls = max(200, int(CALLS * settings.scale))
    rows = []
    for case in filter(settings.includes, CASES):
        with report.catching(case):
            figures = report.figures[case] = _measure(weir, case, calls)
            rows.append([case, *(f"{each:.2f}" for each in figures.values()), f"{TARGET_MS}"])
    report.add_table(["Steps", "Median, ms", "99th percentile, ms", "Target, ms"], rows)
    report.paragraphs.append(f"{calls} calls of a `weir.Service`, one row each, one at a time.")
    return report
