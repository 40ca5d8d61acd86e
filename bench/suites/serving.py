"""A warm three-step pipeline that answers one row, from C++ and over HTTP."""

import json
import random
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from bench.process import BenchError, measure, progress, started
from bench.report import Report
from bench.settings import Settings
from bench.workspace import ROOT, binary, build, work_folder

CLIENTS = {"http": 1, "http_concurrent": 8}
CASES = ("cpp", *CLIENTS)
LATENCY = "//bench/serving:latency"
WEIR = "//engine/cli:weir"
USERS = 1_000_000
ORDERS = 500
CALLS = 50_000

# A request's body, and the score that it must get.
Sample = tuple[bytes, int]


def write_inputs(folder: Path) -> list[Sample]:
    shutil.copy(ROOT / "bench/serving/pipeline.yaml", folder)
    generator = random.Random(1)
    weights = generator.choices(range(1, 100), k=USERS)
    cities = [f"city {user % 1000}" for user in range(USERS)]
    users = {"user_id": range(USERS), "city": cities, "weight": weights}
    pq.write_table(pa.table(users), folder / "users.parquet")
    orders = []
    samples = []
    for _ in range(ORDERS):
        user, cents, quantity = (generator.randrange(1, most) for most in (USERS, 10_000, 9))
        orders.append({"user_id": user, "cents": cents, "quantity": quantity, "channel": "web"})
        samples.append((json.dumps(orders[-1]).encode(), cents * quantity * weights[user]))
    pq.write_table(pa.Table.from_pylist(orders), folder / "orders.parquet")
    return samples


def time_cpp(folder: Path, samples: list[Sample], calls: int) -> dict[str, float]:
    (figures,) = measure([binary(LATENCY), folder, str(calls)], watch_memory=False).json_lines()
    if figures.pop("total") != sum(samples[call % ORDERS][1] for call in range(calls)):
        raise BenchError("the scores are wrong")
    return figures


def converse(port: int | None, samples: list[Sample], calls: int) -> list[float]:
    """Each request's microseconds. An HTTP library would take longer than the server does."""
    times = []
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as reader:
        for call in range(calls):
            body, score = samples[call % ORDERS]
            start = time.perf_counter()
            client.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
            length = 0
            while line := reader.readline().strip():
                if line.startswith(b"Content-Length:"):
                    length = int(line.split()[1])
            answer = reader.read(length)
            times.append((time.perf_counter() - start) * 1e6)
            if b'"score":%d,' % score not in answer:
                raise BenchError(f"{body!r} was answered with {answer!r}")
    return times


def time_http(folder: Path, samples: list[Sample], calls: int, clients: int) -> dict[str, float]:
    command = [str(binary(WEIR)), "serve", str(folder), "--listen", "127.0.0.1:0"]
    with started(command, subprocess.PIPE) as server, ThreadPoolExecutor(clients) as pool:
        greeting = server.stdout.readline().split() if server.stdout else []
        if not greeting:
            raise BenchError("weir serve did not start")
        talk = partial(converse, urlsplit(greeting[-1]).port, samples)
        talk(ORDERS)
        start = time.perf_counter()
        each = list(pool.map(talk, [calls // clients] * clients))
        seconds = time.perf_counter() - start
    times = sorted(one for client in each for one in client)
    return {
        "median_us": times[len(times) // 2],
        "p99_us": times[len(times) * 99 // 100],
        "per_second": len(times) / seconds,
    }


def run(settings: Settings) -> Report:
    build(LATENCY, WEIR)
    return measure_cases(settings)


def measure_cases(settings: Settings) -> Report:
    calls = max(int(CALLS * settings.scale), 100)
    report = Report([f"{calls:,} requests of one row, joined with {USERS:,} loaded rows."])
    rows = []
    with work_folder() as folder:
        samples = write_inputs(folder)
        for case in filter(settings.includes, CASES):
            progress(f"serving {case}")
            with report.catching(case):
                figures = report.figures[case] = (
                    time_http(folder, samples, calls, CLIENTS[case])
                    if case in CLIENTS
                    else time_cpp(folder, samples, calls)
                )
                rows.append(
                    [
                        case,
                        str(CLIENTS.get(case, 1)),
                        f"{figures['median_us']:.0f}",
                        f"{figures['p99_us']:.0f}",
                        f"{figures['per_second']:.0f}" if "per_second" in figures else "",
                        f"{figures['grown_bytes'] / 1024:.0f}" if "grown_bytes" in figures else "",
                    ]
                )
    header = ["Case", "Clients", "Median µs", "99th µs", "Requests/s", "Memory grew, KiB"]
    report.add_table(header, rows)
    return report
