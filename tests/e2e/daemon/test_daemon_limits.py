"""Each limit refuses by its name, and a client that misbehaves holds up nobody."""

import contextlib
import random
import re
import select
import socket
import subprocess

import pytest

from daemon import Daemon, Error, as_result, encode, wait_until
from programs import HAYRAKED, MIB, ROOT
from workloads import wait_for_open

# About 4.4 KB a row.
WIDE = ["--histogram"]


def is_refusal(reply, code, option):
    return isinstance(reply, Error) and reply.code == code and f"--{option})" in reply.message


def flood(client, request, limit_bytes=64 * MIB):
    """Sends without reading until the daemon takes no more; the number of whole requests that it took."""
    sent = 0
    while select.select([], [client.socket], [], 0.3)[1]:
        sent += client.socket.send(request[sent % len(request) :], socket.MSG_DONTWAIT)
        assert sent < limit_bytes, "the daemon never stopped reading"
    return sent // len(request)


def test_connections(root):
    with Daemon(root, "--max-connections", 2) as daemon, daemon.connect() as first:
        with daemon.connect() as second, contextlib.ExitStack() as stack:
            for extra in [stack.enter_context(daemon.connect()) for _ in range(100)]:
                [reply] = extra.read_to_end()
                assert is_refusal(reply, "BUSY", "max-connections")
            assert second.call("PING") == "PONG"
        wait_until(lambda: first.info()["connected_clients"] == 1)
        assert daemon.call("PING") == "PONG"


def test_request_size_and_arguments(root):
    with Daemon(root, "--max-request-size", "4K", "--max-arguments", 10, listen=["tcp"]) as daemon:
        fitting = "x" * (4096 - len(encode("ECHO", "x" * 4000)) + 4000)
        assert daemon.call("ECHO", fitting) == fitting
        assert is_refusal(daemon.call("ECHO", fitting + "x"), "ERR", "max-request-size")
        assert is_refusal(daemon.call("ECHO", "x" * 8 * MIB), "ERR", "max-request-size")
        assert daemon.count(*["a.log"] * 9)["complete"]
        assert is_refusal(daemon.call("COUNT", *["a.log"] * 10), "ERR", "max-arguments")


def test_queued_requests(root):
    with Daemon(root, "--max-requests", 2) as daemon, daemon.connect() as client:
        jobs = [client.call("JOB", "START", "endless") for _ in range(2)]
        assert is_refusal(client.call("COUNT", "a.log"), "BUSY", "max-requests")
        assert is_refusal(client.call("JOB", "START", "a.log"), "BUSY", "max-requests")
        assert [client.call("JOB", "CANCEL", job) for job in jobs] == ["OK", "OK"]
        client.send_raw(encode("COUNT", "a.log") * 20)
        assert all(as_result(client.read())["complete"] for _ in range(20))


def test_a_deep_pipeline_waits(root):
    with Daemon(root, "--max-pipeline", 3) as daemon, daemon.connect() as client:
        flood(client, encode("COUNT", "endless") * 1000)
        assert daemon.info()["queue_depth"] == 3 and daemon.count("a.log")["complete"]


def test_a_client_that_does_not_read_is_paused_and_loses_nothing(root):
    with Daemon(root, "--max-output", "256K") as daemon, daemon.connect() as client:
        taken = flood(client, encode("ECHO", "x" * 5000), limit_bytes=4 * MIB)
        assert daemon.info()["client_memory_bytes"] < MIB
        assert [client.read() for _ in range(taken)] == ["x" * 5000] * taken


def test_result_size(root):
    with Daemon(root, "--max-result-size", "64K") as daemon, daemon.connect() as client:
        paths = ["a.log"] * 200
        for form in ([], ["--format", "json"]):
            # It ends although the last file does not.
            assert is_refusal(client.call("COUNT", *WIDE, *form, *paths, "endless"), "ERR", "max-result-size")
        assert client.count(*WIDE, "--total", *paths)["total"]["byte:10"] == 400


def test_an_incomplete_text_names_its_cause_however_long_it_would_be(root):
    with Daemon(root, "--max-result-size", "64K") as daemon:
        reply = daemon.call("COUNT", *WIDE, "--format", "text", "missing", *["a.log"] * 2000)
        assert reply.code == "INCOMPLETE" and "missing" in reply.message


@pytest.mark.release_only
def test_no_result_is_built_for_a_request_that_was_given_up(root):
    """Its cancelled rows would take 170 MB."""
    with Daemon(root, "--threads", 1) as daemon:
        job = daemon.call("JOB", "START", *WIDE, "endless", *["a.log"] * 20000)
        wait_for_open(daemon, root / "endless")
        assert daemon.call("JOB", "FORGET", job) == "OK"
        daemon.wait_for_log("ended=JOB outcome=abandoned")
        assert daemon.resident_bytes("VmHWM") < 80 * MIB


def test_requests_and_results_share_one_budget(root):
    with Daemon(root, "--max-client-memory", "1M") as daemon, daemon.connect() as client:
        assert is_refusal(daemon.call("ECHO", "x" * 2 * MIB), "BUSY", "max-client-memory")
        assert is_refusal(client.call("COUNT", *WIDE, *["a.log"] * 400), "BUSY", "max-client-memory")

        def kept_or_refused():
            job = client.call("JOB", "START", *WIDE, *["a.log"] * 25)
            wait_until(lambda: client.job_state(job) == "done")
            return job

        jobs = [kept_or_refused() for _ in range(8)]
        assert client.count("a.log")["complete"]
        assert as_result(client.call("JOB", "RESULT", jobs[0]))["complete"]
        assert is_refusal(client.call("JOB", "RESULT", jobs[-1]), "BUSY", "max-client-memory")
        for job in jobs:
            client.call("JOB", "FORGET", job)
        assert client.info()["client_memory_bytes"] < 16384


@pytest.mark.parametrize(
    "hoard",
    [b"*2\r\n$4\r\nECHO\r\n$4000000\r\n" + b"x" * 3 * MIB, encode("ECHO", "x" * 2000000)],
    ids=["input", "output"],
)
def test_a_stalled_client_gives_way_when_memory_is_short(root, hoard):
    with Daemon(root, "--max-client-memory", "5M") as daemon, daemon.connect() as hoarder:
        hoarder.send_raw(hoard)
        wait_until(lambda: daemon.info()["client_memory_bytes"] > 1900000)
        wait_until(lambda: daemon.call("ECHO", "y" * 3 * MIB) == "y" * 3 * MIB)
        daemon.wait_for_log("closed=.*its memory is needed")


def test_idle_time(root):
    with Daemon(root, "--idle-timeout", 0.3) as daemon, daemon.connect() as busy:
        busy.send("COUNT", "endless")
        wait_for_open(daemon, root / "endless")
        with daemon.connect() as person, daemon.connect() as library:
            assert library.call("PING") == "PONG"
            [reply] = person.read_to_end()
            assert is_refusal(reply, "ERR", "idle-timeout")
            assert library.read_to_end() == []
        busy.end_input()
        assert as_result(busy.read())["statuses"] == {"cancelled": 1}


def test_stall_time(root):
    with Daemon(root, "--stall-timeout", 0.3) as daemon, daemon.connect() as idle:
        with daemon.connect() as deaf, daemon.connect() as slow:
            deaf.send("ECHO", "x" * 2 * MIB)
            for _ in range(3000):
                with contextlib.suppress(BrokenPipeError):
                    slow.send_raw(b"x")
                if select.select([slow.socket], [], [], 0.01)[0]:
                    break
            else:
                pytest.fail("a trickle kept the connection open")
            assert is_refusal(slow.read(), "ERR", "stall-timeout")
            daemon.wait_for_log("does not read its replies.*--stall-timeout")
        assert idle.call("PING") == "PONG"


def test_scan_time_is_a_ceiling(root):
    with Daemon(root, "--max-scan-time", 0.1) as daemon:
        for options in ([], ["--timeout", 1000]):
            [row] = daemon.count(*options, "endless")["files"]
            assert row["status"] == "cancelled" and "--max-scan-time" in row["detail"]


def test_limits_on_one_file_are_defaults_and_ceilings(root):
    (root / "long.log").write_text("x" * 100_000 + "\n")
    with Daemon(root, "--max-line", "64K") as daemon:
        assert daemon.count("-e", r"x\s*\w$", "long.log")["statuses"] == {"limit": 1}
        assert "--max-line" in daemon.call("COUNT", "--max-line", "65K", "a.log").message


@pytest.mark.parametrize("threads", [1, 2])
def test_a_small_count_passes_eight_large_ones(root, threads):
    with Daemon(root, "--threads", threads) as daemon, contextlib.ExitStack() as stack:
        large = [stack.enter_context(daemon.connect()) for _ in range(8)]
        for client in large:
            client.send("COUNT", "endless")
        wait_until(lambda: daemon.descriptors().count(str(root / "endless")) >= 8)
        assert daemon.count("--no-cache", "-e", "[12]", "a.log")["total"] == {"match:[12]": 2}
        assert not select.select([client.socket for client in large], [], [], 0)[0]


def patterns(count):
    chance = random.Random(count)
    return [f"-e{chance.getrandbits(40):x}[a-f]+{chance.getrandbits(30):x}" for _ in range(count)]


def test_slow_compiles_hold_up_neither_requests_nor_the_stop(root):
    """The first set takes seconds, and the second, large too, has to wait for its thread."""
    with Daemon(root, "--max-compiles", 2, "--grace", 0) as daemon, daemon.connect() as client:
        jobs = [client.call("JOB", "START", *patterns(count), "a.log") for count in (50000, 300)]
        assert client.count("-e", "[12]", "a.log")["total"] == {"match:[12]": 2}
        assert client.count("--timeout", 0.01, *patterns(300), "a.log")["statuses"] == {"cancelled": 1}
        assert client.job_state(jobs[1]) == "queued"
        assert client.call("JOB", "CANCEL", jobs[1]) == "OK"
        assert as_result(client.call("JOB", "RESULT", jobs[1]))["statuses"] == {"cancelled": 1}
        assert client.info()["compiles"] == 1


def test_plans_are_reused_within_a_bound(root):
    with Daemon(root) as daemon, daemon.connect() as client:
        for options in (["-e", "1|x"], ["-e", "1|x", "--total"], ["-e", "1|x", "-v"], ["-e", "1|x", "-w"]):
            assert client.count(*options, "a.log")["total"] == {"match:1|x": 1}
        assert (client.info()["plan_cache_hits"], client.info()["plan_cache_misses"]) == (1, 3)
        for value in range(300):
            client.count("--byte", value % 256, *(["--words"] if value >= 256 else []), "a.log")
        assert client.info()["plan_cache_entries"] == 256
    with Daemon(root, "--plan-cache-size", 0) as daemon:
        assert daemon.count("-e", "1|x", "a.log")["complete"] and daemon.info()["plan_cache_entries"] == 0


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs/operating.md").read_text()
    options = re.findall(
        r"^ +(?:-\w, )?(--[a-z-]+)", subprocess.check_output([HAYRAKED, "--help"], text=True), re.M
    )
    assert len(options) > 25 and [option for option in options if f"`{option}" not in manual] == []
