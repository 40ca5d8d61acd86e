"""Bad input and bad user code end a job with one message that leads to the cause."""

import re
import socket
from pathlib import Path

import pytest

from tests.cluster.job import Gate, at_key, once, order, read_output
from tests.cluster.model import KEYS, expected

SOURCE = Path(__file__).with_name("puppet.cc").read_text().splitlines()


def source_line(text):
    [number] = [number for number, line in enumerate(SOURCE, 1) if text in line]
    return f"puppet.cc:{number}"


@pytest.fixture
def numbers(rig):
    """A file of several splits, whose line n + 1 holds n."""
    path = rig.folder / "numbers.txt"
    path.write_text("".join(f"{number}\n" for number in range(KEYS)))
    return path


def test_a_missing_file_is_named(anywhere):
    message = anywhere.start("lines=absent.txt reduce write=new/out").fail()
    assert re.fullmatch(r".*absent\.txt.*\n", message)
    assert not (anywhere.folder / "new").exists()


def test_a_dead_worker_address_is_named(rig):
    alive = rig.add_worker()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{unheard.getsockname()[1]}"
        message = rig.start("write=out", addresses=[alive.address, dead]).fail()
    assert message.startswith(f"cannot use worker {dead}: connection refused; check that")
    assert not (rig.folder / "out").exists()


@pytest.mark.parametrize(
    ("word", "cause", "frame"),
    [
        ("throw", "threw: told to throw", None),
        ("fail", "failed: told to fail", None),
        ("crash", "a segmentation fault (SIGSEGV) at address 0x0", "WriteThroughNull"),
        ("overflow", "a segmentation fault (SIGSEGV)", "Recurse"),
        ("abort", "an abort (SIGABRT)", "abort"),
        ("exit", "a call of exit(3)", "exit"),
    ],
)
def test_a_failing_function_is_traced_to_its_line_and_record(anywhere, numbers, word, cause, frame):
    steps = f"write=out lines={numbers.name} spread cue=check reduce write=out"
    job = anywhere.start(steps, check=order(word, at_key(18_750)))
    message = job.fail()

    assert re.match(r"stage \d \(ReadLines > Map > FlatMap > Filter > ReduceByKey\): ", message)
    assert f"Filter at {source_line('weir::fn<Cue>')}" in message
    assert cause in message
    assert "partition " in message
    # Either of the two lines that spread to this key may fail last.
    value, line = re.search(r"record: \[18750, ?(\d+)\]\n  from: (.*)", message).groups()
    assert line == f"{numbers}:{18_751 if value == '18750' else value}"
    assert not frame or re.search(rf"\n    at .*{frame}", message)
    assert bool(anywhere.workers) == ("worker 127.0.0.1:" in message)
    assert read_output(anywhere.folder / "out") == expected("")


def test_a_bad_line_is_quoted(anywhere, numbers):
    numbers.write_text(numbers.read_text().replace("\n17000\n", "\nseventeen\n"))
    message = anywhere.start(f"lines={numbers} reduce print").fail()
    assert f"Map at {source_line('weir::fn<Parse>')} failed: not a number" in message
    assert message.endswith(f'\n  record: "seventeen"\n  from: {numbers}:17001\n')


def test_a_task_that_always_fails_tries_three_workers(three):
    job = three.start("reduce cue=last write=out", last=order("throw", at_key(0)))
    assert re.match(r"stage 2 .*after 3 attempts", job.fail())
    assert [job.keys("last", worker)[0] for worker in three.workers] == [1, 1, 1]
    assert not (three.folder / "out").exists()


def test_a_task_that_kills_each_worker_fails_its_job(three):
    def kill_own_worker(cue):
        if cue.key == 0:
            three.worker_of(cue).restart()

    assert "probably kills its worker" in three.start("cue=map print", map=kill_own_worker).fail()


@pytest.mark.parametrize("word", ["throw", "crash"])
def test_one_failure_is_retried_in_silence(anywhere, word):
    job = anywhere.start("cue=map reduce cue=last print", last=order(word, once(at_key(0))))
    job.check()
    assert job.errors() == ""
    assert job.repeated("map") == set()
    assert job.report()["counters"] == {"map": KEYS, "last": KEYS}


def test_the_driver_serves_the_next_job_after_a_crash(anywhere):
    job = anywhere.start("cue=map try range=500 reduce print", map=order("crash", at_key(0)))
    job.check()
    assert re.match("tried: INTERNAL: .*SIGSEGV", job.errors())


def test_an_exception_in_the_drivers_code_is_reported(anywhere):
    job = anywhere.start("reduce count ask=driver", driver=lambda cue: "throw")
    assert job.fail() == "the driver's code threw: told to throw\n"


def test_an_input_that_changes_during_the_job_is_an_error(anywhere, numbers):
    gate = Gate()
    job = anywhere.start(f"lines={numbers} cue=map write=out", map=gate)
    gate.wait()
    with open(numbers, "a") as file:
        file.write("1\n")
    gate.open()
    assert re.search(f"{numbers}.*changed", job.fail())
    assert not (anywhere.folder / "out").exists()


def test_a_worker_that_cannot_see_the_input_or_the_output_says_so(rig):
    private = rig.folder / "private"
    elsewhere = rig.namespace("mount")
    elsewhere.cover(private)
    rig.add_worker(inside=elsewhere)
    (private / "input.txt").write_text("1\n")

    for steps in ["lines=private/input.txt print", "write=private/out"]:
        assert re.search(f"{private}/.*shared file system", rig.start(steps).fail())
    assert [path.name for path in private.iterdir()] == ["input.txt"]


def test_another_clusters_driver_runs_no_code(rig):
    rig.add_worker()
    rig.weir("credentials", "other")
    job = rig.start("cue=map print", "--credentials=other")
    assert "certificate of another cluster" in job.fail()
    assert job.cues == []


def test_an_unwritable_report_is_refused_before_any_work(rig):
    job = rig.start("cue=map write=out", "--report=absent/report.json")
    assert job.process.wait() == 1
    assert job.errors().startswith("puppet: --report: cannot create absent/report.json")
    assert job.cues == []
