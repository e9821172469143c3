"""Loads a daemon of its own, over TCP and TLS on loopback and over a Unix socket, with small, large,
cancelled and malformed requests, and with TLS handshakes that stall. Every reply is checked, and afterwards
descriptors and memory must return to their level."""

from __future__ import annotations

import argparse
import resource
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from certificates import Authority
from daemon import Daemon, public_directory, wait_until
from programs import MIB, SANITIZE
from soak.visitor import Answers, Visitor, make_files

# The level is taken after this share of the time again, once caches and buffers have filled.
WARM_UP_SHARE = 0.05
# Allocated memory counts what the allocator's threads keep for reuse. Resident memory also counts the two
# workers' read buffers, most of which are first touched when a read has to wait for the disk.
ALLOCATED_SLACK_BYTES = 2 * MIB
RESIDENT_SLACK_BYTES = 16 * MIB


@dataclass
class Level:
    descriptors: int
    allocated_bytes: int
    resident_bytes: int

    def __str__(self) -> str:
        allocated, resident = self.allocated_bytes / MIB, self.resident_bytes / MIB
        return f"{self.descriptors} descriptors, {allocated:.1f} MiB allocated, {resident:.1f} MiB resident"

    def is_back_to(self, level: Level) -> bool:
        """A sanitizer holds freed memory back, and reports leaks itself when the daemon stops."""
        return self.descriptors <= level.descriptors and (
            bool(SANITIZE)
            or self.allocated_bytes <= level.allocated_bytes + ALLOCATED_SLACK_BYTES
            and self.resident_bytes <= level.resident_bytes + RESIDENT_SLACK_BYTES
        )


def level_of(daemon: Daemon) -> Level:
    return Level(
        len(daemon.descriptors()), daemon.info()["jemalloc_allocated_bytes"], daemon.resident_bytes()
    )


def load(daemon: Daemon, answers: Answers, seeds: range, seconds: float, pause: float) -> Counter[str]:
    """How often each action was done. The first failure stops every visitor, and is raised."""
    visitors = [Visitor(daemon, answers, seed) for seed in seeds]
    over = threading.Event()

    def visit(visitor: Visitor) -> Counter[str]:
        done: Counter[str] = Counter()
        try:
            while not over.wait(visitor.chance.uniform(0, 2 * pause)):
                done[visitor.act()] += 1
        finally:
            over.set()
            visitor.leave()
        return done

    with ThreadPoolExecutor(len(visitors)) as pool:
        try:
            counts = pool.map(visit, visitors)
            deadline = time.monotonic() + seconds
            while not over.wait(min(30, deadline - time.monotonic())) and time.monotonic() < deadline:
                print(f"  {deadline - time.monotonic():4.0f} s to go: {level_of(daemon)}", flush=True)
        finally:
            over.set()
    return sum(counts, Counter())


def soak(daemon: Daemon, answers: Answers, options: argparse.Namespace) -> None:
    at_start = len(daemon.descriptors())
    first, count, pause = options.seed, options.connections, options.connections / options.rate
    load(daemon, answers, range(first, first + count), options.seconds * WARM_UP_SHARE, pause)
    wait_until(lambda: len(daemon.descriptors()) <= at_start, "the warm-up's descriptors to close")
    before = level_of(daemon)
    print(f"before: {before}", flush=True)

    done = load(daemon, answers, range(first + count, first + 2 * count), options.seconds, pause)
    print(f"{done.total()} actions: " + ", ".join(f"{number} {name}" for name, number in done.most_common()))
    assert done, "no request was made"
    after = before

    def has_returned() -> bool:
        nonlocal after
        after = level_of(daemon)
        return after.is_back_to(before)

    try:
        wait_until(has_returned, "descriptors and memory to return")
    finally:
        print(f"after:  {after}; {daemon.resident_bytes('VmHWM') / MIB:.1f} MiB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--connections", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=500, help="actions a second, from all connections")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))

    print(f"{options.connections} connections for {options.seconds:g} s, seed {options.seed}", flush=True)
    with public_directory() as root, public_directory() as secrets:
        answers = make_files(root)
        authority = Authority(secrets)
        daemon = Daemon(
            root,
            "--threads",
            2,
            *authority.issue("daemon").options,
            listen=("unix", "tcp", "tls"),
            tls=authority.client_context(),
            token="soak",
            unprivileged=True,
        )
        with daemon:
            soak(daemon, answers, options)
    print("passed")


main()
