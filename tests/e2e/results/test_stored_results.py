"""Results that earlier releases stored still open, and still merge. tests/stored/README.md says how they were
made."""

import json
from pathlib import Path

import pytest

from programs import ROOT, count, run
from shards import assert_refused, run_shards

STORED = ROOT / "tests/stored"
SHARD_SIZE = "--shard-size", "4K"

# By the folder that holds their results.
COUNT_QUERIES = {
    "results-v1/measures": r"-l --words --byte 0 -e hit -e \d5$",
    "results-v1/options": "-iwv -e HIT --include *.log --exclude-dir none --total --max-line 1M",
    "results-v1/warnings": r"-e hit -e hit\|miss",
}
EVENT_QUERIES = {
    "results-v2/measures": "--by k --events --sum took --percentile 50,99:took --distinct took --show 3",
    "results-v2/periods": "--every 10m --tz UTC --by k --top 2 --where took>5 --total",
    "results-v2/unknown-field": "--by kk",
    "results-v2/formulas": "--tz UTC --by k --list=few=a --let=known=lookup(k,@few) "
    "--filter=_time>'2026-03' --events "
    "--measure=rate=count_if(took>300)/count() --measure=ends=concat(first(took),last(known)) "
    "--measure=kinds=values(took%3) --having=percentile(took,50)>5 --sort=rate:asc --fail-if=max(took)>600",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_tree():
    top = Path("tree")
    top.mkdir()
    for number in range(12):
        (top / f"{number}.log").write_text("".join(f"hit {line}\nmiss\n" for line in range(number**3)))
    (top / "cut.gz").write_bytes(b"\x1f\x8b\x08\0")
    (top / "data.bin").write_bytes(bytes(range(256)) * 40)
    (top / "link").symlink_to("1.log")
    return top


def write_events():
    """With torn lines, values that are no numbers, events that lack the key, and a file that lacks it."""
    top = Path("events")
    top.mkdir()
    for name, size in (("a.log", 600), ("b.log", 7)):
        with open(top / name, "w") as log:
            for n in range(size):
                event = {"time": f"2026-03-01T10:{n % 60:02}:00Z", "took": n if n % 50 else "n/a"}
                event |= {"k": "abc"[n % 3]} if n % 7 and name == "a.log" else {}
                print(json.dumps(event)[: -9 if n % 200 == 100 else None], file=log)
    return top


def stored(name, pattern):
    return sorted((STORED / name).glob(f"{pattern}.json"))


def whole_of(name):
    return json.loads((STORED / name / "whole.json").read_bytes())


def without_warnings(result):
    return {key: value for key, value in result.items() if key != "warnings"}


@pytest.mark.parametrize("pattern", ["shard-*", "whole", "mergeable"])
@pytest.mark.parametrize("name", [*COUNT_QUERIES, *EVENT_QUERIES])
def test_stored_results_give_the_whole_result(name, pattern):
    result = count("--merge", *stored(name, pattern))
    result.pop("other_by_period", None)  # The releases that wrote them had no such key.
    assert result == whole_of(name)


def test_the_stored_results_hold_each_kind_of_content():
    shards = [json.loads(path.read_bytes()) for path in STORED.glob("results-v*/*/shard-*.json")]
    for version in (1, 2):
        rows = [row for shard in shards if shard["version"] == version for row in shard["files"]]
        assert any(row["partial"] and "state" in row for row in rows)
    assert whole_of("results-v1/warnings")["warnings"]
    assert all(whole_of(name)["warnings"] and whole_of(name)["groups"] for name in EVENT_QUERIES)
    assert whole_of("results-v2/measures")["examples"]
    assert whole_of("results-v2/unknown-field")["unknown_fields"]


@pytest.mark.parametrize("name", COUNT_QUERIES)
def test_stored_shards_without_events_merge_with_new_ones(name):
    old, new = stored(name, "shard-*"), run_shards(4, *SHARD_SIZE, *COUNT_QUERIES[name].split(), write_tree())
    merged = count("--merge", old[0], new[1], old[2], new[3])
    assert any(merged["total"].values())
    assert without_warnings(merged) == without_warnings(whole_of(name))


def test_stored_shards_with_events_are_refused_beside_new_ones():
    name = "results-v2/measures"
    new = run_shards(3, *SHARD_SIZE, *EVENT_QUERIES[name].split(), write_events())
    assert_refused(run("--merge", stored(name, "shard-0")[0], *new[1:]), "run all the shards with one")
