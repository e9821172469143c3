"""Files that change while hayrake counts them. tests/unit/test_reader.c chooses the moment exactly."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from daemon import wait_until
from programs import HAYRAKE, TIMEOUT_SECONDS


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

    def has_begun():
        """Whether it has used 200 ms of CPU time, far more than it takes to start."""
        fields = Path(f"/proc/{process.pid}/stat").read_text().split()
        return int(fields[13]) + int(fields[14]) >= 20

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until(has_begun, "the scan to begin")
        os.truncate(tmp_path / "a", 0)
        result = json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])
    assert process.returncode == 1
    assert [row["status"] for row in result["files"]] == ["changed", "ok"]
    assert result["files"][0]["counts"]["bytes"] < 1 << 40
