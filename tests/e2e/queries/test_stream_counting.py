"""A stream whose blocks are counted on several workers gives what its lines give one at a time."""

import gzip
import random
import re
import subprocess
import tarfile

import pytest

from daemon import wait_until
from packing import log, tar
from programs import HAYRAKE, MIB, TIMEOUT_SECONDS, count, thread_seconds, totals

SLOW = r"(\w+)\W+(\w+)\W+\1\b|^$|7$"
QUERY = ["--lines", "--words", "--bytes", "-e", SLOW, "-e", "^needle"]
BACKTRACKS = r"^(a|aa)+\1$"
STUBBORN_LINE = b"a" * 64 + b"!\n"


def awkward_text():
    """Lines of every length around a block's, so that blocks hold many newlines, one, and none."""
    rng = random.Random(1)
    parts = [b"needle first\n"]
    for size in (0, 5, 4096, 70_000, 0, 262_143, 262_144, 600_000, 1):
        parts += [log(rng.randrange(3000), size), b"needle" + b"-" * size + b"7\n", b"\n"]
    return b"".join(parts) + b"needle without an end 7"


def expected_totals(text):
    lines = text.split(b"\n")
    matches = [sum(bool(re.search(each.encode(), line)) for line in lines) for each in (SLOW, "^needle")]
    return [len(lines) - 1, len(text.split()), len(text), *matches]


def test_every_form_of_stream_gives_the_counts_of_its_lines(tmp_path):
    text = awkward_text()
    expected = expected_totals(text)
    (tmp_path / "a.gz").write_bytes(gzip.compress(text, 1))
    (tmp_path / "a.tar").write_bytes(
        tar({"one": text, "short": b"needle 7", "two": text}, tarfile.PAX_FORMAT)
    )
    for threads in (2, 5):
        assert totals(count("-j", threads, *QUERY, tmp_path / "a.gz")) == expected
        assert totals(count("-j", threads, *QUERY, input=text)) == expected
        assert totals(count("-j", threads, "--raw", *QUERY, input=text)) == expected
        rows = count("-j", threads, *QUERY, tmp_path / "a.tar")["files"]
        assert [list(row["counts"].values()) for row in rows] == [expected, [0, 2, 8, 1, 1], expected]


def test_a_second_worker_counts_part_of_a_pipe():
    block = log(10_000)
    command = [HAYRAKE, "-j", "2", "--total", "-e", SLOW]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        copies = 0

        def both_have_worked():
            nonlocal copies
            copies += 1
            process.stdin.write(block)
            return sum(seconds >= 0.03 for seconds in thread_seconds(process.pid)) >= 2

        wait_until(both_have_worked, "a second worker to count")
        output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert int(output.split()[0]) == copies * sum(
        bool(re.search(SLOW.encode(), line)) for line in block.splitlines()
    )


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text, 1)], ids=["spans", "stream"])
def test_the_earliest_limit_is_the_detail_on_any_number_of_threads(tmp_path, pack):
    filler, long_line, path = (b"b" * 127 + b"\n") * (MIB // 64), b"a" * 5000 + b"\n", tmp_path / "file"
    query = ["--max-line", "4K", "--matcher", "pcre2", "-e", BACKTRACKS, "-e", r"(\w)\W\1", path]
    for first, second, is_long in ((STUBBORN_LINE, long_line, False), (long_line, STUBBORN_LINE, True)):
        path.write_bytes(pack(filler + first + filler[: 3 * MIB // 4] + second + filler))
        for threads in (1, 4):
            (row,) = count("-j", threads, *query)["files"]
            assert (row["status"], "--max-line" in row["detail"]) == ("limit", is_long), row


def test_a_timeout_outranks_a_limit_that_another_span_has_met(tmp_path):
    slow_lines = (b"a" * 26 + b"!\n") * 100_000
    (tmp_path / "file").write_bytes(b"b" * 5000 + b"\n" + (b"b" * 127 + b"\n") * (MIB // 64) + slow_lines)
    for threads in (1, 2):
        result = count(
            "-j", threads, "--max-line", "4K", "--timeout", 0.3, "-e", BACKTRACKS, tmp_path / "file"
        )
        assert result["statuses"] == {"cancelled": 1}
