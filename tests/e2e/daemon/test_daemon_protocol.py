"""The protocol: commands, forms of the result, pipelining, and the end of a client's input."""

import json
import os
import re

import pytest

from daemon import Connection, Daemon, as_map, as_result, encode, public_directory, wait_until
from programs import count, run
from workloads import MEASURES, endless_file, expected_counts, log_text, wait_for_close, wait_for_open

TEXT = log_text(3_000_000)


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "tree").mkdir()
        (root / "tree/a.log").write_bytes(b"one\ntwo ERROR\nthree\n")
        (root / "tree/large.log").write_bytes(TEXT)
        (root / "tree" / os.fsdecode(b'odd \xff\r\n"name')).write_bytes(b"x\n")
        (root / "-").write_bytes(b"1\n2\n")
        (root / "links").mkdir()
        (root / "links/a").symlink_to("../tree/a.log")
        endless_file(root / "endless")
        yield root


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root, "--threads", 2, listen=("unix", "tcp")) as daemon:
        yield daemon


@pytest.fixture
def client(daemon):
    with daemon.connect() as client:
        yield client


@pytest.fixture(params=["unix", "tcp"])
def any_client(daemon, request):
    with daemon.connect(daemon.address if request.param == "unix" else daemon.tcp_address) as client:
        yield client


def test_short_commands_answer_as_redis_does(any_client):
    assert any_client.call("ping") == "PONG"
    assert any_client.call("PiNg", "hello") == "hello"
    assert os.fsencode(any_client.call("ECHO", b"\0\r\n\xff")) == b"\0\r\n\xff"
    assert any_client.info()["loading"] == 0
    any_client.send_raw(encode("QUIT") + encode("PING"))
    assert any_client.read_to_end() == ["OK"]


def test_hello_chooses_the_version(client):
    assert as_map(client.call("HELLO"))["proto"] == 2
    greeting = client.call("HELLO", 3, "SETNAME", "me")
    assert (greeting["server"], greeting["proto"]) == ("hayrake", 3)
    assert client.call("HELLO", 4).code == "NOPROTO"
    assert client.call("HELLO", 2, "SETNAME").code == "ERR"
    assert client.call("COUNT", "tree/a.log")["complete"] is True
    assert isinstance(client.call("HELLO", 2), list)
    assert client.call("COUNT", "tree/a.log")[-2:] == ["complete", 1]


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("options", [(), (*MEASURES, "-i"), ("--total", "--histogram"), ("--shard", "0/2")])
def test_the_map_is_the_local_result(daemon, root, protocol, options):
    words = [*options, root / "tree", root / "missing"]
    with daemon.connect(protocol=protocol) as client:
        assert client.count(*words) == count(*words)


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_a_format_is_what_hayrake_prints(client, root, form):
    words = ["--format", form, *MEASURES, root / "tree"]
    assert os.fsencode(client.call("COUNT", *words)) == run(*words).stdout


def test_counts_are_right(client):
    assert client.count(*MEASURES, "tree/large.log")["total"] == expected_counts(TEXT)
    assert client.call("COUNT", "--total", "--format", "text", "tree/a.log") == "3\n"


def test_a_dash_is_a_file_and_never_the_daemons_input(client):
    assert client.count("-")["total"] == {"lines": 2}


def test_incomplete_text_is_an_error_with_the_first_cause(client):
    error = client.call("COUNT", "--format", "text", "--total", "tree/a.log", "gone\r\n+OK", "also-gone")
    assert error.code == "INCOMPLETE" and error.message.startswith(r"gone\r\n+OK: unreadable")
    error = client.call("COUNT", "--format", "text", "links")
    assert error.code == "INCOMPLETE" and "--follow" in error.message
    assert json.loads(client.call("COUNT", "--format", "json", "gone"))["complete"] is False


@pytest.mark.parametrize(
    "words, cause",
    [
        (["COUNT"], "path"),
        (["COUNT", "--lines"], "path"),
        (["COUNT", "--nonsense", "tree"], "--nonsense"),
        (["COUNT", "--byte", "256", "tree"], "--byte"),
        (["COUNT", "-e", "a(", "tree"], "a("),
        (["COUNT", "-f", "tree/a.log", "tree"], "-f"),
        (["COUNT", "--output", "result", "tree"], "--output"),
        (["COUNT", "--max-line", "1G", "tree"], "--max-line"),
        (["COUNT", b"tree\0/a.log"], "NUL"),
        (["ECHO"], "wrong number"),
        (["PING", "a", "b"], "wrong number"),
        (["SELECT"], "wrong number"),
        (["SELECT", "1"], "only database 0"),
        (["SELECT", ""], "only database 0"),
        (["PROGRESS", "100"], "HELLO 3"),
        (["AUTH", "secret"], "--token-file"),
        (["CLIENT", "SETINFO", "LIB-NAME", "x"], "unknown command 'CLIENT'"),
        ([b"PING\0"], "unknown command"),
        ([b""], "unknown command"),
        ([b"x\r\n+OK"], r"x\r\n+OK"),
    ],
)
def test_a_wrong_request_names_its_cause_and_harms_no_other(client, words, cause):
    client.send_raw(encode("COUNT", "tree/large.log") + encode(*words) + encode("COUNT", "tree/a.log"))
    before, error, after = client.read(), client.read(), client.read()
    assert error.code == "ERR" and cause in error.message
    assert as_result(before)["total"] == {"lines": TEXT.count(b"\n")}
    assert as_result(after)["total"] == {"lines": 3}


def test_pipelined_requests_are_answered_in_order(any_client):
    requests, expected = [], []
    for number in range(300):
        if number % 70 == 69:
            requests.append(encode("ECHO", number))
            expected.append(str(number))
            continue
        path, text = ("large.log", TEXT) if number % 50 == 0 else ("a.log", b"one\ntwo ERROR\nthree\n")
        words = ["--no-cache", "--format", "text", "--total", "--byte", number % 128, f"tree/{path}"]
        requests.append(encode("COUNT", *words))
        expected.append(f"{text.count(number % 128)}\n")
    any_client.send_raw(b"".join(requests))
    assert [any_client.read() for _ in expected] == expected


def test_inline_requests_are_answered_after_a_half_close(any_client):
    any_client.send_raw(
        b"PING\r\n\r\nECHO 'a\ncount --no-cache -e 'ERROR user' tree/large.log\nCOUNT tree/a.log"
    )
    any_client.end_input()
    pong, error, large, small = any_client.read_to_end()
    assert pong == "PONG" and "quote" in error.message
    assert as_result(large)["total"] == {"match:ERROR user": TEXT.count(b"ERROR")}
    assert as_result(small)["total"] == {"lines": 3}


@pytest.mark.parametrize("requests", [1, 100], ids=["reading", "paused"])
def test_the_end_of_input_cancels_arrays(daemon, root, any_client, requests):
    any_client.send_raw(encode("COUNT", "endless") * requests + b"COUNT tree/a.log\n")
    wait_for_open(daemon, root / "endless")
    any_client.end_input()
    statuses = [as_result(reply)["statuses"] for reply in any_client.read_to_end()]
    assert statuses == [{"cancelled": 1}] * requests + [{"ok": 1}]


@pytest.mark.parametrize("requests", [1, 100], ids=["reading", "paused"])
@pytest.mark.parametrize("half_close_first", [False, True])
def test_a_closed_unix_socket_cancels_inline_requests_too(daemon, root, client, requests, half_close_first):
    client.send_raw(b"COUNT endless\n" * requests)
    if half_close_first:
        client.end_input()
    wait_for_open(daemon, root / "endless")
    client.close()
    wait_for_close(daemon, root / "endless")
    wait_until(lambda: daemon.info()["queue_depth"] == 0)


@pytest.mark.parametrize("broken", [b"*1\r\n:1\r\n", b"*x\r\n", b"*1\r\n$1\r\nab\r\n"])
def test_broken_framing_gets_an_error_in_its_turn_and_a_close(any_client, broken):
    any_client.send_raw(encode("COUNT", "tree/large.log") + broken + b"PING\r\n" * 10000)
    result, error = any_client.read_to_end()
    assert as_result(result)["complete"] and error.code == "ERR" and "Protocol error" in error.message


def test_a_cut_array_is_not_run(client):
    client.send_raw(encode("COUNT", "tree/a.log")[:-2])
    client.end_input()
    [error] = client.read_to_end()
    assert "ends inside a request" in error.message


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\n", b"PUT / HTTP/1.1\r\nhost: localhost\r\n"])
def test_a_browsers_request_is_closed_before_its_body(daemon, start):
    with Connection(daemon.tcp_address) as browser:
        browser.send_raw(start + b"\r\nJOB START tree\r\nPING\r\n")
        assert "PONG" not in browser.read_to_end()
    assert daemon.call("JOB", "LIST") == []


def test_a_timeout_keeps_what_was_counted(client):
    def cancelled_with_a_count():
        [row] = client.count("--timeout", "0.05", "--bytes", "endless")["files"]
        assert row["status"] == "cancelled" and "--timeout" in row["detail"]
        return row["counts"]["bytes"] > 0

    wait_until(cancelled_with_a_count)


def test_progress_is_pushed_while_a_count_runs(daemon):
    with daemon.connect(protocol=3) as client:
        assert client.call("PROGRESS", "soon").code == "ERR"
        assert client.call("PROGRESS", 50) == "OK"
        client.send("COUNT", "tree/a.log", "endless")

        def has_counted():
            push = b"".join(client.input.readline() for _ in range(5))
            files, size = re.fullmatch(rb">3\r\n\$8\r\nprogress\r\n:(\d+)\r\n:(\d+)\r\n", push).groups()
            return int(files) == 1 and int(size) > 1000

        wait_until(has_counted)
