"""The format that a product gets."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = [{"n": 1, "zip": "101"}, {"n": 2, "zip": "007"}]
QUERY = "FROM (VALUES (1, '101'), (2, '007')) AS t(n, zip)"


def store(project, products, **top):
    """Writes the rows to each product, and checks that a step below reads them back."""
    steps = {f"s{i}": {"sql": QUERY} | keys for i, keys in enumerate(products)}
    union = " UNION ALL ".join(f"SELECT n, zip FROM {name}" for name in steps)
    project.pipeline(top | {"steps": steps | {"back": {"sql": f"{union} ORDER BY n"}}})
    project.run()
    assert project.show("back") == [row for row in ROWS for _ in steps]


def test_built_in_formats(project):
    names = [
        "a.parquet",
        "a.CSV",
        "a.json",
        "a.jsonl",
        "a.arrow",
        "a.csv.gz",
        "a.bin",
        "a/",
        "b.csv/",
    ]
    store(project, [{"product": name} for name in names])
    assert pq.read_table(project / "a.parquet").to_pylist() == ROWS
    assert pq.read_table(project / "a/part-00000.parquet").to_pylist() == ROWS
    assert project.read("a.CSV").startswith("n,zip\n")
    assert project.read("b.csv/part-00000.csv") == project.read("a.CSV")
    assert gzip.decompress((project / "a.csv.gz").read_bytes()).decode() == project.read("a.CSV")
    assert json.loads(project.read("a.json")) == ROWS
    assert [json.loads(line) for line in project.read("a.jsonl").splitlines()] == ROWS
    for name in ["a.arrow", "a.bin"]:
        assert pa.ipc.open_file(project / name).read_all().to_pylist() == ROWS


def test_text(project):
    steps = {"a": {"sql": "SELECT 'x, y' AS note", "product": "a.txt"}, "b": {"sql": "FROM a"}}
    project.pipeline({"steps": steps})
    project.run()
    assert project.read("a.txt") == "x, y\n"
    assert project.show("b") == [{"note": "x, y"}]


def test_the_nearest_choice_wins(project):
    products = [
        {"product": "pipeline.csv"},
        {"product": "longest.eu.csv"},
        {"product": "zipped.csv.gz"},
        {"product": "step.csv", "serializers": {".CSV": "tsv"}},
        {"product": {"path": "option.csv", "sep": ":"}},
        {"product": {"path": "format.csv", "format": "csv"}},
        {"product": "fallback.bin"},
        {"product": "own.bin", "serializers": {"fallback": "csv"}},
        {"product": {"path": "parts", "partition_by": "zip"}},
    ]
    serializers = {
        ".csv": {"format": "csv", "delim": "|"},
        ".eu.csv": {"format": "csv", "delim": ";"},
        "fallback": "parquet",
    }
    store(project, products, serializers=serializers)
    names = ["pipeline.csv", "longest.eu.csv", "step.csv", "option.csv", "format.csv", "own.bin"]
    assert "".join(project.read(name)[1] for name in names) == "|;\t:,,"
    assert gzip.decompress((project / "zipped.csv.gz").read_bytes()).startswith(b"n|zip")
    assert pq.read_table(project / "fallback.bin").to_pylist() == ROWS
    (part,) = (project / "parts/zip=007").iterdir()
    assert pq.read_table(part).to_pylist() == [{"n": 2}]
