"""A count fetches no more than it must, says what it took, and does not wait for one request at a time."""

import gzip
import itertools
import re
import subprocess
import zipfile

import pytest

from bucket_counts import DAY, FIVE, FIVE_LINES, SMALL_RANGES, ask, json_log, lines_of, noisy_log
from confinement import traced
from event_logs import START
from mock_faults import after, broken, gathering, later_pages, listings, reads, reads_of, throttled
from mock_s3 import Store
from packing import zip_of
from programs import HAYRAKE, MIB, count, peak_resident_bytes, run


def keys_read(store):
    return sorted(request.key for request in store.reads())


def test_the_result_says_what_the_store_saw(five):
    five.objects["day/0.log"].refusal = "AccessDenied"
    five.inject(throttled, listings, times=1)
    five.inject(throttled, reads_of("day/2.log"), times=1)
    five.inject(broken(1001), reads_of("day/3.log"), times=1)
    assert ask(five, DAY, f"{DAY}1.log")["fetched"] == five.cost()


@pytest.mark.parametrize("form", ["text", "csv", "prometheus"])
def test_other_formats_say_it_on_standard_error(store, form):
    store.fill(dict.fromkeys("abc", b"\n"), "day/")
    said = run("--format", form, DAY, env=store.environment()).stderr.decode()
    assert said == f"hayrake: fetched {store.cost()['bytes']} B in 4 requests\n"


def test_a_local_count_says_nothing_of_fetching(store):
    assert "fetched" not in count(input=b"1\n", env=store.environment()) and store.connections == 0


def test_a_slash_at_the_end_saves_one_request(five):
    assert [ask(five, path)["fetched"]["requests"] for path in (DAY, DAY[:-1])] == [6, 7]


def test_a_listing_takes_one_request_for_each_thousand_keys(store):
    store.fill({f"{number:04}": b"" for number in range(2001)}, "day/")
    result = ask(store, "--total", DAY)
    assert result["statuses"] == {"ok": 2001} and result["fetched"]["requests"] == 3


@pytest.mark.parametrize("form", ["plain", "gzip"])
@pytest.mark.parametrize("size, requests", [(8 * MIB - 2000, {1}), (20 * MIB, {3, 4})])
def test_an_object_takes_about_one_request_for_each_8_mib(store, form, size, requests):
    text = (noisy_log(MIB) * 20)[:size]
    store.put("day/large", text if form == "plain" else gzip.compress(text, 0))
    result = ask(store, "--threads=2", "--max-memory=2G", "-l", "-e", "^ab", DAY)
    assert lines_of(result) == text.count(b"\n") and len(store.reads()) in requests
    assert result["fetched"] == store.cost() and store.cost()["bytes"] < 1.1 * size


@pytest.mark.parametrize(
    "option, keys",
    [
        ("--include=*.txt", ["day/old/a.txt"]),
        ("--exclude=*.log", ["day/old/a.txt"]),
        ("--exclude-dir=old", [f"day/{name}" for name in FIVE]),
        ("--list-files", []),
    ],
)
def test_what_is_left_out_is_not_fetched(five, option, keys):
    five.put("day/old/a.txt", b"\n")
    assert ask(five, option, DAY)["fetched"]["requests"] == 1 + len(keys) and keys_read(five) == keys


def test_sorted_fetches_no_object_that_was_written_before_the_window(store):
    store.put("day/early", json_log(100), written=START + 100)
    store.put("day/early.gz", gzip.compress(json_log(100)), written=START + 100)
    store.put("day/late", json_log(100, first_second=7200), written=START + 7300)
    result = ask(store, "--sorted", "--since=2026-03-01T11:30:00Z", DAY)
    assert result["complete"] and result["total"] == {"events": 100} and keys_read(store) == ["day/late"]


def test_sorted_allows_a_day_for_an_upload_in_parts_which_is_dated_at_its_start(store):
    store.put("day/old", json_log(100, first_second=-90_000), written=START - 86_400, etag=f'"{1:032x}-2"')
    store.put("day/slow", json_log(100, first_second=7200), written=START, etag=f'"{2:032x}-2"')
    result = ask(store, "--sorted", "--since=2026-03-01T11:30:00Z", DAY)
    assert result["complete"] and result["total"] == {"events": 100} and keys_read(store) == ["day/slow"]


@pytest.mark.parametrize("way", ["sorted", "time index"])
def test_a_window_of_a_large_object_costs_a_part_of_it(store, tmp_path, way):
    store.put(
        "day/large", text := b"".join(line.ljust(999) + b"\n" for line in json_log(16_000).splitlines())
    )
    option = "--sorted=1m" if way == "sorted" else f"--state={tmp_path}"
    if way == "time index":
        assert ask(store, option, "--every=1h", DAY)["complete"]
    result = ask(store, option, "--since=2026-03-01T12:00:00Z", "--until=2026-03-01T12:05:00Z", DAY)
    assert result["complete"] and result["total"] == {"events": 300}
    assert result["fetched"]["bytes"] < len(text) / 2


@pytest.mark.parametrize("query", ["--lines", "--by=status", "--facets", "--last=2"])
def test_with_state_an_unchanged_object_costs_only_its_listing(store, tmp_path, query):
    store.fill({"a": json_log(100), "b.gz": gzip.compress(json_log(200))}, "day/")
    first = ask(store, "--state", tmp_path, query, DAY)
    store.requests.clear()
    assert ask(store, "--state", tmp_path, query, DAY) == first | {"fetched": store.cost()}
    assert first["complete"] and len(store.requests) == 1


def test_with_state_only_a_new_or_replaced_object_is_fetched(five, tmp_path):
    assert lines_of(ask(five, "--state", tmp_path, DAY)) == FIVE_LINES
    five.fill({"0.log": b"\n" * 5, "new.log": b"\n"}, "day/")  # of the same size and time
    five.requests.clear()
    assert lines_of(ask(five, "--state", tmp_path, DAY)) == FIVE_LINES + 5
    assert keys_read(five) == ["day/0.log", "day/new.log"]
    assert ask(five, "--state", tmp_path, "--no-cache", DAY)["fetched"]["requests"] == 7


def test_state_keeps_no_failure(five, tmp_path):
    five.objects["day/1.log"].refusal = "InvalidObjectState"
    assert not ask(five, "--state", tmp_path, DAY)["complete"]
    five.objects["day/1.log"].refusal = None
    assert lines_of(ask(five, "--state", tmp_path, DAY)) == FIVE_LINES


def test_state_tells_objects_with_one_etag_apart(store, tmp_path):
    places = [("logs", "a"), ("logs", "b"), ("second", "a")]
    for lines, (bucket, key) in enumerate(places, 1):
        store.put(key, (b"\n" * lines).rjust(9), bucket=bucket, etag='"1"')
        assert lines_of(ask(store, "--state", tmp_path, f"s3://{bucket}/{key}")) == lines
    with Store() as other:
        other.put("a", b"\n" * 9, etag='"1"')
        assert lines_of(ask(other, "--state", tmp_path, "s3://logs/a")) == 9


def test_many_small_objects_are_in_flight_for_one_worker(store):
    store.fill({f"{number:03}": b"\n" for number in range(300)}, "day/")
    store.inject(gathering(64), reads, times=64)
    assert lines_of(ask(store, "--threads=1", "--max-memory=1G", DAY)) == 300
    assert store.connections <= 130, "connections are used again"


def test_small_objects_are_in_flight_together_under_the_least_memory(store):
    store.fill({f"{number:03}": b"line\n" * 10_000 for number in range(40)}, "day/")
    store.inject(gathering(16), reads, times=16)
    assert lines_of(ask(store, "--threads=2", "--max-memory=64M", DAY)) == 400_000


def test_a_hole_at_the_start_is_fetched_in_whole_ranges(store):
    store.put("day/emptied.log", bytes(9 * MIB) + json_log(1000))
    assert ask(store, "--by=status", "--max-memory=4G", "--threads=2", DAY)["total"] == {"events": 1000}
    assert len(store.reads()) <= 3


@pytest.mark.parametrize("form", ["plain", "gzip"])
def test_ranges_are_fetched_ahead_of_one_worker(store, form):
    text = noisy_log(MIB) * 8
    store.put("day/large", text if form == "plain" else gzip.compress(text, 0))
    store.inject(gathering(3), reads_of("day/large", MIB // 2), times=3)
    assert lines_of(ask(store, "--threads=1", "--max-memory=64M", DAY)) == text.count(b"\n")


def test_objects_are_fetched_while_the_listing_goes_on(five):
    five.page_sizes = itertools.repeat(2)
    five.inject(after(lambda: five.wait_for(reads, 2)), later_pages)
    assert lines_of(ask(five, DAY)) == FIVE_LINES


def test_the_listing_goes_on_while_objects_are_awaited(five):
    five.page_sizes = itertools.repeat(2)
    five.inject(after(lambda: five.wait_for(listings, 3)), reads)
    assert lines_of(ask(five, DAY)) == FIVE_LINES


@pytest.mark.release_only
def test_memory_stays_within_its_bound(store):
    text = noisy_log(MIB)
    store.fill({"large": text * 80} | dict.fromkeys(map(str, range(100)), text), "day/")
    assert peak_resident_bytes(*SMALL_RANGES, DAY, env=store.environment()) < 64 * MIB


@pytest.mark.release_only
def test_nothing_is_written_to_disk(five, tmp_path):
    five.put("day/large.zip", zip_of({"a": noisy_log(5 * MIB)}, zipfile.ZIP_STORED))
    wrapper = traced(tmp_path, "-e", "trace=%file")["wrapper"]
    assert count(*SMALL_RANGES, DAY, wrapper=wrapper, env=five.environment())["complete"]
    calls = (tmp_path / "trace").read_text()
    assert "libcurl" in calls and not re.findall(r".*(?:O_WRONLY|O_RDWR|O_CREAT|O_TMPFILE|mkdir).*", calls)


def test_watch_asks_again(five):
    command = [HAYRAKE, "--watch=0.1", "--total", DAY]
    five.inject(after(lambda: five.put("day/new", b"\n")), reads, times=1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=five.environment()) as process:
        try:
            totals = [int(line) for line in itertools.islice(filter(bytes.strip, process.stdout), 2)]
        finally:
            process.terminate()
    assert totals == [FIVE_LINES, FIVE_LINES + 1]
