"""Counting the lines of compressed logs."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench import inputs
from bench.commands import (
    Answer,
    Command,
    first_number,
    hayrake,
    hayrake_rows,
    number_on_each_line,
    ripgrep,
    ugrep,
)
from bench.figures import Figure, growth, share_of_limit, speedup
from bench.runner import Runner, resident

TITLE = "Compressed files"
WITHIN_15_PERCENT = 1 / 1.15


def lines_of(size: str) -> Answer:
    return [inputs.line_count(inputs.log(size))]


def bare_decoder(tool: str, path: object) -> Command:
    return Command(f"{tool} -t", [tool, "-t", path])


def one_gzip(runner: Runner) -> Iterator[Figure]:
    path = inputs.compressed("256m", "gz")
    own, bare, *peers = runner.race(
        hayrake(path),
        bare_decoder("igzip", path),
        Command("igzip | wc", [f"igzip -dc {path} | wc -l"], first_number, script=["igzip", "wc"]),
        Command("rapidgzip", ["rapidgzip", "--count-lines", path], first_number),
        expected=lines_of("256m"),
    )
    yield speedup("A 256 MiB log as gzip", own, *peers, at_least=1.3, chart="Lines, one gzip file")
    yield share_of_limit("The same, against the bare decoder", own, bare)
    yield resident("Resident memory for it", hayrake(path), at_most=64, expected=lines_of("256m"))


def tenfold_gzip(runner: Runner) -> Iterator[Figure]:
    large, small = hayrake(inputs.tenfold_gzip()), hayrake(inputs.compressed("256m", "gz"))
    expected = [10 * lines for lines in lines_of("256m")]
    timings = runner.race_sizes(large, small, expected=expected)
    yield growth("gzip at ten times the size", *timings)
    yield resident("Resident memory at ten times the size", large, at_most=64, expected=expected)


def many_gzip(runner: Runner) -> Iterator[Figure]:
    files = inputs.gzip_files()
    own, one_thread, *peers = runner.race(
        hayrake_rows(files),
        hayrake_rows("-j", 1, files),
        ugrep("-z", "-r", "", files),
        ripgrep("-z", "", files),
        expected=lines_of("256m"),
    )
    yield speedup("The 256 MiB log as 32 gzip files", own, *peers, at_least=2.5, chart="Lines, 32 gzip files")
    yield speedup("The same, against 1 thread", own, one_thread)


def against_own_tool(runner: Runner, tool: str, size: str, suffix: str) -> Iterator[Figure]:
    path = inputs.compressed(size, suffix)
    timings = runner.race(hayrake(path), bare_decoder(tool, path), expected=lines_of(size))
    mebibytes = inputs.LOG_BYTES[size] // inputs.MIB
    yield speedup(f"A {mebibytes} MiB log as {tool}", *timings, at_least=WITHIN_15_PERCENT)


def zstd(runner: Runner) -> Iterator[Figure]:
    return against_own_tool(runner, "zstd", "256m", "zst")


def lz4(runner: Runner) -> Iterator[Figure]:
    return against_own_tool(runner, "lz4", "256m", "lz4")


def xz(runner: Runner) -> Iterator[Figure]:
    """Hayrake decodes with the system's liblzma, which may be much older than the peer's."""
    yield from against_own_tool(runner, "xz", "64m", "xz")
    library = Path(shutil.which("xz") or "xz").parent.parent / "lib" / "liblzma.so.5"
    if library.exists():
        link, path = Path("liblzma-of-xz.so"), inputs.compressed("64m", "xz")
        link.unlink(missing_ok=True)
        link.symlink_to(library)
        own = Command("hayrake", ["env", f"LD_PRELOAD=./{link}", *hayrake(path).words], first_number)
        timings = runner.race(own, bare_decoder("xz", path), expected=lines_of("64m"))
        yield speedup("The same, with that xz's liblzma", *timings, at_least=WITHIN_15_PERCENT)


def bzip2(runner: Runner) -> Iterator[Figure]:
    yield from against_own_tool(runner, "bzip2", "64m", "bz2")
    path = inputs.compressed("64m", "bz2")
    peer = Command("lbzip2 | wc", [f"lbzip2 -dc {path} | wc -l"], first_number, script=["lbzip2", "wc"])
    timings = runner.race(hayrake(path), peer, expected=lines_of("64m"))
    yield speedup("The same, against a decoder that uses every core", *timings, at_least=1)


def side_by_side(command: Command) -> Command:
    script = f"{command} & {command} && wait $!"
    return Command("two at once", [script], number_on_each_line, script=["hayrake"], question="twice")


def split_streams(runner: Runner) -> Iterator[Figure]:
    """Two cores of a shared host may do far less than twice the work of one. Two separate counts, in the same
    rounds, show what they give."""
    for work, size, suffix, target in (
        ("One BGZF file", "256m", "bgzf.gz", 1.6),
        ("One zstd file of 64 frames", "256m", "frames.zst", 1.7),
        ("One xz file of 16 blocks", "64m", "blocks.xz", None),
    ):
        path = inputs.compressed(size, suffix)
        alone = hayrake("-j", 1, path)
        own, one, both = runner.race(
            hayrake("-j", 2, path), alone, side_by_side(alone), expected=lines_of(size)
        )
        yield speedup(f"{work}, 2 threads against 1", own, one, at_least=target)
        gain = 2 * one.median / both.median
        yield Figure(
            "What the second core gives two separate counts of it", gain, "x", own=both, others=[one]
        )


CASES = [one_gzip, tenfold_gzip, many_gzip, zstd, lz4, xz, bzip2, split_streams]
