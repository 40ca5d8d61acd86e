import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.rig import Rig
from tests.pipeline.project import Project
from tests.sql.weir_cli import BIN
from tests.watch.browser import Browser

PROGRAMS = ["tests/cluster/puppet", "tests/watch/exhibit", "worker/weir-worker", "engine/cli/weir"]


@pytest.fixture(scope="package")
def chromium():
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.leave()


@pytest.fixture
def rig():
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="weir-rig-") as name:
        folder = Path(name).resolve()
        (folder / "bin").mkdir()
        for program in PROGRAMS:
            (folder / "bin" / Path(program).name).symlink_to(BIN / program)
        with closing(Rig(folder, folder / "bin")) as rig:
            yield rig


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
