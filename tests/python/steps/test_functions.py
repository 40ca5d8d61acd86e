import json
import pickle

import pyarrow.parquet as pq


def test_parameters_bind_to_steps_inputs_and_params(anywhere):
    project = anywhere
    project.write(
        "steps.py",
        """
        from collections.abc import Mapping
        from dataclasses import dataclass
        from typing import Annotated

        import pandas as pd
        import polars as pl
        import pyarrow as pa
        import weir

        @dataclass
        class Small:
            n: float

        class Model:
            def __init__(self, slope):
                self.slope = slope

        @weir.transform
        def train(numbers, slope, /, shift, unused=7):
            assert isinstance(numbers, pd.DataFrame)
            print("training")
            return {"model": Model(slope), "metrics": {"rows": len(numbers) + shift + unused}}

        def predict(model, rows: pl.DataFrame):
            return rows.with_columns(y=pl.col("n") * model.slope)

        def both(upstream: Mapping[str, pa.Table]):
            return f"{upstream.get('numbers').num_rows} {upstream['predict'].column_names}"

        def narrow(predict: Annotated[pd.DataFrame, weir.cast(Small)]):
            yield predict
            yield predict[:1]

        @weir.side_effect
        def notify(metrics, predict):
            with open("told.txt", "a") as file:
                print(metrics, predict.y.sum(), file=file)
        """,
    )
    project.pipeline(
        """
        params: {slope: 3}
        steps:
          numbers: {sql: "SELECT range AS n FROM range(4)"}
          train:
            python: steps.train
            params: {shift: 100}
            product: {model: out/model.pkl, metrics: out/metrics.json}
          predict: {python: steps.predict, inputs: {model: train.model, rows: numbers}}
          both: {python: steps.both, product: out/both.txt}
          narrow: {python: steps.narrow, product: out/narrow.parquet}
          total: {sql: "SELECT sum(y) AS y FROM predict", product: out/total.csv}
          notify: {python: steps.notify, inputs: {metrics: train.metrics}}
        """
    )
    assert "training" not in project.output("run", str(project / "pipeline.yaml"), cwd="/")
    assert json.loads(project.read("out/metrics.json")) == {"rows": 111}
    assert project.read("out/both.txt") == "4 ['n', 'y']"
    assert project.read("out/total.csv") == "y\n18\n"
    narrow = pq.read_table(project / "out/narrow.parquet")
    assert (narrow.to_pydict(), narrow.schema.types) == ({"n": [0, 1, 2, 3, 0]}, ["double"])
    assert project.read("told.txt") == "{'rows': 111} 18\n"
    assert not [name for name in project.files() if "__pycache__" in name]


def test_a_function_runs_once_for_all_its_readers(project):
    project.write(
        "steps.py",
        """
        def split(numbers):
            with open("calls", "a") as file:
                file.write("x")
            return {"low": numbers[numbers.n < 2], "high": numbers[numbers.n >= 2]}
        """,
    )
    project.write("numbers.csv", "n\n1\n2\n3\n")
    project.pipeline(
        """
        steps:
          numbers: {read: numbers.csv}
          split: {python: steps.split, outputs: {low: {checks: {min_rows: 1}}, high: {}}}
          a: {sql: "SELECT * FROM x", inputs: {x: split.low}, product: a.csv}
          b: {sql: "SELECT * FROM x", inputs: {x: split.high}, product: b.csv}
          c: {sql: "SELECT count(*) AS n FROM x", inputs: {x: split.high}, product: c.csv}
        """
    )
    project.run()
    assert [project.read(f"{name}.csv") for name in "abc"] == ["n\n1\n", "n\n2\n3\n", "n\n2\n"]
    assert project.read("calls") == "x"


def test_serializers_write_files_and_folders(anywhere):
    project = anywhere
    project.write(
        "steps.py",
        """
        import weir

        def write_folder(obj, product):
            (product / "deep").mkdir(parents=True)
            (product / "deep/name").write_text(obj)

        @weir.serializer({".saved": write_folder}, defaults=[".json"], fallback=True)
        def write(obj, product): ...

        @weir.unserializer(
            {".saved": lambda product: (product / "deep/name").read_text()},
            defaults=[".json"],
            fallback=True,
        )
        def read(product): ...

        def make():
            return {"folder": "inside", "other": {1, 2}}

        def double(numbers):
            return numbers * 2

        def use(folder, other, double, numbers):
            return [folder, sorted(other), double.n.tolist(), numbers.n.tolist()]
        """,
    )
    project.pipeline(
        """
        serializer: steps.write
        unserializer: steps.read
        steps:
          numbers: {sql: "SELECT range AS n FROM range(3)", product: out/numbers.parquet}
          make: {python: steps.make, product: {folder: out/model.saved/, other: out/set.bin}}
          double: {python: steps.double, partitioned: true, product: out/double.frame}
          use:
            python: steps.use
            inputs: {folder: make.folder, other: make.other}
            product: out/use.json
        """
    )
    project.run()
    assert json.loads(project.read("out/use.json")) == ["inside", [1, 2], [0, 2, 4], [0, 1, 2]]
    assert pickle.loads((project / "out/double.frame").read_bytes()).n.tolist() == [0, 2, 4]


def test_a_pickled_table_has_contracts_checks_and_partitions(project):
    project.write(
        "steps.py",
        """
        import pandas as pd

        def make(): return pd.DataFrame({"n": [1, 2, 2], "a": 1, "b": 2})
        def scale(): return {"by": 10}
        def columns(rows): return list(rows.columns)
        def total(scale, make): return pd.DataFrame({"n": [make.n.sum() * scale["by"]]})
        """,
    )
    project.pipeline(
        """
        serializer: weir.io.serializer_pickle
        unserializer: weir.io.unserializer_pickle
        steps:
          make:
            python: steps.make
            product: make.csv
            schema: {n: BIGINT, a: BIGINT}
            schema_mode: project
            checks: {min_rows: 3}
          columns:
            python: steps.columns
            inputs: {rows: {from: make, schema: {a: DOUBLE}, schema_mode: cast}}
            product: columns.pkl
          scale: {python: steps.scale, product: scale.pkl}
          total: {python: steps.total, partition_by: n, product: total.pkl}
          repeats: {python: steps.make, checks: {unique: [n]}, product: repeats.pkl}
        """
    )
    project.run("make")
    project.run("columns", "total")
    names = ("make.csv", "columns.pkl", "total.pkl")
    made, columns, total = (pickle.loads((project / name).read_bytes()) for name in names)
    assert (list(made.columns), columns, sorted(total.n)) == (["n", "a"], ["a"], [10, 40])
    assert "unique" in project.error("run", "repeats")
    assert not (project / "repeats.pkl").exists()


def test_only_a_pipelines_own_products_are_unpickled_unasked(project):
    project.write("steps.py", "def make(): return {1}\ndef use(given): return list(given)\n")
    project.write("foreign.pkl", pickle.dumps({2}))
    project.pipeline(
        """
        steps:
          make: {python: steps.make, product: set.bin}
          named: {python: steps.make, product: set.pkl}
          foreign: {read: foreign.pkl}
          own: {python: steps.use, inputs: {given: make}, product: own.json}
          unasked: {python: steps.use, inputs: {given: foreign}, product: unasked.json}
          asked:
            python: steps.use
            inputs: {given: foreign}
            unserializer: weir.io.unserializer_pickle
            product: asked.json
        """
    )
    assert "pickle fallback off" in project.error("run", "make", "--registration-required")
    assert project.run("named", "--registration-required") == {"named"}
    project.run("own", "asked")
    assert (project.read("own.json"), project.read("asked.json")) == ("[1]\n", "[2]\n")
    assert "did not write" in project.error("run", "unasked")
