"""Ordered examples that an earlier release stored still open and merge. tests/stored/README.md says how
they were made."""

import json

import pytest

from event_logs import Log, expected, shuffled
from programs import ROOT, count

STORED = ROOT / "tests/stored/results-v2/ordered"
QUERY = "--last 12 --context 1 --columns _time,msg --with-levels --tz UTC -e hit"


def logs():
    return [
        Log("json", shuffled(120)).named(path="events/a.log"),
        Log("logfmt", shuffled(120, 1)[:20]).named(path="events/b.log"),
    ]


@pytest.mark.parametrize("pattern", ["shard-*", "whole", "mergeable"])
def test_stored_examples_give_the_whole_result(pattern):
    result = count("--merge", *sorted(STORED.glob(f"{pattern}.json")))
    assert result == json.loads((STORED / "whole.json").read_bytes())
    wanted = expected(logs(), "--last", 12, "hit", 1)
    for example in wanted:
        message = example.pop("text").split('"')[-2]
        example |= {"level": "info", "fields": {"_time": example["time"], "msg": message}}
    assert result["examples"] == wanted
