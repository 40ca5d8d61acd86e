"""Weir's codecs beside protobuf and Kryo, per record; then both of Weir's inside whole jobs."""

import json
from dataclasses import asdict
from typing import Any

from bench import spark, weir
from bench.process import measure
from bench.report import Report, mebibytes
from bench.settings import Settings
from bench.workloads import WORKLOADS, Workload, check_same_answer
from bench.workspace import binary, build, work_folder

RECORDS = ("flat", "nested", "strings", "maps")
JOBS = ("join", "cache")
CASES = RECORDS + JOBS
WEIR_CODECS = ("registered", "reflective")
BASELINES = ("protobuf", "kryo")
BINARY = "//bench/codecs:codecs"


def _time_records(settings: Settings, report: Report) -> None:
    lines: list[dict[str, Any]] = []
    if "embedded" in settings.engines:
        build(BINARY)
        lines += measure([binary(BINARY)]).json_lines()
    if "spark" in settings.engines:
        lines += spark.stored_or_measured(
            "kryo", lambda: spark.submit("bench.Codecs").json_lines(), settings, report
        )

    rows = []
    for record in filter(settings.includes, RECORDS):
        by_codec = {line["codec"]: line for line in lines if line["record"] == record}
        for codec, line in by_codec.items():
            gains = [
                f"{by_codec[baseline]['ns'] / line['ns']:.1f}x" if baseline in by_codec else ""
                for baseline in BASELINES
            ]
            rows.append([record, codec, f"{line['ns']:.1f}", f"{line['bytes']:.1f}", *gains])
    header = ["Record", "Codec", "Encode + decode, ns", "Bytes"]
    report.add_table(header + [f"vs {baseline}" for baseline in BASELINES], rows)
    report.figures["records"] = [line for line in lines if settings.includes(line["record"])]


def _time_job(workload: Workload, codec: str, settings: Settings) -> dict[str, Any]:
    with work_folder() as folder:
        path = folder / "report.json"
        flags = ["--codec", codec, "--report", str(path)]
        measured = weir.run_workload(workload, settings, flags=flags)
        types = json.loads(path.read_text())["types"]
    sizes = {
        f"{use}_bytes": sum(each["bytes"] for each in types if each["use"] == use)
        for use in ("shuffle", "cache")
    }
    return {"job": workload.name, "codec": codec, **asdict(measured), **sizes}


def _time_jobs(settings: Settings, report: Report) -> None:
    jobs: list[dict[str, Any]] = []
    for name in filter(settings.includes, JOBS):
        with report.catching(name):
            build(WORKLOADS[name].label)
            first, second = (_time_job(WORKLOADS[name], codec, settings) for codec in WEIR_CODECS)
            check_same_answer(second["answer"], first["answer"], f"--codec {first['codec']}")
            jobs += [first, second]
    rows = []
    for job in jobs:
        sizes = [mebibytes(job["shuffle_bytes"]), mebibytes(job["cache_bytes"])]
        rows.append([job["job"], job["codec"], f"{min(job['seconds']):.2f}", *sizes])
    report.add_table(["Job", "Codec", "Best, s", "Shuffled, MiB", "Cached, MiB"], rows)
    report.figures["jobs"] = jobs


def run(settings: Settings) -> Report:
    report = Report()
    if any(map(settings.includes, RECORDS)):
        with report.catching("records"):
            _time_records(settings, report)
    if "embedded" in settings.engines:
        _time_jobs(settings, report)
    return report
