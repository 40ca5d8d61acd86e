"""The rules that all of Weir's HTTP servers share, as the ledger shows them."""

import gzip
import http.client
import socket
from contextlib import ExitStack

from tests.ledger.server import PATIENCE, ok, refusal, weir


def address(server):
    host, port = server.url.removeprefix("http://").split(":")
    return host, int(port)


def exchange(server, request):
    """All that comes back until the server closes the connection."""
    with socket.create_connection(address(server), PATIENCE) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_a_web_page_cannot_call_it(server):
    server.job(1)
    for headers in [
        {"Origin": "http://page.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "none"},
        {"Referer": "http://page.example/"},
        {"User-Agent": "Mozilla/5.0 AppleWebKit/605.1.15 (KHTML, like Gecko) Safari/605.1.15"},
        {"Host": "rebound.example:5005"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "0.0.0.0:5005"},
    ]:
        for answer in (server.get("/purge", headers=headers), server.serve(headers=headers)):
            refusal(answer, 403)
            assert "Access-Control-Allow-Origin" not in answer.headers
    for headers in [{"Host": "localhost:1"}, {"Host": "[::1]"}, {"Sec-Fetch-Mode": "cors"}]:
        assert server.report("waiting", headers=headers) == (1,)


def test_bodies_are_bounded_and_taken_as_they_are(unstarted):
    server = unstarted.start("--max-request=64KiB")
    server.job(3)
    ok(server.serve())

    def send(data, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return server.call(
            "POST", "/receive", data=data, headers=headers, job_name="job", overwrite=False
        )

    assert "64 KiB" in refusal(send(b" " * 1000 for _ in range(1000)), 413)
    assert "compressed" in refusal(send(gzip.compress(b"[]"), Content_Encoding="gzip"), 415)
    ok(send(iter([b'[[0,{"n"', b":0}]]"])))
    form = "application/x-www-form-urlencoded"
    ok(send('[[1,{"n":"&job_name=other"}]]' + " " * 20_000, Content_Type=form))
    ok(send('[[2,{"n":2}]]', Content_Type="multipart/form-data; boundary=x"))
    assert server.written() == [0, "&job_name=other", 2]


def test_malformed_requests_are_refused_and_end_the_connection(server):
    hidden = b"GET /health HTTP/1.1\r\n\r\n"
    for request, status in [
        (b"hello\r\n\r\n", b"400"),
        (b"GET /health HTTP/1.1\r\n" + b"A: b\r\n" * 200 + b"\r\n", b"400"),
        (b"GET /health HTTP/1.1\r\nA: " + b"b" * 20_000 + b"\r\n\r\n", b"400"),
        (b"GET /" + b"a" * 10_000 + b" HTTP/1.1\r\n\r\n", b"414"),
        (b"POST /serve HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 24\r\n\r\n", b"400"),
        (b"POST /serve HTTP/1.1\r\nOrigin: null\r\nContent-Length: 24\r\n\r\n", b"403"),
    ]:
        answer = exchange(server, request + hidden)
        assert answer.split()[1] == status
        assert b'{"detail":' in answer
        assert b"Online" not in answer


def test_requests_may_follow_one_another_and_a_post_needs_no_length(server):
    server.job(1)
    requests = b"POST /serve?job_name=job HTTP/1.1\r\n\r\n"
    answer = exchange(server, requests + b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert b'[[0,{"n":0}]]' in answer
    assert b"Online" in answer


def test_idle_connections_do_not_keep_others_out(server):
    with ExitStack() as stack:
        for _ in range(540):  # More than it has threads.
            connection = http.client.HTTPConnection(*address(server), timeout=20)
            stack.callback(connection.close)
            connection.request("GET", "/health")
            assert b"Online" in connection.getresponse().read()
        server.stop()


def test_two_servers_cannot_share_a_port(server, tmp_path):
    done = weir("ledger", "--root", tmp_path, "--listen", server.url.removeprefix("http://"))
    assert done.returncode == 1
    assert "Address already in use" in done.stderr
