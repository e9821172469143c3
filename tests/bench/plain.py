"""Plain files: bytes, lines and words, cached and from the disk."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench import inputs
from bench.commands import Command, first_number, hayrake, wc
from bench.figures import Figure, bounded_speedup, speedup
from bench.peers import Missing
from bench.runner import Runner, resident


# A count of a cached file cannot reach all of the memory's bandwidth. read_memory reads pages that are
# already mapped, while Hayrake must map and unmap the file's, which is a quarter of its CPU time on Zen 5.
LEAST_MEMORY_SHARE = 80
LEAST_DISK_SHARE = 85


def memory_limit(path: Path) -> Command:
    """The time that all cores would take to read as many bytes of memory."""
    words = ["read_memory", len(os.sched_getaffinity(0))]
    return Command("memory's bandwidth", words, seconds=lambda rate: path.stat().st_size / float(rate))


def disk_limit(path: Path) -> Command:
    def seconds(output: str) -> float:
        return path.stat().st_size / float(json.loads(output)["jobs"][0]["read"]["bw_bytes"])

    # Buffers in aligned huge pages make for fewer, larger transfers: 5.8 GB/s against 1.0 on a virtio disk.
    line = (
        f"GLIBC_TUNABLES=glibc.malloc.hugetlb=1 fio --name=read --filename={path} --readonly --direct=1"
        " --ioengine=io_uring --iodepth=8 --bs=1M --iomem_align=2M --output-format=json"
    )
    return Command("the disk's bandwidth", [line], seconds=seconds, script=["fio"])


def race_in_memory(
    runner: Runner, work: str, at_least: float, path: Path, own: Command, *peers: Command
) -> Figure:
    """For work that reads all of a cached file and does little else."""
    timings = runner.race(own, memory_limit(path), *peers)
    return bounded_speedup(work, *timings, at_least=at_least, least_share=LEAST_MEMORY_SHARE)


def one_byte(runner: Runner) -> Iterator[Figure]:
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        raise Missing("a CPU with AVX2")
    data = inputs.random_bytes()
    own = Command("hayrake", ["hayrake", "--raw", "--byte", 127], first_number, stdin=data)
    reference = Command("a plain AVX2 loop", ["reference_loop", 127], first_number, stdin=data)
    yield race_in_memory(runner, "One byte value in 250 MB", 1.4, data, own, reference)


def lines(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    through_uring = hayrake("--io", "uring", log)
    expected = [inputs.line_count(log)]
    commands = hayrake(log), through_uring, memory_limit(log), wc("-l", log)
    own, uring, *others = runner.race(*commands, expected=expected)
    for work, timing, at_least in (
        ("Lines of a 2 GiB log", own, 2),
        ("The same through io_uring", uring, 1.6),
    ):
        yield bounded_speedup(work, timing, *others, at_least=at_least, least_share=LEAST_MEMORY_SHARE)
    yield resident("Memory for it", through_uring, at_most=64, expected=expected)


def uncached(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("2g")
    commands = hayrake(log), wc("-l", log), hayrake("--direct", log), disk_limit(log)
    own, peer, direct, limit = runner.race(*commands, before_each=lambda: inputs.evict(log))
    yield speedup("Lines of an uncached 2 GiB log", own, peer, at_least=1)
    yield bounded_speedup(
        "The same with `--direct`", direct, limit, peer, at_least=None, least_share=LEAST_DISK_SHARE
    )


def words(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("256m")
    yield speedup("Words of a 256 MiB log", *runner.race(hayrake("--words", log), wc("-w", log)))


def start_up(runner: Runner) -> Iterator[Figure]:
    log = inputs.log("4k")
    yield speedup("Lines of a 4 KiB log", *runner.race(hayrake(log), wc("-l", log)))


CASES = [one_byte, lines, uncached, words, start_up]
