"""Steps that read, query and run commands."""

import json

import pytest

AWKWARD = [
    "O'Hare",
    "' OR 1=1 --",
    'a "b" \\ c\\',
    "$(touch made) `touch made`; touch made #",
    "two  words\n*",
    "${value} $HOME",
]


def test_read_options(project):
    project.write("codes.dat", "title\n101|5|31/01/2024\n102|-|?\n")
    project.write("latin.csv", "city;n\nTromsø;1\n".encode("latin-1"))
    project.write("a.psv", "x|y\n1|2\n")
    project.pipeline("""
        serializers: {.psv: {format: csv, delim: "|"}}
        steps:
          codes:
            read: codes.dat
            format: csv
            sep: "|"
            skip: 1
            header: false
            names: [zip, n, day]
            types: {zip: VARCHAR, day: DATE}
            dateformat: "%d/%m/%Y"
            null: ["-", "?"]
          latin: {read: latin.csv, encoding: latin-1, columns: {city: VARCHAR, n: DOUBLE}}
          mapped: {read: a.psv}
    """)
    assert project.show("codes") == [
        {"zip": "101", "n": 5, "day": "2024-01-31"},
        {"zip": "102", "n": None, "day": None},
    ]
    assert project.output("show", "latin") == "city,n\nTromsø,1.0\n"
    assert project.show("mapped") == [{"x": 1, "y": 2}]


def test_read_lists_globs_and_partitions(project):
    project.write("data/k=a/1.csv", "n\n1\n")
    project.write("data/k=b/1.csv", "n\n2\n")
    project.write("more.csv", "n\n3\n")
    project.pipeline("""
        steps:
          folder: {read: data}
          listed: {read: ["data/*/*.csv", more.csv], hive_partitioning: false}
    """)
    assert project.show("folder") == [{"n": 1, "k": "a"}, {"n": 2, "k": "b"}]
    assert project.show("listed") == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_a_missing_file_stops_the_run_before_any_step(project):
    project.pipeline("""
        steps:
          first: {sql: SELECT 1, product: first.csv}
          rows: {read: missing.csv}
          copy: {sql: FROM rows, product: copy.csv}
    """)
    assert "missing.csv" in project.error("run")
    assert not (project / "first.csv").exists()


def test_a_query_names_its_inputs(project):
    project.write("in.csv", "n\n1\n")
    project.pipeline("""
        steps:
          Order: {sql: SELECT 10 AS n}
          hidden: {sql: SELECT 5 AS n}
          other: {sql: SELECT 100 AS n}
          total:
            inputs: {Renamed: other}
            sql: |
              WITH hidden AS (SELECT 1000 AS n)
              SELECT a.n + b.n + c.n + d.n AS n FROM 'in.csv' a, "order" b, renamed c, hidden d
    """)
    assert project.show(project.folder, "total", cwd="/") == [{"n": 1111}]


@pytest.mark.parametrize("value", AWKWARD)
def test_a_parameter_stays_a_value(project, value):
    query = """SELECT ${value} AS a, '<${value}>' AS b, E'${value}' AS c,
        1 AS "n${value}" -- ${value}"""
    script = (
        """printf '%s|' ${value} "${value}" '${value}' "$(printf %s ${value})" $${VALUE:+set}"""
    )
    steps = {
        "query": {"sql": query, "product": "query.jsonl"},
        "words": {"command": ["printf", "%s|", "${value}", "<${value}>"], "product": "words.txt"},
        "script": {"command": script, "env": {"VALUE": "${value}"}, "product": "script.txt"},
    }
    steps["words"]["stdout"] = steps["script"]["stdout"] = True
    project.pipeline({"params": {"value": "x"}, "steps": steps})
    project.run(f"--param=value={value}")
    row = json.loads(project.read("query.jsonl"))
    assert row == {"a": value, "b": f"<{value}>", "c": value, f"n{value}": 1}
    assert project.read("words.txt") == f"{value}|<{value}>|"
    assert project.read("script.txt") == f"{value}|" * 4 + "set|"
    assert not (project / "made").exists()


def test_lists_and_negative_numbers(project):
    project.pipeline("""
        params: {some: [1, 3], none: [], minus: -1, words: [a b, c]}
        steps:
          query:
            sql: |
              SELECT n-${minus} AS n FROM range(5) AS t(n)
              WHERE n IN ${some} AND n IN (${some}) AND n NOT IN ${none}
          words: {command: [printf, "<%s>", "${words}"], stdout: true, product: words.txt}
    """)
    assert project.show("query") == [{"n": 2}, {"n": 4}]
    assert project.output("show", "words") == "<a b><c>"


def test_a_command_gets_paths(project):
    project.write("in.csv", "n\n007\n")
    project.pipeline("""
        steps:
          file: {read: in.csv}
          query: {sql: SELECT 5 AS n}
          copies:
            command: cp ${inputs.file} ${product.a}; cp ${inputs.query} ${product.b}
            input_format: jsonl
            product: {a: out/a.csv, b: out/b.jsonl}
          again: {command: [cp, "${inputs.copies.b}", "${product}"], product: out/again.jsonl}
          below: {sql: SELECT n + 1 AS n FROM again, product: out/below.csv}
    """)
    project.run(project.folder, cwd="/")
    assert project.read("out/a.csv") == "n\n007\n"
    assert project.read("out/b.jsonl") == '{"n":5}\n'
    assert project.read("out/below.csv") == "n\n6\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo part > ${product}; false", "the command exited with status 1"),
        ("false | cat > ${product}", "the command exited with status 1"),
        ("true ${product}", "the command did not write a.txt"),
        ("touch a.txt", "never told where to write its product"),
        (["no-such-program", "${product}"], "there is no program no-such-program"),
        (["python3", "-c", "open('${product}', 'w')"], "pass it as a further argument"),
        ("echo ${HOME} > ${product}", "for a shell's own variable"),
    ],
)
def test_a_command_that_fails_leaves_no_product(project, command, message):
    project.pipeline({"steps": {"a": {"command": command, "product": "a.txt"}}})
    assert message in project.error("run")
    assert not (project / "a.txt").exists()
