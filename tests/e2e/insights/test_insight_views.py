"""Facets and findings as text, on a terminal, and as CSV, JSON lines and HTML."""

import csv
import html
import io
import json
import re
from pathlib import Path

import pytest

from asking import jsonl
from programs import count, run
from terminals import terminal

HOSTILE = '<script>"a,b"\x1b[2J\a\n\u202e'
QUERIES = [["--facets"], ["--explain", "bad = 1"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.log").write_text(
        jsonl(*({"bad": int(n < 40), "zone": "eu" if n < 50 else "us"} for n in range(200)))
    )
    events = ({"bad": n % 2, f"k{HOSTILE}": "y", "<script>": HOSTILE if n % 2 else "y"} for n in range(60))
    Path("hostile.log").write_text(jsonl(*events))


def shown(*args):
    done = run(*args)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def on_screen(*args, columns=80):
    with terminal(*args, columns=columns) as screen:
        return [re.sub(r"\x1b\[[0-9;]*m", "", line) for line in screen.screen()]


def test_facets_as_text_have_counts_and_on_a_screen_shares():
    assert shown("--facets", "a.log").splitlines() == [
        "200 events",
        "",
        "field  events  distinct  commonest values",
        "bad       200         2  0 (160), 1 (40)",
        "zone      200         2  us (150), eu (50)",
    ]
    assert "zone      200         2  us (75.0%), eu (25.0%)" in on_screen("--facets", "a.log")


def test_findings_as_text():
    assert shown("--explain", "bad = 1", "a.log").splitlines() == [
        "bad = 1 holds for 40 events, and not for 160.",
        "",
        "zone=eu: 100% of these, 6.2% of the rest",
    ]
    assert shown("--explain", "bad = 2", "a.log").endswith("So there is nothing to compare.\n")
    assert shown("--explain", "bad = 1", "--suspect", 'zone = "us"', "a.log").endswith(
        "Nothing sets them apart.\n"
    )


def test_long_names_and_values_fit_the_screen():
    Path("long.log").write_text(jsonl(*({"n" * 50: n, "short": "v" * 200 + str(n % 9)} for n in range(200))))
    lines = on_screen("--facets", "long.log", columns=70)
    assert "n" * 50 in lines and max(map(len, lines)) <= 70


def test_percentiles_that_are_finer_than_their_precision_are_not_shown():
    Path("narrow.log").write_text(jsonl(*({"narrow": 10**9 + n, "wide": n} for n in range(100))))
    text = shown("--facets", "narrow.log")
    assert "min 1000000000, max 1000000099" in text and "min 0, p50 49, p90 89, p99 98, max 99" in text


def test_csv_has_a_row_for_each_value_and_finding():
    assert list(csv.reader(io.StringIO(shown("--facets", "--format=csv", "a.log")))) == [
        ["field", "value", "events"],
        ["bad", "0", "160"],
        ["bad", "1", "40"],
        ["zone", "us", "150"],
        ["zone", "eu", "50"],
    ]
    [row] = csv.DictReader(io.StringIO(shown("--explain", "bad = 1", "--format=csv", "a.log")))
    assert (row["filter"], row["selected"], row["rest"]) == ('zone = "eu"', "40", "10")


@pytest.mark.parametrize("query", QUERIES)
def test_json_lines_are_the_items_of_the_result(query):
    result = count(*query, "hostile.log")
    items = result.get("facets") or result["explain"]["findings"]
    assert (
        items and list(map(json.loads, shown(*query, "--format=jsonl", "hostile.log").splitlines())) == items
    )


@pytest.mark.parametrize("query", QUERIES)
def test_hostile_text_stays_text(query):
    text, table, page = (shown(*query, f"--format={form}", "hostile.log") for form in ("text", "csv", "html"))
    for output in text, table, html.unescape(page), "\n".join(on_screen(*query, "hostile.log", columns=200)):
        assert "<script>" in output and not set(output) & set("\x1b\a\u202e")
    assert '<script>"a' not in page and "<script>&" not in page
    assert len({len(row) for row in csv.reader(io.StringIO(table))}) == 1
    assert len(text.splitlines()) == (6 if query == ["--facets"] else 3)
