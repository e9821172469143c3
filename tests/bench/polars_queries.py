"""Polars as a peer. Like DuckDB it is given the schema. It is timed without the start of Python,
which a session that is already open does not pay."""

from __future__ import annotations

import csv

from bench.commands import Answer, Command


def scan(path: object, names: list[str], options: str) -> str:
    schema = f'dict.fromkeys("{" ".join(names)}".split(), pl.String)'
    return f'pl.scan_csv("{path}", {options}, schema={schema})'


def answer(output: str) -> Answer:
    return sorted([*row[:-1], int(row[-1])] for row in csv.reader(output.splitlines()[:-1]))


def polars(query: str) -> Command:
    """It prints the rows, and then the seconds that the query took."""
    script = (
        "import time, polars as pl; start = time.perf_counter(); "
        f'rows = {query}.collect(engine="streaming"); '
        'print(rows.write_csv(include_header=False), time.perf_counter() - start, sep="")'
    )
    return Command(
        "Polars",
        ["python3", "-c", script],
        answer,
        seconds=lambda output: float(output.split()[-1]),
        library="polars",
        is_rival=True,
    )
