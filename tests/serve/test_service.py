"""What is loaded, what runs for each request, and what never does."""

import csv
import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.serve.server import new_session

ORDER = {"id": 7, "zip": "99999", "cents": 10}


def test_requests_give_the_rows_of_the_batch_run(shop):
    shop.run()
    with (shop.folder / "orders.csv").open() as file:
        texts = list(csv.DictReader(file))
    response = shop.serve().post(
        json=texts, headers={"Accept": "application/vnd.apache.arrow.file"}
    )
    assert pa.ipc.open_file(response.content).read_all() == pq.read_table(
        shop.folder / "out/priced.parquet"
    )


def test_products_are_loaded_once(shop):
    shop.run()
    server = shop.serve()
    shutil.rmtree(shop.folder)
    assert server.ask(ORDER)[0]["total"] == 15


def test_a_product_must_be_there_and_up_to_date(shop):
    assert re.search(r"pipeline.yaml:6: .*out/rates.parquet.*run the pipeline", shop.refusal())
    assert sorted(os.listdir(shop.folder)) == ["orders.csv", "pipeline.yaml", "taxes.csv"]
    shop.run()
    shop.write("orders.csv", "id,zip,day,cents\n1,01234,2024-01-31,2.5\n")
    assert shop.serve().ask(ORDER)[0]["total"] == 15
    shop.write("taxes.csv", "zip,percent\n01234,0\n99999,100\n")
    assert re.search(r"step rates is out of date .*--allow-stale", shop.refusal())
    (shop.folder / "taxes.csv").unlink()
    assert "--allow-stale" in shop.refusal()
    assert shop.serve("--allow-stale").ask(ORDER)[0]["total"] == 15


def test_a_pipeline_must_say_what_to_serve(site):
    site.write("pipeline.yaml", "steps: {a: {sql: SELECT 1}}")
    assert "serve: {inputs:" in site.refusal()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (
            "{command: [cp, '${inputs.a}', '${product}'], product: b.csv}",
            "command steps need files",
        ),
        ("{sql: \"SELECT * FROM a, 'c.csv'\"}", "would read c.csv on each request"),
    ],
)
def test_a_step_that_needs_a_disk_is_refused(site, step, cause):
    site.write("a.csv", "x\n1\n")
    site.write("c.csv", "y\n1\n")
    site.write(
        "pipeline.yaml",
        f"steps:\n  a: {{read: a.csv}}\n  b: {step}\nserve: {{inputs: [a], outputs: [b]}}",
    )
    assert re.search(f"pipeline.yaml:3: step b .*{cause}", site.refusal())


def test_a_query_that_no_request_could_pass_is_refused(shop):
    shop.run()
    pipeline = shop.folder / "pipeline.yaml"
    pipeline.write_text(pipeline.read_text().replace("cents * rate", "cents * rat"))
    assert re.search(r"step priced: .*did you mean rate", shop.refusal())


def test_load_keeps_what_was_learnt_from_the_replaced_table(site):
    site.write("points.csv", "x\n1\n3\n")
    site.write(
        "pipeline.yaml",
        """
        steps:
          points: {read: points.csv}
          model: {sql: SELECT avg(x) AS mean FROM points, product: model.csv}
          scored: {sql: "SELECT x - mean AS score FROM points, model"}
        serve: {inputs: [points], outputs: [scored], load: [model]}
        """,
    )
    site.run()
    assert site.serve().ask({"x": 10}) == [{"score": 8}]


def test_python_steps_serve_with_the_model_that_they_trained(site):
    site.write("points.csv", "x\n1\n3\n")
    site.write(
        "steps.py",
        """
        import itertools

        calls = itertools.count()

        def features(points):
            return points.assign(x=points.x * 2, call=next(calls))

        def train(features):
            return {"mean": features.x.mean(), "kind": {"a set"}}

        def predict(features, train):
            return features.assign(score=features.x - train["mean"])
        """,
    )
    site.write(
        "pipeline.yaml",
        """
        steps:
          points: {read: points.csv}
          features: {python: steps.features, product: features.parquet}
          train: {python: steps.train, product: model.pkl}
          predict: {python: steps.predict}
        serve: {inputs: [points], outputs: [features, predict]}
        """,
    )
    site.run()
    server = site.serve()
    (site.folder / "model.pkl").unlink()
    for _ in range(2):
        answer = server.ask({"x": 10})
        assert answer["predict"] == [answer["features"][0] | {"score": 16}]


def test_a_python_step_may_answer_with_json_or_fail(site):
    site.write(
        "steps.py",
        """
        def halve(given):
            return {"half": 1 / int(given.n[0]), "big": 2**70}
        """,
    )
    site.write(
        "pipeline.yaml",
        """
        steps:
          given: {sql: SELECT 1 AS n}
          halve: {python: steps.halve}
        serve: {inputs: [given], outputs: [halve]}
        """,
    )
    server = site.serve()
    assert "ZeroDivisionError" in server.error(422, json={"n": 0})
    assert server.ask({"n": 2}) == {"half": 0.5, "big": 2**70}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_side_effect_runs_and_no_file_is_written(shop, tmp_path):
    pipeline = shop.folder / "pipeline.yaml"
    shop.run()
    notify = "  notify: {command: [touch, sent], inputs: [priced], side_effect: true}\nserve:"
    pipeline.write_text(pipeline.read_text().replace("serve:", notify))
    trace = tmp_path / "trace"
    server = shop.serve(under=["strace", "--follow-forks", "--trace=%file", "--output", trace])
    orders = [ORDER | {"id": id} for id in range(50_000)]  # Enough to be shuffled.
    assert [row["id"] for row in server.ask(orders)] == list(range(50_000))
    os.killpg(server.process.pid, signal.SIGTERM)
    server.process.wait()
    calls = trace.read_text()
    assert "rates.parquet" in calls
    assert calls.count("execve(") == 1
    assert not re.findall(r".*(?:O_WRONLY|O_RDWR|O_CREAT|mkdir|rename|unlink).*", calls)


def test_a_request_that_outgrows_the_memory_fails_alone(site):
    site.write(
        "pipeline.yaml",
        """
        steps:
          given: {sql: SELECT 1 AS n}
          numbers: {sql: SELECT range AS i FROM range(2000)}
          last:
            sql: SELECT count(DISTINCT (n * 2000 + i)::VARCHAR) AS kinds FROM given, numbers
        serve: {inputs: [given], outputs: [last]}
        """,
    )
    server = site.serve("--memory=16MiB", "--slots=1")
    for _ in range(2):
        assert "raise --memory" in server.error(422, json=[{"n": n} for n in range(2000)])
        assert server.ask([{"n": n} for n in range(50)]) == [{"kinds": 100_000}]


LOOKUP = """
    steps:
      given: {sql: SELECT 1::BIGINT AS id}
      users: {sql: "SELECT range AS id, range % 7 AS city FROM range(100000)"}
      found: {sql: SELECT * FROM given JOIN users USING (id)}
      cities: {sql: "SELECT city, sum(id)::BIGINT AS ids FROM found GROUP BY city"}
    serve: {inputs: [given], outputs: [cities]}
    """


def look_up(server, ids):
    with new_session() as session:
        for id in ids:
            assert session.post(server.url, json={"id": id}).json() == [{"city": id % 7, "ids": id}]


def test_concurrent_requests_get_their_own_answers(site):
    site.write("pipeline.yaml", LOOKUP)
    server = site.serve()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda first: look_up(server, range(first, 400, 8)), range(8)))


@pytest.mark.full
def test_memory_stays_flat(site):
    site.write("pipeline.yaml", LOOKUP)
    server = site.serve()

    def resident_kib():
        return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4

    look_up(server, range(3000))
    warm = resident_kib()
    look_up(server, range(20_000))
    assert resident_kib() - warm < 2048


CLOCK = """
    steps:
      given: {sql: SELECT 1 AS id}
      now: {sql: SELECT current_timestamp AS moment}
      later: {sql: SELECT moment FROM now}
      stamped: {sql: "SELECT id, moment FROM given, later"}
    serve: {inputs: [given], outputs: [stamped, later]%s}
    """


@pytest.mark.parametrize(("load", "moments"), [("", 3), (", load: [now]", 1)])
def test_a_query_of_the_clock_runs_for_each_request(site, load, moments):
    site.write("pipeline.yaml", CLOCK % load)
    server = site.serve()
    answers = [server.ask({"id": 1}) for _ in range(3)]
    assert len({answer["stamped"][0]["moment"] for answer in answers}) == moments
    assert all(each["stamped"][0]["moment"] == each["later"][0]["moment"] for each in answers)


@pytest.mark.parametrize(("load", "is_named"), [("", True), (", load: []", False)])
def test_a_table_in_the_place_of_a_model_is_pointed_out(site, load, is_named):
    site.write(
        "pipeline.yaml",
        f"""
        steps:
          points: {{sql: SELECT 1 AS x}}
          model: {{sql: SELECT avg(x) AS mean FROM points, product: model.csv}}
          scored: {{sql: "SELECT x - mean AS score FROM points, model"}}
        serve: {{inputs: [points], outputs: [scored]{load}}}
        """,
    )
    server = site.serve()
    assert server.ask({"x": 10}) == [{"score": 0}]
    assert ("model is computed again from each request" in server.stop()) == is_named
