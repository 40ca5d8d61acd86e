"""Deep queries are refused, and long ones take time in proportion."""

import pytest

NESTINGS = {
    "parentheses": lambda n: f"SELECT {'(' * n}1{')' * n} AS a",
    "operators": lambda n: f"SELECT range + 1 {'+ 0 ' * n} AS a FROM range(1)",
    "prefixes": lambda n: f"SELECT ({'NOT ' * n} range IS NOT NULL)::INT AS a FROM range(1)",
    "calls": lambda n: f"SELECT {'abs(' * n}range + 1{')' * n} AS a FROM range(1)",
    "cases": lambda n: f"SELECT {'CASE WHEN range = 0 THEN ' * n}1{' END' * n} AS a FROM range(1)",
    "subqueries": lambda n: f"{'SELECT a + 0 AS a FROM (' * n}SELECT 1 AS a{') WHERE a > 0' * n}",
    "with": lambda n: (
        "WITH t0 AS (SELECT 1 AS a)"
        + "".join(f", t{i + 1} AS (FROM t{i})" for i in range(n))
        + f" FROM t{n}"
    ),
}


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_within_the_limit(weir, shape):
    assert weir.text(NESTINGS[shape](990)) == "a\n1\n"


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_beyond_the_limit(weir, shape):
    assert "nested more than 1000 levels deep" in weir.error(NESTINGS[shape](30_000))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM range(1) t" + " JOIN range(1) USING (range)" * 5000, "nested more than"),
        ("SELECT 1" + " EXCEPT SELECT 2" * 5000, "nested more than"),
        ("FROM range(1)" + ", range(1)" * 5000, "operators in a row"),
        ("SELECT 1::INT" + "[]" * 5000, "a type may be nested"),
        (f"SELECT {'[' * 900}1{']' * 900}", "a type may be nested"),
        ("SELECT {a: s, b: s} AS s FROM (" * 30 + "FROM range(1) t(s)" + ")" * 30, "100000 parts"),
        (
            "SELECT range AS a0"
            + "".join(f", a{i} + a{i} AS a{i + 1}" for i in range(60))
            + " FROM range(1)",
            "too large",
        ),
        (f"SELECT {'(' * 60}range{' BETWEEN 0 AND 1)::INT' * 60} FROM range(1)", "too large"),
    ],
    ids=["joins", "set operations", "tables", "types", "lists", "structs", "aliases", "between"],
)
def test_other_excesses(weir, query, message):
    assert message in weir.error(query)


def listed(form, count, separator=", "):
    return separator.join(form.format(i) for i in range(count))


LONG = {
    "in": (f"SELECT count(*) FROM range(60000) WHERE range IN ({listed('{}', 50_000)})", 50_000),
    "or": (f"SELECT count(*) FROM range(100) WHERE {listed('range = {}', 20_000, ' OR ')}", 100),
    "and": (f"SELECT count(*) FROM range(-5, 5) WHERE {listed('range <> {}', 20_000, ' AND ')}", 5),
    "case": (
        f"SELECT sum(CASE range {listed('WHEN {0} THEN {0}', 5000, ' ')} END) FROM range(5)",
        10,
    ),
    "values": (f"SELECT count(col1) FROM (VALUES {listed('({0}, -{0}.5)', 30_000)})", 30_000),
    "union": (f"SELECT sum(a) FROM ({listed('SELECT {} AS a', 5000, ' UNION ALL ')})", 12_497_500),
    "with": (f"WITH {listed('t{0} AS (SELECT {0})', 20_000)} FROM t77", 77),
}


@pytest.mark.parametrize("shape", LONG)
def test_long_lists(weir, shape):
    query, result = LONG[shape]
    assert weir.rows(query) == [(result,)]


def test_the_deepest_type(weir):
    query = f"SELECT DISTINCT {'[' * 32}range{']' * 32} AS a FROM range(1) ORDER BY a"
    assert weir.text(query) == f"a\n{'[' * 32}0{']' * 32}\n"


def test_five_thousand_columns(weir):
    wide = f"SELECT {listed('range + {0} AS c{0}', 5000)} FROM range(3)"
    query = f"SELECT {listed('max(c{})', 5000)} FROM (SELECT DISTINCT * FROM ({wide}) ORDER BY c7)"
    assert weir.rows(query) == [tuple(range(2, 5002))]


def test_tables_that_each_read_the_last_twice(weir):
    steps = "".join(
        f", t{i + 1} AS (SELECT sum(a) AS a FROM (FROM t{i} UNION ALL FROM t{i}))"
        for i in range(40)
    )
    assert weir.rows(f"WITH t0 AS (SELECT 1 AS a){steps} FROM t40") == [(2**40,)]


def test_a_filter_over_columns_that_each_use_the_last_twice(weir):
    query = f"{'SELECT a + a AS a FROM (' * 60}FROM range(1, 2) r(a){')' * 60} WHERE a > 0"
    assert weir.rows(query) == [(2**60,)]
