import pytest

from tests.cluster.worker import Worker
from tests.pipeline.project import Project
from tests.sql.weir_cli import BIN


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "WEIR_SLOTS": "2"}
    return project


@pytest.fixture
def add_worker(project, tmp_path):
    """Starts a worker, which the project's later commands use."""
    workers = []

    def add(before=(), **variables):
        command = [*before, BIN / "worker/weir-worker", "--slots=1", "--memory=256MiB"]
        environment = {k: v for k, v in project.environment.items() if not k.startswith("WEIR_")}
        scratch = tmp_path / f"worker-{len(workers)}"
        workers.append(Worker(command, scratch, "127.0.0.1:0", environment | variables))
        project.environment.pop("WEIR_SLOTS", None)
        project.environment["WEIR_WORKERS"] = ",".join(worker.address for worker in workers)
        return workers[-1]

    yield add
    for worker in workers:
        worker.kill()


@pytest.fixture(params=["embedded", pytest.param("workers", marks=pytest.mark.full)])
def anywhere(request, project, add_worker):
    if request.param == "workers":
        add_worker()
        add_worker()
    return project
