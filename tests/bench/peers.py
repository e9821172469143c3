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
    "mtail",
    "rclone",
)
# The peers that are libraries, and the commands that print their versions.
LIBRARIES = {
    "chdb": ["node", "-p", 'require("chdb").query("SELECT version()", "TSV")'],
    "polars": ["python3", "-c", "import polars; print(polars.__version__)"],
}


class Missing(Exception):
    """A program without which a case cannot run at all."""


def require(*names: str) -> None:
    for name in names:
        if not shutil.which(name):
            raise Missing(name)


def version(name: str) -> str:
    if not shutil.which(name):
        return "missing"
    done = subprocess.run([name, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    found = re.search(rb"\d+(\.\d+)+", done.stdout + done.stderr)
    if not found:
        return "of unknown version"
    number = found[0].decode()
    is_old = tuple(map(int, number.split("."))) < CURRENT.get(name, ())
    return f"{number} (older than the targets assume)" if is_old else number


@functools.cache
def library_version(name: str) -> str | None:
    if not shutil.which(LIBRARIES[name][0]):
        return None
    done = subprocess.run(LIBRARIES[name], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


def minio_release() -> str:
    if not shutil.which("minio"):
        return "missing"
    done = subprocess.run(["minio", "--version"], capture_output=True, text=True)
    found = re.search(r"\d{4}-\d\d-\d\d", done.stdout)
    return f"of {found[0]}" if found else "of unknown version"


def peer_versions() -> str:
    versions = {
        "ClickHouse": library_version("chdb") or "missing",
        "Polars": library_version("polars") or "missing",
        **{name: version(name) for name in PEERS},
        "MinIO": minio_release(),
    }
    return ", ".join(f"{name} {number}" for name, number in versions.items())
