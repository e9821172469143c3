"""The directory of --state: what outlives a process, who may read it, and what happens when it fails."""

import contextlib
import os
import random
import shutil
import sqlite3
import stat
import subprocess

import pytest

from daemon import Daemon, public_directory
from growing import START, Writer, append, set_mtime, stamp
from programs import HAYRAKE, MIB, TIMEOUT_SECONDS, count, words

QUERY = ["--every", "1h", "--tz", "UTC", "--by", "n"]
STORE = "store-1.sqlite"


@pytest.fixture
def folder():
    with public_directory() as folder:
        (folder / "logs").mkdir()
        (folder / "logs/a.log").write_bytes(Writer("json", random.Random(1)).take(2 * MIB, whole=True))
        yield folder


def remembering(folder, *query, **options):
    return count("--state", folder / "state", "--append-only", *query, folder / "logs", **options)


def hide_a_change(path):
    """Breaks the trust of --append-only where no sample looks, so only a whole count sees it. The file grows
    by a space, which is neither a line nor an event."""
    with open(path, "r+b") as file:
        file.seek(100_000)
        file.write(b"\n" * 10)
    append(path, b" ")


@contextlib.contextmanager
def database(folder):
    with contextlib.closing(sqlite3.connect(folder / "state" / STORE)) as connection, connection:
        yield connection


def assert_right_with_a_warning(folder, cause, **options):
    result, fresh = remembering(folder, *QUERY, **options), count(*QUERY, folder / "logs")
    (warning,) = result["warnings"]
    assert cause in warning and "changes no count" in warning
    assert {**result, "warnings": []} == {**fresh, "warnings": []}


def test_a_later_run_goes_on_from_an_earlier_one(folder):
    lines = remembering(folder)["total"]["lines"]
    hide_a_change(folder / "logs/a.log")
    append(folder / "logs/a.log", b"new\n")
    assert remembering(folder)["total"]["lines"] == lines + 1
    fresh = count(folder / "logs")
    assert fresh["total"]["lines"] > lines + 1
    assert remembering(folder, "--no-cache") == fresh == count("--state", folder / "state", folder / "logs")


def test_an_update_of_a_zone_is_not_served_old_answers(folder):
    (folder / "zones/Test").mkdir(parents=True)
    (folder / "logs/a.log").write_bytes(b"2026-03-01 12:00:00 INFO local\n" * 50_000)
    env = {**os.environ, "TZDIR": str(folder / "zones")}
    query = ["--tz", "Test/Place", "--since", "2026-03-01T11:30:00Z"]
    for rules, events in (("Europe/Berlin", 0), ("Europe/London", 50_000)):
        shutil.copy(f"/usr/share/zoneinfo/{rules}", folder / "zones/Test/Place")
        assert remembering(folder, *query, env=env)["total"] == {"events": events}


def test_no_times_are_kept_of_a_file_whose_years_would_follow_the_clock(folder):
    os.utime(folder / "logs/a.log", (0, 0))
    remembering(folder, *QUERY)
    with database(folder) as connection:
        assert connection.execute("SELECT count(*) FROM entries").fetchall() == [(0,)]


def test_a_confined_daemon_takes_up_what_the_program_learnt_and_keeps_it_over_a_kill(folder):
    remembering(folder, *QUERY)
    window = [
        "--append-only",
        "--since",
        stamp(START + 3000),
        "--until",
        stamp(START + 3060),
        "--tz",
        "UTC",
        ".",
    ]
    with contextlib.ExitStack() as stack:
        first = Daemon(folder / "logs", "--state", folder / "state").__enter__()
        stack.callback(first.discard)
        assert first.count(*window)["total"] == {"events": 60}
        assert 0 < first.info()["counted_bytes"] < MIB
    with Daemon(folder / "logs", "--state", folder / "state") as second:
        result = second.count(*window)
        assert (result["total"], result["warnings"], second.info()["counted_bytes"]) == (
            {"events": 60},
            [],
            0,
        )


def test_it_is_private_even_inside_a_directory_that_is_not(folder):
    remembering(folder, preexec_fn=lambda: os.umask(0))
    assert stat.S_IMODE((folder / "state").stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder / "state").iterdir()} == {0o600}
    (folder / "state").chmod(0o777)
    remembering(folder)
    inner = folder / f"state/user-{os.geteuid()}"
    assert stat.S_IMODE(inner.stat().st_mode) == 0o700 and (inner / STORE).exists()
    inner.chmod(0o777)
    assert_right_with_a_warning(folder, "another user owns it or may write to it")


def test_the_format_is_version_1(folder):
    """A change to any of this needs a new version, in the file's name too."""
    remembering(folder)
    with database(folder) as connection:
        assert connection.execute("PRAGMA user_version").fetchall() == [(1,)]
        tables = [name for name, in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = {
            name: [row[1] for row in connection.execute(f"PRAGMA table_info({name})")] for name in tables
        }
    assert columns == {"entries": ["key", "used", "checksum", "value"], "secret": ["id", "seed"]}


def alter_values(folder):
    with database(folder) as connection:
        for row, value in connection.execute("SELECT rowid, value FROM entries").fetchall():
            connection.execute(
                "UPDATE entries SET value = ? WHERE rowid = ?", (value[:-1] + bytes([value[-1] ^ 1]), row)
            )


def drop_table(folder):
    with database(folder) as connection:
        connection.execute("DROP TABLE entries")


def overwrite(folder):
    (folder / "state" / STORE).write_bytes(b"not a database\n" * 1000)


def truncate(folder):
    os.truncate(folder / "state" / STORE, 5000)


@pytest.mark.parametrize("damage", [alter_values, drop_table, overwrite, truncate])
def test_damage_costs_one_warning(folder, damage):
    remembering(folder, *QUERY)
    damage(folder)
    assert_right_with_a_warning(folder, "was damaged")
    assert remembering(folder, *QUERY) == count(*QUERY, folder / "logs")


def test_a_disk_that_takes_no_more_costs_a_warning_and_nothing_that_was_kept(folder):
    lines = remembering(folder)["total"]
    size = (folder / "state" / STORE).stat().st_size
    assert_right_with_a_warning(folder, "cannot use the store", wrapper=["prlimit", f"--fsize={size}"])
    hide_a_change(folder / "logs/a.log")
    assert remembering(folder)["total"] == lines


def test_a_directory_that_cannot_be_made_is_a_warning_but_stops_a_daemon(folder):
    (folder / "state").write_bytes(b"")
    assert_right_with_a_warning(folder, "Not a directory")
    assert "cannot keep state in" in Daemon(folder / "logs", "--state", folder / "state").refusal()


def test_it_stays_within_its_size_and_keeps_the_latest(folder):
    log = folder / "logs/a.log"
    for number in range(12):
        query = ["--state-size", "1M", "--by", "time", "--where", f"n<{40 + number}", "--top", 1]
        before = remembering(folder, *query)
        assert (folder / "state" / STORE).stat().st_size <= MIB
    assert (folder / "state" / STORE).stat().st_size > MIB // 2
    hide_a_change(log)
    assert remembering(folder, *query) == before != count(*query[2:], folder / "logs")


def test_several_processes_share_it(folder):
    set_mtime(folder / "logs/a.log", START)
    command = [HAYRAKE, "--state", folder / "state", "--append-only", "--total", folder / "logs", "-e"]
    patterns = [f'"n": {number % 3},' for number in range(9)]
    runs = [
        subprocess.Popen(words([*command, each]), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for each in patterns
    ]
    outputs = [run.communicate(timeout=TIMEOUT_SECONDS) for run in runs]
    content = (folder / "logs/a.log").read_text()
    assert [int(output.split()[0]) for output, _ in outputs] == [content.count(each) for each in patterns]
    assert not any(b"damaged" in errors for _, errors in outputs)
    with database(folder) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("SELECT count(*) FROM entries").fetchone()[0] >= 3
