import dataclasses
import datetime
import functools
import json
import threading
from pathlib import Path
from typing import Annotated

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import weir
from tests.python.api.test_tables import TABLE
from weir import WeirError


def numbers(pipeline, name="numbers", end=4, **keys):
    return pipeline.add_sql(name, f"SELECT n FROM range({end}) AS t(n)", **keys)


def files_of(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_steps_are_fed_by_name_by_arrows_and_by_connect(pipeline):
    def doubled(numbers):
        return numbers * 2

    def minus(left, right):
        return int(left["n"].sum() - right["n"].sum())

    source = numbers(pipeline)
    twice = pipeline.add_step(doubled)
    [twice, source] >> pipeline.add_step(minus) >> pipeline.add_step(lambda x: [x], "listed")
    pipeline.add_step(minus, "reverse")
    pipeline.connect(doubled, "reverse", param="right")
    pipeline.connect(source, "reverse")
    result = pipeline.run()
    assert result.get_output(doubled)["n"].tolist() == [0, 2, 4, 6]
    assert (result.get_output("listed"), result.get_output("reverse")) == ([6], -6)


def test_an_arrow_beats_the_step_that_a_parameter_is_named_after(pipeline):
    numbers(pipeline)
    numbers(pipeline, "few", 2) >> pipeline.add_step(lambda numbers: len(numbers), "size")
    assert pipeline.run().get_output("size") == 2


def test_products_are_written_once_and_read_back(pipeline, tmp_path):
    def train(numbers):
        return {"model": {1, 2}, "metrics": {"rows": len(numbers)}, "rows": numbers}

    numbers(pipeline)
    step = pipeline.add_step(
        train, product={"model": "m.pkl", "metrics": "m.json", "rows": "r.csv"}
    )
    assert "train" in pipeline.run().ran
    again = pipeline.run()
    assert "train" not in again.ran
    assert "train" in repr(again)
    assert json.loads((tmp_path / "m.json").read_text()) == {"rows": 4}
    assert again.get_output(step["model"]) == {1, 2}
    outputs = again.get_output(step, kind="polars")
    assert outputs["metrics"] == {"rows": 4}
    assert outputs["rows"]["n"].to_list() == [0, 1, 2, 3]
    assert "train" in pipeline.run(force=True).ran


def test_a_run_without_side_effects_writes_nothing(pipeline, tmp_path):
    sent = tmp_path / "sent"

    @weir.side_effect
    def notify(numbers):
        sent.write_text(str(len(numbers)))

    numbers(pipeline, product="n.csv")
    pipeline.add_step(notify)
    assert len(pipeline.run(include_side_effects=False).get_output("numbers")) == 4
    assert files_of(tmp_path) == []
    assert pipeline.run().get_output(notify) is None
    assert sent.read_text() == "4"


def test_a_step_with_no_product_runs_once_in_its_run(pipeline, tmp_path):
    def log():
        with (tmp_path / "log").open("a") as file:
            file.write("x")
        return 1

    pipeline.add_step(log)
    result = pipeline.run()
    assert (tmp_path / "log").read_text() == "x"
    assert result.get_output(log) == 1
    assert (tmp_path / "log").read_text() == "x"


@pytest.mark.parametrize(
    "other", [pd.DataFrame({"n": [10]}), lambda: pd.DataFrame({"n": [10]}), "SELECT 10 AS n"]
)
def test_a_swapped_step_leaves_the_products_alone(pipeline, tmp_path, other):
    source = numbers(pipeline)
    total = pipeline.add_sql("total", "SELECT max(n) AS n FROM numbers", product="total.csv")
    pipeline.run()
    assert pipeline.run(swap={source: other}).get_output(total)["n"].tolist() == [10]
    assert (tmp_path / "total.csv").read_text() == "n\n3\n"
    assert "total" not in pipeline.run().ran


def test_inputs_may_be_objects(pipeline):
    pipeline.add_input("factor")
    pipeline.add_step(lambda factor: factor * 2, "twice")
    assert pipeline.run(inputs={"factor": (1,)}).get_output("twice") == (1, 1)
    with pytest.raises(WeirError, match=r"factor.*pass one in `inputs`"):
        pipeline.run()


def test_parameters_stay_values(tmp_path):
    text = "'; ${env.HOME} $${x}"
    pipeline = weir.Pipeline(folder=tmp_path, params={"text": text, "to": Path("out")})
    pipeline.add_sql("quoted", "SELECT ${text} AS a", product="${to}/a.csv")
    pipeline.add_step(lambda text, own: [text, own], "both", params={"own": [text, 1e300, 2**70]})
    result = pipeline.run()
    assert result.get_output("quoted")["a"].tolist() == [text]
    assert result.get_output("both") == [text, [text, 1e300, 2**70]]
    assert (tmp_path / "out/a.csv").exists()


def test_a_yaml_pipeline_can_be_added_to_and_swapped(project):
    project.write("in.csv", "n\n1\n5\n")
    project.pipeline("""
        params: {least: 0}
        steps:
          rows: {read: in.csv}
          kept: {sql: "FROM rows WHERE n > ${least}", product: kept.csv}
    """)
    pipeline = weir.Pipeline.load(project / "pipeline.yaml", params={"least": 2})
    pipeline["kept"] >> pipeline.add_step(lambda rows: rows["n"].tolist(), "values")
    assert pipeline.run().get_output("values") == [5]
    assert "kept" not in project.run("--param=least=2")
    assert pipeline.run(swap={"rows": "SELECT 9 AS n"}).get_output("values") == [9]


def test_a_mistake_in_yaml_has_its_line(project):
    path = project.pipeline("steps:\n  one: {sql: SELECT 1}\n  two: {sql: FROM onr}\n")
    with pytest.raises(WeirError, match=r"pipeline.yaml:3: .*did you mean one"):
        weir.Pipeline.load(path).run()


def test_mistakes_in_building_are_named(pipeline):
    source = numbers(pipeline)
    with pytest.raises(WeirError, match="named numbers already"):
        numbers(pipeline)
    with pytest.raises(WeirError, match="needs name="):
        pipeline.add_step(lambda: 1)
    with pytest.raises(WeirError, match=r"params\.model is a object"):
        pipeline.add_step(len, params={"model": object()})
    with pytest.raises(WeirError, match="another pipeline"):
        numbers(weir.Pipeline()) >> source
    with pytest.raises(WeirError, match="did you mean numbers"):
        pipeline.run().get_output("nubmers")
    source >> pipeline.add_step(lambda: 1, "constant")
    with pytest.raises(WeirError, match="no parameter of constant is free"):
        pipeline.run()


def test_an_exception_has_the_steps_name_and_traceback(pipeline):
    def fragile():
        raise ValueError("no luck", threading.Lock())

    pipeline.add_step(fragile, "risky")
    with pytest.raises(WeirError, match=r"(?s)risky.*in fragile.*ValueError: \('no luck'"):
        pipeline.run()


def test_a_value_that_cannot_travel_is_explained(pipeline):
    lock = threading.Lock()
    pipeline.add_step(lambda: lock.locked(), "locked")
    with pytest.raises(WeirError, match=r"step locked: .*cannot be sent.*lock"):
        pipeline.run()


def test_a_local_function_keeps_its_contract_and_its_marks(pipeline):
    row = dataclasses.make_dataclass("Row", [("k", str)])

    @weir.transform(partition_by="k")
    def count(rows: Annotated[pa.Table, weir.cast(row)], scale):
        return pa.table({"k": rows["k"][:1], "size": [scale * len(rows)]})

    pipeline.add_sql("rows", "SELECT n % 2 AS k, n FROM range(5) AS t(n)")
    pipeline.add_step(functools.partial(count, scale=10))
    counts = pipeline.run().get_output("count")
    assert sorted(counts.itertuples(index=False)) == [("0", 30), ("1", 20)]


def test_local_serializers_travel_too(tmp_path):
    pipeline = weir.Pipeline(
        folder=tmp_path,
        serializer=weir.serializer(lambda obj, product: product.write_text(obj[::-1])),
        unserializer=weir.unserializer(lambda product: product.read_text()[::-1]),
    )
    pipeline.add_step(lambda: "abc", "word", product="a.x")
    pipeline.add_step(lambda word: word + "d", "longer", product="b.x")
    assert pipeline.run().get_output("longer") == "abcd"
    assert (tmp_path / "b.x").read_text() == "dcba"


def test_lazy_frames_of_one_step_are_one_job(pipeline, tmp_path):
    def split(numbers: pl.LazyFrame):
        def logged(frame):
            with (tmp_path / "log").open("a") as file:
                file.write("x")
            return frame

        shared = numbers.map_batches(logged, streamable=False).cache()
        return {"most": shared.max(), "total": shared.sum()}

    numbers(pipeline)
    pipeline.add_step(split, product={"most": "most.csv", "total": "total.csv"})
    assert [frame["n"][0] for frame in pipeline.run().get_output(split).values()] == [3, 6]
    assert (tmp_path / "log").read_text() == "x"


@pytest.mark.parametrize("library", [pd.DataFrame, pa.Table, pl.DataFrame])
@pytest.mark.parametrize("size", [3, 0])
def test_an_identity_step_changes_no_value(pipeline, library, size):
    def same(rows: library):
        return rows

    table = TABLE.drop_columns(["oslo", "nothing"]).slice(0, size)
    pipeline.add_input("rows") >> pipeline.add_step(same)
    back = pipeline.run(inputs={"rows": table}).get_output(same, "pyarrow")
    assert repr(back.to_pydict()) == repr(table.to_pydict())
    assert size == 0 or back.schema.types == table.schema.types


def test_sql_reads_files_and_frames(tmp_path):
    (tmp_path / "a.csv").write_text("id,day\n1,2024-01-31\n2,2024-02-01\n")
    names = pl.DataFrame({"id": [1, 2], "name": ["O'Neil", "b"]})
    rows = weir.sql(
        "SELECT name, big FROM read_csv(${file}) JOIN query USING (id), Other WHERE day < ${day}",
        params={"file": tmp_path / "a.csv", "day": datetime.date(2024, 2, 1)},
        query=names,
        other=pd.DataFrame({"big": pd.array([2**53 + 1, None], "Int64")}).head(1),
    )
    assert rows.to_dict("records") == [{"name": "O'Neil", "big": 2**53 + 1}]


def test_sql_moves_a_large_table_both_ways():
    table = pa.table({"n": range(300_000), "text": [f"row {n}" for n in range(300_000)]})
    assert weir.sql("FROM t ORDER BY n", t=table, kind="pyarrow").equals(table)


def test_a_wrong_query_is_explained():
    with pytest.raises(WeirError, match=r"^unknown table poeple; did you mean people"):
        weir.sql("FROM poeple", people={"name": ["a"]})
    with pytest.raises(WeirError, match="not 'polar'"):
        weir.sql("SELECT 1", kind="polar")
    with pytest.raises(WeirError, match="nmae"):
        weir.sql("SELECT nmae FROM people", people={"name": ["a"]})


def test_what_only_feeds_a_swapped_step_does_not_run(pipeline):
    pipeline.add_step(lambda: 1 / 0, "download")
    pipeline.add_read("missing", "missing.csv")
    pipeline.add_step(lambda download, missing: download, "rows")
    pipeline.add_step(lambda rows: rows + 1, "next")
    assert pipeline.run(inputs={"rows": 1}).get_output("next") == 2
    assert pipeline.run(swap={"rows": lambda: 2}).get_output("next") == 3


def test_a_foreign_pickle_is_read_only_by_a_step_that_asks(pipeline, tmp_path):
    weir.io.serializer_pickle({1, 2}, tmp_path / "model.pkl")
    pipeline.add_read("model", "model.pkl")
    pipeline.add_step(lambda model: [*model], "careful", product="a.json")
    asks = weir.io.unserializer_pickle
    pipeline.add_step(lambda model: [*model], "trusting", product="b.json", unserializer=asks)
    with pytest.raises(WeirError, match="did not write"):
        pipeline.run("careful")
    assert pipeline.run("trusting").get_output("trusting") == [1, 2]
