"""Schemas and checks on ports."""

import pyarrow.parquet as pq
import pytest

QUERY = "SELECT 1::BIGINT AS id, '2.5' AS price, true AS extra"
EXACT = {"Price": "VARCHAR", "id": "BIGINT", "extra": "BOOLEAN"}


def with_contract(project, side, schema, mode):
    """The contract stands two steps below one that takes no part in it."""
    contract = {"schema": schema, "schema_mode": mode}
    last = contract if side == "output" else {"inputs": {"rows": contract}}
    steps = {
        "first": {"command": "touch started ${product}", "product": "first.txt"},
        "rows": {"sql": QUERY, "product": "rows.parquet"},
        "last": {"sql": "FROM rows", "product": "last.parquet"} | last,
    }
    project.pipeline({"steps": steps})


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("mode", "schema", "row"),
    [
        ("strict", EXACT, {"Price": "2.5", "id": 1, "extra": True}),
        ("project", {"price": "VARCHAR"}, {"price": "2.5"}),
        ("cast", {"price": "DOUBLE", "id": "VARCHAR"}, {"price": 2.5, "id": "1"}),
    ],
)
def test_a_contract_that_holds(project, side, mode, schema, row):
    with_contract(project, side, schema, mode)
    project.run()
    table = pq.read_table(project / "last.parquet")
    assert (table.column_names, table.to_pylist()) == (list(row), [row])


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("mode", "faults"),
    [
        ("strict", ["missing: day", "extra: extra", "mistyped: price is VARCHAR, not DOUBLE"]),
        ("project", ["missing: day", "mistyped: price is VARCHAR, not DOUBLE"]),
        ("cast", ["missing: day"]),
    ],
)
def test_a_broken_contract_fails_before_anything_runs(project, side, mode, faults):
    with_contract(project, side, {"id": "BIGINT", "price": "DOUBLE", "day": "DATE"}, mode)
    first, *rest = project.error("run").splitlines()
    assert "step last" in first
    assert [line.split(" (")[0].strip() for line in rest] == faults
    assert [name for name in project.files() if not name.startswith(".weir/")] == ["pipeline.yaml"]


def test_a_cast_loses_no_value(project):
    with_contract(project, "output", {"price": "BIGINT"}, "cast")
    assert "must be a whole number, and is 2.5" in project.error("run")
    assert not (project / "last.parquet").exists()


def test_a_text_file_takes_the_types_of_its_contract(project):
    project.write("in.csv", "zip,price\n101,2\n")
    project.pipeline("steps: {rows: {read: in.csv, schema: {zip: VARCHAR, price: DOUBLE}}}")
    assert project.output("show", "rows", "--format=jsonl") == '{"zip":"101","price":2.0}\n'


def test_the_file_of_a_command_meets_its_contract(project):
    def write(mode):
        command = "printf 'a,b\\n1,2\\n' > ${product}"
        step = {"command": command, "product": "a.csv", "schema": {"b": "INT"}, "schema_mode": mode}
        project.pipeline({"steps": {"a": step}})

    write("strict")
    assert "extra: a" in project.error("run")
    assert not (project / "a.csv").exists()
    write("project")
    project.run()
    assert project.read("a.csv") == "b\n2\n"


CHECKED = """
    steps:
      rows:
        read: in.csv
        checks: {min_rows: 2, not_null: [a], unique: [id, [a, b]]}
        product: out/rows.csv
      below: {sql: FROM rows, product: out/below.csv}
"""
GOOD = "id,a,b\n1,1,1\n,1,2\n,2,1\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,1,1\n", "min_rows: it has 1, and needs 2"),
        ("1,1,1\n2,,1\n", "not_null: a is null in 1 of 2 rows"),
        ("7,1,1\n7,1,2\n", "unique: 2 rows have id = 7"),
        ("1,1,3\n2,1,3\n", "unique: 2 rows have a = 1, b = 3"),
    ],
)
def test_a_failed_check_keeps_the_old_products(project, rows, message):
    project.pipeline(CHECKED)
    project.write("in.csv", GOOD)
    assert project.run() == {"rows", "below"}
    project.write("in.csv", f"id,a,b\n{rows}")
    assert message in project.error("run")
    assert project.read("out/rows.csv") == project.read("out/below.csv") == GOOD


def test_checks_hold_without_a_product_too(project):
    project.pipeline(CHECKED.replace("product: out/rows.csv", ""))
    project.write("in.csv", "id,a,b\n1,1,1\n")
    assert "min_rows" in project.error("run")
    assert not (project / "out/below.csv").exists()


def test_a_check_of_an_unknown_column(project):
    project.pipeline("steps: {a: {sql: SELECT 1 AS name, checks: {unique: nmae}, product: a.csv}}")
    assert "unknown column nmae; did you mean name?" in project.error("run")
