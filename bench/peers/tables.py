"""Times a table workload in DuckDB or Polars, after a small run that warms it up.

Usage: tables.py ENGINE REPEATS OUTPUT WARM_UP_JOB JOB. For DuckDB a job is a query, and for Polars
WORKLOAD:INPUT_FOLDER. Prints a line of JSON for each run. Runs in the peers' environment.
"""

import json
import sys
import time
from pathlib import Path


def run_duckdb(query: str, output: Path) -> None:
    import duckdb

    duckdb.sql("SET threads = 2; SET enable_progress_bar = false")
    duckdb.sql(f"COPY ({query}) TO '{output}' (FORMAT parquet, COMPRESSION zstd)")


def run_polars(job: str, output: Path) -> None:
    import polars as pl

    workload, folder = job.split(":", 1)
    sales = pl.scan_parquet(f"{folder}/sales/*.parquet")
    users = pl.scan_parquet(f"{folder}/users/*.parquet")
    text = pl.scan_csv(f"{folder}/sales_csv/*.csv")
    cents = pl.col("cents")
    plans = {
        "aggregate": sales.group_by("user").agg(n=pl.len(), total=cents.sum(), most=cents.max()),
        "join": sales.join(users, on="user").group_by("region", "store").agg(total=cents.sum()),
        "sort": sales.sort("user", "item"),
        "csv": text.filter(cents >= 500).group_by("store").agg(total=cents.sum()),
    }
    plans[workload].sink_parquet(output, compression="zstd")


def main(engine: str, repeats: str, folder: str, warm_up: str, job: str) -> None:
    run = {"duckdb": run_duckdb, "polars": run_polars}[engine]
    output = Path(folder) / "result.parquet"
    output.parent.mkdir()
    run(warm_up, output)
    for _ in range(int(repeats)):
        output.unlink()
        start = time.perf_counter()
        run(job, output)
        print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
