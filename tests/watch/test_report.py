"""The figures behind the page, as --report FILE.json has them."""

import pytest

from tests.sql.weir_cli import Weir
from tests.watch.exhibit import exhibit, report_of


def stage_of(report, kind):
    return next(stage for stage in report["stages"] if stage["kind"] == kind)


def spans_of(report):
    workers = report["history"]["workers"]
    return [span for worker in workers for slot in worker["timeline"] for span in slot]


@pytest.mark.parametrize("rows", [4000, 2_000_000])
def test_heavy_keys_are_found_and_counted(rig, rows):
    details = stage_of(report_of(rig, "skew", rows), "shuffle")["details"]
    tolerance = 0 if rows == 4000 else 0.1
    assert details["heavy_keys"] == [
        {"key": '"hot"', "rows": pytest.approx(rows / 2, rel=tolerance)},
        {"key": '"warm"', "rows": pytest.approx(rows / 8, rel=tolerance)},
    ]
    assert details["partition_bytes"]["largest"] > 50 * details["partition_bytes"]["median"]


def test_a_long_key_is_cut_between_characters(rig):
    details = stage_of(report_of(rig, "skew", 100, "é" * 500), "shuffle")["details"]
    assert details["heavy_keys"][0] == {"key": '"' + "é" * 59 + "...", "rows": 50}


def test_the_keys_of_an_aggregate_are_counted_before_it_combines_them(tmp_path):
    report = Weir(tmp_path).report(
        "SELECT CASE WHEN range < 900 THEN 'north' ELSE 'south' END AS shop, range // 950 AS day, "
        "count(*) FROM range(1000) GROUP BY shop, day",
        "--slots=1",
    )
    keys = stage_of(report, "shuffle")["details"]["heavy_keys"]
    assert {key["key"]: key["rows"] for key in keys} == {
        "north, 0": 900,
        "south, 0": 50,
        "south, 1": 50,
    }


def test_time_is_parted_into_fetching_and_spilling(rig):
    report = report_of(rig, "--memory=16MiB", "skew", 1_000_000)
    reader, group, *_ = stage_of(report, "result")["by_operator"]
    assert 0 < reader["fetch_seconds"] < reader["seconds"]
    assert 0 < group["spill_seconds"] < group["seconds"]
    assert group["spill_bytes"] == stage_of(report, "result")["bytes_spilled"] > 0
    assert reader["spill_seconds"] == group["fetch_seconds"] == 0


def test_the_timeline_has_each_attempt_in_a_slot_of_its_worker(rig):
    rig.add_workers(2, "--slots=2")
    report = report_of(rig, "skew", 100_000)
    workers = report["history"]["workers"]
    assert {worker["address"] for worker in workers} == {worker.address for worker in rig.workers}
    assert len(spans_of(report)) == sum(stage["attempts"] for stage in report["stages"])
    for worker in workers:
        assert 1 <= len(worker["timeline"]) <= 2
        for slot in worker["timeline"]:
            times = [time for span in slot for time in (span["start"], span["end"])]
            assert times == sorted(times)
    cache = stage_of(report, "cache")
    holders = [holder for _, holder in cache["details"]["cache"]["holders"]]
    assert sum(holder["bytes"] for holder in holders) == cache["bytes_out"]
    assert sum(holder["partitions"] for holder in holders) == cache["partitions"]


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("mode", ["throw", "crash"])
def test_a_failure_has_the_end_of_its_executors_log(rig, mode, workers):
    rig.add_workers(workers)
    report = report_of(rig, mode, 20_000, "bad luck", status=1)
    failures = report["history"]["failures"]
    assert [(failure["stage"], failure["task"]) for failure in failures] == [(1, 0)] * 3
    for failure in failures:
        assert "Filter at exhibit.cc:" in failure["message"]
        assert failure["log"].startswith("line ")
        assert failure["log"].endswith("line 19999\nlast words: bad luck\n")
        assert len(failure["log"]) <= 4096
    assert [stage["details"]["failed"] for stage in report["stages"]] == [True]
    assert [stage["stage"] for stage in report["unstarted_stages"]] == [2]


@pytest.mark.parametrize("name", ["run.json", "run.html"])
def test_a_report_replaces_only_a_report(rig, name):
    exhibit(rig, f"--report={name}", "skew", 1, "first")
    exhibit(rig, f"--report={name}", "skew", 1, "second")
    assert '"counters":{"second":1}' in (rig.folder / name).read_text()
    (rig.folder / name).write_text('{"version":1}')
    assert "not an earlier report" in exhibit(rig, f"--report={name}", "skew", 1, status=1)
    assert (rig.folder / name).read_text() == '{"version":1}'


def test_a_watched_executor_still_writes_all_to_standard_error(rig):
    errors = exhibit(rig, "--report=run.json", "crash", 20_000, status=1)
    attempt = "".join(f"line {line}\n" for line in range(20_000)) + "last words: hot\n"
    assert errors.startswith(attempt * 3 + "exhibit: stage 1")
