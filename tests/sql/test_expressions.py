"""Scalar expressions: their values, types and errors, row by row beside DuckDB's."""

import contextlib
import itertools
import re

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.sql import oracle
from tests.sql.expression_cases import FAMILIES, ONLY_WHERE
from tests.sql.expression_inputs import make_table
from tests.sql.weir_cli import QueryError, Weir, rows_of

# Parquet has no intervals.
SOURCE = """(SELECT *, interval_text::INTERVAL AS iv, interval_textb::INTERVAL AS ivb FROM '{}')"""


def as_text(expression):
    """Tells every value from every other, and from a null. A NaN's sign does not count."""
    return f"coalesce('=' || replace(({expression})::VARCHAR, '-nan', 'nan'), 'null')"


def select(columns, source):
    return f"SELECT {', '.join(f'{text} AS c{i}' for i, text in enumerate(columns))} FROM {source}"


class Judge:
    """Asks DuckDB about the outcomes that Weir gave. DuckDB's own TRY corrupts its heap."""

    def __init__(self, path, errors_checked):
        self.duck = oracle.connect()
        self.duck.execute("SET TimeZone = 'UTC'")
        self.duck.execute(f"CREATE TABLE inputs AS FROM {SOURCE.format(path)}")
        self.rows = self.duck.execute("SELECT COLUMNS(*)::VARCHAR FROM inputs").to_arrow_table()
        self.errors_checked = errors_checked

    def inputs_of(self, expression, row):
        names = sorted(set(re.findall(r"\w+", expression)) & set(self.rows.column_names))
        return tuple((name, self.rows[name][row].as_py()) for name in names)

    def types_of(self, expressions):
        query = select([f"typeof({text})" for text in expressions], "inputs LIMIT 1")
        return self.duck.execute(query).fetchone()

    def check_types(self, expressions, got):
        want = self.types_of(expressions)
        for text, ours, theirs in zip(expressions, rows_of(got)[0], want, strict=True):
            if ours != theirs.replace("HUGEINT", "DECIMAL(38,0)"):
                yield f"{text} is {ours}, and not {theirs}"

    def check_values(self, expressions, got):
        """`got` has a column for each expression, which is null where Weir raised an error."""
        self.duck.register("got", got)
        guarded = [
            f"CASE WHEN c{i} IS NOT NULL THEN {as_text(text)} END"
            for i, text in enumerate(expressions)
        ]
        try:
            want = oracle.answer(self.duck, select(guarded, "inputs POSITIONAL JOIN got"))
        except duckdb.Error as error:
            if len(expressions) == 1:
                yield f"{expressions[0]} raises no error, but should: {str(error)[:150]}"
                return
            for i, text in enumerate(expressions):
                yield from self.check_values([text], got.select([i]).rename_columns(["c0"]))
            return
        for text, ours, theirs in zip(expressions, got.columns, want.columns, strict=True):
            if not ours.equals(theirs):
                row = next(row for row in range(len(ours)) if ours[row] != theirs[row])
                values = self.inputs_of(text, row)
                yield f"{text} is {ours[row]}, and not {theirs[row]}, for {values}"
            elif ours.null_count:
                yield from self.check_errors(text, pc.indices_nonzero(ours.is_null()).to_pylist())

    def check_errors(self, expression, rows):
        distinct = {self.inputs_of(expression, row): row for row in rows}
        for values, row in list(distinct.items())[: self.errors_checked]:
            # DuckDB may cut its message in the middle of a character.
            with contextlib.suppress(duckdb.Error, UnicodeDecodeError):
                query = select([as_text(expression)], f"inputs WHERE id = {row}")
                want = self.duck.execute(query).fetchone()
                yield f"{expression} raises an error, and is not {want[0]}, for {values}"
                return


@pytest.fixture(
    scope="module",
    params=[(1, 300, 10), pytest.param((2, 2500, 100), marks=pytest.mark.full)],
    ids=lambda param: f"{param[1]}_rows",
)
def sample(request, tmp_path_factory):
    seed, rows, errors_checked = request.param
    path = tmp_path_factory.mktemp("inputs") / "inputs.parquet"
    pq.write_table(make_table(seed, rows), path)
    return SOURCE.format(path), Judge(path, errors_checked)


@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_duckdb(family, sample, tmp_path):
    source, judge = sample
    checks = []
    for cases in itertools.batched(FAMILIES[family], 50):
        group = [
            f"CASE WHEN {ONLY_WHERE[text]} THEN {text} END" if text in ONLY_WHERE else text
            for text in cases
        ]
        types = select([f"typeof({text})" for text in group], f"{source} LIMIT 1")
        # DuckDB spells some FLOATs with more digits than they need.
        exact = [
            f"({text})::DOUBLE" if name == "FLOAT" else text
            for text, name in zip(group, judge.types_of(group), strict=True)
        ]
        values = select([f"try({as_text(text)})" for text in exact], source)
        checks += [(types, judge.check_types, group), (values, judge.check_values, exact)]
    far_from_utc = Weir(tmp_path, environment={"TZ": "XYZ-13:45"})
    results = far_from_utc.tables([query for query, _, _ in checks])
    found = []
    for (_, check, group), got in zip(checks, results, strict=True):
        found += [str(got)[:300]] if isinstance(got, QueryError) else check(group, got)
    assert not found, "\n".join(found)


def texts(weir, expressions):
    columns = ", ".join(f"({text})::VARCHAR AS c{i}" for i, text in enumerate(expressions))
    return dict(zip(expressions, weir.rows(f"SELECT {columns}")[0], strict=True))


def test_gives_the_right_value_where_arrows_kernels_do_not(weir):
    want = {
        "7 / 2": "3.5",
        "round(2.5)": "3",
        "round(2.5::DOUBLE)": "3.0",
        "true OR NULL": "true",
        "NULL::INTEGER IN (2)": None,
        "greatest(1.0, 'nan'::DOUBLE)": "nan",
        "-7 % 3": "-1",
        "md5('abc')": "900150983cd24fb0d6963f7d28e17f72",
        "sha256('abc')[:16]": "ba7816bf8f01cfea",
    }
    assert texts(weir, want) == want
    assert weir.rows("SELECT x FROM (VALUES (1), (2), (NULL)) t(x) WHERE x NOT IN (2)") == [(1,)]
    assert "overflows BIGINT" in weir.error("SELECT 9223372036854775807 + 1")


def test_differs_from_duckdb_as_documented(weir):
    want = {
        "'2024-03-01 10:00:00+05'::TIMESTAMP": "2024-03-01 05:00:00",
        "TRY_CAST('2024-03-01x' AS DATE)": None,
        "TRY_CAST('infinity' AS DATE)": None,
        "try(to_hours(3000000))": None,
        "INTERVAL '1 month -1 day' = INTERVAL 29 DAY": "true",
        "coalesce(1.255::DECIMAL(38,3), 1::DECIMAL(38,1))": "1.255",
        "try(-(1::UTINYINT))": None,
        "try(round(127::TINYINT, -1))": None,
        "try(127.5::DOUBLE::TINYINT)": None,
        "atanh(-1)": "-inf",
        "1::FLOAT::DECIMAL(38,12)": "1.000000000000",
        "521476.125::DOUBLE::FLOAT": "521476.12",
        "TIMESTAMPTZ '2024-03-31' - INTERVAL '1 month 1 day'": "2024-02-28 00:00:00+00",
        "round(99.5, -2)": "100",
        "round('inf'::DOUBLE, -1)": "inf",
        "string_split('a', NULL)": None,
        r"try(regexp_replace('a', 'a', '\1'))": None,
        "hour('2024-02-29 10:00:00')": "10",
        "DATE '2024-02-28' + 1::BIGINT": "2024-02-29",
    }
    assert texts(weir, want) == want


ERRORS = {
    "x::INTEGER FROM (VALUES ('1'), ('1x')) t(x)": ["'1x'", "INTEGER", "TRY_CAST"],
    "300::TINYINT": ["300", "TINYINT", "wider type"],
    "'03/01/2024'::DATE": ["'03/01/2024'", "YYYY-MM-DD", "strptime"],
    "x * 2 FROM (VALUES (2000000000)) t(x)": ["2000000000 * 2", "INTEGER", "wider type"],
    "1e9::DECIMAL(12,1) * 1e9::DECIMAL(12,1)": ["1000000000.0 * 1000000000.0", "DECIMAL(18,2)"],
    "'a' + 1": ["'a' to DOUBLE"],
    "x = 'NA' FROM (VALUES (1)) t(x) WHERE false": ["'NA' to INTEGER"],
    "sqrt(-4)": ["sqrt", "-4.0", "CASE"],
    "upper(1)": ["upper cannot take (INTEGER)", "(VARCHAR)"],
    "substring('a')": ["(VARCHAR, BIGINT, BIGINT) or (VARCHAR, BIGINT)"],
    "1 < 'a'::VARCHAR": ["VARCHAR", "INTEGER", "CAST"],
    "coalesce(1, DATE '2024-01-01')": ["INTEGER", "DATE", "CAST"],
    "1::DATE": ["INTEGER to DATE", "not supported"],
    "regexp_matches('a', '(') WHERE false": ["'('", "missing )"],
    "date_trunc('fortnight', DATE '2024-01-01')": ["'fortnight'", "month"],
    "strftime(DATE '2024-01-01', '%Y %Q')": ["'%Y %Q'", "byte 4"],
    "strptime('2024', '%d/%m')": ["'2024'", "'%d/%m'", "try_strptime"],
    "struct_extract({'a': 1}, 'b')": ["'b'", "STRUCT(a INTEGER)"],
    "repeat('ab', 1000000000000)": ["repeat", "1000000000000", "256 MiB"],
    "lpad('a', 9223372036854775807, 'x')": ["lpad", "256 MiB"],
    "range(1000000000000)": ["range", "2 GiB"],
}


def test_errors_name_the_value_and_the_cure(weir):
    results = weir.tables([f"SELECT {query}" for query in ERRORS])
    for (query, words), result in zip(ERRORS.items(), results, strict=True):
        assert isinstance(result, QueryError), query
        # The message may quote the query too, on a later line.
        assert all(word in str(result).splitlines()[0] for word in words), result


def test_a_row_raises_no_error_in_a_branch_that_it_does_not_reach(weir):
    rows = "(VALUES ('7'), ('x'), (NULL)) t(s)"
    number = "TRY_CAST(s AS INTEGER)"
    results = weir.tables(
        [
            f"SELECT CASE WHEN s <> 'x' THEN s::INTEGER ELSE -1 END FROM {rows}",
            f"SELECT coalesce(nullif(s, '7'), (s::INTEGER + 1)::VARCHAR) FROM {rows}",
            f"SELECT s = 'x' OR s::INTEGER > 5 FROM {rows}",
            f"SELECT s FROM {rows} WHERE {number} > 0 AND s::INTEGER > 5",
        ]
    )
    assert [[value for (value,) in rows_of(result)] for result in results] == [
        [7, -1, -1],
        ["8", "x", None],
        [True, True, None],
        ["7"],
    ]


def test_long_lists_and_hard_patterns_are_quick(weir):
    thirds = ", ".join(str(3 * i) for i in range(30_000))
    numbers = "(SELECT unnest(range(200000)) AS x)"
    assert weir.rows(f"SELECT count(*) FROM {numbers} WHERE x IN ({thirds})") == [(30_000,)]
    assert weir.rows(f"SELECT repeat('a', 10000) LIKE '{'%a_' * 50}%b%'") == [(False,)]
