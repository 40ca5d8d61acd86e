import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.cluster.rig import Rig

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ["tests/cluster:puppet", "worker:weir-worker", "engine/cli:weir"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder with copies of the programs, which a build during the tests cannot disturb."""
    subprocess.run([ROOT / "dev", "bazel", "build", *PROGRAMS], check=True)
    folder = tmp_path_factory.mktemp("programs")
    for label in PROGRAMS:
        shutil.copy(ROOT / "bazel-bin" / label.replace(":", "/"), folder)
    return folder


@pytest.fixture
def rig(programs):
    """Ends each test by checking that no process, scratch file or staging folder is left."""
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="weir-rig-") as folder:
        rig = Rig(Path(folder).resolve(), programs)
        try:
            yield rig
            rig.check_nothing_is_left()
        finally:
            rig.close()


@pytest.fixture(params=["embedded", "workers"])
def anywhere(request, rig):
    if request.param == "workers":
        rig.add_workers(2)
    return rig


@pytest.fixture
def three(rig):
    rig.add_workers(3)
    return rig
