"""Each feature of the dialect, against DuckDB."""

# One query a line.
# ruff: noqa: E501

import time

import pytest

from tests.sql import oracle
from tests.sql.weir_cli import Weir

TABLES = """WITH
people(id, "Name", team, age) AS (VALUES
    (1, 'Ada', 10, 36), (2, 'Bo', 10, NULL), (3, 'Cy', 20, 51), (4, 'Di', NULL, 36), (5, NULL, 40, 8)),
teams(team, title, tags, home) AS (VALUES
    (10, 'red', ['a', 'b'], {'city': 'Oslo', 'geo': {'lat': 59}}),
    (20, 'blue', [], {'city': 'Lima', 'geo': {'lat': -12}}),
    (30, 'green', NULL, NULL), (NULL, 'none', ['c', NULL], {'city': NULL, 'geo': NULL})),
texts(id, word) AS (VALUES (1, '5'), (2, '6'), (9, 'x'))
"""

# A query whose last ORDER BY is followed by `--` must give its rows in DuckDB's order.
QUERIES = """
SELECT 1 + 1, 'it''s', NULL, [NULL], true, -2147483648, 1_000, 1.50, 1e3, .5, E'a\\tb'
sElEcT ID, name, PEOPLE."NAME" AS "a ""b"" c" FrOm People
SELECT id /* a /* nested */ comment */, age lived, team AS select, FROM people -- to the end
FROM people
FROM people SELECT id WHERE age > 10
SELECT * EXCLUDE (age, p.team) REPLACE (id * 2 AS id) FROM people p
SELECT * EXCLUDE age, t.* EXCLUDE (home) FROM people, teams t WHERE id = 1
SELECT id, id, id AS ID, id AS id_1 FROM people
SELECT a, b, age FROM people AS p(a, b)
VALUES (1, 'a'), (2.5, NULL), (NULL, 'c')
VALUES ((SELECT max(id) FROM people), 1), (2, (SELECT max(id) FROM people))
VALUES ([], {'a': NULL}), ([NULL], NULL)
SELECT team, age, count(DISTINCT (id, age)) FROM people WHERE (team, age) <> (20, 51) GROUP BY (team, age)
SELECT median(id) OVER (PARTITION BY team), count(DISTINCT age) OVER () FROM people
SELECT t, 'a' IN t.tags, team NOT IN [10, NULL] FROM teams t,
SELECT id FROM people UNION ALL SELECT title FROM teams
FROM texts WHERE word IN (SELECT '6') AND word::INT > 1
FROM range(4)
FROM range(10, -5, -4) AS r(i) WHERE i BETWEEN -2 AND 6
FROM generate_series(1, 9, 4)
SELECT range FROM range(3, 3) UNION ALL FROM range(NULL) UNION ALL FROM generate_series(3, 3)
FROM range(-9223372036854775807, 9223372036854775807, 9223372036854775807)
SELECT range AS rows, range AS values, range + 1 AS day FROM range(5) WHERE range BETWEEN 1 AND 2
SELECT id + 1 AS next, next * 2 AS twice FROM people WHERE twice > 6
SELECT id + 10 AS id FROM people WHERE id < 3
SELECT age // 10 AS decade, count(*) AS n FROM people GROUP BY decade HAVING n > 1
SELECT sum(age) AS age FROM people GROUP BY team HAVING age > 40
SELECT team, age > 30, count(*) FROM people GROUP BY 1, 2
SELECT team, 7 AS seven, sum(id) AS s, s + 1 AS more, age + 1 FROM people GROUP BY ALL
SELECT (age + 1) * 2, age + 1 + id FROM people GROUP BY age + 1 + id, people.age + 1
SELECT count(*), count(age), count(DISTINCT age), sum(age), min("Name"), avg(id), median(id) FROM people
SELECT count(*), sum(age), max("Name"), list(id) FROM people WHERE false
SELECT team FROM people WHERE false GROUP BY team
SELECT 1 AS one FROM people GROUP BY ()
SELECT 1 AS one FROM (SELECT count(*) FROM people)
SELECT count(*) FROM people HAVING count(*) > 100
SELECT count(*) FILTER (WHERE age > 30), sum(id) FILTER (team IS NULL) FROM people
SELECT team, list(age ORDER BY id DESC), string_agg("Name", '+' ORDER BY id DESC) FROM people GROUP BY team
SELECT list(DISTINCT age ORDER BY age DESC) FILTER (WHERE id > 1) AS ages, count(*) FROM people
SELECT string_agg(id, '' ORDER BY -id) FROM people
SELECT DISTINCT age FROM people ORDER BY -age --
SELECT DISTINCT ON (team) team, id FROM people ORDER BY team, id DESC --
SELECT age, id FROM people ORDER BY ALL DESC --
SELECT id, age FROM people ORDER BY age DESC NULLS FIRST, 1 DESC --
SELECT -id AS id FROM people ORDER BY id --
SELECT -id AS id FROM people ORDER BY id + 0 --
SELECT "Name" FROM people ORDER BY age, id LIMIT 2 OFFSET 1 --
SELECT id FROM people ORDER BY id OFFSET 3 --
SELECT id FROM people ORDER BY id LIMIT ALL --
SELECT id FROM people ORDER BY id LIMIT 1 + 1 OFFSET NULL --
SELECT id FROM people ORDER BY id LIMIT 9223372036854775807 OFFSET 2 --
SELECT * FROM (FROM people ORDER BY id LIMIT 3) WHERE id > 1
FROM range(100000) LIMIT 3 OFFSET 70000
SELECT team FROM people GROUP BY team ORDER BY sum(id) DESC, team --
FROM people JOIN teams USING (team)
SELECT *, team, p.team, t.team FROM people p RIGHT JOIN teams t USING (team)
SELECT *, team, t.* FROM people FULL OUTER JOIN teams t USING (team)
FROM people FULL JOIN teams USING (team) FULL JOIN (VALUES (30, 1), (50, 2)) v(team, z) USING (team)
FROM people NATURAL LEFT JOIN teams
FROM people p, texts x, teams t WHERE p.team = t.team AND x.id = t.team // 10
FROM people p CROSS JOIN (teams t JOIN texts x ON x.id * 10 = t.team)
FROM people p LEFT JOIN teams t ON p.team = t.team AND p.age > 40 AND t.title <> 'red'
FROM people p LEFT JOIN teams t USING (team) WHERE t.title IS NULL
FROM people p FULL JOIN teams t ON p.team < t.team WHERE p.age > 10
FROM people p JOIN teams t ON p.team IS NOT DISTINCT FROM t.team
FROM people p, teams t WHERE (p.team = t.team AND id = 1) OR (p.team = t.team AND title = 'blue')
FROM people SEMI JOIN teams USING (team)
FROM people p ANTI JOIN teams t ON p.team = t.team AND age > 40
FROM people p JOIN (VALUES (1.0), (2.5)) v(d) ON p.id = v.d
SELECT word::INT FROM texts JOIN people USING (id) WHERE word::INT > 5
FROM (SELECT word::INT AS n FROM texts WHERE id < 9) WHERE n > 5
SELECT id FROM people UNION SELECT 1.5 UNION ALL SELECT NULL ORDER BY id DESC LIMIT 6 --
SELECT team FROM people EXCEPT SELECT team FROM teams
SELECT team FROM people UNION SELECT 1 INTERSECT SELECT team FROM teams
SELECT id, age FROM people UNION ALL BY NAME SELECT 'x' AS extra, 9 AS ID
FROM (WITH a AS (SELECT 1 AS x), b AS MATERIALIZED (SELECT x + 1 AS x FROM a) FROM a, b)
FROM (WITH people AS (FROM people WHERE id < 3), unused AS (FROM nowhere) FROM people)
SELECT id, (SELECT max(age) FROM people) - age AS gap, (SELECT id FROM people WHERE false) AS none FROM people
FROM people WHERE age > (SELECT avg(age) FROM people)
FROM people WHERE team IN (SELECT team FROM teams)
FROM people WHERE team NOT IN (SELECT team FROM teams)
FROM people WHERE team NOT IN (SELECT team FROM teams WHERE team > 0)
FROM people WHERE team NOT IN (SELECT team FROM teams WHERE false)
SELECT id, team IN (SELECT team FROM teams) AS a, team <> ALL (SELECT 10) AS b, NULL = ANY (SELECT 1) AS c FROM people
SELECT EXISTS (FROM teams) AS a, NOT EXISTS (FROM teams WHERE false) AS b
SELECT team IN (SELECT 10) AS red, count(*) + (SELECT 1) AS n FROM people GROUP BY team IN (SELECT 10)
SELECT team FROM people WHERE id > (SELECT 0) GROUP BY team HAVING sum(id) IN (SELECT 3) AND min(id) > (SELECT 0)
SELECT id FROM people ORDER BY id IN (SELECT 3) DESC, id --
SELECT id, row_number() OVER (ORDER BY id DESC), rank() OVER (ORDER BY age), count(*) OVER () FROM people
SELECT id, lag(age) OVER w AS a, lead(age, 2, -1) OVER w AS b, lag(id, -1) OVER w AS c FROM people WINDOW w AS (ORDER BY id)
SELECT id, sum(id) OVER (w ORDER BY id ROWS 1 PRECEDING) AS s FROM people WINDOW w AS (PARTITION BY team)
SELECT sum(id) OVER (ORDER BY age), sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM people
SELECT team, sum(sum(id)) OVER (ORDER BY team) FROM people GROUP BY team
SELECT id FROM people QUALIFY row_number() OVER (PARTITION BY age ORDER BY id) = 1
SELECT id, rank() OVER (ORDER BY age DESC) AS place FROM people QUALIFY place <= 2
FROM (SELECT id, team, count(*) OVER (PARTITION BY team) AS n FROM people) WHERE id > 1 AND team = 10
SELECT home.city, teams.home.geo.lat, (home).geo, home['city'], tags[1], tags[-1], tags[2:] FROM teams
SELECT home.*, unnest(home.geo) FROM teams
SELECT {'a': id, b: [age]}, struct_pack(id, x := 1), ARRAY[id, 2] FROM people
SELECT title, unnest(tags), tags FROM teams
SELECT unnest([1, 2, 3]) + 1 AS a, unnest(['x']) AS b, unnest(NULL) AS c
SELECT unnest(list(id)) AS n FROM people
SELECT title, tag FROM teams, UNNEST(tags) AS u(tag) WHERE tag <> 'a' AND team = 10
SELECT title, tag FROM teams JOIN UNNEST(tags) AS u(tag) ON tag > 'a'
FROM UNNEST([3, 4])
SELECT id::TEXT, CAST(id AS DOUBLE PRECISION), TRY_CAST("Name" AS INT), id::DECIMAL(5, 2), [id]::BIGINT[] FROM people
SELECT {'a': id}::STRUCT(a TEXT), id::HUGEINT, id::UTINYINT, id::REAL FROM people
SELECT DATE '2024-01-31' + INTERVAL 1 MONTH, TIMESTAMP '2024-01-01 10:00:00' - INTERVAL '90 minutes'
SELECT DATE '2024-01-31' + INTERVAL (id) DAYS, TIMESTAMP '2024-01-01' + INTERVAL '1.5' SECOND FROM people
SELECT EXTRACT(YEAR FROM DATE '2024-03-05'), EXTRACT('dow' FROM DATE '2024-03-05'), year(DATE '2024-03-05')
SELECT CASE WHEN age > 40 THEN 'old' END, CASE team WHEN 10 THEN 1 ELSE 0 END, if(id > 2, 1, 2) FROM people
SELECT age IN (36, NULL), age NOT IN (8), age NOT BETWEEN 9 AND 40, NOT age = 36, age NOT NULL, age ISNULL FROM people
SELECT (age > 9) IS TRUE, (age > 9) IS NOT FALSE, age IS DISTINCT FROM 36, ifnull(age, 0), nullif(age, 36) FROM people
SELECT "Name" LIKE 'A%', "Name" NOT ILIKE 'b_', "Name" LIKE 'A$%' ESCAPE '$', "Name" ~ 'C.', "Name" NOT SIMILAR TO 'D.' FROM people
SELECT substring("Name" FROM 2 FOR 1), position('d' IN "Name"), trim(LEADING 'A' FROM "Name"), left("Name", 1) FROM people
SELECT "Name".upper() AS u, -id ^ 2, 2 + id * 3 % 4, id || 'x' = '1x', NOT id > 1 AND age > 1 OR id = 5 FROM people
""".strip().splitlines()


def whole(query):
    return f"{TABLES} FROM ({query}\n)"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    weir = Weir(tmp_path_factory.mktemp("queries"))
    return dict(zip(QUERIES, weir.tables([whole(query) for query in QUERIES]), strict=True))


@pytest.fixture(scope="module")
def connection():
    connection = oracle.connect()
    # Its optimizer may run a cast on rows that a join drops.
    connection.execute("PRAGMA disable_optimizer")
    return connection


@pytest.mark.parametrize("query", QUERIES)
def test_agrees_with_duckdb(results, connection, query):
    want = oracle.answer(connection, whole(query))
    ordered_by = range(want.num_columns) if query.endswith("--") else ()
    assert oracle.difference(connection, results[query], want, ordered_by) is None


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("(SELECT id FROM people ORDER BY id LIMIT 4) ORDER BY id DESC LIMIT 2", [(4,), (3,)]),
        ("SELECT unnest(unnest([[1, 2], [3]])) AS n ORDER BY n DESC", [(3,), (2,), (1,)]),
        (
            "SELECT id, title FROM people p LEFT JOIN teams t ON p.team = t.team "
            "AND t.team IN (SELECT 10) AND id > (SELECT 1) WHERE id < 4 ORDER BY id",
            [(1, None), (2, "red"), (3, None)],
        ),
    ],
)
def test_what_duckdb_refuses(weir, query, rows):
    assert weir.rows(whole(query)) == rows


def test_a_subquery_names_its_column_as_it_was_written(weir):
    assert weir.text("SELECT (select 1+1)") == "(select 1+1)\n2\n"


def test_the_clock_is_read_once(weir):
    before = time.time()
    query = "SELECT DISTINCT epoch(now()), current_timestamp::DATE = current_date FROM range(99999)"
    ((seconds, same_day),) = weir.rows(query)
    assert before <= seconds <= time.time()
    assert same_day


def test_null_keys_match_nothing(weir):
    sides = "WITH t(k) AS (VALUES (5), (NULL), (NULL)) SELECT count(*) FROM t a"
    kinds = {"": 1, "LEFT": 3, "FULL": 5, "SEMI": 1, "ANTI": 2}
    tables = weir.tables([f"{sides} {kind} JOIN t b ON a.k = b.k" for kind in kinds])
    assert [table[0][0].as_py() for table in tables] == list(kinds.values())


def test_a_large_subquery_never_reaches_the_driver(weir):
    query = "SELECT count(*) FROM range(400000) WHERE range NOT IN (SELECT range * 2 FROM range(300000))"
    assert weir.rows(query, "--max-result-size=64K") == [(200000,)]
