"""The chart's own containers at work, from the real image, on the stand-in node."""

import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cluster.waiting import eventually
from tests.deploy.container import contents
from tests.deploy.store import Store

pytestmark = pytest.mark.full

BINARIES = Path(__file__).resolve().parents[2] / "bazel-bin"
SMALL = {
    "workers": {"resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}},
    "sharedVolume": {"claim": "shared"},
}
TOTALS = """
params: {note: none}
steps:
  sales: {read: s3://weir/sales/}
  held: {python: lib.steps.hold, partition_by: [store]}
  totals:
    sql: SELECT store, sum(cents)::BIGINT AS cents, ${note} AS note FROM held GROUP BY store
    product: s3://weir/totals.parquet
"""
HOLD = """
import pathlib, socket, time

def hold(sales):
    pathlib.Path("/data/busy", socket.gethostname()).touch()
    while not pathlib.Path("/data/go").exists():
        time.sleep(0.05)
    return sales
"""
DOUBLING = """
steps:
  numbers: {sql: SELECT 1 AS n}
  doubled: {sql: SELECT 2 * n AS n FROM numbers, product: /data/doubled.csv}
serve: {inputs: [numbers], outputs: [doubled]}
"""


@pytest.fixture
def shared(node):
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    node.release.create("persistentvolumeclaims", "shared", spec=claim)
    return node.claim("shared")


def put_sales(store, folder):
    """Returns each store's total."""
    folder.mkdir()
    chance, totals = random.Random(1), Counter()
    for part in range(4):
        rows = [(chance.randrange(40), chance.getrandbits(32)) for _ in range(200_000)]
        stores, cents = zip(*rows, strict=True)
        pq.write_table(pa.table({"store": stores, "cents": cents}), folder / f"{part}.parquet")
        for key, amount in rows:
            totals[key] += amount
    store.put(folder, "sales")
    return totals


def test_a_pipeline_on_s3_survives_one_worker_joining_and_one_draining(node, shared, tmp_path):
    release, store = node.release, Store(node)
    totals = put_sales(store, tmp_path / "sales")
    (shared / "busy").mkdir()
    note = "007: $(HOME) ${env.HOME} 'x' \"y\" #"
    release.install(
        SMALL
        | {
            "pipeline": "pipeline.yaml",
            "files": {"pipeline.yaml": TOTALS, "lib/steps.py": HOLD},
            "params": {"note": note},
            "state": "s3://weir/state",
            "s3": store.values,
            "driver": {"minWorkers": 2},
        }
    )

    def busy():
        assert all(pod.exit_code is None for pod in node.pods_of("driver"))
        return {file.name for file in (shared / "busy").iterdir()}

    eventually(lambda: len(node.ready("workers")) == 2)
    eventually(lambda: len(busy()) == 2)
    leaving, staying = node.ready("workers")
    (driver,) = node.pods_of("driver")
    table = (driver.folder / "wait-for-workers/log").read_text()
    assert f"{leaving.address}:7077 ready 1 614 MiB" in " ".join(table.split())

    release.kubectl("scale", "deployment/demo-weir-workers", "--replicas=3")
    eventually(lambda: len(busy()) == 3)
    eventually(lambda: release.evict(leaving.name) == 201)
    assert release.evict(staying.name) == 429
    eventually(lambda: not leaving.passes("readinessProbe"))
    assert leaving.passes("livenessProbe")
    assert b"weir_" in node.curl(f"http://{staying.address}:9090/metrics")
    # Its replacement joins, so the driver has seen the name without it.
    eventually(lambda: len(busy()) == 4)

    (shared / "go").touch()
    eventually(lambda: None not in (driver.exit_code, leaving.exit_code))
    assert (driver.exit_code, leaving.exit_code) == (0, 0)
    assert "lost worker" not in driver.main.log()
    rows = pq.read_table(store.get("totals.parquet")).to_pylist()
    assert sorted((r["store"], r["cents"], r["note"]) for r in rows) == [
        (key, cents, note) for key, cents in sorted(totals.items())
    ]
    eventually(lambda: release.get("jobs", "demo-weir-driver-1")["status"].get("succeeded"))


def test_submit_sends_a_job_or_a_pipeline_and_reports_its_end(node, shared, tools, tmp_path):
    release, laptop = node.release, tmp_path / "laptop"
    (laptop / ".bin").mkdir(parents=True)
    (laptop / ".bin/kubectl").symlink_to(Path(__file__).with_name("kubectl.sh"))
    environment = release.plane.environment | {
        "PATH": f"{laptop}/.bin:{release.plane.environment['PATH']}",
        "REAL_KUBECTL": str(tools / "bin/kubectl"),
        "NODE": str(node.folder),
    }

    def submit(*words):
        command = [BINARIES / "engine/cli/weir", "submit", "--kubernetes", "--release=demo"]
        command += ["--namespace", release.namespace, *words]
        return subprocess.run(command, cwd=laptop, env=environment, capture_output=True, text=True)

    release.install(SMALL)
    name = "a b'$(HOME);`id`.txt"
    (shared / name).write_text("the weir\nthe end\n")
    (laptop / "extra.txt").touch()
    job = BINARIES / "examples/wordcount"
    result = submit(job, "--files", "extra.txt", "--", f"/data/{name}", "/data/counts")
    assert result.returncode == 0, result
    lines = [line for part in shared.glob("counts/part*") for line in part.read_text().splitlines()]
    assert sorted(lines) == ["end\t1", "the\t2", "weir\t1"]

    result = submit(job, "--", "/data/missing", "/data/counts")
    assert result.returncode == 1
    assert "/data/missing" in result.stdout
    assert "failed: Error" in result.stderr

    (laptop / "pipeline.yaml").write_text(DOUBLING)
    (laptop / ".env").write_text("stays on the laptop")
    result = submit("pipeline.yaml", "--state", "/data/state")
    assert result.returncode == 0, result
    assert (shared / "doubled.csv").read_text() == "n\n2\n"
    sent = node.pods_of("submit")[-1].volumes["inbox"] / "files"
    assert sorted(file.name for file in sent.iterdir()) == ["extra.txt", "pipeline.yaml"]


def test_the_server_and_the_ledger_answer_with_their_tokens(node, shared):
    release = node.release
    release.install(
        {
            "workers": {"replicas": 0},
            "driver": {"enabled": False},
            "sharedVolume": {"claim": "shared"},
            "pipeline": "pipeline.yaml",
            "files": {"pipeline.yaml": DOUBLING},
            "state": "/data/state",
            "serve": {"enabled": True},
            "ledger": {"enabled": True},
        }
    )

    def call(component, path, body=None, token=None):
        (pod,) = eventually(lambda: node.ready(component))
        port = release.get("services", f"demo-weir-{component}")["spec"]["ports"][0]["port"]
        token = (
            token or contents(release.get("secrets", f"demo-weir-{component}"))["token"].decode()
        )
        words = ["--header", f"Authorization: Bearer {token}"]
        words += [] if body is None else ["--json", json.dumps(body)]
        return json.loads(node.curl(*words, f"http://{pod.address}:{port}{path}"))

    request = {"numbers": [{"n": 21}]}
    assert call("serve", "/", request) == [{"n": 42}]
    assert "token" in call("serve", "/", request, token="wrong")["detail"]

    (node.claim("demo-weir-ledger") / "in.jsonl").write_text('{"a": 1}\n{"a": 2}\n')
    job = "job_name=tag&reader_name=JsonlReader&writer_name=JsonlWriter"
    call(
        "ledger", f"/scramble?{job}", {"input_file_path": "in.jsonl", "output_file_path": "o.jsonl"}
    )
    assert call("ledger", "/serve?job_name=tag&batch_size=1", {}) == [[0, {"a": 1}]]
    call("ledger", "/receive?job_name=tag&overwrite=false", [[0, {"b": 1}]])
    (first,) = node.ready("ledger")
    release.kubectl("delete", "pod", first.name)
    assert first.exit_code == 0
    assert call("ledger", "/serve?job_name=tag&batch_size=5", {}) == [[1, {"a": 2}]]
