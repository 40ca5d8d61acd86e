import getpass
import json
import os
import pickle
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


def test_ports_share_a_cursor_and_refuse_misuse(anywhere):
    project = anywhere
    project.write(
        "scripts/ports.py",
        """
        import pandas as pd
        import pyarrow as pa
        from weir import BadPortTypeException, PortType, UnknownPortException

        def refusal(kind, action):
            try:
                action()
            except kind as error:
                return str(error)

        many, few = module.input("many"), module.input("few")
        first = many.read_chunk(port_type=PortType.pyarrow)
        assert isinstance(few.read_chunk(), pd.DataFrame) and few.read_chunk() is None
        second = next(many.chunks(port_type=PortType.pyarrow))
        rest = many.read(port_type=PortType.pyarrow)
        assert min(len(first), len(second), len(rest)) > 0
        assert list(many.chunks(PortType.pyarrow)) == [] and list(few.read().columns) == ["a"]

        rows = module.output("rows")
        for part in (first, second.to_pandas(), rest):
            rows.write(part)
        config = module.config()
        module.output("notes").write({
            "ports": [list(module.inputs()), list(module.outputs())],
            "config": [config.parameters, bool(config.run_id), config.user, __name__],
            "type": refusal(BadPortTypeException, many.read),
            "input": refusal(UnknownPortException, lambda: module.input("mnay")),
            "output": refusal(UnknownPortException, lambda: module.output("x")),
            "columns": refusal(Exception, lambda: rows.write(pa.table({"m": [1]}))),
        })
        """,
    )
    project.pipeline(
        """
        params: {year: 2024}
        steps:
          many: {sql: "SELECT range AS n FROM range(1500000)"}
          few: {sql: "SELECT 1 AS a"}
          ports:
            python: scripts/ports.py
            params: {name: x}
            outputs: {rows: {}, notes: {product: notes.json}}
          check:
            sql: |
              SELECT count(*) AS n, count(*) FILTER (n + 1 <> place) AS misplaced
              FROM (SELECT n, row_number() OVER () AS place FROM rows)
            inputs: {rows: ports.rows}
            product: check.csv
        """
    )
    project.run()
    assert project.read("check.csv") == "n,misplaced\n1500000,0\n"
    assert json.loads(project.read("notes.json")) == {
        "ports": [["many", "few"], ["rows", "notes"]],
        "config": [{"year": 2024, "name": "x"}, True, getpass.getuser(), "__main__"],
        "type": "input many was read as PortType.pyarrow, so it cannot be read as PortType.pandas",
        "input": "unknown input mnay; the step has many, few",
        "output": "unknown output x; the step has rows, notes",
        "columns": "output rows has the columns (n), and cannot take (m)",
    }


def test_a_script_may_have_a_standard_modules_name_and_pickle_a_table(project):
    project.write(
        "email.py",
        """
        import email.message
        import numpy as np
        import pyarrow as pa

        reused = np.zeros(1, int)
        for reused[0] in (1, 2):
            module.output().write(pa.table({"n": reused}))
        """,
    )
    project.pipeline("steps: {frame: {python: email.py, product: frame.pkl}}")
    project.run()
    assert pickle.loads((project / "frame.pkl").read_bytes()).n.tolist() == [1, 2]


def test_the_example_runs(project):
    shutil.copytree(ROOT / "examples/chunks", project.folder, dirs_exist_ok=True)
    project.run("--param", "readings=20000")
    counts = json.loads(project.read("out/counts.json"))
    assert counts["kept"] + counts["rejected"] == 20000
    assert len(project.read("out/rejected.csv").splitlines()) == counts["rejected"] + 1 > 1
    assert len(project.read("out/trends.csv").splitlines()) == 51


def peak_mebibytes(project, rows):
    """Of the largest process, be it the engine or Python."""
    with project.start("run", "--force", "--memory=64MiB", f"--param=rows={rows}") as process:
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, process.stderr.read()
    return usage.ru_maxrss / 1024


@pytest.mark.full
@pytest.mark.parametrize(
    "options", ["", ", partitioned: true", ", partition_by: [k]", ", side_effect: true"]
)
def test_chunks_keep_memory_flat_on_ten_times_the_budget(project, options):
    project.write(
        "relay.py",
        """
        total = 0
        for chunk in module.input("rows").chunks():
            total += len(chunk)
            for output in module.outputs().values():
                output.write(chunk)
        if not module.outputs():
            open("count.csv", "w").write(f"n\\n{total}\\n")
        """,
    )
    count = 'count: {sql: "SELECT count(text) AS n FROM relay", product: count.csv}'
    project.pipeline(
        f"""
        params: {{rows: 0}}
        steps:
          rows:
            sql: SELECT range % 2 AS k, repeat(range::VARCHAR, 30) AS text FROM range(${{rows}})
          relay: {{python: relay.py{options}}}
          {"" if "side_effect" in options else count}
        """
    )
    small = peak_mebibytes(project, 320_000)
    large = peak_mebibytes(project, 3_200_000)  # Of 210 bytes each.
    assert project.read("count.csv") == "n\n3200000\n"
    assert large < small + 64
