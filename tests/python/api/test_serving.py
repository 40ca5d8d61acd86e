"""Python steps that answer requests: called from Python, and under `weir serve`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

import weir
from tests.python.api.scripts import run_script
from tests.serve.server import Site
from weir import WeirError


def test_the_example_serves_what_its_batch_run_gave(project, pytestconfig):
    made = shutil.ignore_patterns("out", ".weir")
    example = pytestconfig.rootpath / "examples/model"
    shutil.copytree(example, project.folder, ignore=made, dirs_exist_ok=True)
    assert "'rows': 1600" in run_script(project, project.read("predict.py"))
    flats = pd.read_parquet(project / "out/flats.parquet").head(3)
    quotes = pd.read_csv(project / "out/quotes.csv").head(3).to_dict("records")

    service = weir.Pipeline.load(project / "pipeline.yaml").serve()
    assert service(flats).to_dict("records") == quotes
    with closing(Site(project.folder)) as site:
        server = site.serve()
        assert server.ask(flats.to_dict("records")) == quotes
        assert server.ask_arrow(pa.Table.from_pandas(flats)).to_pylist() == quotes


def test_a_model_is_loaded_once_and_nothing_is_written(pipeline, tmp_path):
    pipeline.add_sql("rows", "SELECT 10 AS x")
    pipeline.add_step(lambda rows: {"bias": (int(rows["x"].sum()),)}, "model", product="m.pkl")
    pipeline.add_step(lambda rows, model: rows + model["bias"][0], "predict", product="p.csv")
    pipeline.add_step(lambda predict: (tmp_path / "sent").touch(), "send", side_effect=True)
    with pytest.raises(WeirError, match="run the pipeline first"):
        pipeline.serve("rows", "predict")
    pipeline.run("model")
    service = pipeline.serve("rows", ["predict", "model"], load="model")
    (tmp_path / "m.pkl").unlink()

    def ask(x):
        answer = service(rows=pd.DataFrame({"x": [x]}))
        return answer["predict"]["x"][0], answer["model"]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, range(20))) == [(x + 10, {"bias": (10,)}) for x in range(20)]
    assert [path.name for path in tmp_path.iterdir()] == [".weir"]


def test_a_service_outlives_a_bad_call(pipeline):
    pipeline.add_input("number") >> pipeline.add_step(lambda x: 1 / x, "inverse")
    with pipeline.serve(outputs="inverse") as service:
        with pytest.raises(WeirError, match=r"(?s)inverse.*ZeroDivisionError"):
            service(0)
        with pytest.raises(WeirError, match="the service takes number"):
            service(nubmer=1)
        assert service(4) == 0.25
    with pytest.raises(WeirError, match="closed"):
        service(4)


def test_weir_serve_returns_a_steps_dict_and_reports_its_exception(tmp_path):
    with closing(Site(tmp_path / "site")) as site:
        site.write("steps.py", "def share(rows): return {'share': 1 / int(rows['n'].sum())}")
        site.write(
            "pipeline.yaml",
            """
            steps:
              rows: {sql: SELECT 1 AS n}
              share: {python: steps.share}
            serve: {inputs: [rows], outputs: [share]}
            """,
        )
        server = site.serve()
        assert "ZeroDivisionError" in server.error(422, json={"n": 0})
        assert server.ask({"n": 4}) == {"share": 0.25}
