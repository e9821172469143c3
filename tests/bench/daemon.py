"""The daemon: the rate of requests with and without TLS, fairness, and remembered results."""

from __future__ import annotations

import contextlib
import csv
import select
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import inputs
from bench.commands import DAEMON, Command, hayrake, ugrep, Failed
from bench.figures import Figure, Timing, speedup
from bench.patterns import RARE_LITERAL
from bench.peers import require
from bench.runner import Runner
from certificates import Authority
from daemon import Connection, Daemon, as_result, public_directory, wait_until

REQUESTS = 40_000
SCANS = 8
SECONDS_BETWEEN_PROBES = 0.01


def serve() -> Daemon:
    return Daemon(Path.cwd(), listen=("unix", "tcp"), program=DAEMON)


def check(reply: Any, lines: int) -> None:
    result = as_result(reply)
    if not result["complete"] or result["total"] != {"lines": lines}:
        raise Failed(f"the daemon answered {result}, not {lines} lines")


def timed_count(client: Connection, path: Path, lines: int) -> float:
    start = time.perf_counter()
    reply = client.call("COUNT", "--no-cache", path)
    seconds = time.perf_counter() - start
    check(reply, lines)
    return seconds


def seconds_for_requests(output: str) -> float:
    return REQUESTS / float(list(csv.DictReader(output.splitlines()))[-1]["rps"])


def redis_benchmark(daemon: Daemon, *request: object) -> Command:
    """Its default load: 50 connections, each with one request at a time."""
    words = ["redis-benchmark", "-p", daemon.port, "-n", REQUESTS, "--csv", *request]
    return Command(str(request[0]), words, seconds=seconds_for_requests)


def check_all_counted(daemon: Daemon, path: Path, requests: int) -> None:
    """redis-benchmark reads no reply, so the daemon's own figures must show that every one was counted."""
    info = daemon.info()
    if info["files_ok"] < requests or info["counted_bytes"] != info["files_ok"] * path.stat().st_size:
        raise Failed(f"{requests} requests left the daemon with {info}")
    check(daemon.call("COUNT", "--no-cache", path), inputs.line_count(path))


def request_rate(runner: Runner) -> Iterator[Figure]:
    require("redis-benchmark")
    path = inputs.log("4k")
    with serve() as daemon:
        count, ping = runner.race(
            redis_benchmark(daemon, "COUNT", "--no-cache", path), redis_benchmark(daemon, "PING")
        )
        check_all_counted(daemon, path, REQUESTS * len(count.seconds))
    target = min(20_000, REQUESTS / ping.median / 2)
    yield Figure(
        "Requests to a daemon, each for a 4 KiB file",
        REQUESTS / count.median,
        "/s",
        at_least=round(target),
        own=count,
    )


def tls_rate(runner: Runner) -> Iterator[Figure]:
    """The 50 handshakes are part of the time, but small beside the requests on the open connections."""
    require("redis-benchmark")
    path = inputs.log("4k")
    with public_directory() as secrets:
        authority = Authority(secrets)
        options = authority.issue("daemon").options
        with Daemon(
            Path.cwd(), *options, listen=("tls", "tcp"), tls=authority.client_context(), program=DAEMON
        ) as daemon:

            def load(name: str, address: str, *flags: object) -> Command:
                port = address.rpartition(":")[2]
                words = [
                    "redis-benchmark",
                    "-p",
                    port,
                    *flags,
                    "-n",
                    REQUESTS,
                    "--csv",
                    "COUNT",
                    "--no-cache",
                    path,
                ]
                return Command(name, words, seconds=seconds_for_requests)

            secure, plain = runner.race(
                load("TLS", daemon.addresses[0], "--tls", "--cacert", authority.certificate),
                load("plain TCP", daemon.addresses[1]),
            )
            check_all_counted(daemon, path, REQUESTS * (len(secure.seconds) + len(plain.seconds)))
    share = 100 * statistics.median(other / own for own, other in zip(secure.seconds, plain.seconds))
    yield Figure(
        "The same over TLS",
        share,
        "% of the rate",
        at_least=60,
        own=secure,
        others=[plain],
    )


def waits_during_scans(daemon: Daemon, large: Path, large_lines: int, small: Path) -> list[float]:
    """The times of small requests, from when the scans are sent until the first of them ends."""
    waits, small_lines = [], inputs.line_count(small)
    with contextlib.ExitStack() as stack:
        prober, *scanners = (stack.enter_context(daemon.connect()) for _ in range(1 + SCANS))
        for scanner in scanners:
            scanner.send("COUNT", "--no-cache", large)
        while not select.select([scanner.socket for scanner in scanners], [], [], SECONDS_BETWEEN_PROBES)[0]:
            waits.append(timed_count(prober, small, small_lines))
        for scanner in scanners:
            check(scanner.read(), large_lines)
    return waits


def fairness(runner: Runner) -> Iterator[Figure]:
    large, small = inputs.compressed("256m", "gz"), inputs.log("4k")
    lines = inputs.line_count(inputs.log("256m"))
    alone = Timing("one scan", f"COUNT --no-cache {large}")
    waits = Timing("small request", f"COUNT --no-cache {small}")
    with serve() as daemon, daemon.connect() as client:
        for _ in range(runner.rounds or 3):
            alone.seconds.append(timed_count(client, large, lines))
            waits.seconds += waits_during_scans(daemon, large, lines, small)
    yield Figure(
        "A small request's wait during 8 gzip scans, 99th percentile",
        100 * statistics.quantiles(waits.seconds, n=100, method="inclusive")[-1] / alone.median,
        "% of a scan",
        at_most=10,
        own=waits,
        others=[alone],
        note=f"the longest of {len(waits.seconds)} waits was {max(waits.seconds) * 1000:.1f} ms",
    )


def repeated_query(runner: Runner) -> Iterator[Figure]:
    files = inputs.gzip_files()
    words = "-F", "-e", RARE_LITERAL, files.resolve()
    with serve() as daemon:
        # Files that were made a moment ago are not remembered yet.
        wait_until(lambda: len(daemon.count(*words)["files"]) <= int(daemon.info()["cache_hits"]))
        own, peer = runner.race(hayrake("--server", daemon.tcp_address, *words), ugrep("-z", "-r", *words))
    yield speedup("A repeated query over 32 gzip files", own, peer, at_least=100)


CASES = [request_rate, tls_rate, fairness, repeated_query]
