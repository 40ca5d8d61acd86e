"""A fault in a query is named, and shown in its place."""

import pytest

T = "(SELECT 1 AS carrier, 2 AS delay, {'city': 'x'} AS home) t"

# The query with its fault in «», and a part of the message.
FAULTS = [
    (f"SELECT «carier» FROM {T}", "there is no column carier; did you mean carrier?"),
    (f"SELECT «zzz» FROM {T}", "the columns are carrier, delay, home"),
    (f'FROM {T} WHERE carrier = «"UA"»', "a string takes single quotes"),
    (f"SELECT t.«dealy» FROM {T}", "t has no column dealy; did you mean delay?"),
    (f"SELECT «u».delay FROM {T}", "there is no table or column u"),
    (f"SELECT home.«cty» FROM {T}", "no field cty; did you mean city?"),
    (f"SELECT delay.«x» FROM {T}", "INTEGER is not a struct"),
    (f"SELECT «delay» FROM {T}, (SELECT 1 AS delay) u", "ambiguous; write t.delay or u.delay"),
    (f"SELECT delay AS total FROM {T} ORDER BY «totl»", "did you mean total?"),
    (f"SELECT * EXCLUDE («dlay») FROM {T}", "did you mean delay?"),
    (f"FROM {T} JOIN range(1) USING («delay»)", "the right side of the join has no column delay"),
    (f"FROM {T} «NATURAL» JOIN range(1)", "no column in common"),
    ("WITH flights AS (SELECT 1) FROM «flihgts»", "no table flihgts; did you mean flights?"),
    ("FROM «sales»", "a file's path takes single quotes"),
    ("FROM «'absent/*.csv'»", "absent/*.csv"),
    ("FROM «read_cvs»('a')", "did you mean read_csv?"),
    ("FROM read_csv('a', «'b'»)", "several files as a list"),
    ("FROM read_csv('a', columns => {'a': «'BIGNT'»})", "did you mean BIGINT?"),
    ("SELECT «uper»('a')", "there is no function uper; did you mean upper?"),
    ("SELECT 1::«INTEGR»", "did you mean INTEGER?"),
    ("SELECT 1::«DECIMAL»(40, 2)", "a precision from 1 to 38"),
    ("SELECT «upper(1, 2)»", "upper"),
    ("SELECT 1, «DATE '2024-01-01' * 2»", "DATE"),
    (
        f"SELECT «carrier», sum(delay) FROM {T}",
        "carrier must be in GROUP BY, or inside an aggregate",
    ),
    (f"SELECT «delay» + 2 FROM {T} GROUP BY delay + 1", "must be in GROUP BY"),
    (f"FROM {T} WHERE «sum(delay)» > 1", "an aggregate cannot be used in WHERE"),
    (f"SELECT sum(«max(delay)») FROM {T}", "an aggregate cannot be used in an aggregate"),
    (f"FROM {T} WHERE «rank() OVER ()» = 1", "a window function cannot be used in WHERE"),
    ("SELECT «rank()»", "needs OVER"),
    ("SELECT rank() OVER «w»", "there is no window w"),
    ("SELECT «abs(DISTINCT 1)»", "abs is not an aggregate"),
    ("SELECT unnest(«1»)", "UNNEST takes a list"),
    ("SELECT 1 ORDER BY «2»", "from 1 to 1"),
    ("SELECT 1 AS a ORDER BY «'a'»", "a name takes double quotes"),
    (f"FROM {T} LIMIT «delay»", "a column cannot be used in LIMIT"),
    (f"FROM {T} WHERE «delay IN (1, 'NA')»", "cannot cast 'NA' to INTEGER"),
    ("SELECT 1 LIMIT «-1»", "LIMIT cannot be negative"),
    ("SELECT 1 UNION «SELECT 1, 2»", "this query has 2 columns, and the first has 1"),
    ("VALUES (1), («2», 3)", "this row has 2 values"),
    ("SELECT («SELECT 1, 2»)", "must have one column"),
    ("SELECT «*»", "there is no column to select"),
    ("FROM range(1, 5, «0»)", "the step cannot be 0"),
    ("FROM range(1) r(a, «b»)", "2 names are given to a table of 1 column"),
    ("WITH a AS (SELECT 1), «A» AS (SELECT 2) FROM a", "WITH defines A twice"),
    ("«SELEC» 1", "syntax error at SELEC; did you mean SELECT?"),
    ("SELECT a «FORM» t", "did you mean FROM?"),
    ("SELECT * «FORM» t", "did you mean FROM?"),
    ("SELECT (1 + «)»", "syntax error at )"),
    ("SELECT CAST(1 AS INT «1»", "expected"),
    ("SELECT «order» FROM t", 'if this keyword is a name, write "order"'),
    ("SELECT «'»abc", "this quote is never closed"),
    ("SELECT 1 «/* abc»", "this comment is never closed"),
    ("SELECT «`»a`", "a name takes double quotes"),
    ("SELECT '日本', «nope»", "there is no column nope"),
]
UNSUPPORTED = [
    f"FROM {T} WHERE EXISTS (FROM range(3) WHERE range = «t.delay»)",
    f"FROM {T}, LATERAL (SELECT «delay»)",
    "«WITH RECURSIVE» r AS (SELECT 1) FROM r",
    "WITH r AS (FROM «r») FROM r",
    "«CREATE» TABLE t (a INT)",
    "«INSERT» INTO t VALUES (1)",
    "«COPY t FROM» 'f.csv'",
    "SELECT 1 GROUP BY «ROLLUP» (a)",
    "SELECT 1 GROUP BY «GROUPING SETS» ((a))",
    "SELECT 1 «EXCEPT ALL» SELECT 1",
    "FROM a «ASOF JOIN» b USING (t)",
    "SELECT 1 «>» ALL (SELECT 1)",
    "SELECT «(1, 2)» IN (SELECT 1, 2)",
    "SELECT list_transform([1], x «->» x)",
    "SELECT 'a'::«UUID»",
    "SELECT «mode»(1)",
    "COPY (SELECT 1) TO 'out/' («OVERWRITE» false)",
    "SELECT sum(1) OVER (ORDER BY 1 «RANGE 1 PRECEDING»)",
    f"SELECT list(delay ORDER BY delay), «list(delay ORDER BY carrier)» FROM {T}",
    f"FROM {T} LEFT «JOIN» UNNEST([1]) ON true",
]


@pytest.mark.parametrize(
    ("marked", "message"), FAULTS + [(q, "is not supported") for q in UNSUPPORTED]
)
def test_an_error_shows_its_place(weir, marked, message):
    before, _, rest = marked.partition("«")
    fault, _, after = rest.partition("»")
    *said, line, carets = weir.error(before + fault + after).splitlines()
    assert message in "\n".join(said)
    assert line.startswith("line 1: ")
    # Each of these characters takes two cells.
    cells = line.replace("日本", "....")
    assert "".join(c for c, mark in zip(cells, carets, strict=False) if mark == "^") == fault


def test_an_error_counts_lines_and_statements(weir):
    assert weir.error("SELECT 1;\r\nSELECT 2,\r\n\tnope\r\n") == (
        "weir sql: statement 2: there is no column nope\nline 3:  nope\n         ^^^^\n"
    )


def test_a_query_that_stops_short(weir):
    assert "syntax error at the end of the query" in weir.error("SELECT 1 +\n")


def test_a_syntax_error_anywhere_runs_nothing(weir):
    weir.error("COPY (SELECT 1) TO 'a.csv'; SELECT (")
    assert not (weir.folder / "a.csv").exists()


def test_a_long_line_is_cut_around_the_fault(weir):
    message = weir.error(f"SELECT {'1, ' * 5000} nope {', 1' * 5000}")
    assert "nope" in message.splitlines()[1]
    assert len(message) < 400


def test_a_query_that_is_not_utf8(weir):
    (weir.folder / "q.sql").write_bytes(b"SELECT 'caf\xe9\x1b'")
    done = weir.run("--file=q.sql")
    assert (done.returncode, done.stderr.splitlines()[:2]) == (
        1,
        ["weir sql: the query is not UTF-8", r"line 1: SELECT 'caf\xe9\x1b'"],
    )


def test_a_scalar_subquery_with_two_rows(weir):
    assert "is used as one value, and has several rows" in weir.error("SELECT (FROM range(2))")


@pytest.mark.parametrize("script", ["", " ; -- nothing"])
def test_an_empty_script(weir, script):
    assert "the query is empty" in weir.error(script)
