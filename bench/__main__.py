"""Runs benchmark suites, prints their tables as Markdown and saves the figures as JSON."""

import argparse
import importlib
import json
import math
import pkgutil
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

from bench import suites
from bench.process import describe_machine
from bench.report import Report
from bench.settings import ENGINES, Settings
from bench.workspace import CACHE

# The names that --only accepts, and the function that runs the suite.
SUITES: dict[str, tuple[Sequence[str], Callable[[Settings], Report]]] = {
    name: (module.CASES, module.run)
    for _, name, _ in pkgutil.iter_modules(suites.__path__)
    for module in [importlib.import_module(f"{suites.__name__}.{name}")]
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    add("--only", action="append", default=[], metavar="NAME", help="run this case; repeatable")
    add("--engine", action="append", default=[], choices=ENGINES, help="likewise for engines")
    add("--scale", type=float, default=1.0, help="multiply the size of each job's input")
    add("--repeats", type=int, help="runs of each job (default: Spark 2, Weir 5)")
    add("--reuse-peers", action="store_true", help="take the peers' last stored results")
    add("--json", type=Path, default=CACHE / "results.json", help="default: %(default)s")
    arguments = parser.parse_args()

    arguments.suites = arguments.suites or list(SUITES)
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"unknown suite '{suite}'; choose from {', '.join(SUITES)}")
    cases = dict.fromkeys(case for suite in arguments.suites for case in SUITES[suite][0])
    for name in arguments.only:
        if name not in cases:
            parser.error(f"--only: unknown case '{name}'; choose from {', '.join(cases)}")
    if not 0.0001 <= arguments.scale < math.inf:
        parser.error("--scale must be at least 0.0001")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not arguments.json.parent.is_dir() and arguments.json.parent != CACHE:
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def run_suite(name: str, settings: Settings) -> Report:
    report = Report()
    with report.catching(name):
        report = SUITES[name][1](settings)
    return report


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(**{each.name: getattr(arguments, each.name) for each in fields(Settings)})
    # Unwinding stops the workers and removes scratch folders.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    CACHE.mkdir(parents=True, exist_ok=True)

    machine = describe_machine()
    print(f"{machine}; scale {settings.scale:g}.\n", flush=True)
    reports = {}
    for name in arguments.suites:
        if any(map(settings.includes, SUITES[name][0])):
            reports[name] = run_suite(name, settings)
            print(f"## {name}\n\n{reports[name].markdown()}\n", flush=True)

    suites = {name: {**each.figures, "failures": each.failures} for name, each in reports.items()}
    saved = {"version": 1, "machine": machine, "scale": settings.scale, "suites": suites}
    arguments.json.write_text(json.dumps(saved, indent=2) + "\n")
    print(f"bench: wrote {arguments.json}", file=sys.stderr)
    return 1 if any(report.failures for report in reports.values()) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
