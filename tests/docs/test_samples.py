"""Runs the samples of the README and of each page in docs/. page.py says how they are written."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.docs.page import parse
from tests.docs.shell import run_samples

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def link_checkout(folder):
    """Makes `folder` stand for the checkout's root, so that no sample writes to the real one."""
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    for name in {path.split("/")[0] for path in tracked} - {"examples"} | {"bazel-bin"}:
        (folder / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "examples", folder / "examples")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, prefix, tmp_path, tmp_path_factory):
    if page.parent == ROOT:
        link_checkout(tmp_path)
    environment = {name: value for name, value in os.environ.items() if name[:5] != "WEIR_"} | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "PYTHONPATH": str(ROOT / "python"),
    }
    run_samples(parse(page.read_text()), tmp_path, tmp_path_factory.mktemp("private"), environment)
