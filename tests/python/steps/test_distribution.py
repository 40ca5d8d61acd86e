import csv
import os
import random
import sys
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq


def test_each_key_is_one_call_with_its_rows_in_order(anywhere):
    project = anywhere
    chance = random.Random(1)
    names = [None, "", "12345678", "a long name that no word can hold", *map(str, range(20))]
    rows = [(chance.choice(names), chance.choice([None, 0, 2**62])) for _ in range(2000)]
    rows += [("hot", 1)] * 400_000  # Several chunks.
    chance.shuffle(rows)
    expected = defaultdict(list)
    for place, key in enumerate(rows):
        expected[key].append(place)
    name, number = zip(*rows, strict=True)
    table = pa.table({"name": name, "number": number, "place": range(len(rows))})
    pq.write_table(table, project / "rows.parquet", row_group_size=100_000)
    project.write(
        "steps.py",
        """
        import weir

        @weir.transform(partition_by=["name", "number"])
        def summarize(rows, offset):
            assert rows.place.is_monotonic_increasing and rows.index[0] == 0
            return rows[:1].assign(total=rows.place.sum() + offset.n[0])
        """,
    )
    project.pipeline(
        """
        steps:
          rows: {read: rows.parquet}
          offset: {sql: SELECT 5 AS n}
          summarize: {python: steps.summarize, product: out.parquet}
        """
    )
    project.run()
    made = [tuple(row.values()) for row in pq.read_table(project / "out.parquet").to_pylist()]
    wanted = [(*key, places[0], sum(places) + 5) for key, places in expected.items()]
    assert sorted(made, key=lambda row: row[2]) == wanted


def test_parts_of_different_types_are_unified_or_named(project):
    project.write(
        "steps.py",
        """
        import pandas as pd

        def loose(rows):
            k = rows.k[0]
            if k == 3:
                return None
            if k == 4:
                return pd.DataFrame()
            frame = pd.DataFrame({"k": [k], "x": [[1], [2.5], [None]][k]})
            frame["s"] = [float("nan"), "text", None][k]
            return frame[frame.columns[::-1]] if k == 1 else frame

        def types(rows):
            return pd.DataFrame({"x": ["a" if rows.k[0] else 1]})

        def columns(rows):
            return pd.DataFrame({"a" if rows.k[0] else "b": [1]})

        def first(none):
            return none.iloc[[0]]
        """,
    )
    project.pipeline(
        """
        steps:
          rows: {sql: "SELECT range AS k FROM range(5)"}
          none: {sql: "SELECT * FROM rows WHERE k < 0"}
          loose: {python: steps.loose, partition_by: k}
          sorted: {sql: "SELECT k, x, s FROM loose ORDER BY k", product: sorted.csv}
          declared: {python: steps.first, partition_by: k, schema: {k: BIGINT}, product: none.csv}
          types: {python: steps.types, partition_by: k, product: types.csv}
          columns: {python: steps.columns, partition_by: k, product: columns.csv}
          misspelt: {python: steps.loose, partition_by: kk, product: misspelt.csv}
        """
    )
    project.run("sorted", "declared")
    assert project.read("sorted.csv") == "k,x,s\n0,1.0,\n1,2.5,text\n2,,\n"
    assert project.read("none.csv") == "k\n"
    assert "in one part and" in project.error("run", "types")
    assert "give all the same columns" in project.error("run", "columns")
    assert "unknown column kk" in project.error("run", "misspelt")


def test_a_dict_or_a_labelled_series_is_one_row(project):
    project.write(
        "steps.py",
        """
        import pandas as pd

        def summarize(rows):
            row = {"k": rows.k[0], "n": len(rows)}
            return pd.Series(row) if row["k"] else row
        """,
    )
    project.pipeline(
        """
        params: {rows: 5}
        steps:
          rows: {sql: "SELECT range % 2 AS k FROM range(${rows})"}
          summarize: {python: steps.summarize, partition_by: k}
          sorted: {sql: "SELECT * FROM summarize ORDER BY k", product: sorted.csv}
        """
    )
    project.run()
    assert project.read("sorted.csv") == "k,n\n0,3\n1,2\n"
    assert "input rows has no rows" in project.error("run", "--param=rows=0")


def test_a_wrong_guess_at_a_files_types_is_mended(project):
    project.write("ids.csv", "id\n" + "1\n" * 3_000_000 + "x\n" + "1\n" * 1_000_000)
    project.write(
        "steps.py",
        """
        import pyarrow as pa
        def same(ids: pa.Table): return ids
        def count(ids: pa.Table):
            open("calls", "a").write("x")
            return [str(ids.schema.types[0]), len(ids)]
        """,
    )
    project.pipeline(
        """
        steps:
          ids: {read: ids.csv}
          same: {python: steps.same, partitioned: true}
          top: {sql: "SELECT max(id) AS id, count(*) AS n FROM same", product: top.csv}
          count: {python: steps.count, product: count.json}
        """
    )
    project.run()
    assert project.read("top.csv") == "id,n\nx,4000001\n"
    assert (project.read("count.json"), project.read("calls")) == ('["string", 4000001]\n', "x")


def test_the_pipelines_files_travel_to_workers(project, add_worker):
    project.write("lib/shapes.py", "class Square:\n    def area(self): return 9\n")
    project.write("lib/plugins/one.py", "NAME = 'one'\n")
    project.write(
        "make.py",
        """
        import os
        def make():
            from lib import shapes
            assert not os.path.exists(__file__)
            return shapes.Square()
        """,
    )
    project.write("use.py", "def use(make): return make.area()\n")
    project.write(
        "load.py", "import importlib\ndef load(name): return importlib.import_module(name).NAME\n"
    )
    project.pipeline(
        """
        steps:
          make: {python: make.make, product: square.pkl}
          use: {python: use.use, product: area.json}
          load: {python: load.load, params: {name: lib.plugins.one}, product: name.txt}
        """
    )
    project.write("lib/__init__.py", "")
    hide = f'mount -t tmpfs none "{project.folder}" && exec "$@"'
    add_worker(before=["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh"])
    project.run()
    assert (project.read("area.json"), project.read("name.txt")) == ("9\n", "one")


def test_partitions_run_in_a_warm_child_of_each_executor(project, add_worker):
    workers = [add_worker(), add_worker()]
    project.write(
        "steps.py",
        """
        import os, time
        import pyarrow as pa

        def where(rows: pa.Table, meeting):
            open(f"{meeting}/{os.getpid()}", "w").close()
            while len(os.listdir(meeting)) < 2:
                time.sleep(0.01)
            worker = open(f"/proc/{os.getppid()}/stat").read().split()[3]
            return pa.table({"worker": [worker], "child": [os.getpid()]})
        """,
    )
    project.pipeline(
        """
        params: {meeting: none}
        steps:
          rows: {sql: "SELECT range AS k FROM range(300)"}
          where: {python: steps.where, partition_by: k, product: where.csv}
        """
    )
    (project / "meeting").mkdir()
    project.run(f"--param=meeting={project / 'meeting'}")
    places = list(csv.DictReader(project.read("where.csv").splitlines()))
    assert len(places) == 300
    assert {int(place["worker"]) for place in places} == {w.process.pid for w in workers}
    assert len({place["child"] for place in places}) == 2


def test_a_missing_package_or_interpreter_on_a_worker_is_named(project, add_worker, tmp_path):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    (packages / "rare.py").write_text("")
    programs = tmp_path / "bin"
    programs.mkdir()
    os.symlink(sys.executable, programs / "python-of-the-driver")
    project.write("steps.py", "import rare\ndef one(): return 1\n")
    project.pipeline("steps: {one: {python: steps.one, product: one.json}}")
    worker = add_worker()
    driver = {"PYTHONPATH": str(packages), "PATH": f"{programs}:{os.environ['PATH']}"}

    error = project.error("run", env=driver)
    assert (
        worker.address in error and "rare is neither a file of the pipeline nor a package" in error
    )
    error = project.error("run", "--python=python-of-the-driver", env=driver)
    assert worker.address in error and "interpreter python-of-the-driver: No such file" in error
