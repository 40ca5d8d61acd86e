"""Python programs of a project, run as their user would."""

import subprocess
import sys

from tests.cluster.waiting import PATIENCE


def start_script(project, text, **variables):
    return subprocess.Popen(
        [sys.executable, "-u", project.write("script.py", text)],
        cwd=project.folder,
        env=project.environment | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def run_script(project, text, **variables):
    with start_script(project, text, **variables) as script:
        try:
            output, _ = script.communicate(timeout=PATIENCE)
        finally:
            script.kill()
    assert script.returncode == 0
    return output
