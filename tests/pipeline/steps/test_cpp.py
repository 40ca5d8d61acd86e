import shutil

import pytest

from tests.pipeline.project import Project
from tests.sql.conftest import weir, workers  # noqa: F401
from tests.sql.weir_cli import BIN

# ruff: noqa: F811

PIPELINE = """
    params: {by: 3}
    steps:
      numbers: {sql: "FROM range(1000) AS t(n)"}
      scaled: {cpp: scale, inputs: [numbers], params: {by: "${by}"}}
      total: {sql: SELECT sum(n) AS n FROM scaled, product: total.csv}
      count: {cpp: count, inputs: [numbers], product: {model: model.bin}}
      describe: {cpp: describe, inputs: {model: count.model}, product: size.csv}
"""


@pytest.fixture
def shop(tmp_path):
    project = Project(
        tmp_path / "project", shutil.copy(BIN / "tests/pipeline/steps/shop", tmp_path)
    )
    project.pipeline(PIPELINE)
    return project


def test_tables_and_bytes_pass_between_steps(shop, workers):
    shop.run(workers)
    assert shop.read("total.csv") == "n\n1498500\n"
    assert shop.read("model.bin") == "rows=1000"
    assert shop.read("size.csv") == "size\n9\n"


def test_a_step_depends_on_its_parameters_and_the_binary(shop):
    shop.run()
    assert shop.run() == set()
    assert shop.run("--param=by=2") == {"numbers", "scaled", "total"}
    with open(shop.binary, "ab") as binary:
        binary.write(b"\0")
    assert shop.run("--param=by=2") == {"numbers", "scaled", "total", "count", "describe"}


def test_a_crash_in_a_function_of_a_dataset_spares_other_steps(shop):
    assert "shop.cc" in shop.error("run", "total", "--param=by=0")
    assert not (shop / "total.csv").exists()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{cpp: scael}", "pipeline.yaml:1: step a: unknown function scael; did you mean scale?"),
        ("{cpp: fail, product: a.csv}", "step a: its function threw: on purpose"),
        ("{cpp: scale, product: a.csv}", "step a: unknown parameter by"),
        ("{cpp: count, product: a.csv}", "step a: unknown input numbers"),
        ("{cpp: count, inputs: [numbers], product: a.csv}", "it gave model, and must give output"),
    ],
)
def test_mistakes(shop, step, message):
    shop.pipeline(f"steps: {{numbers: {{sql: SELECT 1 AS n}}, a: {step}}}")
    assert message in shop.error("run")


def test_plain_weir_says_which_program_to_use(project):
    project.pipeline(PIPELINE)
    assert "the one that has WEIR_STEP(scale, ...)" in project.error("run")
