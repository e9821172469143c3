"""Standing queries over logs whose events are not single lines, as those grow."""

import gzip
import json
import os
import random
import time

import pytest

from growing import append, set_mtime
from long_events import KINDS, pieces, whole_log
from standing import Standing, age, compress, seeds

SEEDS = seeds(1)
QUERIES = "".join(f"{kind}: --by {field} {kind}*\n" for kind, (_, field, _) in KINDS.items())
STEPS = 12
CRI = "2026-03-01T10:00:00.000000000Z"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def growing_logs(seed, events):
    """The pieces of each kind of log, and its counts. Only a document can be told from a few bytes."""
    rng = random.Random(seed)
    made = {kind: whole_log(kind, events, rng) for kind in KINDS}
    cut = {
        kind: pieces(text, STEPS, rng, 600 if kind in ("container", "slow") else 0)
        for kind, (text, _) in made.items()
    }
    return cut, {kind: counts for kind, (_, counts) in made.items()}


def counts_of(scrape):
    assert scrape.sum("possible_losses_total") == scrape.sum("problems") == scrape.sum("warnings_total") == 0
    return {kind: scrape.by(field, query=kind) for kind, (_, field, _) in KINDS.items()}


@pytest.mark.parametrize("events", [9, 1500])
@pytest.mark.parametrize("seed", SEEDS)
def test_each_event_counts_once_wherever_the_daemon_stops(logs, tmp_path, seed, events):
    cut, expected = growing_logs(seed, events)
    daemon = None
    for step in range(STEPS):
        for kind in KINDS:
            append(logs / kind, cut[kind][step])
            set_mtime(logs / kind, time.time() - 1)
        with Standing(logs, QUERIES, "--state", tmp_path / "state", after=daemon) as daemon:
            daemon.caught_up(may_be_pending=step < STEPS - 1)
    assert counts_of(daemon.latest) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_each_event_counts_once_under_a_busy_writer_and_a_rotation(logs, seed):
    cut, expected = growing_logs(seed, 6 if seed % 2 else 900)
    with Standing(logs, QUERIES) as daemon:
        for step in range(STEPS):
            daemon.caught_up(may_be_pending=True)
            for kind in KINDS:
                append(logs / kind, cut[kind][step])
        daemon.caught_up(may_be_pending=True)
        for kind in KINDS:
            compress(logs / kind)
        for kind in KINDS:
            daemon.wait_for(expected[kind].total(), query=kind)
        assert counts_of(daemon.caught_up()) == expected


def test_a_document_is_counted_as_far_as_its_records_are_whole(logs):
    with Standing(logs, "app: --by k .") as daemon:
        for text, expected in [
            ("[\n", {}),
            (" {\n", {}),
            ('  "k": "a"\n }', {"a": 1}),
            (',\n {"k": "b"', {"a": 1}),
            ("}", {"a": 1, "b": 1}),
        ]:
            append(logs / "app.json", text.encode())
            assert daemon.caught_up(may_be_pending=True).by("k") == expected


def test_glued_objects_go_on_after_a_newline_has_made_them_lines(logs):
    append(logs / "app.json", b'{"k":"a"}{"k":"a"}')
    with Standing(logs, "app: --by k .") as daemon:
        assert daemon.caught_up().by("k") == {"a": 2}
        append(logs / "app.json", b'{"k":"b"}\n{"k":"c"}\n')
        assert daemon.caught_up().by("k") == {"a": 2, "b": 1, "c": 1}


def test_an_array_may_grow_in_place_of_its_closing_bracket(logs):
    append(logs / "app.json", b'[{"k":"a"}]\n')
    with Standing(logs, "app: --by k .") as daemon, open(logs / "app.json", "r+b", buffering=0) as file:
        for added in range(3):
            assert daemon.caught_up().sum() == 1 + added
            file.seek(-2, os.SEEK_END)
            file.write(b',{"k":"b"}]\n')
        scrape = daemon.caught_up()
    assert (scrape.by("k"), scrape.sum("possible_losses_total")) == ({"a": 1, "b": 3}, 0)


def test_a_long_array_is_not_read_again_as_it_grows(logs):
    append(logs / "app.json", json.dumps([{"k": "a", "pad": "x" * 200}] * 20_000)[:-1].encode())
    with Standing(logs, "app: --by k .") as daemon:
        daemon.caught_up()
        before = daemon.read_bytes(), daemon.info()["counted_bytes"]
        append(logs / "app.json", b',{"k":"b"}')
        assert daemon.caught_up().by("k") == {"a": 20_000, "b": 1}
        assert daemon.read_bytes() - before[0] < 500_000 and daemon.info()["counted_bytes"] - before[1] < 1000


def test_cloudtrail_files_are_counted_as_they_land(logs):
    rng = random.Random(1)
    (first, of_first), (second, of_second), (third, _) = (whole_log("cloudtrail", n, rng) for n in (3, 30, 9))
    with Standing(logs, "trail: --by eventName .") as daemon:
        daemon.caught_up()
        append(logs / "1.json", first)
        append(logs / "2.json.gz", gzip.compress(second))
        append(logs / "empty.json", b'{"Records":[]}')
        scrape = daemon.caught_up()
        assert (scrape.by("eventName"), scrape.sum("possible_losses_total")) == (of_first + of_second, 0)
        append(logs / "broken.json.gz", gzip.compress(third[:-2]))
        assert daemon.wait_for(1, "possible_losses_total", cause="left_out").sum() == 3 + 30 + 9


def test_a_stream_goes_on_or_starts_after_a_long_silence(logs):
    usual = f"{CRI} stdout F 2026-03-01 10:00:00 INFO fine\n".encode() * 1000
    append(logs / "traced", usual + f"{CRI} stderr F 2026-03-01 10:00:00 ERROR failed\n".encode() + usual)
    append(logs / "silent", usual)
    age(logs / "traced", logs / "silent")
    queries = "traced: --events -e B.java traced\nsilent: --events -e B.java silent"
    with Standing(logs, queries) as daemon:
        daemon.caught_up()
        for name in ("traced", "silent"):
            append(logs / name, f"{CRI} stderr F \tat a.B.c(B.java:1)\n".encode())
        scrape = daemon.caught_up()
    assert scrape.by("query", measure="events") == {"traced": 2001, "silent": 1001}
    assert scrape.by("query", measure="match:B.java") == {"traced": 1, "silent": 1}


def test_only_numbers_that_a_count_warns_of_are_warnings(logs):
    append(logs / "app.log", b'{"n":5}\n' * 30 + b'{"n":"none"}\n' * 2)
    age(logs / "app.log")
    with Standing(logs, "app: --sum n app.log\n") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.sum(), scrape.sum("warnings_total")) == (150, 2)
