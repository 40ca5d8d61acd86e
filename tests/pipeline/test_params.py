"""Parameters, environment values and foreach."""

import pytest

ECHO = """
    params: {value: null}
    steps:
      echo:
        sql: SELECT ${value} AS value
"""


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2024", 2024),
        ("-0.5", -0.5),
        ("true", True),
        ("null", None),
        ("", ""),
        ("007", "007"),
        ("no", "no"),
        ('"101"', "101"),
        ("[1, 2]", [1, 2]),
        ("{host: x}", {"host": "x"}),
        ("a=b: c #d", "a=b: c #d"),
        ("'a' or 'b'", "'a' or 'b'"),
        ("${env.HOME} $${value} $", "${env.HOME} $${value} $"),
        ("['${value}']", ["${value}"]),
    ],
)
def test_an_override_is_a_word_or_a_list(project, written, value):
    project.pipeline(ECHO)
    assert project.show("echo", "--param", f"value={written}") == [{"value": value}]


@pytest.mark.parametrize(
    ("default", "written", "value"),
    [
        ('"101"', "102", "102"),
        ("abc", "1.10", "1.10"),
        ("abc", "true", "true"),
        ("abc", "null", None),
        ("[1, 2]", "3", [3]),
        ("false", "true", True),
        ("'${env.UNSET:-1}'", "2", 2),
    ],
)
def test_an_override_takes_the_type_of_the_default(project, default, written, value):
    project.pipeline(ECHO.replace("null", default))
    assert project.show("echo", f"--param=value={written}") == [{"value": value}]


@pytest.mark.parametrize(
    ("default", "written", "cure"),
    [("[1]", "2023,2024", "in brackets: '[2023,2024]'"), ("true", "no", "give true or false")],
)
def test_an_override_that_does_not_fit_the_default_is_refused(project, default, written, cure):
    project.pipeline(ECHO.replace("null", default))
    assert cure in project.error("run", f"--param=value={written}")


def test_wrong_overrides(project):
    project.pipeline(ECHO)
    assert "unknown parameter valeu; did you mean value?" in project.error("run", "--param=valeu=1")
    assert "expected NAME=VALUE" in project.error("run", "--param=value", status=2)
    assert "put it in quotes" in project.error("run", "--param=value=[a]b]", status=2)


def test_parameters_refer_to_each_other_and_to_the_environment(project):
    project.pipeline("""
        params:
          path: ${db.host}/v${version}/$${kept}
          version: 1.10
          db:
            host: ${env.TEST_HOST:-nowhere}
            port: ${env.TEST_PORT}
        steps:
          one:
            params: {version: 2, label: "v${version}"}
            sql: SELECT ${path} AS path, ${db.port} AS port, ${label} AS label
    """)
    assert project.show("one", env={"TEST_PORT": "80"}) == [
        {"path": "nowhere/v1.10/${kept}", "port": 80, "label": "v2"}
    ]
    (row,) = project.show("one", "--param=db.port=1", env={"TEST_HOST": "${version}"})
    assert (row["path"], row["port"]) == ("${version}/v1.10/${kept}", 1)
    message = project.error("run")
    assert ":6: parameter db: the environment variable TEST_PORT is not set" in message
    assert "problems" not in message


@pytest.mark.parametrize(
    ("params", "read", "message"),
    [
        (
            "{a: '${b}', b: '${a}'}",
            "x",
            ":1: parameters refer to each other in a cycle: a -> b -> a",
        ),
        (
            "{data: x, a: '${dat}'}",
            "x",
            ":1: parameter a: unknown parameter dat; did you mean data?",
        ),
        (
            "{data: x}",
            "${dta}/x",
            ":4: step one: ${dta}: unknown parameter dta; did you mean data?",
        ),
        ("{data: [x]}", "${data}/x", ":4: step one: ${data} inside a text: expected text"),
        ("{data: x}", "${data/x", ":4: step one: a ${ is never closed"),
        ("{a.b: x}", "x", ":1: params: a.b has a dot"),
    ],
)
def test_wrong_references(project, params, read, message):
    project.pipeline(f"params: {params}\nsteps:\n  one:\n    read: {read}\n")
    assert message in project.error("run")


def test_foreach_makes_a_step_for_each_item(project):
    project.pipeline("""
        params: {years: [2023, 2024]}
        steps:
          yearly:
            foreach: {year: "${years}"}
            sql: SELECT ${year} AS year
            product: out/${year}.csv
          doubled:
            foreach: {year: "${years}"}
            sql: SELECT 2 * year AS n FROM Yearly
            product: out/doubled-${year}.csv
          total:
            sql: SELECT sum(n) AS n FROM doubled
            product: out/total.csv
    """)
    assert project.run("yearly") == {"yearly_2023", "yearly_2024"}
    project.run()
    assert project.read("out/doubled-2023.csv") == "n\n4046\n"
    assert project.read("out/total.csv") == "n\n8094\n"
    ran = project.run("--param=years=[2023, 2024, 1]")
    assert ran - {"doubled"} == {"yearly_1", "doubled_1", "total"}
    assert project.show("total", "--param=years=5") == [{"n": 10}]
    assert "name one, such as yearly_2023" in project.error("show", "yearly")


def test_foreach_over_combinations_and_maps(project):
    project.pipeline("""
        steps:
          cell:
            foreach:
              city: [{name: St. Olav, n: 1}, {n: 10}]
              size: [1, 2]
            sql: SELECT ${city.n} * ${size} AS "n${size}"
          by_size:
            foreach: {size: [1, 2]}
            sql: FROM cell ORDER BY 1
          everything:
            sql: SELECT sum(n1) AS n1, sum(n2) AS n2, count(*) AS n FROM cell
    """)
    assert project.show("cell_St__Olav_2") == [{"n2": 2}]
    assert project.show("cell_1_1") == [{"n1": 10}]
    assert project.show("by_size_2") == [{"n2": 2}, {"n2": 20}]
    assert project.show("everything") == [{"n1": 11, "n2": 22, "n": 4}]


def test_a_reader_of_many_items(project):
    each = {"foreach": {"n": list(range(1200))}, "sql": "SELECT ${n} AS n"}
    project.pipeline({"steps": {"each": each, "total": {"sql": "SELECT sum(n) AS n FROM each"}}})
    assert project.show("total") == [{"n": sum(range(1200))}]


def test_a_port_of_each_item(project):
    project.pipeline("""
        steps:
          pair:
            foreach: {n: [1, 2]}
            command: echo '{"n":'${n}} > ${product.a}; echo '{"n":-'${n}} > ${product.b}
            product: {a: "out/a${n}.jsonl", b: "out/b${n}.jsonl"}
          total:
            inputs: [pair.a, pair.b]
            sql: SELECT (SELECT sum(n) FROM a) AS a, (SELECT sum(n) FROM b) AS b
    """)
    assert project.show("total") == [{"a": 3, "b": -3}]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("a: {foreach: [1, 2], sql: SELECT 1}", "foreach: expected a map"),
        ("a: {foreach: {n: []}, sql: SELECT 1}", "n needs a list of at least one value"),
        ("a: {foreach: {n: [x-y, x.y]}, sql: SELECT 1}", "two steps named a_x_y; make the foreach"),
        ("a_1: {sql: SELECT 1}, a: {foreach: {n: [1]}, sql: SELECT 1}", "two steps named a_1"),
        ("a: {foreach: {n: [1, 2]}, sql: SELECT 1, product: a.csv}", "variables in the path"),
        ("a: {foreach: {n: [1, 2]}, sql: FROM a}", "cycle"),
        (
            "a: {foreach: {n: [1]}, sql: SELECT 1}, b: {foreach: {n: [2]}, sql: FROM a}",
            "step b: the foreach a has no item with n = 2",
        ),
    ],
)
def test_wrong_foreach(project, steps, message):
    project.pipeline(f"steps: {{{steps}}}")
    assert message in project.error("run")


def test_a_mistake_in_a_foreach_is_reported_once(project):
    project.pipeline("steps: {a: {foreach: {n: [1, 2, 3]}, sql: 'SELECT ${m}'}, b: {sql: FROM a}}")
    assert project.error("run").count("\n") == 1
