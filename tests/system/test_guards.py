"""Who may use the server, and its limits on clients."""

import contextlib
import json
import socket

import pytest
from harness import noul, run, serving, wait_until

BODY = json.dumps(noul("rain")).encode()
HEAD = b"POST /v1/systemone HTTP/1.1\r\nHost: localhost\r\n"
REQUEST = HEAD + b"Content-Length: %d\r\n\r\n" % len(BODY) + BODY


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def until_closed(server, data):
    with connect(server) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def test_the_key_guards_everything_but_health(toy):
    with serving(toy, "--api-key", "se#cret", "--log-requests") as server:
        for given in (None, "Bearer se#cre", "Bearer se#cret2", "Basic se#cret", "Bearer"):
            headers = {"Authorization": given} if given else {}
            responses = [
                server.post(noul("x"), headers=headers),
                server.get("/v1/models", headers),
                server.get("/metrics", headers),
            ]
            assert {
                (response.status, response.json["detail"]["error_type"]) for response in responses
            } == {(401, "authentication_error")}
        key = {"Authorization": "bearer se#cret"}
        assert server.post(noul("private words"), headers=key).status == 200
        assert server.post(noul("x", scoring="private words"), headers=key).status == 422
        assert [server.get(path).status for path in ("/health", "/ready", "/private")] == [
            200,
            200,
            404,
        ]
        assert (
            "/v1/systemone 200" in server.log
            and "private" not in server.log
            and "se#cret" not in server.log
        )


def test_the_network_needs_a_key_or_a_clear_wish():
    for arguments in (
        ["--host", "0.0.0.0"],
        ["--api-key", ""],
    ):  # both are refused before any socket is bound
        result = run("serve", "--model", "./absent", *arguments)
        assert result.returncode == 2 and "--api-key" in result.stderr


def test_an_empty_key_variable_does_not_open_the_server():
    result = run("serve", "--model", "./absent", env={"SAYSO_API_KEY": ""})
    assert result.returncode == 2 and "SAYSO_API_KEY: must not be empty" in result.stderr


def test_other_sites_are_kept_out(server):
    for headers in (
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
    ):
        response = server.post(noul("x"), headers=headers)
        assert response.status == 403 and "Access-Control-Allow-Origin" not in response.headers
    for headers in ({"Origin": server.url}, {"Host": "LOCALHOST:1"}, {"Host": "[::1]:5000"}):
        assert server.post(noul("x"), headers=headers).status == 200
    assert server.post(noul("x"), headers={"Content-Type": "text/plain"}).status == 415


def test_cors_and_host_names_are_opt_in(toy):
    page = {"Origin": "https://app.example", "Host": "sayso.example:80"}
    with serving(toy, "--cors-origin", page["Origin"], "--allow-host", "sayso.example") as server:
        preflight = server.send(
            "OPTIONS",
            "/v1/systemone",
            headers={**page, "Access-Control-Request-Headers": "authorization"},
        )
        assert (
            preflight.status == 204
            and preflight.headers["Access-Control-Allow-Headers"] == "authorization"
        )
        assert (
            server.post(noul("x"), headers=page).headers["Access-Control-Allow-Origin"]
            == page["Origin"]
        )
        assert server.post(noul("x"), headers={"Origin": "https://other.example"}).status == 403


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (HEAD + b"Content-Length: -1\r\n\r\n", 400),
        (HEAD + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n", 400),
        (HEAD + b"Content-Length: 99999999999\r\n\r\n", 413),
        (HEAD + b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n", 413),
        (HEAD + b"X: " + b"a" * 20000 + b"\r\n\r\n", 431),
        (b"GET /v1/systemone HTTP/1.0\r\n\r\n", 405),
        (
            HEAD
            + b"Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"
            % (len(BODY), BODY),
            200,
        ),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_raw_http(server, data, status):
    assert until_closed(server, data).startswith(b"HTTP/1.1 %d " % status)


def test_a_large_body_gets_its_refusal_and_not_a_reset(server):
    assert server.post(b" " * (40 << 20)).status == 413


def test_pipelining_and_expect(server):
    assert (
        until_closed(server, REQUEST * 3 + b"HEAD /health HTTP/1.0\r\n\r\n").count(b"HTTP/1.1 200 ")
        == 4
    )
    with connect(server) as connection:
        connection.sendall(HEAD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(BODY))
        assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
        connection.sendall(BODY)
        assert connection.recv(100).startswith(b"HTTP/1.1 200 ")


def test_slow_clients_are_dropped(toy):
    with serving(toy, "--client-timeout", 0.2) as server:
        assert until_closed(server, b"") == b""
        for part in (HEAD, REQUEST[:-5]):
            assert until_closed(server, part).startswith(b"HTTP/1.1 408 ")


def test_connections_past_the_limit_are_refused(toy):
    with serving(toy, "--max-connections", 3) as server:
        with contextlib.ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(connect(server))
            refusal = server.get("/health")
            assert refusal.status == 529 and refusal.headers["Retry-After"] == "1"
        wait_until(lambda: server.get("/health").status == 200)
