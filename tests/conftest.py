import subprocess

import pytest


@pytest.fixture(scope="session")
def prefix(tmp_path_factory, pytestconfig):
    """The folder of an installed Weir."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run([pytestconfig.rootpath / "dev", "install", folder], check=True)
    return folder
