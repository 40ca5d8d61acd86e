import shutil
import subprocess
from pathlib import Path

import pytest

from tests.deploy.control_plane import ControlPlane, Release
from tests.deploy.image import DEV, Image
from tests.deploy.node import Node


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([DEV, "package", folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def image(packages, tmp_path_factory):
    image = Image(tmp_path_factory.mktemp("image"), packages, "--add", "tqdm")
    yield image
    image.remove()


@pytest.fixture(scope="session")
def tools():
    command = [DEV, "tools", Path(__file__).with_name("environment.yml")]
    return Path(subprocess.check_output(command, text=True).strip())


@pytest.fixture(scope="module")
def plane(tools, tmp_path_factory):
    plane = ControlPlane(tools, tmp_path_factory.mktemp("plane"))
    try:
        plane.start()
        yield plane
    finally:
        plane.stop()


@pytest.fixture
def release(plane):
    return Release(plane)


@pytest.fixture
def node(image, release, tmp_path):
    node = Node(release, image, tmp_path)
    yield node
    node.stop()
