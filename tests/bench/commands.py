"""The commands that are timed, and how each one's answer is read."""

from __future__ import annotations

import csv
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.peers import library_version

Answer = list[Any]
CSV_COLUMNS_BEFORE_COUNTS = 5
DAEMON = "hayraked"  # found on PATH, as every other program is


class Failed(Exception):
    """A command failed, or gave another answer than the rest."""


def quoted(word: str) -> str:
    """For the shell. SQL is easier to read within double quotes."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def first_number(output: str) -> Answer:
    return [int(output.split()[0])]


def number_on_each_line(output: str) -> Answer:
    """For `COUNT` and `PATH:COUNT`."""
    return [int(line.rpartition(":")[2]) for line in output.splitlines()]


def sum_of_lines(output: str) -> Answer:
    return [sum(number_on_each_line(output))]


def csv_totals(output: str) -> Answer:
    return [int(count) for count in next(csv.reader(output.splitlines()[-1:]))[CSV_COLUMNS_BEFORE_COUNTS:]]


@dataclass
class Command:
    """A program and its arguments, named for the tables.

    answer   reads the counts from its output; None for a command that counts nothing
    seconds  reads its time from its output, for a tool that leaves its own set-up out
    script   the words are one line for the shell, which runs these programs
    library  it needs this one, of those that peers.py knows
    call     gives its output in place of a new process; the words then only describe it
    is_rival it matters only if it is the fastest of the rivals in its race
    question commands that ask the same one must give the same answer
    path     its PATH, in place of this process's
    """

    name: str
    words: Sequence[object]
    answer: Callable[[str], Answer] | None = None
    seconds: Callable[[str], float] | None = None
    stdin: Path | None = None
    script: Sequence[str] = ()
    library: str = ""
    call: Callable[[], bytes] | None = None
    is_rival: bool = False
    question: str = ""
    path: str = ""

    @property
    def arguments(self) -> list[str]:
        words = [str(word) for word in self.words]
        return ["sh", "-c", *words] if self.script else words

    @property
    def is_available(self) -> bool:
        if self.library:
            return library_version(self.library) is not None
        return all(shutil.which(program) for program in self.script or self.arguments[:1])

    def __str__(self) -> str:
        line = self.arguments[-1] if self.script else " ".join(map(quoted, self.arguments))
        return f"{line} < {self.stdin}" if self.stdin else line


def hayrake(*words: object) -> Command:
    """One measure, of which only the total is printed."""
    return Command("hayrake", ["hayrake", "--total", *words], first_number)


def hayrake_rows(*words: object) -> Command:
    """A row for each file, as the peers print, and any number of measures."""
    return Command("hayrake", ["hayrake", "--format", "csv", *words], csv_totals)


def wc(option: str, path: Path) -> Command:
    return Command(f"wc {option}", ["wc", option, path], first_number)


def ripgrep(*words: object) -> Command:
    return Command("ripgrep", ["rg", "-c", *words], sum_of_lines, is_rival=True)


def ugrep(*words: object) -> Command:
    return Command("ugrep", ["ugrep", "-c", "-U", *words], sum_of_lines, is_rival=True)
