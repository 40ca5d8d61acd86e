"""Side effects, and runs that write nothing."""

from contextlib import closing

import pytest

from tests.cluster.namespace import Namespace
from tests.pipeline.project import Project, parse_summary

PIPELINE = """
    params: {n: 1, code: 0}
    steps:
      rows: {sql: "SELECT ${n} AS n"}
      sign: {sql: SELECT sign(n) AS sign FROM rows, product: out/sign.csv}
      always: {command: "cat out/sign.csv >>always.log", inputs: [sign], side_effect: true}
      changed:
        command: cat ${inputs.sign} >>changed.log; exit ${env.CODE:-0}
        side_effect: true
        when: changed
    """


def test_a_side_effect_runs_every_time_or_once_for_each_change(project):
    project.pipeline(PIPELINE)
    for n in (1, 1, 2, -1, -1, 1):
        project.run("--param", f"n={n}")
    assert project.read("always.log").split()[1::2] == ["1", "1", "1", "-1", "-1", "1"]
    assert project.read("changed.log").split()[1::2] == ["1", "-1", "1"]
    project.output("clean")
    assert "changed" not in project.run()
    assert "changed" in project.run("changed", "--force")
    project.pipeline(PIPELINE.replace("out/sign.csv", "out/renamed.csv"))
    assert project.run() == {"rows", "sign", "always"}


def test_a_failed_side_effect_is_tried_once_in_each_run(project):
    script = "echo tried >>log; test -e go"
    step = {"command": script, "side_effect": True, "when": "changed"}
    project.pipeline({"steps": {"send": step}})
    project.error("run")
    assert project.read("log") == "tried\n"
    project.write("go", "")
    assert [project.run(), project.run()] == [{"send"}, set()]


def test_a_side_effect_waits_for_checks_upstream(project):
    project.pipeline("""
        steps:
          rows: {sql: SELECT 1 AS n, checks: {min_rows: 2}}
          send: {command: touch sent, inputs: [rows], side_effect: true}
        """)
    done = project.weir("run")
    assert parse_summary(done.stdout) == {"rows": "failed", "send": "stopped"}
    assert not (project / "sent").exists()


def test_without_side_effects_nothing_is_written(project):
    project.pipeline(PIPELINE)
    assert project.run("--no-side-effects") == {"rows", "sign"}
    assert project.show("sign") == [{"sign": 1}]
    project.output("status")
    assert [path.name for path in project.folder.iterdir()] == ["pipeline.yaml"]

    project.run()
    stamps = {path: path.stat().st_ctime_ns for path in project.folder.rglob("*")}
    assert project.run("--no-side-effects") == set()
    assert project.run("--no-side-effects", "--param", "n=-5") == {"rows", "sign"}
    assert project.show("sign", "--param", "n=-5") == [{"sign": -1}]
    assert stamps == {path: path.stat().st_ctime_ns for path in project.folder.rglob("*")}


def test_without_side_effects_a_foreign_product_is_computed_afresh(project):
    project.pipeline(PIPELINE)
    project.write("out/sign.csv", "sign\n7\n")
    assert project.run("--no-side-effects") == {"rows", "sign"}
    assert project.show("sign") == [{"sign": 1}]


@pytest.mark.parametrize("product", [{}, {"product": "bad.parquet"}])
def test_without_side_effects_every_row_is_computed(project, product):
    query = "SELECT (CASE WHEN range = 4999 THEN 'x' ELSE '1' END)::INT AS n FROM range(5000)"
    send = {"command": "true", "inputs": ["bad"], "side_effect": True}
    project.pipeline({"steps": {"bad": {"sql": query} | product, "send": send}})
    assert "step bad" in project.error("run", "--no-side-effects")


def test_a_step_that_nothing_needs_runs_only_for_its_checks(project):
    project.pipeline("""
        steps:
          idle: {sql: "SELECT error('ran') AS n FROM range(3)"}
          checked: {sql: SELECT 1 AS n, checks: {min_rows: 1}}
          reader: {sql: FROM checked}
        """)
    assert project.run() == project.run() == {"checked"}
    assert project.files() == ["pipeline.yaml"]


def test_show_computes_only_what_it_needs_and_skips_checks(project):
    project.pipeline("""
        steps:
          made: {command: 'echo >>"$LOG"; printf "n\\n1\\n"', stdout: true, product: made.csv}
          twice: {sql: SELECT 2 * n AS n FROM made, checks: {min_rows: 5}, product: twice.csv}
          broken: {command: "false", stdout: true, product: broken.txt}
        """)
    env = {"LOG": str(project / "log")}
    assert project.show("twice", env=env) == [{"n": 2}]
    assert project.run("made", env=env) == {"made"}
    assert project.show("twice", env=env) == [{"n": 2}]
    assert project.read("log") == "\n\n"


def test_a_read_only_folder_can_be_checked(project):
    project.pipeline("""
        params: {n: 1}
        steps: {a: {sql: "SELECT ${n} AS n", product: out/a.csv, checks: {not_null: [n]}}}
        """)
    project.run()
    with closing(Namespace("mount")) as mounts:
        mounts.run(f"mount --bind -o ro '{project.folder}' '{project.folder}'")
        inside = Project(project.folder, binary=mounts.prefix[0])
        run = [*mounts.prefix[1:], project.binary, "run", project / "pipeline.yaml"]
        assert parse_summary(inside.output(*run)) == {"a": "no"}
        assert parse_summary(inside.output(*run, "--force", "--no-side-effects")) == {"a": "yes"}
        assert "Read-only file system" in inside.error(*run, "--param", "n=2")


@pytest.mark.parametrize(
    "reader",
    [
        {"command": "touch done", "inputs": ["bad"], "side_effect": True},
        {"sql": "SELECT id FROM bad", "product": {"path": "done", "format": "csv"}},
    ],
)
def test_a_broken_cast_stops_a_reader_that_would_not_meet_it(project, reader):
    bad = {"sql": "SELECT range AS id, 'x' || range AS day FROM range(3)"}
    bad |= {"schema": {"id": "BIGINT", "day": "DATE"}, "schema_mode": "cast"}
    project.pipeline({"steps": {"bad": bad, "reader": reader}})
    assert parse_summary(project.weir("run").stdout) == {"bad": "failed", "reader": "stopped"}
    assert not (project / "done").exists()


def test_a_failing_query_stops_a_side_effect_that_does_not_read_it(project):
    project.pipeline("""
        steps:
          gate: {sql: "SELECT error('bad data ' || range) FROM range(3)"}
          send: {command: touch sent, inputs: [gate], side_effect: true}
        """)
    assert "bad data" in project.error("run")
    assert not (project / "sent").exists()


def test_only_the_projects_own_programs_repeat_a_side_effect(project):
    names = {"installed": project.folder.parent / "tool", "own": project / "tool"}
    effect = {"side_effect": True, "when": "changed"}
    steps = {name: {"command": [str(path)]} | effect for name, path in names.items()}
    project.pipeline({"steps": steps})
    for version, ran in [(1, {"installed", "own"}), (2, {"own"})]:
        for path in names.values():
            project.write(path, f"#!/bin/sh\ntrue {version}\n").chmod(0o755)
        assert project.run() == ran
