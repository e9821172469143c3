"""Runs commands in turn, times them, and checks that their answers agree."""

from __future__ import annotations

import dataclasses
import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.commands import Answer, Command, Failed
from bench.figures import Figure, Timing
from bench.peers import require

# A race always has the fewest rounds. It goes on to each higher number while the seconds for that last.
FEWEST_ROUNDS = 5
USUAL_ROUNDS, SECONDS_FOR_USUAL = 15, 10
MOST_ROUNDS, SECONDS_FOR_MOST = 41, 3
# After the heats, a rival leaves the race if its best time is this many times that of the best rival.
HEATS = 2
OUT_OF_REACH = 1.2


def run(command: Command) -> tuple[float, subprocess.CompletedProcess[bytes]]:
    """Output goes to a pipe, since some tools stop at the first match when it goes to /dev/null."""
    env = {**os.environ, "PATH": command.path or os.environ["PATH"]}
    with open(command.stdin or os.devnull, "rb") as stdin:
        start = time.perf_counter()
        done = subprocess.run(command.arguments, stdin=stdin, capture_output=True, env=env)
        seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise Failed(
            f"{command} exited with {done.returncode}: {done.stderr.decode(errors='replace')[-500:]}"
        )
    return seconds, done


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_once(command: Command, timing: Timing) -> bytes:
    if command.call:
        start = time.perf_counter()
        output = command.call()
        timing.seconds.append(time.perf_counter() - start)
        return output
    cpu_before = children_cpu_seconds()
    seconds, done = run(command)
    timing.seconds.append(command.seconds(done.stdout.decode()) if command.seconds else seconds)
    timing.busy_cores.append((children_cpu_seconds() - cpu_before) / seconds)
    return done.stdout


def check(command: Command, output: bytes, expected: Answer | None) -> Answer | None:
    """The answer that later commands must give."""
    if not command.answer:
        return expected
    answer = command.answer(output.decode())
    if expected is not None and answer != expected:
        raise Failed(f"{command} answered {answer!s:.500}, not {expected!s:.500}")
    return answer


def still_in_reach(entries: list[tuple[Command, Timing]]) -> list[tuple[Command, Timing]]:
    best = min((min(timing.seconds) for command, timing in entries if command.is_rival), default=0)
    return [
        (command, timing)
        for command, timing in entries
        if not command.is_rival or min(timing.seconds) <= OUT_OF_REACH * best
    ]


@dataclass
class Runner:
    """`rounds` fixes the number of rounds. Without it, short commands get more rounds than long ones."""

    rounds: int | None = None

    def race(
        self,
        *commands: Command,
        expected: Answer | None = None,
        before_each: Callable[[], None] = lambda: None,
    ) -> list[Timing]:
        """A timing for each command. Every run must give `expected`, or else what the first one gave."""
        timings = [Timing(command.name, str(command)) for command in commands]
        entries = [entry for entry in zip(commands, timings) if entry[0].is_available]
        answers = {"": expected}
        start, rounds = time.monotonic(), 0
        while self.wants_more(rounds, time.monotonic() - start):
            for command, timing in entries:
                before_each()
                output = time_once(command, timing)
                answers[command.question] = check(command, output, answers.get(command.question))
            entries.reverse()  # so that no command always follows the same one
            rounds += 1
            if rounds == HEATS:
                entries = still_in_reach(entries)
        return timings

    def race_sizes(self, large: Command, small: Command, expected: Answer | None = None) -> list[Timing]:
        """`expected` is the answer for the large input."""
        return self.race(large, dataclasses.replace(small, question="small"), expected=expected)

    def wants_more(self, rounds: int, seconds: float) -> bool:
        if self.rounds:
            return rounds < self.rounds
        return (
            rounds < FEWEST_ROUNDS
            or (rounds < USUAL_ROUNDS and seconds < SECONDS_FOR_USUAL)
            or (rounds < MOST_ROUNDS and seconds < SECONDS_FOR_MOST)
        )


def resident(work: str, command: Command, at_most: float | None, expected: Answer) -> Figure:
    """Peak resident memory in MiB. A child of this process would inherit its peak, so GNU time runs it."""
    require("time")
    _, done = run(dataclasses.replace(command, words=["time", "-f", "%M", *command.words]))
    check(command, done.stdout, expected)
    mebibytes = int(done.stderr.split()[-1]) / 1024
    return Figure(work, mebibytes, " MiB", at_most=at_most, note=str(command))
