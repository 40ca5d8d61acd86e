"""Usage: python -m tools.package FOLDER, as ./dev package runs it."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from flit_core import buildapi  # type: ignore[import-untyped]

from tools.package.archive import make_archive
from tools.package.build import ROOT, Build
from tools.package.conda import make_conda_package


def make_wheel(output: Path) -> Path:
    with contextlib.chdir(ROOT / "python"):
        wheel = output / str(buildapi.build_wheel(str(output)))
    wheel.chmod(0o644)
    return wheel


def main() -> None:
    os.umask(0o022)  # Whoever installs the files must be able to read them.
    output = Path(sys.argv[1]).resolve()
    output.mkdir(parents=True, exist_ok=True)
    build = Build()
    with tempfile.TemporaryDirectory() as work:
        wheel = make_wheel(output)
        print(wheel)
        print(make_conda_package(build, wheel, Path(work), output))
        print(make_archive(build, Path(work), output))


if __name__ == "__main__":
    main()
