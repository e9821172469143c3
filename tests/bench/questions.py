"""Twelve questions about logs that are as irregular as real ones. Their geometric mean is the headline.

The peers are told all that a user could know about the log: the schema, or where in the line a value stands.
Hayrake is told nothing."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator, Sequence

from bench import event_inputs
from bench.clickhouse_queries import P50, P99, clickhouse, lines, over_json, part
from bench.commands import Answer, Command
from bench.fields import ACCESS_COLUMNS, CLICKHOUSE_CLIENT, SMALL_BUFFER, Near, ndjson, table
from bench.figures import Figure, speedup
from bench.runner import Runner

LEAST_RATIO = 3
LEAST_MEAN = 5
MEAN_TOLERANCE = 1e-9
FAILED_PASSWORD = r"Failed password for (?:invalid user )?(?P<user>\S+) from"

Rows = Callable[[Sequence[Sequence[str]]], Answer]


def counts(rows: Sequence[Sequence[str]]) -> Answer:
    return sorted([*row[:-1], int(row[-1])] for row in rows)


def means(rows: Sequence[Sequence[str]]) -> Answer:
    return sorted([key, Near(float(mean), MEAN_TOLERANCE)] for key, mean in rows)


def percentiles(rows: Sequence[Sequence[str]]) -> Answer:
    return sorted([key, *(Near(float(value)) for value in values)] for key, *values in rows)


def from_csv(rows: Rows) -> Callable[[str], Answer]:
    return lambda output: rows(list(csv.reader(output.splitlines())))


def from_json_lines(output: str) -> Answer:
    return counts([list(json.loads(line).values()) for line in output.splitlines()])


def hayrake(*words: object, rows: Rows = counts) -> Command:
    """The key of the events that lack the field is empty, as it is for the peers."""

    def answer(output: str) -> Answer:
        groups = json.loads(output)["groups"]
        return rows([[*(key or "" for key in group["key"]), *group["counts"].values()] for group in groups])

    return Command("hayrake", ["hayrake", "--format", "json", *words], answer)


def duckdb(answer: Callable[[str], Answer], *queries: str, options: str = "HEADER false") -> list[Command]:
    """COPY writes a large result faster than DuckDB's shell prints it."""
    scripts = (f"COPY ({query}) TO '/dev/stdout' ({options})" for query in queries)
    return [Command("DuckDB", ["duckdb", "-c", script], answer, is_rival=True) for script in scripts]


def duckdb_lines(path: object) -> str:
    """A table with the one column `line`. No line holds the separator."""
    return table(path, ["line"], f"header=false, delim='`', quote='', escape=''{SMALL_BUFFER}")


def duckdb_access(query: str, path: object) -> list[str]:
    dialect = "header=false, delim=' ', quote='\"', escape='', allow_quoted_nulls=false"
    return [query.format(log=table(path, ACCESS_COLUMNS, dialect + more)) for more in ("", SMALL_BUFFER)]


def count_by(key: str, source: str) -> str:
    return f"SELECT {key}, count(*) FROM {source} GROUP BY 1"


def race(runner: Runner, work: str, *commands: Command) -> Iterator[Figure]:
    yield speedup(work, *runner.race(*commands), at_least=LEAST_RATIO)


def race_counts(
    runner: Runner, work: str, own: Command, for_duckdb: list[str], for_clickhouse: list[str]
) -> Iterator[Figure]:
    answer = from_csv(counts)
    return race(runner, work, own, *duckdb(answer, *for_duckdb), *clickhouse(answer, *for_clickhouse))


def race_levels(runner: Runner, work: str, form: str) -> Iterator[Figure]:
    path = event_inputs.irregular(form)
    return race_counts(
        runner,
        work,
        hayrake("--by", "level", path),
        [count_by("level", ndjson(path, "level: 'VARCHAR'"))],
        over_json(count_by("level", "{log}"), path, "level String"),
    )


def sites_by_level(runner: Runner) -> Iterator[Figure]:
    return race_levels(runner, "JSON from 300 call sites, by level", "sites")


def sites_mean(runner: Runner) -> Iterator[Figure]:
    path, answer = event_inputs.irregular("sites"), from_csv(means)
    query = "SELECT shard, avg(took_ms) FROM {log} GROUP BY 1"
    source = ndjson(path, "shard: 'INT', took_ms: 'DOUBLE'")
    return race(
        runner,
        "The same JSON, a mean by a rare key",
        hayrake("--by", "shard", "--mean", "took_ms", path, rows=means),
        *duckdb(answer, query.format(log=source)),
        *clickhouse(answer, *over_json(query, path, "shard String, took_ms Nullable(Float64)")),
    )


def shuffled_by_level(runner: Runner) -> Iterator[Figure]:
    return race_levels(runner, "JSON with its keys in random order, by level", "shuffled")


def docker_by_level(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.irregular("docker")
    return race_counts(
        runner,
        "JSON inside Docker's log, by level",
        hayrake("--by", "level", path),
        [count_by("log ->> 'level'", ndjson(path, "log: 'VARCHAR'"))],
        over_json(count_by("JSONExtractString(log, 'level')", "{log}"), path, "log String"),
    )


def logfmt_by_late_key(runner: Runner) -> Iterator[Figure]:
    """The peers search for the key without regard to quotes, which this log lets them get away with."""
    path = event_inputs.irregular("logfmt")
    rest = "substring(line, (position(line, ' region=') AS place) + 8)"
    return race_counts(
        runner,
        "logfmt, by a late key",
        hayrake("--by", "region", path),
        [count_by("split_part(split_part(line, ' region=', 2), ' ', 1)", duckdb_lines(path))],
        [count_by(f"if(place = 0, '', substringIndex({rest}, ' ', 1))", lines(path))],
    )


def sshd_by_pid(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.irregular("sshd")
    return race_counts(
        runner,
        "sshd's syslog, by pid",
        hayrake("--by", "pid", path),
        [count_by("split_part(split_part(line, '[', 2), ']', 1)", duckdb_lines(path))],
        [count_by(part(part("line", "[", 2), "]", 1), lines(path))],
    )


def sshd_by_named_group(runner: Runner) -> Iterator[Figure]:
    """The peers run the regex only on the lines that hold its literal start."""
    path = event_inputs.irregular("sshd")
    chosen = "WHERE line LIKE '%Failed password for %'"
    return race_counts(
        runner,
        "sshd's syslog, by a regex's named group",
        hayrake("--where", f"~{FAILED_PASSWORD}", "--by", "user", path),
        [count_by(f"regexp_extract(line, '{FAILED_PASSWORD}', 1)", f"{duckdb_lines(path)} {chosen}")],
        [count_by(f"extract(line, $${FAILED_PASSWORD}$$)", f"{lines(path)} {chosen}")],
    )


def zookeeper_by_level(runner: Runner) -> Iterator[Figure]:
    """The level has a fixed place and width, and no line of a stack trace starts as a year does."""
    path = event_inputs.irregular("zookeeper")

    def query(source: str) -> str:
        padded = f"SELECT substring(line, 27, 5) AS level, count(*) AS n FROM {source} WHERE line LIKE '2%'"
        return f"SELECT lower(trim(level)), n FROM ({padded} GROUP BY 1)"

    own = hayrake("--by", "_level", path)
    work = "ZooKeeper's text log, by level"
    return race_counts(runner, work, own, [query(duckdb_lines(path))], [query(lines(path))])


DUCKDB_PATH = "split_part(split_part(request, ' ', 2), '?', 1)"
# nginx escapes the quotes within a request, so the first two of a line enclose it.
CLICKHOUSE_PATH = part(part(part("line", '"', 2), " ", 2), "?", 1)


def top_clients_and_paths(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.irregular("web")
    query = "SELECT {}, {}, count(*) FROM {} GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 10"
    return race_counts(
        runner,
        "Access log, top 10 by client and path",
        hayrake("--by", "client,path", "--top", 10, path),
        duckdb_access(query.format("client", DUCKDB_PATH, "{log}"), path),
        [query.format(CLICKHOUSE_CLIENT, CLICKHOUSE_PATH, lines(path))],
    )


def percentiles_by_path(runner: Runner) -> Iterator[Figure]:
    path, answer = event_inputs.irregular("web"), from_csv(percentiles)
    query = "SELECT path, pair[1], pair[2] FROM (SELECT {} AS path, {} AS pair FROM {} GROUP BY 1)"
    for_duckdb = query.format(DUCKDB_PATH, "quantile_disc(bytes::INT, [0.5, 0.99])", "{log}")
    size = "toUInt32({})".format(part(part("line", '"', 3), " ", 3))
    for_clickhouse = query.format(CLICKHOUSE_PATH, f"quantilesExact({P50}, {P99})({size})", lines(path))
    return race(
        runner,
        "Access log, two percentiles for 39,000 paths",
        hayrake("--by", "path", "--percentile", "50,99:bytes", path, rows=percentiles),
        *duckdb(answer, *duckdb_access(for_duckdb, path)),
        *clickhouse(answer, for_clickhouse),
    )


def all_clients(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.irregular("web")
    query = "SELECT {} AS client, count(*) AS events FROM {} GROUP BY 1 ORDER BY 2 DESC"
    for_duckdb = [
        *duckdb_access(query.format("client", "{log}"), path),
        query.format("split_part(line, ' ', 1)", duckdb_lines(path)),
    ]
    for_clickhouse = query.format(CLICKHOUSE_CLIENT, lines(path))
    return race(
        runner,
        "Access log, all 138,000 clients as JSON",
        hayrake("--by", "client", path),
        *duckdb(from_json_lines, *for_duckdb, options="FORMAT json"),
        *clickhouse(from_json_lines, for_clickhouse, output_format="JSONEachRow"),
    )


def by_column(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.irregular("web")
    dialect = f"header=false, delim=' ', quote='', escape='', strict_mode=false{SMALL_BUFFER}"
    first_nine = table(path, [f"c{number}" for number in range(1, 10)], dialect)
    return race_counts(
        runner,
        "Access log, by column 9",
        hayrake("--by", 9, path),
        [count_by("split_part(line, ' ', 9)", duckdb_lines(path)), count_by("c9", first_nine)],
        [count_by(part("line", " ", 9), lines(path))],
    )


CASES = [
    sites_by_level,
    sites_mean,
    shuffled_by_level,
    docker_by_level,
    logfmt_by_late_key,
    sshd_by_pid,
    sshd_by_named_group,
    zookeeper_by_level,
    top_clients_and_paths,
    percentiles_by_path,
    all_clients,
    by_column,
]
