"""Counting in a bucket, beside fetching the objects with rclone and counting them then."""

from __future__ import annotations

import dataclasses
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench import event_inputs
from bench.commands import Answer, Command, Failed
from bench.distant_store import BUCKET, serving
from bench.fields import hayrake
from bench.figures import Figure, speedup
from bench.peers import require
from bench.runner import Runner, check, resident, run


OBJECTS = 5000
QUERY = "--by", "status"
COPY, STATE = Path("copy"), Path("buckets.state")
# One listing, no HEAD for each object, and no more work on the local files than a count needs.
COPY_FLAGS = (
    "--fast-list --use-server-modtime --s3-no-head-object --no-check-dest --ignore-checksum --inplace"
)


def small_objects() -> Path:
    require("minio")
    return event_inputs.small_gzip_files(OBJECTS)


def url_of(path: Path) -> str:
    return f"s3://{BUCKET}/{path}" + "/" * path.is_dir()


def answer_on_disk(path: Path) -> Answer:
    command = hayrake(*QUERY, path)
    return check(command, run(command)[1].stdout, None) or []


def rclone(name: str, line: str, local: object) -> Command:
    """`line` is the shell's, up to the count of `local`."""
    count = hayrake(*QUERY, local)
    return dataclasses.replace(count, name=name, words=[f"{line} {count}"], script=["rclone", "hayrake"])


def copy_and_count(path: Path, transfers: int) -> Command:
    line = f"rclone copy --transfers {transfers} {COPY_FLAGS} s3:{BUCKET}/{path}/ {COPY} &&"
    return rclone("rclone copy, then a count", line, COPY)


def remove_copy() -> None:
    shutil.rmtree(COPY, ignore_errors=True)


def many_objects(runner: Runner) -> Iterator[Figure]:
    path = small_objects()
    commands = hayrake(*QUERY, url_of(path)), copy_and_count(path, 32), copy_and_count(path, 128)
    with serving(path):
        own, usual, wide = runner.race(*commands, expected=answer_on_disk(path), before_each=remove_copy)
    remove_copy()
    yield speedup(f"{OBJECTS:,} small gzip objects in a bucket, by status", own, usual, at_least=2)
    yield speedup("The same, if rclone has 128 transfers and not 32", own, wide)


def large_object(runner: Runner) -> Iterator[Figure]:
    require("minio")
    path = event_inputs.access_day()
    own, expected = hayrake(*QUERY, url_of(path)), answer_on_disk(path)
    piped = rclone("rclone cat into a count", f"rclone cat s3:{BUCKET}/{path} |", "-")
    with serving(path):
        timings = runner.race(own, piped, expected=expected)
        memory = resident("Memory for it", own, 256, expected)
    yield speedup("One plain object of 2 GiB, by status", *timings, at_least=1.5)
    yield memory


def unchanged_objects(runner: Runner) -> Iterator[Figure]:
    """The requests are counted by the proxy, and not by Hayrake."""
    path = small_objects()
    command, expected = hayrake("--state", STATE, *QUERY, url_of(path)), answer_on_disk(path)
    shutil.rmtree(STATE, ignore_errors=True)
    with serving(path) as log:
        check(command, run(command)[1].stdout, expected)
        first = log.read_text().splitlines()
        (again,) = runner.race(command, expected=expected)
        later = log.read_text().splitlines()[len(first) :]
    shutil.rmtree(STATE)
    if count_fetches(first) < OBJECTS:
        raise Failed(f"the proxy saw only {count_fetches(first)} requests for objects in the first count")
    note = f"{len(later) / len(again.seconds):g} requests in each run, and {len(first):,} in the first"
    work = f"The {OBJECTS:,} objects again, with `--state`"
    yield Figure(work, count_fetches(later), " objects fetched", at_most=0, own=again, note=note)


def count_fetches(requests: list[str]) -> int:
    """Any request but a listing counts as one."""
    return sum(not re.match(rf"GET /{BUCKET}/?\?\S*list-type=2", request) for request in requests)


CASES = [many_objects, large_object, unchanged_objects]
