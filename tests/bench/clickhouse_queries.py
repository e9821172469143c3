"""ClickHouse as a peer, through npm's chdb. One Node.js process holds the engine for the whole run, as a
server would, so that its start is no part of any query's time. It reads the file again for each query."""

from __future__ import annotations

import functools
import json
import subprocess
from collections.abc import Callable

from bench.commands import Answer, Command, Failed
from bench.peers import library_version

# It reads a query as a line of JSON. It replies with a line that has the status and the size, and the text.
SERVE = """
const { query } = require("chdb");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  let status = "ok", text;
  try {
    text = query(...JSON.parse(line));
  } catch (error) {
    [status, text] = ["failed", String(error)];
  }
  process.stdout.write(`${status} ${Buffer.byteLength(text)}\\n${text}`);
});
"""
# Which of these is the fastest depends on the query and the cores. Small blocks stay in the CPU's cache.
SETTINGS = [
    "",
    "max_block_size=4096, input_format_parallel_parsing=0",
    "max_block_size=4096, min_chunk_bytes_for_parallel_parsing=1000000",
]
# quantileExact takes the value above a rank that is a whole number. Just below it, it takes the nearest rank.
P50, P99 = "0.5 - 1e-10", "0.99 - 1e-10"


@functools.cache
def engine() -> subprocess.Popen[bytes]:
    """It ends when this process does, since its input then closes."""
    return subprocess.Popen(["node", "-e", SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def ask(query: str, output_format: str) -> bytes:
    process = engine()
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps([query, output_format]).encode() + b"\n")
    process.stdin.flush()
    heading = process.stdout.readline().split()
    if not heading:
        engine.cache_clear()
        raise Failed(f"ClickHouse ended during {query}")
    text = process.stdout.read(int(heading[1]))
    if heading[0] != b"ok":
        raise Failed(f"ClickHouse refused {query}: {text.decode(errors='replace')[:500]}")
    return text


def clickhouse(answer: Callable[[str], Answer], *queries: str, output_format: str = "CSV") -> list[Command]:
    """Each of the queries under each of the settings."""
    if library_version("chdb"):
        ask("SELECT 1", "CSV")  # so that the engine has started before any query is timed
    forms = [f"{query} SETTINGS {each}" if each else query for query in queries for each in SETTINGS]
    return [
        Command(
            "ClickHouse",
            ["chdb", form],
            answer,
            library="chdb",
            call=functools.partial(ask, form, output_format),
            is_rival=True,
        )
        for form in forms
    ]


def lines(path: object) -> str:
    """A table with the one column `line`."""
    return f"file('{path}', LineAsString)"


def part(text: str, separator: str, number: int) -> str:
    """As DuckDB's split_part. It stops splitting at that part."""
    return f"splitByChar('{separator}', {text}, {number})[{number}]"


def over_json(query: str, path: object, schema: str) -> list[str]:
    """The query reads `{log}`. ClickHouse has two parsers of JSON, and either can be the faster. Its
    simpleJSON functions are none: they take the first text that looks like the key, at any depth."""
    parsed = f"SELECT JSONExtract(line, 'Tuple({schema})') AS event FROM {lines(path)}"
    columns = ", ".join(f"event.{name} AS {name}" for name in top_names(schema))
    tables = f"file('{path}', JSONEachRow, '{schema}')", f"(SELECT {columns} FROM ({parsed}))"
    return [query.format(log=table) for table in tables]


def top_names(schema: str) -> list[str]:
    """A type that holds several columns must have no space after its commas."""
    return [column.split()[0] for column in schema.split(", ")]
