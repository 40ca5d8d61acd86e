"""The conda package: the programs, what jobs are compiled against, and the Python package."""

import compileall
import json
import py_compile
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from tools.install.assemble import write_build_files
from tools.package.binaries import copy_relocated, needed_libraries
from tools.package.build import ROOT, VERSION, Build
from tools.package.environments import write_licenses

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def lay_out(build: Build, wheel: Path, prefix: Path) -> None:
    build.install_commands(prefix)
    shutil.copytree(build.prefix / "include", prefix / "include", copy_function=shutil.copyfile)
    subprocess.run(["chmod", "-R", "u+w", prefix], check=True)
    copy_relocated(build.prefix / "lib/libweir.a", prefix / "lib/libweir.a", build.toolchain)
    write_build_files(prefix, build.manifest, VERSION, toolchain="${prefix}", cxx="c++")
    write_licenses(build.header_packages(), prefix / "share/weir/licenses")

    site = prefix / f"lib/python{PYTHON}/site-packages"
    with zipfile.ZipFile(wheel) as files:
        files.extractall(site)
    by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
    compileall.compile_dir(site, stripdir=prefix, invalidation_mode=by_hash, quiet=1)


def requirements(build: Build) -> list[str]:
    toolchain = build.toolchain
    libraries = {f"lib{flag.removeprefix('-l')}.so" for flag in build.manifest["link_flags"]}
    for program in build.programs:
        libraries |= needed_libraries(program, toolchain)
    linked = {
        *filter(None, map(toolchain.owner, libraries)),
        toolchain.packages["libboost-headers"],
    }
    project = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]
    return sorted(
        {
            f"__glibc >={toolchain.packages['sysroot_linux-64'].version}",
            f"python {PYTHON}.*",
            *project["dependencies"],
            *(need for package in linked for need in package.requirements()),
        }
    )


def make_conda_package(build: Build, wheel: Path, work: Path, output: Path) -> Path:
    """Makes `output`/conda a channel that holds the package."""
    lay_out(build, wheel, work / "files")
    recipe = {
        "package": {"name": "weir", "version": VERSION},
        "source": {"path": "files", "use_gitignore": False},
        "build": {
            "string": "0",
            "script": 'cp -R bin include lib share "$PREFIX"',
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"run": requirements(build)},
        "about": {"summary": "A distributed, shuffle-oriented dataflow engine"},
    }
    (work / "recipe.yaml").write_text(json.dumps(recipe))
    command = ["rattler-build", "build", "--quiet", "--recipe=recipe.yaml", "--output-dir=channel"]
    command += ["--package-format=conda:3", "--no-include-recipe", "--test=skip"]
    subprocess.run(command, cwd=work, check=True)

    package = f"linux-64/weir-{VERSION}-0.conda"
    for name in [package, "linux-64/repodata.json", "noarch/repodata.json"]:
        (output / "conda" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(work / "channel" / name, output / "conda" / name)
    return output / "conda" / package
