"""STREAM, and the two passes of --explain, as a client of the protocol sees them."""

import json
import os
import time
from pathlib import Path

import pytest

from daemon import Connection, Daemon, Error, as_map, wait_until
from programs import MIB, SANITIZE
from standing import age
from tailing import endless_log, json_lines, write

MANY = json_lines(range(8000), padding=5000)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("streams")
    (top / "logs").mkdir()
    write(top / "secret.log", json_lines([99]))
    write(top / "logs/few.log", json_lines(range(20)))
    write(top / "logs/many.log", MANY)
    rows = [{"slow": n % 5 == 0, "zone": "b" if n % 5 == 0 else f"a{n % 3}"} for n in range(2000)]
    write(top / "logs/zones.log", list(map(json.dumps, rows)))
    age(*(top / "logs").iterdir())
    return top


@pytest.fixture(scope="module")
def daemon(top):
    with Daemon(top / "logs", "--threads", 2, "--max-streams", 2, "--stall-timeout", 0.05) as daemon:
        yield daemon


@pytest.fixture(autouse=True)
def no_requests(daemon):
    wait_until(lambda: not daemon.info()["queue_depth"], "the requests of the last test to end")


class PushConnection(Connection):
    """It gives a push of RESP 3 as a list."""

    def read(self):
        if self.input.peek(1)[:1] != b">":
            return super().read()
        return [self.read() for _ in range(int(self.input.readline()[1:]))]


def connect(daemon, protocol):
    client = PushConnection(daemon.address)
    assert as_map(client.call("HELLO", protocol))["proto"] == protocol
    return client


def take_texts(client, count):
    texts = []
    while len(texts) < count:
        kind, events = client.read()
        assert kind == "events", events
        texts += [as_map(event)["text"] for event in events]
    return texts


def go_live(client, *words):
    client.send("STREAM", "--tail", "--last", 0, *words)
    assert client.read() == ["live"]


def rows_of(reply):
    return [(row["status"], row["detail"]) for row in map(as_map, as_map(reply)["files"])]


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_tail_pushes_old_events_live_new_events_and_warnings(top, daemon, protocol):
    log = top / f"logs/tail{protocol}.log"
    old = write(log, json_lines(range(20)))
    with connect(daemon, protocol) as client:
        client.send("STREAM", "--tail", "--last", 2, log.name)
        assert client.input.peek(1)[:1] == {2: b"*", 3: b">"}[protocol]
        assert take_texts(client, 2) == old[-2:]
        assert client.read() == ["live"]
        new = write(log, json_lines([20, 21]))
        assert take_texts(client, 2) == new
        os.truncate(log, 0)
        kind, text = client.read()
        assert kind == "warning" and "truncated" in text
        client.end_input()
        assert [status for status, _ in rows_of(client.read())] == ["changed"]


@pytest.mark.parametrize("protocol", [2, 3])
def test_show_all_pushes_its_events_before_its_result_and_later_replies(daemon, protocol):
    with connect(daemon, protocol) as client:
        client.send("STREAM", "--show", "all", "--where", "level=error", "few.log")
        client.send("PING")
        assert take_texts(client, 10) == json_lines(range(1, 20, 2))
        assert as_map(as_map(client.read())["total"]) == {"events": 10}
        assert client.read() == "PONG"


@pytest.mark.parametrize(
    "words, cause",
    [
        (["COUNT", "--tail"], "send it with STREAM"),
        (["JOB", "START", "--tail"], "send it with STREAM"),
        (["STREAM", "--last", 3], "needs --show all or --tail"),
        (["STREAM", "--tail", "--format", "csv"], "no other --format"),
        (["STREAM", "--tail", "-e", "("], "pattern"),
    ],
)
def test_what_cannot_stream_is_refused(daemon, words, cause):
    reply = daemon.call(*words, "few.log")
    assert reply.code == "ERR" and cause in reply.message


def test_a_stream_cannot_be_in_a_transaction(daemon):
    with daemon.connect() as client:
        assert client.call("MULTI") == "OK"
        assert client.call("STREAM", "--tail", "few.log") == Error("ERR", "STREAM cannot follow MULTI")


def test_streams_beyond_the_limit_are_refused_until_one_ends(daemon):
    with daemon.connect() as first, daemon.connect() as second, daemon.connect() as third:
        go_live(first, "few.log")
        go_live(second, "few.log")
        refusal = third.call("STREAM", "--show", "all", "few.log")
        assert refusal.code == "BUSY" and "--max-streams" in refusal.message
        assert third.count("few.log")["total"] == {"lines": 20}
        first.end_input()
        assert as_map(first.read())["complete"]
        go_live(third, "few.log")


def test_a_tail_stays_within_the_roots(top, daemon):
    (top / "logs/inner").mkdir()
    log = top / "logs/inner/app.log"
    old = write(log, json_lines([0]))
    with daemon.connect() as client:
        client.send(
            "STREAM", "--tail", "--follow", "../secret.log", top / "secret.log", "../s*", "inner/app.log"
        )
        while (push := client.read())[0] == "warning":
            assert "outside the daemon's roots" in push[1]
        assert [as_map(event)["text"] for event in push[1]] == old
        Path(f"{log}.1").symlink_to(top / "secret.log")
        log.unlink()
        log.symlink_to("../../secret.log")
        client.end_input()
        *pushes, result = client.read_to_end()
    assert all(push[0] != "events" for push in pushes) and not as_map(result)["complete"]


def test_a_listing_that_is_not_read_cannot_hold_the_daemon_s_decoders_for_ever(top):
    with Daemon(top / "logs", "--stall-timeout", 0.05) as daemon, daemon.connect() as client:
        client.send("STREAM", "--show", "all", "many.log")
        daemon.wait_for_log("does not read its replies")


def test_a_tail_that_is_not_read_costs_little_memory_and_loses_nothing(daemon):
    before = daemon.resident_bytes()
    with daemon.connect() as client, daemon.connect() as witness:
        client.send("STREAM", "--show", "all", "--tail", "many.log")
        client.input.peek(1)
        witness.send_raw(b"*2\r\n")
        assert "stall-timeout" in witness.read().message
        assert SANITIZE or daemon.resident_bytes() - before < 28 * MIB
        assert take_texts(client, len(MANY)) == MANY


def test_a_stream_that_was_read_is_no_excuse_for_later_replies(daemon):
    with daemon.connect() as client:
        client.send("STREAM", "--tail", "--last", 0, "--timeout", 0.1, "few.log")
        while client.read() == ["live"]:
            continue
        client.send_raw(b"INFO\r\n" * 2000)
        daemon.wait_for_log("does not read its replies")


def test_all_comes_back_when_clients_leave(top):
    def holdings():
        info = daemon.info()
        threads = len(os.listdir(f"/proc/{daemon.pid}/task"))
        files = [name for name in daemon.descriptors() if name.startswith(str(top))]
        return files, threads, info["queue_depth"], info["connected_clients"], info["memory_bytes"]

    def leave_streams():
        for words in (["--tail"], ["--tail", "--show", "all"], ["--show", "all"]):
            with daemon.connect() as client:
                client.send("STREAM", *words, "many.log")
                client.input.peek(1)
        wait_until(lambda: not daemon.info()["queue_depth"], "the streams to end")

    with Daemon(top / "logs", "--threads", 2, "--cache-size", 0, "--plan-cache-size", 0) as daemon:
        leave_streams()
        before = wait_until(lambda: (now := holdings())[3] == 1 and now)
        leave_streams()
        wait_until(lambda: holdings() == before, f"{before} again")
        assert before[0] == [str(top / "logs")]


def test_a_daemon_that_stops_ends_its_tails_at_once(top):
    with Daemon(top / "logs", "--grace", 600) as daemon, daemon.connect() as live, daemon.connect() as new:
        go_live(live, "few.log")
        new.send("STREAM", "--tail", "--last", 0, *(f"-ea{n}.*b[0-9]+" for n in range(3000)), "few.log")
        wait_until(lambda: daemon.info()["plan_cache_misses"] == 2, "the second tail to be compiled")
        daemon.stop()
        for client in (live, new):
            assert rows_of(client.read_to_end()[-1]) == [("cancelled", "the daemon is shutting down")]


def test_only_its_own_timeout_ends_a_tail(top):
    with Daemon(top / "logs", "--max-scan-time", 0.001) as daemon, daemon.connect() as client:
        start = time.monotonic()
        client.send("STREAM", "--tail", "--last", 0, "--timeout", 0.2, "few.log")
        while (reply := client.read()) == ["live"]:
            continue
        assert time.monotonic() - start >= 0.2 and "--max-scan-time" not in str(reply)


EXPLAIN = ["--explain", 'slow = "true"', "--format", "json"]


def job_state(daemon, job):
    with daemon.connect() as client:
        return client.job_state(job)


def test_count_and_job_make_both_passes_of_explain(daemon):
    result = json.loads(daemon.call("COUNT", *EXPLAIN, "zones.log"))
    best = result["explain"]["findings"][0]
    assert result["complete"] and result["statuses"]["ok"] == 1
    assert (best["fields"], best["selected"], best["rest"]) == ({"zone": "b"}, 400, 0)
    job = daemon.call("JOB", "START", *EXPLAIN, "zones.log")
    wait_until(lambda: job_state(daemon, job) == "done", "the job to end")
    assert json.loads(daemon.call("JOB", "RESULT", job))["explain"] == result["explain"]


def test_a_stream_with_explain_pushes_its_events_once(daemon):
    with connect(daemon, 3) as client:
        client.send("STREAM", "--show", "all", *EXPLAIN[:2], "zones.log")
        assert len(take_texts(client, 2000)) == 2000
        assert client.read()["explain"]["findings"][0]["fields"] == {"zone": "b"}


def test_explain_can_be_stopped_in_its_first_pass(tmp_path):
    endless_log(tmp_path / "endless")
    with Daemon(tmp_path, "--threads", 1) as daemon:
        words = [*EXPLAIN, "--layout", "json", "endless"]
        result = json.loads(daemon.call("COUNT", "--timeout", 0.05, *words))
        assert not result["complete"] and "--timeout" in result["files"][0]["detail"]
        job = daemon.call("JOB", "START", *words)
        wait_until(lambda: job_state(daemon, job) == "running", "the job to run")
        daemon.call("JOB", "CANCEL", job)
        assert job_state(daemon, job) == "cancelled"
        assert not json.loads(daemon.call("JOB", "RESULT", job))["complete"]
        with daemon.connect() as client:
            client.send("COUNT", *words)
            wait_until(lambda: daemon.info()["queue_depth"], "the count to run")
        wait_until(lambda: not daemon.info()["queue_depth"], "the count to end")
