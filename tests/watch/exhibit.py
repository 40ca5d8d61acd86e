"""Runs exhibit.cc."""

import json
import subprocess

from tests.cluster.waiting import PATIENCE


def exhibit(rig, *words, status=0):
    """Runs it on the rig's workers, if there are any, and returns its standard error."""
    addresses = ",".join(worker.address for worker in rig.workers)
    place = f"--workers={addresses}" if addresses else "--slots=2"
    done = subprocess.run(
        [rig.programs / "exhibit", place, *map(str, words)],
        cwd=rig.folder,
        env=rig.environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def page_of(rig, *words, **options):
    exhibit(rig, "--report=run.html", *words, **options)
    return rig.folder / "run.html"


def report_of(rig, *words, **options):
    exhibit(rig, "--report=run.json", *words, **options)
    return json.loads((rig.folder / "run.json").read_text())
