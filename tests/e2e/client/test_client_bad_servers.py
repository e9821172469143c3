"""hayrake --server against servers that are absent, silent, foreign or wrong."""

import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import public_directory
from mock_servers import RESULT, ROW, listener, resp3
from programs import run


GREETING = resp3({"server": "hayrake", "proto": 3, "instance": "0" * 32}) + b"+OK\r\n"


def answered_with(answer, *arguments):
    """Runs the client against a server that says nothing before it has the whole COUNT, and then `answer`."""

    def serve():
        with server.accept()[0] as connection, contextlib.suppress(ConnectionError):
            request = b""
            while not request.endswith(b"\r\n/a\r\n") and (piece := connection.recv(4096)):
                request += piece
            connection.sendall(answer)

    with listener() as (server, address):
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            return run("--server", address, *arguments, "/a")
        finally:
            thread.join()


def assert_cannot_run(done, message):
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr.decode()
    assert done.stderr.decode().removesuffix("\n").isprintable()


def test_a_count_is_one_round_trip_and_unknown_keys_and_pushes_are_passed_over():
    pushes = b">3\r\n+progress\r\n:1\r\n:2\r\n>1\r\n+news\r\n"
    result = {"new": [{"deep": [1]}], **RESULT, "files": [{**ROW, "new": 1}]}
    done = answered_with(GREETING + pushes + resp3(result), "--total")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"7\n", b"")


BAD_ANSWERS = {
    "nothing": (b"", "closed the connection"),
    "http": (b"HTTP/1.1 400 Bad\x1b[2J Request\r\n\r\n", "is not a Hayrake server"),
    "redis": (resp3({"server": "redis"}), "is not a Hayrake server"),
    "first release": (resp3({"server": "hayrake"}) + b"+OK\r\n" + resp3(RESULT), "too old for this client"),
    "busy": (b"-BUSY too many connections\r\n", "too many connections"),
    "endless greeting": (b"*99999999999\r\n", "is larger than"),
    "endless line": (GREETING + b"+" + b"x" * 10000, "is not a Hayrake server"),
    "endless string": (GREETING + b"$18446744073709551615\r\n", "is larger than"),
    "escape in an error": (GREETING + b"-ERR \x1b]0;title\x07 \xff\r\n", r"\x1b]0;title\x07 \xff"),
    "cut": (GREETING + resp3(RESULT)[:-3], "closed the connection"),
    "deep": (GREETING + b"*1\r\n" * 200000 + b":1\r\n", "not a valid result"),
    "newer": (GREETING + resp3({**RESULT, "version": 2}), "needs a newer hayrake"),
    "other measure": (GREETING + resp3({**RESULT, "total": {"bytes": 7}}), "not a valid result"),
    "wrong sum": (GREETING + resp3({**RESULT, "total": {"lines": 8}}), "not a valid result"),
    "hidden problem": (GREETING + resp3({**RESULT, "files": [{**ROW, "status": "corrupt"}]}), "not a valid"),
    "unknown status": (GREETING + resp3({**RESULT, "statuses": {"ok": 1, "odd": 1}}), "not a valid result"),
    "not complete": (GREETING + resp3({**RESULT, "complete": False}), "not a valid result"),
}


@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_a_bad_answer_is_one_clear_line_and_no_count(name):
    answer, message = BAD_ANSWERS[name]
    assert_cannot_run(answered_with(answer), message)


def test_a_foreign_server_cannot_put_the_token_on_the_screen(tmp_path):
    (tmp_path / "token").write_text("sesame")
    done = answered_with(b"-ERR unknown command HELLO 3 AUTH sesame\r\n", "--token-file", tmp_path / "token")
    assert_cannot_run(done, "is not a Hayrake server")
    assert b"sesame" not in done.stderr


def test_the_text_in_a_row_stays_text():
    evil = "\x1b[2J\x9b"
    row = {**ROW, "path": evil, "member": evil, "format": evil, "status": "corrupt", "detail": evil}
    result = {**RESULT, "files": [row], "statuses": {"corrupt": 1}, "complete": False}
    done = answered_with(GREETING + resp3(result))
    assert done.returncode == 1 and b"corrupt" in done.stderr
    assert (done.stdout + done.stderr).decode().replace("\n", "").isprintable()


def test_an_absent_server_is_named(tmp_path):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = "%s:%d" % bound.getsockname()
        assert_cannot_run(run("--server", address, "/a"), f"cannot connect to {address}: Connection refused")
    with public_directory() as empty:
        assert_cannot_run(run("--server", f"unix:{empty}/none", "--ping"), "No such file")
    assert_cannot_run(run("--server", "7127", "--ping"), "bad address")
    assert_cannot_run(run("--server", address, "--token-file", tmp_path / "none", "--ping"), "token file")


@pytest.mark.release_only
def test_a_server_that_never_accepts_is_given_up():
    """The backlog takes one client, which waits for the greeting; the other waits to connect."""
    with listener() as (_, address), ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda request: run("--server", address, request), ("--ping", "/a")))
    runs.sort(key=lambda done: b"cannot connect" in done.stderr)
    assert_cannot_run(runs[0], "did not answer in time")
    assert_cannot_run(runs[1], "timed out")
