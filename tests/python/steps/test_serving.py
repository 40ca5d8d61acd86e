from concurrent.futures import ThreadPoolExecutor

import requests

STEPS = """
    import os

    class Model:
        def __getstate__(self):
            return 3

        def __setstate__(self, slope):
            self.slope = slope
            open("loads", "a").write("x")

    def train():
        return Model()

    def predict(rows, train, offsets):
        if rows.x[0] == -1:
            raise ValueError("bad row")
        if rows.x[0] == -2:
            os.abort()
        offsets["n"] += 1  # On this call's own frame.
        return rows.assign(y=rows.x * train.slope + offsets.n[0])
    """


def test_a_served_step_keeps_its_model_and_outlives_faults(project):
    project.write("steps.py", STEPS)
    project.pipeline(
        """
        steps:
          rows: {sql: "SELECT 1::BIGINT AS x"}
          offsets: {sql: "SELECT 0 AS n", product: offsets.parquet}
          train: {python: steps.train, product: model.pkl}
          predict: {python: steps.predict}
        serve: {inputs: [rows], outputs: [predict]}
        """
    )
    project.run("train", "offsets")
    with project.start("serve", "--listen=127.0.0.1:0") as server:
        try:
            url = server.stdout.readline().split()[-1]

            def ask(x):
                with requests.Session() as session:
                    session.trust_env = False
                    return session.post(url, json=[{"x": x}], timeout=60)

            assert [ask(x).json() for x in range(4)] == [
                [{"x": x, "y": 3 * x + 1}] for x in range(4)
            ]
            assert "ValueError: bad row" in ask(-1).text
            assert (ask(1).json(), project.read("loads")) == ([{"x": 1, "y": 4}], "x")

            (project / "model.pkl").unlink()
            project.write("steps.py", "an edit that a running server does not see")
            assert "signal 6" in ask(-2).text
            with ThreadPoolExecutor(2) as threads:
                answers = [answer.json()[0]["y"] for answer in threads.map(ask, range(20))]
            assert answers == [3 * x + 1 for x in range(20)]
        finally:
            server.kill()
