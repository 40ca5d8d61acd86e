import gzip
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

from weir import WeirError, _objects, io

FRAME = pd.DataFrame({"id": [1, 2], "name": ["a", "b"]})


def test_the_mapping_beats_defaults_which_beat_the_fallback(tmp_path):
    mapping = {".txt": lambda obj, path: path.write_text("mapped")}
    mapping[".big.txt"] = lambda obj, path: path.write_text("longest")

    @io.serializer(mapping, defaults=[".json", ".txt"], fallback=True)
    def write(obj, product):
        raise AssertionError

    for name in ("a.TXT", "a.big.txt", "a.json", "a.csv"):
        write([1], str(tmp_path / name))
    assert (tmp_path / "a.TXT").read_text() == "mapped"
    assert (tmp_path / "a.big.txt").read_text() == "longest"
    assert json.loads((tmp_path / "a.json").read_text()) == [1]
    assert pickle.loads((tmp_path / "a.csv").read_bytes()) == [1]


def test_the_body_takes_the_rest(tmp_path):
    write = io.serializer(lambda obj, product: product.write_text(obj.upper()))
    read = io.unserializer(defaults=[".json"])(lambda product: product.read_text() + "!")
    write("a", tmp_path / "a.x")
    assert read(tmp_path / "a.x") == "A!"


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.csv.gz"])
def test_table_defaults_work_when_called_directly(tmp_path, name):
    io.serializer(defaults=True)(print)(FRAME, tmp_path / name)
    pd.testing.assert_frame_equal(io.unserializer(defaults=True)(print)(tmp_path / name), FRAME)


@pytest.mark.parametrize("library", ["pickle", "joblib", "cloudpickle"])
def test_each_fallback_reads_what_it_wrote(tmp_path, library):
    io.serializer(fallback=library)(print)(np.arange(3), tmp_path / "a.x")
    assert io.unserializer(fallback=library)(print)(tmp_path / "a.x").tolist() == [0, 1, 2]
    assert joblib.load(tmp_path / "a.x").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extension_mapping": {"csv": print}}, "an extension such as '.csv'"),
        ({"defaults": [".xls"]}, "defaults may hold .json, .txt, .csv, .parquet"),
        ({"fallback": "dill"}, "one of pickle, joblib, cloudpickle"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        io.serializer(**options)


@pytest.mark.parametrize(
    ("name", "value", "start"),
    [
        ("a.json", {"é": [1, None]}, '{"é"'.encode()),
        ("a.txt", "é\r\n", "é\r\n".encode()),
        ("a.html", "<p>", b"<p>"),
        ("a.png", b"\x89PNG", b"\x89PNG"),
        ("a.json.gz", [1], b"\x1f\x8b"),
        ("a.pkl", {1, 2}, b"\x80"),
        ("a.joblib", {1, 2}, b"\x80"),
        ("a.model", {1, 2}, b"\x80"),
        ("a.bin", pickle.dumps(1), b"\x80"),
    ],
)
def test_with_nothing_declared_the_name_decides(tmp_path, name, value, start):
    path = tmp_path / name
    io.write(value, str(path), None, False)
    assert path.read_bytes().startswith(start)
    assert io.read(str(path), None, True, False) == value


def test_json_takes_numpy_values(tmp_path):
    io.write({"n": np.int64(2**53 + 1), "w": np.ones(1)}, f"{tmp_path}/a.json.gz", None, False)
    text = gzip.decompress((tmp_path / "a.json.gz").read_bytes())
    assert json.loads(text) == {"n": 2**53 + 1, "w": [1.0]}


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.csv", "takes a table, not a set"), ("a.txt", "takes a str"), ("a.json", "is not JSON")],
)
def test_a_value_that_does_not_fit_its_name_is_not_pickled(tmp_path, name, message):
    with pytest.raises(WeirError, match=message):
        io.write({1}, str(tmp_path / name), None, False)


@pytest.mark.parametrize("name", ["a.pkl", "a.model"])
def test_a_foreign_pickle_loads_only_when_asked(tmp_path, name):
    io.serializer_pickle({1}, tmp_path / name)
    with pytest.raises(WeirError, match="did not write"):
        io.read(str(tmp_path / name), None, False, False)
    assert io.read(str(tmp_path / name), io.unserializer_pickle, False, False) == {1}


def test_registration_required_leaves_only_explicit_pickles(tmp_path):
    with pytest.raises(WeirError, match="--registration-required"):
        io.write({1}, f"{tmp_path}/a.model", None, True)
    io.write({1}, f"{tmp_path}/a.pkl", None, True)
    assert io.read(f"{tmp_path}/a.pkl", None, True, True) == {1}


def test_the_engine_takes_tables_in_its_formats():
    csv = io.serializer({".raw.csv": print}, defaults=[".csv"])(print)
    assert io.engine_writes(FRAME, "a.json", None, True)
    assert io.engine_writes([{"a": 1}], "a.jsonl", None, True)
    assert io.engine_writes(FRAME, "a.csv", csv, True)
    assert not io.engine_writes([{"a": 1}], "a.json", None, True)
    assert not io.engine_writes(FRAME, "a.pkl", None, True)
    assert not io.engine_writes(FRAME, "a.raw.csv", csv, True)
    assert not io.engine_writes(FRAME, "a.csv", io.serializer_pickle, True)
    assert io.engine_reads("a.csv", None, True, False)
    assert not io.engine_reads("a.json", None, True, False)


@pytest.mark.parametrize(
    ("value", "encoding"),
    [(b"x", "bytes"), ({"a": [1.5, None]}, "json"), ({1: 2}, "pickle"), ([(1,)], "pickle")],
)
def test_an_object_comes_back_with_its_types(value, encoding):
    assert _objects.encode(value)[0] == encoding
    assert repr(_objects.decode(*_objects.encode(value))) == repr(value)
