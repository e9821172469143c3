"""Finding programs and their versions."""

from __future__ import annotations

import functools
import re
import shutil
import subprocess

# The versions that the targets were set against. Older ones are slower, and flatter Hayrake.
CURRENT = {"wc": (9, 11), "rg": (15,), "ugrep": (7,), "duckdb": (1, 5), "xz": (5, 8)}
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
    "lbzip2",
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


@functools.cache
def module_version(name: str) -> str | None:
    """Of a module of the first Python on the path."""
    script = f"import {name}; print({name}.__version__)"
    done = subprocess.run(["python3", "-c", script], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


def peer_versions() -> str:
    programs = ", ".join(f"{name} {version(name)}" for name in PEERS)
    return f"{programs}, polars {module_version('polars') or 'missing'}"
