import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tools(pytestconfig):
    """The folder of environment.yml's programs."""
    command = [pytestconfig.rootpath / "dev", "tools", Path(__file__).with_name("environment.yml")]
    return Path(subprocess.check_output(command, text=True).strip()) / "bin"
