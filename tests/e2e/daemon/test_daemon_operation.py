"""What an operator sees: INFO, metrics, the log, readiness, and the stop."""

import contextlib
import fcntl
import http.client
import os
import re
import resource
import signal
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

from daemon import WAIT_SECONDS, Daemon, as_result, encode, open_socket, public_directory, wait_until
from programs import ROOT
from workloads import endless_file, wait_for_open

METRICS = ["--metrics", "127.0.0.1:0"]
PROMTOOL = ROOT / "build/tools/promtool"


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root, *METRICS, "--threads", 2, "--io", "pread", "--kernel", "scalar") as daemon:
        yield daemon


def fetch(daemon, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection(daemon.metrics_address, timeout=WAIT_SECONDS)) as web:
        web.request(method, path)
        response = web.getresponse()
        return response.status, response.read().decode()


def metrics(daemon):
    lines = fetch(daemon, "/metrics")[1].splitlines()
    pairs = (line.removeprefix("hayrake_").rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def test_metrics_follow_the_requests(daemon):
    before = metrics(daemon)
    daemon.count("--no-cache", "a.log", "a.log")
    daemon.count("missing")
    daemon.call("COUNT")
    with daemon.connect() as client:
        client.send_raw(b"*2000000\r\n")
        client.read()
    after = metrics(daemon)
    expected = {
        'requests_total{command="COUNT",outcome="ok"}': 1,
        'requests_total{command="COUNT",outcome="incomplete"}': 1,
        'requests_total{command="COUNT",outcome="error"}': 1,
        'request_duration_seconds_count{command="COUNT"}': 3,
        'request_duration_seconds_bucket{command="COUNT",le="100"}': 3,
        'files_total{status="ok"}': 2,
        'files_total{status="unreadable"}': 1,
        'refusals_total{limit="max-arguments"}': 1,
        "counted_bytes_total": 8,
        "connections_total": 4,
    }
    assert {name: after[name] - before[name] for name in expected} == expected
    assert any(name.startswith("info{") and 'reader="pread",kernel="scalar"' in name for name in after)


def test_the_queue_depth_shows_running_work(daemon):
    job = daemon.call("JOB", "START", "endless")
    assert metrics(daemon)["queue_depth"] == daemon.info()["queue_depth"] == 1
    daemon.call("JOB", "CANCEL", job)
    assert metrics(daemon)["queue_depth"] == 0


@pytest.mark.skipif(not PROMTOOL.exists(), reason="promtool is missing; `make test` fetches it on Debian 12")
def test_promtool_accepts_the_metrics(daemon):
    text = fetch(daemon, "/metrics")[1]
    done = subprocess.run([PROMTOOL, "check", "metrics"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_every_metric_is_in_the_manual(daemon):
    manual = (ROOT / "docs/operating.md").read_text()
    names = re.findall(r"^# TYPE hayrake_(\S+)", fetch(daemon, "/metrics")[1], re.MULTILINE)
    assert len(names) > 30 and [name for name in names if f"`{name}" not in manual] == []


def test_other_http_requests(daemon):
    assert fetch(daemon, "/healthz") == (200, "ok\n")
    assert fetch(daemon, "/healthz", "HEAD") == (200, "")
    assert fetch(daemon, "/")[0] == 404
    assert fetch(daemon, "/metrics", "DELETE")[0] == 405


def test_slow_http_clients_cannot_fail_a_health_check(daemon):
    level = len(daemon.descriptors())
    with contextlib.ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(open_socket(daemon.metrics_address)).send(b"GET /hea")
        assert fetch(daemon, "/healthz")[0] == 200
        wait_until(lambda: len(daemon.descriptors()) <= level + 32)
    wait_until(lambda: len(daemon.descriptors()) <= level)


@pytest.mark.release_only
def test_jemalloc_is_the_allocator(daemon):
    before = daemon.info()
    assert (before["allocator"], before["jemalloc_background_threads"]) == ("jemalloc", 1)
    with daemon.connect() as client:
        client.send_raw(b"ECHO " + b"x" * 2_000_000)
        wait_until(
            lambda: daemon.info()["jemalloc_allocated_bytes"] > before["jemalloc_allocated_bytes"] + 1.5e6
        )


def test_the_result_cache_shows_its_hits():
    """Python's own library serves as files that are old enough to be remembered."""
    library = Path(sysconfig.get_path("stdlib"))
    with Daemon(library, *METRICS) as daemon:
        results = [daemon.count(*options, "os.py") for options in ([], [], ["--no-cache"], [])]
        assert results == [results[0]] * 4 and results[0]["complete"]
        assert daemon.info()["cache_hits"] == metrics(daemon)["cache_hits_total"] == 2
    with Daemon(library, "--cache-size", 0) as daemon:
        assert daemon.count("os.py") == daemon.count("os.py") and daemon.info()["cache_hits"] == 0


def test_the_limit_on_descriptors_is_raised(root):
    with Daemon(root, wrapper=["prlimit", "--nofile=64:300"]) as daemon:
        assert resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE) == (300, 300)
        assert "too few for --max-connections" in daemon.log


def test_each_request_is_one_escaped_line(root):
    with Daemon(root) as daemon, daemon.connect() as client:
        client.call("PING")
        client.call("COUNT", "-e", "1", "a.log")
        client.call("COUNT", b'a" outcome=ok\n\x1b[2J\xff\\')
        client.call("COUNT", b"--\n" + b"\x01" * 100_000)
    lines = [line for line in daemon.log.splitlines() if "client=" in line]
    start = (
        rf"\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{{3}}Z client=uid:{os.geteuid()},pid:{os.getpid()} command="
    )
    quoted = r'"(?:[^"\\]|\\.)*"'
    patterns = [
        r"PING outcome=ok us=\d+",
        r'COUNT outcome=ok us=\d+ files=1 bytes=4 arguments="-e 1 a.log"',
        rf"COUNT outcome=incomplete us=\d+ files=1 bytes=0 arguments={quoted} detail={quoted}",
        rf"COUNT outcome=error us=\d+ arguments={quoted} detail={quoted}",
    ]
    for pattern, line in zip(patterns, lines, strict=True):
        assert re.fullmatch(start + pattern, line) and line.isprintable(), line
    assert r'arguments="a\" outcome=ok\n\x1b[2J\xff\\"' in lines[2]


@contextlib.contextmanager
def with_unread_log(root):
    """A daemon whose standard error is a pipe that is full, and the end to read that from."""
    daemon = Daemon(root)
    os.mkfifo(daemon.log_path)
    with open(os.open(daemon.log_path, os.O_RDWR), "rb") as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        daemon.launch()
        daemon.log_path.unlink()
        daemon.log_path.touch()
        try:
            next(line for line in pipe if line.endswith(b"ready\n"))
            with daemon.connect(f"unix:{daemon.socket_path}") as client:
                for _ in range(15):
                    client.send_raw(encode("COUNT", "--" + "\x01" * 400) * 100)
                    assert all(client.read().code == "ERR" for _ in range(100))
                assert client.info()["log_dropped_lines"] > 0
            yield daemon, pipe
        finally:
            daemon.discard()


def test_a_blocked_log_loses_lines_and_says_how_many(root):
    with with_unread_log(root) as (daemon, pipe):
        assert next(line for line in pipe if re.search(rb"Z dropped \d+ log lines", line))


def test_a_blocked_log_does_not_hold_up_the_stop(root):
    with with_unread_log(root) as (daemon, _):
        daemon.stop()


@pytest.mark.parametrize("is_abstract", [False, True])
def test_the_service_manager_is_told(root, is_abstract):
    with public_directory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{folder}" if is_abstract else f"{folder}/notify")
        manager.settimeout(WAIT_SECONDS)
        with Daemon(root, env={"NOTIFY_SOCKET": f"@{folder}" if is_abstract else f"{folder}/notify"}):
            assert manager.recv(100) == b"READY=1"
        assert manager.recv(100) == b"STOPPING=1"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_idle_daemon_stops_without_its_grace_time(root, number):
    with Daemon(root, "--grace", 1000) as daemon, daemon.connect() as client:
        client.call("PING")
        daemon.stop(number)
        assert client.read_to_end() == [] and not daemon.socket_path.exists()


def test_running_work_may_finish_in_the_grace_time(root):
    shrinking = endless_file(root / "shrinking")
    with Daemon(root, *METRICS, "--grace", 1000, listen=["unix", "tcp"]) as daemon:
        with daemon.connect() as client, daemon.connect() as other:
            client.send("COUNT", "shrinking")
            wait_until(lambda: other.info()["counted_bytes"])
            daemon.process.terminate()
            daemon.wait_for_log("stopping on SIGTERM")
            assert not daemon.socket_path.exists()
            with pytest.raises(ConnectionRefusedError):
                daemon.connect(daemon.tcp_address)
            assert fetch(daemon, "/healthz")[0] == 503
            assert other.count("a.log")["statuses"] == {"cancelled": 1}
            assert other.call("JOB", "START", "a.log").code == "BUSY"
            os.truncate(shrinking, 0)
            assert as_result(client.read())["statuses"] == {"changed": 1}
            daemon.wait()


@pytest.mark.parametrize("grace, signals", [(0.1, 1), (1000, 2)])
def test_the_rest_is_answered_as_cancelled(root, grace, signals):
    with Daemon(root, "--grace", grace) as daemon, daemon.connect() as client:
        client.send_raw(encode("COUNT", "endless") * 1000 + encode("PING"))
        wait_for_open(daemon, root / "endless")
        for _ in range(signals):
            daemon.process.terminate()
            daemon.wait_for_log("stopping on")
        *results, pong = client.read_to_end()
        daemon.wait()
    rows = [row for result in results for row in as_result(result)["files"]]
    assert [(row["status"], row["detail"]) for row in rows] == [
        ("cancelled", "the daemon is shutting down")
    ] * 1000
    assert pong == "PONG"


def test_a_client_that_polls_a_job_gets_its_result_at_the_stop(root):
    with Daemon(root, "--grace", 0) as daemon, daemon.connect() as client:
        job = client.call("JOB", "START", "endless")
        daemon.process.terminate()
        wait_until(lambda: client.job_state(job) == "cancelled")
        assert as_result(client.call("JOB", "RESULT", job))["statuses"] == {"cancelled": 1}
        daemon.wait()


def test_a_client_that_does_not_read_cannot_hold_up_the_stop(root):
    with Daemon(root, "--grace", 0) as daemon, daemon.connect() as client:
        client.send("ECHO", "x" * 4_000_000)
        daemon.wait_for_log("command=ECHO")
        daemon.stop()
