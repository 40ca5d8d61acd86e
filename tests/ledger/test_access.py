import os
import subprocess
import threading

import pytest
import requests

from tests.ledger.server import MASTER, Wire, ids, ok, refusal, weir
from weir import ledger

ANN, BOB = "ann-0123456789abcdef", "bob-0123456789abcdef"


def bearer(token):
    return {"headers": {"Authorization": f"Bearer {token}"}}


@pytest.fixture
def shared(unstarted):
    """Has two users, and Ann's job."""
    (unstarted / "users.txt").write_text(f"# name token\nann {ANN}\r\n\nbob\t{BOB}\n")
    server = unstarted.start("--users", unstarted / "users.txt", env={"WEIR_MASTER_TOKEN": MASTER})
    server.numbers(5, "ann/in.jsonl")
    ok(server.scramble(token="for-helpers", **bearer(ANN)))
    return server


def test_a_job_is_its_owners(shared):
    for stranger in ({}, {"token": BOB}, bearer(BOB), {"token": "guess"}):
        for route in ("/report", "/failures", "/delete", "/clean", "/purge"):
            refusal(shared.get(route, **stranger), 403)
        refusal(shared.serve(**stranger), 403)
        refusal(shared.scramble(clean_start=True, **stranger), 403)
    refusal(shared.scramble("new"), 403)
    refusal(shared.get("/jobs"), 403)
    refusal(shared.scramble(clean_start=True, token="for-helpers"), 403)
    assert ok(shared.get("/jobs", token=BOB)) == []
    assert ok(shared.get("/health"))["Number of jobs"] == 0
    shared.restart()
    for id, token in enumerate([ANN, MASTER, "for-helpers"]):
        assert ids(ok(shared.serve(1, token=token))) == [id]
    with_password = Wire(shared.url.replace("//", f"//ann:{ANN}@"))
    answer = requests.get(f"{with_password.url}/report?job_name=job", timeout=60)
    assert ok(answer)["owner"] == "ann"
    status = ("ledger", "status", "--url", shared.url)
    assert "--token-file" in weir(*status).stderr
    assert "running" in weir(*status, env={"WEIR_LEDGER_TOKEN": ANN}).stdout


def test_a_user_cannot_name_anothers_files(shared):
    (shared / "bob/link.jsonl").symlink_to("../ann/in.jsonl")
    for path in ["../ann/in.jsonl", str(shared / "ann/in.jsonl"), "link.jsonl"]:
        assert "outside the folder bob" in refusal(shared.scramble("b", path, token=BOB), 400)
        answer = shared.scramble("b", None, path, mode="write", token=BOB)
        assert "outside the folder bob" in refusal(answer, 400)


def test_no_job_can_name_the_ledgers_own_files(shared):
    (shared / "state").symlink_to(".weir-ledger")
    os.link(shared / "users.txt", shared / "copy.txt")
    (shared / ".env").write_text("KEY=1\n")
    names = {"reader_name": "text", "token": MASTER}
    for path in [".weir-ledger/ledger.sqlite", "state/lock", "users.txt", "copy.txt", ".env"]:
        assert "no job may use" in refusal(shared.scramble("b", path, None, **names), 400)
    for path in ["state/new.jsonl", ".weir-ledger/new.jsonl", ".hidden/new.jsonl"]:
        assert "no job may use" in refusal(shared.scramble("b", None, path, token=MASTER), 400)
    assert not list(shared.root.rglob("new.jsonl"))


def test_links_inside_the_root_work_and_a_pipe_is_refused(server):
    (server / "data").mkdir()
    server.numbers(2, "data/in.jsonl")
    (server / "link").symlink_to("data")
    os.mkfifo(server / "pipe.jsonl")
    assert "not a regular file" in refusal(server.scramble(input="pipe.jsonl"), 400)
    ok(server.scramble(input="link/in.jsonl", output="link/out.jsonl"))
    server.drain()
    assert server.written("data/out.jsonl") == [0, 1]


def test_a_link_that_changes_meanwhile_leads_nowhere(server, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "in.jsonl").write_text('"secret"\n')
    (server / "real").mkdir()
    server.numbers(1, "real/in.jsonl")
    (server / "folder").symlink_to("real")
    done = threading.Event()

    def swap():
        while not done.is_set():
            for target in ("../outside", "real"):
                (server / "next").symlink_to(target)
                (server / "next").rename(server / "folder")

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for turn in range(25):
            server.scramble(turn, "folder/in.jsonl", f"folder/{turn}.jsonl")
            assert "secret" not in server.serve(job=turn).text
    finally:
        done.set()
        swapper.join()
    assert os.listdir(outside) == ["in.jsonl"]


def test_a_bad_file_of_users_is_refused_without_its_tokens(tmp_path):
    users = tmp_path / "users.txt"
    for text, words in [
        ("ann tiny\n", ":1: a token must have at least 16"),
        (f"ann {ANN}\nbob {ANN}\n", ":2: this name or token is taken"),
        (f"../ann {ANN}\n", ":1: write NAME TOKEN"),
        ("", "names no user"),
    ]:
        users.write_text(text)
        message = weir("ledger", "--root", tmp_path, "--users", users).stderr
        assert words in message
        assert ANN not in message
        assert "tiny" not in message


def test_tls(unstarted, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ledger"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    server = unstarted.start("--tls-cert", certificate, "--tls-key", key)
    assert server.url.startswith("https://")
    server.numbers(5000)
    with pytest.raises(ledger.LedgerError, match="cannot trust"):
        ledger.Client(server.url).jobs()
    with ledger.Client(server.url, tls_ca=certificate) as client:
        ledger.map(dict, "job", "in.jsonl", "out.jsonl", client=client, batch_size=2000)
    assert server.written() == list(range(5000))
    status = ("ledger", "status", "--url", server.url)
    assert weir(*status).returncode == 1
    assert "complete" in weir(*status, "--tls-ca", certificate).stdout
