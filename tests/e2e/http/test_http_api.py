"""What the HTTP API answers, and the forms of HTTP that it takes."""

import json
import os
import re
import signal
import urllib.request

import pytest

from daemon import WAIT_SECONDS, Daemon, public_directory, wait_until
from http_api import COUNT, EVENTS, HTTP, INFO, TAIL, api_of, body_of, chunks, url
from programs import MIB, count, run
from tailing import json_lines, write
from workloads import endless_file, wait_for_close, wait_for_open

ODD_NAME = "a b&c=d+é%'\".log"
SMALL = url(COUNT, "a.log")


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "a.log").write_text("1\n2\n")
        (root / ODD_NAME).write_text("1\n")
        write(root / "app.jsonl", json_lines(range(2000), padding=200))
        endless_file(root / "endless")
        yield root


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root, *HTTP, "--threads", 2, token="sesame") as daemon:
        yield daemon


@pytest.fixture
def api(daemon):
    return api_of(daemon)


def fetch(request):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=WAIT_SECONDS) as response:
        return response.read()


def lines_of(response):
    return response.json()["total"]["lines"]


@pytest.mark.parametrize(
    "line",
    [
        "-l -e error a.log app.jsonl missing",
        "--by level --sum n --every 10m app.jsonl",
        "--facets --last 3 app.jsonl",
        "--explain n<50 app.jsonl",
        "--show all app.jsonl",
        "--fail-if count()>1 app.jsonl",
    ],
)
def test_a_count_is_that_of_the_command(root, api, line):
    expected = count(*line.split(), cwd=root)
    assert api.json(url(COUNT, line)) == api.count(*line.split()) == expected
    with api.open(url(COUNT, line), headers=EVENTS) as response:
        assert response.end() == expected


@pytest.mark.parametrize(
    "form, content_type",
    [
        ("text", "text/plain; charset=utf-8"),
        ("csv", "text/csv; charset=utf-8"),
        ("json", "application/json"),
        ("jsonl", "application/x-ndjson"),
        ("prometheus", "text/plain; version=0.0.4; charset=utf-8"),
        ("html", "text/html; charset=utf-8"),
    ],
)
def test_each_format_has_its_content_type(daemon, api, form, content_type):
    query = ("--format", form, "--by", "level", "app.jsonl")
    with api.open(COUNT, body_of(*query)) as response:
        assert (response.status, response.headers["Content-Type"]) == (200, content_type)
        assert response.headers["Cache-Control"] == "no-store"
        assert "script-src" not in response.headers["Content-Security-Policy"]
        assert response.read().decode() == daemon.call("COUNT", *query)


def test_a_result_may_be_empty(api):
    with api.open(url(COUNT, "--format jsonl --where n<0 --last 1 app.jsonl")) as response:
        assert (response.status, response.read()) == (200, b"")
        assert lines_of(response.client.ask(SMALL)) == 2


def test_words_are_quoted_as_in_an_inline_request(api):
    quoted = "'" + ODD_NAME.replace("'", "\\'") + "'"
    result = api.json(url(COUNT, rf'-e \d -e "\x31 ?" {quoted}'))
    assert result == api.count("-e", r"\d", "-e", "1 ?", ODD_NAME)
    assert result["total"] == {r"match:\d": 1, "match:1 ?": 1}
    assert api.json(f"{COUNT}?q=--words&other=1&q&q=a.log")["total"] == {"words": 2}
    assert api.json(url(COUNT, "--words\r\na.log"), b"")["total"] == {"words": 2}


def test_info_names_the_roots(root, api):
    info = api.json(INFO)
    assert run("--version").stdout.split()[1].decode() == info["version"]
    assert (info["paths"], info["command"], info["words"]) == ([str(root)], ["hayrake"], [])


def test_urllib_needs_only_the_token(api):
    request = urllib.request.Request(
        f"http://{api.address}{COUNT}", body_of("a.log"), {"Authorization": "Bearer sesame"}
    )
    assert json.loads(fetch(request))["total"] == {"lines": 2}


def test_requests_are_logged_and_counted_as_those_of_resp(root):
    with Daemon(root, *HTTP, "--metrics", "127.0.0.1:0") as daemon:
        api = api_of(daemon)
        api.count("-e", "1", "a.log")
        daemon.wait_for_log(r'client=127\.0\.0\.1:\d+ command=COUNT outcome=ok .* arguments="-e 1 a.log"$')
        api.error(400, url(COUNT, "--nonsense"))
        daemon.wait_for_log(r'command=COUNT outcome=error .*arguments="?--nonsense')
        api.error(403, INFO, headers={"Host": "other.example"})
        daemon.wait_for_log("command=INFO outcome=denied")
        info = daemon.info()
        assert (info["requests"], info["files_ok"], info["connections"]) == (3, 1, 4)
        metrics = fetch(f"http://{daemon.metrics_address}/metrics").decode()
        assert 'hayrake_requests_total{command="COUNT",outcome="error"} 1\n' in metrics


def test_it_listens_on_each_address_and_on_no_default_socket(root):
    with public_directory() as directory:
        options = (*HTTP, "--http", f"unix:{directory}/page")
        with Daemon(root, *options, listen=(), env={"XDG_RUNTIME_DIR": str(directory)}) as daemon:
            assert re.search(r"page on http://127\.0\.0\.1:\d+/$", daemon.log, re.MULTILINE)
            assert os.listdir(directory) == ["page"] and daemon.addresses == []
            assert api_of(daemon, 0).count("a.log") == api_of(daemon, 1).count("a.log")
        assert os.listdir(directory) == []


# ---- The forms of HTTP ----


def conversation(api):
    """Requests of every kind, each with a check of its response."""
    chunked = {"Transfer-Encoding": "chunked", "Content-Length": None}
    return [
        (api.request(SMALL), lambda response: lines_of(response) == 2),
        (api.request(INFO), lambda response: "version" in response.json()),
        (api.request(url(COUNT, "--no")), lambda response: "--no" in response.error(400)),
        (api.request(COUNT, body_of("app.jsonl")), lambda response: lines_of(response) == 2000),
        (api.request(SMALL, headers=EVENTS), lambda response: response.end()["complete"]),
        (
            api.request(COUNT, chunks(body_of("a.log", "a.log"), 5) + b"0\r\n\r\n", chunked),
            lambda response: lines_of(response) == 4,
        ),
    ]


@pytest.mark.parametrize("piece_bytes", [1, 1000])
def test_a_connection_is_kept_alive(api, piece_bytes):
    with api.connect() as client:
        for request, check in conversation(api) * 2:
            for start in range(0, len(request), piece_bytes):
                client.send_raw(request[start : start + piece_bytes])
            assert check(client.read())


def test_pipelined_requests_are_answered_in_order(api):
    requests, checks = zip(*conversation(api) * 60)
    with api.connect() as client:
        client.send_raw(b"".join(requests))
        assert all(check(client.read()) for check in checks)


def test_a_large_request_may_wait_behind_a_count(api):
    """It fills every buffer on its way before the count times out."""
    with api.connect() as client:
        client.send(url(COUNT, "--timeout 0.2 endless"))
        client.send(COUNT, body_of("a.log") + b" " * MIB)
        assert client.read().json()["statuses"] == {"cancelled": 1}
        assert lines_of(client.read()) == 2


@pytest.mark.parametrize("options", [{"version": "1.0"}, {"headers": {"Connection": "close"}}], ids=str)
def test_a_connection_ends_when_the_client_asks(api, options):
    with api.open(url(COUNT, "--show all app.jsonl"), **options) as response:
        assert len(response.json()["examples"]) == 2000 and response.client.is_closed()


def test_http_1_0_needs_no_host_and_gets_no_chunks(api):
    with api.open(SMALL, headers={**EVENTS, "Host": None}, version="1.0") as response:
        assert not response.chunked and response.end()["total"] == {"lines": 2}


def test_a_client_that_expects_100_is_told_to_go_on(api):
    body = body_of("a.log")
    with api.connect() as client:
        client.send(COUNT, b"", {"Expect": "100-continue", "Content-Length": len(body)})
        assert client.input.readline() + client.input.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.send_raw(body)
        assert lines_of(client.read()) == 2


# ---- Progress, tails, and their ends ----


def test_a_long_count_reports_progress_and_a_half_close_keeps_what_it_counted(api):
    with api.open(url(COUNT, "--bytes a.log endless"), headers=EVENTS) as response:
        reports = [response.event()]
        while len(reports) < 2 or reports[-1][1]["bytes"] <= reports[0][1]["bytes"]:
            reports.append(response.event())
        assert {(name, *data) for name, data in reports} == {("progress", "files", "bytes")}
        response.client.end_input()
        result = response.end()
        assert result["files"][1]["status"] == "cancelled" and not result["complete"]
        assert result["total"]["bytes"] >= reports[-1][1]["bytes"] and response.client.is_closed()


def test_a_half_close_cancels_the_pipelined_counts_too(root, daemon, api):
    with api.connect() as client:
        client.send_raw(api.request(url(COUNT, "endless")) * 3 + api.request(INFO))
        wait_for_open(daemon, root / "endless")
        client.end_input()
        assert [client.read().json()["statuses"] for _ in range(3)] == [{"cancelled": 1}] * 3
        assert "version" in client.read().json() and client.is_closed()


def test_a_refusal_after_the_head_is_an_event(api):
    with api.open(url(COUNT, "-e ( a.log"), headers=EVENTS) as response:
        assert response.end("error") == {"error": api.error(400, url(COUNT, "-e ( a.log")), "status": 400}


@pytest.mark.parametrize("option, old", [("", []), ("--last 2", [5, 7])])
def test_a_tail_sends_each_new_event(root, daemon, api, option, old):
    path = root / f"tailed{len(old)}"
    write(path, json_lines(range(8)))
    with api.open(url(TAIL, f"--where level=error {option} {path.name}")) as response:
        earlier, _ = response.until("live")
        assert [(name, json.loads(data["text"])["n"]) for name, data in earlier] == [(None, n) for n in old]
        for start in (8, 1008):
            for line in write(path, json_lines(range(start, start + 1000)))[1::2]:
                name, data = response.event()
                assert (name, data["text"], data["path"]) == (None, line, path.name)
        response.client.end_input()
        assert response.end()["complete"]
    wait_for_close(daemon, path)


def test_text_in_a_log_cannot_forge_an_event(root, api):
    text = "one\revent: error\rdata: {}\r\r\u2028two"
    write(root / "forged", ["first", "second", text, "last"])
    with api.open(TAIL, body_of("--last", 2, "forged")) as response:
        line = response.readline()
        assert b"\r" not in line and json.loads(line.removeprefix(b"data: "))["text"] == text


def test_a_tail_warns_of_a_missing_file(api):
    with api.open(url(TAIL, "a.log missing")) as response:
        assert "missing" in response.until("warning")[1]["warning"]


def test_a_connection_outlives_its_tail(api):
    with api.open(url(TAIL, "--timeout 0.05 a.log")) as response:
        response.until("result")
        assert response.read() == b"" and lines_of(response.client.ask(SMALL)) == 2


def test_a_stop_answers_what_runs(root):
    with Daemon(root, *HTTP, "--threads", 1, "--grace", 1000) as daemon:
        api = api_of(daemon)
        with api.connect() as plain, api.connect() as idle, api.open(url(TAIL, "a.log")) as tail:
            with api.open(url(COUNT, "endless"), headers=EVENTS) as events:
                plain.send(url(COUNT, "endless"))
                assert lines_of(idle.ask(SMALL)) == 2
                tail.until("live")
                wait_until(lambda: daemon.info()["queue_depth"] == 3)
                daemon.process.send_signal(signal.SIGTERM)
                assert not tail.end()["complete"]
                assert idle.ask(SMALL).json()["statuses"] == {"cancelled": 1} and not plain.has_input(0)
                daemon.stop()
                for result in (plain.read().json(), events.end()):
                    assert result["files"][0]["detail"] == "the daemon is shutting down"
