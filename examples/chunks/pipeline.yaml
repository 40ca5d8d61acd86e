# Cleans any number of readings in flat memory, and fits a trend to each sensor in parallel.
params:
  readings: 1000000
  hottest: 60

steps:
  readings:
    sql: |
      SELECT range % 50 AS sensor, range // 50 AS minute,
             CASE WHEN range % 997 = 0 THEN 999
                  ELSE 15 + range % 50 * (range // 50) / 1e5 + sin(range) END AS celsius
      FROM range(${readings})

  clean:
    python: clean.py
    inputs: [readings]
    outputs:
      kept: {}
      rejected: {product: out/rejected.csv}
      counts: {product: out/counts.json}

  trends:
    python: steps.trend
    inputs: {readings: clean.kept}
    partition_by: [sensor]
    schema: {sensor: BIGINT, start: DOUBLE, per_day: DOUBLE}
    product: out/trends.csv
