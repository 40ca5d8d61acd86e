import gzip
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.sql.weir_cli import rows_of

# More rows than the driver's sample holds.
MANY = 400_000


def test_a_quoted_newline_survives_any_split(weir, put):
    text = 'id,note\n1,"a\n9,b"\n2,c\n3,"\n7,x\n8,y\n"\n'
    put("f.csv", text)
    queries = [f"FROM read_csv('f.csv', split_size => {n})" for n in range(1, len(text), 3)]
    for table in weir.tables(queries):
        assert rows_of(table) == [(1, "a\n9,b"), (2, "c"), (3, "\n7,x\n8,y\n")]


def test_a_quoted_table_inside_a_big_file_is_one_value(weir, put, workers):
    inner = "7,x\n" * MANY
    put("f.csv", "id,note\n" + "1,a\n" * MANY + f'2,"{inner}"\n3,c\n')
    query = "SELECT count(*), sum(id), max(length(note)) FROM 'f.csv'"
    assert weir.rows(query, workers) == [(MANY + 2, MANY + 5, len(inner))]


def test_a_stray_quote_is_text(weir, put):
    put("f.csv", 'id,item\n1,27" screen\n2,desk\n3,9" fan\n')
    assert weir.rows("FROM 'f.csv'") == [(1, '27" screen'), (2, "desk"), (3, '9" fan')]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,t\n1,"x\n2,y\n3,z\n', "f.csv:2: a quote is not closed"),
        ('id,t\n1,"x\n2,y\n3,"z"\n', "f.csv:2: a quoted value is not closed"),
        ('id,t\n1,"say \\"hi\\""\n', "pass escape => '\\'"),
        ("a,b\r\n1,2\r\n\r\n3\r\n", "f.csv:4: the record '3' has 1 field, not 2"),
        ("a,b\n1,2,3\n4,5,6\n", "f.csv:2: the record '1,2,3' has 3 fields, not 2"),
        (b"a,b\n1,caf\xe9\n", "f.csv:2: the text is not UTF-8; pass its encoding"),
        ("a\n1\n".encode("utf-16"), "pass encoding => 'utf-16'"),
        (gzip.compress(b"a\n1\n"), "it is compressed"),
        ("a,b\n" + "1,2\n" * MANY + "3\n", f"f.csv:{MANY + 2}: the record '3' has 1 field"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_is_named(weir, put, text, message):
    put("f.csv", text)
    assert message in weir.error("SELECT count(*) FROM 'f.csv'")


def test_options(weir, put):
    cases = [
        (
            'id,t\n1,"say \\"hi\\""\n2,C:\\dir\n',
            "escape => '\\'",
            [(1, 'say "hi"'), (2, "C:\\dir")],
        ),
        ("1|\\N\n2|\n", "delim => '|', header => false, nullstr => '\\N'", [(1, None), (2, "")]),
        ("a\n-\n?\n1\n", "nullstr => ['-', '?']", [(None,), (None,), (1,)]),
        ('a,b\n"x,2\n', "quote => ''", [('"x', 2)]),
        ("# c\na,b\n# d\n1,2\n", "comment => '#'", [(1, 2)]),
        ("x\ny\na,b\n1,2\n", "skip => 2", [(1, 2)]),
        ("a,b\n1\n2,3\n", "null_padding => true", [(1, None), (2, 3)]),
        ("a,b\n1,2\n,\n", "skip_empty_rows => true", [(1, 2)]),
        ("a,b\n1,2\n3\n", "ignore_errors => true", [(1, 2)]),
        ("a,b\n1,true\n", "all_varchar => true", [("1", "true")]),
        ("a\n01/02/2024\n", "dateformat => '%d/%m/%Y'", [(date(2024, 2, 1),)]),
        ("a\n20240201\n", "dateformat => '%Y%m%d'", [(date(2024, 2, 1),)]),
        (
            "a\n01/02/2024\n13/02/2024",
            "dateformat => '%m/%d/%Y'",
            [("01/02/2024",), ("13/02/2024",)],
        ),
        (
            "a\n2024-01-02\n2024-01-25",
            "dateformat => '%Y-%d-%m'",
            [(date(2024, 1, 2),), (date(2024, 1, 25),)],
        ),
        ("a\n1.2.2024 10h\n", "timestampformat => '%m.%d.%Y %Hh'", [(datetime(2024, 1, 2, 10),)]),
        ('"a,b"\n"12"\n', "header => true", [("12",)]),
        ("a;b\n1.234,5;1\n", "thousands => '.', decimal_separator => ','", [(1234.5, 1)]),
        ("a,b\n007,1.005\n", "types => {a: 'INT', b: 'DECIMAL(4,2)'}", [(7, Decimal("1.01"))]),
        ("1,x\n", "columns => {a: 'VARCHAR', b: 'VARCHAR'}", [("1", "x")]),
        ("b,a\n1,2\n", "columns => {a: 'INT', b: 'INT'}", [(2, 1)]),
        (b"a\ncaf\xe9\n", "encoding => 'latin-1'", [("café",)]),
        ("a\n€\n".encode("utf-16"), "encoding => 'utf-16'", [("€",)]),
        (gzip.compress(b"a\n1\n"), "compression => 'gzip'", [(1,)]),
    ]
    queries = []
    for i, (text, options, _) in enumerate(cases):
        put(f"{i}.csv", text)
        queries.append(f"FROM read_csv('{i}.csv', {options})")
    for (_, options, want), table in zip(cases, weir.tables(queries), strict=True):
        assert rows_of(table) == want, options


def test_wrong_options_are_refused(weir, put):
    put("f.csv", "a\n1\n")
    assert "no option heder; it has" in weir.error("FROM read_csv('f.csv', heder => true)")
    assert "one ASCII character" in weir.error("FROM read_csv('f.csv', delim => '::')")
    assert "%j is not supported" in weir.error("FROM read_csv('f.csv', dateformat => '%Y-%j')")
    assert "declared for b" in weir.error("FROM read_csv('f.csv', types => {b: 'INT'})")


def test_unnamed_and_repeated_columns(weir, put):
    put("wide.csv", ",".join("12345678901") + "\n")
    put("twice.csv", "a,A,,b\nw,x,y,z\n")
    wide, twice = weir.tables(["FROM 'wide.csv'", "FROM 'twice.csv'"])
    assert wide.column_names[:2] == ["column00", "column01"]
    assert twice.column_names == ["a", "A_1", "column2", "b"]


def test_inference_loses_nothing(weir, put):
    big = 18446744073709551614
    cases = {
        "007 07 0x7 7": ["007", "07", "0x7", "7"],
        "+4712345678 1": ["+4712345678", "1"],
        f"{big} {big + 1}": [big, big + 1],
        f"{10**38} 1": [str(10**38), "1"],
        "9007199254740993 0.5": ["9007199254740993", "0.5"],
        "1 2.5 1e3 -inf": [1.0, 2.5, 1000.0, float("-inf")],
        "1e999 1": ["1e999", "1"],
        "1e-999 1": ["1e-999", "1"],
        "0e-9 1e-9": [0.0, 1e-9],
        "12345678901234567.89": ["12345678901234567.89"],
        "1 NA 3": [1, None, 3],
        "NA NA": ["NA", "NA"],
        "TRUE false": [True, False],
        "2024-02-29 2024/3/1": [date(2024, 2, 29), date(2024, 3, 1)],
        "2023-02-29 2024-03-01": ["2023-02-29", "2024-03-01"],
        "01/02/2024 13/02/2024": [date(2024, 2, 1), date(2024, 2, 13)],
        "01/02/2024 02/13/2024": [date(2024, 1, 2), date(2024, 2, 13)],
        "2024-03-01T10:00:00+05:00": [datetime(2024, 3, 1, 5, tzinfo=UTC)],
        "2024-03-01T10:00Z 2024-03-01T10:00": ["2024-03-01T10:00Z", "2024-03-01T10:00"],
        "2024-03-01T10:00:00.123456789": ["2024-03-01T10:00:00.123456789"],
        "10:00:01": [time(10, 0, 1)],
    }
    for i, cells in enumerate(cases):
        put(f"{i}.csv", "\n".join(["v", *cells.split()]))
    tables = weir.tables([f"FROM '{i}.csv'" for i in range(len(cases))])
    for (cells, want), table in zip(cases.items(), tables, strict=True):
        got = table["v"].to_pylist()
        assert got == want, cells


@pytest.mark.parametrize(
    ("early", "late", "query", "want"),
    [
        ("1", "2.5", "sum(v)", MANY + 2.5),
        ("7", "007", "count(DISTINCT v)", 2),
        ("7", '"7"', "max(v)", "7"),
        ("1", str(2**64), "max(v)", 2**64),
        ("", "5", "sum(v)", 5),
        ("NA", "5", "max(v)", 5),
        ("01/02/2024", "13/02/2024", "min(v)", date(2024, 2, 1)),
    ],
)
def test_a_late_value_decides_the_type(weir, put, early, late, query, want):
    put("f.csv", "k,v\n" + f"x,{early}\n" * MANY + f"x,{late}\n")
    assert weir.rows(f"SELECT {query} FROM 'f.csv'") == [(want,)]


def test_a_right_guess_costs_no_second_pass(weir, put):
    put("f.csv", "k,v,never\n" + '"x\ny",1,\n' * MANY)
    report = weir.report("SELECT sum(v), count(k), count(never) FROM 'f.csv'")
    assert "Survey" not in str(report)


def test_null_and_empty_and_na_differ(weir, put):
    put("f.csv", 'cc,n\nNA,1\n,2\n"",3\n')
    assert weir.rows("SELECT cc FROM 'f.csv'") == [("NA",), (None,), ("",)]


def test_each_file_has_its_own_header_and_mark(weir, put):
    put("d/a.csv", "\ufeffqty,price\n1,50\n")
    put("d/b.csv", "\ufeffPrice,qty,tag\n70,2,x\n")
    put("d/c.csv", "qty,price\n")
    put("d/d.csv", "")
    assert weir.rows("FROM 'd'") == [(1, 50, None), (2, 70, "x")]
    put("d/e.csv", "3,90\n4,95\n")
    assert "e.csv shares no column" in weir.error("FROM 'd'")


def test_a_column_in_a_file_outside_the_sample_is_found(weir, put):
    for i in range(40):
        put(f"d/{i:02}.csv", "a,b\n1,2\n" if i == 1 else "a\n1\n")
    assert weir.rows("SELECT sum(a), sum(b) FROM 'd'") == [(40, 2)]
    assert weir.table("FROM 'd'").column_names == ["a", "b"]


def test_compressed_files_are_read_to_their_end(weir, put):
    members = gzip.compress(b"a\n1\n") + gzip.compress(b"2\n")
    frames = b"".join(pa.compress(text, "zstd", asbytes=True) for text in (b"a\n1\n", b"2\n"))
    for name, whole in (("f.csv.gz", members), ("F.CSV.ZST", frames)):
        put(name, whole)
        assert weir.rows(f"FROM '{name}'") == [(1,), (2,)]
        put(name, whole[:-6])
        assert name in weir.error(f"FROM '{name}'")


def test_long_records_and_zero_bytes(weir, put):
    put("f.csv", "id,t\n1,a\0b\n2," + "x" * 3_000_000 + "\n")
    assert weir.rows("SELECT id, length(t) FROM 'f.csv'") == [(1, 3), (2, 3_000_000)]


CLEAN = 'id,name,amount,day\n1,"Lee, Ann",1234.5,2024-03-01\n2,Bob,-7.75,2024-03-15\n'
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n2", "\n  \n\n2") + "\n\n",
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "details": "Exported,today\nBy,me\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "separator line": "sep=|\nid|name|amount|day\n1|Lee, Ann|1234.5|2024/03/01\n"
    "2|Bob|-7.75|2024/3/15",
    "european": "id;name;amount;day\n1;Lee, Ann;1234,5;01.03.2024\n2;Bob;-7,75;15.03.2024\n",
    "tabs": "id\tname\tamount\tday\n1\tLee, Ann\t1234.5\t1 Mar 2024\n2\tBob\t-7.75\t15 Mar 2024\n",
    "spaces": 'id, name, amount, day\n1, "Lee, Ann", 1234.5, 3/1/2024\n2, Bob, -7.75, 3/15/2024\n',
    "all quoted": '"id","name","amount","day"\n"1","Lee, Ann","1234.5","2024-03-01"\n'
    '"2","Bob","-7.75","2024-03-15"\n',
}


def test_files_as_people_save_them_read_like_a_clean_one(weir, put):
    for name, text in SAVED.items():
        put(f"{name}.csv", text)
    want = [
        {"id": 1, "name": "Lee, Ann", "amount": 1234.5, "day": date(2024, 3, 1)},
        {"id": 2, "name": "Bob", "amount": -7.75, "day": date(2024, 3, 15)},
    ]
    for name, table in zip(SAVED, weir.tables([f"FROM '{n}.csv'" for n in SAVED]), strict=True):
        assert table.to_pylist() == want, name


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("d\n01/02/2024\n", "'01/02/2024' may have the day or the month first"),
        ("a;b\n1,234;x\n", "'1,234' has a comma"),
        ("a;b\n1.234;x\n17;y\n", "the dot of '1.234' may part thousands"),
        ("n\n1\n2\n#DIV/0!\n", "column n is read as text, because '#DIV/0!'"),
        ("a,b\n1,2\n,\n", "skip_empty_rows"),
        ("a,b\nx,Oslo\ny, Oslo \n", "keeps the spaces around values such as ' Oslo '"),
        ("Report\n\na,b\n1,2\n", "the header is on line 3"),
        ("2020,2021\n1,2\n", "the first line looks like data"),
    ],
)
def test_what_is_ambiguous_gets_a_warning(weir, put, text, warning):
    put("f.csv", text)
    done = weir.run("FROM 'f.csv'")
    assert done.returncode == 0
    assert warning in done.stderr


def test_a_query_that_does_not_fit_is_told_why(weir, put):
    put("f.csv", "a,b\n1,2.5\n2,(7.75)\n")
    assert "column b is read as text, because '(7.75)'" in weir.error("SELECT sum(b) FROM 'f.csv'")
    put("f.csv", "a,b\n")
    assert "no rows to infer types from" in weir.error("SELECT sum(b) FROM 'f.csv'")


def test_rejects_replace_nothing_else(weir, put):
    other = put("other.csv", "n\n1\n")
    put("a.csv", "n\nx\n")
    put("b.csv", "n\n2\n")

    def read(name, rejects):
        return f"FROM read_csv('{name}.csv', types => {{n: 'INT'}}, rejects => '{rejects}')"

    twice = f"{read('a', 'bad.csv')} UNION ALL {read('b', './bad.csv')}"
    assert "give each its own file" in weir.error(twice)
    assert "give each its own file" in weir.error(f"COPY ({read('a', 'bad.csv')}) TO 'bad.csv'")
    assert "no list of rejects" in weir.error(f"{read('a', 'other.csv')}, 'other.csv'")
    assert other.read_text() == "n\n1\n"
    assert weir.text(f"{read('a', 'bad.csv')}; {read('b', 'bad.csv')}") == "n\nn\n2\n"


def test_rejects_are_listed_once_with_their_lines(weir, put, workers):
    good = "1,a\n" * MANY
    path = put("f.csv", f'n,t\nx,b\n{good}2\n"3"4,c\n{good}'.encode() + b'5,\xff\n6,"open\n7,z\n')
    source = "read_csv('f.csv', types => {n: 'INT'}, rejects => 'bad.csv')"
    assert weir.rows(f"SELECT count(t) FROM {source}", workers) == [(2 * MANY + 1,)]
    assert weir.rows("SELECT file, line, record FROM 'bad.csv'") == [
        (str(path), 2, "x,b"),
        (str(path), MANY + 3, "2"),
        (str(path), MANY + 4, '"3"4,c'),
        (str(path), 2 * MANY + 5, "5,\\xFF"),
        (str(path), 2 * MANY + 6, '6,"open'),
    ]
    put("f.csv", "n,t\n1,a\n")
    assert weir.text(f"FROM {source}; FROM 'bad.csv'") == "n,t\n1,a\nfile,line,error,record\n"
    assert "own input" in weir.error("FROM read_csv('f.csv', rejects => 'f.csv')")
