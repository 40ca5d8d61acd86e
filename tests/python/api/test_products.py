"""Serializers under `weir run`."""

import json
import pickle

import joblib
import pyarrow.parquet as pq

STEPS = """
    def make():
        return {"model": {1, 2}, "note": "é\\n", "metrics": {"n": 2}, "rows": [{"zip": "007"}]}

    def model():
        return {1, 2}

    def show(upstream):
        return {name: repr(getattr(value, "values", None).tolist() if name == "rows" else value)
                for name, value in upstream.items()}
"""
SHOWN = {"model": "{1, 2}", "note": "'é\\n'", "metrics": "{'n': 2}", "rows": "[['007']]"}


def write_pipeline(project, model, rows, **top):
    products = {"model": model, "note": "note.txt", "metrics": "metrics.json", "rows": rows}
    inputs = [f"make.{port}" for port in products]
    project.write("steps.py", STEPS)
    steps = {
        "make": {"python": "steps.make", "product": products},
        "show": {"python": "steps.show", "inputs": inputs, "product": "shown.json"},
    }
    project.pipeline({"steps": steps, **top})


def test_known_extensions_and_the_pickle_fallback_need_no_declaration(project):
    write_pipeline(project, "model.bin", "rows.csv")
    assert "--registration-required" in project.error("run", "--registration-required")
    assert not (project / "model.bin").exists()
    project.run()
    assert json.loads(project.read("shown.json")) == SHOWN
    assert pickle.loads((project / "model.bin").read_bytes()) == {1, 2}


def test_a_declared_pair_is_used_and_a_change_to_it_reruns(project):
    pair = """
        from weir.io import serializer, unserializer

        def repeat(obj, product):
            product.write_text(obj * 2)

        @serializer({".txt": repeat}, defaults=True, fallback="joblib")
        def write(obj, product): ...

        @unserializer({".txt": lambda at: at.read_text()[:2]}, defaults=True, fallback="joblib")
        def read(product): ...
    """
    project.write("pair.py", pair)
    write_pipeline(project, "m.bin", "r.parquet", serializer="pair.write", unserializer="pair.read")
    project.run("--registration-required")
    assert json.loads(project.read("shown.json")) == SHOWN
    assert joblib.load(project / "m.bin") == {1, 2}
    assert pq.read_table(project / "r.parquet").to_pylist() == [{"zip": "007"}]
    project.write("pair.py", pair.replace("obj * 2", "obj * 3"))
    assert "make" in project.run()
    assert project.read("note.txt") == "é\n" * 3


def test_a_pickle_that_was_swapped_is_never_loaded(project):
    class Trap:
        def __reduce__(self):
            return open, (str(project / "sprung"), "w")

    project.write("steps.py", STEPS)
    project.pipeline("""
        steps:
          model: {python: steps.model, product: model.pkl}
          show: {python: steps.show, inputs: [model], product: shown.json}
    """)
    project.run("model", "--registration-required")
    project.write("model.pkl", pickle.dumps(Trap()))
    assert "model.pkl" in project.error("run")
    project.weir("show", "show")
    assert not (project / "sprung").exists()
