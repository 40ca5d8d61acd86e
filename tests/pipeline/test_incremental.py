"""What reruns, what does not, and what `weir status` says of it."""

import os
import re
import shutil

import pytest

from tests.pipeline.project import Project

SALES = "store,cents\na,100\nb,250\na,700\n"
PIPELINE = """
    params: {least: 0}
    steps:
      sales: {read: sales.csv}
      totals:
        sql: SELECT store, sum(cents) AS total FROM sales WHERE cents >= ${least}
          GROUP BY store ORDER BY store
        product: out/totals.csv
      best: {sql: SELECT max(total) AS most FROM totals, product: out/best.csv}
      other: {sql: SELECT 1 AS one, product: out/other.parquet}
    """
ALL = {"sales", "totals", "best", "other"}


@pytest.fixture
def ran(project):
    """A project that is up to date."""
    project.write("sales.csv", SALES)
    project.pipeline(PIPELINE)
    assert project.run() == ALL
    return project


def status(project, *words):
    rows = [re.split(" {2,}", line) for line in project.output("status", *words).splitlines()[1:]]
    return {row[0]: ": ".join(row[1:]) for row in rows}


def edit(project, old, new):
    text = project.read("pipeline.yaml")
    assert old in text
    project.write("pipeline.yaml", text.replace(old, new))


def test_a_comment_a_touch_and_a_copy_rerun_nothing(ran):
    edit(ran, "steps:", "# A remark.\nsteps:")
    (ran / "sales.csv").touch()
    (ran / "out/totals.csv").touch()
    ran.write("out/best.csv", ran.read("out/best.csv"))
    assert status(ran)["totals"] == "up to date"
    assert ran.run() == set()


def test_an_edit_that_keeps_size_and_time_is_noticed(ran):
    before = (ran / "sales.csv").stat()
    ran.write("sales.csv", SALES.replace("700", "900"))
    os.utime(ran / "sales.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert status(ran) == {
        "sales": "out of date: totals needs it",
        "totals": "out of date: sales.csv changed in step sales",
        "best": "out of date: totals is out of date",
        "other": "up to date",
    }
    assert ran.run() == {"sales", "totals", "best"}
    assert ran.read("out/best.csv") == "most\n1000\n"


def test_an_equal_result_spares_the_steps_below(ran):
    assert status(ran, "--param", "least=50")["totals"] == "out of date: the query changed"
    assert ran.run("--param", "least=50") == {"sales", "totals"}
    assert ran.run("--param", "least=200") == {"sales", "totals", "best"}


def test_equal_bytes_with_other_types_are_a_change(project):
    steps = {"b": {"sql": "SELECT typeof(x) AS kind FROM a", "product": "b.csv"}}
    for kind in ("INTEGER", "VARCHAR"):
        steps["a"] = {"sql": f"SELECT 1::{kind} AS x", "product": "a.csv"}
        project.pipeline({"steps": steps})
        assert project.run() == {"a", "b"}
        assert project.read("b.csv") == f"kind\n{kind}\n"


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        ("product: {path: out/best.csv, delim: ';'}", "the serializer changed"),
        ("product: out/best.csv, checks: {min_rows: 1}", "the checks changed"),
        ("product: out/best.csv, schema: {most: DOUBLE}, schema_mode: cast", "the schema changed"),
        ("product: out/top.csv", "out/top.csv is missing"),
    ],
)
def test_each_part_of_a_definition_counts(ran, new, reason):
    edit(ran, "product: out/best.csv", new)
    assert status(ran)["best"] == f"out of date: {reason}"
    assert ran.run() == {"best"}


def test_a_missing_product_is_made_again(ran):
    (ran / "out/totals.csv").unlink()
    assert ran.run() == {"sales", "totals"}


def test_names_choose_steps_and_force_only_them(ran):
    assert ran.run("best", "--force") == {"best"}
    assert ran.run("--force") == ALL
    ran.write("sales.csv", SALES + "c,5000\n")
    assert ran.run("other") == set()
    assert ran.run("totals") == {"sales", "totals"}
    assert status(ran)["best"] == "out of date: out/totals.csv changed"
    assert "did you mean totals" in ran.error("run", "totls")


def test_an_edited_product_stops_all_work_until_forced(ran):
    ran.write("out/totals.csv", "store,total\nmine,1\n")
    (ran / "out/other.parquet").unlink()
    assert status(ran)["totals"].startswith("blocked: out/totals.csv was edited")
    for words in ([], ["best"], ["best", "--force"]):
        assert "--force totals" in ran.error("run", *words)
    assert ran.read("out/totals.csv") == "store,total\nmine,1\n"
    assert not (ran / "out/other.parquet").exists()
    assert ran.run("other") == {"other"}
    assert ran.run("totals", "--force") == {"sales", "totals"}
    assert ran.run() == set()


def test_a_foreign_file_needs_force_and_a_foreign_folder_stays(project):
    project.pipeline("steps: {a: {sql: SELECT 1 AS x, product: a.csv}}")
    project.write("a.csv/mine.txt", "mine")
    assert "is a folder that Weir did not write" in project.error("run", "--force")
    shutil.rmtree(project / "a.csv")
    project.write("a.csv", "mine").chmod(0o600)
    assert "a.csv was not written by Weir" in project.error("run")
    assert project.read("a.csv") == "mine"
    assert project.run("--force") == {"a"}
    assert (project / "a.csv").stat().st_mode & 0o777 == 0o600
    (project / "a.csv").unlink()
    project.write("a.csv/mine.txt", "mine")
    assert "is a folder that Weir did not write" in project.error("run", "--force")
    project.output("clean", "--force")
    assert project.read("a.csv/mine.txt") == "mine"


def test_state_is_kept_for_each_path(project):
    project.pipeline("""
        params: {n: 1}
        steps: {a: {sql: "SELECT ${n} AS n", product: "out/${n}.csv"}}
        """)
    assert [project.run("--param", f"n={n}") for n in (1, 2, 1, 2)] == [{"a"}, {"a"}, set(), set()]


def test_a_moved_or_copied_project_is_up_to_date(ran, tmp_path):
    copy = Project(shutil.copytree(ran.folder, tmp_path / "elsewhere/copy"))
    moved = Project(ran.folder.rename(tmp_path / "moved"))
    assert copy.run() == moved.run() == set()
    assert moved.run("moved/pipeline.yaml", cwd=tmp_path) == set()


def test_paths_outside_the_project_may_move_with_it_or_stay(tmp_path):
    project = Project(tmp_path / "one/project")
    project.write("../in.csv", SALES)
    steps = {
        "beside": {"sql": "FROM '../in.csv'", "product": "../beside.csv"},
        "fixed": {"sql": "SELECT 1", "product": str(tmp_path / "fixed.csv")},
    }
    project.pipeline({"steps": steps})
    assert project.run() == {"beside", "fixed"}
    (tmp_path / "deep").mkdir()
    (tmp_path / "one").rename(tmp_path / "deep/two")
    assert Project(tmp_path / "deep/two/project").run() == set()


def test_a_glob_notices_new_renamed_and_removed_files(project):
    project.write("in/a.csv", SALES)
    project.pipeline("steps: {n: {sql: SELECT count(*) FROM 'in/*.csv', product: n.csv}}")
    assert project.run() == {"n"}
    project.write("in/notes.txt", "not an input")
    assert project.run() == set()
    project.write("in/b.csv", SALES)
    assert project.run() == {"n"}
    (project / "in/b.csv").rename(project / "in/c.csv")
    assert project.run() == {"n"}
    (project / "in/c.csv").unlink()
    assert project.run() == {"n"}
    (project / "in/a.csv").unlink()
    assert status(project)["n"] == "out of date: no file matches in/*.csv"


@pytest.mark.parametrize("place", [0, 8 << 20, (20 << 20) - 1])
def test_one_byte_of_a_large_file_counts(project, place):
    project.pipeline("steps: {a: {command: [wc, -c, big], stdout: true, product: a.txt}}")
    with open(project / "big", "wb") as file:
        file.truncate(20 << 20)
        assert project.run() == {"a"}
        os.pwrite(file.fileno(), b"x", place)
    assert project.run() == {"a"}


def test_a_file_that_changes_under_a_step_reruns_it(project):
    project.write("in.txt", "old\n")
    script = "echo new >in.txt; cat in.txt; echo old >in.txt"
    project.pipeline({"steps": {"a": {"command": script, "stdout": True, "product": "a.txt"}}})
    assert project.run() == {"a"}
    assert status(project)["a"] == "out of date: the file in.txt changed during the last run"


def test_a_step_that_reads_the_clock_always_runs(project):
    project.pipeline("""
        steps:
          clock: {sql: SELECT now() AS t}
          late: {sql: SELECT year(t) > 2000 AS late FROM clock, product: late.csv}
          copy: {sql: FROM late, product: copy.csv}
        """)
    assert project.run() == {"clock", "late", "copy"}
    assert project.run() == {"clock", "late"}


def test_a_folder_of_parts_is_one_product(project):
    project.pipeline("""
        params: {rows: 6}
        steps:
          parts:
            sql: SELECT range AS n, range % 2 AS odd FROM range(${rows})
            product: {path: out/parts/, partition_by: [odd]}
          total: {sql: SELECT sum(n) AS total FROM parts, product: total.csv}
        """)
    (project / "out/parts").mkdir(parents=True)
    assert project.run() == {"parts", "total"}
    assert project.run("parts", "--force") == {"parts"}
    assert project.run("--param", "rows=1") == {"parts", "total"}
    assert not (project / "out/parts/odd=1").exists()
    project.write("out/parts/.notes", "mine")
    assert "out/parts/ was edited" in project.error("run")
    assert "kept out/parts/" in project.output("clean", "--force")
    assert project.read("out/parts/.notes") == "mine"


def test_a_failed_check_commits_none_of_the_products(project):
    project.pipeline("""
        params: {row: 1}
        steps:
          two:
            command: printf 'x\\n1\\n%s\\n' ${row} | tee ${product.a} >${product.b}
            outputs: {a: {product: a.csv}, b: {product: b.csv, checks: {unique: [x]}}}
        """)
    assert project.run("--param", "row=2") == {"two"}
    assert "unique" in project.error("run")
    assert project.read("a.csv") == project.read("b.csv") == "x\n1\n2\n"
    assert project.run("--param", "row=2") == set()


def test_clean_removes_only_what_weir_wrote(ran):
    ran.write("out/notes.txt", "mine")
    ran.write("out/best.csv", "edited")
    assert ran.output("clean", "other") == "removed out/other.parquet\n"
    ran.write("out/other.parquet", "foreign")
    assert ran.output("clean").splitlines() == [
        "removed out/totals.csv",
        "kept out/best.csv: it was edited after Weir wrote it; remove it with --force",
        "kept out/other.parquet: Weir did not write it",
    ]
    ran.output("clean", "--force")
    assert sorted(os.listdir(ran / "out")) == ["notes.txt", "other.parquet"]
    assert os.listdir(ran / ".weir/records") == []


def test_a_later_format_is_refused_and_damage_loses_nothing(ran):
    (record,) = (p for p in (ran / ".weir/records").iterdir() if "key out/best" in p.read_text())
    text = record.read_text()
    record.write_text(text.replace("weir-state 1", "weir-state 2"))
    for words in (["run"], ["run", "--force"], ["status"], ["clean"]):
        assert "format version 2" in ran.error(*words)
    record.write_text(text[: len(text) // 2])
    ran.write(".weir/digests", b"\xff" * 100)
    assert "out/best.csv was not written by Weir" in ran.error("run")
    assert ran.run("best", "--force") == {"best"}


def test_state_holds_no_value_from_the_environment(project):
    project.pipeline("steps: {a: {sql: 'SELECT length(${env.SECRET}) AS n', product: a.csv}}")
    assert project.run(env={"SECRET": "hunter2"}) == {"a"}
    assert not any(b"hunter2" in (project / name).read_bytes() for name in project.files())
    assert project.run(env={"SECRET": "hunter3"}) == {"a"}


def test_a_program_that_a_step_makes_is_judged_once_it_is_made(project):
    project.pipeline("""
        params: {word: one}
        steps:
          script: {command: [echo, echo, "${word}"], stdout: true, product: say.sh}
          say: {command: [sh, say.sh], inputs: [script], stdout: true, product: said.txt}
        """)
    for word in ("one", "two"):
        assert project.run("--param", f"word={word}") == {"script", "say"}
        assert project.run("--param", f"word={word}") == set()
        assert project.read("said.txt") == f"{word}\n"


def test_an_output_with_no_product_stays_in_step_with_one_that_has(project):
    project.write(
        "steps.py",
        """
        import random
        import pyarrow as pa

        def draw():
            table = pa.table({"n": [random.getrandbits(60)]})
            return {"kept": table, "loose": table}
        """,
    )
    project.pipeline("""
        steps:
          draw: {python: steps.draw, outputs: {kept: {product: kept.csv}, loose: {}}}
          a: {sql: FROM t, inputs: {t: draw.kept}, product: a.csv}
          b: {sql: FROM t, inputs: {t: draw.loose}, product: b.csv}
          c: {sql: FROM t, inputs: {t: draw.loose}, product: c.csv}
        """)
    project.run()
    assert project.run() == set()
    (project / "a.csv").unlink()
    assert project.run() == {"a"}
    (project / "b.csv").unlink()
    assert status(project)["draw"] == "out of date: b needs draw.loose, which has no product"
    assert project.run() == {"draw", "a", "b", "c"}
    assert len({project.read(f"{name}.csv") for name in ("kept", "a", "b", "c")}) == 1


def test_a_link_at_a_products_path_stays(project):
    project.pipeline("steps: {a: {sql: SELECT 1 AS x, product: a.csv}}")
    (project / "a.csv").symlink_to("disk/real.csv")
    for _ in range(2):
        assert [project.run(), project.run()] == [{"a"}, set()]
        assert project.read("disk/real.csv") == "x\n1\n"
        project.output("clean")
        assert (project / "a.csv").is_symlink()
