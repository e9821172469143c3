"""Known layouts, beside DuckDB, which is given the schema; and what it costs to recognise them."""

from __future__ import annotations

from collections.abc import Iterator

from bench import event_inputs, inputs
from bench.commands import Command, hayrake
from bench.fields import against_databases, duckdb, sizes, table
from bench.fields import hayrake as grouping
from bench.figures import Figure, growth
from bench.runner import Runner, resident, run

TITLE = "Known layouts"

ALB_COLUMNS = ["status" if place == 8 else f"c{place}" for place in range(30)]
KINDS_OF_CALL = 10


def alb_by_status(runner: Runner) -> Iterator[Figure]:
    whole, parts = event_inputs.events("alb"), event_inputs.gzip_files("alb")
    for work, path, names in (
        ("256 MiB of AWS's load balancer log, by status", whole, whole),
        ("The same as 32 gzip files", parts, parts / "*.gz"),
    ):
        dialects = (f"header=false, delim=' '{more}" for more in ("", ", buffer_size=4000000"))
        queries = (
            f"SELECT status, count(*) FROM {table(names, ALB_COLUMNS, each)} GROUP BY 1" for each in dialects
        )
        yield from against_databases(runner, work, 3, grouping("--by", "status", path), *map(duckdb, queries))


def cloudtrail_by_name(runner: Runner) -> Iterator[Figure]:
    for work, is_packed in (
        ("256 MiB of CloudTrail in 256 documents, by `eventName`", False),
        ("The same in gzip", True),
    ):
        files = event_inputs.cloudtrail_files(is_packed)
        source = f"read_json('{files}/*', columns={{Records: 'STRUCT(eventName VARCHAR)[]'}})"
        query = f"SELECT r.eventName, count(*) FROM (SELECT unnest(Records) AS r FROM {source}) GROUP BY 1"
        yield from against_databases(runner, work, 3, grouping("--by", "eventName", files), duckdb(query))


def one_line_document(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.cloudtrail_document()
    _, counted = run(
        Command("tr | grep", [f"tr , '\\n' < {path} | grep -c eventVersion"], script=["tr", "grep"])
    )
    expected = [int(counted.stdout), KINDS_OF_CALL]
    yield resident(
        "Resident memory for a 2 GiB document on one line", sizes("--by", "eventName", path), 64, expected
    )


def small_logs(runner: Runner) -> Iterator[Figure]:
    text = inputs.small_files()
    access = inputs.small_files("small-access", lambda: event_inputs.events("access"))
    json = inputs.small_files("small-json", lambda: event_inputs.events("json"))
    for work, layout, *query in (
        (
            "10,000 small text logs, their warnings, against naming the layout",
            "text",
            "--where",
            "_level>=warn",
            text,
        ),
        ("The same for access logs, by status", "access", "--by", "status", access),
        ("The same for JSON lines, by level", "json", "--by", "level", json),
    ):
        yield growth(work, *runner.race(grouping(*query), grouping("--layout", layout, *query)))
    yield growth("Their lines, against `--raw`", *runner.race(hayrake(text), hayrake("--raw", text)))


CASES = [alb_by_status, cloudtrail_by_name, one_line_document, small_logs]
