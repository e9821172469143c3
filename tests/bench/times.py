"""Counting by time, beside DuckDB, ClickHouse and Polars, and what --sorted saves."""

from __future__ import annotations

from collections.abc import Iterator

from bench import event_inputs
from bench.clickhouse_queries import clickhouse, lines, over_json, part
from bench.fields import against_databases, duckdb, hayrake, ndjson, over_access_log, rows_of, scan_access_log
from bench.figures import Figure, speedup
from bench.polars_queries import polars
from bench.runner import Runner


EVERY_MINUTE = ["--tz", "UTC", "--every", "1m"]


def per_minute(time: str, source: str) -> str:
    """Only the groups are turned into text. All the times are in UTC, which spares DuckDB the offsets."""
    counts = f"SELECT date_trunc('minute', {time}) AS start, count(*) AS events FROM {source} GROUP BY 1"
    return f"SELECT strftime(start, '%Y-%m-%dT%H:%M:%SZ'), events FROM ({counts})"


def access_per_minute(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    minute = 'pl.col("time").str.to_datetime("[%d/%b/%Y:%H:%M:%S").dt.truncate("1m")'
    as_text = 'pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")'
    # ClickHouse groups by the text of the minute, and parses only the groups.
    prefixes = (
        f"SELECT left({part('line', '[', 2)}, 17) AS start, count() AS events FROM {lines(path)} GROUP BY 1"
    )
    start = "formatDateTime(parseDateTime(start, '%d/%b/%Y:%H:%i', 'UTC'), '%Y-%m-%dT%H:%i:00Z')"
    return against_databases(
        runner,
        "An access log, per minute",
        8,
        hayrake(*EVERY_MINUTE, path),
        *over_access_log(per_minute("strptime(time, '[%d/%b/%Y:%H:%M:%S')", "{log}"), path),
        *clickhouse(rows_of(int), f"SELECT {start}, events FROM ({prefixes})"),
        polars(f"{scan_access_log(path)}.group_by({minute}).len().with_columns({as_text})"),
    )


def json_per_minute(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("json")
    texts = ndjson(path, "time: 'VARCHAR'")
    prefixes = "SELECT left(time, 16) AS start, count(*) AS events FROM {log} GROUP BY 1"
    by_prefix = f"SELECT start || ':00Z', events FROM ({prefixes})"
    return against_databases(
        runner,
        "JSON lines, per minute",
        5,
        hayrake(*EVERY_MINUTE, path),
        duckdb(per_minute("time", ndjson(path, "time: 'TIMESTAMP'"))),
        duckdb(by_prefix.format(log=texts)),
        *clickhouse(rows_of(int), *over_json(by_prefix, path, "time String")),
    )


def sorted_window(runner: Runner) -> Iterator[Figure]:
    window = ["--since", "2026-01-01T14:00:00Z", "--until", "2026-01-01T14:15:00Z", event_inputs.access_day()]
    trusting, whole = runner.race(hayrake("--sorted", *window), hayrake(*window))
    yield speedup(
        "15 minutes of a 2 GiB day, with `--sorted`", trusting, whole, at_least=20, against="reading it all"
    )


CASES = [access_per_minute, json_per_minute, sorted_window]
