import pytest

from tests.ledger.server import Server


@pytest.fixture
def unstarted(tmp_path):
    server = Server(tmp_path / "root")
    yield server
    server.kill()


@pytest.fixture
def server(unstarted):
    return unstarted.start()
