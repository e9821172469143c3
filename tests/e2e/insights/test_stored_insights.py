"""Facets and findings that an earlier release stored still open, and still merge. tests/stored/README.md says
how they were made."""

import json
from pathlib import Path

import pytest

from insights import assert_facets
from programs import ROOT, count

STORED = ROOT / "tests/stored/results-v2/insights"
# tests/fuzz/fuzz_state.c has this query too.
QUERY = ["--facets", "--explain=bad=1", '--suspect=k = "a"', "--suspect=n >= 500"]
EVENTS = [{"k": "abc"[n % 3], "n": n * 7 % 600, "bad": int(n % 6 == 0 or n % 50 == 1)} for n in range(400)]


def write_events():
    Path("a.log").write_text("".join(json.dumps(event) + "\n" for event in EVENTS))
    return "a.log"


@pytest.mark.parametrize("pattern", ["shard-*", "whole", "mergeable"])
def test_stored_insights_give_the_whole_result(pattern):
    result = count("--merge", *sorted(STORED.glob(f"{pattern}.json")))
    assert result == json.loads((STORED / "whole.json").read_bytes())
    assert_facets({facet["field"]: facet for facet in result["facets"]}, EVENTS)
    sides = [event["bad"] for event in EVENTS if event["k"] == "a"]
    [finding] = result["explain"]["findings"]
    assert finding == {
        "fields": {"k": "a"},
        "filter": 'k = "a"',
        "selected": sum(sides),
        "rest": sides.count(0),
    }


def test_the_stored_query_still_gives_the_stored_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, stored = count(*QUERY, write_events()), json.loads((STORED / "whole.json").read_bytes())
    assert (result["facets"], result["explain"]) == (stored["facets"], stored["explain"])
