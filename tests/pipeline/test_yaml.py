"""The text of a pipeline: YAML's forms, its mistakes and its limits."""

import json

import pytest

PIPELINE = """\
params:
  city: Tromsø  # A comment.
steps:
  one:
    sql: |
      SELECT ${city} AS city,
             2 AS n
"""


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + PIPELINE.encode(),
        PIPELINE.replace("\n", "\r\n").encode(),
        f"# A comment.\n{PIPELINE}".replace("\n", "\r").encode(),
        PIPELINE.rstrip().encode(),
        f"%YAML 1.2\n---\n{PIPELINE}...\n".encode(),
        f"---\n{PIPELINE}---\n# Nothing more.\n".encode(),
        PIPELINE.replace("city: T", "city:\tT").replace("       2", "\t2").encode(),
        '{"params": {city: Tromsø}, steps: {one: {sql: "SELECT ${city} city, 2 n"},}}'.encode(),
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "no last line feed",
        "markers",
        "empty document",
        "inner tabs",
        "flow",
    ],
)
def test_ways_to_save_a_file(project, content):
    project.pipeline(content)
    assert project.show("one") == [{"city": "Tromsø", "n": 2}]


def test_only_yaml_1_2_words_have_types(project):
    texts = ["no", "on", "Y", "007", "2024-03-01", "12:30", "0x1F", "1_000", "1.2.3"]
    typed = {"true": True, "-3": -3, "1e3": 1000.0, "~": None, "'5'": "5", "!!str 5": "5"}
    words = dict(zip(texts, texts, strict=True)) | typed
    params = "".join(f"  p{i}: {word}\n" for i, word in enumerate(words))
    columns = ", ".join(f"${{p{i}}} AS p{i}" for i in range(len(words)))
    project.pipeline(f"params:\n{params}steps:\n  one:\n    sql: SELECT {columns}\n")
    assert list(project.show("one")[0].values()) == list(words.values())


def test_escapes(project):
    project.pipeline(PIPELINE.replace("Tromsø", r'"à\_\N\xe0\u2026…\U0001F642\t"'))
    (line,) = project.output("show", "one", "--format=jsonl").split("\n")[:-1]
    assert json.loads(line)["city"] == "à\xa0\x85à……🙂\t"


def test_anchors_and_merge_keys(project):
    project.write("rows.txt", "1|a\n")
    project.pipeline("""
        x-csv: &csv {format: csv, delim: "|", header: false, names: [a, b]}
        x-text: &text {all_varchar: true, delim: ";"}
        steps:
          plain: {read: &path rows.txt, <<: *csv}
          own:
            names: [x, y]
            <<: [*csv, *text]
            read: *path
    """)
    assert project.show("plain") == [{"a": 1, "b": "a"}]
    assert project.show("own") == [{"x": "1", "y": "a"}]


def test_json_as_python_writes_it(project):
    query = "SELECT ${text} AS text, ${big} > 1e300 AS big, isnan(${odd}) AS odd"
    params = {"text": "🙂 \\/\n", "big": float("inf"), "odd": float("nan")}
    project.write("p.json", json.dumps({"params": params, "steps": {"one": {"sql": query}}}))
    assert project.show("p.json", "one") == [{"text": params["text"], "big": True, "odd": True}]


def test_json_errors_have_lines(project):
    project.pipeline({"steps": {"one": {"sql": "SELECT 1", "prodcut": "a.csv"}}})
    assert "pipeline.yaml:5: step one: unknown key prodcut" in project.error("run")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": there are no steps"),
        ("steps:\n", ":1: there are no steps"),
        ("- sql: SELECT 1\n", ":1: expected a map"),
        ("steps:\n  - sql: SELECT 1\n", ":1: steps: expected a map"),
        ("steps:\n  a: SELECT 1\n", ":2: step a: expected a map"),
        ("steps:\n  a: {sql: x}\n  a: {sql: y}\n", ":3: the key a is given twice, first on line 2"),
        ('{"steps": {"a": {"sql": "x",\n"sql": "y"}}}', ":2: the key sql is given twice"),
        ("steps:\n\ta: {sql: SELECT 1}\n", ":2: this line is indented with a tab"),
        ("steps:\n  a:\n  \tsql: SELECT 1\n", ":3: this line is indented with a tab"),
        ("steps:\n\xa0\xa0a: {sql: SELECT 1}\n", ":2: this line has a no-break space"),
        ("params:\n  a:\xa01\n  b: 2\n", ":2: this line has a no-break space"),
        ("```yaml\nsteps: {}\n```\n", "remove the lines of ```"),
        ("steps: {a: {sql: x}}\n---\nsteps: {}\n", ":2: a second document starts here"),
        ("steps:\n  a: {read: ${data}/a.csv}\n", "put a value with ${...} in quotes"),
        ("steps:\n  a: {sql: SELECT a, b FROM t}\n", "a value that holds a comma in quotes"),
        ("steps:\n  a:\n    read: *.csv\n", "put a value that starts with * in quotes"),
        ("steps:\n  a:\n    sql: SELECT {'a': 1}\n", ":3: this is not valid YAML"),
        ('steps:\n  a:\n    sql: "SELECT 1\n    product: a.csv\n', "is never closed"),
        ("steps:\n  a: {sql: x\n", ":2: this is not valid YAML"),
        ("steps:\n  a:\n    read: {{ data }}\n", ":3: a list or a map stands where a key should"),
        ("steps:\n  a:\n    read: !env DATA\n", ":3: unknown tag !env"),
        ("steps: &a {a: *a}\n", ":1: this alias stands inside its own anchor"),
        ("steps:\n  <<: 5\n", ":2: << takes a map"),
        (",", "this is not valid YAML"),
        (b"steps:\n  a: {read: caf\xe9.csv}\n", ":2: this is not UTF-8"),
        (b"steps:\n  a: {read: a\x00.csv}\n", ":2: this line holds the control character 0x00"),
    ],
)
def test_bad_text(project, text, message):
    project.pipeline(text)
    assert message in project.error("run")
    assert project.files() == ["pipeline.yaml"]


def doubling(form):
    lines = [form.format(n=n, m=n - 1) for n in range(1, 60)]
    return "params:\n  p0: &p0 ha\n  " + "\n  ".join(lines) + "\nsteps: {a: {sql: SELECT 1}}"


LIMITS = {
    "aliases": (lambda: doubling("p{n}: &p{n} [*p{m}, *p{m}]"), "more than 256 MiB"),
    "lists": (lambda: doubling("p{n}: ['${{p{m}}}', '${{p{m}}}']"), "more than 256 MiB"),
    "texts": (lambda: doubling("p{n}: ${{p{m}}}${{p{m}}}"), "more than 256 MiB"),
    "query": (
        lambda: json.dumps({"params": {"x": "x" * 10**6}, "steps": {"a": {"sql": "${x}" * 999}}}),
        "more than 256 MiB",
    ),
    "depth": (lambda: "steps: " + "[" * 10_000 + "]" * 10_000, "nested more than 64 deep"),
    "json depth": (lambda: '{"a":' * 10_000 + "1" + "}" * 10_000, "nested more than 64 deep"),
    "size": (lambda: "# " + "x" * (8 << 20), "8 MiB at most"),
    "foreach": (
        lambda: json.dumps(
            {"steps": {"a": {"sql": "SELECT 1", "foreach": {v: [*range(999)] for v in "abc"}}}}
        ),
        "100000 steps at most",
    ),
    "chain": (
        lambda: json.dumps({"params": {f"p{n}": f"${{p{n + 1}}}" for n in range(999)}}),
        "a chain of more than 64 references",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limits(project, name):
    make, message = LIMITS[name]
    project.pipeline(make().encode())
    assert message in project.error("status")


def test_json_may_be_large(project):
    steps = {"one": {"sql": "SELECT ${last} AS n"}}
    project.pipeline(
        json.dumps({"params": {"x": "é" * 5_000_000, "last": 7}, "steps": steps}).encode()
    )
    assert project.show("one") == [{"n": 7}]
