"""What reruns a Python step, and what does not."""

import shutil

from tests.pipeline.project import Project


def install(folder, name, version, module, requires=""):
    shutil.rmtree(next(folder.glob(f"{name}-*"), folder / "none"), ignore_errors=True)
    info = folder / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
    (info / "RECORD").write_text(f"{module}.py,,\n")
    (folder / f"{module}.py").write_text("")


def test_code_packages_and_params_rerun_a_step_but_comments_do_not(project, tmp_path):
    packages = tmp_path / "packages"
    install(packages, "outer_kit", "1.0", "outer", "Requires-Dist: inner (>=1)\n")
    install(packages, "inner", "1.0", "inner")
    project.environment["PYTHONPATH"] = str(packages)
    project.write("lib/__init__.py", "")
    project.write("lib/sums.py", "from . import rates\n")
    project.write("lib/rates.py", "RATE = 1\n")
    steps = """
        import outer
        open("imports", "a").write("x")
        def rate(scale):
            from lib.sums import rates
            return rates.RATE * scale
        """
    project.write("steps.py", steps)
    project.write("script.py", "module.output().write(1)\n")
    project.pipeline(
        """
        params: {scale: 1}
        steps:
          rate: {python: steps.rate, product: rate.json}
          script: {python: script.py, product: script.json}
        """
    )
    assert project.run() == {"rate", "script"}

    project.write("steps.py", steps.replace("* scale", "*   scale  # Scaled.\n"))
    project.write("script.py", "# A comment.\nmodule.output().write(\n    1\n)\n")
    project.write("unused.py", "x = 1\n")
    imports = project.read("imports")
    assert project.run() == set()
    assert project.read("imports") == imports  # An up-to-date run imports nothing.

    project.write("lib/rates.py", "RATE = 2\n")
    assert "module lib.rates changed" in project.output("status")
    assert (project.run(), project.read("rate.json")) == ({"rate"}, "2\n")

    install(packages, "inner", "1.1", "inner")
    project.write("script.py", "module.output().write(2)\n")
    status = project.output("status")
    assert "package inner changed" in status and "script.py changed" in status
    assert "rate" in project.run("--param=scale=5")
    assert project.read("rate.json") == "10\n"

    moved = Project(shutil.move(project.folder, tmp_path / "moved"))
    moved.environment = project.environment
    assert moved.run("--param=scale=5") == set()


def test_a_changed_method_reruns_the_steps_that_take_the_object(project):
    make = """
        import rates
        class Model:
            def rate(self): return rates.RATE
        def make(): return Model()
        """
    project.write("make.py", make)
    project.write("rates.py", "RATE = 1\n")
    project.write("use.py", "def use(make): return make.rate()\n")
    project.pipeline(
        """
        steps:
          make: {python: make.make, product: model.pkl}
          use: {python: use.use, product: rate.json}
        """
    )
    project.run()
    project.write("rates.py", "RATE = 2\n")
    assert (project.run(), project.read("rate.json")) == ({"make", "use"}, "2\n")
    project.write("make.py", make + "# A comment.\n")
    assert project.run("--force", "make") == {"make"}
    assert project.run() == set()


def test_modules_behind_sys_path_or_a_library_count(project):
    project.write(
        "steps.py",
        """
        import sys
        from pathlib import Path

        HERE = Path(__file__).parent
        sys.path.insert(0, str(HERE / "src"))
        sys.path.append("../common")
        import near

        def seen():
            import far
            return [near.N, far.N]
        """,
    )
    project.write(
        "hidden.py", "import pkgutil\nmodule.output().write(pkgutil.resolve_name('plugin').N)"
    )
    modules = ("src/near.py", "../common/far.py", "plugin.py")
    for name in modules:
        project.write(name, "N = 1\n")
    project.pipeline(
        """
        steps:
          seen: {python: steps.seen, product: seen.json}
          hidden: {python: hidden.py, product: hidden.json}
        """
    )
    project.run("seen")
    assert project.run("seen") == set()
    for name, expected in zip(modules[:2], ("[2, 1]\n", "[2, 2]\n"), strict=True):
        project.write(name, "N = 2\n")
        assert (project.run("seen"), project.read("seen.json")) == ({"seen"}, expected)
    for number in (1, 2, 3):
        project.write("plugin.py", f"N = {number}\n")
        assert (project.run("hidden"), project.read("hidden.json")) == ({"hidden"}, f"{number}\n")
    assert project.run("hidden") == set()


def test_a_signature_that_changes_without_its_code_is_noticed(project):
    project.write(
        "steps.py",
        """
        import os
        def a(one): return one
        def b(two): return two
        chosen = globals()[os.environ["CHOICE"]]
        """,
    )
    project.pipeline(
        """
        params: {one: 1, two: 2}
        steps: {chosen: {python: steps.chosen, product: out.json}}
        """
    )
    project.run(env={"CHOICE": "a"})
    assert "run it again" in project.error("run", "--force", env={"CHOICE": "b"})
    project.run(env={"CHOICE": "b"})
    assert project.read("out.json") == "2\n"
