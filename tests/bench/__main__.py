"""Times Hayrake beside its peers and the machine's limits. A missed target is reported; only a command that
fails or a wrong answer makes the exit status 1."""

from __future__ import annotations

import sys
import time
from collections import Counter

from bench import setting, summary, tables
from bench.commands import Failed
from bench.figures import Figure
from bench.groups import Case, choose
from bench.peers import Missing
from bench.results import Results
from bench.runner import FEWEST_ROUNDS, MOST_ROUNDS, Runner


def measure(case: Case, runner: Runner) -> list[Figure]:
    try:
        return list(case.measure(runner))
    except Missing as missing:
        return [Figure(case.name, None, "", against=f"{missing} is missing", note=f"missing: {missing}")]


def run_cases(cases: list[Case], runner: Runner, results: Results) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for case in cases:
        print(f"\n[{case.group}: {case.name}]", flush=True)
        results.cases.pop(case.name, None)
        try:
            results.cases[case.name] = figures = measure(case, runner)
            print("\n".join(map(tables.as_text, figures)), flush=True)
            verdicts.update(figure.verdict for figure in figures)
        except Failed as failure:
            print(f"FAILED: {failure}", flush=True)
            verdicts["failed"] += 1
        results.save()
    return verdicts


def main() -> int:
    parser = setting.option_parser(__doc__)
    parser.add_argument(
        "--rounds",
        type=int,
        help=f"runs of each command; by default {FEWEST_ROUNDS} to {MOST_ROUNDS}, by its time",
    )
    parser.add_argument("only", nargs="*", help="groups and cases; by default all")
    options = parser.parse_args()
    cases = choose(options.only)
    setting.enter(options)

    results = Results.to_extend(setting.describe())
    for name, value in results.setting.items():
        print(f"{name + ':':<9}{value}")
    start = time.monotonic()
    verdicts = run_cases(cases, Runner(options.rounds), results)
    if any(case.group == "questions" for case in cases) and (asked := summary.of_questions(results.cases)):
        mean = summary.mean(asked)
        print(f"\n{tables.as_text(mean)}")
        verdicts[mean.verdict] += 1
    counts = ", ".join(f"{verdicts[name]} {name}" for name in ("met", "missed", "missing", "failed"))
    print(f"\n{counts}, in {(time.monotonic() - start) / 60:.1f} minutes")
    return 1 if verdicts["failed"] else 0


sys.exit(main())
