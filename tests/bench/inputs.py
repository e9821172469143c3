"""The inputs, made from seeds at first use and kept. Paths are relative: the benchmark runs in its data
directory. Each function returns its input in the page cache."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from bench.peers import require

MIB = 1 << 20
LOG_BYTES = {"2g": 2048 * MIB, "205m": 2048 * MIB // 10, "256m": 256 * MIB, "64m": 64 * MIB, "4k": 4096}
LOG_SEED = 1
COMPRESSORS = {
    "gz": "gzip -n",
    "zst": "zstd -q",
    "xz": "xz -3 -T1",
    "bz2": "bzip2",
    "lz4": "lz4 -q",
    "bgzf.gz": "bgzip",
    "frames.zst": "split -b 4M --filter 'zstd -q'",
}

_settled: set[Path] = set()


def evict(path: Path) -> None:
    """Drops this one file from the page cache."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    _settled.discard(path)


def read_through(path: Path) -> None:
    buffer = bytearray(min(MIB, path.stat().st_size))
    with open(path, "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def cached(path: Path) -> Path:
    """How a file entered the cache sets the size of its pages there, and so every tool's speed. Reading it
    back from the disk makes that the same in every run."""
    if path not in _settled:
        if path.is_file():
            evict(path)
        for file in [path, *path.rglob("*")]:
            if file.is_file():
                read_through(file)
        _settled.add(path)
    return path


def kept(name: str, make: Callable[[Path], object]) -> Path:
    path, draft = Path(name), Path(f"{name}.draft")
    if not path.exists():
        print(f"making {name}", file=sys.stderr, flush=True)
        if draft.is_dir():
            shutil.rmtree(draft)
        make(draft)
        draft.rename(path)
    return cached(path)


def shell(script: str) -> None:
    require(script.split()[0])
    subprocess.run(script, shell=True, check=True)


def log(size: str) -> Path:
    return kept(f"{size}.log", lambda draft: shell(f"make_log {LOG_SEED} {LOG_BYTES[size]} > {draft}"))


def line_count(path: Path) -> int:
    with open(path, "rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(MIB), b""))


def compressed(size: str, suffix: str) -> Path:
    return kept(f"{size}.{suffix}", lambda draft: shell(f"{COMPRESSORS[suffix]} < {log(size)} > {draft}"))


def tenfold_gzip() -> Path:
    """The gzip of the 256 MiB log, ten times over."""
    return kept(
        "2560m.gz", lambda draft: shell(f"cat {' '.join([str(compressed('256m', 'gz'))] * 10)} > {draft}")
    )


def gzip_files() -> Path:
    """A directory with the 256 MiB log as 32 gzip files."""

    def make(draft: Path) -> None:
        draft.mkdir()
        shell(f"split -d -n l/32 --filter 'gzip -n > $FILE.gz' {log('256m')} {draft}/app.log.")

    return kept("rotated", make)


def small_files() -> Path:
    """100 directories of 100 files, of 48 lines each: about 6.5 KiB of the usual log."""

    def make(draft: Path) -> None:
        with open(log("256m"), "rb") as lines:
            for number in range(10_000):
                path = draft / f"{number // 100:02}" / f"{number % 100:02}.log"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(b"".join(lines.readline() for _ in range(48)))

    return kept("small", make)


def random_bytes() -> Path:
    return kept("250m.random", lambda draft: draft.write_bytes(random.Random(1).randbytes(250_000_000)))


def request_ids() -> Path:
    """Some of the request ids in the 256 MiB log, one a line. No line of the log holds two."""
    count = 10_000

    def make(draft: Path) -> None:
        ids = sorted(set(re.findall(rb"req=(\w+)", log("256m").read_bytes())))
        draft.write_bytes(b"".join(each + b"\n" for each in random.Random(1).sample(ids, count)))

    return kept(f"{count}.ids", make)


def cyrillic_vocabulary() -> list[str]:
    """Made-up words in lower case, in which the letters that are common in Russian are more common."""
    chance, letters = random.Random(1), "оооееааиинтсрвлкмдпуяыьгзбчйхжшюцщэфё"
    return list(
        dict.fromkeys("".join(chance.choices(letters, k=chance.randint(5, 10))) for _ in range(30_000))
    )


def cyrillic_words() -> Path:
    return kept(
        "3000.words", lambda draft: draft.write_bytes("\n".join(cyrillic_vocabulary()[:3000]).encode())
    )


def cyrillic_log() -> Path:
    """About 70 MB of sentences in that vocabulary, each with a time and a capital letter."""

    def make(draft: Path) -> None:
        chance, words = random.Random(2), cyrillic_vocabulary()
        with open(draft, "w", encoding="utf-8") as file:
            for number in range(500_000):
                sentence = " ".join(chance.choices(words, k=8)).capitalize()
                file.write(f"2026-01-01T00:00:{number % 60:02}Z INFO {sentence}\n")

    return kept("cyrillic.log", make)
