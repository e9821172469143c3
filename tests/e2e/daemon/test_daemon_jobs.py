"""Jobs: work that outlives its connection."""

import re

import pytest

from daemon import Daemon, as_map, as_result, encode, wait_until
from workloads import wait_for_close


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root) as daemon:
        yield daemon


def status(daemon, job):
    return as_map(daemon.call("JOB", "STATUS", job))


def finished(daemon, *words):
    job = daemon.call("JOB", "START", *words)
    wait_until(lambda: status(daemon, job)["state"] in ("done", "cancelled"))
    return job


def kept(daemon):
    return as_map(daemon.call("JOB", "LIST"))


@pytest.mark.parametrize("rows", [2, 1000])
@pytest.mark.parametrize("form", [[], ["--format", "csv"], ["--format", "text"]])
def test_the_result_is_that_of_count_in_either_version(daemon, form, rows):
    words = [*form, "--no-cache", "-e", "1", *["a.log"] * rows]  # a remembered file counts no bytes
    job = finished(daemon, *words)
    assert re.fullmatch("[0-9a-f]{32}", job)
    assert status(daemon, job) == {"state": "done", "files": rows, "bytes": 4 * rows}
    for protocol in (3, 2):
        with daemon.connect(protocol=protocol) as client:
            assert client.call("job", "result", job) == client.call("COUNT", *words)


def test_a_cancelled_job_gives_what_it_counted(daemon):
    job = daemon.call("JOB", "START", "--bytes", "a.log", "endless")
    wait_until(lambda: status(daemon, job)["bytes"] > 4 and status(daemon, job)["files"] == 1)
    assert kept(daemon)[job] == "running" and daemon.call("JOB", "RESULT", job).code == "NOTREADY"
    with daemon.connect() as client:
        client.send_raw(
            b"".join(encode("JOB", word, job) for word in ("CANCEL", "STATUS", "RESULT", "CANCEL"))
        )
        assert client.read() == "OK" and as_map(client.read())["state"] == "cancelled"
        result = as_result(client.read())
        assert client.read() == "OK"
    assert [row["status"] for row in result["files"]] == ["ok", "cancelled"]
    assert result["total"]["bytes"] > 4 and not result["complete"]


def test_cancelling_a_finished_job_changes_nothing(daemon):
    job = finished(daemon, "a.log")
    assert daemon.call("JOB", "CANCEL", job) == "OK" and kept(daemon)[job] == "done"


def test_a_timeout_cancels_a_job(daemon):
    job = finished(daemon, "--timeout", 0.01, "--format", "text", "endless")
    assert status(daemon, job)["state"] == "cancelled"
    assert daemon.call("JOB", "RESULT", job).code == "INCOMPLETE"


def test_forgetting_a_job_stops_it(daemon, root):
    job = daemon.call("JOB", "START", "endless")
    wait_until(lambda: status(daemon, job)["bytes"])
    assert daemon.call("JOB", "FORGET", job) == "OK" and job not in kept(daemon)
    wait_for_close(daemon, root / "endless")


def test_a_result_outlives_its_job_on_the_way_out(daemon):
    job = finished(daemon, "--histogram", *["a.log"] * 200)
    with daemon.connect() as client:
        client.send_raw(encode("JOB", "RESULT", job) + encode("JOB", "FORGET", job))
        wait_until(lambda: job not in kept(daemon))
        assert as_result(client.read())["total"]["byte:10"] == 400 and client.read() == "OK"


def test_a_bad_pattern_is_the_result(daemon):
    error = daemon.call("JOB", "RESULT", finished(daemon, "-e", "a(", "a.log"))
    assert error.code == "ERR" and "a(" in error.message


def test_wrong_requests(daemon):
    before = kept(daemon)
    for request in ("", "START", "START --nonsense a.log", "STATUS", "STATUS a b", "LIST a", "NONSENSE a"):
        assert daemon.call("JOB", *request.split()).code == "ERR", request
    for word in ("STATUS", "RESULT", "CANCEL", "FORGET"):
        assert "no such job" in daemon.call("JOB", word, "0" * 32).message
    assert kept(daemon) == before


def test_only_a_fetched_job_makes_room(root):
    with Daemon(root, "--max-jobs", 2) as daemon:
        first, second = finished(daemon, "a.log"), finished(daemon, "a.log")
        refusal = daemon.call("JOB", "START", "a.log")
        assert refusal.code == "BUSY" and "--max-jobs" in refusal.message
        daemon.call("JOB", "RESULT", second)
        third = finished(daemon, "a.log")
        assert list(kept(daemon)) == [first, third]


def test_only_a_finished_job_expires(root):
    with Daemon(root, "--job-ttl", 0.01, "--grace", 0) as daemon:
        running = daemon.call("JOB", "START", "endless")
        daemon.call("JOB", "START", "a.log")
        wait_until(lambda: kept(daemon) == {running: "running"})


@pytest.mark.parametrize("options", [[], ["--mergeable"]])
def test_a_large_result_with_every_type_is_sent_in_either_version(tmp_path, options):
    lines = (f'{{"key": "{n:08}", "value": {-n / 4 if n % 3 else "null"}}}\n' for n in range(20_000))
    (tmp_path / "types.jsonl").write_text("".join(lines))
    words = [*options, "--no-cache", "--by", "key", "--max", "value", "types.jsonl"]
    with Daemon(tmp_path) as daemon:
        job = finished(daemon, *words)
        for protocol in (3, 2):
            with daemon.connect(protocol=protocol) as client:
                client.send_raw(encode("COUNT", *words) + encode("JOB", "RESULT", job) * 2 + encode("QUIT"))
                replies = client.input.read().removesuffix(b"+OK\r\n")
            assert len(replies) > 300_000 and replies == replies[: len(replies) // 3] * 3
