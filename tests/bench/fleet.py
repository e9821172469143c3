"""One grouped query to 100 daemons on loopback. They share this machine's cores, which real ones would
not."""

from __future__ import annotations

import contextlib
import json
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.commands import DAEMON, Answer, Command
from bench.figures import Figure, Timing
from bench.runner import Runner, resident
from daemon import Daemon

DAEMONS = 100
EVENTS_EACH = 10_000
CLIENTS = 20_000
QUERY = "--by", "client", "--top", "10"
MEMORY_MIB = 64


def write_logs(top: Path) -> list[Counter[str]]:
    generator = random.Random(1)
    clients = [f"10.{number % 7}.{number // 250}.{number % 250}" for number in range(CLIENTS)]
    weights = [1 / (rank + 100) for rank in range(CLIENTS)]
    counts = []
    for node in range(DAEMONS):
        chosen = generator.choices(clients, weights, k=EVENTS_EACH)
        (top / f"node{node}").mkdir(parents=True)
        (top / f"node{node}" / "log").write_text(
            "".join(f"client={client} status=200\n" for client in chosen)
        )
        counts.append(Counter(chosen))
    return counts


def expected(counts: Sequence[Counter[str]]) -> Answer:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return [len(total), *sorted(total.items(), key=lambda item: (-item[1], item[0]))[:10]]


def top_groups(output: str) -> Answer:
    result = json.loads(output)
    return [
        result["group_count"],
        *((*group["key"], group["counts"]["events"]) for group in result["groups"]),
    ]


def hayrake(name: str, *words: object) -> Command:
    return Command(name, ["hayrake", "--format", "json", *words], top_groups)


def asking(daemons: Sequence[Daemon], listing: Path) -> Command:
    listing.write_text("".join(f"{daemon.address}\n" for daemon in daemons))
    return hayrake("hayrake", "--servers-from", listing, "--no-cache", *QUERY, "log")


def merging(logs: Path, results: Path) -> Command:
    """The same work as shards, whose merge needs no daemon."""
    names = [results / f"{index}.json" for index in range(DAEMONS)]
    for index, name in enumerate(names):
        words = ["--shard", f"{index}/{DAEMONS}", "--shard-size", "16K", "--output", name, *QUERY, logs]
        subprocess.run(hayrake("shard", *words).arguments, check=True)
    return hayrake("--merge of 100 shards", "--merge", *names)


def slowest_daemon(daemons: Sequence[Daemon]) -> Timing:
    """For each round, the longest time that any daemon's log gives for its COUNT."""
    times = [map(int, re.findall(r"command=COUNT .*\bus=(\d+)", daemon.log)) for daemon in daemons]
    return Timing("slowest daemon", "its log", [max(each) / 1e6 for each in zip(*times)])


def hundred_daemons(runner: Runner) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        top = Path(name)
        counts = write_logs(top / "logs")
        roots = [top / "logs" / f"node{node}" for node in range(DAEMONS)]
        daemons = [
            stack.enter_context(Daemon(root, "-j", 1, listen=("tcp",), program=DAEMON)) for root in roots
        ]
        ask = asking(daemons, top / "all")
        own, merge = runner.race(ask, merging(top / "logs", top), expected=expected(counts))
        slowest = slowest_daemon(daemons)
        memory = [
            resident("The client's memory, 100 daemons", ask, MEMORY_MIB, expected(counts)),
            resident(
                "The client's memory, 10 daemons",
                asking(daemons[:10], top / "ten"),
                MEMORY_MIB,
                expected(counts[:10]),
            ),
        ]
    ratio = own.median / (slowest.median + merge.median)
    yield Figure(
        "Top 10 clients of 100 daemons",
        ratio,
        "x the time",
        at_most=3,
        own=own,
        others=[slowest, merge],
        against="the slowest daemon plus a merge",
    )
    cpu_seconds = statistics.median(cores * seconds for cores, seconds in zip(own.busy_cores, own.seconds))
    groups = statistics.mean(map(len, counts))
    yield Figure(
        f"The client's CPU time for each daemon, which sends {groups:,.0f} groups",
        1000 * cpu_seconds / DAEMONS,
        " ms",
    )
    yield from memory


CASES = [hundred_daemons]
