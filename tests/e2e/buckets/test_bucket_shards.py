"""Shards divide a bucket, and their merge is complete only if they all saw the same one."""

import itertools

import pytest

from bucket_counts import DAY, FIVE_LINES, TWO_TRIES, ask, json_log, lines_of, noisy_log, placeless
from mock_faults import failing, later_pages
from packing import CODECS
from programs import MIB, count, run


@pytest.fixture
def shard(store, tmp_path):
    """Runs one of three shards, and gives the file with its result."""

    def run_shard(index, *query):
        path = tmp_path / f"{index}.json"
        options = ("--format=json", f"--shard={index}/3", "--output", path)
        run(*options, *query, DAY, env=store.environment(**TWO_TRIES))
        return path

    return run_shard


@pytest.mark.parametrize("query", ["--lines", "--by=status --distinct=took_ms --last=3"])
def test_the_merge_equals_the_whole_and_each_object_is_fetched_once(store, shard, query):
    store.fill(
        {f"{n} a+b.gz": CODECS["gzip"](json_log(20, n, n * 20)) for n in range(20)} | {"empty": b""}, "day/"
    )
    merged = count("--merge", *(shard(index, *query.split()) for index in range(3)))
    assert merged["complete"] and merged["fetched"] == store.cost()
    assert (len(store.listings()), len(store.reads())) == (3, 20)
    assert placeless(merged, DAY) == placeless(ask(store, *query.split(), DAY), DAY)


def test_a_large_object_is_split_between_shards(store, shard):
    store.put("day/large", text := noisy_log(MIB) * 12)
    query = ("--lines", "--words", "-e", "^a.*b$")
    parts, fetched = [], []
    for index in range(3):
        store.requests.clear()
        parts.append(shard(index, "--shard-size=1M", *query))
        fetched.append(store.cost()["bytes"])
    assert max(fetched) < len(text) <= sum(fetched) < 1.5 * len(text)
    merged = count("--merge", *parts)
    assert lines_of(merged) == text.count(b"\n") and merged["total"] == ask(store, *query, DAY)["total"]


def test_a_large_compressed_object_is_counted_by_one_shard(store, shard):
    store.put("day/large", CODECS["zstd"](text := noisy_log(5 * MIB)))
    merged = count("--merge", *(shard(index, "--shard-size=1M") for index in range(3)))
    assert lines_of(merged) == text.count(b"\n") and store.cost()["bytes"] < 1.5 * len(text)


@pytest.mark.parametrize("options", [[], ["--shard-size=1000"]], ids=["whole", "split"])
def test_an_object_replaced_between_shards_by_one_of_its_size_is_changed(five, shard, options):
    parts = [shard(0, *options), shard(1, *options)]
    five.put("day/3.log", b"\n" * 5000)
    merged = count("--merge", *parts, shard(2, *options))
    assert not merged["complete"] and "changed" in merged["statuses"]


@pytest.mark.parametrize("failed", range(3))
def test_a_listing_that_fails_for_one_shard_leaves_the_merge_incomplete(five, shard, failed):
    five.page_sizes = itertools.repeat(2)
    parts = [shard(index) for index in range(3)]
    assert lines_of(count("--merge", *parts)) == FIVE_LINES
    five.inject(failing(500, "InternalError"), later_pages)
    shard(failed)
    merged = count("--merge", *parts)
    assert not merged["complete"] and "unreadable" in merged["statuses"]
