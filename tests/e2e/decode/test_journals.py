"""A systemd journal counts as the text that journalctl prints."""

import gzip
import os
import re
import struct
import subprocess
import time

import pytest

from daemon import Daemon, public_directory, wait_until
from packing import add_to_journal, brief, count_each, count_piped, tar, whole
from paused import paused_count
from programs import count, totals

STATE_OFFSET, ENTRY_COUNT_OFFSET, ONLINE, ARCHIVED = 16, 152, 1, 2
SETTLE_SECONDS = 2.1
USUAL = {"_HOSTNAME": b"web1", "SYSLOG_IDENTIFIER": b"app", "_PID": b"7"}
ENTRIES = [
    USUAL | {"MESSAGE": b"first\nsecond\n\nfourth\n", "PRIORITY": b"3"},
    USUAL | {"MESSAGE": b"long " * 30_000 + b"end"},
    USUAL | {"MESSAGE": b""},
    USUAL | {"MESSAGE": b"tab\there", "_SOURCE_REALTIME_TIMESTAMP": b"1772000000000042"},
    USUAL,
    {"MESSAGE": b"bare", "PRIORITY": b"33"},
    {"MESSAGE": "für".encode(), "_COMM": b"cron", "SYSLOG_PID": b"9", "PRIORITY": b"7"},
    *(USUAL | {"MESSAGE": b"request %d took long enough" % number} for number in range(9000)),
]


@pytest.fixture(scope="module")
def journal():
    """The path of a journal that has settled by the time a test needs that."""
    with public_directory() as folder:
        path = folder / "live.journal"
        add_to_journal(path, ENTRIES)
        content = path.read_bytes()
        (folder / "old.journal").write_bytes(patched(content, STATE_OFFSET, bytes([ARCHIVED])))
        path.chmod(0o644)
        yield path


def patched(content, offset, value):
    return content[:offset] + value + content[offset + len(value) :]


def test_a_journal_is_the_text_that_journalctl_prints(journal):
    command = ["journalctl", "--utc", "--all", "--quiet", "-o", "short-iso-precise", "--file", journal]
    printed = subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"LC_ALL": "C.UTF-8"}
    ).stdout
    if b"+00:00 " in printed:  # as systemd writes it since version 255
        printed = re.sub(rb"\n ", b"\n", printed.replace(b"+00:00 ", b"+0000 "))
    lines = printed.splitlines()
    patterns = [word for line in lines[:4] + lines[5:12] + lines[-1:] for word in ("-e", line)]
    result = count("-l", "--bytes", "-Fx", *patterns, journal)
    assert totals(result) == [len(lines), len(printed)] + [1] * 12
    assert result["files"][0]["format"] == "journal" and result["complete"] and not result.get("warnings")
    assert totals(count("-e", "long end$", "--threads", 1, journal)) == [1]


def test_no_pattern_sees_the_marks_of_priorities(journal):
    marks = [word for mark in ("3", "7", "-", "") for word in ("-e", rf"^\x1f{mark}")]
    for options in ([], ["--layout=lines"], ["--layout=syslog"]):
        assert totals(count(*options, *marks, journal)) == [0] * 4


def test_the_level_is_the_priority(journal):
    result = count("--by=_level", journal)
    found = {group["key"][0]: group["counts"]["events"] for group in result["groups"]}
    assert (found["error"], found["debug"], result["complete"]) == (1, 1, True)


def test_a_journal_that_lacks_entries_says_so(journal, tmp_path):
    content = journal.read_bytes()
    files = {
        "cut": content[: len(content) // 2],
        "header-only": content[:100],
        "erased": patched(content, content.index(b"request 5000 "), bytes(50_000)),
        "too-few": patched(content, ENTRY_COUNT_OFFSET, struct.pack("<Q", len(ENTRIES) + 1)),
        "future": patched(content, 15, b"\x40"),
        "text": b"LPKSHHRH is how a journal starts\n",
    }
    rows = count_each(tmp_path, files)
    assert brief(rows.pop("text")) == [whole(files["text"])]
    assert {case: own[0]["status"] for case, own in rows.items()} == {
        "cut": "truncated",
        "header-only": "truncated",
        "erased": "corrupt",
        "too-few": "corrupt",
        "future": "unsupported",
    }


def test_a_journal_that_is_not_a_file_of_its_own_is_unsupported(journal):
    content = journal.read_bytes()[:100_000]
    for stored in (content, gzip.compress(content), tar({"system.journal": content})):
        [row] = count_piped(stored)
        assert row["status"] == "unsupported" and row["format"].endswith("journal")


def test_a_live_journal_whose_header_moves_on_raises_no_alarm(journal, tmp_path):
    logs = tmp_path / "log"
    logs.mkdir()
    (logs / "a.journal").write_bytes(journal.read_bytes())
    with paused_count(tmp_path) as result, open(logs / "a.journal", "r+b", buffering=0) as live:
        os.pwrite(live.fileno(), bytes([ONLINE]), STATE_OFFSET)
        for name in ("n1", "unrelated"):
            (logs / name).write_bytes(b"x\n")
    assert result["complete"], result["files"]


def test_only_an_archived_journal_is_answered_from_memory(journal):
    old = journal.with_name("old.journal")
    wait_until(lambda: time.time() > max(path.stat().st_ctime for path in (old, journal)) + SETTLE_SECONDS)
    with Daemon(journal.parent) as daemon:
        for name, hits in ((journal.name, 0), (old.name, 1)):
            for _ in range(2):
                assert daemon.count("-e", "request", name)["total"] == {"match:request": 9000}
            assert daemon.info()["cache_hits"] == hits
