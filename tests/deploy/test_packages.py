"""Each package, installed in a clean place, where neither the checkout nor the toolchain is."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.cluster.namespace import Namespace
from tests.install.projects import TOTALS, check_word_count, run_example, sample

pytestmark = pytest.mark.full

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ["WEIR_TOOLCHAIN"])


@pytest.fixture
def elsewhere():
    """What to put before a command, so that it runs as on another machine."""
    machine = Namespace("mount")
    for folder in [ROOT, TOOLCHAIN]:
        machine.cover(folder)
    yield lambda folder: [*machine.prefix, f"--wd={folder}"]
    machine.close()


@pytest.fixture(scope="module")
def conda(packages, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("conda") / "weir"
    create = ["micromamba", "create", "--yes", "--quiet", f"--prefix={prefix}"]
    channels = ["--override-channels", f"--channel={packages}/conda", "--channel=conda-forge"]
    subprocess.run([*create, *channels, "weir", "cmake", "ninja", "pkg-config"], check=True)
    yield prefix
    shutil.rmtree(prefix)


def files_that_name_the_build(files):
    names = [bytes(ROOT), bytes(TOOLCHAIN)]
    contents = ((file, file.read_bytes()) for file in files if file.is_file())
    return [file for file, data in contents if any(name in data for name in names)]


def test_the_archive_runs_a_pipeline_from_any_folder(packages, elsewhere, tmp_path):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    prefix = next(tmp_path.iterdir()).rename(tmp_path / "moved here")
    run_example(prefix / "bin", tmp_path, elsewhere(tmp_path))

    assert files_that_name_the_build(prefix.rglob("*")) == []
    loaded = subprocess.check_output(["ldd", prefix / "bin/weir"], text=True)
    others = {line.split()[0] for line in loaded.splitlines() if str(prefix) not in line}
    glibc = ("linux-vdso", "/lib64/ld-", "libc.", "libm.", "libdl.", "libpthread.", "librt.")
    assert [name for name in others if not name.startswith((*glibc, "libresolv."))] == []
    assert b"\0/etc/ssl/certs/ca-certificates.crt\0" in (prefix / "lib/libcurl.so.4").read_bytes()
    for package in ["libarrow", "libgrpc", "openssl", "cpp-httplib"]:
        assert list((prefix / "share/licenses" / package).iterdir())
    shutil.rmtree(prefix)


def test_the_conda_package_runs_a_pipeline_and_python(conda, elsewhere, tmp_path):
    run_example(conda / "bin", tmp_path, elsewhere(tmp_path))
    script = "import weir; print(weir.sql('SELECT 6 * 7 AS n').n[0])"
    command = [*elsewhere(tmp_path), conda / "bin/python", "-c", script]
    assert subprocess.check_output(command, env={"PATH": os.defpath}) == b"42\n"
    script = "import pyarrow as pa, pyarrow.dataset\n"
    script += "print(len(pa.table({'a': [1, 1]}).group_by('a').aggregate([])))"
    assert subprocess.check_output([conda / "bin/python", "-c", script], env={}) == b"1\n"
    patterns = ["bin/weir*", "lib/libweir.a", "lib/*/[Ww]eir*", "lib/cmake/Weir/*"]
    assert files_that_name_the_build(f for p in patterns for f in conda.glob(p)) == []
    assert (conda / "share/bash-completion/completions/weir").exists()


@pytest.mark.parametrize(
    "script",
    [
        "c++ -O1 job.cc $(pkg-config --cflags --libs weir) -o job",
        "cmake -G Ninja -DCMAKE_PREFIX_PATH=$CONDA_PREFIX . && ninja",
    ],
    ids=["pkg-config", "cmake"],
)
def test_a_job_compiles_against_the_conda_package(conda, elsewhere, tmp_path, script):
    shutil.copyfile(ROOT / "examples/wordcount.cc", tmp_path / "job.cc")
    (tmp_path / "CMakeLists.txt").write_text(sample("cmake"))
    environment = {"PATH": f"{conda}/bin:{os.defpath}", "CONDA_PREFIX": str(conda)}
    subprocess.run([*elsewhere(tmp_path), "sh", "-c", script], env=environment, check=True)
    check_word_count([*elsewhere(tmp_path), tmp_path / "job"], tmp_path)


def test_a_program_gets_all_of_weirs_commands_from_the_conda_package(conda, elsewhere, tmp_path):
    (tmp_path / "mine.cc").write_text(
        "#include <weir/pipeline.h>\n"
        "int main(int argc, char** argv) { return weir::cli::Main(argc, argv); }\n"
    )
    script = "c++ mine.cc $(pkg-config --cflags --libs weir) -o mine && ./mine init && ./mine run"
    environment = {"PATH": f"{conda}/bin:{os.defpath}"}
    subprocess.run([*elsewhere(tmp_path), "sh", "-c", script], env=environment, check=True)
    assert (tmp_path / "out/totals.csv").read_text() == TOTALS


def test_the_wheel_holds_the_whole_python_package(packages, tmp_path):
    with zipfile.ZipFile(next(packages.glob("weir-*-py3-none-any.whl"))) as wheel:
        wheel.extractall(tmp_path)
    sources = {path.relative_to(ROOT / "python") for path in ROOT.glob("python/weir/**/*.py*")}
    assert {
        path for path in sources if path.suffix != ".pyc" and not (tmp_path / path).exists()
    } == set()
    script = "import weir.ledger; print(weir.__file__)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == f"{tmp_path}/weir/__init__.py\n"
    assert (tmp_path / "weir/py.typed").exists()
