"""Other projects build jobs against Weir, and a fresh clone works."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.install.projects import check_word_count, run_example, sample

pytestmark = pytest.mark.full

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def project(tmp_path):
    if not shutil.which("c++", path=os.defpath):
        pytest.skip("this machine has no C++ compiler of its own")
    shutil.copyfile(ROOT / "examples/wordcount.cc", tmp_path / "job.cc")
    return tmp_path


def test_a_cmake_project_builds_a_job(prefix, tools, project):
    (project / "CMakeLists.txt").write_text(sample("cmake"))
    options = {"cwd": project, "env": {"PATH": f"{os.defpath}:{tools}"}, "check": True}
    subprocess.run([tools / "cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", "."], **options)
    subprocess.run([tools / "ninja"], **options)
    check_word_count([project / "job"], project)


def test_another_bazel_workspace_builds_a_job(prefix, project, tmp_path_factory):
    toolchain = Path(os.environ["WEIR_TOOLCHAIN"])
    workspace, build = sample("starlark").split("# BUILD.bazel")
    workspace += f'local_repository(name = "rules_cc", path = "{ROOT}/tools/offline/rules_cc")\n'
    (project / "WORKSPACE").write_text(workspace.replace("/opt/weir", str(prefix)))
    (project / "BUILD.bazel").write_text(build)
    command = [toolchain / "bin/bazel-real", f"--output_user_root={toolchain}/share/bazel"]
    command += ["--batch", f"--output_base={tmp_path_factory.mktemp('bazel')}", "build", ":job"]
    offline = f"--override_repository=rules_java_builtin={ROOT}/tools/offline/rules_java"
    environment = {"PATH": os.defpath, "HOME": str(project), "JAVA_HOME": os.environ["JAVA_HOME"]}
    subprocess.run(
        [*command, "--noenable_bzlmod", offline], cwd=project, env=environment, check=True
    )
    check_word_count([project / "bazel-bin/job"], project)


def test_a_clone_runs_an_example(tmp_path):
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    try:
        subprocess.run(["./dev", "weir", "run", "examples/delays"], cwd=clone, check=True)
        assert (clone / "examples/delays/out/delays.parquet").exists()
        subprocess.run(["./dev", "install", tmp_path / "weir"], cwd=clone, check=True)
    finally:
        subprocess.run(["./dev", "bazel", "clean", "--expunge"], cwd=clone, check=True)
    shutil.rmtree(clone)
    run_example(tmp_path / "weir/bin", tmp_path)
