"""Finding programs and their versions."""

from __future__ import annotations

import re
import shutil
import subprocess

# The versions that the targets were set against. Older ones are slower, and flatter Hayrake.
CURRENT = {"wc": (9, 11), "rg": (15,), "ugrep": (7,), "duckdb": (1, 5)}
PEERS = (
    "wc",
    "rg",
    "ugrep",
    "rapidgzip",
    "igzip",
    "gzip",
    "zstd",
    "xz",
    "bzip2",
    "lz4",
    "fio",
    "duckdb",
    "mawk",
    "mtail",
)
VERSION_OPTIONS = {"mawk": ["-W", "version"]}


class Missing(Exception):
    """A program without which a case cannot run at all."""


def require(*names: str) -> None:
    for name in names:
        if not shutil.which(name):
            raise Missing(name)


def version(name: str) -> str:
    if not shutil.which(name):
        return "missing"
    done = subprocess.run(
        [name, *VERSION_OPTIONS.get(name, ["--version"])], stdin=subprocess.DEVNULL, capture_output=True
    )
    found = re.search(rb"\d+(\.\d+)+", done.stdout + done.stderr)
    if not found:
        return "of unknown version"
    number = found[0].decode()
    is_old = tuple(map(int, number.split("."))) < CURRENT.get(name, ())
    return f"{number} (older than the targets assume)" if is_old else number


def peer_versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in PEERS)
