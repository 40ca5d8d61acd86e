"""Installs Spark and the other peers, compiles the jobs in scala/ and runs them."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.process import BenchError, Finished, measure, progress
from bench.report import Report
from bench.settings import Settings
from bench.workloads import Measurement, Workload
from bench.workspace import CACHE, ROOT, made_once, prepare, work_folder

ENVIRONMENT_FILE = ROOT / "bench/environment.yml"
STORED_VERSION = 1
WARM_UP_SCALE = 0.05

CONFIGURATION = {
    "spark.master": "local[2]",
    "spark.driver.memory": "12g",
    # The jobs chase pointers across the heap, so they gain from huge pages as Weir's tables do.
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.log.level": "WARN",
}


def _install(prefix: Path) -> None:
    installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not installer:
        raise BenchError("installing Spark needs micromamba, mamba or conda, and none is on PATH")
    create = [installer, "env", "create", "--yes", "--quiet"]
    prepare([*create, "--prefix", prefix, "--file", ENVIRONMENT_FILE], "install Spark")


def _compile(java_home: Path, spark_home: Path) -> Path:
    sources = sorted((ROOT / "bench/scala").glob("*.scala"))

    def make(folder: Path) -> None:
        folder.mkdir()
        java = [str(java_home / "bin/java"), "-cp", f"{spark_home}/jars/*"]
        # Scala's class path defaults to the working folder, whose subfolders would be packages.
        scalac = ["scala.tools.nsc.Main", "-usejavacp", "-classpath", str(folder)]
        prepare([*java, *scalac, "-d", folder / "jobs.jar", *sources], "compile the Spark jobs")

    return made_once("spark-jobs", [ENVIRONMENT_FILE, *sources], make) / "jobs.jar"


def peers_prefix() -> Path:
    return made_once("peers", [ENVIRONMENT_FILE], _install)


def _homes() -> tuple[Path, Path]:
    """Those of Java and of Spark."""
    prefix = peers_prefix()
    return prefix / "lib/jvm", next(prefix.glob("lib/python3*/site-packages/pyspark")).resolve()


def submit(main_class: str, *arguments: str) -> Finished:
    return submit_program("--class", main_class, _compile(*_homes()), *arguments)


def submit_program(*words: str | Path) -> Finished:
    """`words` name a jar or a Python script, and its arguments."""
    java_home, spark_home = _homes()
    command = [str(spark_home / "bin/spark-submit")]
    for name, value in CONFIGURATION.items():
        command += ["--conf", f"{name}={value}"]
    with work_folder() as scratch:
        variables = {
            "JAVA_HOME": str(java_home),
            "PYSPARK_PYTHON": str(peers_prefix() / "bin/python"),
            "SPARK_HOME": str(spark_home),
            "SPARK_LOCAL_DIRS": str(scratch),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
        }
        return measure([*command, *words], variables=variables)


def stored_or_measured(
    key: str, run: Callable[[], Any], settings: Settings, report: Report, peer: str = "Spark"
) -> Any:
    """Stores what `run` returns. Under --reuse-peers takes the last result, and says so."""
    path = CACHE / "spark-results" / f"{key}.json"
    if settings.reuse_peers and path.exists():
        stored = json.loads(path.read_text())
        if stored["version"] == STORED_VERSION:
            report.figures.setdefault("reused_spark_results", {})[key] = stored["measured"]
            report.paragraphs.append(
                f"**Not measured in this run:** {peer}'s {key}, stored at {stored['measured']}."
            )
            return stored["result"]
    progress(f"running {peer}'s {key}")
    result = run()
    now = datetime.now(UTC).isoformat(timespec="minutes")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"version": STORED_VERSION, "measured": now, "result": result}))
    return result


def run_workload(workload: Workload, settings: Settings, report: Report) -> Measurement:
    """Times the job inside one JVM, after a small run that warms it up."""

    def run() -> dict[str, Any]:
        inputs = [workload.input(scale) for scale in (WARM_UP_SCALE, settings.scale)]
        with work_folder() as folder:
            output = folder / "output"
            repeats = str(settings.spark_repeats)
            jvm = submit("bench.Records", workload.name, repeats, *inputs, str(output))
            runs = [Finished(r["seconds"], jvm.peak_bytes, r["printed"]) for r in jvm.json_lines()]
            return asdict(workload.summarize(runs, output))

    key = f"{workload.name}-x{settings.scale:g}"
    return Measurement(**stored_or_measured(key, run, settings, report))
