"""hayrake on a terminal, and under signals."""

import contextlib
import json
import os
import select
import signal
import subprocess

import pytest

from programs import HAYRAKE, MIB, TIMEOUT_SECONDS
from terminals import terminal


def test_long_work_shows_its_rows_and_progress_and_ctrl_c_prints_what_was_counted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_bytes(b"x\n")
    with terminal("a", "a", "-", columns=40) as shown:
        shown.process.stdin.write(b"y\n" * MIB)
        shown.wait_for(rb"(?s)1  a\r\n.*2\.0 MiB, [\d.]+ \w+/s, 2 files done")
        os.write(shown.master, b"\x03")
        lines = [line.replace("^C", "").split() for line in shown.screen()]
    assert shown.process.returncode == 1
    assert lines == [
        ["1", "a"],
        ["1", "a"],
        [str(MIB), "-", "(cancelled)"],
        ["hayrake:", "-:", "cancelled:", "interrupted"],
        [str(MIB + 2), "total", "(incomplete)"],
        [],
    ]


def test_a_histogram_has_bars_to_scale_that_fit_the_terminal(tmp_path):
    (tmp_path / "data").write_bytes(b"a" * 1000 + b"b" * 500 + b"\n")
    with terminal("--histogram", tmp_path / "data", columns=60) as shown:
        _, newline, a, b, _ = shown.screen()
    assert newline.split() == ["1", "byte:10", "▏"]
    assert a.split()[:3] == ["1000", "byte:97", "'a'"]
    assert len(a) == 59
    assert b.count("█") == a.count("█") // 2


def test_columns_give_way_to_lines_on_a_narrow_terminal(tmp_path):
    (tmp_path / "data").write_bytes(b"a b\n")
    for columns, last in ((80, f"1 2 {tmp_path}/data"), (24, "2 words")):
        with terminal("-l", "--words", tmp_path / "data", columns=columns) as shown:
            assert shown.screen()[-2].split() == last.split()


@pytest.mark.parametrize("number, detail", [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
def test_a_signal_gives_a_whole_document_of_cancelled_rows(number, detail):
    command = [HAYRAKE, "--format", "json", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"\n" * 8 * MIB)  # more than a pipe holds, so the count has begun
        process.stdin.flush()
        process.send_signal(number)
        result = json.load(process.stdout)
    assert (process.returncode, result["complete"]) == (1, False)
    assert [(row["status"], row["detail"]) for row in result["files"]] == [("cancelled", detail)]
    assert 0 < result["total"]["lines"] <= 8 * MIB


def test_a_later_signal_ends_a_run_whose_output_is_blocked(tmp_path):
    (tmp_path / "a").write_bytes(b"x\n")
    command = [HAYRAKE, "--histogram", "--format", "json", *["a"] * 200]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **options) as process:
        assert select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
        for _ in range(TIMEOUT_SECONDS * 10):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
                break
    assert process.returncode == -signal.SIGTERM
