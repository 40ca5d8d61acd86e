"""Jobs in memory are planned differently, so their answers are compared with DuckDB's."""

import json
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

JOINS = ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
QUERIES = [
    *(f"SELECT v, w, name FROM given {join} known USING (k)" for join in JOINS),
    *(f"SELECT v, w FROM known a {join} given b ON a.k = b.k AND v < w" for join in JOINS),
    # The same table and key, under other filters.
    "SELECT v, w FROM given JOIN known USING (k) WHERE w % 2 = 0",
    "SELECT v, w FROM given JOIN known USING (k) WHERE w % 2 = 1",
    "SELECT v, name FROM given JOIN known ON v = w",
    "SELECT v FROM given WHERE k IN (SELECT k FROM known)",
    "SELECT v FROM given ANTI JOIN known USING (k)",
    "SELECT w FROM known WHERE k IN (SELECT k FROM given)",
    "SELECT a.v, b.v AS u FROM given a JOIN given b ON a.v = b.v + 1",
    "SELECT count(*) AS n, max(v) AS most, count(DISTINCT k) AS keys FROM given",
    "SELECT name, count(*) AS n, median(v) AS m FROM given JOIN known USING (k) GROUP BY name",
    "SELECT v, row_number() OVER (PARTITION BY k ORDER BY v) AS n FROM given",
    "SELECT v, lag(v) OVER (ORDER BY v) AS before FROM given",
    "SELECT k FROM given UNION SELECT v FROM given",
    "SELECT k FROM given EXCEPT SELECT k FROM known",
    "SELECT v FROM given ORDER BY v DESC",
    "SELECT v FROM given ORDER BY v LIMIT 5 OFFSET 1",
    "SELECT count(*) AS n FROM (FROM given LIMIT 3)",
]


def test_queries_agree_with_duckdb_for_requests_of_every_size(site):
    generator = random.Random(1)

    def keys(count):
        choices = [None, *range(count + 1500)]
        return pa.array([generator.choice(choices) for _ in range(count)], pa.int64())

    def request(count):
        return pa.table(
            {"k": keys(count), "v": pa.array(generator.sample(range(count), count), pa.int64())}
        )

    known = pa.table(
        {"k": keys(1500), "w": range(1500), "name": [f"n{i % 9}" for i in range(1500)]}
    )
    pq.write_table(known, site.folder / "known.parquet")
    steps = {"given": {"read": "absent.parquet"}, "known": {"read": "known.parquet"}}
    queries = {f"q{index}": query for index, query in enumerate(QUERIES)}
    steps |= {name: {"sql": query} for name, query in queries.items()}
    oracle = duckdb.connect()
    oracle.register("known", known)
    requests = [request(count) for count in (0, 1, 2, 500, 70_000)]
    for name, query in queries.items():
        serve = {"inputs": ["given"], "outputs": [name]}
        site.write("pipeline.yaml", json.dumps({"steps": steps, "serve": serve}))
        server = site.serve()
        for given in requests:
            oracle.register("given", given)
            expected = oracle.sql(query).to_arrow_table()
            actual = server.ask_arrow(given).cast(expected.schema)
            if "given ORDER BY" not in query:
                order = [(column, "ascending") for column in expected.column_names]
                expected, actual = expected.sort_by(order), actual.sort_by(order)
            assert actual == expected, (query, len(given))
        server.process.terminate()


def test_joins_with_one_table_under_other_filters_keep_apart(site):
    steps = {"given": {"sql": "SELECT 1 AS k"}, "known": {"sql": "SELECT range AS k FROM range(9)"}}
    steps |= {
        name: {"sql": f"SELECT known.k FROM given LEFT JOIN known ON known.k = given.k AND {test}"}
        for name, test in {"low": "known.k < 5", "high": "known.k >= 5"}.items()
    }
    serve = {"inputs": ["given"], "outputs": ["low", "high"]}
    site.write("pipeline.yaml", json.dumps({"steps": steps, "serve": serve}))
    server = site.serve()
    assert server.ask({"k": 2}) == {"low": [{"k": 2}], "high": [{"k": None}]}
    assert server.ask({"k": 7}) == {"low": [{"k": None}], "high": [{"k": 7}]}
