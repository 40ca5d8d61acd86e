import os
import sys

import pytest

from bench import weir
from bench.process import BenchError, Finished, measure
from bench.report import Report
from bench.settings import Settings
from bench.suites.records import add_results
from bench.workloads import WORKLOADS, Measurement, check_same_answer


def test_only_floating_point_answers_have_a_tolerance():
    check_same_answer("7 1000000.0001\n", "7 1.0E6", "Spark")
    for answer, expected in [
        ("1000000000001", "1000000000000"),
        ("1.00001", "1.0"),
        ("1", "1 2"),
        ("", "1"),
        ("sha256:a", "sha256:b"),
    ]:
        with pytest.raises(BenchError, match="Spark gave"):
            check_same_answer(answer, expected, "Spark")


def test_only_sort_minds_the_order_of_lines(tmp_path):
    def answer(workload, *parts):
        for old in tmp_path.iterdir():
            old.unlink()
        for index, text in enumerate(parts):
            (tmp_path / f"part-{index}").write_text(text)
        return WORKLOADS[workload].summarize([Finished(1, 1, "")], tmp_path).answer

    assert answer("sort", "a\n", "b\n") == answer("sort", "a\nb\n") != answer("sort", "b\na\n")
    assert answer("wordcount", "a\n", "b\n") == answer("wordcount", "b\na\n")
    assert answer("wordcount", "a\n", "a\n") != answer("wordcount", "a\n")


def test_repeats_must_agree(tmp_path):
    with pytest.raises(BenchError, match="the first run"):
        WORKLOADS["join"].summarize([Finished(1, 1, "5"), Finished(1, 1, "6")], tmp_path)


def test_peak_memory_adds_up_a_process_tree():
    hold = "import subprocess, sys, time; held = b'x' * (64 << 20); "
    child = hold + "time.sleep(0.5)"
    parent = hold + f"subprocess.run([sys.executable, '-c', {child!r}])"
    assert 128 << 20 < measure([sys.executable, "-c", parent]).peak_bytes < 192 << 20


def test_a_failed_program_is_reported_with_its_message():
    report = Report()
    with report.catching("case"):
        measure([sys.executable, "-c", "raise SystemExit('no ' + 'input')"])
    assert "status 1:\nno input" in report.markdown()


def test_there_is_no_mean_when_a_workload_is_missing():
    def took(*seconds):
        return Measurement(list(seconds), 0, "")

    results = {
        "join": {"spark": took(9, 8), "embedded": took(5, 4), "workers": took(1)},
        "sort": {"spark": took(8), "embedded": took(1)},
    }
    report = Report()
    add_results(results, ["spark", "embedded", "workers"], report)
    assert report.figures["speedups"] == {
        "embedded": {"join": 2, "sort": 8, "geometric mean": pytest.approx(4)},
        "workers": {"join": 8},
    }
    assert "4.00 (5.00)" in report.markdown()


def test_workers_are_handed_to_the_job_and_then_stopped(tmp_path, monkeypatch):
    scripts = {"weir-worker": 'echo "listening on pid:$$"; exec sleep 60', "join": 'echo "$@"'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(weir, "binary", lambda label: tmp_path / label.split(":")[1])

    measured = weir.run_workload(WORKLOADS["join"], Settings(scale=0.5), workers=2)
    flag, addresses, rows = measured.answer.split()
    assert (flag, rows, len(measured.seconds)) == ("--workers", "10000000", 5)
    first, second = addresses.split(",")
    for address in (first, second):
        with pytest.raises(ProcessLookupError):
            os.kill(int(address.removeprefix("pid:")), 0)
