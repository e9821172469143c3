"""What other programs do to a log. Each move calls `pause` wherever a daemon could look in between."""

import gzip
import os
import random
import shutil
import subprocess
from pathlib import Path

RSYNC = ["rsync", "--archive", "--ignore-times"]


def write_slowly(path, content, pause):
    half = len(content) // 2
    with open(path, "wb", buffering=0) as file:
        for part in (content[:half][:40], content[:half][40:], content[half:]):
            file.write(part)
            pause()


def imitate_rsync(log, content, pause):
    draft = log.with_name(f".{log.name}.x7Gh2a")
    write_slowly(draft, content, pause)
    os.utime(draft, (draft.stat().st_mtime - 10,) * 2)
    draft.rename(log)


def rsync(log: Path, content: bytes, *options: str) -> None:
    source = log.parents[1] / f"{log.parent.name}.remote"
    source.write_bytes(content)
    os.utime(source, (source.stat().st_mtime - 10,) * 2)
    subprocess.run([*RSYNC, *options, source, log], check=True)
    source.unlink()


def sed(log, script, *options):
    subprocess.run(["sed", *(options or ["-i"]), script, log], check=True)


def compress_as_logback(log, date, pause):
    work = log.rename(log.with_name(f"{log.stem}.{date}.log123456789.tmp"))
    log.touch()
    pause()
    write_slowly(log.with_name(f"{log.stem}.{date}.log.gz"), gzip.compress(work.read_bytes()), pause)
    work.unlink()


def imitate_shred(path, pause):
    size = -(-path.stat().st_size // 4096) * 4096
    for content in (random.Random(size).randbytes(size), b"\x55" * size, bytes(size)):
        with open(path, "r+b", buffering=0) as file:
            for half in (content[: size // 2], content[size // 2 :]):
                file.write(half)
                pause()
    path = path.rename(path.with_name("0" * len(path.name)))
    pause()
    path.unlink()


def logrotate(log: Path, directives: str) -> None:
    top = log.parents[1] / log.parent.name
    conf = top.with_suffix(".conf")
    conf.write_text(f"{log} {{\n" + directives.replace(";", "\n") + "\n}\n")
    program = shutil.which("logrotate", path=os.defpath + ":/usr/sbin")
    subprocess.run([program, "-f", "-s", top.with_suffix(".status"), conf], check=True)
