"""Times a function of pandas_steps.py in PySpark, after a small run that warms it up.

Usage: pyspark_steps.py FUNCTION NEW_COLUMN KEY CONDITION REPEATS OUTPUT WARM_UP_INPUT INPUT. With
an empty KEY it uses mapInPandas, and otherwise applyInPandas. Prints a line of JSON for each run.
"""

import importlib
import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main(
    name: str, column: str, key: str, condition: str, repeats: str, output: str, *inputs: str
) -> None:
    builder = SparkSession.builder.config("spark.sql.shuffle.partitions", 8)
    # About as large as Weir's chunks. With pandas 3, PySpark also fails on a key of two batches.
    spark = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", 131072).getOrCreate()
    spark.sparkContext.addPyFile(str(Path(__file__).with_name("pandas_steps.py")))
    function = getattr(importlib.import_module("pandas_steps"), name)
    schema = f"user LONG, item INT, cents LONG, store STRING, {column} LONG"

    def run(folder: str) -> None:
        sales = spark.read.parquet(f"{folder}/sales").where(condition)
        if key:
            result = sales.groupBy(key).applyInPandas(function, schema)
        else:
            result = sales.mapInPandas(lambda chunks: map(function, chunks), schema)
        result.write.mode("overwrite").option("compression", "zstd").parquet(output)

    warm_up, full = inputs
    run(warm_up)
    for _ in range(int(repeats)):
        start = time.perf_counter()
        run(full)
        print(json.dumps({"seconds": time.perf_counter() - start}))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
