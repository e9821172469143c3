"""The order of the conditions changes nothing: not the counts, the warnings, the doubts or the hints."""

import itertools
import json
import random

import pytest

from programs import run

CONDITIONS = [
    "a>5",
    "b<=5",
    "took>1",
    "took<500ms",
    "kind=xx",
    "zone=yy",
    "kind!=5xx",
    "zone!=y*",
    "kind!=zz",
    "_level>=warn",
    "_level!=info",
    "~kind",
]


def answer(path, conditions, *options):
    done = run("--format", "json", *options, *(f"--where={text}" for text in conditions), path)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    del result["query"]
    return result | {key: sorted(map(str, result[key])) for key in ("files", "warnings")}


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


@pytest.mark.parametrize("seed", range(12))
def test_every_order_gives_the_same_result(tmp_path, seed):
    choose = random.Random(seed)

    def event():
        return {
            "a": choose.choice([1, 9, 9, "n/a", "1,500", [1, "x"]]),
            "b": choose.choice([1, 1, 9, "none", "12 KB"]),
            "took": choose.choice([0.2, 3, "850ms", "2s", "5m"][: seed % 5 + 1]),
            "kind": choose.choice(["xx", "xx", "zz", "5xx"][: 3 + seed % 2]),
            "zone": choose.choice(["yy", "yy", "ww"]),
            "level": choose.choice(["info", "error", "warn", "loud", 35]),
        }

    log = write_events(tmp_path / "a.log", [event() for _ in range(choose.choice([5, 400]))])
    warnings = 0
    for _ in range(3):
        first, *others = itertools.permutations(choose.sample(CONDITIONS, 3))
        expected = answer(log, first, "--lenient", "--sum", "b")
        warnings += len(expected["warnings"])
        for conditions in others:
            assert answer(log, conditions, "--lenient", "--sum", "b") == expected, conditions
    assert warnings > 0


@pytest.mark.parametrize("conditions", itertools.permutations(["a>5", "b>5"]))
def test_a_value_is_noted_once_and_only_if_its_event_might_be_chosen(tmp_path, conditions):
    pairs = [("1,500", 1), (1, "1,500"), ("x", 9), ("x", "y"), (9, 9)]
    log = write_events(tmp_path / "a.log", [{"a": a, "b": b} for a, b in pairs])
    result = answer(log, [*conditions, "a<100"], "--sum", "a")
    assert (result["total"], result["complete"]) == ({"sum:a": 9}, True)
    assert [text.split(": ")[1] for text in result["warnings"]] == [
        "1 value of 'b' is not a number, and was left out; the first is line 4",
        "2 values of 'a' are not numbers, and were left out; the first is line 3",
    ]


@pytest.mark.parametrize("conditions", itertools.permutations(["took<1", "n>5"]))
def test_a_bare_number_among_durations_is_a_doubt_though_it_fails(tmp_path, conditions):
    log = write_events(tmp_path / "a.log", [{"took": "850ms", "n": 9}, {"took": 500, "n": 9}])
    result = answer(log, conditions)
    assert not result["complete"] and "some values of 'took' are durations" in result["files"][0]


@pytest.mark.parametrize("value", [500, "850ms"])
def test_a_shard_does_not_take_one_kind_of_number_for_mixed_units(tmp_path, value):
    log = write_events(tmp_path / "a.log", [{"took": value}] * 30_000)
    assert answer(log, [], "--sum", "took", "--shard", "0/1", "--shard-size", "256K")["warnings"] == []


@pytest.mark.parametrize("condition", ["n>5", "_level>=warn"])
def test_an_unsure_event_with_no_time_is_not_dropped_in_silence(tmp_path, condition):
    timed = {"time": "2026-03-01T10:00:00Z", "n": 1, "level": "info"}
    log = write_events(tmp_path / "a.log", [timed] + [{"n": "1,500", "level": "loud"}] * 3)
    result = answer(log, [condition], "--every", "1h")
    assert not result["complete"] and "3 events have no time" in result["files"][0]
