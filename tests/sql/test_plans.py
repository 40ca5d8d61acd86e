"""What the planner does, as EXPLAIN and the report show it."""

import csv
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(autouse=True)
def tables(weir):
    sales = {"id": range(1000), "shop": [i % 10 for i in range(1000)], "note": ["7"] * 1000}
    pq.write_table(pa.table(sales), weir.folder / "sales.parquet", row_group_size=100)
    shops = {"shop": pa.array(range(10), pa.int32()), "city": [i % 2 for i in range(10)]}
    pq.write_table(pa.table(shops), weir.folder / "shops.parquet")
    pq.write_table(pa.table({"city": [0, 1], "name": ["a", "b"]}), weir.folder / "cities.parquet")


def listing(weir, statement):
    return list(csv.DictReader(weir.text(statement).splitlines()))


def operators(weir, query):
    return [row["operator"] for row in listing(weir, f"EXPLAIN {query}")]


def shape(weir, query):
    """The first word of each operator that does something to rows."""
    words = [operator.split()[0] for operator in operators(weir, query)]
    return " ".join(w for w in words if w not in ("Project", "Shuffle", "Gather", "Read", "Result"))


def rows_scanned(weir, query):
    rows = listing(weir, f"EXPLAIN ANALYZE {query}")
    return sum(int(row["rows"]) for row in rows if row["operator"].startswith("Scan"))


def test_explain_shows_stages_and_runs_nothing(weir):
    query = "EXPLAIN SELECT shop, count(*) FROM 'sales.parquet' WHERE id > 5 GROUP BY shop"
    assert [tuple(row.values()) for row in listing(weir, query)] == [
        ("1", "Scan sales.parquet (id, shop)"),
        ("1", "Filter id > 5"),
        ("1", "PartialAggregate count(*) by shop"),
        ("1", "Shuffle by key"),
        ("2", "Read stage 1"),
        ("2", "Aggregate count(*) by shop"),
        ("2", "Result"),
    ]
    assert weir.report(query)["stages"] == []


def test_explain_copy_writes_nothing(weir):
    assert operators(weir, "COPY (SELECT 1) TO 'a.csv'")[-1] == "Write a.csv"
    assert not (weir.folder / "a.csv").exists()


def test_explain_analyze_counts_only_its_own_statement(weir):
    query = "EXPLAIN ANALYZE FROM 'sales.parquet' WHERE id % 4 = 0"
    rows = listing(weir, f"COPY (SELECT 1) TO 'a.csv'; {query}")
    assert [(row["operator"].split()[0], row["rows"]) for row in rows] == [
        ("Scan", "1000"),
        ("Filter", "250"),
        ("Result", "250"),
    ]
    assert all(re.fullmatch(r"\d+\.\d{3}", row["seconds"]) for row in rows)


def test_unused_columns_and_calls_are_dropped(weir):
    query = "SELECT shop FROM (SELECT *, rank() OVER (ORDER BY id), note::INT FROM 'sales.parquet')"
    assert operators(weir, query) == ["Scan sales.parquet (shop)", "Result"]


@pytest.mark.parametrize(
    "query",
    [
        "FROM 'sales.parquet' WHERE id BETWEEN 210 AND 220",
        "FROM 'sales.parquet' WHERE 100 > id",
        "FROM 'sales.parquet' WHERE id IN (301, 399)",
        "WITH s AS (SELECT id AS k FROM 'sales.parquet') FROM s WHERE k = 5",
        "FROM (SELECT id, count(*) FROM 'sales.parquet' GROUP BY id) WHERE id = 5",
        "FROM (SELECT id FROM 'sales.parquet' UNION ALL SELECT 5) WHERE id = 5",
        "FROM range(3) LEFT JOIN 'sales.parquet' ON shop = range AND id < 5",
        "FROM range(3) r(id) JOIN 'sales.parquet' USING (id) WHERE id < 5",
        "FROM range(3) r(id) LEFT JOIN 'sales.parquet' USING (id) WHERE id < 5",
        "FROM range(3) FULL JOIN 'sales.parquet' ON shop = range WHERE id < 5",
    ],
)
def test_a_filter_lets_the_scan_skip_row_groups(weir, query):
    assert rows_scanned(weir, query) == 100


def test_a_cast_waits_for_the_join_that_drops_bad_rows(weir):
    rows = "(VALUES (1, '5'), (99, 'x')) v(shop, n)"
    query = f"FROM {rows} JOIN 'shops.parquet' USING (shop) WHERE n::INT > 1"
    assert weir.rows(query) == [(1, "5", 1)]


def test_comma_joins_make_no_needless_cross_product(weir):
    query = """FROM 'sales.parquet', 'cities.parquet', 'shops.parquet'
        WHERE sales.shop = shops.shop AND shops.city = cities.city"""
    assert shape(weir, query).split().count("Join") == 2
    assert "CrossJoin" not in shape(weir, query)


def test_a_key_that_every_branch_has_is_used(weir):
    query = """FROM 'sales.parquet' a, 'shops.parquet' b
        WHERE (a.shop = b.shop AND id = 1) OR (a.shop = b.shop AND city = 1)"""
    assert shape(weir, query) == "Scan Scan Join"


def test_in_is_a_semi_join(weir):
    query = "FROM 'sales.parquet' WHERE shop IN (SELECT shop FROM 'shops.parquet')"
    assert shape(weir, query) == "Scan Scan SemiJoin"


def test_a_sort_with_a_limit_keeps_only_the_top(weir):
    assert "Top 7 by id DESC" in operators(
        weir, "FROM 'sales.parquet' ORDER BY id DESC LIMIT 5 OFFSET 2"
    )


def test_a_table_that_is_read_twice_is_computed_once(weir):
    query = """WITH s AS (FROM 'sales.parquet' WHERE id % 2 = 0)
        SELECT id FROM s UNION ALL SELECT shop FROM s"""
    assert operators(weir, query)[0] == "Scan sales.parquet (id, shop)"
    assert rows_scanned(weir, query) == 1000


def test_a_type_that_changes_late_is_planned_again(weir):
    (weir.folder / "v.csv").write_text("v\n" + "1\n" * 1_000_000 + "2.5\n")
    assert weir.text("SELECT sum(v) AS s FROM 'v.csv'") == "s\n1000002.5\n"
    assert listing(weir, "DESCRIBE 'v.csv'")[0]["column_type"] == "DOUBLE"


@pytest.mark.parametrize(
    ("query", "result"),
    [
        ("FROM t WHERE code LIKE 'A%'", "A12"),
        ("FROM t WHERE code = 'A12'", "A12"),
        ("SELECT code FROM t, (SELECT 'A12' AS wanted) WHERE code = wanted", "A12"),
        ("SELECT DISTINCT typeof(code) FROM t", "VARCHAR"),
        ("FROM t LIMIT 1", "100"),
    ],
)
def test_a_query_does_not_depend_on_a_wrong_guess(weir, query, result):
    (weir.folder / "t.csv").write_text("code\n" + "100\n" * 300_000 + "A12\n" + "100\n" * 300_000)
    assert weir.rows(f"WITH t AS (FROM 't.csv') {query}") == [(result,)]


def test_a_key_that_is_first_seen_late_is_found(weir):
    (weir.folder / "a.jsonl").write_text(
        '{"a":1}\n' * 300_000 + '{"a":2,"b":7}\n' + '{"a":1}\n' * 300_000
    )
    assert weir.rows("SELECT count(b), max(b) FROM 'a.jsonl'") == [(1, 7)]
