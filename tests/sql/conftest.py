from contextlib import ExitStack

import pytest

from tests.cluster.worker import Worker
from tests.sql.weir_cli import BIN, Weir


@pytest.fixture
def weir(tmp_path):
    return Weir(tmp_path)


@pytest.fixture
def workers(weir, tmp_path_factory):
    """The flag that names two real workers, which share `weir`'s credentials."""
    command = [BIN / "worker/weir-worker", "--slots=2", "--memory=256MiB"]
    addresses = []
    with ExitStack() as cleanup:
        for _ in range(2):
            worker = Worker(command, tmp_path_factory.mktemp("w"), "127.0.0.1:0", weir.environment)
            cleanup.callback(worker.kill)
            addresses.append(worker.address)
        yield f"--workers={','.join(addresses)}"
