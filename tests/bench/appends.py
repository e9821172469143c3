"""Asking again about a log that has grown."""

from __future__ import annotations

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from bench import event_inputs, inputs
from bench.archives import WITHIN_15_PERCENT
from bench.fields import hayrake
from bench.figures import Figure, Timing, speedup
from bench.runner import Runner, check, time_once

LOG, STATE = Path("growing.log"), Path("growing.state")
QUERY = ["--tz", "UTC", "--every", "1h", "--by", "status"]


def race_appends(runner: Runner, new_lines: bytes) -> list[Timing]:
    """Each round starts with nothing remembered, and checks the later answer against a fresh count."""
    remembering, plain = hayrake("--state", STATE, "--append-only", *QUERY, LOG), hayrake(*QUERY, LOG)
    first, again, without = (Timing(each.name, str(each)) for each in (remembering, remembering, plain))
    start, size = time.monotonic(), LOG.stat().st_size
    while runner.wants_more(len(first.seconds), time.monotonic() - start):
        shutil.rmtree(STATE, ignore_errors=True)
        os.truncate(LOG, size)
        time_once(remembering, first)
        with open(LOG, "ab") as log:
            log.write(new_lines)
        output = time_once(remembering, again)
        check(remembering, output, check(plain, time_once(plain, without), None))
    return [first, again, without]


def thousand_more_lines(runner: Runner) -> Iterator[Figure]:
    try:
        shutil.copyfile(event_inputs.access_day(), LOG)
        inputs.evict(LOG)
        with open(inputs.cached(LOG), "rb") as log:
            new_lines = b"".join(itertools.islice(log, 1000))
        first, again, without = race_appends(runner, new_lines)
    finally:
        LOG.unlink(missing_ok=True)
        shutil.rmtree(STATE, ignore_errors=True)
    yield speedup(
        "Asking again after 1,000 lines are added to 2 GiB",
        again,
        first,
        at_least=100,
        against="the first count",
    )
    yield speedup("That first count", first, without, at_least=WITHIN_15_PERCENT, against="no `--state`")


CASES = [thousand_more_lines]
