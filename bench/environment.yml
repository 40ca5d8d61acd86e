# The peers that ./dev bench installs on first use. PySpark brings Spark's jars and Scala's compiler.
channels:
  - conda-forge
dependencies:
  - pyspark=4.1.2
  - openjdk=21
