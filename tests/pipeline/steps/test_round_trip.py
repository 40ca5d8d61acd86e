"""A step that reads a product sees the table that was written, whatever the format."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sql.random_tables import make_table

AWKWARD = """
    SELECT *, '007' AS zip, 'NA' AS country, ' a,"b"' || chr(10) AS "odd, name",
      '2024-01-31' AS looks_like_a_day, CAST(id AS UBIGINT) + 18446744073709550000 AS big,
      CAST(x AS FLOAT) / 3 AS third, encode(s) AS bytes, TIME '01:02:03.5' AS clock,
      TIMESTAMP '1969-12-31 23:59:59.999999' AS moment,
      TIMESTAMPTZ '2024-01-01 00:00:00+02' AS zoned, NULL AS nothing
    FROM 'rows.parquet'
"""
PRODUCTS = [
    "t.parquet",
    "t.arrow",
    "t.csv",
    "t.tsv.gz",
    "t.json",
    "t.jsonl",
    "t.unknown",
    "t/",
    {"path": "t.csv", "header": False, "delim": "|", "nullstr": "-"},
    {"path": "t/", "partition_by": ["zip", "m"]},
    {"path": "t/", "format": "csv", "partition_by": ["b"]},
    {"path": "t/", "format": "jsonl", "partition_by": ["dt"]},
]


def check_round_trip(project, query, product):
    project.pipeline(
        {
            "serializers": {"fallback": "arrow"},
            "steps": {
                "direct": {"sql": query, "product": "direct.arrow"},
                "stored": {"sql": query, "product": product},
                "reread": {"sql": "FROM stored", "product": "reread.arrow"},
            },
        }
    )
    done = project.weir("run")
    assert done.returncode == 0 and not done.stderr, done.stderr
    direct, reread = (
        pa.ipc.open_file((project / f"{name}.arrow").read_bytes()).read_all()
        for name in ["direct", "reread"]
    )
    assert reread.schema == direct.schema
    assert sorted(map(repr, reread.to_pylist())) == sorted(map(repr, direct.to_pylist()))


@pytest.mark.parametrize("rows", [0, 200])
@pytest.mark.parametrize("product", PRODUCTS, ids=str)
def test_every_type(project, product, rows):
    pq.write_table(make_table(1, rows), project / "rows.parquet")
    is_flat = "sv" in str(product)
    check_round_trip(
        project, f"SELECT * EXCLUDE (l, st) FROM ({AWKWARD})" if is_flat else AWKWARD, product
    )


def test_a_list_in_csv_fails_only_its_own_readers(project):
    project.pipeline(
        """
        steps:
          stored: {sql: "SELECT 1 AS n, [1, 2] AS l", product: t.csv}
          number: {sql: SELECT n FROM stored}
          list: {sql: SELECT l FROM stored}
        """
    )
    assert project.show("number") == [{"n": 1}]
    assert "store it as .parquet or .jsonl" in project.error("show", "list")


@pytest.mark.parametrize("product", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize(
    "query",
    [
        "FROM (VALUES ('a'), (NULL), (''), ('# b'), ('sep=;'), (NULL)) AS t(v)",
        "FROM (VALUES (NULL, NULL), (1, NULL), (NULL, NULL)) AS t(a, b)",
        'SELECT 1 AS "1", 2 AS " padded ", 3 AS "sep=;"',
        "SELECT INTERVAL 36 HOUR + INTERVAL 1 MONTH AS span",
    ],
)
def test_tables_that_look_like_something_else(project, product, query):
    check_round_trip(project, query, product)


def test_text(project):
    check_round_trip(project, "FROM (VALUES (1), (-2)) AS t(n)", "t.txt")


def test_folders_above_the_project_are_no_partitions(tmp_path, project):
    project.write("year=2024/data/rows.csv", "a\n1\n")
    project.write(
        "year=2024/pipeline.yaml",
        """
        steps:
          read: {read: data/, product: month=1/read.parquet}
          both: {sql: "FROM read UNION ALL BY NAME FROM 'data/*.csv'"}
        """,
    )
    assert project.show("year=2024/pipeline.yaml", "both") == [{"a": 1}, {"a": 1}]
