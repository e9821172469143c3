"""Counting by time, beside DuckDB and Polars, and what --sorted saves."""

from __future__ import annotations

from collections.abc import Iterator

from bench import event_inputs
from bench.fields import against_databases, duckdb, hayrake, over_access_log, scan_access_log
from bench.figures import Figure, speedup
from bench.polars_queries import polars
from bench.runner import Runner

TITLE = "Counting by time"

EVERY_MINUTE = ["--tz", "UTC", "--every", "1m"]


def per_minute(time: str, source: str) -> str:
    """Only the groups are turned into text. All the times are in UTC, which spares DuckDB the offsets."""
    counts = f"SELECT date_trunc('minute', {time}) AS start, count(*) AS events FROM {source} GROUP BY 1"
    return f"SELECT strftime(start, '%Y-%m-%dT%H:%M:%SZ'), events FROM ({counts})"


def access_per_minute(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    minute = 'pl.col("time").str.to_datetime("[%d/%b/%Y:%H:%M:%S").dt.truncate("1m")'
    as_text = 'pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")'
    return against_databases(
        runner,
        "A 256 MiB access log, per minute",
        8,
        hayrake(*EVERY_MINUTE, path),
        *over_access_log(per_minute("strptime(time, '[%d/%b/%Y:%H:%M:%S')", "{log}"), path),
        polars(f"{scan_access_log(path)}.group_by({minute}).len().with_columns({as_text})"),
        chart="Access log, per minute",
    )


def json_per_minute(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("json")
    texts = f"read_ndjson('{path}', columns={{time: 'VARCHAR'}})"
    by_prefix = f"SELECT left(time, 16) AS start, count(*) AS events FROM {texts} GROUP BY 1"
    return against_databases(
        runner,
        "256 MiB of JSON lines, per minute",
        5,
        hayrake(*EVERY_MINUTE, path),
        duckdb(per_minute("time", f"read_ndjson('{path}', columns={{time: 'TIMESTAMP'}})")),
        duckdb(f"SELECT start || ':00Z', events FROM ({by_prefix})"),
    )


def sorted_window(runner: Runner) -> Iterator[Figure]:
    window = ["--since", "2026-01-01T14:00:00Z", "--until", "2026-01-01T14:15:00Z", event_inputs.access_day()]
    trusting, whole = runner.race(hayrake("--sorted", *window), hayrake(*window))
    yield speedup("15 minutes of a 2 GiB day, with `--sorted` against without", trusting, whole, at_least=20)


CASES = [access_per_minute, json_per_minute, sorted_window]
