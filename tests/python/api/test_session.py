"""The life of the `weir session` child."""

import os
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import weir
from tests.cluster.waiting import PATIENCE, eventually
from tests.cluster.worker import Worker, read_or_empty
from tests.python.api.scripts import run_script, start_script
from tests.sql.weir_cli import BIN, WEIR
from weir import WeirError, _session

STUCK = """
    import os, sys, time, weir

    def stuck():
        with open("pids.part", "w") as file:
            print(os.getpid(), os.getppid(), file=file)
        os.rename("pids.part", "pids")
        time.sleep(600)

    pipeline = weir.Pipeline()
    pipeline.add_step(lambda: 7, "quick")
    pipeline.add_step(stuck, product="stuck.json")
    earlier = pipeline.run("quick")
    try:
        pipeline.run()
    except KeyboardInterrupt:
        print(earlier.get_output("quick"), pipeline.run("quick").get_output("quick"))
"""


def one():
    return weir.sql("SELECT 1 AS n", kind="pyarrow")["n"].to_pylist() == [1]


def has_ended(pid):
    return read_or_empty(Path(f"/proc/{pid}/stat")).rpartition(b")")[2].split()[:1] in ([], [b"Z"])


def fake_weir(tmp_path, code):
    path = tmp_path / "weir"
    path.write_text(f"#!{sys.executable}\nimport os\n{code}\n")
    path.chmod(0o755)
    weir.configure(binary=path)


def test_one_warm_process_serves_until_the_environment_changes(pipeline, monkeypatch):
    session = _session.current()
    pipeline.add_sql("name", "SELECT ${env.SHOP_NAME:-none} AS name")
    before = pipeline.run()
    assert one()
    assert _session.current() is session
    monkeypatch.setenv("SHOP_NAME", "corner")
    assert pipeline.run().get_output("name")["name"][0] == "corner"
    assert before.get_output("name")["name"][0] == "none"


def test_a_dead_process_is_replaced(pipeline):
    pipeline.add_input("rows")
    service = pipeline.serve(outputs=pipeline.add_sql("next", "SELECT n + 1 AS n FROM rows"))
    result = pipeline.run(inputs={"rows": pa.table({"n": [1]})})
    process = _session.current().process
    process.kill()
    process.wait()
    with pytest.raises(WeirError, match="run the pipeline again"):
        result.get_output("next")
    assert one()
    assert service(pa.table({"n": [1]}))["n"][0] == 2


def test_a_death_during_a_run_is_named(pipeline):
    pid = _session.current().process.pid
    pipeline.add_step(lambda: os.kill(pid, signal.SIGKILL), "fatal")
    with pytest.raises(WeirError, match="ended by SIGKILL"):
        pipeline.run()
    assert one()


def test_ctrl_c_cancels_the_run_and_keeps_earlier_results(project):
    with start_script(project, STUCK) as script:
        eventually((project / "pids").exists)
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=PATIENCE)[0] == "7 7\n"
    assert not [name for name in project.files() if "stuck.json" in name]
    assert all(map(has_ended, project.read("pids").split()))


def test_ctrl_c_cancels_a_query():
    def interrupt(*_):
        raise KeyboardInterrupt

    session = _session.current()
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            weir.sql("SELECT sum(n % 7) FROM range(1000000000000) AS t(n)")
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert one()
    assert _session.current() is session


def test_everything_ends_with_a_killed_parent(project, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with start_script(project, STUCK, WEIR_SCRATCH=str(scratch)) as script:
        eventually((project / "pids").exists)
        script.kill()
    eventually(lambda: all(map(has_ended, project.read("pids").split())))
    assert list(scratch.iterdir()) == []


def test_threads_get_their_own_answers():
    def query(n):
        return weir.sql("SELECT ${n} + m AS n FROM t", params={"n": n}, t={"m": [n]})["n"][0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(query, range(64))) == list(range(0, 128, 2))


def test_a_forks_child_has_its_own_process_and_leaves_the_parents_alone(project):
    script = """
        import os, sys, warnings, pyarrow as pa, weir

        warnings.simplefilter("ignore", DeprecationWarning)
        pipeline = weir.Pipeline()
        pipeline.add_input("rows")
        step = pipeline.add_sql("next", "SELECT n + 1 AS n FROM rows")
        service = pipeline.serve(outputs=step, kind="pyarrow")
        result = pipeline.run(inputs={"rows": pa.table({"n": [1]})})
        if os.fork() == 0:
            del result
            print(service(pa.table({"n": [10]}))["n"][0])
            sys.exit()
        os.wait()
        print(result.get_output(step, "pyarrow")["n"][0], service(pa.table({"n": [2]}))["n"][0])
    """
    assert run_script(project, script) == "11\n2 3\n"


def test_a_dropped_result_frees_its_memory(pipeline):
    def resident():
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    pipeline.add_input("blob")
    pid, size = _session.current().process.pid, 64 << 20
    result = pipeline.run(inputs={"blob": bytes(size)})
    assert len(result.get_output("blob")) == size
    assert one()
    holding = resident()
    del result
    eventually(lambda: resident() < holding - size // 2)


def test_a_closed_result_says_so(pipeline):
    pipeline.add_sql("n", "SELECT 1")
    with pipeline.run() as result:
        pass
    with pytest.raises(WeirError, match="closed"):
        result.get_output("n")


def test_a_missing_program_is_named(tmp_path):
    weir.configure(binary=tmp_path / "weir")
    with pytest.raises(WeirError, match=r"weir is not a program; install Weir"):
        one()


def test_another_version_is_refused(tmp_path):
    fake_weir(tmp_path, """os.write(0, b'{"version": "9.0.0"}')""")
    with pytest.raises(WeirError, match=r"is Weir 9\.0\.0, but the Python package is"):
        one()
    fake_weir(tmp_path, "exit(2)")
    with pytest.raises(WeirError, match="ended with status 2; is it Weir"):
        one()


def test_the_package_has_one_version(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "python/pyproject.toml").read_text())
    assert project["project"]["version"] == weir.__version__


def test_a_wrong_flag_is_named():
    weir.configure(binary=WEIR, memroy="1GiB")
    with pytest.raises(WeirError, match=r"--memroy.*--memory"):
        one()


def test_the_state_is_where_weir_run_would_keep_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_STATE", str(tmp_path / "kept"))
    pipeline = weir.Pipeline(folder=tmp_path)
    pipeline.add_sql("n", "SELECT 1 AS n", product="n.csv")
    pipeline.run()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "n.csv"]
    with pytest.raises(WeirError, match="belong to one pipeline"):
        weir.configure(state=tmp_path)


def test_the_verb_is_not_for_a_shell():
    done = subprocess.run([WEIR, "session"], stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, b"import weir" in done.stderr) == (2, True)


def test_a_local_function_runs_on_a_worker(pipeline, tmp_path):
    flags = [f"--credentials={tmp_path / 'credentials'}"]
    subprocess.run([WEIR, "credentials", tmp_path / "credentials"], check=True)
    (tmp_path / "scratch").mkdir()
    worker = Worker([BIN / "worker/weir-worker", *flags], tmp_path / "scratch", "127.0.0.1:0", None)
    try:
        weir.configure(binary=WEIR, workers=[worker.address], credentials=tmp_path / "credentials")
        pipeline.add_input("rows")
        pipeline.add_step(lambda rows: rows.assign(pid=os.getppid()), "placed", partition_by="k")
        result = pipeline.run(inputs={"rows": pa.table({"k": [1, 2, 1]})})
        rows = result.get_output("placed")
        assert sorted(rows["k"]) == [1, 1, 2]
        assert set(rows["pid"]) <= set(worker.executors())
    finally:
        worker.kill()
