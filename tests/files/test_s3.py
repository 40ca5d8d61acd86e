import itertools
import subprocess
import uuid

import pytest

from tests.cluster.waiting import eventually
from tests.files.minio import ENVIRONMENT, Gate, Minio
from tests.sql.weir_cli import Weir


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        server = Minio(tmp_path_factory.mktemp("minio"))
        try:
            server.wait()
            yield server
        finally:
            server.stop()


def endpoint(address):
    return {"AWS_ENDPOINT_URL_S3": f"http://{address}"}


@pytest.fixture
def weir(tmp_path, minio):
    return Weir(tmp_path, environment=endpoint(minio.address))


@pytest.fixture
def bucket(minio):
    name = f"b{uuid.uuid4().hex}"
    minio.files.create_dir(name)
    return name


def test_files_folders_and_globs(weir, minio, bucket, workers):
    query = "SELECT range AS n, range % 2 AS p, 'padding ' || range AS t FROM range(400000)"
    targets = {"a.parquet": "", "x/b.csv": "", "c.jsonl.zst": "", "d": "(PARTITION_BY p)"}
    weir.text(
        ";".join(f"COPY ({query}) TO 's3://{bucket}/{to}' {how}" for to, how in targets.items()),
        workers,
    )
    patterns = [*targets, "*.parquet", "**/*.csv", "d/p=*/*.parquet"]
    queries = [f"SELECT count(t), sum(n * p) AS s FROM 's3://{bucket}/{p}'" for p in patterns]
    for table in weir.tables(queries, workers):
        assert [column[0].as_py() for column in table.columns] == [400_000, 200_000**2]
    assert sum(part.num_rows for _, part in minio.listed_parts(f"{bucket}/d")) == 400_000
    assert not [name for name in minio.names(bucket) if "staging" in name]


def test_refusals(weir, minio, bucket):
    weir.text(f"COPY (SELECT 1 AS n) TO 's3://{bucket}/d/'")
    with minio.files.open_output_stream(f"{bucket}/mine/notes.txt") as file:
        file.write(b"keep")
    before = minio.names(bucket)
    refusals = {
        f"FROM 's3://{bucket}/*.csv'": "no file matches",
        f"FROM 's3://{bucket}/a.csv'": "no such object",
        f"COPY (FROM 's3://{bucket}/d') TO 's3://{bucket}/d/'": "own input",
        f"COPY (SELECT 1) TO 's3://{bucket}/mine/'": "notes.txt, which Weir did not write",
        f"COPY (SELECT 1) TO 's3://{bucket}x/a.csv'": f"{bucket}x",
        f"COPY (SELECT (n || 'x')::INT FROM 's3://{bucket}/d') TO 's3://{bucket}/e.csv'": "1x",
    }
    for statement, message in refusals.items():
        assert message in weir.error(statement), statement
    assert minio.names(bucket) == before
    weir.environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "credentials" in weir.error(f"FROM 's3://{bucket}/d'")


@pytest.mark.parametrize(
    ("mode", "stride"),
    [
        ("replace_partitions", 3),
        *(pytest.param(m, 1, marks=pytest.mark.full) for m in ("replace", "replace_partitions")),
    ],
)
def test_a_write_killed_at_any_request_shows_old_or_new(weir, minio, bucket, mode, stride):
    def write(version, days):
        query = f"SELECT {version} AS version, range AS day FROM range({days}, 3)"
        return f"COPY ({query}) TO 's3://{bucket}/o' (PARTITION_BY day, MODE {mode})"

    def listed_rows():
        parts = minio.listed_parts(f"{bucket}/o")
        return [(part["version"][0].as_py(), int(day[-1])) for day, part in parts]

    weir.text(write(0, 0))
    old = [(0, 0), (0, 1), (0, 2)]
    kept = [] if mode == "replace" else old[:1]
    seen_uncommitted = False
    with Gate(minio.address) as gate:
        for version in itertools.count(1):
            gate.changes_left = version * stride
            gate.stopped.clear()
            environment = weir.environment | endpoint(gate.address)
            with subprocess.Popen(weir.command(write(version, 1)), env=environment) as process:
                eventually(lambda: gate.stopped.is_set() or process.poll() is not None)
                process.kill()
            new = [*kept, (version, 1), (version, 2)]
            now = weir.rows(f"FROM 's3://{bucket}/o'")
            assert now in (old, new)
            # A reader that only lists files is right whenever the marker is there.
            if "_SUCCESS" in minio.names(f"{bucket}/o"):
                assert listed_rows() == now
            else:
                seen_uncommitted |= listed_rows() != now
            old = now
            if not gate.stopped.is_set():
                break
        gate.shutdown()
    assert (process.returncode, now, seen_uncommitted) == (0, new, True)
    names = minio.names(f"{bucket}/o")
    assert names[:2] == ["_SUCCESS", "_weir_manifest"]
    assert [name.split("/")[0] for name in names[2:]] == [f"day={day}" for _, day in new]
