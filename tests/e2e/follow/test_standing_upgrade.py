"""Counters that the last release saved go on, and count each later event once."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from growing import append
from packing import add_to_journal
from programs import ROOT
from standing import Scrape, Standing, age, compress

STORED = ROOT / "tests/stored/counters-v1"
CRI = "2026-03-01T10:00:00.000000000Z"


def json_line(n, key):
    return f'{{"n":{n},"k":"{key}"}}\n'


def timed(n, key):
    return f"2026-03-01 10:00:00 ERROR n={n} k={key}\n\tat a.B(B.java:1)\n"


def slow(n, key):
    return (
        f"# Time: 2026-03-01T10:00:00.{n:06}Z\n# User@Host: {key}[{key}] @ localhost []  Id: 1\n"
        "# Query_time: 1.0  Lock_time: 0.0 Rows_sent: 1  Rows_examined: 2\n"
        "SET timestamp=1772359200;\nselect 1;\n"
    )


def container(n, key):
    return "".join(f"{CRI} stderr F {line}\n" for line in timed(n, key).splitlines())


# The words of the query, what the log starts with, and the text of an event.
KINDS = {
    "lines": ("-e k=new -e k=old", "", timed),
    "text": ("--by k", "", timed),
    "json": ("--layout json --by k --where 'n>=0' --events --sum n", "", json_line),
    "csv": ("--layout auto --by k", "n,k\n", lambda n, key: f"{n},{key}\n"),
    "w3c": ("--by k", "#Fields: k n\na 1\n#Fields: n k\n", lambda n, key: f"{n} {key}\n"),
    "access": (
        "--layout access --by user",
        "",
        lambda n, key: f'::1 - {key} [01/Mar/2026:10:00:00 +0000] "GET /{n} HTTP/1.1" 200 7\n',
    ),
    "hole": ("--by k", "\0" * 5000, json_line),
    "container": ("--by k", "", container),
    "slow": ("--by user", "", slow),
    "array": ("--by k", "[\n", lambda n, key: json.dumps({"n": n, "k": key}, indent=1) + ",\n"),
}
QUERIES = "".join(f"{kind}: {words} {kind}.log*\n" for kind, (words, _, _) in KINDS.items())


def events(kind, key, count):
    return "".join(KINDS[kind][2](n, key) for n in range(count)).encode()


def write_first_part(logs):
    """Each log ends in the middle of an event, of which the rest is returned."""
    logs.mkdir()
    for kind, (_, start, _) in KINDS.items():
        append(logs / f"{kind}.log", start.encode() + events(kind, "old", 100) + events(kind, "new", 1)[:2])
        age(logs / f"{kind}.log")
    return {kind: events(kind, "new", 7)[2:] for kind in KINDS}


def growth(before, after, query):
    """By key, or by pattern."""
    was = before.counters()
    found = {
        labels.get("k")
        or labels.get("user")
        or labels["measure"].removeprefix("match:k="): value - was.get(repr(sorted(labels.items())), 0)
        for name, labels, value in after.samples
        if name == "total" and labels["query"] == query and labels["measure"] != "sum:n"
    }
    return {key: value for key, value in found.items() if value}


def rotate(log):
    compress(log.rename(f"{log}.1"))


def copytruncate(log):
    age(shutil.copy(log, f"{log}.1"))
    os.truncate(log, 0)


def go_on(logs, state, rests, rotation):
    """Takes the daemon through its first two starts after an upgrade, and returns its last scrape."""
    for kind, rest in rests.items():
        append(logs / f"{kind}.log", rest + b"]" * (kind == "array"))
        age(logs / f"{kind}.log")
        rotation(logs / f"{kind}.log")
    daemon = None
    for _ in range(2):
        with Standing(logs, QUERIES, "--state", state, after=daemon) as daemon:
            scrape = daemon.caught_up()
    losses = len(KINDS) if rotation is copytruncate else 0
    assert (
        scrape.sum("possible_losses_total")
        == scrape.sum("possible_losses_total", cause="truncated")
        == losses
    )
    assert scrape.sum("problems") == 0
    return scrape


@pytest.mark.release_only
@pytest.mark.parametrize(
    "rotation", [Path.exists, rotate, copytruncate], ids=["none", "rename", "copytruncate"]
)
def test_each_kind_of_log_goes_on_from_its_bookmark(old, tmp_path, rotation):
    logs, state = tmp_path / "logs", tmp_path / "state"
    rests = write_first_part(logs)
    with Standing(logs, QUERIES, "--state", state, program=str(old / "hayraked")) as daemon:
        before = daemon.caught_up(may_be_pending=True)
    assert all(before.sum(query=kind) >= 100 for kind in KINDS)
    after = go_on(logs, state, rests, rotation)
    assert {kind: growth(before, after, kind) for kind in KINDS} == {kind: {"new": 7} for kind in KINDS}


def test_stored_counters_of_version_1_always_open(tmp_path):
    """They were saved after write_first_part(), and the file `metrics` has what they showed then."""
    logs, state = tmp_path / "logs", tmp_path / "state"
    rests = write_first_part(logs)
    state.mkdir(0o700)
    for path in STORED.glob("*.counters"):
        shutil.copy(path, state)
    before, after = Scrape((STORED / "metrics").read_text()), go_on(logs, state, rests, rotate)
    assert before.counters().keys() <= after.counters().keys()
    assert {kind: growth(before, after, kind) for kind in KINDS} == {kind: {"new": 7} for kind in KINDS}


@pytest.fixture
def start(old, tmp_path):
    """Starts the last release's daemon, and from the second call on today's."""
    (tmp_path / "logs").mkdir()
    daemons = []

    def next_daemon(words):
        choice = {"after": daemons[-1]} if daemons else {"program": str(old / "hayraked")}
        daemons.append(
            Standing(tmp_path / "logs", f"app: {words} .", "--state", tmp_path / "state", **choice)
        )
        return daemons[-1]

    return next_daemon


@pytest.mark.release_only
def test_a_journal_goes_on_from_its_bookmark(start, tmp_path):
    def add(name, key, count, first=0):
        add_to_journal(tmp_path / "logs" / name, [{"MESSAGE": b"k=%b\nmore" % key}] * count, first)
        age(tmp_path / "logs" / name)

    add("live.journal", b"old", 100)
    add("still.journal", b"still", 5)
    with start("--by k") as daemon:
        assert daemon.caught_up().by("k") == {"old": 100, "still": 5}
    for round in (1, 2):
        add("live.journal", b"new", 7, 100 * round)
        with start("--by k") as daemon:
            scrape = daemon.caught_up()
        assert scrape.by("k") == {"old": 100, "still": 5, "new": 7 * round}
        assert scrape.sum("possible_losses_total") == 0


@pytest.mark.release_only
def test_lines_that_end_in_cr_are_counted_unless_their_text_was(start, tmp_path):
    """The release waited for a newline, and took a finished log for one event."""
    logs = tmp_path / "logs"
    append(logs / "live.log", b"k=live\r" * 30)
    append(logs / "done.log.1", b"k=done x\r" * 30)
    os.utime(logs / "done.log.1", (1, 1))
    append(logs / "packed.log.gz", gzip.compress(b"k=packed x\r" * 30))
    with start("--layout logfmt --by k") as daemon:
        assert daemon.caught_up(may_be_pending=True).by("k") == {"done": 1, "packed": 1}
    append(logs / "live.log", b"k=live\r")
    os.utime(logs / "packed.log.gz", (1, 1))
    with start("--layout logfmt --by k") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.by("k"), scrape.sum("possible_losses_total")) == ({"live": 31, "done": 1, "packed": 1}, 0)


@pytest.mark.release_only
def test_a_log_that_is_now_in_doubt_waits_for_lenient_and_keeps_its_counter(start, tmp_path):
    log, line = tmp_path / "logs/app.log", "k=a city=Köln\n".encode("latin-1")
    append(log, line * 30)
    with start("--by k --where city!=München") as daemon:
        assert daemon.caught_up().sum() == 30
    append(log.rename(log.with_name("renamed.log")), line)
    with start("--by k --where city!=München") as daemon:
        assert daemon.wait_for(1, "problems").sum() == 30
        daemon.wait_for_log("renamed.log: .*--encoding")
    with start("--by k --where city!=München --lenient") as daemon:
        scrape = daemon.caught_up()
        assert (scrape.sum(), scrape.sum("counted_bytes_total"), scrape.sum("problems")) == (31, len(line), 0)
