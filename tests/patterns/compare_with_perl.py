"""Compares pattern counts with Perl's, over random pattern sets, modifiers, data and cuts.

grep -P would be no judge, since it shares PCRE2 and its faults. A round follows from its seed alone, and a
comparison is one pattern's count in one file.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from perl_judge import Judge, TooSlow
from random_patterns import PatternMaker, random_contents

FILES_PER_ROUND = 8
FILLERS = 4100
MODIFIER_CHANCES = {"-F": 0.1, "-i": 0.25, "-w": 0.15, "-x": 0.1, "--raw": 0.25}
LONG_LINE_BYTES = 140_000


@dataclass
class Round:
    options: list[str]
    patterns: list[str]
    contents: list[bytes]
    fillers: list[str]  # Literals that match nothing, since very large sets have a search of their own.


def make_round(seed: int) -> Round:
    random = Random(seed)
    options = [option for option, chance in MODIFIER_CHANCES.items() if random.random() < chance]
    options += random.choices(["", "-v", "-o"], [6, 1, 3])[0].split()
    options += ["--matcher=pcre2"] if random.random() < 0.25 else []
    options += ["--any"] if random.random() < 0.3 else []
    fixed, wide = "-F" in options, random.random() < 0.25
    literal_share = 1 if fixed else random.choice([0, 0, 0, 0, 0, 0.3, 0.3, 1])

    maker = PatternMaker(random, wide)
    patterns = [
        maker.literal(fixed) if random.random() < literal_share else maker.regex()
        for _ in range(random.choices([1, 2, 3, 8, 24, 90], [10, 8, 8, 45, 28, 1])[0])
    ]
    contents = random_contents(maker, patterns, FILES_PER_ROUND)
    if literal_share == 1 and len(patterns) <= 8 and random.random() < 0.3:
        line = b"".join(contents).replace(b"\n", b" ") + b" "
        contents[0] = (line * (1 + LONG_LINE_BYTES // len(line))) + b"\n" + contents[0]
    is_filled = "--matcher=pcre2" not in options and random.random() < 0.05
    fillers = [f"#{number}~" for number in range(FILLERS if is_filled else 0)]
    return Round(options, list(dict.fromkeys(pattern.text for pattern in patterns)), contents, fillers)


def lines_of(content: bytes, options: list[str]) -> Counter[bytes]:
    if "--raw" not in options:
        content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return Counter(content.removesuffix(b"\n").split(b"\n") if content else [])


def expected_count(found: dict[bytes, int], lines: Counter[bytes], options: list[str]) -> int:
    count = sum(adds * lines[line] for line, adds in found.items())
    return lines.total() - count if "-v" in options else count


def own_counts(program: str, seed: int, case: Round, folder: Path, cpu_seconds: int) -> list[list[str]]:
    """For each file, its status and then its counts."""
    names = [str(number) for number in range(len(case.contents))]
    for name, content in zip(names, case.contents):
        (folder / name).write_bytes(content)
    limits = [f"--cpu={cpu_seconds}:{cpu_seconds + 1}", "--core=0"]
    words = [word for pattern in case.patterns for word in (b"-e", pattern.encode())]
    command: list[str | bytes] = [
        "prlimit",
        *limits,
        program,
        str(seed),
        *words,
        *case.options,
        *(f"-e{filler}" for filler in case.fillers),
        *names,
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode == -signal.SIGXCPU:
        raise TooSlow(program)
    if done.returncode != 0:
        raise RuntimeError(f"seed {seed}: {program} ended with {done.returncode}: {done.stderr!r}")
    return [line.split() for line in done.stdout.decode().splitlines()]


def compare_round(program: str, judge: Judge, seed: int, folder: Path) -> Counter[str]:
    """Prints each difference. Counts the patterns, and the comparisons by how they ended."""
    case = make_round(seed)
    rows = own_counts(program, seed, case, folder, judge.patience_seconds)
    files = [lines_of(content, case.options) for content in case.contents]
    findings = judge.find(case.patterns, case.options, list({line: 0 for lines in files for line in lines}))

    ends = Counter(patterns=len(case.patterns))
    measures = dict(zip(map(repr, case.patterns), findings, strict=True))
    if "--any" in case.options:
        measures["any"] = {line: 1 for found in findings for line in found}
    for column, (measure, found) in enumerate(measures.items(), 1):
        for name, (row, lines) in enumerate(zip(rows, files, strict=True)):
            count = expected_count(found, lines, case.options)
            if row[0] == "limit":
                ends["counts past a limit"] += 1
            elif row[0] == "ok" and int(row[column]) == count:
                ends["counts equal and above zero" if count else "counts equal at zero"] += 1
            else:
                ends["different"] += 1
                print(
                    f"seed {seed} file {name} {case.options} {measure}: {row[0]} {row[column]}, Perl {count}"
                )
    return ends


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built count_cut")
    parser.add_argument("--seed", type=int, default=time.time_ns() // 1000, help="of the first round")
    parser.add_argument("--patterns", type=int, default=1, help="run rounds until this many are compared")
    parser.add_argument(
        "--keep", type=Path, help="an existing folder in which to leave the last round's files"
    )
    # One random pattern in a few thousand backtracks for minutes, in Perl too.
    parser.add_argument("--patience", type=int, default=2, help="seconds after which a round is given up")
    arguments = parser.parse_args()

    print(f"first seed {arguments.seed}", flush=True)
    program, seed = os.path.abspath(arguments.program), arguments.seed
    ends: Counter[str] = Counter()
    with contextlib.closing(Judge(arguments.patience)) as judge:
        while ends["patterns"] < arguments.patterns:
            # A new folder each time, since some filesystems wait for the disk when a file is written over.
            with tempfile.TemporaryDirectory() as folder:
                try:
                    ends += compare_round(program, judge, seed, arguments.keep or Path(folder))
                except TooSlow as slow:
                    print(f"seed {seed} given up: too slow for {slow}")
            seed += 1
    print(f"{seed - arguments.seed} rounds: " + ", ".join(f"{count} {end}" for end, count in ends.items()))
    return 1 if ends["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
