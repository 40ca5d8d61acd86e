"""What one step returns is what the next step, and the caller, get."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from weir._tables import to_arrow

import weir
from tests.python.api.scripts import run_script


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


def test_a_series_keeps_its_numbers_and_is_never_paired_by_a_guess(pipeline, tmp_path):
    pipeline.add_sql("rows", "SELECT range AS n FROM range(4)")
    pipeline.add_step(lambda rows: rows[rows.n > 1], name="x")
    pipeline.add_step(lambda rows: rows[rows.n > 1].n, name="y")
    pipeline.add_step(lambda rows: rows.n.groupby(np.array([3, 3, 1, 1])).sum(), name="sums")
    pipeline.add_step(lambda rows, y, sums: rows.assign(y=y, s=rows.n.map(sums)), name="kept")
    pipeline.add_step(lambda x, y: x.assign(y=y), name="paired")
    (tmp_path / "pair.py").write_text("module.input('y').read(), module.input('x').read()")
    pipeline.add_step("pair.py", name="script")
    kept = pipeline.run("kept").get_output("kept").fillna(-1)
    assert kept.to_numpy().tolist() == [[0, -1, -1], [1, -1, 5], [2, 2, -1], [3, 3, 1]]
    for step in ("paired", "script"):
        with pytest.raises(weir.WeirError, match="y has as many rows as the table x"):
            pipeline.run(step)
    pipeline.add_step(lambda rows: rows[rows.n > 1].n.reset_index(drop=True), "y", replace=True)
    assert pipeline.run("paired").get_output("paired").to_numpy().tolist() == [[2, 2], [3, 3]]


def test_an_index_that_cannot_be_row_numbers_is_kept():
    rows = pd.DataFrame({"n": [1, 2]})
    for labels in (np.array([0, 1], np.int32), np.array([-1, 0])):
        table = to_arrow(rows.groupby(labels).sum())
        assert table.to_pydict() == {"index": labels.tolist(), "n": [1, 2]}
    assert to_arrow(pd.concat({2013: rows}))["level_0"].to_pylist() == [2013, 2013]
    assert to_arrow(rows.groupby(rows.n.rename("k")).apply(pd.DataFrame.head)).num_columns == 2


def test_dropping_an_index_that_no_input_explains_is_pointed_out(project):
    steps = """
        import pandas as pd
        def years(rows): return pd.DataFrame.from_dict({2013: {"n": 5}}, orient="index")
        def last(rows): return rows.tail(1)
    """
    project.write("steps.py", steps)
    project.pipeline("""
        steps:
          rows: {sql: FROM range(9)}
          years: {python: steps.years, product: years.csv}
          last: {python: steps.last, product: last.csv}
    """)
    said = project.weir("run").stderr
    assert "step years: the frame's index (2013, ...)" in said
    assert said.count("rename_axis") == 1


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_sum_of_integers_divides_and_keeps_its_type(pipeline, library):
    def quarter(sums: library):
        return list(sums["s"] / 4)

    def same(sums: library):
        return sums

    pipeline.add_sql("sums", "SELECT sum(range) AS s FROM range(5)")
    pipeline.add_step(quarter)
    pipeline.add_step(same)
    result = pipeline.run()
    assert result.get_output(quarter) == [2.5]
    assert result.get_output(same, "pyarrow") == result.get_output("sums", "pyarrow")


def test_polars_gives_back_the_types_of_a_pickled_frame(pipeline):
    def same(pickled: pl.DataFrame):
        return pickled

    pipeline.add_sql("rows", "SELECT INTERVAL 1 MONTH AS wait")
    pipeline.add_step(lambda rows: rows, "pickled", product="rows.pkl")
    pipeline.add_step(same)
    result = pipeline.run()
    assert result.get_output(same, "pyarrow") == result.get_output("rows", "pyarrow")


@pytest.mark.parametrize("value", [{"x": [2]}, [{"x": 2}], {"x": 2}], ids=str)
def test_what_stands_in_for_a_query_is_a_table(pipeline, value):
    pipeline.add_sql("rows", "SELECT 1 AS x")
    pipeline.add_step(lambda rows: rows.assign(y=rows.x * 2), "twice")
    want = [{"x": 2, "y": 4}]
    assert pipeline.run(inputs={"rows": value}).get_output("twice").to_dict("records") == want
    with pipeline.serve("rows", "twice") as service:
        assert service(value).to_dict("records") == want
        with pytest.raises(weir.WeirError, match="input rows: expected a table"):
            service(2)


def test_a_scripts_cached_helpers_and_queried_variables_travel(project):
    script = """
        import functools, os, pandas as pd, weir

        BASE, LEAST = int(os.environ["BASE"]), int(os.environ["LEAST"])

        @functools.cache
        def total(n):
            return n + total(n - 1) if n else BASE

        def cached():
            return total(3)

        def queried():
            return len(pd.DataFrame({"n": [1, 2, 3]}).query("n >= @LEAST"))

        pipeline = weir.Pipeline()
        pipeline.add_step(cached, product="cached.json")
        pipeline.add_step(queried, product="queried.json")
        pipeline.add_step(lambda: total, "helper") >> pipeline.add_step(lambda f: f(1), "called")
        result = pipeline.run()
        print(*map(result.get_output, [cached, queried, "called"]))
    """
    assert run_script(project, script, BASE="0", LEAST="1") == "6 3 1\n"
    assert run_script(project, script, BASE="10", LEAST="3") == "16 1 11\n"


def test_no_internal_key_is_offered(project):
    project.pipeline("steps: {a: {python: steps.a, colour: red}}")
    message = project.error("run")
    assert "partition_by" in message
    assert "pickle" not in message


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
