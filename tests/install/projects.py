"""What a user does with an installed Weir. The projects' files are those of docs/install.md."""

import os
import subprocess
from pathlib import Path

from tests.docs.page import BLOCK

PAGE = (Path(__file__).resolve().parents[2] / "docs/install.md").read_text()
TOTALS = "city,sales,cents\nBergen,2,1560\nOslo,4,5245\n"


def sample(language):
    return next(block[3] for block in BLOCK.finditer(PAGE) if block[2] == language)


def check_word_count(command, folder):
    (folder / "input.txt").write_text("water over the weir\nthe weir holds\n\nthe end\n")
    subprocess.run([*command, folder / "input.txt", folder / "counts"], env={}, check=True)
    parts = (folder / "counts").glob("part*")
    lines = [line for part in parts for line in part.read_text().splitlines()]
    assert sorted(lines) == ["end\t1", "holds\t1", "over\t1", "the\t3", "water\t1", "weir\t2"]


def run_example(programs, folder, before=()):
    """Runs what `weir init` writes, embedded and then on two workers."""
    options = {"env": {"PATH": os.defpath, "HOME": str(folder)}, "cwd": folder, "text": True}

    def run_fresh(name, *flags):
        for words in [["init", name], ["run", name, *flags]]:
            subprocess.run([*before, programs / "weir", *words], check=True, **options)
        assert (folder / name / "out/totals.csv").read_text() == TOTALS

    run_fresh("embedded")
    command = [*before, programs / "weir-worker", "--listen=127.0.0.1:0", "--slots=1"]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, **options) for _ in range(2)]
    try:
        addresses = [worker.stdout.readline().split()[-1] for worker in workers]
        run_fresh("on_workers", "--workers", ",".join(addresses))
    finally:
        for worker in workers:
            worker.terminate()
            worker.communicate()
