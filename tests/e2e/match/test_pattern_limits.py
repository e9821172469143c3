"""Patterns within a time limit and within --max-memory."""

import random

import pytest

from programs import MIB, count, run, totals

BULKY = "(" * 6 + r"\R*?\R*?" + "){2}" * 6


@pytest.fixture
def slow_to_compile(tmp_path):
    """Its last pattern is bad, which a compile that is cut short never sees."""
    ids = random.Random(1).sample(range(1 << 32), 50_000)
    (tmp_path / "patterns").write_text("".join(rf"req={id:08x} took=\d+ms" "\n" for id in ids) + "(\n")
    (tmp_path / "log").write_text("req=1\n")
    return ["--total", "-f", tmp_path / "patterns", tmp_path / "log"]


def test_a_timeout_ends_a_compile(slow_to_compile):
    done = run("--format", "json", "--timeout", 0.15, *slow_to_compile)
    # A slow machine uses up the time while it still reads the patterns.
    assert b"bad pattern" not in done.stderr and b"timeout" in done.stderr
    assert done.returncode != 0


def test_a_line_too_long_for_the_memory_is_left_out_by_regexes_alone(tmp_path):
    with open(tmp_path / "log", "wb") as file:
        file.write(b"hit\nhit")
        file.seek(60 * MIB)
        file.write(b"hit\nhit\n")
    words = "-j", 1, "-o", "-e", "h.t", "-e", "hit", tmp_path / "log"
    result = count("--max-memory", "80M", *words)
    assert totals(result) == [2, 4]
    assert result["files"][0]["status"] == "limit"
    assert "--max-memory (80M" in result["files"][0]["detail"].replace(" MiB", "M")
    assert totals(count("--max-memory", "256M", *words)) == [4, 4]


def test_a_stack_too_deep_for_the_memory_leaves_its_line_out():
    words, lines = ["-j", 1, "-e", "^(a|b)*c"], b"ab" * 300_000 + b"c\nabc\n"
    result = count("--max-memory", "64M", *words, input=lines)
    assert (totals(result), result["files"][0]["status"]) == ([1], "limit")
    assert "--max-memory" in result["files"][0]["detail"]
    assert totals(count("--max-memory", "256M", *words, input=lines)) == [2]


@pytest.mark.release_only
def test_patterns_too_large_for_the_memory_are_refused(tmp_path):
    (tmp_path / "patterns").write_text("".join(f"{number}{BULKY}\n" for number in range(3000)))
    done = run("-j", 1, "--max-memory", "64M", "-f", tmp_path / "patterns")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"compiling the patterns needs" in done.stderr and b"--max-memory" in done.stderr
