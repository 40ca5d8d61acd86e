"""Each table operator gives DuckDB's answer, in memory and spilling."""

import pytest

from tests.engine.table.compare import SPILLING, Comparison

JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]
FRAMES = [
    "ROWS UNBOUNDED PRECEDING",
    "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN 5000 PRECEDING AND 3000 FOLLOWING",
    "ROWS BETWEEN 3 FOLLOWING AND 4 FOLLOWING",
    "ROWS BETWEEN 4000 PRECEDING AND 2500 PRECEDING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
]


def pick(salt, *values):
    return f"[{', '.join(values)}][(hash(i, {salt}) % {len(values)})::INT + 1]"


KEYS = {
    "tiny": pick(1, "-128", "127", "0", "-1", "NULL") + "::TINYINT",
    "big": pick(
        2, "-9223372036854775808", "9223372036854775807", "-256", "-257", "255", "0", "NULL"
    ),
    "late_null": "CASE WHEN i < 2900 THEN i % 7 - 3 END",
    "unsigned": pick(3, "0", "1", "9223372036854775808", "18446744073709551615", "NULL")
    + "::UBIGINT",
    "single": pick(4, "'nan'", "'-inf'", "'inf'", "'-1.5'", "'0'", "NULL") + "::FLOAT",
    "wide": pick(5, "'nan'", "'-inf'", "'1e308'", "'-1e-308'", "'0'", "NULL") + "::DOUBLE",
    "money": pick(6, "'-1e30'", "'1e30'", "'-0.01'", "'0'", "'2.56'", "NULL") + "::DECIMAL(38,2)",
    "flag": pick(7, "true", "false", "NULL"),
    "word": pick(8, "''", "'a'", "'a' || chr(0)", "'12345678'", "'a much longer text'", "NULL"),
    "bytes": pick(9, "''", r"'\xFF'", r"'\xFF\x00'", r"'\xFF\x01'", r"'\x00'", "NULL") + "::BLOB",
    "items": pick(10, "[]", "[1]", "[1, NULL]", "[1, 2]", "[NULL]", "[-1]", "NULL"),
    "pair": pick(11, "{'a': 1, 'b': 'x'}", "{'a': 1, 'b': NULL}", "{'a': NULL, 'b': ''}", "NULL"),
}
NESTED = (
    "CASE WHEN i % 5 > 0 THEN {'n': nullif(i % 3, 0), 'tags': [i::VARCHAR, NULL][:i % 3]} END AS s"
)


@pytest.fixture
def sql(weir):
    return Comparison(weir)


def test_keys_of_every_type_group_join_and_sort(sql):
    sql.add("t", 3000, "i, " + ", ".join(f"{value} AS {name}" for name, value in KEYS.items()), 3)
    names = list(KEYS)
    pairs = list(zip(names, names[1:] + names[:1], strict=True))
    sql.check(
        [f"SELECT {key}, count(*) AS n, min(i) AS low FROM $t GROUP BY {key}" for key in names]
        + [f"SELECT {a}, {b}, count(*) AS n FROM $t GROUP BY {a}, {b}" for a, b in pairs]
        + [
            f"SELECT count(*) AS n FROM $t a JOIN $t b USING ({key}) WHERE b.i % 100 = 1"
            for key in names
        ]
        + [
            f"SELECT min({key}) AS low, max({key}) AS high FROM $t GROUP BY i % 500"
            for key in names
        ]
    )
    orders = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
    sql.check(
        [f"SELECT i FROM $t ORDER BY {key}{order}, i" for key in names for order in orders[::3]]
        + [f"SELECT {key} FROM $t ORDER BY {key}{order}" for key in names for order in orders]
        + [f"SELECT {a}, {b} FROM $t ORDER BY {a} DESC, {b} NULLS FIRST" for a, b in pairs],
        ordered=True,
    )


@pytest.mark.parametrize("flags", [(), SPILLING])
def test_joins_of_each_kind_with_a_hot_key_and_many_nulls(sql, flags):
    key = "CASE WHEN i % 100 < {} THEN 7 WHEN i % 3 = 0 THEN NULL ELSE i * {} END AS k"
    sql.add("a", 60_000, f"i, {key.format('0.5 AND i < 3000', 2)}, repeat('a', 60) || i AS t", 4)
    sql.add("b", 50_000, f"i, {key.format(40, 3)}, {NESTED}", 4)
    queries = []
    for kind in JOINS:
        for left, right in ("ab", "ba"):
            columns = {"a": "a.i AS ai, t", "b": "b.i AS bi, s"}
            shown = columns[left] if kind in ("SEMI", "ANTI") else ", ".join(columns.values())
            joined = f"FROM ${left} {left} {kind} JOIN ${right} {right} ON a.k = b.k"
            queries.append(f"SELECT {shown} {joined} AND a.i % 700 > b.i % 5000 + 300")
            totals = ", ".join(
                f"sum({side}.i) AS {side}" for side in (left if shown == columns[left] else "ab")
            )
            queries.append(f"SELECT count(*) AS n, {totals} {joined}")
    sql.check(queries, *flags)
    assert (sql.spilled(queries[0], *flags) > 0) == bool(flags)


def test_a_key_beyond_memory_on_both_sides_matches_in_any_round(sql):
    for name in "ab":
        sql.add(name, 3000, "i, 1 AS k, repeat('x', 400) || i AS t")
    on = "ON a.k = b.k AND a.i + 2 * b.i = 4500"
    queries = [
        f"SELECT a.t AS x{'' if kind in ('SEMI', 'ANTI') else ', b.t AS y'} "
        f"FROM $a a {kind} JOIN $b b {on}"
        for kind in JOINS
    ]
    for kind in ("SEMI", "ANTI"):
        queries.append(f"SELECT a.t FROM $a a {kind} JOIN (FROM $b UNION ALL FROM $b) b USING (k)")
    queries.append(
        "SELECT a.t AS x, b.t AS y FROM $a a FULL JOIN $b b ON nullif(a.k, 1) = nullif(b.k, 1)"
    )
    sql.check(queries, *SPILLING)
    assert sql.spilled(queries[3], *SPILLING) > 0


def test_joins_without_keys_and_with_empty_sides(sql):
    sql.add("a", 300, "i")
    sql.add("b", 20, "i * 20 - 50 AS j")
    sql.add("none", 0, "i AS j")
    sql.check(
        [
            f"SELECT * FROM $a {kind} JOIN ${right} ON {condition}"
            for kind in JOINS
            for right in ("b", "none")
            for condition in ("i = j", "i BETWEEN j AND j + 3")
        ]
    )


@pytest.mark.parametrize("flags", [(), SPILLING])
def test_aggregates(sql, flags):
    values = "nullif(hash(i) % 1000, 5)::INT - 500"
    sql.add(
        "t",
        60_000,
        f"i, CASE WHEN i % 2 = 0 THEN 0 ELSE i % 20001 END AS k, {values} AS v, "
        f"nullif('w' || i % 977, 'w3') AS w, ({values}) * 0.01 AS d, 1e9 + i % 10 AS x, {NESTED}",
        4,
    )
    calls = [
        "count(*) AS a, count(v) AS b, sum(v) AS c, sum(d) AS e, avg(v) AS near1, avg(d) AS near2",
        "min(w) AS a, max(w) AS b, min(d) AS c, max(s) AS e, arg_min(w, i) AS f",
        "arg_max(s, i) AS a, bool_and(v > -499) AS b, bool_or(v = 1) AS c, sum(x) AS near",
        "first(w) AS a, last(s) AS b, any_value(s) AS c, first(i) FILTER (v = 7) AS e",
        "min(i) AS a, round(stddev(x), 4) AS near1, var_pop(v) AS near2, var_samp(d) AS near3",
        "count(DISTINCT w) AS a, sum(DISTINCT v) AS b, count(DISTINCT i) AS c, max(i) AS e",
        "median(v) AS a, quantile_cont(v, 0.9) AS near, median(w) AS b, median(d) AS c",
        "sum(v) FILTER (v > 400) AS a, count(*) FILTER (w < 'w2') AS b",
        "count(DISTINCT v) FILTER (v > 490) AS a, median(i) FILTER (v < -490) AS b",
    ]
    tails = ["", "GROUP BY k", "GROUP BY w, i % 3", "WHERE i < 0"]
    lists = "SELECT k, list(s) AS a, string_agg(w, '; ') AS b FROM $t WHERE k > 0 GROUP BY k"
    sql.check(
        [*(f"SELECT {each} FROM $t {tail}" for each in calls for tail in tails), lists], *flags
    )


def test_groups_that_outgrow_a_partition_spill_and_keep_their_order(sql):
    sql.add("t", 24_000, "i, i % 1500 AS k, repeat('x', 500) || i AS w", 4)
    # The window leaves all rows in one partition, which the aggregate then takes as it is.
    one = "(SELECT *, count(*) OVER (PARTITION BY z) AS n FROM (SELECT *, i // 99999 AS z FROM $t))"
    query = (
        f"SELECT k, list(w) AS a, first(w) AS b, max(w) AS c, sum(n) AS e FROM {one} GROUP BY z, k"
    )
    sql.check([query], *SPILLING)
    assert sql.spilled(query, *SPILLING) > 2 * 24_000 * 500


def test_one_huge_group_has_a_median_and_distinct_values_but_no_list(sql):
    sql.add("t", 300_000, "(hash(i) % 200000)::BIGINT AS v", 4)
    query = "SELECT median(v) AS a, count(DISTINCT v) AS b FROM $t"
    sql.check([query], *SPILLING)
    assert sql.spilled(query, *SPILLING) > 0
    message = sql.weir.error(sql.text("SELECT len(list(v)) FROM $t"), *SPILLING)
    assert "one group's list is larger than" in message
    assert "raise --memory" in message
    assert "attempts" not in message


@pytest.mark.parametrize("flags", [(), SPILLING])
def test_windows_over_small_partitions_and_one_beyond_memory(sql, flags):
    sql.add(
        "t",
        30_000,
        "i, CASE WHEN i % 4 > 0 THEN 0 ELSE nullif(i % 1000, 8) END AS k, i // 7000 AS tie, "
        "nullif(hash(i) % 100, 5)::INT AS v, nullif('w' || hash(i) % 9999, 'w3') AS w",
        3,
    )
    folds = "sum(v) OVER x AS a, count(v) OVER x AS b, min(w) OVER x AS c, avg(v) OVER x AS near"
    edges = "first_value(w) OVER x AS e, last_value(v) OVER x AS f"
    cases = [(f"{folds}, {edges}", f"PARTITION BY k ORDER BY i {frame}") for frame in FRAMES]
    cases += [
        (folds, "PARTITION BY k"),
        (folds, ""),
        (folds, "PARTITION BY k ORDER BY tie DESC"),
        (folds, "ORDER BY tie RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"),
        ("list(v) OVER x AS a, string_agg(w) OVER x AS b", "ORDER BY i ROWS 2 PRECEDING"),
        (
            "median(v) OVER x AS a, count(DISTINCT w) OVER x AS b, max(v) OVER x AS c",
            "PARTITION BY k",
        ),
        (
            "rank() OVER x AS a, dense_rank() OVER x AS b, percent_rank() OVER x AS near1, "
            "cume_dist() OVER x AS near2",
            "PARTITION BY k ORDER BY tie, v",
        ),
        (
            "row_number() OVER x AS a, lag(w) OVER x AS b, lead(w, 9000) OVER x AS c, "
            "lag(v, 3, -1) OVER x AS e, ntile(7) OVER x AS f",
            "PARTITION BY k ORDER BY i DESC",
        ),
    ]
    queries = [f"SELECT i, {calls} FROM $t WINDOW x AS ({window})" for calls, window in cases]
    sql.check(queries, *flags)
    assert (sql.spilled(queries[0], *flags) > 0) == bool(flags)


@pytest.mark.parametrize("flags", [(), SPILLING])
def test_sorts_and_limits(sql, flags):
    sql.add("t", 60_000, f"i, nullif(hash(i) % 3, 1)::BIGINT AS k, 'w' || i AS w, {NESTED}", 4)
    limits = [
        "",
        "LIMIT 0",
        "LIMIT 7 OFFSET 3",
        "LIMIT 5000",
        "LIMIT 40000 OFFSET 9",
        "OFFSET 59990",
    ]
    orders = ["", "ORDER BY k DESC, w", "ORDER BY s, i DESC"]
    queries = [f"SELECT * FROM $t {order} {limit}" for order in orders for limit in limits]
    sql.check(queries, *flags, ordered=True)
    stable = sql.weir.rows(sql.text("SELECT k, i FROM $t ORDER BY k"), *flags)
    assert stable == sorted(stable, key=lambda row: (row[0] is None, row))


def test_a_limit_stops_its_input_early(sql):
    sql.add("t", 400_000, "i", 4)
    report = sql.weir.report(sql.text("SELECT i FROM $t WHERE i % 2 = 1 LIMIT 5"), "--slots=2")
    assert max(each["rows"] for stage in report["stages"] for each in stage["by_operator"]) < 20_000


def test_a_limit_reads_no_more_partitions_than_it_needs(weir):
    assert weir.rows("FROM range(100000000000) WHERE range < 5 LIMIT 2") == [(0,), (1,)]
    for first in (0, 100, 3_000_000, 19_999_999):
        query = f"FROM range(20000000) WHERE range = 7 OR range > {first} + 7 LIMIT 2"
        assert weir.rows(query) == [(i,) for i in (7, first + 8) if i < 20_000_000]


def test_rows_that_are_partitioned_by_other_keys_are_shuffled_again(sql):
    sql.add("t", 20_000, "i % 5000 AS a, i % 4001 AS b", 4)
    groups = "(SELECT a, b, count(*) AS n FROM $t GROUP BY a, b)"
    by_a = "(SELECT a, max(b) AS b FROM $t GROUP BY a)"
    sql.check(
        [
            f"SELECT b, sum(n) AS n FROM {groups} GROUP BY b",
            f"SELECT b, count(*) AS n FROM {by_a} GROUP BY b",
            f"SELECT count(*) AS n FROM {groups} x FULL JOIN {groups} y ON x.a = y.b AND x.b = y.a",
            f"SELECT count(*) AS n FROM {by_a} x FULL JOIN {groups} y ON x.a = y.a AND x.b = y.b",
            f"SELECT y.a, count(*) AS n FROM {by_a} x LEFT JOIN {by_a} y "
            "ON x.a = y.a AND x.b < y.a GROUP BY y.a",
        ]
    )
    report = sql.weir.report(sql.text(f"SELECT a, b, count(*) FROM {by_a} GROUP BY b, a"))
    assert [stage["kind"] for stage in report["stages"]].count("shuffle") == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("i, i::TINYINT, (i * 100)::TINYINT", "expression 2: "),
        ("ntile(0) OVER ()", "at least one tile"),
        ("quantile_cont(i, 1.5)", "from 0 to 1"),
        ("sum(i::VARCHAR)", "sum takes a number, and was given VARCHAR"),
        ("median(i) OVER (ORDER BY i)", "not supported"),
    ],
)
def test_a_wrong_call_is_refused(weir, call, message):
    assert message in weir.error(f"SELECT {call} FROM (VALUES (1), (2)) t(i)")


def test_unnest_pads_the_shorter_list(sql):
    sql.add("t", 2000, f"i, range(i % 4 * i % 1500) AS a, {NESTED}")
    sql.check(["SELECT i, s, unnest(a[:i % 50]) AS x, unnest(s.tags) AS y FROM $t"])
