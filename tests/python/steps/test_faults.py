import signal
from pathlib import Path

import pytest

from tests.cluster.waiting import eventually
from tests.cluster.worker import read_or_empty

STEPS = """
    import ctypes, os, subprocess, sys, threading

    class Locked(Exception):
        def __init__(self):
            super().__init__("the real error")
            self.lock = threading.Lock()

    def inner():
        raise Locked()

    def throws(log):
        open(log, "a").write("x")
        inner()

    def crashes():
        ctypes.string_at(0)

    def exits():
        sys.exit(0)

    def keys():
        return {"model": 1, "metrix": 2}

    def unfed(upstream):
        return list(upstream)

    def nothing():
        pass

    def noisy():
        print("from print")
        os.write(1, b"from the descriptor")
        subprocess.run("echo from a program; cat", shell=True)
        sys.stdout.close()
        return "intact"

    def hangs():
        helper = subprocess.Popen(["sleep", "600"])
        open("pids.new", "w").write(f"{os.getpid()} {helper.pid}")
        os.rename("pids.new", "pids")
        ctypes.PyDLL(None).sleep(600)  # It keeps the interpreter's lock.
    """


def only_step(project, name, **options):
    project.write("steps.py", STEPS)
    project.pipeline({"steps": {name: {"python": f"steps.{name}", "product": "out.txt"} | options}})


def test_an_exception_shows_the_step_and_the_users_traceback(anywhere):
    only_step(anywhere, "throws", params={"log": str(anywhere / "calls")})
    error = anywhere.error("run")
    assert "step throws" in error and "steps.Locked: the real error" in error
    assert f'File "{anywhere / "steps.py"}", line 13, in throws\n    inner()' in error
    assert "_child" not in error
    assert anywhere.read("calls") == "x"


def test_a_crash_names_the_signal_and_keeps_the_last_product(anywhere):
    only_step(anywhere, "crashes", python="steps.noisy")
    assert "from" not in anywhere.output("run")
    assert anywhere.read("out.txt") == "intact"
    only_step(anywhere, "crashes")
    error = anywhere.error("run")
    assert "step crashes" in error and "signal 11 (Segmentation fault)" in error
    assert anywhere.read("out.txt") == "intact"


def test_a_crash_after_some_rows_neither_loses_nor_repeats_any(anywhere):
    anywhere.write(
        "relay.py",
        """
        import os
        from weir import PortType

        mark = module.config().parameters["mark"]
        for chunk in module.input("rows").chunks(PortType.pyarrow):
            module.output().write(chunk)
            if not os.path.exists(mark):
                open(mark, "w").close()
                os.abort()
        """,
    )
    total = "SELECT count(*) AS n, count(DISTINCT k) AS keys FROM relay"
    steps = {
        "rows": {"sql": "SELECT range AS k FROM range(1000000)"},
        "relay": {"python": "relay.py", "params": {"mark": str(anywhere / "crashed")}},
        "total": {"sql": total, "product": "total.csv"},
    }
    anywhere.pipeline({"steps": steps})
    anywhere.run()
    assert (anywhere / "crashed").exists()
    assert anywhere.read("total.csv") == "n,keys\n1000000,1000000\n"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("exits", {}, "SystemExit: 0"),
        ("unfed", {}, "list them under `inputs`"),
        ("nothing", {}, "returned None"),
        (
            "keys",
            {"product": {"model": "a.pkl", "metrics": "b.json"}},
            "missing: metrics; unexpected: metrix",
        ),
        ("noisy", {"partitioned": True}, "none of its inputs is a table"),
    ],
)
def test_a_wrong_result_is_explained(project, name, options, words):
    only_step(project, name, **options)
    error = project.error("run")
    assert f"step {name}" in error and words in error


def test_mistakes_are_all_reported_before_any_work(project):
    project.write("steps.py", "def clean(raw, least=1): return raw\n")
    project.write("broken.py", "def f(:\n")
    project.pipeline(
        """
        steps:
          raw: {sql: SELECT 1, product: raw.csv}
          a: {python: steps.claen}
          b: {python: stpes.clean}
          c: {python: broken.f}
          d: {python: absent.py}
          e: {python: steps.clean, params: {lest: 2}}
          f: {python: steps.clean, serializer: steps.absent}
          g: {python: steps.clean, side_effect: true, partitioned: true}
          h: {python: clean}
        """
    )
    error = project.error("run")
    reports = dict(part.split(":", 1) for part in error.split("pipeline.yaml:")[1:])
    expected = {
        "3": "did you mean clean?",
        "4": "stpes is neither a file of the pipeline nor a package",
        "5": 'broken.py", line 1',
        "6": "there is no file",
        "7": "did you mean least?",
        "8": "has no function absent",
        "9": "cannot be partitioned",
        "10": "expected module.function",
    }
    for line, words in expected.items():
        assert words in reports[line]
    assert not (project / "raw.csv").exists()
    assert "interpreter absent: No such file" in project.error("run", "--python=absent")
    assert "exited with status 1 as it started" in project.error("run", "--python=false")


def is_alive(pid):
    state = read_or_empty(Path(f"/proc/{pid}/stat")).rpartition(b")")[2].split()[:1]
    return state not in ([], [b"Z"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("options", [{}, {"side_effect": True}], ids=["task", "side effect"])
def test_children_end_with_the_run(project, number, options):
    project.write("steps.py", STEPS)
    project.pipeline(
        {"steps": {"hangs": {"python": "steps.hangs"} | (options or {"product": "x"})}}
    )
    with project.start("run") as run:
        eventually((project / "pids").exists)
        run.send_signal(number)
        assert run.wait(20) != 0
        eventually(lambda: not any(map(is_alive, project.read("pids").split())))
