"""Counting by field in regular logs, beside DuckDB, ClickHouse and Polars. They are given the schema, so that
they need not sample."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench import event_inputs, inputs
from bench.clickhouse_queries import P99, clickhouse, lines, over_json, part
from bench.commands import Answer, Command
from bench.figures import Figure, growth, speedup
from bench.polars_queries import polars, scan
from bench.runner import Runner, resident


ACCESS_COLUMNS = "client ident who time zone request status bytes referer agent".split()
CSV_COLUMNS = "time id client note region items amount".split()
CLICKHOUSE_CLIENT = "substringIndex(line, ' ', 1)"
SMALL_BUFFER = ", buffer_size=4000000"


@dataclass(eq=False)
class Near:
    """Equal to another within a share of it, by default the 1% that Hayrake promises for a percentile."""

    value: float
    tolerance: float = 0.01

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Near) and math.isclose(self.value, other.value, rel_tol=self.tolerance)


def hayrake(*words: object, value: Callable[[str], object] = int) -> Command:
    """Its answer is the groups in the order of their keys, or else the total."""

    def answer(output: str) -> Answer:
        result = json.loads(output)
        (measure,) = result["measures"]
        if not result.get("by"):
            return [[value(result["total"][measure])]]
        return sorted([*group["key"], value(group["counts"][measure])] for group in result["groups"])

    return Command("hayrake", ["hayrake", "--format", "json", *words], answer)


def rows_of(value: Callable[[str], object]) -> Callable[[str], Answer]:
    return lambda output: sorted([*row[:-1], value(row[-1])] for row in csv.reader(output.splitlines()))


def duckdb(query: str, value: Callable[[str], object] = int) -> Command:
    return Command("DuckDB", ["duckdb", "-csv", "-noheader", "-c", query], rows_of(value), is_rival=True)


def table(path: object, names: list[str], options: str) -> str:
    """Columns that a query does not use are never converted, and text is the cheapest type for those it
    does."""
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    return f"read_csv('{path}', auto_detect=false, {options}, columns={{{columns}}})"


def ndjson(path: object, columns: str) -> str:
    """Without `records`, DuckDB samples the file, and may take a whole line for the one column."""
    return f"read_ndjson('{path}', auto_detect=false, records=true, columns={{{columns}}})"


def over_access_log(query: str, path: object, columns: list[str] = ACCESS_COLUMNS) -> list[Command]:
    """The query reads `{log}`. It runs twice, since a buffer that fits the CPU's cache can be the faster."""
    dialect = "header=false, delim=' '"
    tables = (table(path, columns, dialect + more) for more in ("", SMALL_BUFFER))
    return [duckdb(query.format(log=log)) for log in tables]


def scan_access_log(path: object) -> str:
    return scan(path, ACCESS_COLUMNS, 'has_header=False, separator=" "')


def against_databases(runner: Runner, work: str, at_least: float, *commands: Command) -> Iterator[Figure]:
    """The first command is Hayrake's. Of the others, the fastest counts."""
    yield speedup(work, *runner.race(*commands), at_least=at_least)


def clickhouse_by_column(number: int, path: object) -> list[Command]:
    """Splitting lines is faster than its reader of CSV."""
    return clickhouse(
        rows_of(int), f"SELECT {part('line', ' ', number)}, count() FROM {lines(path)} GROUP BY 1"
    )


def by_status(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    return against_databases(
        runner,
        "A regular access log, by status",
        8,
        hayrake("--by", "status", path),
        *over_access_log("SELECT status, count(*) FROM {log} GROUP BY 1", path),
        *clickhouse_by_column(9, path),
        polars(f'{scan_access_log(path)}.group_by("status").len()'),
    )


def top_clients(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    query = "SELECT {}, count(*) FROM {} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
    return against_databases(
        runner,
        "Its top 10 clients, of over 100,000",
        4,
        hayrake("--by", "client", "--top", 10, path),
        *over_access_log(query.format("client", "{log}"), path),
        polars(f'{scan_access_log(path)}.group_by("client").len().top_k(10, by="len")'),
        *clickhouse(rows_of(int), query.format(CLICKHOUSE_CLIENT, lines(path))),
    )


def distinct_clients(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    return against_databases(
        runner,
        "Its distinct clients",
        4,
        hayrake("--distinct", "client", path),
        *over_access_log("SELECT count(DISTINCT client) FROM {log}", path),
        polars(f'{scan_access_log(path)}.select(pl.col("client").n_unique())'),
        *clickhouse(rows_of(int), f"SELECT uniqExact({CLICKHOUSE_CLIENT}) FROM {lines(path)}"),
    )


def json_by_level(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("json")
    source = ndjson(path, "level: 'VARCHAR'")
    return against_databases(
        runner,
        "JSON lines of one shape, by level",
        5,
        hayrake("--by", "level", path),
        duckdb(f"SELECT level, count(*) FROM {source} GROUP BY 1"),
        *clickhouse(
            rows_of(int), *over_json("SELECT level, count() FROM {log} GROUP BY 1", path, "level String")
        ),
    )


def json_percentile(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("json")
    source = ndjson(path, "http: 'STRUCT(route VARCHAR)', took_ms: 'FLOAT'")
    query = f"SELECT http.route, quantileExact({P99})(took_ms) FROM {{log}} GROUP BY 1"

    def value(text: str) -> Near:
        return Near(float(text))

    return against_databases(
        runner,
        "Their 99th percentile, by a nested field",
        5,
        hayrake("--by", "http.route", "--percentile", "99:took_ms", path, value=value),
        duckdb(f"SELECT http.route, quantile_disc(took_ms, 0.99) FROM {source} GROUP BY 1", value),
        *clickhouse(rows_of(value), *over_json(query, path, "http Tuple(route String), took_ms Float32")),
    )


def gzip_by_status(runner: Runner) -> Iterator[Figure]:
    files = event_inputs.gzip_files("access")
    return against_databases(
        runner,
        "The access log as 32 gzip files, by status",
        3,
        hayrake("--by", "status", files),
        *over_access_log("SELECT status, count(*) FROM {log} GROUP BY 1", files / "*.gz"),
        polars(f'{scan_access_log(files / "*.gz")}.group_by("status").len()'),
        *clickhouse_by_column(9, files / "*.gz"),
    )


def race_csv(runner: Runner, work: str, path: object) -> Iterator[Figure]:
    source = table(path, CSV_COLUMNS, "header=true, delim=',', quote='\"', escape='\"'")
    frame = polars(f'{scan(path, CSV_COLUMNS, "has_header=True")}.group_by("region").len()')
    return against_databases(
        runner,
        work,
        2,
        hayrake("--by", "region", path),
        duckdb(f"SELECT region, count(*) FROM {source} GROUP BY 1"),
        *clickhouse(
            rows_of(int),
            f"SELECT region, count() FROM file('{path}', CSVWithNames, 'region String') GROUP BY 1",
        ),
        frame,
    )


def csv_by_column(runner: Runner) -> Iterator[Figure]:
    yield from race_csv(runner, "CSV, by one column", event_inputs.events("csv"))
    yield from race_csv(runner, "Those rows without quotes", event_inputs.unquoted_csv())


def sizes(*words: object) -> Command:
    """Its answer is the number of events, and of groups."""

    def answer(output: str) -> Answer:
        result = json.loads(output)
        return [result["total"]["events"], result["group_count"]]

    return Command("hayrake", ["hayrake", "--format", "json", *words], answer)


def few_groups(_: Runner) -> Iterator[Figure]:
    statuses = 11
    for size, name in (("256m", "256 MiB"), ("2g", "2 GiB")):
        path = event_inputs.events("access", size)
        expected = [inputs.line_count(path), statuses]
        yield resident(
            f"Memory for {name} of an access log, by status", sizes("--by", "status", path), 64, expected
        )


def many_groups(runner: Runner) -> Iterator[Figure]:
    large, small = (sizes("--by", "key", "--top", 10, event_inputs.keys(n)) for n in (1_000_000, 100_000))
    expected = [2_000_000, 1_000_000]
    yield resident("Memory for a million keys of 20 bytes", large, 200, expected)
    many, few = runner.race_sizes(large, small, expected=expected)
    yield growth("Counting by those keys", many, few, "100,000 keys", at_most=13)


CASES = [
    by_status,
    top_clients,
    distinct_clients,
    json_by_level,
    json_percentile,
    gzip_by_status,
    csv_by_column,
    few_groups,
    many_groups,
]
