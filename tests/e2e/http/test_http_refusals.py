"""Whom the HTTP API lets in, and how it refuses a request."""

import dataclasses
import shutil
import socket
import ssl

import pytest

from certificates import Authority, Identity
from daemon import Daemon, encode, public_directory, wait_until
from http_api import COUNT, EVENTS, HTTP, INFO, TAIL, Api, api_of, body_of, chunks, url
from programs import MIB

TOKEN = "open-sesame"
SMALL = url(COUNT, "a.log")
CHUNKED = {"Transfer-Encoding": "chunked", "Content-Length": None}


@pytest.fixture(scope="module")
def daemon(root):
    names = ("--http-host", "logs.example", "--http-host", "proxy.example:8443")
    limits = ("--max-request-size", "64K", "--max-arguments", 10, "--max-result-size", "64K")
    with Daemon(root, *HTTP, *names, *limits, "--threads", 1, token=TOKEN) as daemon:
        yield daemon


@pytest.fixture
def api(daemon):
    return api_of(daemon)


@pytest.mark.parametrize("target", [SMALL, url(TAIL, "a.log"), INFO])
@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer open", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN], ids=str
)
def test_each_request_needs_the_token(api, target, header):
    with api.connect() as client:
        assert client.ask(SMALL, headers={"Authorization": f"bearer  {TOKEN} "}).json()["complete"]
        assert "token" in client.ask(target, headers={"Authorization": header}).error(401)
        assert client.is_closed()


def test_no_token_reaches_the_log(daemon, api):
    api.error(401, f"{SMALL}&token={TOKEN}", headers={"Authorization": None})
    api.error(401, SMALL, headers={"Authorization": f"Bearer {TOKEN}2"})
    api.error(404, f"/{TOKEN}")
    api.count("the-last")
    daemon.wait_for_log("the-last")
    assert "outcome=denied" in daemon.log and TOKEN not in daemon.log


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1:80", "192.0.2.1", "[::1]", "[::1]:7128", "LocalHost.:1", "LOGS.example:8", "proxy.example"],
)
def test_a_host_may_be_an_address_or_a_known_name(api, host):
    assert api.json(SMALL, headers={"Host": host})["complete"]


def test_a_host_may_be_the_name_of_the_machine(api):
    assert api.json(SMALL, headers={"Host": socket.gethostname()})["complete"]


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "a.logs.example", ""]
)
def test_any_other_host_is_refused(api, host):
    for target in (SMALL, "/"):
        assert "--http-host" in api.error(403, target, headers={"Host": host})


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://localhost:7128"},
        {"Origin": "https://logs.example"},
        {"Origin": "https://proxy.example:8443"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "https://renamed.example"},
        {"Sec-Fetch-Site": "none"},
    ],
    ids=str,
)
def test_its_own_page_may_ask(api, headers):
    assert api.json(SMALL, headers={"Host": "localhost:7128", **headers})["complete"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:7129"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "https://logs.example:8443"},
        {"Origin": "https://proxy.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:7128"},
    ],
    ids=str,
)
def test_no_other_page_may_ask(api, headers):
    for method in ("GET", "POST", "OPTIONS"):
        assert "another site" in api.error(
            403, SMALL, headers={"Host": "localhost:7128", **headers}, method=method
        )


def test_unknown_paths_and_methods(api):
    for target in ("/api/v1/count/", "/api/v2/count", "/a.log", "/../a.log", "/metrics", "*"):
        assert COUNT in api.error(404, target)
    for method in ("PUT", "DELETE", "OPTIONS"):
        with api.open(SMALL, method=method) as response:
            assert response.headers["Allow"] == "GET, POST" and "GET and POST" in response.error(405)


@pytest.mark.parametrize(
    "target, cause",
    [
        (COUNT, "at least one path"),
        (f"{COUNT}?q", "at least one path"),
        (url(COUNT, "--nonsense a.log"), "--nonsense"),
        (url(COUNT, "'a.log"), "quote"),
        (url(COUNT, "a.log\0x"), "NUL"),
        (url(COUNT, "-f a.log a.log"), "-f"),
        (url(COUNT, "--tail a.log"), TAIL),
        (url(TAIL, "--format csv a.log"), "--format"),
        (url(TAIL, "--by x a.log"), "--tail"),
    ],
)
def test_wrong_words_leave_the_connection_usable(api, target, cause):
    with api.connect() as client:
        assert cause in client.ask(target).error(400)
        assert client.ask(SMALL).json()["complete"]


@pytest.mark.parametrize(
    "body",
    [
        b"a.log",
        b'["a.log"]',
        b'{"word": ["a.log"]}',
        b'{"words": "a.log"}',
        b'{"words": ["a.log", 1]}',
        b'{"words": [["a.log"]]}',
        b'{"words": ["a.log"], "more": 1}',
        b'{"words": ["a.log"]} {}',
        b'{"words": ["a.log"]',
        b'{"words": ["a.log',
    ],
)
def test_a_body_must_be_a_list_of_words(api, body):
    assert '{"words": [' in api.error(400, COUNT, body)


def test_words_come_from_one_place_and_events_are_json(api):
    assert "both" in api.error(400, SMALL, body_of("a.log"))
    assert "at least one path" in api.error(400, COUNT, body_of())
    assert "--format" in api.error(400, url(COUNT, "--format csv a.log"), headers=EVENTS)


@pytest.mark.parametrize("expression, place", [("n > > 1", 4), ("n > 1 and nonsense(n)", 10)])
def test_a_mistake_in_an_expression_is_marked(api, expression, place):
    text, mark = api.json(COUNT, body_of("--filter", expression, "a.log"), status=400)["mark"].splitlines()
    assert mark.index("^") == text.index(expression) + place


def test_text_cannot_be_incomplete_or_failed(api):
    assert "missing" in api.error(422, url(COUNT, "--format text a.log missing"))
    assert "count()>1" in api.error(422, url(COUNT, "--format csv --fail-if count()>1 a.log"))


@pytest.mark.parametrize("follows_another", [False, True])
@pytest.mark.parametrize(
    "request_bytes",
    [
        b"GET /api/v1/info HTTP/2.0\r\n\r\n",
        b"GET /api/v1/info HTTP/1.1\r\nno colon\r\n\r\n",
        Api("", TOKEN).request(COUNT, b"", {"Content-Length": "many"}),
        Api("", TOKEN).request(COUNT, b"nonsense\r\n\r\n", CHUNKED),
    ],
    ids=["version", "header", "length", "chunk"],
)
def test_what_is_not_http_is_refused_in_the_same_form(api, request_bytes, follows_another):
    with api.connect() as client:
        client.send_raw(api.request(SMALL) * follows_another + request_bytes)
        assert not follows_another or client.read().json()["complete"]
        assert "HTTP/1.1" in client.read().error(400) and client.is_closed()


def test_a_redis_client_is_told_what_the_port_speaks(api):
    with api.connect() as client:
        client.send_raw(encode("PING"))
        assert "HTTP/1.1" in client.read().error(400)


# ---- Limits ----


def test_the_size_of_a_body(api):
    fitting = body_of("a.log").ljust(64 * 1024)
    assert api.json(COUNT, fitting)["complete"]
    assert api.json(COUNT, chunks(fitting, 5000) + b"0\r\n\r\n", CHUNKED)["complete"]
    for body in (fitting + b" ", fitting.ljust(4 * MIB)):
        assert "--max-request-size" in api.error(413, COUNT, body)
        assert "--max-request-size" in api.error(413, COUNT, chunks(body, 5000), CHUNKED)


def test_a_body_that_will_be_refused_is_not_asked_for(api):
    with api.connect() as client:
        client.send(COUNT, b"", {"Expect": "100-continue", "Content-Length": MIB})
        assert client.input.readline().startswith(b"HTTP/1.1 413 ")


def test_the_number_of_words(api):
    assert api.count(*["a.log"] * 10) == api.json(url(COUNT, "a.log " * 10))
    assert "--max-arguments" in api.error(413, COUNT, body_of(*["a.log"] * 11))
    assert "--max-arguments" in api.error(413, url(COUNT, "a.log " * 11))


HEADS = {
    "url": lambda size: (SMALL + "+" * size, {}),
    "arguments": lambda size: (SMALL + "&a" * (size // 150), {}),
    "header": lambda size: (SMALL, {"Padding": "x" * size}),
    "headers": lambda size: (SMALL, {f"A{number:03}": "x" for number in range(size // 150)}),
    "cookie": lambda size: (SMALL, {"Cookie": "a=" + "x" * (size // 2)}),
}


@pytest.mark.parametrize("kind", HEADS)
def test_a_head_of_any_size_is_answered_or_refused(api, kind):
    statuses = []
    for size in (*range(15_000, 27_000, 2000), *range(27_000, 40_000, 250), 100_000):
        target, headers = HEADS[kind](size)
        with api.connect() as client:
            client.send_raw(
                api.request(target, headers={**headers, **EVENTS}) + api.request(COUNT, bytes(20_000))
            )
            response = client.read()
            assert response.end()["complete"] if response.status == 200 else "POST" in response.error(413)
            statuses.append(response.status)
    assert statuses == sorted(statuses) and (statuses[0], statuses[-1]) == (200, 413)


def test_a_body_may_follow_a_head_that_leaves_it_little_room(api):
    with api.connect() as client:
        for size in range(16_000, 28_000, 37):
            assert client.ask(INFO, bytes(40_000), {"Padding": "x" * size}).json()["paths"]


@pytest.mark.parametrize("size, arguments", [(0, 1000), (25_000, 150), (30_000, 50)])
def test_a_url_with_too_many_arguments_is_refused_at_once(api, size, arguments):
    assert "POST" in api.error(413, SMALL + "+" * size + "&q=" * arguments)


def test_the_size_of_a_result(api):
    assert "--max-result-size" in api.error(400, COUNT, body_of("-e" + "x" * 9000, *["a.log"] * 9))


def test_load_is_refused_as_busy(root):
    limits = ("--max-requests", 2, "--max-streams", 1, "--max-client-memory", "1M", "--max-connections", 4)
    with Daemon(root, *HTTP, *limits, "--threads", 1) as daemon, daemon.connect() as watcher:
        api = api_of(daemon)
        assert "--max-client-memory" in api.error(503, COUNT, body_of("x" * 2 * MIB))
        wait_until(lambda: watcher.info()["connected_clients"] == 1)
        with api.open(url(TAIL, "a.log")), api.connect() as client:
            assert "--max-streams" in client.ask(url(TAIL, "a.log")).error(503)
            with api.open(url(COUNT, "endless"), headers=EVENTS):
                assert "--max-requests" in client.ask(SMALL).error(503)
                assert "--max-connections" in api.error(503, SMALL)


def test_a_connection_without_the_token_is_closed_in_time(root):
    with Daemon(root, *HTTP, "--auth-timeout", 0.05, token=TOKEN) as daemon:
        with api_of(daemon).connect() as client:
            assert client.is_closed()
        daemon.wait_for_log("closed=.*--auth-timeout")


def test_beyond_loopback_it_needs_a_token(root):
    assert "token" in Daemon(root, "--http", "0.0.0.0:0").refusal()


# ---- TLS ----


@pytest.fixture(scope="module")
def ca():
    with public_directory() as directory:
        ca = Authority(directory)
        ca.server, ca.client = ca.issue("server"), ca.issue("client", "DNS:client")
        yield ca


def test_under_tls_any_host_will_do_but_not_any_origin_or_token(root, ca):
    options = ("--http", "tls:127.0.0.1:0", *ca.server.options)
    with Daemon(root, *options, token=TOKEN, tls=ca.client_context()) as daemon:
        api = api_of(daemon)
        assert api.json(SMALL, headers={"Host": "other.example"})["complete"]
        assert len(api.json(COUNT, body_of("--histogram", *["a.log"] * 200).ljust(MIB))["files"]) == 200
        api.error(403, SMALL, headers={"Origin": "https://other.example"})
        api.error(401, SMALL, headers={"Authorization": None})
        assert "https://" in dataclasses.replace(api, tls=None).error(400, SMALL)


def test_a_client_certificate_stands_in_for_the_token_on_its_own_port(root, ca):
    options = ("--http", "tls:127.0.0.1:0", *HTTP, *ca.server.options, "--tls-ca", ca.certificate)
    with Daemon(root, *options, token=TOKEN) as daemon:
        address = api_of(daemon).address
        assert Api(address, tls=ca.client_context(ca.client)).count("a.log")["complete"]
        with pytest.raises((ssl.SSLError, ConnectionError)):
            Api(address, TOKEN, ca.client_context()).count("a.log")
        Api(api_of(daemon, 1).address).error(401, SMALL)
        with pytest.raises((ssl.SSLError, ConnectionError)):
            Api(api_of(daemon, 1).address, tls=ca.client_context()).connect()


def test_a_renewed_certificate_is_taken_up(root, ca, tmp_path):
    used = Identity(tmp_path / "tls.crt", tmp_path / "tls.key")

    def install(identity):
        shutil.move(shutil.copy(identity.certificate, tmp_path / "new"), used.certificate)
        shutil.move(shutil.copy(identity.key, tmp_path / "new"), used.key)

    install(ca.server)
    with Daemon(root, "--http", "tls:127.0.0.1:0", *used.options, tls=ca.client_context()) as daemon:
        with api_of(daemon).connect() as old:
            install(ca.issue("renewed"))
            with api_of(daemon).connect() as new:
                assert new.socket.getpeercert()["subject"] == ((("commonName", "renewed"),),)
                assert old.ask(SMALL).json() == new.ask(SMALL).json()
