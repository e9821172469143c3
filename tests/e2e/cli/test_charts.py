"""The chart on a terminal."""

import json
import re
import unicodedata

import pytest

from daemon import Daemon, public_directory
from terminals import terminal

START = 1772323200  # 2026-03-01
HOSTILE = ["\x1b[2J\x07", "<script>alert(1)</script>", "日本語" * 40, "a\u202eb", "", "two\nlines"]


@pytest.fixture(autouse=True)
def utf8_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def write_log(path, events):
    """An event is its seconds after the start, and its key."""
    path.write_text("".join(json.dumps({"ts": START + at, "k": key}) + "\n" for at, key in events))
    return path


def per_hour(counts):
    return [(3600 * hour, "a") for hour, count in enumerate(counts) for _ in range(count)]


def screen(*args, columns=80):
    with terminal(*args, columns=columns) as shown:
        return shown.screen()


def cells(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def bar_heights(lines):
    """In eighths of a cell, for each cell along the axis."""
    rows = [line[8:].ljust(200) for line in lines if line[7:8] in ("│", "┤")]
    (axis,) = [line[8:] for line in lines if line[7:8] == "└"]
    return [sum(" ▁▂▃▄▅▆▇█".index(row[i]) for row in rows) for i in range(len(axis))]


def test_bars_have_the_counts_heights_and_empty_periods_show(tmp_path):
    counts = [40, 0, 0, 800, 1] + [400] * 35
    lines = screen("--every", "1h", write_log(tmp_path / "a", per_hour(counts)))
    assert bar_heights(lines) == [4, 0, 0, 80, 1] + [40] * 35
    assert "events: peak 800 at 2026-03-01 03:00" in lines and " " * 11 + "▼" in lines
    (labels,) = [line for line in lines if "Mar 2" in line]
    assert (labels.index("Mar 1"), labels.index("12:00"), labels.index("Mar 2")) == (8, 8 + 12, 8 + 24)


def test_a_narrow_chart_keeps_the_peak(tmp_path):
    events = [(60 * minute, "a") for minute in range(1440)] + [(60 * 700, "a")] * 9
    lines = screen("--every", "1m", write_log(tmp_path / "a", events))
    assert bar_heights(lines) == [8] * 35 + [80] + [8] * 36
    assert "A bar is the highest of 20 periods." in lines


def test_the_axis_covers_the_window_and_breaks_for_a_wild_time(tmp_path):
    log = write_log(tmp_path / "a", per_hour([1, 2]) + [(200000000 - START, "a")])
    window = ["--since", "2026-02-28", "--until", "2026-03-02"]
    assert bar_heights(screen("--every", "1h", *window, log)) == [0] * 24 + [40, 80] + [0] * 22
    text = "\n".join(screen("--every", "1h", log))
    assert "≈" in text and "nothing from 1976-05-03 20:00 until 2026-03-01 00:00" in text


@pytest.mark.parametrize("columns", [40, 80, 200])
@pytest.mark.parametrize("keys", [HOSTILE[2:3], HOSTILE + list("abcdefghij")], ids=["panel", "lines"])
def test_it_fits_and_keys_stay_text(columns, keys, tmp_path):
    log = write_log(tmp_path / "a", [(97 * i, keys[i % len(keys)]) for i in range(2000)])
    lines = screen("--every", "1m", "--by", "k", log, columns=columns)
    assert max(map(cells, lines)) in range(columns * 3 // 4, columns + 1)
    assert not re.search("[\x00-\x1f\u202e]", "".join(lines))
    assert any(line.startswith("(other)") for line in lines) == (len(keys) > 12)


def test_without_utf8_it_is_ascii(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    log = write_log(tmp_path / "a", [(600 * i, "abcde"[i % 5]) for i in range(500)])
    for options in [], ["--by", "k"]:
        text = "\n".join(screen("--every", "1h", *options, log))
        assert text.isascii() and "#" in text and "Mar 2" in text


def test_a_daemon_s_result_is_drawn_the_same():
    with public_directory() as root, Daemon(root) as daemon:
        words = [
            "--every",
            "1h",
            "--by",
            "k",
            write_log(root / "a", [(900 * i, "abcd"[i % 4]) for i in range(99)]),
        ]
        assert screen("--server", daemon.address, *words) == screen(*words)
