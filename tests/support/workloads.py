"""Files to keep a daemon busy with, and ways to see what it is working on."""

import random
from pathlib import Path

from daemon import Daemon, wait_until


def endless_file(path: Path) -> Path:
    """A terabyte of zeros that takes no space, so that a scan lasts until it is cancelled."""
    with open(path, "wb") as file:
        file.truncate(1 << 40)
    return path


def log_text(size: int, seed: int = 1) -> bytes:
    """Exactly `size` bytes of log lines, in which no two megabytes count alike."""
    chance = random.Random(seed)
    lines = [
        b"%s user=%x %btook=%dms\n"
        % (
            chance.choice((b"INFO", b"INFO", b"WARN", b"ERROR")),
            chance.getrandbits(24),
            b"step " * chance.randrange(20),
            chance.randrange(2000),
        )
        for _ in range(min(size // 20 + 1, 2000))
    ]
    text = bytearray()
    while len(text) < size:
        text += b"".join(chance.choices(lines, k=100))
    return bytes(text[:size])


MEASURES = ("--lines", "--words", "--bytes", "-e", "ERROR")


def expected_counts(text: bytes) -> dict[str, int]:
    """What MEASURES give for log_text(), which has ERROR at most once in a line."""
    return {
        "lines": text.count(b"\n"),
        "words": len(text.split()),
        "bytes": len(text),
        "match:ERROR": text.count(b"ERROR"),
    }


def wait_for_open(daemon: Daemon, path: Path) -> None:
    wait_until(lambda: str(path) in daemon.descriptors(), f"the daemon to open {path}")


def wait_for_close(daemon: Daemon, path: Path) -> None:
    wait_until(lambda: str(path) not in daemon.descriptors(), f"the daemon to close {path}")
