import time

PATIENCE = 40


def eventually(condition):
    """Polls `condition` until it gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {PATIENCE} s"
        time.sleep(0.005)
    return result
