from tests.sql.conftest import weir, workers

__all__ = ["weir", "workers"]
