"""What a client may send, and what it gets back."""

import datetime
import decimal
import json
import random
import socket
import subprocess
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cluster.waiting import eventually
from tests.serve.server import ARROW_FILE, ARROW_STREAM, stream_of

ORDER = {"id": 7, "zip": "99999", "day": "2024-02-28", "cents": 10}
PRICED = {"id": 7, "due": "2024-02-29", "total": 15.0}


@pytest.fixture
def server(shop):
    shop.run()
    return shop.serve()


def echo(site, source, *flags):
    site.write(
        "pipeline.yaml",
        f"""
        steps:
          given: {source}
          same: {{sql: SELECT * FROM given}}
        serve: {{inputs: [given], outputs: [same]}}
        """,
    )
    return site.serve(*flags)


def test_json_may_be_a_row_rows_or_a_map_by_input(server):
    assert server.ask(ORDER) == [PRICED]
    assert server.ask([ORDER, ORDER | {"id": 8}]) == [PRICED, PRICED | {"id": 8}]
    assert server.ask({"orders": [ORDER]}) == server.ask({"orders": ORDER}) == [PRICED]
    assert server.ask([]) == []
    assert server.ask({"id": 1}) == [{"id": 1, "due": None, "total": None}]
    assert server.post(data=json.dumps(ORDER, indent=2)).json() == [PRICED]


def test_keys_match_in_any_letter_case(server):
    assert server.ask({key.title(): value for key, value in ORDER.items()}) == [PRICED]


def test_the_description_lists_ports_and_their_columns(server):
    assert server.get("/").json() == {
        "inputs": {"orders": {"id": "BIGINT", "zip": "VARCHAR", "day": "DATE", "cents": "DOUBLE"}},
        "outputs": {"priced": {"id": "BIGINT", "due": "DATE", "total": "DOUBLE"}},
        "loaded": ["rates"],
    }


def test_values_cross_exactly_in_json_and_arrow(site):
    table = pa.table(
        {
            "big": [2**63 - 1, 2**53 + 1, None],
            "unsigned": pa.array([2**64 - 1, 0, None], pa.uint64()),
            "money": [decimal.Decimal("12345678901234567890.01"), decimal.Decimal("0.10"), None],
            "text": ['"\\\n\u2603', "007", None],
            "at": pa.array([datetime.datetime(2024, 1, 2, 3, 4, 5, 6), None, None]),
            "nested": [{"a": [1, None]}, {"a": []}, None],
        }
    )
    pq.write_table(table, site.folder / "given.parquet")
    server = echo(site, "{read: given.parquet}")
    assert server.ask_arrow(table).to_pylist() == table.to_pylist()
    assert server.ask_arrow(table.slice(0, 0)).column_names == table.column_names
    headers = {"Content-Type": ARROW_STREAM, "Accept": "text/html, application/json;q=0.5"}
    text = server.post(data=stream_of(table), headers=headers).content
    assert [row["big"] for row in json.loads(text)] == table["big"].to_pylist()
    file = server.post(data=text, headers={"Accept": ARROW_FILE}).content
    assert pa.ipc.open_file(file).read_all().to_pylist() == table.to_pylist()
    assert server.post(data=file, headers={"Content-Type": ARROW_FILE}).content == file


def test_types_are_inferred_where_the_replaced_file_is_absent(site):
    server = echo(site, "{read: absent.csv}")
    rows = [{"n": 2**63 - 1, "x": 0.1, "s": "007"}, {"n": None, "x": 2.0, "s": "b"}]
    assert server.ask(rows) == rows
    assert server.get("/").json()["inputs"] == {"given": None}
    assert "give the step a `schema`" in server.error(400, json=[])


def test_a_request_meets_the_contract_and_checks_of_what_it_replaces(site):
    checks = "{not_null: [id], unique: [id], min_rows: 1000}"
    server = echo(site, f"{{read: absent.csv, schema: {{id: INT, x: DOUBLE}}, checks: {checks}}}")
    assert server.ask({"x": 1, "id": 1}) == [{"id": 1, "x": 1.0}]
    assert "missing columns x" in server.error(400, json={"id": 1})
    assert "unknown column y" in server.error(400, json={"id": 1, "x": 1, "y": 1})
    assert "1.5" in server.error(400, json={"id": 1.5, "x": 1})
    assert "id is null" in server.error(422, json={"id": None, "x": 1})
    assert "2 rows have id = 1" in server.error(422, json=[{"id": 1, "x": 1}] * 2)
    assert "min_rows" in server.error(422, json=[])
    mistyped = stream_of(pa.table({"id": ["a"], "x": [1.0]}))
    assert "id is VARCHAR" in server.error(
        422, data=mistyped, headers={"Content-Type": ARROW_STREAM}
    )


def test_a_projecting_contract_drops_other_keys(site):
    server = echo(site, "{read: absent.csv, schema: {id: INT}, schema_mode: project}")
    assert server.ask({"id": 1, "other": [1]}) == [{"id": 1}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"id": 1', "JSON"),
        (b'{"id": 1} {"id": 2}', "not valid JSON"),
        (b'[{"id": 1} {"id": 2}]', "not valid JSON"),
        (b"[1]", "must be a JSON object"),
        (b"7", "must be a JSON object"),
        (b'{"zip": "\xff"}', "UTF-8"),
        (b'{"id": 1, "id": 2}', "twice"),
        (b'{"cent": 1}', "did you mean cents"),
        (b'{"day": "soon"}', "soon"),
        (b'{"id": 9223372036854775808}', "9223372036854775808"),
        (b'{"id": 1} x', "text follows its end"),
        (b'[{"id": 1}, {"ID": 2}]', "ID and id are one column"),
        (b'{"zip": {"a": 1}}', "zip is VARCHAR"),
        (b'{"id": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "deep"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_json_is_refused_with_its_cause(server, body, cause):
    detail = server.error(400, data=body)
    assert cause in detail
    assert "rejects" not in detail
    assert server.ask(ORDER) == [PRICED]


def test_damaged_arrow_never_harms_the_server(site):
    server = echo(site, "{read: absent.csv}")
    table = pa.table({"s": ["ab", None, "cde"], "l": [[1], [], [2, 3]]})
    body = stream_of(table)
    generator = random.Random(1)
    statuses = set()
    for _ in range(300):
        damaged = bytearray(body)
        damaged[generator.randrange(len(body))] = generator.randrange(256)
        statuses.add(server.post(data=damaged, headers={"Content-Type": ARROW_STREAM}).status_code)
    assert {200, 400} <= statuses <= {200, 400, 413, 422}
    assert server.ask_arrow(table).to_pylist() == table.to_pylist()


def test_the_size_of_a_request_is_bounded_before_and_after_decoding(site):
    server = echo(site, "{read: absent.csv}", "--max-request-size=64KiB")
    assert len(server.ask([{"a": 1}] * 5000)) == 5000
    assert "64 KiB" in server.error(413, json=[{"a": 1}] * 10_000)
    long_text = pa.DictionaryArray.from_arrays(pa.array([0] * 2000, pa.int8()), ["x" * 2000])
    for body in (
        stream_of(pa.table({"a": pa.repeat(0, 10**6)}), compression="zstd"),
        stream_of(pa.table({"a": pa.nulls(10**8)})),
        stream_of(pa.table({"a": long_text})),
    ):
        assert "once decoded" in server.error(
            413, data=body, headers={"Content-Type": ARROW_STREAM}
        )
    assert "once decoded" in server.error(413, json=[{f"k{i}": 1} for i in range(2000)])


def test_wrong_paths_methods_and_media_types_are_told_apart(server):
    assert "POST rows to /" in server.error(404, "/predict", json=ORDER)
    assert server.session.put(server.url).headers["Allow"] == "GET, HEAD, POST"
    assert ARROW_STREAM in server.error(415, data="id\n1", headers={"Content-Type": "text/csv"})
    assert ARROW_STREAM in server.error(406, json=ORDER, headers={"Accept": "text/csv"})
    assert "did you mean priced" in server.error(400, "/?output=price", json=ORDER)


def test_several_inputs_and_outputs_are_maps(site):
    site.write(
        "pipeline.yaml",
        """
        steps:
          a: {sql: SELECT 1 AS x}
          b: {sql: SELECT 1 AS y}
          pairs: {sql: "SELECT x, y FROM a, b"}
          total: {sql: SELECT sum(x * y)::BIGINT AS total FROM pairs}
        serve: {inputs: [a, b], outputs: [pairs, total]}
        """,
    )
    server = site.serve()
    request = {"b": {"y": 2}, "a": [{"x": 3}]}
    assert server.ask(request) == {"pairs": [{"x": 3, "y": 2}], "total": [{"total": 6}]}
    assert server.ask(request, "/?output=total") == [{"total": 6}]
    assert "each of a, b" in server.error(400, json={"a": []})
    assert "unknown input c" in server.error(400, json=request | {"c": []})
    assert "?output=" in server.error(406, json=request, headers={"Accept": ARROW_STREAM})


@pytest.mark.parametrize("from_file", [True, False])
def test_a_token_guards_all_but_the_health_check(shop, from_file):
    shop.run()
    shop.write("token", "open-sesame\n")
    if not from_file:
        shop.environment["WEIR_TOKEN"] = "open-sesame"
    server = shop.serve(*["--token-file=token"] * from_file)
    assert server.get("/health").json() == {"status": "ok"}
    assert server.get("/").status_code == 401
    for wrong in ("", "Bearer ", "Bearer open-sesam", "open-sesame"):
        assert "Bearer TOKEN" in server.error(401, json=ORDER, headers={"Authorization": wrong})
    server.session.headers["Authorization"] = "Bearer open-sesame"
    assert server.ask(ORDER) == [PRICED]
    assert "sesame" not in server.stop()


def test_wrong_flags_are_refused_before_anything_loads(shop):
    assert "needs a token" in shop.refusal("--listen=0.0.0.0:0", status=2)
    shop.write("token", "\n")
    assert "must hold a token" in shop.refusal("--token-file=token", status=2)
    assert "its key" in shop.refusal("--tls-cert=cert.pem", status=2)
    assert "1KiB to 1GiB" in shop.refusal("--max-request-size=0", status=2)


def test_tls(shop):
    shop.run()
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=shop.folder,
        check=True,
        capture_output=True,
    )
    server = shop.serve("--tls-cert=cert.pem", "--tls-key=key.pem")
    assert server.url.startswith("https://")
    assert server.post(json=ORDER, verify=str(shop.folder / "cert.pem")).json() == [PRICED]


def test_sigterm_lets_a_request_under_way_finish(site):
    site.write(
        "pipeline.yaml",
        """
        steps:
          given: {sql: SELECT 1::BIGINT AS n}
          slow: {sql: "SELECT count(*) AS pairs FROM given a, given b WHERE a.n + b.n >= 0"}
        serve: {inputs: [given], outputs: [slow]}
        """,
    )
    server = site.serve()
    body = json.dumps([{"n": n} for n in range(10_000)]).encode()

    def ticks():
        with open(f"/proc/{server.process.pid}/stat") as stat:
            return int(stat.read().split()[13])

    idle = ticks()
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as client:
        client.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        eventually(lambda: ticks() > idle + 3)
        server.stop()
        assert b'{"pairs":100000000}' in client.makefile("rb").read()
