"""Steps side by side, failures, kills, and runs at the same time."""

import json
import os
import random
import signal
import time

import pytest

from tests.cluster.waiting import eventually
from tests.pipeline.project import parse_summary

# Says that it has started, and waits until the test lets it go. Paths come from the environment,
# since a file that a command names is one of its inputs.
HOLD = 'touch "$GATE.at"; until test -e "$GATE.go"; do sleep 0.01; done; '


class Gate:
    def __init__(self, folder, name="gate"):
        self.env = {"GATE": str(folder / name)}
        self.at, self.go = folder / f"{name}.at", folder / f"{name}.go"

    def reached(self):
        eventually(self.at.exists)

    def open(self):
        self.go.touch()


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()


def echo(script, product, **more):
    return {"command": script, "stdout": True, "product": product, **more}


def leftovers(project):
    hidden = [*project.folder.rglob(".*"), *project.folder.glob(".weir/drafts*")]
    return [path for path in hidden if path.name != ".weir"]


def test_independent_steps_run_at_the_same_time(project, tmp_path):
    meet = 'touch "$D/$ME"; until test $(ls "$D" | wc -l) = 4; do sleep 0.01; done'
    (tmp_path / "met").mkdir()
    steps = {name: echo(meet, f"{name}.txt", env={"ME": name}) for name in "abcd"}
    project.pipeline({"steps": steps})
    assert project.run(env={"D": str(tmp_path / "met")}) == set("abcd")


def test_a_shared_table_is_computed_once(project, tmp_path):
    project.write("in.csv", "k,v\n" + "".join(f"{i % 7},{i}\n" for i in range(1000)))
    steps = {"shared": {"sql": "SELECT k, sum(v) AS v FROM 'in.csv' GROUP BY k"}}
    scans = []
    for readers in (2, 5):
        for i in range(readers):
            steps[f"r{i}"] = {"sql": f"SELECT sum(v) + {i} AS v FROM shared", "product": f"{i}.csv"}
        project.pipeline({"steps": steps})
        project.run("--force", f"--report={tmp_path}/report.json")
        stages = json.loads((tmp_path / "report.json").read_text())["stages"]
        scans.append(sum("in.csv" in json.dumps(stage) for stage in stages))
    assert scans[0] == scans[1] > 0
    assert project.read("4.csv") == "v\n499504\n"


def test_a_failure_stops_only_what_depends_on_it(project, gate):
    steps = {
        "bad": echo('echo half; test -n "$FIXED"', "out/bad.txt"),
        "below": echo("cat ${inputs.bad}", "out/below.txt"),
        "slow": echo(HOLD + "echo slow", "out/slow.txt"),
        "after": echo("cat ${inputs.slow}", "out/after.txt"),
    }
    project.pipeline({"steps": steps})
    with project.start("run", env=gate.env) as run:
        gate.reached()
        gate.open()
        output, errors = run.communicate()
    assert (run.returncode, "step bad" in errors) == (1, True)
    ran = {"bad": "failed", "below": "stopped", "slow": "yes", "after": "yes"}
    assert parse_summary(output) == ran
    assert sorted(os.listdir(project / "out")) == ["after.txt", "slow.txt"]
    assert project.run(env={"FIXED": "1"}) == {"bad", "below"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_next_run_goes_on_from_the_finished_products(project, gate, how):
    steps = {
        "first": echo("echo one", "out/first.txt"),
        "second": echo("cat ${inputs.first}; " + HOLD + "echo two", "out/second.txt"),
    }
    project.pipeline({"steps": steps})
    with project.start("run", env=gate.env) as run:
        gate.reached()
        run.send_signal(how)
        assert run.wait() != 0
    assert not (project / "out/second.txt").exists()
    assert bool(leftovers(project)) == (how == signal.SIGKILL)
    gate.open()
    assert project.run(env=gate.env) == {"second"}
    assert (project.read("out/second.txt"), leftovers(project)) == ("one\ntwo\n", [])


def test_a_death_between_two_products_reruns_their_step(project):
    step = {
        "command": "date +%N | tee ${product.a} >${product.b}",
        "product": {"a": "a.txt", "b": "b.txt"},
    }
    project.pipeline({"steps": {"pair": step}})
    project.run()
    old = project.read("b.txt")
    project.run("--force")
    project.write("b.txt", old)  # As if its record had been written, and its rename had not.
    assert "different runs" in project.output("status")
    assert project.run() == {"pair"}
    assert project.read("a.txt") == project.read("b.txt")


def chain(length):
    steps = {"s0": {"sql": "SELECT ${n} AS n", "product": "out/s0.csv"}}
    for i in range(1, length):
        product = f"out/s{i}/" if i % 3 == 0 else f"out/s{i}.csv"
        steps[f"s{i}"] = {"sql": f"SELECT n + 1 AS n FROM s{i - 1}", "product": product}
    return {"params": {"n": 0}, "steps": steps}


@pytest.mark.parametrize("kills", [12, pytest.param(60, marks=pytest.mark.full)])
def test_kills_at_random_moments_leave_nothing_wrong(project, kills):
    project.pipeline(chain(21))
    project.run()
    start = time.monotonic()
    project.run("--param", "n=-100")
    whole = time.monotonic() - start
    rng = random.Random(kills)
    for n in range(1, kills + 1):
        with project.start("run", "--param", f"n={100 * n}") as run:
            time.sleep(rng.uniform(0.2, 1) * whole)
            run.kill()
            assert run.wait() in (0, -signal.SIGKILL), run.stderr.read()
        for i in (1, 10, 20):
            assert int(project.read(f"out/s{i}.csv").split()[1]) % 100 == i
        if n % 3 == 0:
            back = 100 * rng.choice([n, n - 1])
            project.run("--param", f"n={back}")
            assert project.read("out/s20.csv") == f"n\n{back + 20}\n"
            assert leftovers(project) == []


def test_a_second_run_waits_for_the_same_steps_and_not_for_others(project, gate):
    steps = {"slow": echo(HOLD + "echo slow", "slow.txt"), "free": echo("echo free", "free.txt")}
    project.pipeline({"steps": steps})
    with project.start("run", "slow", env=gate.env) as first:
        gate.reached()
        assert project.run("free") == {"free"}
        assert "slow.txt is missing" in project.output("status")
        with project.start("run", env=gate.env) as second:
            assert "waiting for another run" in second.stderr.readline()
            gate.open()
            assert parse_summary(second.communicate()[0]) == {"slow": "no", "free": "no"}
        assert first.wait() == 0


def test_runs_with_other_parameters_never_mix(project):
    pipeline = chain(7)
    pipeline["steps"]["tell"] = {"command": "cat ${inputs.s6}", "side_effect": True}
    pipeline["steps"]["s6"]["product"] = "out/s6.csv"
    project.pipeline(pipeline)
    runs = {n: project.start("run", "--param", f"n={n}") for n in (100, 200, 300, 400)}
    for n, run in runs.items():
        output, errors = run.communicate()
        assert run.returncode == 0, errors
        assert output.startswith(f"n\n{n + 6}\n")


def test_a_product_that_appears_during_the_run_is_left_alone(project, gate):
    project.pipeline({"steps": {"a": echo(HOLD + "echo first", "a.txt")}})
    project.write("other.yaml", json.dumps({"steps": {"a": echo("echo second", "a.txt")}}))
    with project.start("run", env=gate.env) as first:
        gate.reached()
        assert project.run("other.yaml", "--state=other") == {"a"}
        gate.open()
        assert "a.txt was written by someone else" in first.communicate()[1]
    assert project.read("a.txt") == "second\n"


def test_an_input_that_another_state_replaces_fails_its_reader(project, gate):
    steps = {"a": echo("echo ${n}", "a.txt"), "b": echo(HOLD + "cat ${inputs.a}", "b.txt")}
    project.pipeline({"params": {"n": 1}, "steps": steps})
    with project.start("run", env=gate.env) as first:
        gate.reached()
        assert project.run("a", "--force", "--state=other", "--param", "n=2") == {"a"}
        gate.open()
        assert "its input a.txt was changed during this run" in first.communicate()[1]
    assert not (project / "b.txt").exists()


@pytest.mark.full
@pytest.mark.parametrize("every", [1, 2500])
def test_a_chain_of_ten_thousand_steps(project, every):
    steps = {"s0": {"sql": "SELECT 0 AS n"}}
    for i in range(1, 10_001):
        steps[f"s{i}"] = {"sql": f"SELECT n + 1 AS n FROM s{i - 1}"}
        if i % every == 0:
            steps[f"s{i}"]["product"] = f"out/{i}.csv"
    project.pipeline({"steps": steps})
    assert len(project.run()) == 10_001
    assert project.read("out/10000.csv") == "n\n10000\n"
    assert project.run() == set()
