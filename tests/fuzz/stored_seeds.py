"""Writes valid results for fuzz_stored.c to start from, since chance would never find one."""

import json
import sys
from pathlib import Path

COUNTS = {"events": 3, "sum:n": -1.5, "max:_time": "2026-03-01T14:00:00.5+01:00", "p99:n": None}
PLACE = {"path": "\ufffd", "path_hex": "ff", "member": "m"}
QUERY = ["--by=k", "--show=1", "--every=1h", "--tz=+01:00"]
GROUPED = {
    "version": 2,
    "measures": list(COUNTS),
    "by": ["_time", "k"],
    "query": QUERY,
    "files": [{**PLACE, "format": "tar", "status": "unparsed", "detail": "why", "counts": COUNTS}],
    "groups": [
        {"key": ["2026-03-01T14:00:00+01:00", None], "counts": COUNTS},
        {"key": ["2026-03-01T17:00:00+01:00", "\U0001f33e\x1b"], "counts": COUNTS},
    ],
    "group_count": 2,
    "examples": [{**PLACE, "offset": 0, "line": 1, "text": "a\n\tb", "truncated": True}],
    "total": COUNTS,
    "warnings": ["no event has the field 'x'"],
    "unknown_fields": ["x"],
    "statuses": {"unparsed": 1},
    "complete": False,
}
CUT = {**GROUPED, "query": ["--top=2", *QUERY], "other": COUNTS, "group_count": 9}
AUTO: dict[str, object] = {
    **CUT,
    "query": [word.replace("=1h", "=auto") for word in ["--top=2", *QUERY]],
    "period": "1h",
    "other_by_period": [{"key": ["2026-03-01T15:00:00+01:00", None], "counts": COUNTS}],
}
VALUES = {"a": "\x1b", "b": ["x", "y"], "c": True}
FORMULAS = {
    "version": 2,
    "measures": list(VALUES),
    "by": ["k"],
    "query": [
        "--measure=a=first(n)",
        "--measure=b=values(n)",
        "--measure=c=events>1",
        "--by=k",
        "--fail-if=c",
    ],
    "files": [],
    "groups": [{"key": ["x"], "counts": VALUES}],
    "group_count": 1,
    "total": VALUES,
    "failed": True,
    "failures": ["--fail-if 'c' holds for k=x"],
    "warnings": [],
    "statuses": {"ok": 1},
    "complete": True,
}
FIGURES = {"numbers": 2, "min": -1, "p50": 0.5, "p90": 2, "p99": 2, "max": 2, "unit": "s"}
INSIGHTS = {
    "version": 2,
    "measures": ["events"],
    "by": [],
    "query": ["--facets", "--explain=bad=1"],
    "files": [],
    "facets": [
        {"field": "n", "events": 3, "distinct": None, "values": None, **FIGURES},
        {
            "field": "\x1b",
            "events": 3,
            "distinct": 1,
            "values": [{"value": "\ufffd", "value_hex": "ff", "events": 3}],
        },
    ],
    "explain": {
        "selected": 2,
        "rest": 1,
        "findings": [
            {
                "fields": {"n": "1..2", "k": None},
                "filter": "n >= 1 and n <= 2 and k is null",
                "selected": 2,
                "rest": 0,
            },
            {
                "fields": {"_template": "\x1b"},
                "filter": '_template = "\x1b"',
                "selected": 0,
                "rest": 1,
                "gone": True,
            },
        ],
    },
    "total": {"events": 3},
    "warnings": [],
    "statuses": {"ok": 1},
    "complete": True,
}

seeds = [path.read_text() for path in Path(__file__).parents[1].glob("stored/results-v*/**/*.json")]
seeds += [json.dumps(CUT, sort_keys=True), *map(json.dumps, (GROUPED, AUTO, FORMULAS, INSIGHTS))]
for number, seed in enumerate(seeds):
    Path(sys.argv[1], f"seed-{number}").write_bytes(b"\x06" + seed.encode())
