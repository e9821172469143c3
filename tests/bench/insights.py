"""Facets beside DuckDB, which is given the schema, and what an explanation costs beyond them."""

from __future__ import annotations

import csv
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from bench import event_inputs, inputs
from bench.commands import Answer, Command
from bench.fields import duckdb, ndjson
from bench.figures import Figure, growth, speedup
from bench.runner import Runner, resident


MOST_VALUES, TOP = 100_000, 5
FEW_VALUED = ["level", "msg", "http.method", "http.route", "http.status", "took_ms", "region"]
MANY_VALUED = ["time", "client", "trace_id"]
SCHEMA = (
    "time: 'VARCHAR', level: 'VARCHAR', msg: 'VARCHAR', http: 'STRUCT(method VARCHAR, route VARCHAR, "
    "status INT)', client: 'VARCHAR', trace_id: 'VARCHAR', took_ms: 'DOUBLE', region: 'VARCHAR'"
)
# The peak depends on whether the workers give up their ids at the same moment.
MEMORY_RUNS = 7
SLOW = "took_ms > 1000"


def own_facets(path: Path) -> Command:
    """Its answer is each listed field of the file, with its number of values and their largest counts."""

    def answer(output: str) -> Answer:
        return sorted(
            [facet["field"], facet["distinct"], [value["events"] for value in facet["values"]]]
            for facet in json.loads(output)["facets"]
            if facet["values"] and not facet["field"].startswith("_")
        )

    return Command("hayrake", ["hayrake", "--format", "json", "--facets", path], answer)


def peer_facets(path: Path, fields: list[str]) -> Command:
    """One pass, with a grouping set for each field. It leaves out the percentiles, which Hayrake gives."""

    def answer(output: str) -> Answer:
        facets = itertools.groupby(csv.reader(output.splitlines()), lambda row: (row[0], int(row[1])))
        return [[*facet, [int(row[2]) for row in rows]] for facet, rows in facets]

    columns = ", ".join(f"{field} AS c{i}" for i, field in enumerate(fields))
    names = " ".join(f"WHEN grouping(c{i}) = 0 THEN '{field}'" for i, field in enumerate(fields))
    sets = ", ".join(f"c{i}" for i in range(len(fields)))
    events = f"SELECT {columns} FROM {ndjson(path, SCHEMA)}"
    counts = (
        f"SELECT CASE {names} END AS field, count(*) AS n FROM ({events}) GROUP BY GROUPING SETS ({sets})"
    )
    tops = f"SELECT field, count(*) AS size, max(n, {TOP}) AS top FROM ({counts}) GROUP BY 1"
    command = duckdb(
        f"SELECT field, size, unnest(top) FROM ({tops}) WHERE size <= {MOST_VALUES} ORDER BY 1, 3 DESC"
    )
    command.answer = answer
    command.is_rival = False  # each form has a row of its own
    return command


def facets(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("regional")
    own, of_all, of_few = runner.race(
        own_facets(path), peer_facets(path, FEW_VALUED + MANY_VALUED), peer_facets(path, FEW_VALUED)
    )
    yield speedup("`--facets` of JSON lines with ten fields", own, of_all, at_least=3)
    yield speedup("The same, if DuckDB is told which three fields have too many values", own, of_few)


def explanation(runner: Runner) -> Iterator[Figure]:
    """No field of this log depends on another, so the right answer has no findings."""

    def answer(output: str) -> Answer:
        explained = json.loads(output)["explain"]
        return [explained["selected"], explained["rest"], explained["findings"]]

    path = event_inputs.events("regional")
    events = map(json.loads, path.read_text().splitlines())
    slow = sum(event["took_ms"] > 1000 for event in events)
    listing = own_facets(path)
    listing.question = "facets"
    own, other = runner.race(
        Command("hayrake", ["hayrake", "--format", "json", "--explain", SLOW, path], answer),
        listing,
        expected=[slow, inputs.line_count(path) - slow, []],
    )
    yield growth(f"`--explain '{SLOW}'` of them", own, other, "`--facets`", at_most=2.5)


def facets_memory(_: Runner) -> Iterator[Figure]:
    def measure(size: str, name: str, at_most: float | None) -> Figure:
        path = event_inputs.events("regional", size)
        command = own_facets(path)
        command.answer = lambda output: [json.loads(output)["total"]["events"]]
        work = f"Memory for the facets of {name}, with an id on each line"
        runs = [resident(work, command, at_most, [inputs.line_count(path)]) for _ in range(MEMORY_RUNS)]
        return max(runs, key=lambda figure: figure.value or 0)

    small = measure("205m", "205 MiB", None)
    large = measure("2g", "2 GiB", round(1.05 * (small.value or 0)))
    large.against = "a tenth of the size, plus 5%"
    yield large


CASES = [facets, explanation, facets_memory]
