"""Three short reports on the kernels: hot instructions, port pressure and cache misses.

What they should show: memory bounds a plain count, and arithmetic does not. Most samples wait for the first
load of a cache line, or map and unmap pages. That is why the kernels read four distant parts of a buffer in
turn, which keeps more loads in flight than one stream does. All measures take turns on one block before the
next is touched, so a real cache fetches each line once, and only a cache smaller than the block fetches it
for each."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path

from bench import inputs, ports, setting
from bench.peers import Missing, require
from bench.setting import output_of

CACHE_LINE_BYTES = 64
SEVERAL_MEASURES = "--lines --words --byte 32 --byte 61"
CACHES = {"this CPU": "", "tiny": "--D1=4096,4,64 --LL=16384,8,64"}
HOT_PERCENT = 2


def show_hot_code(scratch: Path, query: str) -> None:
    samples = scratch / "perf.data"
    command = f"hayrake {query} {inputs.log('2g')}"
    output_of("perf", "record", "-e", "cpu-clock", "-F", 10_000, "-N", "-o", samples, "--", *command.split())
    report = output_of("perf", "report", "-i", samples, "--stdio", "-q", "--sort", "dso,symbol")
    symbols = re.findall(r"([\d.]+)% +(\S+) +\[.\] (\S+)", report)
    print(f"\n{command}")
    for percent, program, symbol in symbols:
        if float(percent) >= HOT_PERCENT:
            print(f"  {float(percent):5.1f}%  {symbol}  ({program})")

    hottest = next(symbol for _, program, symbol in symbols if program == "hayrake")
    listing = output_of("perf", "annotate", "-i", samples, "--stdio", "--no-source", "-s", hottest)
    print(f"  In {hottest}, where a sample lands just after the instruction that waited:")
    for percent, address, instruction in re.findall(
        r"^ *([\d.]+) *: +([0-9a-f]+): +(.*)", listing, re.MULTILINE
    ):
        if float(percent) >= HOT_PERCENT:
            print(f"    {float(percent):5.1f}%  {address}: {instruction}")


def hot_instructions(scratch: Path) -> None:
    require("perf", "objdump")
    for query in ("--io mmap", "--io uring", "-F -e OutOfMemoryError"):
        show_hot_code(scratch, query)


def read_misses(scratch: Path, cache: str, measures: str, path: Path) -> tuple[int, int]:
    """In the first level and the last. The file is mapped, since cachegrind cannot see a read's copy."""
    counts = scratch / "cachegrind.out"
    valgrind = f"valgrind --tool=cachegrind --cache-sim=yes {cache}".split()
    output_of(
        *valgrind, f"--cachegrind-out-file={counts}", "hayrake", "-j1", "--io=mmap", *measures.split(), path
    )
    lines = dict(re.findall(r"^(events|summary): (.*)", counts.read_text(), re.MULTILINE))
    events = dict(zip(lines["events"].split(), map(int, lines["summary"].split())))
    return events["D1mr"], events["DLmr"]


def cache_misses(scratch: Path) -> None:
    require("valgrind")
    path = inputs.log("64m")
    cache_lines = path.stat().st_size / CACHE_LINE_BYTES
    print("\nRead misses for each cache line of the input; 1.00 means that it was fetched once.")
    print("Less means that windows of the file were mapped at one address, which cachegrind takes for a hit.")
    print(f"  {'cache':<10}{'measures':<40}{'first level':>12}{'last level':>12}")
    for name, cache in CACHES.items():
        for measures in ("--lines", SEVERAL_MEASURES):
            first, last = read_misses(scratch, cache, measures, path)
            print(f"  {name:<10}{measures:<40}{first / cache_lines:>12.2f}{last / cache_lines:>12.2f}")


def main() -> None:
    parser = setting.option_parser(__doc__)
    parser.add_argument("only", nargs="*", help="hot, ports or cache; by default all")
    options = parser.parse_args()
    objects = options.build.resolve() / "obj" / "kernels"
    reports = {
        "hot": ("Hot instructions (perf)", hot_instructions),
        "ports": ("Port pressure (llvm-mca)", lambda _: ports.report(objects)),
        "cache": ("Cache misses (cachegrind)", cache_misses),
    }
    if not set(options.only) <= reports.keys():
        parser.error(f"the reports are {', '.join(reports)}")
    setting.enter(options)
    for name in options.only or reports:
        title, report = reports[name]
        print(f"\n== {title}", flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                report(Path(scratch))
        except Missing as missing:
            print(f"missing: {missing}")
        except subprocess.CalledProcessError as failure:
            raise SystemExit(f"{failure}\n{failure.stderr}")


if __name__ == "__main__":
    main()
