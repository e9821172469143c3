"""A daemon serves a prefix as a root, and nothing outside it."""

import gzip
import signal
import zipfile

import pytest

from bucket_counts import DAY, FIVE, FIVE_LINES, TOP, daemon_of, json_log, lines_of, noisy_log, only_problem
from confinement import landlock_abi
from daemon import Error, as_map, as_result, wait_until
from http_api import HTTP, TAIL, api_of, leaving_nothing, url, web
from mock_faults import gathering, reads, stalled
from mock_s3 import Store
from mock_servers import servers
from packing import CODECS, zip_of
from programs import MIB, count

OUTSIDE = ("unreadable", "outside the daemon's roots")
STORED = {
    "plain": bytes,
    "gzip": lambda text: gzip.compress(text, 0),
    "zip": lambda text: zip_of({"a": text}, zipfile.ZIP_STORED),
}


@pytest.fixture
def daemon(five):
    with daemon_of(five, DAY, *HTTP) as daemon:
        yield daemon


def outcomes(result):
    return [(row["status"], row.get("detail")) for row in result["files"]]


def test_urls_and_relative_paths_are_counted_under_landlock(five, daemon):
    five.fill(
        {name: pack(b"\n") for name, pack in CODECS.items()} | {"zip": zip_of({"a": b"\n"})}, "day/packed/"
    )
    everything = FIVE_LINES + 6
    paths = {DAY: everything, DAY[:-1]: everything, ".": everything, f"{DAY}1.log": 10, "2.log": 100}
    paths |= {"./2.log": 100, "packed": 6, "packed/": 6}
    assert {path: lines_of(daemon.count(path)) for path in paths} == paths
    assert daemon.info()["landlock"] == ("on" if landlock_abi() else "unavailable")


def test_local_roots_and_buckets_are_mixed(five, root):
    five.put("a", b"\n" * 7, bucket="second")
    with daemon_of(five, root, "--root", DAY, "--root", "s3://second") as daemon:
        result = daemon.count("a.log", DAY, "s3://second/a")
        assert [row["counts"]["lines"] for row in result["files"]] == [2, 1, 10, 100, 1000, 10000, 7]
        assert only_problem(daemon.count("1.log"), "1.log", "unreadable")
    with daemon_of(five, DAY, "--root", root) as daemon:
        assert lines_of(daemon.count("1.log", root / "a.log")) == 12


@pytest.mark.parametrize("prefix", [DAY, DAY[:-1]])
def test_no_path_leads_outside_the_root(five, root, prefix):
    five.fill({"day-private/a": b"\n", "night/a": b"\n", "day/../night/a": b"\n"})
    five.put("day/a", b"\n", bucket="logs-private")
    paths = [
        TOP,
        TOP[:-1],
        f"{TOP}da",
        f"{TOP}day-private/",
        f"{TOP}day-private/a",
        f"{TOP}night/a",
        f"{TOP}/day/",
    ]
    paths += ["s3://logs-private/day/a", "s3://log/day/", str(root / "a.log")]
    ways = [
        "..",
        "../",
        "../night/a",
        "a/../../night/a",
        "./../night/",
        "a//../../night/a",
        "../../logs-private/",
    ]
    paths += ways + [DAY + way for way in ways]
    with daemon_of(five, prefix) as daemon:
        assert dict(zip(paths, outcomes(daemon.count(*paths)))) == dict.fromkeys(paths, OUTSIDE)
    assert five.requests == []


def test_the_root_of_a_whole_bucket_has_no_other_bucket(five):
    five.put("a", b"\n", bucket="logs-private")
    with daemon_of(five, TOP[:-1]) as daemon:
        paths = ["s3://logs-private/a", "s3://logs-private", "../logs-private/a", f"{TOP}../logs-private/a"]
        assert outcomes(daemon.count(*paths)) == [OUTSIDE] * 4 and five.requests == []
        assert lines_of(daemon.count("day")) == FIVE_LINES


def test_an_object_that_has_the_name_of_the_root_is_outside_it(five, daemon):
    five.put("day", b"\n")
    assert lines_of(daemon.count(DAY[:-1])) == lines_of(daemon.count(".")) == FIVE_LINES
    assert "day" not in [request.key for request in five.requests]


def test_a_listed_key_that_could_lead_outside_is_not_fetched(five, daemon):
    five.put("day/../night/a", b"\n")
    result = daemon.count(DAY)
    assert only_problem(result, f"{DAY}../night/a", "unreadable") and result["total"] == {"lines": FIVE_LINES}
    assert five.reads("day/../night/a") == []


def test_an_escape_in_a_path_is_part_of_the_key(five, daemon):
    five.put("night/a", b"\n")
    assert daemon.count("%2e%2e/night/a", "..%2fnight/a")["statuses"] == {"unreadable": 2}
    assert all((request.key or request.parameters["prefix"]).startswith("day/") for request in five.requests)


def test_a_daemon_without_a_bucket_asks_no_store(five, root):
    with daemon_of(five, root) as daemon:
        assert outcomes(daemon.count(DAY, f"{DAY}1.log")) == [OUTSIDE] * 2
    assert five.connections == 0


def test_a_request_cannot_choose_how_the_store_is_asked(five, daemon):
    for option in ("--s3-anonymous", "--s3-stall=1"):
        refusal = daemon.call("COUNT", option, DAY)
        assert isinstance(refusal, Error) and option.partition("=")[0] in refusal.message
    with Store() as other:
        assert lines_of(count("--server", daemon.address, DAY, env=other.environment())) == FIVE_LINES
        assert other.connections == 0


def test_a_daemon_can_be_anonymous(five):
    five.is_public = True
    with daemon_of(five, DAY, "--s3-anonymous") as daemon:
        assert lines_of(daemon.count(DAY)) == FIVE_LINES
    assert {request.key_id for request in five.requests} == {None}


@pytest.mark.parametrize("query", [["--events"], ["--facets"], ["--by=status", "--top=1"]])
def test_an_unchanged_object_costs_only_its_listing(store, query):
    store.fill({"a": json_log(100), "b": json_log(200)}, "day/")
    with daemon_of(store, DAY) as daemon:

        def events_and_keys_read():
            store.requests.clear()
            result = count("--server", daemon.address, *query, DAY)
            assert result["complete"] and result["fetched"] == store.cost()
            return result["total"]["events"], sorted(request.key for request in store.reads())

        assert events_and_keys_read() == (300, ["day/a", "day/b"])
        assert events_and_keys_read() == (300, [])
        store.put("day/a", json_log(50))
        assert events_and_keys_read() == (250, ["day/a"])


def test_the_cost_is_in_each_reply_and_adds_up_in_info(five, daemon):
    for protocol in (2, 3):
        before = five.cost()
        with daemon.connect(protocol=protocol) as client:
            fetched = as_map(client.count("--no-cache", DAY)["fetched"])
        assert fetched == {name: value - before[name] for name, value in five.cost().items()}
    info = daemon.info()
    assert {"requests": info["fetch_requests"], "bytes": info["fetched_bytes"]} == five.cost()


def test_the_http_api_counts_a_bucket(five, daemon):
    api = api_of(daemon)
    result = api.count(".")
    assert lines_of(result) == FIVE_LINES and result["fetched"] == five.cost()
    assert outcomes(api.count(f"{TOP}night/")) == [OUTSIDE]


def test_a_tail_is_refused(five, daemon):
    for path in (DAY, "1.log"):
        assert "--tail" in daemon.call("STREAM", "--tail", path).message
        assert "--tail" in api_of(daemon).error(400, url(TAIL, path))
    assert five.requests == []


def test_web_serves_a_prefix(five):
    with web(DAY, env=five.environment()) as api:
        assert lines_of(api.count(DAY)) == FIVE_LINES
        assert outcomes(api.count(f"{TOP}night/")) == [OUTSIDE]


def test_a_fleet_adds_up_what_it_fetched(five, daemon):
    with Store() as other, daemon_of(other, DAY) as second:
        other.put("day/a", b"\n")
        result = count(*servers(daemon, second), DAY)
    assert lines_of(result) == FIVE_LINES + 1
    assert result["fetched"] == {name: five.cost()[name] + other.cost()[name] for name in five.cost()}


@pytest.mark.parametrize("when", [reads, lambda request: True], ids=["reads", "listing"])
def test_a_job_is_cancelled_during_a_stall_and_leaves_nothing(five, when):
    five.put("day/large", noisy_log(5 * MIB))
    # A network thread keeps memory for the most connections that it has had, so the first count opens all.
    objects = len(FIVE) + 1
    five.inject(gathering(objects), reads, times=objects)
    with daemon_of(five, DAY, "--s3-stall=600", "--cache-size=0", "--threads=2") as daemon:
        assert daemon.count(DAY)["complete"]
        five.requests.clear()
        stall = five.inject(stalled, when)
        with leaving_nothing(daemon):
            job = daemon.call("JOB", "START", DAY)
            wait_until(lambda: stall.hits)
            assert daemon.call("JOB", "CANCEL", job) == "OK"
            result = wait_until(
                lambda: not isinstance(reply := daemon.call("JOB", "RESULT", job), Error) and reply
            )
            assert as_result(result)["statuses"].keys() == {"cancelled"}
            assert daemon.call("JOB", "FORGET", job) == "OK"
        five.injections.clear()
        assert lines_of(daemon.count("1.log")) == 10


def test_a_shutdown_during_a_stall_answers_what_was_asked(five):
    five.inject(stalled, reads)
    with daemon_of(five, DAY, "--s3-stall=600", "--grace=0") as daemon, daemon.connect() as client:
        client.send("COUNT", DAY)
        five.wait_for(reads, len(FIVE))
        daemon.process.send_signal(signal.SIGTERM)
        assert as_result(client.read())["statuses"].keys() == {"cancelled"}
        client.close()
        daemon.wait()


@pytest.mark.parametrize("form, start", [("plain", 0), ("plain", MIB), ("gzip", MIB), ("zip", MIB)])
def test_no_worker_waits_for_the_store(store, root, form, start):
    store.fill(dict.fromkeys("abc", STORED[form](noisy_log(5 * MIB))), "day/")
    stall = store.inject(stalled, lambda request: request.is_read and request.start >= start)
    options = ("--root", DAY, "--threads=1", "--max-memory=128M", "--s3-stall=600", "--grace=0")
    with daemon_of(store, root, *options) as daemon:
        job = daemon.call("JOB", "START", "-e", "^a.*b$", DAY)
        wait_until(lambda: stall.hits)
        for _ in range(20):
            assert lines_of(daemon.count("--no-cache", "a.log")) == 2
        assert as_map(daemon.call("JOB", "STATUS", job))["state"] == "running"
        assert daemon.call("JOB", "FORGET", job) == "OK"


def test_a_count_that_holds_all_the_memory_for_fetching_leaves_others_theirs(five):
    five.fill({f"{number:03}": noisy_log(MIB) for number in range(40)}, "day/held/")
    five.fill({f"{number:03}": b"line\n" * 50_000 for number in range(8)}, "day/other/")
    held = five.inject(stalled, lambda request: request.is_read and "/held/" in request.key)
    five.inject(gathering(8), lambda request: request.is_read and "/other/" in request.key, times=8)
    with daemon_of(five, DAY, "--max-memory=256M", "--threads=2") as daemon, daemon.connect() as client:
        job = client.call("JOB", "START", "held/")
        wait_until(lambda: held.hits >= 32)
        assert lines_of(daemon.count("other/")) == 400_000
        client.call("JOB", "CANCEL", job)
