"""Printing events: the latest beside a count by time, and all the chosen ones beside ripgrep."""

from __future__ import annotations

import dataclasses
import shlex
import subprocess
from collections.abc import Iterator

from bench import event_inputs, indexed
from bench.commands import Command
from bench.fields import hayrake
from bench.figures import Figure, speedup
from bench.runner import Runner


def latest(runner: Runner) -> Iterator[Figure]:
    """The log is in order, so its latest events are its last lines."""

    def last(*words: object) -> Command:
        return Command("hayrake", ["hayrake", "--last", 100, *words, path], str.splitlines)

    path = event_inputs.access_day()
    lines = subprocess.check_output(["tail", "-n", "100", path], text=True).splitlines()
    hourly = dataclasses.replace(hayrake("--every", "1h", path), question="hourly")
    commands = [last(), last("--sorted"), last("--state", indexed.STATE), hourly]
    with indexed.after_first_scan(path) as restore:
        plain, trusting, with_index, whole = runner.race(*commands, expected=lines, before_each=restore)
    for work, timing, at_least in (
        ("`--last 100` of a 2 GiB day", plain, 1),
        ("The same with `--sorted`", trusting, 20),
        ("The same with an index", with_index, 20),
    ):
        yield speedup(work, timing, whole, at_least=at_least, against="`--every 1h`")


def summed(name: str, *words: object) -> Command:
    """`cksum` takes the lines, since it reads them faster than the runner can."""
    line = shlex.join(map(str, words))
    return Command(name, [f"{line} | cksum"], str.split, script=[str(words[0]), "cksum"])


def show_all(runner: Runner) -> Iterator[Figure]:
    path = event_inputs.events("access")
    for work, choice, pattern in (
        ("`--show all` of the 1% of an access log that holds a text", ("-e", '" 500 '), '" 500 '),
        ("The same events, chosen by their status", ("--where", "status=500"), '" 500 '),
        ("All of its events", (), ""),
    ):
        own = summed("hayrake", "hayrake", "--show", "all", *choice, path)
        yield speedup(work, *runner.race(own, summed("ripgrep", "rg", "-e", pattern, path)), at_least=1)


CASES = [latest, show_all]
