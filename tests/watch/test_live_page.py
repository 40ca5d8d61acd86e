"""--ui, in a browser and over plain HTTP."""

import http.client
import json
import re
import socket
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.job import Gate
from tests.cluster.waiting import eventually
from tests.watch.exhibit import exhibit


def address_of(job):
    return eventually(lambda: re.search(r"watch this run at http://(\S+)\n", job.errors()))[1]


def get(address, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_it_follows_a_run_to_its_end(rig, browser):
    maps, pause = Gate(), Gate()
    steps = "cue=map cache=1 reduce count ask=pause print"
    job = rig.start(steps, "--ui", "127.0.0.1:0", map=maps, pause=pause)
    maps.wait(2)
    browser.open(f"http://{address_of(job)}")
    browser.await_texts("#stage-graph .is-running b", ["Stage 1"])
    assert browser.texts("#stage-graph .is-waiting b") == ["Stage 2", "Stage 3"]
    assert len(browser.texts("#timeline .is-running")) == 2
    stage = browser.open_stage(1)

    maps.open()
    pause.wait()
    browser.await_texts("#stage-graph .is-done b", ["Stage 1", "Stage 2", "Stage 3"])
    assert browser.driver.title == "puppet: running"
    assert browser.rows(stage)[0][1] == "20,000"
    assert re.fullmatch(r"(\d+) of \1 partitions", browser.rows("#caches")[0][3])

    pause.open()
    job.check()
    browser.await_texts("header .pill", ["done"])
    assert len(browser.texts("#stage-graph .is-done b")) == 4
    origins = browser.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert set(origins) == {f"http://{address_of(job)}/run.json"}


def test_it_shows_a_lost_worker_and_then_a_lost_driver(rig, browser):
    doomed, _ = rig.add_workers(2)
    maps = Gate()
    job = rig.start("cue=map reduce print", "--ui=127.0.0.1:0", map=maps)
    maps.wait(2)
    browser.open(f"http://{address_of(job)}")
    doomed.kill()
    browser.await_texts(".worker:has(.is-lost) b", [doomed.address])
    assert f"lost worker {doomed.address}" in browser.find(".failure").text
    assert len(browser.texts("rect.is-lost")) == 1
    job.process.kill()
    browser.await_texts("header .pill", ["out of reach"])
    assert len(browser.texts(".stage")) == 2


def test_a_token_guards_the_run(rig, browser):
    rig.environment["WEIR_UI_TOKEN"] = "open-sesame"
    job = rig.start("count ask=pause", "--ui=127.0.0.1:0", pause=(pause := Gate()))
    pause.wait()
    address = address_of(job)
    assert get(address, "/run.json")[0] == 401
    assert get(address, "/run.json", Authorization="Bearer open")[0] == 401
    status, body = get(address, "/run.json", Authorization="Bearer open-sesame")
    assert (status, json.loads(body)["run"]["program"]) == (200, "puppet")
    assert "puppet" not in get(address, "/")[1]
    assert "open-sesame" not in job.errors() + body

    browser.open(f"http://{address}")
    eventually(browser.find("#token").is_displayed)
    browser.find("#token").send_keys("wrong\n")
    browser.await_texts("#login-note", ["That is not the token."])
    browser.find("#token").clear()
    browser.find("#token").send_keys("open-sesame\n")
    browser.await_texts("h1", ["puppet"])


def test_without_a_token_it_answers_only_its_own_page_on_loopback(rig):
    job = rig.start("ask=pause", "--ui=127.0.0.1:0", pause=Gate())
    address = address_of(job)
    assert get(address, "/run.json")[0] == 200
    assert get(address, "/run.json", Host="elsewhere.invalid")[0] == 403
    assert get(address, "/run.json", Origin="http://elsewhere.invalid")[0] == 403
    assert get(address, "/run.json", method="POST")[0] == 405
    assert get(address, "/other")[0] == 404


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("--ui=0.0.0.0:0", 1, "needs a token.*WEIR_UI_TOKEN"),
        ("--ui=4040", 2, '--ui: "4040" is not HOST:PORT'),
        ("--report=missing/run.html", 1, "--report: cannot create missing/run.html"),
        ("--report=bin", 1, "--report: cannot create bin"),
    ],
)
def test_a_bad_flag_is_refused_before_any_work(rig, flag, status, message):
    assert re.search(message, exhibit(rig, flag, "tasks", 1, "out", status=status))
    assert not (rig.folder / "out").exists()


def test_a_chosen_port_must_be_free(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        errors = exhibit(rig, f"--ui={address}", "skew", 1, status=1)
    assert f"--ui: cannot listen on {address}" in errors


def test_drivers_with_a_bare_flag_each_get_a_port_on_loopback(rig):
    first, second = (address_of(rig.start("ask=pause", "--ui", pause=Gate())) for _ in range(2))
    assert first != second
    assert first.startswith("127.0.0.1:") and second.startswith("127.0.0.1:")


def test_an_unwatched_driver_opens_no_port_and_no_pipe(rig):
    job = rig.start("cue=map count", "--report=", map=(maps := Gate()))
    executor = maps.wait().pid
    files = {str(path.readlink()) for path in Path(f"/proc/{job.process.pid}/fd").iterdir()}
    sockets = Path("/proc/net/tcp").read_text().splitlines()[1:]
    assert not files & {f"socket:[{line.split()[9]}]" for line in sockets}
    assert Path(f"/proc/{executor}/fd/2").readlink().name == "errors"
