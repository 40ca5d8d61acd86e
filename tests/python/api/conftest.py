import os

import pytest

import weir
from tests.pipeline.project import Project
from tests.sql.weir_cli import WEIR


@pytest.fixture(autouse=True)
def configured(monkeypatch):
    """The tests share one warm session, of the `weir` that was just built."""
    for name in [name for name in os.environ if name.startswith("WEIR_")]:
        monkeypatch.delenv(name)
    weir.configure(binary=WEIR)
    yield
    weir.configure()


@pytest.fixture
def pipeline(tmp_path):
    return weir.Pipeline(folder=tmp_path)


@pytest.fixture
def project(tmp_path, pytestconfig):
    project = Project(tmp_path / "project")
    project.environment |= {"WEIR_BINARY": str(WEIR)}
    project.environment |= {"PYTHONPATH": str(pytestconfig.rootpath / "python")}
    return project
