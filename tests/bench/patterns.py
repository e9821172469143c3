"""Counting the lines that match, against the faster of ripgrep and ugrep."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator
from pathlib import Path

from bench import inputs
from bench.commands import (
    Command,
    csv_totals,
    first_number,
    hayrake,
    hayrake_rows,
    number_on_each_line,
    ripgrep,
    ugrep,
)
from bench.figures import Figure, growth, speedup
from bench.peers import require
from bench.plain import race_in_memory
from bench.runner import Runner, resident, run

RARE_LITERAL = "OutOfMemoryError"
SLOW_REQUESTS = "took=[0-9]{3,}ms"
REPEATED_WORD = r"(\w+)\W+\1\b"
TEN_LITERALS = "ERROR WARN DEBUG timeout refused deadlock POST DELETE Firefox /admin/".split()


def regex_commands(pattern: str, log: Path) -> list[Command]:
    """ripgrep runs with and without Unicode classes, since either can be several times the faster."""
    words = "-e", pattern, log
    return [hayrake(*words), ripgrep(*words), ripgrep("--no-unicode", *words), ugrep(*words)]


def rare_literal(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    words = "-F", "-e", RARE_LITERAL, log
    yield race_in_memory(
        runner, "A rare literal in 2 GiB", 1.5, log, hayrake(*words), ripgrep(*words), ugrep(*words)
    )


def everyday_regex(runner: Runner, sought: str, pattern: str) -> Iterator[Figure]:
    log = inputs.log("2g")
    yield race_in_memory(runner, f"A regex for {sought} in 2 GiB", 1.5, log, *regex_commands(pattern, log))


def regex_slow(runner: Runner) -> Iterator[Figure]:
    return everyday_regex(runner, "slow requests", SLOW_REQUESTS)


def regex_status(runner: Runner) -> Iterator[Figure]:
    return everyday_regex(runner, "server errors", r'" 5\d\d ')


def regex_words(runner: Runner) -> Iterator[Figure]:
    return everyday_regex(runner, "three words in any case", "(?i)timeout|refused|deadlock")


def regex_address(runner: Runner) -> Iterator[Figure]:
    return everyday_regex(runner, "a subnet", r"10\.12\.\d+\.\d+")


def regex_sequence(runner: Runner) -> Iterator[Figure]:
    return everyday_regex(runner, "errors of one service", "ERROR billing.*Exception")


def ten_literals(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    own = hayrake_rows("-F", *(word for literal in TEN_LITERALS for word in ("-e", literal)), log)
    script = f"for word in {shlex.join(TEN_LITERALS)}; do rg -c -F $word {log}; done"
    timings = runner.race(own, Command("ripgrep in a loop", [script], number_on_each_line, script=["rg"]))
    yield speedup("Ten literals, each counted, in 2 GiB", *timings, at_least=5)


def dense_matches(runner: Runner) -> Iterator[Figure]:
    for work, pattern in (("A pattern on every line", "."), ("Several matches on most lines", r"\w+=\w+")):
        timings = runner.race(*regex_commands(pattern, inputs.log("256m")))
        yield speedup(f"{work} of 256 MiB", *timings, at_least=1)


def literal_in_gzip(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-e", RARE_LITERAL, inputs.gzip_files()
    timings = runner.race(hayrake_rows(*words), ripgrep("-z", *words), ugrep("-z", "-r", *words))
    yield speedup("A literal in 32 gzip files", *timings, at_least=2.5)


def small_files(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-e", "deadlock", inputs.small_files()
    timings = runner.race(hayrake_rows(*words), ripgrep("--no-ignore", *words))
    yield speedup("A literal in 10,000 small files", *timings, at_least=1.3)


def many_literals(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-f", inputs.request_ids(), inputs.log("256m")
    own = dataclasses.replace(hayrake_rows(*words), answer=lambda output: [sum(csv_totals(output))])
    expected = [sum(csv_totals(run(own)[1].stdout.decode()))]  # which the race checks against the peers
    timings = runner.race(own, ripgrep(*words), ugrep(*words), expected=expected)
    yield speedup("10,000 literals in 256 MiB", *timings)
    yield resident("Memory for them", own, at_most=256, expected=expected)


def totals_of(*words: object) -> Command:
    return hayrake_rows("--total", *words)


def cyrillic_words(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-f", inputs.cyrillic_words(), inputs.cyrillic_log()
    caseless = dataclasses.replace(
        totals_of("-i", "--any", *words), answer=lambda output: csv_totals(output)[:1]
    )
    exact = dataclasses.replace(totals_of("--any", *words), question="exact")
    require("rg")
    expected = first_number(run(ripgrep("-i", *words))[1].stdout.decode())
    own, other = runner.race(caseless, exact, expected=expected)
    yield growth("3,000 Cyrillic words with `-i`", own, other, "without `-i`", at_most=3)


def slow_regex_on_a_stream(runner: Runner) -> Iterator[Figure]:
    """The regex costs more than four times the decoding, so it is the counting that must use both threads."""
    log, packed = inputs.log("256m"), inputs.compressed("256m", "gz")
    peer = ripgrep("--pcre2", "--no-unicode", "-e", REPEATED_WORD, log)
    expected = first_number(run(peer)[1].stdout.decode())
    from_gzip = [hayrake("-j", threads, "-e", REPEATED_WORD, packed) for threads in (2, 1)]
    scripts = [f"cat {log} | {hayrake('-j', threads, '-e', REPEATED_WORD)}" for threads in (2, 1)]
    from_pipe = [Command("hayrake", [script], first_number, script=["cat", "hayrake"]) for script in scripts]
    for source, commands in (("gzip", from_gzip), ("a pipe", from_pipe)):
        timings = runner.race(*commands, expected=expected)
        yield speedup(f"A slow regex from {source}, on 2 threads", *timings, at_least=1.6, against="1 thread")


CASES = [
    rare_literal,
    regex_slow,
    regex_status,
    regex_words,
    regex_address,
    regex_sequence,
    ten_literals,
    dense_matches,
    literal_in_gzip,
    small_files,
    many_literals,
    cyrillic_words,
    slow_regex_on_a_stream,
]
