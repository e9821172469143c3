"""Plain files: bytes, lines and words, cached and from the disk."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench import inputs
from bench.commands import Command, first_number, hayrake, wc
from bench.figures import Figure, growth, share_of_limit, speedup
from bench.peers import Missing
from bench.runner import Runner, resident

TITLE = "Plain files"


def memory_limit(size: int) -> Command:
    """The time that all cores would take to read `size` bytes of memory."""
    words = ["read_memory", len(os.sched_getaffinity(0))]
    return Command("memory", words, seconds=lambda rate: size / float(rate))


def disk_limit(path: Path) -> Command:
    def seconds(output: str) -> float:
        return path.stat().st_size / float(json.loads(output)["jobs"][0]["read"]["bw_bytes"])

    # Buffers in aligned huge pages make for fewer, larger transfers: 5.8 GB/s against 1.0 on a virtio disk.
    line = (
        f"GLIBC_TUNABLES=glibc.malloc.hugetlb=1 fio --name=read --filename={path} --readonly --direct=1"
        " --ioengine=io_uring --iodepth=8 --bs=1M --iomem_align=2M --output-format=json"
    )
    return Command("fio", [line], seconds=seconds, script=["fio"])


def one_byte(runner: Runner) -> Iterator[Figure]:
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        raise Missing("a CPU with AVX2")
    data = inputs.random_bytes()
    own = Command("hayrake", ["hayrake", "--raw", "--byte", 127], first_number, stdin=data)
    reference = Command("reference loop", ["reference_loop", 127], first_number, stdin=data)
    yield speedup("Bytes equal to 127 in 250 MB of random data", *runner.race(own, reference), at_least=1.4)


def lines(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    through_uring = hayrake("--io", "uring", log)
    expected = [inputs.line_count(log)]
    own, uring, peer = runner.race(hayrake(log), through_uring, wc("-l", log), expected=expected)
    yield speedup("Lines of a cached 2 GiB log", own, peer, at_least=2, chart="Lines, 2 GiB log")
    yield speedup("The same through io_uring", uring, peer, at_least=1.6)
    yield resident("Resident memory through io_uring", through_uring, at_most=64, expected=expected)
    own, limit = runner.race(hayrake(log), memory_limit(log.stat().st_size))
    yield share_of_limit("Lines of that log, against the memory's bandwidth", own, limit, at_least=80)


def appended(runner: Runner) -> Iterator[Figure]:
    log = inputs.appended_log()
    try:
        timings = runner.race(hayrake(log), wc("-l", log))
    finally:
        log.unlink()
    yield speedup("Lines of a 2 GiB log just written, 4 KiB at a time", *timings)


def uncached(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    commands = hayrake(log), wc("-l", log), hayrake("--direct", log), disk_limit(log)
    own, peer, direct, limit = runner.race(*commands, before_each=lambda: inputs.evict(log))
    yield speedup("Lines of an uncached 2 GiB log", own, peer, at_least=1)
    yield share_of_limit("The same with direct I/O, against the disk's bandwidth", direct, limit, at_least=85)


def words(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("256m")
    yield speedup("Words of a 256 MiB log", *runner.race(hayrake("--words", log), wc("-w", log)))


def start_up(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("4k")
    yield speedup("Lines of a 4 KiB log", *runner.race(hayrake(log), wc("-l", log)))


def scaling(runner: Runner) -> Iterator[Figure]:
    log, tenth = inputs.log("2g"), inputs.log("205m")
    yield speedup("Lines, 2 threads against 1", *runner.race(hayrake("-j", 2, log), hayrake("-j", 1, log)))
    yield growth("Lines, at ten times the size", *runner.race_sizes(hayrake(log), hayrake(tenth)))


CASES = [one_byte, lines, appended, uncached, words, start_up, scaling]
