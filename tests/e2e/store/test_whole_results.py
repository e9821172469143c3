"""A daemon gives a whole reply again only while its query and all its files are the same."""

import gzip
import json
import os
import time

import pytest

from daemon import Daemon, public_directory, wait_until
from programs import count

SETTLE_SECONDS = 2.1
VIEW = "--facets", "--every=auto", "--by=k", "--top=1", "--last=2", "--tz=UTC"


def lines(*keys):
    return "".join(
        f"time=2026-03-01T10:{n % 60:02}:00Z k={key} slow={key == 'b'}\n" for n, key in enumerate(keys)
    )


def rewrite(folder):
    before = (folder / "a.log").stat()
    (folder / "a.log").write_text(lines(*"acb" * 100))
    os.utime(folder / "a.log", ns=(before.st_atime_ns, before.st_mtime_ns))


def swap(folder):
    for old, new in (("one", "none"), ("two", "one"), ("none", "two")):
        (folder / old).rename(folder / new)


# Moving a directory leaves its files old enough to be remembered.
CHANGES = {
    "rewritten": rewrite,
    "removed": lambda folder: (folder / "b.gz").unlink(),
    "added": lambda folder: (folder.parent / "spare").rename(folder / "spare"),
    "swapped": swap,
    "linked": lambda folder: (folder / "link").symlink_to("a.log"),
}


@pytest.fixture(scope="module")
def settled():
    with public_directory() as top:
        for name in ("same", "forbidden", "spare", *CHANGES):
            for part, keys in (("one", "abd"), ("two", "ae")):
                (top / name / part).mkdir(parents=True)
                (top / name / part / "c.log").write_text(lines(*keys * 30))
            (top / name / "a.log").write_text(lines(*"aab" * 100))
            (top / name / "b.gz").write_bytes(gzip.compress(lines(*"abc" * 10).encode()))
        written = time.time()
        wait_until(lambda: time.time() > written + SETTLE_SECONDS)
        yield top


def ask(daemon, *query):
    return json.loads(daemon.call("COUNT", "--format=json", *query))


def push_out_files(daemon, folder):
    """Each query is new, and is too plain for its whole reply to be kept."""
    for number in range(100):
        daemon.call("COUNT", "--by=time", f"--where=k!={number}", folder)


@pytest.mark.parametrize("query", [VIEW, ["--explain=slow = 'True'"], ["--by=k", "--top=2"]], ids=str)
def test_it_outlasts_what_is_remembered_of_the_files(settled, query):
    folder = settled / "same"
    with Daemon(settled, "--cache-size=256K") as daemon:
        first = ask(daemon, *query, folder)
        assert first == count(*query, folder)
        push_out_files(daemon, folder)
        before = daemon.info()
        assert ask(daemon, *query, folder) == first
        after = daemon.info()
        assert after["counted_bytes"] == before["counted_bytes"]
        assert (after["cache_hits"], after["files_ok"]) == (before["cache_hits"] + 4, before["files_ok"] + 4)
        assert ask(daemon, "--no-cache", *query, folder) == first
        assert daemon.info()["counted_bytes"] > after["counted_bytes"]


def test_another_query_or_form_gets_its_own(settled):
    folder = settled / "same"
    with Daemon(settled) as daemon:
        for _ in range(2):
            for other in ([], ["--top=2"], ["--exclude=*.gz"], ["--where=k=a"], [folder / "a.log"]):
                assert ask(daemon, *VIEW, *other, folder) == count(*VIEW, *other, folder)
            assert daemon.count(*VIEW, folder)["total"] == {"events": 480}


@pytest.mark.parametrize("name", CHANGES)
def test_any_change_to_the_files_is_seen(settled, name):
    query = *VIEW, "--by=_file", settled / name
    with Daemon(settled) as daemon:
        first = ask(daemon, *query)
        assert ask(daemon, *query) == first
        CHANGES[name](settled / name)
        assert first != ask(daemon, *query) == count(*query)


def test_access_is_checked_each_time(settled):
    folder = settled / "forbidden"
    with Daemon(settled, unprivileged=True) as daemon:
        assert ask(daemon, *VIEW, folder)["complete"]
        (folder / "one").chmod(0)
        try:
            assert ask(daemon, *VIEW, folder)["statuses"] == {"ok": 3, "unreadable": 1}
        finally:
            (folder / "one").chmod(0o755)
