"""--watch: one result after another, locally and through daemons."""

import contextlib
import glob
import json
import os
import signal
import socket

import pytest

from daemon import Daemon, wait_until
from mock_servers import GREETING, RESULT, listener, read_until, resp3
from programs import TIMEOUT_SECONDS, run
from terminals import terminal, watching


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").write_text("k=a\n")
    return tmp_path / "log"


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def next_result(process):
    text = b""
    while b'"complete": ' not in text:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        text += line
    return json.loads(text)


def sockets_of(process):
    targets = set()
    for link in glob.glob(f"/proc/{process.pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError):
            targets.add(os.readlink(link))
    return {target for target in targets if target.startswith("socket:")}


def stop(process):
    """The exit status; what is left of the output must be whole documents."""
    process.send_signal(signal.SIGINT)
    rest = process.stdout.read()
    assert rest.count(b'{"version"') == rest.count(b'"complete": true}\n')
    return process.wait(TIMEOUT_SECONDS)


@pytest.mark.parametrize("daemon_count", [0, 1, 2])
def test_each_round_counts_what_is_there_then(daemon_count, log):
    with contextlib.ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(log.parent)) for _ in range(daemon_count)]
        servers = [f"--server={daemon.address}" for daemon in daemons]
        process = stack.enter_context(watching(*servers, "--format", "json", "--by", "k", "log"))
        copies = daemon_count or 1
        assert next_result(process)["total"] == {"events": copies}
        append(log, "k=b\nk=b\n")
        result = wait_until(
            lambda: (each := next_result(process))["total"] == {"events": 3 * copies} and each
        )
        assert [group["key"] for group in result["groups"]] == [["b"], ["a"]]
        assert stop(process) == 0


@pytest.mark.parametrize("is_through_daemon", [False, True])
def test_a_file_that_is_regenerated_is_counted_anew(is_through_daemon, log):
    """It is longer, and differs only where no sample would be taken. It is never seen shorter."""
    log.write_bytes(b"filler\n" * 100_000)
    with contextlib.ExitStack() as stack:
        servers = [f"--server={stack.enter_context(Daemon(log.parent)).address}"] if is_through_daemon else []
        process = stack.enter_context(
            watching(*servers, "--format", "json", "-e", "edited", "-e", "last", "log")
        )
        assert next_result(process)["total"] == {"match:edited": 0, "match:last": 0}
        process.send_signal(signal.SIGSTOP)
        with open(log, "r+b") as file:
            file.write(b"filler\n" * 9000 + b"edited\n" * 100 + b"filler\n" * 90_900 + b"last\n")
        process.send_signal(signal.SIGCONT)
        total = wait_until(lambda: (each := next_result(process)["total"])["match:last"] and each)
        assert total == {"match:edited": 100, "match:last": 1}


def test_only_new_bytes_are_read_if_that_is_asked_for(log):
    log.write_bytes(b"filler\n" * 100_000)
    with Daemon(log.parent) as daemon:
        with watching("--server", daemon.address, "--append-only", "--format", "json", "log") as process:
            next_result(process)
            append(log, "last\n")
            wait_until(lambda: next_result(process)["total"] == {"lines": 100_001})
        assert daemon.info()["counted_bytes"] == log.stat().st_size


def test_an_age_is_made_absolute_for_each_round(log):
    log.write_text("ts=2020-01-01T00:00:00Z\n")
    with watching("--format", "json", "--since", "1h", "--tz", "UTC", "log") as process:
        first = next_result(process)["query"]
        assert first[0].startswith("--since=2")
        wait_until(lambda: next_result(process)["query"] != first)


def test_a_daemon_may_restart_meanwhile(log):
    with contextlib.ExitStack() as stack:
        with Daemon(log.parent, listen=("tcp",)) as first:
            process = stack.enter_context(watching("--server", first.address, "--format", "json", "log"))
            assert next_result(process)["total"] == {"lines": 1}
        wait_until(lambda: b"cannot connect" in process.stderr.readline())
        append(log, "k=b\n")
        with Daemon(log.parent, listen=(first.address,)):
            wait_until(lambda: next_result(process)["total"] == {"lines": 2})


def test_an_interrupt_abandons_a_later_round_that_is_still_connecting_without_a_word():
    with listener() as (server, address), watching("--server", address, "--format", "json", "log") as process:
        with server.accept()[0] as first, socket.socket(socket.AF_UNIX) as filler:
            filler.connect(server.getsockname())  # The backlog has room for no other.
            read_until(first, b"\r\nlog\r\n")
            first_socket = sockets_of(process)
            first.sendall(GREETING + b"+OK\r\n" + resp3(RESULT))
            assert next_result(process)["total"] == {"lines": 7}
            wait_until(lambda: sockets_of(process) - first_socket)
            assert (stop(process), process.stderr.read()) == (0, b"")


def test_the_output_file_is_replaced_each_round(log, tmp_path):
    output = tmp_path / "result"
    with watching("--total", "--output", output, "log") as process:
        wait_until(lambda: output.exists() and output.read_text() == "1\n")
        append(log, "k=b\n")
        wait_until(lambda: output.read_text() == "2\n")
        assert stop(process) == 0
    assert output.read_text() == "2\n"


def test_a_terminal_is_redrawn_in_place_within_its_height(log):
    log.write_text("".join(f"k=key{number}\n" for number in range(40)))
    with terminal("--watch", "0.02", "--by", "k", "--top", 99, "log") as shown:
        shown.wait_for(rb"40 +total")
        append(log, "k=late\n")
        shown.wait_for(rb"41 +total\r\n\x1b\[J")
        frames = shown.shown.split(b"\x1b[?7l\x1b[H")[1:-1]
    assert frames and all(frame.count(b"\n") == 23 and b"lines do not fit" in frame for frame in frames)
    assert shown.shown.count(b"\x1b[2J") == 1


@pytest.mark.parametrize(
    "args, cause",
    [
        ([], b"cannot read standard input again"),
        (["-e", "(", "log"], b"pattern"),
        (["--merge", "log"], b"--merge"),
    ],
)
def test_what_cannot_be_watched_is_refused(args, cause):
    done = run("--watch", 1, *args)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("args", [["/dev/stdin"], ["--files0-from", "/dev/stdin"]])
def test_a_pipe_is_refused_under_any_name(args):
    done = run("--watch", 1, *args, input=b"log")
    assert done.returncode == 2 and b"it is a pipe" in done.stderr


def test_it_ends_when_its_reader_leaves():
    with watching("log") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (2, b"")
