"""Counters that earlier programs saved go on, and count each later event once. tests/stored/README.md says
how they were made."""

import ctypes
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from growing import append
from packing import add_to_journal
from programs import ROOT, output_of
from standing import Scrape, Standing, age, compress

STORED = ROOT / "tests/stored"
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


def wire_number(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + wire_number(number >> 7)


def with_identity(saved, log):
    """Puts the device, the inode and the times of `log` into its record, if the saved state has one."""
    number = rb"[\x80-\xff]*[\x00-\x7f]"
    record = rb"(%b\0\x01)(?:%b){2}((?:%b){7})%b(%b)%b" % (re.escape(log.name.encode()), *[number] * 5)
    status, born_ns = log.stat(), int(output_of("stat", "--format=%.9W", log).replace(".", ""))
    device, inode, born, modified = map(
        wire_number, (status.st_dev, status.st_ino, 2 * born_ns, 2 * status.st_mtime_ns)
    )
    return re.sub(record, lambda old: old[1] + device + inode + old[2] + born + old[3] + modified, saved)


def with_checksum(saved):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return saved + xxh3(saved, ctypes.c_size_t(len(saved))).to_bytes(8, "little")


def restore(name, state, logs=(), version=1):
    """Copies the counters of a stored folder, as if they had been saved of these very `logs`."""
    folder = STORED / f"counters-v{version}" / name
    state.mkdir(0o700)
    for path in folder.glob("*.counters"):
        saved = path.read_bytes()[:-8]
        for log in logs:
            saved = with_identity(saved, log)
        assert (with_checksum(saved) == path.read_bytes()) == (not logs)
        (state / path.name).write_bytes(with_checksum(saved))
    return Scrape((folder / "metrics").read_text())


@pytest.mark.parametrize(
    "rotation, is_same_disk",
    [(Path.exists, True), (rotate, True), (copytruncate, True), (rotate, False)],
    ids=["none", "rename", "copytruncate", "other-inodes"],
)
@pytest.mark.parametrize("version", [1, 2])
def test_each_kind_of_log_goes_on_from_its_bookmark(tmp_path, rotation, is_same_disk, version):
    logs, state = tmp_path / "logs", tmp_path / "state"
    rests = write_first_part(logs)
    before = restore("kinds", state, list(logs.iterdir()) if is_same_disk else [], version)
    assert all(before.sum(query=kind) >= 100 for kind in KINDS)
    after = go_on(logs, state, rests, rotation)
    assert before.counters().keys() <= after.counters().keys()
    assert {kind: growth(before, after, kind) for kind in KINDS} == {kind: {"new": 7} for kind in KINDS}


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def upgrade(name, logs):
    """Restores the stored counters of the logs as they now are. Returns what those showed, and a function
    that makes the next daemon."""
    state = logs.with_name("state")
    before = restore(name, state, list(logs.iterdir()))
    daemons = []

    def next_daemon(words):
        daemon = Standing(logs, f"app: {words} .", "--state", state)
        daemon.latest = daemons[-1].latest if daemons else before
        daemons.append(daemon)
        return daemon

    return before, next_daemon


def add_entries(journal, key, count, first=0):
    add_to_journal(journal, [{"MESSAGE": b"k=%b\nmore" % key}] * count, first)
    age(journal)


def write_journals(logs):
    add_entries(logs / "live.journal", b"old", 100)
    add_entries(logs / "still.journal", b"still", 5)


def test_a_journal_goes_on_from_its_bookmark(logs):
    write_journals(logs)
    before, start = upgrade("journals", logs)
    assert before.by("k") == {"old": 100, "still": 5}
    for round in (1, 2):
        add_entries(logs / "live.journal", b"new", 7, 100 * round)
        with start("--by k") as daemon:
            scrape = daemon.caught_up()
        assert scrape.by("k") == {"old": 100, "still": 5, "new": 7 * round}
        assert scrape.sum("possible_losses_total") == 0


def write_cr_logs(logs):
    append(logs / "live.log", b"k=live\r" * 30)
    append(logs / "done.log.1", b"k=done x\r" * 30)
    os.utime(logs / "done.log.1", (1, 1))
    append(logs / "packed.log.gz", gzip.compress(b"k=packed x\r" * 30, mtime=0))


def test_lines_that_end_in_cr_are_counted_unless_their_text_was(logs):
    """The release waited for a newline, and took a finished log for one event."""
    write_cr_logs(logs)
    before, start = upgrade("cr", logs)
    assert before.by("k") == {"done": 1, "packed": 1}
    append(logs / "live.log", b"k=live\r")
    os.utime(logs / "packed.log.gz", (1, 1))
    with start("--layout logfmt --by k") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.by("k"), scrape.sum("possible_losses_total")) == ({"live": 31, "done": 1, "packed": 1}, 0)


LATIN_1_LINE = "k=a city=Köln\n".encode("latin-1")


def write_latin_1_log(logs):
    append(logs / "app.log", LATIN_1_LINE * 30)


def test_a_log_that_is_now_in_doubt_waits_for_lenient_and_keeps_its_counter(logs):
    write_latin_1_log(logs)
    before, start = upgrade("doubt", logs)
    assert before.sum() == 30
    append((logs / "app.log").rename(logs / "renamed.log"), LATIN_1_LINE)
    with start("--by k --where city!=München") as daemon:
        assert daemon.wait_for(1, "problems").sum() == 30
        daemon.wait_for_log("renamed.log: .*--encoding")
    with start("--by k --where city!=München --lenient") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.sum(), scrape.sum("problems")) == (31, 0)
    assert scrape.sum("counted_bytes_total") == len(LATIN_1_LINE)
