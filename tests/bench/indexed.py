"""What the index of a gzip file costs, and what it saves a query that was not asked before."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.archives import WITHIN_15_PERCENT
from bench.fields import hayrake
from bench.figures import Figure, speedup
from bench.inputs import LOG_BYTES, LOG_SEED, kept, shell
from bench.runner import Runner, run


STATE, AFTER_FIRST_SCAN = Path("indexed.state"), Path("indexed.first")
FIRST_QUERY = ["--tz", "UTC", "--every", "1h"]
# Nothing is remembered of a file that has changed more lately than this.
SETTLE_SECONDS = 2.1


def settled(path: Path) -> Path:
    time.sleep(max(0, path.stat().st_ctime + SETTLE_SECONDS - time.time()))
    return path


def gzip_day() -> Path:
    """256 MiB of an access log, whose clock moves so fast that it covers 24 hours from 2026-01-01."""
    step_ms = 216
    script = f"make_events access {LOG_SEED} {LOG_BYTES['256m']} {step_ms} | gzip -n"
    return settled(kept("access-day.gz", lambda draft: shell(f"{script} > {draft}")))


def forget() -> None:
    shutil.rmtree(STATE, ignore_errors=True)


@contextlib.contextmanager
def after_first_scan(path: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that puts the state back to what the first scan left, so that no answer is in it."""

    def restore() -> None:
        forget()
        shutil.copytree(AFTER_FIRST_SCAN, STATE)

    shutil.rmtree(AFTER_FIRST_SCAN, ignore_errors=True)
    run(hayrake("--state", AFTER_FIRST_SCAN, *FIRST_QUERY, settled(path)))
    try:
        yield restore
    finally:
        forget()
        shutil.rmtree(AFTER_FIRST_SCAN)


def later_query(runner: Runner, work: str, at_least: float, *query: object) -> Iterator[Figure]:
    path = gzip_day()
    with after_first_scan(path) as restore:
        indexed, cold = hayrake("--state", STATE, *query, path), hayrake(*query, path)
        yield speedup(
            work, *runner.race(indexed, cold, before_each=restore), at_least=at_least, against="no index"
        )


def window(runner: Runner) -> Iterator[Figure]:
    query = ["--tz", "UTC", "--since", "2026-01-01T14:00:00Z", "--until", "2026-01-01T14:15:00Z"]
    return later_query(runner, "15 minutes of a day in a 256 MiB gzip file, with an index", 20, *query)


def pattern(runner: Runner) -> Iterator[Figure]:
    return later_query(runner, "A pattern in all of it, with an index", 1.6, "-e", "POST /api")


def first_scan(runner: Runner) -> Iterator[Figure]:
    path = gzip_day()
    building, without = hayrake("--state", STATE, *FIRST_QUERY, path), hayrake(*FIRST_QUERY, path)
    timings = runner.race(building, without, before_each=forget)
    yield speedup(
        "The scan that builds the index", *timings, at_least=WITHIN_15_PERCENT, against="no `--state`"
    )
    with after_first_scan(path):
        size = sum(file.stat().st_size for file in AFTER_FIRST_SCAN.iterdir())
    note = f"{size:,} bytes in the state directory"
    yield Figure(
        "The size of the index",
        100 * size / LOG_BYTES["256m"],
        "% of the decoded size",
        at_most=0.3,
        note=note,
    )


def first_selective_scan(runner: Runner) -> Iterator[Figure]:
    query = [*FIRST_QUERY, "--where", "status=503", gzip_day()]
    timings = runner.race(hayrake("--state", STATE, *query), hayrake(*query), before_each=forget)
    forget()
    work = "The scan that builds it, if a condition passes few events"
    yield speedup(work, *timings, at_least=WITHIN_15_PERCENT, against="no `--state`")


CASES = [window, pattern, first_scan, first_selective_scan]
