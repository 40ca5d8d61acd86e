import datetime
import http.server
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from tests.ledger.server import PATIENCE, WORKER_ENVIRONMENT, ok
from tests.sql.weir_cli import ROOT
from weir import ledger


def run(server, function, **settings):
    return ledger.map(function, "job", "in.jsonl", "out.jsonl", url=server.url, **settings)


@contextmanager
def losing_first_answers(server):
    """A proxy that passes each request on, but answers only when it comes a second time."""
    seen = set()

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = server.call(self.command, self.path, data=body)
            if (self.path, body) not in seen:
                seen.add((self.path, body))
                return
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_the_example(server):
    (server / "reviews.csv").write_bytes((ROOT / "examples/ledger/reviews.csv").read_bytes())
    script = ROOT / "examples/ledger/tag.py"
    environment = WORKER_ENVIRONMENT | {"WEIR_LEDGER_URL": server.url}
    workers = [subprocess.Popen([sys.executable, script], env=environment) for _ in range(2)]
    assert [worker.wait(PATIENCE) for worker in workers] == [0, 0]
    assert [(row["id"], row["mood"]) for row in server.lines("tagged.jsonl")] == [
        ("001", "glad"),
        ("002", "cross"),
        ("003", "glad"),
    ]
    assert len(script.read_text().splitlines()) <= 10


def test_workers_that_start_at_once_share_one_job(server):
    server.numbers(2000)
    with ThreadPoolExecutor(5) as pool:
        reports = list(pool.map(lambda _: run(server, dict, batch_size=50), range(5)))
    assert {(report.is_complete, report.received) for report in reports} == {(True, 2000)}
    assert sorted(server.written()) == list(range(2000))


def test_it_waits_for_a_dead_workers_lease_and_shows_progress(server, capsys):
    server.job(10, lease_seconds=0.3)
    ok(server.serve(4))
    report = ledger.map(dict, "job", url=server.url, progress=True)
    assert report.received == 10
    assert "10/10" in capsys.readouterr().err


def test_a_slow_worker_keeps_its_lease(server):
    server.numbers(1)

    def slow(record):
        end = time.monotonic() + 1
        while time.monotonic() < end:
            assert ok(server.serve()) == []
        return record

    assert run(server, slow, lease_seconds=0.6).received == 1


@pytest.mark.parametrize("batched", [False, True])
def test_an_exception_fails_only_its_record(server, batched):
    server.numbers(10)

    def invert(record):
        return {"n": record["n"], "inverse": np.float32(1 / (record["n"] - 6))}

    function = (lambda records: map(invert, records)) if batched else invert
    with pytest.raises(ledger.RecordsFailed, match="id 6: ZeroDivisionError") as raised:
        run(server, function, batched=batched)
    assert (raised.value.report.received, raised.value.report.failed) == (9, 1)
    assert run(server, dict, check=False).failed == 1
    assert run(server, dict, if_exists="repair").failed == 0
    assert sorted(server.written()) == list(range(10))


def test_a_broken_function_or_an_interrupt_gives_the_batch_back(server):
    server.numbers(1000)

    def interrupted(record):
        raise KeyboardInterrupt

    for function, error in [
        (lambda record: record["typo"], KeyError),
        (interrupted, KeyboardInterrupt),
        (lambda record: {1, 2}, TypeError),
    ]:
        with pytest.raises(error):
            run(server, function, attempts=1)
        assert server.report("waiting", "failed") == (1000, 0)


def test_a_result_that_cannot_be_stored_fails_only_its_record(server, capsys):
    (server / "in.csv").write_text("A title\n\nn,word\n" + "".join(f"{n},a\n" for n in range(6)))
    odd = {2: {"day": {1}}, 3: pd.Series({"day": 1}), 5: {"other": 1}}

    def date(row):
        return odd.get(int(row["n"]), {"day": datetime.date(2024, 1, 31)})

    with pytest.raises(
        ledger.RecordsFailed, match=r"(?s)id 2: .*set.*id 3: .*Series.*id 5: .*other"
    ):
        ledger.map(date, "job", "in.csv", "out.csv", url=server.url)
    assert (server / "out.csv").read_text() == "day\n" + "2024-01-31\n" * 3
    assert "the lines above it are skipped" in capsys.readouterr().err


def test_columns_in_place_of_results_and_unknown_settings_are_refused(server):
    server.numbers(2)
    for columns in (dict, pd.DataFrame):
        with pytest.raises(TypeError, match="return a list"):
            run(server, lambda _, make=columns: make({"a": [1, 2], "b": [3, 4]}), batched=True)
    with pytest.raises(TypeError, match="no setting clean_start"):
        run(server, dict, clean_start=True)
    assert server.report("waiting") == (2,)


def test_many_bad_records_do_not_keep_a_job_from_ending(server):
    server.numbers(300)

    def picky(record):
        return {"n": [record["n"]][record["n"] < 150]}

    assert run(server, picky, check=False).failed == 150
    with pytest.raises(ledger.RecordsFailed, match="150 of 300"):
        run(server, picky, if_exists="repair")


def test_an_interrupt_keeps_finished_results_and_replacing_repeats_none(server):
    server.numbers(5)

    def interrupted(record):
        if record["n"] == 3:
            raise KeyboardInterrupt
        return record

    with pytest.raises(KeyboardInterrupt):
        run(server, interrupted)
    assert server.report("received", "waiting") == (3, 2)
    with ledger.Client(server.url) as client, pytest.raises(ledger.LedgerError, match="an input"):
        client.job("job").write([{"n": "note"}])
    run(server, dict, if_exists="replace")
    assert server.written() == [0, 1, 2, 3, 4]


def test_csv_to_csv_keeps_numbers_as_numbers(server):
    text = 'n,zip,word\n1000,007,"a,b"\n,1.10,é\n'
    (server / "in.csv").write_text(text)
    ledger.map(dict, "job", "in.csv", "out.csv", url=server.url)
    assert (server / "out.csv").read_text() == text


def test_lost_answers_neither_lose_nor_repeat_anything(server):
    server.numbers(10)
    with losing_first_answers(server) as url, ledger.Client(url) as client:
        report = ledger.map(
            dict, "job", "in.jsonl", "out.jsonl", client=client, batch_size=3, attempts=1
        )
        log = client.start("log", output="log.jsonl")
        log.write([{"n": 1}])
        log.write([{"n": 1}])
    assert report.received == 10
    assert server.written() == list(range(10))
    assert server.written("log.jsonl") == [1, 1]


def test_results_that_are_too_large_for_one_request_go_in_several(unstarted):
    server = unstarted.start("--max-request=8KiB")
    server.numbers(40)
    run(server, lambda record: record | {"text": "x" * 1000}, omitted_are_done=True)
    assert server.written() == list(range(40))


def test_errors_are_exceptions(server):
    with pytest.raises(ledger.LedgerError, match="No such file") as raised:
        run(server, dict)
    assert raised.value.status == 400
    with ledger.Client(server.url, patience=0.1) as client:
        with pytest.raises(ledger.LedgerError, match="nobody has started the job other"):
            ledger.map(dict, "other", client=client)
        with pytest.raises(ledger.LedgerError, match="no job other"):
            client.job("other").take()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ledger.Unreachable, match="timed out"):
            ledger.Client(url, timeout=0.05, patience=0.1).jobs()


def test_the_client_needs_only_the_standard_library():
    subprocess.run(
        [sys.executable, "-S", "-c", "import weir.ledger"], env=WORKER_ENVIRONMENT, check=True
    )
