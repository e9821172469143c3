"""Where the built programs are, and how tests run hayrake."""

import ctypes
import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

from isolation import isolate

isolate()

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HAYRAKE_BUILD", ROOT / "build"))
HAYRAKE = str(BUILD / "hayrake")
HAYRAKED = str(BUILD / "hayraked")
SANITIZE = os.environ.get("HAYRAKE_SANITIZE", "")
MIB = 1 << 20
TIMEOUT_SECONDS = 120


def words(args):
    return [arg if isinstance(arg, bytes) else str(arg) for arg in args]


def run(*args, wrapper=(), **options):
    """Runs hayrake to its end; a crash or a sanitizer's report fails the test."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    command = words([*wrapper, HAYRAKE, *args])
    done = subprocess.run(command, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS, **options)
    assert done.returncode in (0, 1, 2, 3), done.stderr.decode(errors="replace")
    return done


def output_of(*command, **options):
    """What any command prints; it must succeed."""
    options.setdefault("input", b"")
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=TIMEOUT_SECONDS, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode()


def count(*args, **options):
    """The JSON result of a run, checked against its exit status."""
    done = run("--format", "json", *args, **options)
    assert done.returncode != 2, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == (3 if result.get("failed") else 0 if result["complete"] else 1)
    return result


def totals(result):
    """The totals, in the order of the measures."""
    return [result["total"][key] for key in result["measures"]]


def peak_resident_bytes(*args, **options):
    done = run(*args, wrapper=["/usr/bin/time", "-f", "%M"], **options)
    assert done.returncode == 0, done.stderr
    return int(done.stderr.split()[-1]) * 1024


def thread_seconds(pid):
    """The CPU time of each thread of a process."""
    stats = [path.read_text().rpartition(")")[2].split() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
    user, system = 11, 12
    return [(int(stat[user]) + int(stat[system])) / os.sysconf("SC_CLK_TCK") for stat in stats]


def samples(name):
    """A folder of public sample files, which are kept outside the project; skips the test without it."""
    folder = ROOT.parent / "shared" / "samples" / name
    if not folder.is_dir():
        pytest.skip(f"the public samples are not in {folder}")
    return folder.resolve()


@functools.cache
def has_io_uring():
    """Asks the kernel itself, so that a fault in Hayrake cannot turn into a skipped test."""
    io_uring_setup = 425
    descriptor = ctypes.CDLL(None).syscall(io_uring_setup, 1, ctypes.create_string_buffer(120))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0
