"""The benchmark's cases. A group is a module with a list of CASES, and a case is a function that takes
the runner and yields figures."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench import (
    appends,
    archives,
    buckets,
    counters,
    daemon,
    exploring,
    expressions,
    fields,
    fleet,
    indexed,
    insights,
    layouts,
    listings,
    patterns,
    plain,
    questions,
    times,
)
from bench.figures import Figure
from bench.runner import Runner

# The tables of docs/performance.md, and the groups whose figures each one holds.
SECTIONS = {
    "Questions about logs": [questions],
    "Fields, times and events": [fields, expressions, layouts, times, insights, listings],
    "Lines and patterns": [plain, patterns],
    "Compressed files": [archives, indexed],
    "Growing files, buckets and daemons": [appends, buckets, daemon, exploring, counters, fleet],
}


@dataclass
class Case:
    group: str
    title: str
    name: str
    measure: Callable[[Runner], Iterator[Figure]]


def all_cases() -> list[Case]:
    return [
        Case(group.__name__.rpartition(".")[2], title, measure.__name__, measure)
        for title, groups in SECTIONS.items()
        for group in groups
        for measure in group.CASES
    ]


def choose(names: list[str]) -> list[Case]:
    cases = all_cases()
    if unknown := set(names) - {name for case in cases for name in (case.group, case.name)}:
        groups = itertools.groupby(cases, lambda case: case.group)
        listing = "\n".join(f"  {group}: {' '.join(case.name for case in each)}" for group, each in groups)
        raise SystemExit(f"No group or case is named {', '.join(sorted(unknown))}. There are:\n{listing}")
    return [case for case in cases if not names or case.group in names or case.name in names]
