"""The command line of run, status, show, clean and init."""

import csv
import json
import shutil
import statistics
from collections import defaultdict

import pyarrow.parquet as pq
import pytest

from tests.pipeline.project import parse_summary
from tests.sql.weir_cli import ROOT

CHAIN = """
    steps:
      numbers: {sql: FROM range(3) AS t(n), product: out/numbers.csv}
      total: {sql: SELECT sum(n) AS n FROM numbers, product: out/total.csv}
      other: {sql: SELECT 1 AS n, product: out/other.csv}
"""


def test_init_writes_a_pipeline_that_runs(project):
    project.output("init", "new/shop")
    assert "totals" in project.run("new/shop")
    assert (
        project.read("new/shop/out/totals.csv") == "city,sales,cents\nBergen,2,1560\nOslo,4,5245\n"
    )


def test_init_replaces_nothing(project):
    project.write(".gitignore", "mine")
    project.write("data/stores.csv", "mine")
    assert "data/stores.csv exists, so nothing was written" in project.error("init")
    assert project.files() == [".gitignore", "data/stores.csv"]
    (project / "data/stores.csv").unlink()
    project.output("init")
    assert project.read(".gitignore") == "mine"


def test_the_example_agrees_with_a_plain_model(project):
    ignored = shutil.ignore_patterns("out", ".weir")
    shutil.copytree(ROOT / "examples/delays", project.folder, ignore=ignored, dirs_exist_ok=True)
    project.run()
    names = dict(csv.reader(project.read("data/airlines.csv").splitlines()))
    delays = defaultdict(list)
    for flight in csv.DictReader(project.read("data/flights.csv").splitlines()):
        delays[names[flight["carrier"]]].append(flight["arr_delay"])
    rows = pq.read_table(project / "out/delays.parquet").to_pylist()
    assert {row["name"]: row["flights"] for row in rows} == {k: len(v) for k, v in delays.items()}
    for row in rows:
        mean = statistics.mean(int(delay) for delay in delays[row["name"]] if delay)
        assert row["delay"] == pytest.approx(mean, abs=0.051)


def test_paths_start_at_the_pipelines_folder(project):
    project.write("odd [1]/in.csv", "n\n1\n")
    project.write("odd [1]/pipeline.yml", "steps: {a: {read: '*.csv', product: out/a.csv}}")
    assert project.run("odd [1]") == {"a"}
    assert project.read("odd [1]/out/a.csv") == "n\n1\n"
    assert project.run(project / "odd [1]/pipeline.yml", "a", cwd="/") == set()
    assert project.run(cwd=project / "odd [1]") == set()


def test_a_step_may_have_the_name_of_a_folder(project):
    project.pipeline(CHAIN)
    (project / "total").mkdir()
    assert project.run("total") == {"numbers", "total"}


def test_wrong_words(project):
    assert "no pipeline.yaml in this folder" in project.error("run")
    assert "missing.yaml" in project.error("status", "missing.yaml")
    project.pipeline(CHAIN)
    for verb in ["run", "status", "show", "clean"]:
        assert "unknown step totl; did you mean total?" in project.error(verb, "totl")
        assert "did you mean --param?" in project.error(verb, "--parm=a=1", status=2)
        assert f"Examples:\n  weir {verb}" in project.output(verb, "--help")
    assert "give one step" in project.error("show", status=2)
    assert "no format xml" in project.error("show", "total", "--format=xml", status=2)
    assert project.files() == ["pipeline.yaml"]


def test_a_failed_run_ends_with_its_summary_and_report(project):
    project.pipeline("""
        steps:
          good: {sql: FROM range(3), product: out/good.csv}
          bad: {command: "exit 3; cp ${inputs.good} ${product}", product: out/bad.csv}
          late: {sql: FROM bad, product: out/late.csv}
    """)
    done = project.weir("run", "--report=report.json")
    assert done.returncode == 1
    assert "step bad: the command exited with status 3" in done.stderr
    summary = parse_summary(done.stdout)
    assert (summary["good"], summary["bad"]) == ("yes", "failed")
    assert summary["late"] != "yes"
    assert "status 3" in json.dumps(json.loads(project.read("report.json")))


def test_status_and_clean(project):
    project.pipeline(CHAIN)
    project.run("numbers")
    rows = project.output("status", "total").splitlines()
    assert rows[:2] == ["step     status       why", "numbers  up to date"]
    assert [row.split("  ")[0] for row in rows[2:]] == ["total"]
    assert "out of date" in rows[2]
    project.write("out/other.csv", "mine")
    assert "other    blocked" in project.output("status")
    lines = project.output("clean").splitlines()
    assert lines[0] == "removed out/numbers.csv"
    assert lines[1].startswith("kept out/other.csv: ")
    assert project.read("out/other.csv") == "mine"


def test_show_prints_any_output_and_writes_nothing(project):
    project.write("in.json", '[{"n": 1}]')
    project.pipeline("""
        steps:
          numbers: {sql: FROM range(100000) AS t(n), product: out/numbers.csv}
          read: {read: in.json}
          files:
            command: printf 'a, b\\n' > ${product.note}; printf 'n\\n5\\n' > ${product.rows}
            product: {note: out/note.txt, rows: out/rows.csv}
          mail: {command: [touch, sent], side_effect: true}
    """)
    table = project.output("show", "numbers", "--format=table", "--max-rows=2").splitlines()
    assert [line.strip() for line in table[2:4]] == ["0", "1"]
    assert len(table) < 7
    assert project.output("show", "read") == "n\n1\n"
    assert project.output("show", "files.note") == "a, b\n"
    assert project.show("files.rows") == [{"n": 5}]
    assert "name one, as in files.note" in project.error("show", "files")
    assert "mail is a side effect" in project.error("show", "mail")
    with project.start("show", "numbers") as head:
        assert head.stdout.readline() == "n\n"
        head.stdout.close()
        assert (head.wait(), head.stderr.read()) == (0, "")
    assert project.files() == ["in.json", "pipeline.yaml"]


def test_show_prints_no_pickle(project):
    project.write("logic.py", "def train(): return {'model': {1}, 'metrics': {'loss': 2}}")
    products = {"model": "model.pkl", "metrics": "metrics.json"}
    project.pipeline({"steps": {"train": {"python": "logic.train", "product": products}}})
    for _ in ["computed", "stored"]:
        assert json.loads(project.output("show", "train.metrics")) == {"loss": 2}
        assert "train.model is a Python object" in project.error("show", "train.model")
        project.run()


@pytest.mark.parametrize("serializers", [{}, {"fallback": "arrow"}])
def test_a_table_that_falls_back_unasked_is_pointed_out_once(project, serializers):
    steps = {
        "slip": {"sql": "SELECT 1 AS n", "product": "slip.xlsx"},
        "own": {"command": "echo 1 > ${product}", "product": "own.bin"},
    }
    project.pipeline({"serializers": serializers, "steps": steps})
    said = project.weir("run").stderr
    assert ("slip.xlsx holds Arrow" in said) == (not serializers)
    assert "own.bin" not in said
    assert "Arrow" not in project.weir("run").stderr


def test_slips_get_their_own_cures(project):
    project.pipeline({"steps": {"a": {"read": "a.csv", "delimeter": ";"}}})
    assert "did you mean delim?" in project.error("run")
    project.pipeline({"steps": {"a": {"sql": "SELECT 1; SELECT 2"}}})
    assert "one query, and this text has 2" in project.error("run")
