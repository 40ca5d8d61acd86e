"""Prints 'N passed, N failed' over the test cases of one Bazel run and some pytest runs.

Usage: count_tests.py BAZEL_BUILD_EVENTS.json PYTEST_JUNIT.xml...

A target that did not build, or a test program that failed outside any case, is one failure.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from urllib.request import url2pathname
from xml.etree import ElementTree


def count_cases(junit: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(junit).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif case.find("skipped") is None and case.get("status") != "notrun":
            counts["passed"] += 1
    return counts


def count_bazel(build_events: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    succeeded = False
    for line in build_events.read_text().splitlines():
        event = json.loads(line)
        if result := event.get("testResult"):
            cases: Counter[str] = Counter()
            for output in result.get("testActionOutput", []):
                if output["name"] == "test.xml":
                    cases += count_cases(Path(url2pathname(output["uri"].removeprefix("file://"))))
            if result["status"] != "PASSED":
                cases["failed"] = max(cases["failed"], 1)
            counts += cases
        elif "completed" in event and not event["completed"].get("success"):
            counts["failed"] += 1
        elif "finished" in event:
            succeeded = event["finished"]["exitCode"]["name"] == "SUCCESS"
    if not succeeded:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    build_events, *junits = map(Path, sys.argv[1:])
    # A runner that wrote no report did not start.
    counts = count_bazel(build_events) if build_events.exists() else Counter(failed=1)
    for junit in junits:
        counts += count_cases(junit) if junit.exists() else Counter(failed=1)
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
