"""The benchmark's cases. A group is a module with a TITLE and a list of CASES, and a case is a function that
takes the runner and yields figures."""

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

GROUPS = [
    questions,
    plain,
    archives,
    patterns,
    fields,
    expressions,
    layouts,
    times,
    insights,
    listings,
    indexed,
    appends,
    buckets,
    daemon,
    exploring,
    counters,
    fleet,
]


@dataclass
class Case:
    group: str
    title: str
    name: str
    measure: Callable[[Runner], Iterator[Figure]]


def all_cases() -> list[Case]:
    return [
        Case(group.__name__.rpartition(".")[2], group.TITLE, measure.__name__, measure)
        for group in GROUPS
        for measure in group.CASES
    ]


def choose(names: list[str]) -> list[Case]:
    cases = all_cases()
    if unknown := set(names) - {name for case in cases for name in (case.group, case.name)}:
        groups = itertools.groupby(cases, lambda case: case.group)
        listing = "\n".join(f"  {group}: {' '.join(case.name for case in each)}" for group, each in groups)
        raise SystemExit(f"No group or case is named {', '.join(sorted(unknown))}. There are:\n{listing}")
    return [case for case in cases if not names or case.group in names or case.name in names]
