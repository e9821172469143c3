"""Results that are large enough to be sorted by digits, and written in slices by several workers."""

import csv
import io
import json
import random
from collections import Counter

import pytest

from daemon import Daemon, public_directory
from programs import count, run

SLICE_ROWS = 2048


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def key_order(key):
    return [(part is None, (part or "").encode()) for part in key]


def tying_keys():
    """They differ around the ends of the sort's words, after more words than it takes, or only in size."""
    chance = random.Random(1)
    starts = ["x" * size for size in (0, 5, 6, 7, 8, 13, 14, 400)]
    parts = [None] + [start + end for start in starts for end in ("", "\0", "\0\0", "a", "ab", "b", "é")]
    return [(chance.choice(parts), chance.choice(parts)) for _ in range(4000)]


@pytest.mark.parametrize("top", [None, 1, 24, 25, 700, 10**6])
def test_groups_that_tie_are_in_the_order_of_their_keys(tmp_path, top):
    sizes = Counter(keys := tying_keys())
    events = [{"n": 1} | {name: part for name, part in zip("ab", key) if part is not None} for key in keys]
    result = count(
        "--by", "a,b", *(["--top", top] if top else []), write_events(tmp_path / "a.jsonl", events)
    )
    expected = sorted(sizes, key=lambda key: (-sizes[key], key_order(key)))
    assert [tuple(group["key"]) for group in result["groups"]] == expected[:top]
    assert (result["group_count"], result["total"]) == (len(sizes), {"events": len(keys)})
    if top:
        assert result["other"] == {"events": sum(sizes[key] for key in expected[top:])}


@pytest.mark.parametrize("top", [50, 1000])
def test_sums_that_are_one_double_are_still_in_order(tmp_path, top):
    chance = random.Random(2)
    values = [None, 0, -3, 5, 2**30, 2**60, 2**60 + 1, 2**60 + 2, -(2**60), -(2**60) - 1]
    sums = {f"k{number}": chance.choice(values) for number in range(600)}
    path = write_events(tmp_path / "a.jsonl", [{"k": key, "n": value} for key, value in sums.items()])
    result = count("--by", "k", "--sum", "n", "--top", top, path)
    expected = sorted(sums, key=lambda key: (sums[key] is None, -(sums[key] or 0), key))
    assert [group["key"][0] for group in result["groups"]] == expected[:top]
    assert result["total"] == {"sum:n": sum(value or 0 for value in sums.values())}


def write_rows(path, rows, key_bytes):
    keys = [f"{number:0{key_bytes}}" for number in range(rows)]
    write_events(path, [{"k": key, "n": 1.5} for key in reversed(keys)])
    return keys


# A helper leaves a part of each slice of the longer keys.
@pytest.mark.parametrize(
    ("rows", "key_bytes"),
    [(4 * SLICE_ROWS, 6), (4 * SLICE_ROWS + 1, 400), (20 * SLICE_ROWS - 1, 6)],
)
@pytest.mark.parametrize("form", ["json", "jsonl", "csv"])
def test_several_workers_write_what_one_does(tmp_path, form, rows, key_bytes):
    keys = write_rows(tmp_path / "a.jsonl", rows, key_bytes)
    alone, shared = (
        run("-j", threads, "--format", form, "--by", "k", "--percentile", "50:n", tmp_path / "a.jsonl")
        for threads in (1, 4)
    )
    assert (alone.returncode, shared.returncode) == (0, 0)
    assert alone.stdout.splitlines() == shared.stdout.splitlines()
    if form == "csv":
        assert list(csv.reader(io.StringIO(shared.stdout.decode())))[1:] == [[key, "1.5"] for key in keys]


@pytest.mark.parametrize("key_bytes", [6, 400])
def test_a_daemon_writes_every_slice_once(key_bytes):
    with public_directory() as root:
        keys = write_rows(root / "a.jsonl", 5 * SLICE_ROWS + 7, key_bytes)
        with Daemon(root, "--threads", 4) as daemon:
            result = count("--server", daemon.address, "--by", "k", "a.jsonl")
    assert result["groups"] == [{"key": [key], "counts": {"events": 1}} for key in keys]


def test_a_failed_write_ends_the_slices(tmp_path):
    write_rows(tmp_path / "a.jsonl", 20 * SLICE_ROWS, 6)
    with open("/dev/full", "w") as full:
        ended = run("-j", 4, "--format", "csv", "--by", "k", tmp_path / "a.jsonl", stdout=full)
    assert ended.returncode != 0
    assert b"No space left" in ended.stderr


@pytest.mark.parametrize("threads", [1, 4])
def test_a_daemon_goes_on_after_replies_that_are_too_large_unread_or_abandoned(threads):
    with public_directory() as root:
        write_rows(root / "large.jsonl", 20 * SLICE_ROWS, 100)
        keys = write_rows(root / "a.jsonl", 5 * SLICE_ROWS, 6)
        with Daemon(root, "--threads", threads, "--max-result-size", "2M") as daemon:
            with daemon.connect() as idle, daemon.connect() as client:
                idle.send("COUNT", "--no-cache", "--by", "k", "a.jsonl")
                with daemon.connect() as gone:
                    gone.send("COUNT", "--no-cache", "--by", "k", "large.jsonl")
                assert "--max-result-size" in str(client.call("COUNT", "--by", "k", "large.jsonl"))
                assert client.count("--by", "k", "a.jsonl")["group_count"] == len(keys)
