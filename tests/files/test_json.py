import json
from datetime import UTC, datetime

import pytest

from tests.sql.weir_cli import rows_of

MANY = 100_000
RECORDS = [
    {"id": 1, "name": 'é\n"😀"', "geo": {"x": 1.5}, "tags": [{"k": "a"}, {"k": None}]},
    {"id": 2, "name": None, "geo": None, "tags": []},
]


def test_every_layout_gives_the_same_rows(weir, put):
    lines = [json.dumps(record) for record in RECORDS]
    layouts = {
        "lines.jsonl": "\n".join(lines) + "\n",
        "windows.ndjson": "\ufeff" + "\r\n\r\n".join(lines),
        "mac.jsonl": "\r".join(lines),
        "lines.json": "\n".join(lines),
        "array.json": "\ufeff" + json.dumps(RECORDS, indent=2, ensure_ascii=False),
        "array.jsonl": json.dumps(RECORDS),
        "indented.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    }
    for name, text in layouts.items():
        put(name, text)
    for name, table in zip(layouts, weir.tables([f"FROM '{n}'" for n in layouts]), strict=True):
        assert table.to_pylist() == RECORDS, name


def test_inference_loses_nothing(weir, put):
    big = 18446744073709551614
    cases = {
        f"{big} {big + 1} {big * 10}": [big, big + 1, big * 10],
        '1.50 "a" true': ["1.50", "a", "true"],
        '{"a":1} [2] 3': ['{"a":1}', "[2]", "3"],
        "1 -Infinity": [1.0, float("-inf")],
        '"2024-03-01T10:00:00+05:00" "2024-03-01"': ["2024-03-01T10:00:00+05:00", "2024-03-01"],
        "{} null": ["{}", None],
        "[] [null]": [[], [None]],
    }
    for i, values in enumerate(cases):
        put(f"{i}.jsonl", "".join(f'{{"v":{value}}}\n' for value in values.split()))
    tables = weir.tables([f"FROM '{i}.jsonl'" for i in range(len(cases))])
    for (values, want), table in zip(cases.items(), tables, strict=True):
        assert table["v"].to_pylist() == want, values


def test_declared_types(weir, put):
    put("f.jsonl", '{"t":"2024-03-01T10:00:00+05:00","m":{"a":1},"x":0}\n{"t":"2024-03-01T10:00Z"}')
    weir.environment["TZ"] = "Asia/Tokyo"
    query = "FROM read_json('f.jsonl', columns => {t: 'TIMESTAMPTZ', m: 'MAP(VARCHAR, INT)'})"
    assert weir.rows(query) == [
        (datetime(2024, 3, 1, 5, tzinfo=UTC), [("a", 1)]),
        (datetime(2024, 3, 1, 10, tzinfo=UTC), None),
    ]


def test_late_keys_and_types_are_found(weir, put):
    early = '{"a":1,"s":{"x":1},"z":null}\n' * MANY
    put("key.jsonl", early + '{"a":2,"b":7}\n')
    put("field.jsonl", early + '{"s":{"y":8}}\n')
    put("type.jsonl", early + '{"a":"x","z":9}\n')
    queries = {
        "SELECT sum(b) FROM 'key.jsonl'": [(7,)],
        "SELECT * EXCLUDE (s) FROM 'key.jsonl' WHERE a = 2": [(2, None, 7)],
        "SELECT sum(s.y) FROM 'field.jsonl'": [(8,)],
        "SELECT max(a), max(z) FROM 'type.jsonl'": [("x", 9)],
    }
    for query, want in queries.items():
        assert weir.rows(query) == want, query


def test_long_records_and_big_arrays(weir, put):
    records = [{"t": "]}"}] * MANY + [{"t": "x" * 3_000_000}]
    put("f.json", json.dumps(records))
    put("f.jsonl", "\n".join(map(json.dumps, records)))
    queries = [f"SELECT count(*), max(length(t)) FROM 'f.{kind}'" for kind in ("json", "jsonl")]
    for table in weir.tables(queries):
        assert rows_of(table) == [(MANY + 1, 3_000_000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a":1}\n{"a":\n{"a":3}\n', "f.json:2: the record is not valid JSON"),
        ('{"a":1}\n{"a":tru}\n', "f.json:2: the record is not valid JSON"),
        ('{"a":1}\n{"a":1} {"a":2}\n', "f.json:2: "),
        ('{"a":1,"a":2}\n', "f.json:1: the key a appears twice"),
        ('[{"a":1},\n2]', "f.json:2: the record is not a JSON object"),
        ('[{"a":1},', "the array has no closing ]"),
        (b'{"a":"\xe9"}', "f.json:1: the text is not UTF-8"),
        ('{"a":1}\n' * MANY + '{"a":2', f"f.json:{MANY + 1}: the record is not valid JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_is_named(weir, put, text, message):
    put("f.json", text)
    assert message in weir.error("SELECT count(a) FROM 'f.json'")


def test_a_rejected_record_leaves_no_trace_in_the_types(weir, put):
    put("f.jsonl", '{"a":1,"n":1}\n{"a":"x","new":1,"n":"two"}\n{"a":[1,\n{"a":3}\n')
    source = "read_json('f.jsonl', types => {n: 'INT'}, rejects => 'bad.jsonl')"
    assert weir.rows(f"FROM {source}") == [(1, 1), (3, None)]
    assert weir.rows("SELECT line FROM 'bad.jsonl'") == [(2,), (3,)]


def test_text_is_a_row_for_each_line(weir, put):
    put("d/a.txt", '\ufeffone, "1\r\n\r\ntwo')
    put("d/b.txt", "\ufeffthree\n")
    assert weir.rows("SELECT line FROM 'd'") == [('one, "1',), ("",), ("two",), ("three",)]


def test_half_a_surrogate_pair_is_a_bad_record(weir, put):
    put("f.jsonl", '{"s":"\\ud83d\\ude00"}\n{"s":"\\ud83d"}\n')
    assert "half of a surrogate pair" in weir.error("FROM 'f.jsonl'")
    assert weir.rows("FROM read_json('f.jsonl', ignore_errors => true)") == [("😀",)]
