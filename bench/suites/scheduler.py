"""The scheduler alone, on a very large job."""

from bench.process import measure
from bench.report import Report
from bench.settings import Settings
from bench.workspace import binary, build

CASES = ("scale",)
BINARY = "//bench/scheduler:scale"


def run(settings: Settings) -> Report:
    build(BINARY)
    finished = measure([binary(BINARY)])
    return Report([f"```json\n{finished.stdout.strip()}\n```"], {"scale": finished.json_lines()})
