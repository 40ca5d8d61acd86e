"""The `external` step of a pipeline."""

import json
import signal
from contextlib import contextmanager

import pyarrow.parquet as pq
import pytest

from tests.ledger.server import MASTER, PATIENCE, Wire, ids, ok, refusal
from tests.pipeline.project import Project
from weir import ledger


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.write("words.csv", "n,zip\n" + "".join(f"{n},00{n}\n" for n in range(6)))
    return project


def describe(project, further=None, **settings):
    tagged = {"external": "job", "inputs": ["words"], "listen": "127.0.0.1:0"}
    tagged |= {"product": "tagged.jsonl"} | settings
    steps = {"words": {"read": "words.csv"}, "tagged": tagged} | (further or {})
    project.pipeline({"steps": steps})


@contextmanager
def running(project, *words, **options):
    """Gives the run and its ledger, once that waits for workers."""
    with project.start("run", *words, **options) as run:
        try:
            printed = []
            while "waits for workers at " not in (line := run.stderr.readline()):
                printed.append(line)
                assert line, printed
            yield run, Wire(line.split(" at ")[1].split(",")[0])
        finally:
            run.kill()


def finish(run, status=0):
    _, errors = run.communicate(timeout=PATIENCE)
    assert run.returncode == status, errors
    return errors


def test_results_pass_on_in_order_and_a_second_run_does_nothing(project):
    total = {"sql": "SELECT sum(twice)::BIGINT AS total FROM tagged", "product": "total.csv"}
    describe(project, {"total": total}, product="tagged.parquet", id_key="id")
    with running(project) as (run, wire):
        assert "pipeline" in refusal(wire.scramble("other", "input.jsonl"), 403)
        assert "pipeline" in refusal(wire.get("/purge"), 403)

        def tag(row):
            return None if row["n"] == 1 else {"zip": row["zip"], "twice": 2 * row["n"]}

        assert ledger.map(tag, "job", url=wire.url, batch_size=2).received == 5
        finish(run)
    assert pq.read_table(project / "tagged.parquet").to_pylist() == [
        {"id": n, "zip": f"00{n}", "twice": 2 * n} for n in (0, 2, 3, 4, 5)
    ]
    assert project.read("total.csv") == "total\n28\n"
    assert project.run() == set()
    with running(project, "--force") as (_, wire):
        assert len(ok(wire.serve())) == 6


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_results(project, ending):
    describe(project)
    with running(project) as (run, wire):
        ok(wire.serve(2))
        ok(wire.receive([[id, {"run": 1}] for id in ids(ok(wire.serve(2)))]))
        run.send_signal(ending)
        assert run.wait(PATIENCE) != 0
    assert not (project / "tagged.jsonl").exists()
    with running(project) as (run, wire):
        assert ids(wire.drain(lambda row: {"run": 2})) == [0, 1, 4, 5]
        finish(run)
    runs = [json.loads(line)["run"] for line in project.read("tagged.jsonl").splitlines()]
    assert runs == [2, 2, 1, 1, 2, 2]


def test_force_drops_the_results_of_a_failed_run(project):
    describe(project)
    with running(project) as (run, wire):
        ok(wire.mark_errors([1]))
        wire.drain(lambda row: {"code": "old"})
        finish(run, 1)
    with running(project, "--force") as (run, wire):
        wire.drain(lambda row: {"code": "new"})
        finish(run)
    assert project.read("tagged.jsonl") == '{"code": "new"}\n' * 6


@pytest.mark.parametrize("product", ["tagged.jsonl", None])
def test_a_plain_run_goes_on_with_a_forced_one(project, product):
    tagged = {"external": "job", "inputs": ["words"], "listen": "127.0.0.1:0"}
    tagged |= {"product": product} if product else {}
    total = {"sql": "SELECT sum(run)::BIGINT AS total FROM tagged", "product": "total.csv"}
    project.pipeline({"steps": {"words": {"read": "words.csv"}, "tagged": tagged, "total": total}})
    with running(project) as (run, wire):
        wire.drain(lambda row: {"run": 1})
        finish(run)
    with running(project, "--force") as (_, wire):
        ok(wire.receive([[id, {"run": 10}] for id in ids(ok(wire.serve(2)))]))
    assert project.read("total.csv") == "total\n6\n"
    assert "a forced run of tagged did not finish" in project.output("status")
    with running(project) as (run, wire):
        assert ids(wire.drain(lambda row: {"run": 100})) == [2, 3, 4, 5]
        finish(run)
    assert project.read("total.csv") == "total\n420\n"
    assert project.run() == set()


def test_a_changed_input_or_a_clean_starts_afresh(project):
    describe(project)
    with running(project) as (_, wire):
        ok(wire.receive(ok(wire.serve(2))))
    project.write("words.csv", "n\n7\n8\n9\n")
    with running(project) as (_, wire):
        assert ok(wire.serve()) == [[0, {"n": 7}], [1, {"n": 8}], [2, {"n": 9}]]
        ok(wire.receive([[0, {"n": 7}]]))
    project.output("clean", "tagged")
    with running(project) as (_, wire):
        assert ids(ok(wire.serve())) == [0, 1, 2]


def test_failed_records_fail_the_step_and_only_they_are_offered_again(project):
    describe(project)
    with running(project, env={"WEIR_LEDGER_TOKEN": MASTER}) as (run, wire):
        refusal(wire.serve(), 403)
        batch = ok(wire.serve(token=MASTER))
        ok(wire.mark_errors([[3, "the model refused"]], token=MASTER))
        ok(wire.receive(batch[:3] + batch[4:], token=MASTER))
        errors = finish(run, 1)
    assert "1 of 6 records failed" in errors
    assert "id 3: the model refused" in errors
    with running(project) as (_, wire):
        assert ids(ok(wire.serve())) == [3]


def test_two_steps_share_an_address_and_no_results_make_an_empty_table(project):
    other = {"external": "other", "inputs": ["words"], "listen": "127.0.0.1:0"}
    other |= {"product": "none.csv", "schema": {"tag": "VARCHAR"}}
    describe(project, {"none": other})
    with running(project, "--slots=2") as (run, wire):
        ledger.map(lambda row: None, "other", url=wire.url)
        ledger.map(lambda row: row["zip"], "job", url=wire.url)
        finish(run)
    assert project.read("none.csv") == "tag\n"
    assert project.read("tagged.jsonl").startswith('{"value":"000"}\n')


def test_wrong_settings_are_all_reported(project):
    describe(project, inputs=[], attempts=0, lease_seconds="long", listen="nowhere")
    message = project.error("run")
    for words in ("rows of one input", "attempts", "lease_seconds", "HOST:PORT"):
        assert words in message
