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
from bench.figures import Figure, Timing, growth, speedup
from bench.runner import Runner, resident, run

TITLE = "Patterns"
RARE_LITERAL = "OutOfMemoryError"
SLOW_REQUESTS = "took=[0-9]{3,}ms"
REPEATED_WORD = r"(\w+)\W+\1\b"
TEN_LITERALS = "ERROR WARN DEBUG timeout refused deadlock POST DELETE Firefox /admin/".split()


def race_regex(runner: Runner, pattern: str, log: Path) -> list[Timing]:
    """ripgrep runs with and without Unicode classes, since either can be several times the faster."""
    words = "-e", pattern, log
    return runner.race(hayrake(*words), ripgrep(*words), ripgrep("--no-unicode", *words), ugrep(*words))


def rare_literal(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-e", RARE_LITERAL, inputs.log("2g")
    timings = runner.race(hayrake(*words), ripgrep(*words), ugrep(*words))
    yield speedup("A rare literal in a 2 GiB log", *timings, at_least=1.5, chart="One literal, 2 GiB log")


def everyday_regex(runner: Runner, sought: str, pattern: str) -> Iterator[Figure]:
    timings = race_regex(runner, pattern, inputs.log("2g"))
    yield speedup(f"Regex for {sought}, 2 GiB", *timings, at_least=1.5, chart="Regex, median of five")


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
    yield speedup("Ten literals, each counted, 2 GiB", *timings, at_least=5, chart="Ten counts, 2 GiB log")


def dense_matches(runner: Runner) -> Iterator[Figure]:
    for work, pattern in (("A pattern on every line", "."), ("Several matches on most lines", r"\w+=\w+")):
        yield speedup(f"{work}, 256 MiB", *race_regex(runner, pattern, inputs.log("256m")), at_least=1)


def literal_in_gzip(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-e", RARE_LITERAL, inputs.gzip_files()
    timings = runner.race(hayrake_rows(*words), ripgrep("-z", *words), ugrep("-z", "-r", *words))
    yield speedup("A literal in 32 gzip files", *timings, at_least=2.5, chart="One literal, 32 gzip files")


def small_files(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-e", "deadlock", inputs.small_files()
    timings = runner.race(hayrake_rows(*words), ripgrep("--no-ignore", *words))
    yield speedup(
        "A literal in 10,000 small files", *timings, at_least=1.3, chart="One literal, 10,000 files"
    )


def many_literals(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-f", inputs.request_ids(), inputs.log("256m")
    own = dataclasses.replace(hayrake_rows(*words), answer=lambda output: [sum(csv_totals(output))])
    expected = [sum(csv_totals(run(own)[1].stdout.decode()))]  # which the race checks against the peers
    timings = runner.race(own, ripgrep(*words), ugrep(*words), expected=expected)
    yield speedup("10,000 literals in 256 MiB", *timings)
    yield resident("Resident memory for them", own, at_most=256, expected=expected)


def totals_of(*words: object) -> Command:
    return hayrake_rows("--total", *words)


def cyrillic_words(runner: Runner) -> Iterator[Figure]:
    words = "-F", "-f", inputs.cyrillic_words(), inputs.cyrillic_log()
    caseless = dataclasses.replace(totals_of("-i", "--any", *words), question="caseless")
    timings = runner.race(caseless, totals_of("--any", *words))
    yield dataclasses.replace(growth("3,000 Cyrillic words, with -i against without", *timings), at_most=3)
    any_line = dataclasses.replace(caseless, question="", answer=lambda output: csv_totals(output)[:1])
    timings = runner.race(any_line, ripgrep("-i", *words))
    yield speedup("The lines that hold any of them, with -i", *timings)


def literals_in_small_files(runner: Runner) -> Iterator[Figure]:
    files = inputs.small_files()
    own = totals_of("-F", "-f", inputs.request_ids(20_000), files)
    fewer = totals_of("-F", "-f", inputs.request_ids(2000), *sorted(files.iterdir())[:10])
    yield growth(
        "20,000 literals in 10,000 small files, against fewer of both", *runner.race_sizes(own, fewer)
    )


def regex_scaling(runner: Runner) -> Iterator[Figure]:
    two, one = (hayrake("-j", threads, "-e", SLOW_REQUESTS, inputs.log("2g")) for threads in (2, 1))
    tenth = hayrake("-j", 2, "-e", SLOW_REQUESTS, inputs.log("205m"))
    yield speedup("A regex, 2 threads against 1", *runner.race(two, one))
    yield growth("A regex, at ten times the size", *runner.race_sizes(two, tenth))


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
        yield speedup(f"A slow regex from {source}, 2 threads against 1", *timings, at_least=1.6)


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
    literals_in_small_files,
    regex_scaling,
    slow_regex_on_a_stream,
]
