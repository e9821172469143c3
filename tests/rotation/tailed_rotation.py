"""Usage: tailed_rotation.py [ROTATIONS]

Four tails follow a log under a live writer and each mode of the real logrotate: local ones and through a
daemon, with the log named and with its directory named. Each must show every event exactly once. The writer
does not wait for copytruncate, which therefore loses some events. A tail may or may not have seen those."""

from __future__ import annotations

import contextlib
import gzip
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import moves
from daemon import Daemon, wait_until
from live_rotation import MODES
from tailing import Tail, text_lines, write

BATCH = 20


class Writer:
    """It holds its log open, and opens it again when it is told of a rotation."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self.lines = write(log, text_lines([0]))
        self.is_over = threading.Event()
        self.thread = threading.Thread(target=self.run)
        self.reopen = log.parents[1] / "reopen"

    def run(self) -> None:
        while not self.is_over.is_set():
            with open(self.log, "ab", buffering=0) as file:
                self.reopen.unlink(missing_ok=True)
                while not self.is_over.wait(0.001) and not self.reopen.exists():
                    batch = text_lines(range(len(self.lines), len(self.lines) + BATCH))
                    file.write("".join(line + "\n" for line in batch).encode())
                    self.lines += batch

    def directives(self) -> str:
        """logrotate may compress or shred the old file only once the writer has left it."""
        return f"postrotate;touch {self.reopen};while [ -e {self.reopen} ];do sleep 0.001;done;endscript"


def lines_in_files(directory: Path) -> set[str]:
    files = [path for path in directory.rglob("*") if path.is_file()]
    texts = (gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)
    return {line for text in texts for line in text.decode().splitlines()}


def read_all(tail: Tail) -> None:
    while tail.read_more():
        continue


def rotate(writer: Writer, mode: str, rotations: int) -> None:
    writer.thread.start()
    try:
        for _ in range(rotations):
            # With dateext, two rotations within a second would get one name.
            time.sleep(random.uniform(1, 1.2) if "dateext" in mode else random.uniform(0.02, 0.6))
            if mode:
                moves.logrotate(writer.log, f"rotate 999;{mode};{writer.directives()}")
    finally:
        writer.is_over.set()
        writer.thread.join()


def judge(name: str, tail: Tail, written: list[str], kept: set[str], may_doubt: bool) -> bool:
    status, lines = tail.wait()
    shown = Counter(lines)
    missing, repeated = len(kept - shown.keys()), len(lines) - len(shown)
    foreign = len(shown.keys() - set(written))
    late = sum(later < earlier for earlier, later in itertools.pairwise(lines))
    print(
        f"  {name:<22}{missing:6} missing{repeated:6} repeated{foreign:3} broken{late:3} out of order", end=""
    )
    print(f"{len(tail.errors.splitlines()):4} messages, exit {status}", flush=True)
    is_good = not (missing or repeated or foreign) and (status == 0 or may_doubt)
    if not is_good:
        print(tail.errors[-2000:])
    return is_good


def has_at_least(tail: Tail, count: int) -> Callable[[], bool]:
    return lambda: len(tail.lines) >= count


def try_mode(mode: str, rotations: int) -> bool:
    with tempfile.TemporaryDirectory() as top, ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        log = Path(top) / "logs/app.log"
        for name in ("archive", "old"):
            (log.parent / name).mkdir(parents=True)
        writer = Writer(log)
        daemon = stack.enter_context(Daemon(log.parent))
        # A tail of the log alone cannot find a copy in another directory.
        paths = ["."] if "copytruncate" in mode and "olddir" in mode else [".", log.name]
        places: dict[str, list[str]] = {"local": [], "daemon": ["--server", daemon.address]}
        tails = {
            f"{place}, {path}": stack.enter_context(Tail(*options, path, cwd=log.parent))
            for place, options in places.items()
            for path in paths
        }
        for tail in tails.values():
            tail.wait_for_output()
        readers = [pool.submit(read_all, tail) for tail in tails.values()]
        rotate(writer, mode, rotations)
        kept = lines_in_files(log.parent)
        for tail in tails.values():
            with contextlib.suppress(AssertionError):
                wait_until(has_at_least(tail, len(kept) - 1))
            tail.process.send_signal(signal.SIGINT)
        for reader in readers:
            reader.result()
        lost = len(writer.lines) - len(kept)
        print(f"{mode or 'no rotation':<38}{len(writer.lines):8} events{lost:6} lost by logrotate")
        may_lose = "copytruncate" in mode
        verdicts = [judge(name, tail, writer.lines, kept, may_lose) for name, tail in tails.items()]
    return all(verdicts) and (lost == 0 or may_lose)


if __name__ == "__main__":
    passed = sum(try_mode(mode, int(sys.argv[1]) if sys.argv[1:] else 10) for mode in MODES)
    print(f"{passed} passed, {len(MODES) - passed} failed")
    sys.exit(passed != len(MODES))
