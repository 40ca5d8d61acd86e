import pytest

from tests.sql.conftest import weir, workers  # noqa: F401


@pytest.fixture
def put(tmp_path):
    """Writes text or bytes to a file in the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
