"""What is checked about a pipeline as a whole, before any work."""

import graphlib
import random

import pytest


def refused(project, *words):
    before = project.files()
    message = project.error("run", *words)
    assert project.files() == before
    return message


def test_all_problems_come_at_once_in_the_order_of_the_file(project):
    project.pipeline("""
        parms: {}
        steps:
          flights: {read: flights.csv, haeder: true}
          first: {command: [touch, ran], side_effect: true}
          delays:
            sql: FROM flihgts
            prodcut: out/delays.csv
          split:
            command: [cp, "${product.train}", "${product.test}"]
            product: {train: out/a.csv, test: out/./a.csv}
          score:
            inputs: {rows: split.tset}
            sql: FROM rows
          typo: {slq: SELECT 1}
          innocent: {sql: FROM typo}
          a: {sql: FROM b}
          b: {sql: FROM a}
    """)
    assert refused(project).replace("pipeline.yaml:", "").splitlines() == [
        "weir run: the pipeline has 8 problems",
        "1: unknown key parms; did you mean params?",
        "3: step flights: unknown key haeder; did you mean header?",
        "6: step delays: unknown step flihgts; did you mean flights?",
        "7: step delays: unknown key prodcut; did you mean product?",
        "10: step split: the product out/a.csv is also the product out/a.csv of step split"
        " on line 10; give each its own path",
        "12: step score: input rows: step split: unknown port tset; did you mean test?",
        "14: step typo: unknown key slq; did you mean sql?",
        "16: steps are in a cycle, each reading the next: a -> b -> a",
    ]


ONE = "sql: SELECT 1"
TWO = "command: [cp, '${product.x}', '${product.y}'], product: {x: x.csv, y: y.csv}"


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (f"get-data: {{{ONE}}}", "cannot name a step: use letters, digits and _"),
        (f"2024: {{{ONE}}}", "as in _2024"),
        (f"a: {{{ONE}}}, A: {{{ONE}}}", "there are two steps named A, in any letter case"),
        ("a: {product: a.csv}", "give it one of the keys read, sql"),
        (f"a: {{{ONE}, read: a.csv}}", "it has both read and sql"),
        ("a: {sql: FROM a}", "step a is in a cycle: it reads itself"),
        (f"a: {{{ONE}}}, b: {{{ONE}, inputs: [a]}}", "step b: it does not use its input a"),
        (f"a: {{{ONE}}}, b: {{sql: FROM x, inputs: {{x: A}}}}", "unknown step A; did you mean a?"),
        (f"a: {{{TWO}}}, b: {{sql: FROM a}}", "a has the outputs x, y; name one, as in a.x"),
        (f"a: {{{TWO}}}, b: {{sql: FROM x, inputs: {{x: [a.x, a.y]}}}}", "takes one output"),
        (f"a: {{{TWO}}}, x: {{{ONE}}}, b: {{sql: FROM x, inputs: [a.x, x]}}", "two inputs named x"),
        (f"a: {{{TWO}, checks: {{min_rows: 1}}}}", "say whose checks this is"),
        (f"a: {{{ONE}, outputs: [x, y]}}", "a sql step has one output"),
        (f"a: {{{ONE}, outputs: [rows], product: {{row: a.csv}}}}", "did you mean rows?"),
        ("a: {command: [ls]}", "a command step needs a product, or side_effect: true"),
        (f"a: {{{TWO}, side_effect: true}}", "a side effect has no outputs"),
        ("a: {command: [ls], side_effect: true}, b: {sql: FROM a}", "a is a side effect"),
        ("a: {command: [ls], side_effect: yes}", "side_effect: expected true or false"),
        (f"a: {{{ONE}, when: changed}}", "when needs side_effect: true"),
        (f"a: {{{ONE}, side_effect: false, when: changed}}", "when needs side_effect: true"),
        ("a: {command: [ls], side_effect: true, when: change}", "did you mean changed?"),
        (f"a: {{{ONE}, schema: {{n: BIGNIT}}}}", "schema: column n: "),
        (f"a: {{{ONE}, schema: {{n: DECIMAL(9,2)}}}}", "put a type that holds a comma in quotes"),
        (f"a: {{{ONE}, schema: {{n: INT, N: INT}}}}", "column N: it is given twice"),
        (f"a: {{{ONE}, schema: {{n: INT}}, schema_mode: cats}}", "did you mean cast?"),
        (f"a: {{{ONE}, schema_mode: cast}}", "schema_mode needs a schema"),
        (f"a: {{{ONE}, checks: {{min_row: 1}}}}", "did you mean min_rows?"),
        (f"a: {{{ONE}, checks: {{min_rows: many}}}}", "min_rows: expected a whole number"),
        (f"a: {{{ONE}, product: ''}}", "the path is empty"),
        (f"a: {{{ONE}, product: ~/a.csv}}", "start the path with ${env.HOME}"),
        (f"a: {{{ONE}, product: [a.csv]}}", "product: expected text"),
        (f"a: {{{ONE}, product: {{format: csv}}}}", "product: give a path"),
        (f"a: {{{ONE}, product: {{path: a, format: parqet}}}}", "did you mean parquet?"),
        (f"a: {{{ONE}, product: {{path: a.csv, delin: x}}}}", "writing csv has no option delin"),
        (f"a: {{{ONE}, product: {{path: a.parquet, compression: rar}}}}", "compression is 'rar'"),
        (f"a: {{{ONE}, serializers: {{dat: csv}}}}", "an extension with its dot"),
    ],
)
def test_mistakes(project, steps, message):
    project.pipeline(f"\n# The next line is the second.\nsteps: {{{steps}}}")
    error = refused(project)
    assert error.startswith("weir run: pipeline.yaml:2: "), error
    assert message in error


@pytest.mark.parametrize(
    ("serve", "message"),
    [
        ("{inputs: [row], outputs: [rows]}", "serve: inputs: unknown step row; did you mean rows?"),
        ("{outputs: [rows.out]}", "serve: outputs: step rows: unknown port out"),
        ("{outputs: [mail]}", "serve: outputs: mail is a side effect"),
        ("{outputs: [rows, rows.output]}", "serve: outputs: rows.output is given twice"),
        ("{outputs: [rows], load: [model]}", "serve: load: unknown step model"),
        ("{inputs: [rows]}", "serve: give the outputs"),
    ],
)
def test_wrong_serve_block(project, serve, message):
    steps = "{rows: {sql: SELECT 1}, mail: {command: [ls], side_effect: true}}"
    project.pipeline(f"steps: {steps}\nserve: {serve}")
    assert f"pipeline.yaml:2: {message}" in refused(project)


@pytest.fixture
def linked(project):
    """Has data/a.csv and links to it, and a link to a folder that does not exist yet."""
    project.write("data/a.csv", "n\n1\n")
    project.write("data/deep/b.csv", "n\n2\n")
    (project / "links").mkdir()
    (project / "links/a.csv").symlink_to("../data/a.csv")
    (project / "alias").symlink_to("data")
    (project / "down").symlink_to("data/deep")
    (project / "future").symlink_to(project / "out")
    return project


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("out/a.csv", "./out//x/../a.csv", "is also"),
        ("out/a.csv", "future/a.csv", "is also"),
        ("out/a", "out/a/", "is also"),
        ("data/c.csv", "down/../c.csv", "is also"),
        ("out/", "future/deep/a.csv", "lies inside"),
    ],
)
def test_products_that_overlap(linked, first, second, fault):
    steps = {
        "a": {"sql": "SELECT 1", "product": first},
        "b": {"sql": "SELECT 1", "product": second},
    }
    linked.pipeline({"steps": steps})
    assert f"{fault} the product {first} of step a on line 5" in refused(linked)


def reading(read, product):
    return {"steps": {"a": {"read": read}, "b": {"sql": "FROM a", "product": product}}}


@pytest.mark.parametrize(
    ("read", "product"),
    [
        ("data/a.csv", "data/a.csv"),
        ("data/a.csv", "alias/a.csv"),
        ("data/a.csv", "links/a.csv"),
        ("data/a.csv", "data/"),
        ("data", "data/deep/new.parquet"),
        ("data/*.csv", "alias/new.csv"),
        ("d?ta/[a-c].csv", "data/c.csv"),
        ("**/*.csv", "out/deep/new.csv"),
        ("data/*/b.csv", "data/new/"),
        ("links/*.csv", "data/a.csv"),
    ],
)
def test_a_product_that_overlaps_an_input(linked, read, product):
    linked.pipeline(reading(read, product))
    assert f"overlaps {read}, which step a reads on line 3" in refused(linked, "--force")


@pytest.mark.parametrize(
    ("read", "product"),
    [
        ("data/*.csv", "data/new.parquet"),
        ("data/*.csv", "data/new/a.csv"),
        ("data", "data/_new/a.csv"),
        ("data", "data-new/a.csv"),
    ],
)
def test_a_product_beside_an_input(linked, read, product):
    linked.pipeline(reading(read, product))
    assert "b" in linked.run()
    assert linked.run() == set()


def test_other_things_that_a_product_may_not_overlap(linked):
    def error(product, *flags, query="SELECT 1"):
        linked.pipeline({"steps": {"a": {"sql": query, "product": product}}})
        return refused(linked, "--force", *flags)

    assert "the pipeline's own file" in error("pipeline.yaml")
    assert "the pipeline's own file" in error(".")
    assert "the state folder .weir" in error(".weir/a.csv")
    assert "the state folder out/state" in error("out/", "--state=out/state")
    assert "overlaps data/a.csv" in error("data/a.csv", query="FROM 'data/a.csv'")


def test_random_graphs_are_ordered_or_refused_as_graphlib_says(project):
    rng = random.Random(6)
    names = [f"s{i}" for i in range(9)]
    verdicts = set()
    for _ in range(16):
        sources = {name: rng.sample(names, rng.choice([0, 0, 1, 2])) for name in names}
        queries = {name: ", ".join(["range(1)", *sources[name]]) for name in names}
        project.pipeline({"steps": {n: {"sql": f"SELECT 1 FROM {q}"} for n, q in queries.items()}})
        try:
            graphlib.TopologicalSorter(sources).prepare()
        except graphlib.CycleError:
            verdicts.add("cycle")
            assert "in a cycle" in project.error("status")
            continue
        verdicts.add("order")
        order = [line.split()[0] for line in project.output("status").splitlines()[1:]]
        assert all(order.index(s) < order.index(name) for name in names for s in sources[name])
    assert verdicts == {"cycle", "order"}


def test_a_chain_of_ten_thousand_steps(project):
    steps = {f"s{i}": {"sql": f"FROM s{i + 1}", "product": f"out/{i}.csv"} for i in range(10_000)}
    project.pipeline({"steps": steps | {"s10000": {"sql": "SELECT 1 AS n"}}})
    assert project.show("s9999") == [{"n": 1}]
    project.pipeline({"steps": steps | {"s10000": {"sql": "FROM s0"}}})
    assert "s10 -> s11 -> 9989 more -> s0" in project.error("status")
