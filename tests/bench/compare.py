"""Times each of the benchmark's hayrake commands beside the programs of another build, in place of the peers.
A command that the other build refuses is passed over."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from bench import setting
from bench.commands import Answer, Command, Failed
from bench.figures import Timing
from bench.groups import Case, choose
from bench.peers import Missing
from bench.runner import Runner, run

MOST_TIME = 1.05
# These keep a daemon or a store, which must be of the same build as the command. So each build runs a whole
# case in its turn, for a few rounds.
GROUPS_WITH_STATE = {"indexed", "appends", "buckets", "daemon", "counters", "fleet"}
ROUNDS_IN_A_TURN = 4


@dataclass
class ComparingRunner(Runner):
    other_path: str = ""  # a PATH that finds the other build first
    ratios: dict[str, float] = field(default_factory=dict)

    def report(self, name: str, own: Timing, other: Timing) -> None:
        self.ratios[name] = ratio = own.median / other.median
        spread = max(own.spread, other.spread)
        verdict = "slower" if ratio > MOST_TIME else ""
        print(f"{ratio:5.2f} ±{spread:4.0%} {own.median * 1000:8.1f} ms {verdict:6} {name[:110]}", flush=True)

    def race(
        self,
        *commands: Command,
        expected: Answer | None = None,
        before_each: Callable[[], None] = lambda: None,
    ) -> list[Timing]:
        """The cases' own figures are thrown away, so the timings only hold their places."""
        for own in commands:
            if "hayrake" not in (own.script or own.arguments) or str(own) in self.ratios:
                continue
            other = dataclasses.replace(own, path=self.other_path)
            try:
                run(other)
            except Failed as failure:
                print(f"passed over: {failure}", flush=True)
                continue
            self.report(str(own), *super().race(own, other, before_each=before_each))
        return [Timing(command.name, str(command), [1.0]) for command in commands]

    def take_turns(self, case: Case) -> None:
        paths = [os.environ["PATH"], self.other_path]
        timings: dict[str, list[Timing]] = defaultdict(lambda: [Timing("own", ""), Timing("other", "")])
        for side in (0, 1, 1, 0):
            with mock.patch.dict(os.environ, PATH=paths[side]):
                figures = list(case.measure(Runner(self.rounds or ROUNDS_IN_A_TURN)))
            for figure in figures:
                others = [other for other in figure.others if other.command.startswith("hayrake")]
                for number, timing in enumerate([figure.own, *others] if figure.own else []):
                    name = f"{timing.command} ({case.name})" if number else figure.work
                    timings[name][side].seconds += timing.seconds
            if not timings:
                return
        for name, (own, other) in timings.items():
            self.report(name, own, other)


def main() -> int:
    parser = setting.option_parser(__doc__)
    parser.add_argument("--other", type=Path, required=True, help="a directory with hayrake and hayraked")
    parser.add_argument("--rounds", type=int, help="runs of each command")
    parser.add_argument("only", nargs="*", help="groups and cases; by default all")
    options = parser.parse_args()
    cases, other = choose(options.only), options.other.resolve()
    if not all(os.access(other / program, os.X_OK) for program in ("hayrake", "hayraked")):
        raise SystemExit(f"OTHER must name a directory with hayrake and hayraked, and {other} is not one.")
    setting.enter(options)
    runner = ComparingRunner(options.rounds, f"{other}{os.pathsep}{os.environ['PATH']}")
    print(f"Time as a multiple of that of {other}")
    failures = 0
    for case in cases:
        try:
            if case.group in GROUPS_WITH_STATE:
                runner.take_turns(case)
            else:
                list(case.measure(runner))
        except Missing as missing:
            print(f"{case.name}: missing: {missing}", flush=True)
        except Failed as failure:
            print(f"{case.name}: FAILED: {failure}", flush=True)
            failures += 1
    slower = sum(ratio > MOST_TIME for ratio in runner.ratios.values())
    print(f"{len(runner.ratios)} commands, {slower} more than {MOST_TIME - 1:.0%} slower, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
