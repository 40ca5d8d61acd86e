"""Builds programs outside the checkout, against what `./dev install` leaves."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.install.projects import check_word_count

ROOT = Path(__file__).resolve().parents[2]


def pkg_config(prefix, *options):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    return subprocess.check_output(["pkg-config", *options, "weir"], env=environment, text=True)


def compile_program(prefix, source, folder, compiler="pinned", flags=("-O2",)):
    if compiler == "pinned":
        cxx = pkg_config(prefix, "--variable=cxx").strip()
    elif not (cxx := shutil.which("c++", path=os.defpath)):
        pytest.skip("this machine has no C++ compiler of its own")
    shutil.copyfile(source, folder / "job.cc")
    command = [
        cxx,
        *flags,
        "job.cc",
        *pkg_config(prefix, "--cflags", "--libs").split(),
        "-o",
        "job",
    ]
    subprocess.run(command, check=True, cwd=folder, env={"PATH": os.defpath})
    return folder / "job"


def run_with_no_environment(*command):
    return subprocess.run(command, env={}, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_headers_stay_in_one_folder(prefix):
    assert os.listdir(prefix / "include") == ["weir"]


@pytest.mark.parametrize("program", ["weir", "weir-worker"])
def test_programs_find_their_libraries(prefix, program):
    assert os.access(prefix / "bin" / program, os.X_OK)
    assert "not found" not in run_with_no_environment("/usr/bin/ldd", prefix / "bin" / program)


@pytest.mark.parametrize("compiler", ["pinned", "system"])
def test_word_count_compiles_and_runs(prefix, tmp_path, compiler):
    job = compile_program(prefix, ROOT / "examples/wordcount.cc", tmp_path, compiler)
    check_word_count([job], tmp_path)


def test_mistakes_in_a_job_are_explained(prefix):
    cxx = pkg_config(prefix, "--variable=cxx").strip()
    verify = ["-fsyntax-only", "-ferror-limit=0"]
    verify += ["-Xclang", "-verify", "-Xclang", "-verify-ignore-unexpected"]
    source = Path(__file__).with_name("job_mistakes.cc")
    subprocess.run([cxx, *verify, *pkg_config(prefix, "--cflags").split(), source], check=True)


def test_serde_is_usable_without_the_engine(prefix, tmp_path):
    program = compile_program(prefix, Path(__file__).with_name("serde_alone.cc"), tmp_path)
    assert run_with_no_environment(program) == "round trip: ok\n"
    assert "grpc" not in run_with_no_environment("/usr/bin/ldd", program)


def test_both_compilers_give_every_shape_the_same_bytes(prefix, tmp_path):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    source = ROOT / "tests/serde/every_shape.cc"
    pinned, system = (
        run_with_no_environment(compile_program(prefix, source, tmp_path, compiler, ["-I."]))
        for compiler in ("pinned", "system")
    )
    assert pinned == system
    assert len(pinned.split()) == 4
