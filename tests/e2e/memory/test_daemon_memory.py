"""The daemon's requests, replies, kept results, plans and connections all lie within --max-memory."""

import contextlib

import pytest

from daemon import Daemon, Error, as_result, wait_until
from faulty import faulty_daemon
from programs import MIB


def is_busy(reply):
    return isinstance(reply, Error) and reply.code == "BUSY" and "--max-memory" in reply.message


@pytest.fixture
def daemon(root):
    with Daemon(root, "--max-memory", "64M", "--threads", 1) as daemon:
        yield daemon


def test_a_request_and_a_result_that_do_not_fit_are_refused(daemon):
    before = daemon.info()
    assert before["max_memory_bytes"] == 64 * MIB > before["memory_bytes"]
    assert is_busy(daemon.call("ECHO", "x" * 40 * MIB))
    assert is_busy(daemon.call("COUNT", "--histogram", *["a.log"] * 10000))
    assert daemon.count("a.log")["complete"] and daemon.info()["memory_shortages"] >= 2
    wait_until(lambda: daemon.info()["memory_bytes"] < before["memory_bytes"] + MIB, "the memory to return")


def test_cached_plans_make_way_for_a_request(daemon):
    literals = [f"-e{number:07}{'x' * 200}" for number in range(300)]
    assert daemon.count("-F", *literals, "a.log")["complete"]
    assert daemon.info()["plan_cache_entries"] == 1
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(daemon.connect()).send_raw(
                b"*2\r\n$4\r\nECHO\r\n$2000000\r\n" + b"x" * 900000
            )
        wait_until(lambda: daemon.info()["plan_cache_entries"] == 0, "the cache to be emptied")


def test_connections_are_refused_before_they_outgrow_the_memory(daemon):
    with contextlib.ExitStack() as stack:
        for _ in range(900):
            client = stack.enter_context(daemon.connect())
            client.send_raw(b"PING\r\nECHO " + b"x" * 20000)
            if (reply := client.read()) != "PONG":
                break
            if daemon.log.count("--max-memory"):
                return
        assert is_busy(reply)


@pytest.mark.parametrize("end", ["--timeout", "CANCEL"])
def test_a_job_that_is_cut_short_in_its_compile_is_cancelled_and_the_compile_ends(root, end):
    options = ("--timeout", 0.2) if end == "--timeout" else ()
    with faulty_daemon(root) as daemon, daemon.connect() as client:
        jobs = []
        words = ("JOB", "START", *options, "-e", "a.*b", "-e", "c.*d", "a.log")
        with daemon.switches.paused(lambda: jobs.append(client.call(*words)), pause_compiles=1):
            assert options or client.call("JOB", "CANCEL", *jobs) == "OK"
            wait_until(lambda: client.job_state(*jobs) == "cancelled")
        wait_until(lambda: client.info()["compiles"] == 0)
        assert client.info()["plan_cache_entries"] == 0
        assert as_result(client.call("JOB", "RESULT", *jobs))["statuses"] == {"cancelled": 1}


@pytest.mark.parametrize("form", [(), ("--format", "text")])
def test_a_job_that_times_out_after_a_limit_is_cancelled(root, daemon, form):
    """The file's one line passes --max-line at once, while its lines could be counted for hours."""
    with daemon.connect() as client:
        job = client.call(
            "JOB", "START", *form, "--timeout", 0.3, "--max-line", "64K", "-l", "-e", r"\x00.*\w$", "endless"
        )
        assert wait_until(lambda: {client.job_state(job)} - {"queued", "running"}) == {"cancelled"}


def test_long_requests_shut_out_no_small_one_until_memory_is_short(root):
    """64 MiB has places for 64 requests on two workers, and memory to spare for some 30 more."""
    with Daemon(root, "--max-memory", "64M", "--threads", 2) as daemon, daemon.connect() as client:
        endless = [client.call("JOB", "START", "endless") for _ in range(64)]
        assert client.count("a.log")["complete"]
        endless += [client.call("JOB", "START", "endless") for _ in range(64)]
        cancelled, waiting, left = [client.call("JOB", "START", "a.log") for _ in range(3)]
        assert client.count("--timeout", 0.2, "a.log")["statuses"] == {"cancelled": 1}
        assert client.info()["awaiting_memory"] > 3
        assert client.call("JOB", "CANCEL", cancelled) == client.call("JOB", "FORGET", left) == "OK"
        assert [client.job_state(job) for job in (cancelled, waiting)] == ["cancelled", "queued"]
        for job in endless:
            client.call("JOB", "FORGET", job)
        wait_until(lambda: client.job_state(waiting) == "done")
        assert as_result(client.call("JOB", "RESULT", waiting))["complete"]
