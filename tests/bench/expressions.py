"""Expressions, beside DuckDB and ClickHouse, and beside the plainer options that say the same."""

from __future__ import annotations

import bisect
import csv
import dataclasses
import ipaddress
import itertools
import json
import socket
from collections.abc import Iterator
from pathlib import Path

from bench import event_inputs
from bench.clickhouse_queries import P99, clickhouse, lines, over_json
from bench.commands import Answer
from bench.fields import (
    ACCESS_COLUMNS,
    Near,
    against_databases,
    duckdb,
    hayrake,
    ndjson,
    over_access_log,
    rows_of,
)
from bench.figures import Figure, growth
from bench.runner import Runner


# The peers are told the three bots that the log has, and that an id is the last segment of a path.
ENDPOINTS = """SELECT regexp_replace(request, '^[A-Z]+ (.*)/[0-9]+[? ].*', '\\1/*') AS route, count(*) AS n,
count_if(status >= '500') / n AS rate, quantile_disc(took[9:]::INT, 0.99) FROM {log}
WHERE NOT (agent LIKE '%bot%' OR agent LIKE 'kube-probe%' OR agent LIKE 'ELB-%')
GROUP BY 1 HAVING n >= 100 ORDER BY rate DESC""".replace(
    "\n", " "
)


CLICKHOUSE_ENDPOINTS = f"""WITH splitByChar('"', line) AS parts, parts[2] AS request, parts[6] AS agent,
substringIndex(substringIndex(request, ' ', 2), ' ', -1) AS url
SELECT substring(url, 1, length(url) - length(substringIndex(url, '/', -1))) || '*' AS route, count() AS n,
countIf(parts[3] >= ' 500') / n AS rate, quantileExact({P99})(toUInt32(substring(parts[7], 10))) FROM {{log}}
WHERE NOT (agent LIKE '%bot%' OR agent LIKE 'kube-probe%' OR agent LIKE 'ELB-%')
GROUP BY 1 HAVING n >= 100 ORDER BY rate DESC""".replace(
    "\n", " "
)


def endpoint_rows(rows: list[list[str]]) -> Answer:
    return [
        [route, int(events), round(float(rate), 12), Near(float(p99))] for route, events, rate, p99 in rows
    ]


def endpoint_report(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("timed")

    def own_answer(output: str) -> Answer:
        return endpoint_rows(
            [[*group["key"], *group["counts"].values()] for group in json.loads(output)["groups"]]
        )

    def peer_answer(output: str) -> Answer:
        return endpoint_rows(list(csv.reader(output.splitlines())))

    measures = [
        "--events",
        "--measure",
        "rate = count_if(status >= 500) / count()",
        "--percentile",
        "99:took_ms",
    ]
    own = hayrake(
        "--filter",
        "not _bot",
        "--by",
        "_route",
        *measures,
        "--having",
        "events >= 100",
        "--sort",
        "rate",
        path,
    )
    peers = over_access_log(ENDPOINTS, path, [*ACCESS_COLUMNS, "took"])
    return against_databases(
        runner,
        "Error rate and p99 for each endpoint, without bots",
        4,
        dataclasses.replace(own, answer=own_answer),
        *(dataclasses.replace(peer, answer=peer_answer) for peer in peers),
        *clickhouse(peer_answer, CLICKHOUSE_ENDPOINTS.format(log=lines(path))),
    )


def either_of_three(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    yield from against_databases(
        runner,
        'An access log, with three conditions joined by "or"',
        4,
        hayrake("--filter", 'status >= 500 or method = "DELETE" or bytes > 50000', path),
        *over_access_log(
            "SELECT count(*) FROM {log} "
            "WHERE status >= '500' OR request LIKE 'DELETE %' OR bytes::INT > 50000",
            path,
        ),
        *clickhouse(
            rows_of(int),
            f"WITH splitByChar(' ', line, 10) AS parts SELECT count() FROM {lines(path)} "
            "WHERE parts[9] >= '500' OR parts[6] = '\"DELETE' OR toUInt32(parts[10]) > 50000",
        ),
    )
    path = event_inputs.events("json")
    schema = "level String, http Tuple(status UInt16), took_ms Float64"
    source = ndjson(path, "level: 'VARCHAR', http: 'STRUCT(status INT)', took_ms: 'DOUBLE'")
    condition = "level = 'error' or http.status >= 500 or took_ms > 1000"
    yield from against_databases(
        runner,
        "The same on JSON lines",
        4,
        hayrake("--filter", condition, path),
        duckdb(f"SELECT count(*) FROM {source} WHERE {condition}"),
        *clickhouse(rows_of(int), *over_json(f"SELECT count() FROM {{log}} WHERE {condition}", path, schema)),
    )


def clients_within(ranges: Path, log: Path) -> int:
    networks = sorted(map(ipaddress.IPv4Network, ranges.read_text().split()))
    starts = [int(network.network_address) for network in networks]
    ends: list[int] = list(
        itertools.accumulate((int(network.broadcast_address) for network in networks), max)
    )
    with log.open() as file:
        clients = (int.from_bytes(socket.inet_aton(line.partition(" ")[0]), "big") for line in file)
        return sum(starts[0] <= client <= ends[bisect.bisect(starts, client) - 1] for client in clients)


def many_ranges(runner: Runner) -> Iterator[Figure]:
    path, ranges = event_inputs.events("access"), event_inputs.ranges(100_000)
    own, other = runner.race(
        hayrake("--filter", f"client in @{ranges}", path),
        dataclasses.replace(hayrake("--by", "status", path), question="by status"),
        expected=[[clients_within(ranges, path)]],
    )
    yield growth("An access log's clients within 100,000 ranges", own, other, "`--by status`", at_most=2)


def filter_as_where(runner: Runner) -> Iterator[Figure]:
    for form, condition, expression in (
        ("access", "status>=500", "status >= 500"),
        ("json", "level=error", 'level = "error"'),
    ):
        path = event_inputs.events(form)
        own, other = runner.race(hayrake("--filter", expression, path), hayrake("--where", condition, path))
        yield growth(f"`--filter '{expression}'`", own, other, "`--where`", at_most=1.05)


CASES = [endpoint_report, either_of_three, many_ranges, filter_as_where]
