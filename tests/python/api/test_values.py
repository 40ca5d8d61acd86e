"""What one step returns is what the next step, and the caller, get."""

import numpy as np
import pandas as pd
import pytest

import weir


@pytest.mark.parametrize(
    "products",
    [{}, {"x": "x.parquet", "y": "y.pkl"}, {"x": "x.pkl", "y": "y.pkl"}, {"x": "x.pkl"}],
    ids=str,
)
def test_the_parts_of_a_shuffled_frame_stay_aligned(pipeline, products):
    def split():
        rows = pd.DataFrame({"n": [0, 1, 2, 3]}).iloc[[3, 1, 0, 2]]
        return {"x": rows, "y": rows.n * 10, "z": (rows.n * 100).rename(None)}

    def fit(x, y, z):
        return x.assign(y=y, z=z).to_numpy().tolist()

    outputs = {port: {"product": products[port]} if port in products else {} for port in "xyz"}
    pipeline.add_step(split, outputs=outputs)
    pipeline.add_step(fit, inputs=["split.x", "split.y", "split.z"])
    assert pipeline.run().get_output(fit) == fit(**split())


def test_a_column_from_another_step_stays_aligned_and_labels_stay(pipeline):
    pipeline.add_sql("rows", "SELECT range AS n FROM range(4)")
    pipeline.add_step(lambda rows: rows[rows.n > 1], name="x")
    pipeline.add_step(lambda rows: rows[rows.n > 1].n, name="y")
    pipeline.add_step(lambda: pd.Series({3: 30, 2: 20}), name="tens")
    pipeline.add_step(lambda x, y, tens: x.assign(y=y, ten=x.n.map(tens)), name="all")
    assert pipeline.run().get_output("all").to_numpy().tolist() == [[2, 2, 20], [3, 3, 30]]


@pytest.mark.parametrize("path", ["m.json", "m.parquet", "m/"])
def test_a_result_never_gives_the_output_of_a_later_run(tmp_path, path):
    pipeline = weir.Pipeline(folder=tmp_path, params={"n": 1})
    pipeline.add_sql("m", "SELECT ${n} AS n", product=path)
    pipeline.add_sql("after", "SELECT n FROM m")
    pipeline.add_step(lambda m: int(m.n[0]), name="held")
    first = pipeline.run()
    pipeline.run()
    assert first.get_output("after").n[0] == 1
    pipeline.params["n"] = 2
    assert pipeline.run().get_output("m").n[0] == 2
    for step in ("m", "after"):
        with pytest.raises(weir.WeirError, match="has been replaced or removed since this run"):
            first.get_output(step)
    assert first.get_output("held") == 1


@pytest.mark.parametrize("name", ["w.npy", "w.npy.gz"])
def test_an_array_is_stored_as_numpy_stores_it(pipeline, tmp_path, name):
    pipeline.add_step(lambda: np.eye(2), name="w", product=name)
    assert pipeline.run().get_output("w").tolist() == [[1, 0], [0, 1]]
    if name == "w.npy":
        assert np.load(tmp_path / name).tolist() == [[1, 0], [0, 1]]


def test_json_takes_the_keys_that_pandas_makes(pipeline):
    pipeline.add_step(
        lambda: {"counts": [{np.int64(7): np.int64(2), pd.Timestamp("2024-01-31"): 1}]},
        name="metrics",
        product="metrics.json",
    )
    assert pipeline.run().get_output("metrics") == {"counts": [{"7": 2, "2024-01-31T00:00:00": 1}]}


def test_a_table_that_is_pickled_unasked_is_pointed_out(tmp_path, capsys):
    for name in ("a.parqet", "b.pkl"):
        weir.io.write(pd.DataFrame({"n": [1]}), str(tmp_path / name), None, False)
    (notice,) = capsys.readouterr().err.splitlines()
    assert "a.parqet holds a pickle" in notice
