"""Queries, codecs and archives give for a bucket what they give for the same files on disk."""

import functools
import gzip
import json
import zipfile

import pytest

from bucket_counts import DAY, SMALL_RANGES, as_on_disk, ask, json_log, noisy_log
from event_logs import stamp
from packing import CODECS, MEASURES, bgzf_block, flip, measured, pieces, tar, zip_of
from programs import MIB, run

LOGS = {
    "a.log": json_log(900, 1),
    "b.log.gz": CODECS["gzip"](json_log(700, 2, 600)),
    "c/deep/d.tar": tar({"one.log": json_log(300, 3, 2000), "two.txt": json_log(200, 4, 3000)}),
    "empty.log": b"",
    "unended.log": json_log(5, 5, 4000)[:-1],
}
WINDOW = "--since=2026-03-01T10:10:00Z --until=2026-03-01T10:40:00Z"
QUERIES = [
    "--lines --records --words --bytes -e cart -e 50[0-9]",
    "--raw --bytes --byte=0",
    "--by=status,path --events --sum=took_ms --distinct=took_ms --percentile=50,99:took_ms",
    f"--every=5m --where=status>=500 {WINDOW}",
    "--first=4 --context=2",
    "--last=4 --context=2 --where=status=503",
    "--show=3 --where=status=404",
    "--fields",
    "--facets",
    "--explain=took_ms>=1000",
    "--list-files",
    f"--sorted=1m --events {WINDOW}",
    "--include=*.log --exclude=un* --exclude-dir=deep",
    "--member=*.txt --include=*.tar",
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_has_the_answer_that_it_has_on_disk(store, mirror, query):
    result = as_on_disk(store, mirror(LOGS), *query.split())
    assert result["complete"] and result["fetched"] == store.cost()


@pytest.mark.parametrize("query", ["--show=all --where=status=503", "--format=csv", "--by=status"])
def test_other_formats_print_the_same(store, mirror, query):
    folder = mirror(LOGS)
    local, remote = run(*query.split(), folder), run(*query.split(), DAY, env=store.environment())
    assert remote.stdout.decode().replace(DAY, f"{folder}/") == local.stdout.decode() != ""
    assert remote.returncode == 0


def test_every_codec_and_archive_is_read_and_its_damage_is_seen(store, mirror):
    text = json_log(2000)
    members = {"a.log": text, "b.gz": CODECS["gzip"](text)}
    sound = {f"sound/{name}": pack(text) for name, pack in CODECS.items()} | {
        "sound/tar.zst": CODECS["zstd"](tar(members)),
        "sound/utf-16": text.decode().encode("utf-16"),
        "sound/zip": zip_of(members),
        "sound/zip-in-tar": tar({"inner.zip": zip_of(members)}),
        "sound/zip-streamed": zip_of(members, streamed=True),
    }
    damaged = {"cut.gz": sound["sound/gzip"][:-9], "flipped.zip": flip(sound["sound/zip"], 500)}
    rows = as_on_disk(store, mirror(sound | damaged), *MEASURES)["files"]
    assert {row["path"] for row in rows if row["status"] != "ok"} == {DAY + name for name in damaged}
    assert all(row["counts"] == measured(text) for row in rows if "/sound/" in row["path"])


def test_a_year_is_told_from_the_time_of_writing(store):
    store.put("day/syslog", b"Jun  1 10:00:00 web cron[7]: done\n", written=1593561600)
    for path in (DAY, f"{DAY}syslog"):
        assert ask(store, "--min=_time", path)["total"] == {"min:_time": "2020-06-01T10:00:00Z"}


LARGE = {
    "plain": lambda text: text,
    "gzip": CODECS["gzip"],
    "zstd": CODECS["zstd"],
    "lz4": CODECS["lz4"],
    "bgzf": lambda text: b"".join(map(bgzf_block, [*pieces(text, 60_000), b""])),
    "zstd-frames": lambda text: b"".join(map(CODECS["zstd"], pieces(text, MIB))),
    "tar": lambda text: tar({"a": text[:MIB], "b": text[MIB:]}),
    "zip": lambda text: zip_of({"a": text[:MIB], "b": text[MIB:]}, zipfile.ZIP_STORED),
}


@pytest.mark.parametrize("form", LARGE)
def test_a_large_object_is_read_in_many_ranges(store, mirror, form):
    text = noisy_log(5 * MIB)
    result = as_on_disk(
        store, mirror({"large": LARGE[form](text)}), *SMALL_RANGES, "-l", "--bytes", "-e", "^a.*b$"
    )
    assert result["complete"] and (result["total"]["lines"], result["total"]["bytes"]) == (
        text.count(b"\n"),
        len(text),
    )
    assert len(store.reads()) >= 4


def test_a_member_is_chosen_from_a_large_zip(store, mirror):
    members = {"a.bin": noisy_log(5 * MIB), "b.log": json_log(100), "c.bin": noisy_log(MIB)}
    folder = mirror({"large.zip": zip_of(members, zipfile.ZIP_STORED)})
    assert as_on_disk(store, folder, *SMALL_RANGES, "--member=*.log")["total"] == {"lines": 100}
    assert store.cost()["bytes"] < 4 * MIB, "the other members are not fetched"


@functools.cache
def traced_log():
    """Most bytes are in stack traces, so most ranges start in one. One trace is longer than a range."""
    frame = "\tat com.example.shop.Cart.add(Cart.java:120)\n"
    events = (
        f"{stamp(n)[:-1].replace('T', ' ')} {'ERROR' if n % 3 else 'INFO'} order {n}\n"
        + frame * (40_000 if n == 1000 else n % 70)
        for n in range(3000)
    )
    return "".join(events).encode()


@pytest.mark.parametrize(
    "query",
    [
        "--by=_level --events --lines -e Cart",
        "--last=2 --context=1",
        "--sorted=1m --events --since=2026-03-01T10:30:00Z --until=2026-03-01T10:35:00Z",
    ],
)
def test_events_of_many_lines_cross_ranges(store, mirror, query):
    assert as_on_disk(store, mirror({"app.log": traced_log()}), *SMALL_RANGES, *query.split())["complete"]


def test_every_event_of_a_large_object_is_shown_in_order(store):
    text = traced_log()
    store.fill({"a.log": text, "b.gz": gzip.compress(text, 0)}, "day/")
    query = ("--show=all", "--format=jsonl", "--where=_level=INFO", "--where=~order \\d*00\\b")
    done = run(*SMALL_RANGES, *query, DAY, env=store.environment())
    orders = [int(json.loads(line)["text"].split()[4]) for line in done.stdout.splitlines()]
    assert (done.returncode, orders) == (0, [*range(300, 3000, 300)] * 2)


def test_an_object_that_has_grown_is_counted_right_with_append_only(store, tmp_path):
    query = ("--state", tmp_path, "--append-only", "--by=status", DAY)
    for events in (3000, 3000, 5000):
        store.put("day/a.log", json_log(events))
        assert ask(store, *query)["total"] == {"events": events}
    store.put("day/a.log", json_log(6000, seed=1))
    assert ask(store, *query)["groups"] == ask(store, "--by=status", DAY)["groups"]
