"""Compares pattern counts with GNU grep's, over random pattern sets, modifiers, data and cuts.

A round follows from its seed alone, and a comparison is one pattern's count in one file.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from random_patterns import PatternMaker, escaped, random_contents

FILES_PER_ROUND = 40
MODIFIER_CHANCES = {"-F": 0.15, "-i": 0.25, "-w": 0.15, "-x": 0.1, "--raw": 0.25}
LONG_LINE_BYTES = 200_000
# One random pattern in many thousands backtracks for minutes, in grep too. Its round is given up.
MAX_CPU_SECONDS = 5


@dataclass
class Round:
    options: list[str]
    patterns: list[str]
    contents: list[bytes]


def make_round(seed: int) -> Round:
    random = Random(seed)
    options = [option for option, chance in MODIFIER_CHANCES.items() if random.random() < chance]
    options += random.choices(["", "-v", "-o"], [6, 1, 3])[0].split()
    options += ["--matcher=pcre2"] if random.random() < 0.1 else []
    fixed, wide = "-F" in options, random.random() < 0.15
    literal_share = 1 if fixed else random.choice([0, 0, 0.3, 1])

    maker = PatternMaker(random, wide)
    patterns = [
        maker.literal(fixed) if random.random() < literal_share else maker.regex()
        for _ in range(random.choices([1, 2, 3, 8, 24, 90], [30, 20, 20, 15, 14, 1])[0])
    ]
    contents = random_contents(maker, patterns, FILES_PER_ROUND, valid=wide)
    if literal_share == 1:
        line = b"".join(contents).replace(b"\n", b" ") + b" "
        contents[0] = (line * (1 + LONG_LINE_BYTES // len(line))) + b"\n" + contents[0]
    return Round(options, list(dict.fromkeys(pattern.text for pattern in patterns)), contents)


class TooSlow(Exception):
    pass


def run(command: list[str | bytes], folder: Path, locale: str = "C") -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(
        ["prlimit", f"--cpu={MAX_CPU_SECONDS}:{MAX_CPU_SECONDS + 1}", "--core=0", *command],
        cwd=folder,
        env={**os.environ, "LC_ALL": locale},
        capture_output=True,
    )
    if done.returncode == -signal.SIGXCPU:
        raise TooSlow(command[0])
    return done


def as_grep_must_see(content: bytes, options: list[str]) -> bytes:
    return content if "--raw" in options else content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def grep_counts(pattern: str, options: list[str], folder: Path, names: list[str]) -> list[int] | None:
    """None if grep could not count: it has limits on backtracking too."""
    flags = [option for option in options if option in ("-i", "-w", "-x", "-v", "-o")]
    if "-F" in options and pattern.isascii():
        flags.append("-F")
    else:
        flags.append("-P")
        pattern = escaped(pattern) if "-F" in options else pattern
        if not pattern.isascii():  # With PCRE2 10.42, grep lets these match only ASCII unless in brackets.
            pattern = re.sub(r"\\[DSW]", r"[\g<0>]", pattern)
    if "-x" in flags and "-w" in flags:
        flags.remove("-w")  # It adds nothing, but makes grep -F -o print the newline too.
    done = run(
        ["grep", "-a", "-H", *flags, *([] if "-o" in flags else ["-c"]), "-e", pattern.encode(), *names],
        folder,
        "C" if pattern.isascii() else "C.UTF-8",
    )
    if done.returncode not in (0, 1):
        if b"exceeded" not in done.stderr and b"exhausted" not in done.stderr:
            raise RuntimeError(f"grep failed on {pattern!r}: {done.stderr!r}")
        return None
    rows = [line.partition(b":") for line in done.stdout.split(b"\n")[:-1]]
    if rows and "-o" not in flags:  # grep -c prints nothing if it sees that no line can match.
        return [int(count) for _, _, count in rows]
    matches = Counter(name for name, _, _ in rows)
    return [matches[name.encode()] for name in names]


def compare_round(program: str, seed: int, folder: Path) -> Counter[str]:
    """Prints each difference. Counts the comparisons by how they ended."""
    case = make_round(seed)
    names = [str(number) for number in range(len(case.contents))]
    for name, content in zip(names, case.contents):
        (folder / name).write_bytes(content)
        (folder / f"{name}.grep").write_bytes(as_grep_must_see(content, case.options))
    words = [word for pattern in case.patterns for word in (b"-e", pattern.encode())]
    command: list[str | bytes] = [program, str(seed), *case.options, *words, *names]
    done = run(command, folder)
    if done.returncode != 0:
        raise RuntimeError(f"seed {seed}: {program} ended with {done.returncode}: {done.stderr!r}")
    rows = [line.split() for line in done.stdout.decode().splitlines()]

    ends: Counter[str] = Counter()
    for column, pattern in enumerate(case.patterns, 1):
        expected = grep_counts(pattern, case.options, folder, [f"{name}.grep" for name in names])
        if expected is None:
            ends["past a limit"] += len(names)
            continue
        for name, row, count in zip(names, rows, expected, strict=True):
            if row[0] == "limit":
                ends["past a limit"] += 1
            elif row[0] == "ok" and int(row[column]) == count:
                ends["equal and above zero" if count else "equal at zero"] += 1
            else:
                ends["different"] += 1
                where = f"seed {seed} file {name} {case.options} {pattern!r}"
                print(f"{where}: {row[0]} {row[column]}, grep {count}")
    return ends


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built count_cut")
    parser.add_argument("--seed", type=int, default=time.time_ns() // 1000, help="of the first round")
    parser.add_argument("--comparisons", type=int, default=1, help="run rounds until this many are made")
    parser.add_argument(
        "--keep", type=Path, help="an existing folder in which to leave the last round's files"
    )
    arguments = parser.parse_args()

    print(f"first seed {arguments.seed}", flush=True)
    program, seed = os.path.abspath(arguments.program), arguments.seed
    ends: Counter[str] = Counter()
    while ends.total() - ends["past a limit"] < arguments.comparisons:
        # A new folder each time, since some filesystems wait for the disk when a file is written over.
        with tempfile.TemporaryDirectory() as folder:
            try:
                ends += compare_round(program, seed, arguments.keep or Path(folder))
            except TooSlow as slow:
                print(f"seed {seed} given up: too slow for {slow}")
        seed += 1
    print(
        f"{seed - arguments.seed} rounds: "
        + ", ".join(f"{count} {end}" for end, count in sorted(ends.items()))
    )
    return 1 if ends["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
