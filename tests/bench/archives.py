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
    ripgrep,
    ugrep,
)
from bench.figures import Figure, speedup
from bench.runner import Runner, resident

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
    yield speedup("Lines of a 256 MiB log as gzip", own, *peers, at_least=1.3)
    yield speedup("The same, against the bare decoder", own, bare)
    yield resident("Memory for it", hayrake(path), at_most=64, expected=lines_of("256m"))


def tenfold_gzip(_: Runner) -> Iterator[Figure]:
    expected = [10 * lines for lines in lines_of("256m")]
    yield resident("Memory at ten times the size", hayrake(inputs.tenfold_gzip()), 64, expected)


def many_gzip(runner: Runner) -> Iterator[Figure]:
    files = inputs.gzip_files()
    own, *peers = runner.race(
        hayrake_rows(files),
        ugrep("-z", "-r", "", files),
        ripgrep("-z", "", files),
        expected=lines_of("256m"),
    )
    yield speedup("The 256 MiB log as 32 gzip files", own, *peers, at_least=2.5)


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


def split_streams(runner: Runner) -> Iterator[Figure]:
    for work, suffix, target in (
        ("One BGZF file", "bgzf.gz", 1.6),
        ("One zstd file of 64 frames", "frames.zst", 1.7),
    ):
        path = inputs.compressed("256m", suffix)
        timings = runner.race(hayrake("-j", 2, path), hayrake("-j", 1, path), expected=lines_of("256m"))
        yield speedup(f"{work}, on 2 threads", *timings, at_least=target, against="1 thread")


CASES = [one_gzip, tenfold_gzip, many_gzip, zstd, lz4, xz, bzip2, split_streams]
