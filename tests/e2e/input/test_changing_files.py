"""Files that change while hayrake counts them. tests/unit/test_reader.c chooses the moment exactly."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from daemon import Daemon, wait_until
from programs import HAYRAKE, TIMEOUT_SECONDS


def has_begun(process):
    """Whether it has used 200 ms of CPU time, far more than it takes to start."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return int(fields[13]) + int(fields[14]) >= 20


@pytest.mark.parametrize("reader", ["uring", "pread", "mmap"])
def test_a_file_emptied_during_its_scan_is_changed_and_the_next_is_counted(tmp_path, reader):
    with open(tmp_path / "a", "wb") as file:
        file.write(b"line\n")
        file.truncate(1 << 40)  # far more than can be read before the cut
    (tmp_path / "b").write_bytes(b"line\n")
    command = [
        HAYRAKE,
        "--io",
        reader,
        "-j",
        "3",
        "--format",
        "json",
        "--timeout",
        "20",
        "-l",
        "--bytes",
        ".",
    ]

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until(lambda: has_begun(process), "the scan to begin")
        os.truncate(tmp_path / "a", 0)
        result = json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])
    assert process.returncode == 1
    assert [row["status"] for row in result["files"]] == ["changed", "ok"]
    assert result["files"][0]["counts"]["bytes"] < 1 << 40


def test_a_rotation_in_mid_walk_is_not_complete(tmp_path):
    """The first file is far too long to finish, so the last are opened only once it has been emptied."""
    with open(tmp_path / "a", "wb") as file:
        file.truncate(1 << 40)
    for name in (*(f"m{number}" for number in range(16)), "z.log", "z.log.1", "zz"):
        (tmp_path / name).write_bytes(b"line\n")
    command = [HAYRAKE, "-j", "1", "--format", "json", "--timeout", "20", "."]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until(lambda: has_begun(process), "the scan to begin")
        os.rename(tmp_path / "z.log.1", tmp_path / "z.log.2")
        os.rename(tmp_path / "z.log", tmp_path / "z.log.1")
        (tmp_path / "z.log").touch()
        os.truncate(tmp_path / "a", 0)
        result = json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])
    assert [row["status"] for row in result["files"][-3:]] == ["changed", "changed", "ok"]


def test_a_root_that_was_replaced_is_not_answered_from_the_old_directory(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/a").write_bytes(b"old\n")
    with Daemon(tmp_path / "root") as daemon:
        os.rename(tmp_path / "root", tmp_path / "old")
        (tmp_path / "root").mkdir()
        rows = daemon.count("a", tmp_path / "root")["files"]
    assert [(row["status"], "restart" in row["detail"]) for row in rows] == [("unreadable", True)] * 2
