# Each airline's mean delay, in minutes. The airlines and their flights are made up.
params:
  data: data
  since: 2024-03-01

steps:
  flights:
    read: ${data}/flights.csv
  airlines:
    read: ${data}/airlines.csv
    checks: {unique: [carrier]}
  delays:
    sql: |
      SELECT name, count(*) AS flights, round(avg(arr_delay), 1) AS delay
      FROM flights JOIN airlines USING (carrier)
      WHERE day >= ${since}
      GROUP BY name
      ORDER BY delay DESC
    product: out/delays.parquet
    schema: {name: VARCHAR, flights: BIGINT, delay: DOUBLE}
    checks: {min_rows: 1}
