# The peers that ./dev bench installs on first use. PySpark brings Spark's jars and Scala's compiler.
channels:
  - conda-forge
dependencies:
  - pyspark=4.1.2
  - openjdk=21
  - python-duckdb=1.5
  - polars=1.44
