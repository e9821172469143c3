"""Known layouts, beside DuckDB and ClickHouse, which are given the schema."""

from __future__ import annotations

from collections.abc import Iterator

from bench import event_inputs
from bench.clickhouse_queries import clickhouse
from bench.commands import Command
from bench.fields import (
    SMALL_BUFFER,
    against_databases,
    clickhouse_by_column,
    duckdb,
    hayrake,
    rows_of,
    sizes,
    table,
)
from bench.figures import Figure
from bench.runner import Runner, resident, run


ALB_COLUMNS = ["status" if place == 8 else f"c{place}" for place in range(30)]
KINDS_OF_CALL = 10


def alb_by_status(runner: Runner) -> Iterator[Figure]:
    whole, parts = event_inputs.events("alb"), event_inputs.gzip_files("alb")
    for work, path, names in (
        ("AWS's load balancer log, by status", whole, whole),
        ("The same as 32 gzip files", parts, parts / "*.gz"),
    ):
        dialects = (f"header=false, delim=' '{more}" for more in ("", SMALL_BUFFER))
        queries = (
            f"SELECT status, count(*) FROM {table(names, ALB_COLUMNS, each)} GROUP BY 1" for each in dialects
        )
        yield from against_databases(
            runner,
            work,
            3,
            hayrake("--by", "status", path),
            *map(duckdb, queries),
            *clickhouse_by_column(9, names),
        )


def cloudtrail_by_name(runner: Runner) -> Iterator[Figure]:
    for work, is_packed in (
        ("CloudTrail in 256 documents, by `eventName`", False),
        ("The same in gzip", True),
    ):
        files = event_inputs.cloudtrail_files(is_packed)
        source = f"read_json('{files}/*', columns={{Records: 'STRUCT(eventName VARCHAR)[]'}})"
        query = f"SELECT r.eventName, count(*) FROM (SELECT unnest(Records) AS r FROM {source}) GROUP BY 1"
        documents = f"file('{files}/*', JSONEachRow, 'Records Array(Tuple(eventName String))')"
        peers = duckdb(query), *clickhouse(
            rows_of(int), f"SELECT arrayJoin(Records.eventName), count() FROM {documents} GROUP BY 1"
        )
        yield from against_databases(runner, work, 3, hayrake("--by", "eventName", files), *peers)


def one_line_document(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.cloudtrail_document()
    _, counted = run(
        Command("tr | grep", [f"tr , '\\n' < {path} | grep -c eventVersion"], script=["tr", "grep"])
    )
    expected = [int(counted.stdout), KINDS_OF_CALL]
    yield resident("Memory for a 2 GiB document on one line", sizes("--by", "eventName", path), 64, expected)


CASES = [alb_by_status, cloudtrail_by_name, one_line_document]
