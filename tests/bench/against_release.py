"""Times each of the benchmark's hayrake commands beside the last release, in place of the peers. A command
that the release does not understand is passed over."""

from __future__ import annotations

import dataclasses
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench import archives, fields, inputs, patterns, plain, setting, times
from bench.commands import Answer, Command
from bench.daemon import check_all_counted, redis_benchmark, serve
from bench.figures import Timing
from bench.runner import Failed, Runner, run
from daemon import Daemon
from released import COMMIT, released_build

MOST_TIME = 1.05


@dataclass
class ReleaseRunner(Runner):
    release: Path = Path()
    ratios: dict[str, float] = field(default_factory=dict)

    def as_released(self, own: Command) -> Command | None:
        if "hayrake" in own.script:
            words: list[object] = [f"PATH={shlex.quote(str(self.release))}:$PATH; {own.words[0]}"]
        elif own.words[0] == "hayrake":
            words = [self.release / "hayrake", *own.words[1:]]
        else:
            return None
        old = dataclasses.replace(own, name=COMMIT, words=words)
        try:
            run(old)
        except Failed:
            return None
        return old

    def compare(self, own: Command, old: Command, before_each: Callable[[], None] = lambda: None) -> None:
        now, then = super().race(own, old, before_each=before_each)
        self.ratios[str(own)] = ratio = now.median / then.median
        spread = max(now.spread, then.spread)
        verdict = "slower" if ratio > MOST_TIME else ""
        print(
            f"{ratio:5.2f} ±{spread:4.0%} {now.median * 1000:8.1f} ms {verdict:6} {str(own)[:90]}", flush=True
        )

    def race(
        self,
        *commands: Command,
        expected: Answer | None = None,
        before_each: Callable[[], None] = lambda: None,
    ) -> list[Timing]:
        """The cases' own figures are thrown away, so the timings only hold their places."""
        for own in commands:
            if str(own) not in self.ratios and (old := self.as_released(own)):
                self.compare(own, old, before_each)
        return [Timing(command.name, str(command), [1.0]) for command in commands]


def compare_daemons(runner: ReleaseRunner) -> None:
    path = inputs.log("4k")
    program = str(runner.release / "hayraked")
    with serve() as now, Daemon(Path.cwd(), listen=("unix", "tcp"), program=program) as then:
        own, old = (redis_benchmark(each, "COUNT", "--no-cache", path) for each in (now, then))
        runner.compare(own, old)
        for daemon in (now, then):
            check_all_counted(daemon, path, 1)


def main() -> int:
    parser = setting.option_parser(__doc__)
    parser.add_argument("--rounds", type=int, help="runs of each command")
    parser.add_argument("only", nargs="*", help="cases; by default all that the release has")
    options = parser.parse_args()
    release = released_build()
    if not release:
        raise SystemExit(f"Commit {COMMIT} is not in the history here.")
    setting.enter(options)
    runner = ReleaseRunner(options.rounds, release)
    print(f"Time as a multiple of commit {COMMIT}'s")
    for case in (*plain.CASES, *archives.CASES, *patterns.CASES, *fields.CASES, *times.CASES):
        if not options.only or case.__name__ in options.only:
            list(case(runner))
    if not options.only or "request_rate" in options.only:
        compare_daemons(runner)
    slower = sum(ratio > MOST_TIME for ratio in runner.ratios.values())
    print(f"{len(runner.ratios)} commands, {slower} more than {MOST_TIME - 1:.0%} slower")
    return 0


if __name__ == "__main__":
    sys.exit(main())
