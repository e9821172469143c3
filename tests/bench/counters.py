"""Standing queries: their first count, and what they cost while nothing happens and while a log grows."""

from __future__ import annotations

import contextlib
import ctypes
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import event_inputs
from bench.commands import DAEMON, Failed
from bench.fields import hayrake
from bench.figures import Figure, Timing, speedup
from bench.runner import Runner, check, time_once
from daemon import public_directory, wait_until
from standing import Standing

WITHIN_20_PERCENT = 1 / 1.2
IDLE_FILES = 1000
IDLE_SECONDS = 30
IDLE_QUERIES = [
    "--lines",
    "--bytes",
    "-e GET",
    "-i -e 'bot|spider'",
    "--by status",
    "--by method --by status",
    "--by _level",
    "--sum bytes",
    "--where status=404",
    "--where 'status>=500' --by path",
]
WRITES = 100
SECONDS_BETWEEN_WRITES = 0.1
SECONDS_BETWEEN_SCRAPES = 1
# It picks out the status alone, which is the least that mtail could do.
MTAIL_PROGRAM = 'counter requests by status\n/" (?P<status>\\d{3}) / {\n  requests[$status]++\n}\n'


def cpu_seconds(pid: int) -> float:
    """Of all its threads, and more exactly than /proc tells."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise Failed(f"process {pid} has ended")
    return time.clock_gettime(clock.value)


def access_lines(size: int) -> list[bytes]:
    with open(event_inputs.events("access", "64m"), "rb") as log:
        return log.readlines(size)


def time_first_count(path: Path, timing: Timing) -> list[list[object]]:
    """From the daemon's launch until it has saved the counters. Scrapes meanwhile would slow it."""
    with public_directory() as state:
        start = time.perf_counter()
        with Standing(
            Path.cwd(), f"requests: --by status {path}", "--state", state, program=DAEMON
        ) as daemon:
            wait_until((state / "query-requests.counters").exists, "the first count")
            timing.seconds.append(time.perf_counter() - start)
            counters = daemon.caught_up().by("status")
    return sorted([status, int(count)] for status, count in counters.items())


def race_first_count(runner: Runner, work: str, path: Path) -> Figure:
    command = hayrake("--by", "status", path)
    own = Timing("hayraked", f"hayraked --queries FILE --state DIR, with: requests: --by status {path}")
    other = Timing(command.name, str(command))
    start = time.monotonic()
    while runner.wants_more(len(own.seconds), time.monotonic() - start):
        check(command, time_once(command, other), time_first_count(path, own))
    return speedup(
        f"A standing query's first count of {work}",
        own,
        other,
        at_least=WITHIN_20_PERCENT,
        against="the command",
    )


def first_count(runner: Runner) -> Iterator[Figure]:
    yield race_first_count(runner, "a 2 GiB log", event_inputs.access_day())
    yield race_first_count(runner, "that log as 1,000 files", event_inputs.access_day_files(1000, False))
    yield race_first_count(runner, "that log as 32 gzip files", event_inputs.access_day_files(32, True))
    yield race_first_count(runner, "that log as one gzip file", event_inputs.access_day_files(1, True))


def idle_queries(_runner: Runner) -> Iterator[Figure]:
    lines = access_lines(IDLE_FILES * 4096)
    with public_directory() as root, public_directory() as state:
        for number in range(IDLE_FILES):
            (root / f"site{number}.log").write_bytes(b"".join(lines[number::IDLE_FILES]))
        queries = "".join(f"q{number}: {words} .\n" for number, words in enumerate(IDLE_QUERIES))
        with Standing(root, queries, "--state", state, program=DAEMON) as daemon:
            scrape = daemon.caught_up()
            if not scrape.sum(query="q0") == scrape.sum(query="q4") == len(lines):
                raise Failed(f"the counters are not at {len(lines)} lines")
            before, start = cpu_seconds(daemon.pid), time.monotonic()
            for _ in range(2):
                time.sleep(IDLE_SECONDS / 2)
                daemon.scrape()
            share = (cpu_seconds(daemon.pid) - before) / (time.monotonic() - start)
    note = f"over {IDLE_SECONDS} s, with a scrape every {IDLE_SECONDS // 2} s"
    yield Figure(
        "Ten idle standing queries over 1,000 files", 100 * share, "% of a core", at_most=1, note=note
    )


Follower = tuple[int, Callable[[], object]]


@contextlib.contextmanager
def hayraked(log: Path) -> Iterator[Follower]:
    with public_directory() as state:
        with Standing(
            log.parent, f"requests: --by status {log.name}", "--state", state, program=DAEMON
        ) as daemon:
            daemon.caught_up()
            yield daemon.pid, lambda: daemon.scrape().by("status")


@contextlib.contextmanager
def mtail(log: Path) -> Iterator[Follower]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]

    def scrape() -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), opener.open(f"http://127.0.0.1:{port}/metrics") as response:
            return str(response.read().decode())
        return ""

    def counters() -> dict[str, int]:
        found = re.findall(r'^requests\{.*status="(\d+)"\} (\S+)$', scrape(), re.MULTILINE)
        return {status: int(float(value)) for status, value in found}

    with public_directory() as own:
        (own / "requests.mtail").write_text(MTAIL_PROGRAM)
        words: list[str | Path] = [
            "mtail",
            "--progs",
            own / "requests.mtail",
            "--logs",
            log,
            "--log_dir",
            own,
        ]
        with subprocess.Popen([*words, "--address", "127.0.0.1", "--port", str(port)]) as process:
            try:
                wait_until(scrape, "mtail")
                yield process.pid, counters
            finally:
                process.kill()


def cpu_seconds_to_follow(
    start: Callable[[Path], contextlib.AbstractContextManager[Follower]],
    lines: list[bytes],
    expected: Counter[str],
) -> float:
    with public_directory() as root, open(root / "access.log", "ab", buffering=0) as log:
        with start(root / "access.log") as (pid, counters):
            before = cpu_seconds(pid)
            for part in range(WRITES):
                log.write(b"".join(lines[len(lines) * part // WRITES : len(lines) * (part + 1) // WRITES]))
                time.sleep(SECONDS_BETWEEN_WRITES)
            for _ in range(60):
                time.sleep(SECONDS_BETWEEN_SCRAPES)
                if (answer := counters()) == expected:
                    return cpu_seconds(pid) - before
    raise Failed(f"{start.__name__} counted {answer}, not {expected}")


def growing_log(runner: Runner) -> Iterator[Figure]:
    lines = access_lines(-1)
    expected = Counter(line.split(b'"')[2].split()[0].decode() for line in lines)
    own = Timing("Hayrake", "hayraked --queries FILE --state DIR, with: requests: --by status access.log")
    peer = Timing("mtail", "mtail --progs requests.mtail --logs access.log")
    for _ in range(runner.rounds or 3):
        own.seconds.append(cpu_seconds_to_follow(hayraked, lines, expected))
        if shutil.which("mtail"):
            peer.seconds.append(cpu_seconds_to_follow(mtail, lines, expected))
    yield speedup("CPU time for a counter by status, while 64 MiB are written in 10 s", own, peer)


CASES = [first_count, idle_queries, growing_log]
