"""Log rotations in the middle of a count. tests/rotation runs the same at random moments, many times."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from daemon import wait_until
from programs import HAYRAKE, TIMEOUT_SECONDS, count

LIVE = b"".join(b"hit %d\n" % number for number in range(1000))


@contextlib.contextmanager
def paused_count(top, *paths):
    """Counts `paths`, and runs the block when the count has come to log/m.gz. Yields its result, later."""
    logs = top / "log"
    for name in (f"{letter}{number}" for letter in "cn" for number in range(70)):
        (logs / name).write_bytes(b"x\n")
    (logs / "m.gz").write_bytes(gzip.compress(b"x\n") * 300_000)
    command = [HAYRAKE, "-j1", "--format", "json", "--total", "-e", "hit", *(paths or ["."])]
    result = {}
    with subprocess.Popen(command, cwd=logs, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: stop_inside(process, "m.gz"), "the count to reach m.gz")
        try:
            yield result
        finally:
            process.send_signal(signal.SIGCONT)
        result.update(json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0]))


def stop_inside(process, name):
    """Leaves the process stopped if `name` is the only file that it has open."""
    process.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), "the count ended too soon"
    names = [Path(os.readlink(link)).name for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    if name in names and not any(other.startswith("c6") for other in names):
        return True
    process.send_signal(signal.SIGCONT)
    return False


@pytest.fixture
def logs(tmp_path):
    for name in ("log/archive", "log/old"):
        (tmp_path / name).mkdir(parents=True)
    return tmp_path / "log"


def logrotate(live, directives):
    top = live.parents[1]
    (top / "conf").write_text(f"{live} {{\nrotate 9\n" + directives.replace(";", "\n") + "\n}\n")
    program = shutil.which("logrotate", path=os.defpath + ":/usr/sbin")
    subprocess.run([program, "-f", "-s", top / "state", top / "conf"], check=True)


@pytest.mark.parametrize("name", ["app.log", "z.log"])
@pytest.mark.parametrize(
    "directives",
    [
        "copytruncate",
        "copytruncate;dateext;compress",
        "copytruncate;olddir archive",
        "copytruncate;olddir old",
        "copytruncate;extension .log",
        "create",
        "create;olddir archive",
        "create;olddir old;compress",
        "nocreate;olddir old",
    ],
)
def test_a_rotation_gives_the_right_total_or_a_changed_row(logs, name, directives):
    (logs / name).write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        logrotate(logs / name, directives)
    if result["complete"]:
        assert result["total"]["match:hit"] == 1000
    else:
        assert {"changed", "unreadable"} & set(result["statuses"])


@pytest.mark.parametrize("first, last", [("app.log", "app.log.1"), ("app.log.1", "app.log")])
def test_a_rotation_between_two_named_files_is_changed(logs, first, last):
    (logs / "app.log").write_bytes(LIVE)
    (logs / "app.log.1").write_bytes(b"hit\n")
    with paused_count(logs.parent, first, *["c1"] * 40, "m.gz", *["n1"] * 70, last) as result:
        logrotate(logs / "app.log", "create")
    assert [(row["path"], row["status"]) for row in result["files"]] == [(first, "changed")]


def test_a_log_that_has_grown_back_after_it_was_copied_is_changed(logs):
    (logs / "app.log").write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        logrotate(logs / "app.log", "copytruncate;olddir old")
        (logs / "app.log").write_bytes(b"miss\n" * 5000)
    assert [(row["path"], row["status"]) for row in result["files"]] == [("./app.log", "changed")]


def test_a_file_that_moves_to_a_directory_already_listed_is_changed(logs):
    (logs / "old/report").write_bytes(LIVE)
    time.sleep(0.02)  # past a tick of the clock that stamps files, so that it is older than the count
    with paused_count(logs.parent) as result:
        os.rename(logs / "old/report", logs / "archive/kept")
    assert [(row["path"], row["status"]) for row in result["files"]] == [("./archive/kept", "changed")]


def test_appends_and_unrelated_new_files_raise_no_alarm(logs):
    live = ["app.log", "worker.log", "worker-1.log", "z.log"]
    for name in (*live, "z.log.1"):
        (logs / name).write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        for name in live:
            with open(logs / name, "ab") as file:
                file.write(b"more\n")
        for name in ("b.log", "new-1", "new-2", "archive/report.1", "old/other.log"):
            (logs / name).write_bytes(b"other\n")
    assert (result["complete"], result["total"]["match:hit"]) == (True, 5000)


@pytest.mark.parametrize(
    "name, content", [("app.log.1", LIVE), ("app.log.gz", gzip.compress(LIVE))], ids=["copy", "gzip"]
)
def test_a_copy_is_changed_only_while_it_is_being_made(logs, name, content):
    (logs / "app.log").write_bytes(LIVE)
    with open(logs / name, "wb", buffering=0) as copy:
        copy.write(content)
        assert count(logs)["statuses"] == {"ok": 2, "changed": 1}
    assert count(logs)["complete"]


def test_a_rotated_log_that_its_writer_still_holds_raises_no_alarm(logs):
    (logs / "app.log").write_bytes(b"new\n")
    with open(logs / "app.log.1", "wb", buffering=0) as old:
        old.write(LIVE)
        assert count(logs)["complete"]


def test_a_live_file_that_is_mounted_into_the_tree_raises_no_alarm(logs):
    """Its directory lists the inode of the file under the mount."""
    (logs / "z.log").touch()
    (logs.parent / "real").write_bytes(LIVE)
    if subprocess.run(
        ["mount", "--bind", logs.parent / "real", logs / "z.log"], capture_output=True
    ).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        with paused_count(logs.parent) as result:
            with open(logs / "z.log", "ab") as file:
                file.write(b"more\n")
            (logs / "unrelated").touch()
    finally:
        subprocess.run(["umount", logs / "z.log"], check=True)
    assert (result["complete"], result["total"]["match:hit"]) == (True, 1000)
