"""A gzip file that was scanned before is entered in the middle, and gives the same result as from its
start."""

import gzip
import os
import time
from pathlib import Path

import pytest

from daemon import Daemon, public_directory, wait_until
from packing import CODECS, flip
from programs import count

SETTLE_SECONDS = 2.1
SECONDS = 80_000
WINDOW = ["--tz", "UTC", "--since", "2026-03-01 12:00", "--until", "2026-03-01 12:15"]
QUERIES = [
    ["-l", "--bytes", "--words", "--records"],
    ["-e", "Error$", "-e", r"took=\d*77\b"],
    ["--by", "_level", "--show", "3", "-e", "Handler"],
    WINDOW,
    [*WINDOW, "--every", "5m", "--sum", "took"],
    ["--tz", "UTC", "--since", "2026-03-01 22:13"],
    ["--member", "*.log"],
]


def event(second):
    """Some have a stack trace, so that points fall inside events as well as inside lines."""
    clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
    start = f"2026-03-01T{clock}Z {'ERROR' if second % 3 else 'INFO'} id={second * 2654435761 % 2**64:x}"
    return f"{start} took={second * 7919 % 1000}\n" + "\tat app.Handler.run: some Error\n" * (second % 7)


@pytest.fixture(scope="module")
def settled():
    """Files with 12 MiB of content, old enough to be remembered."""
    text = "".join(map(event, range(SECONDS))).encode()
    late = event(43_500).encode()
    whole, third = gzip.compress(text, 1), len(text) // 3
    files = {
        "one.gz": whole,
        "members.gz": gzip.compress(text[:third], 1) + bytes(9) + gzip.compress(text[third:] + late, 1),
        "mixed.gz": gzip.compress(text + "last\n".encode("utf-16-le"), 1),
        "packed.gz": gzip.compress(b"a\0b\0\0c\n" + text + whole[:9000], 1),
        "wrong.gz": flip(whole, -6),
        "more.gz": whole + CODECS["zstd"](late),
        "rewritten.gz": whole,
    }
    with public_directory() as top:
        for name, content in files.items():
            (top / name).write_bytes(content)
        written = time.time()
        wait_until(lambda: time.time() > written + SETTLE_SECONDS)
        yield top


@pytest.mark.parametrize("name", ["one.gz", "members.gz", "mixed.gz", "packed.gz", "wrong.gz", "more.gz"])
def test_later_queries_give_what_they_give_without_an_index(settled, tmp_path, name):
    state, path = ["--state", tmp_path / "state"], settled / name
    count(*state, "--tz", "UTC", "--every", "1h", path)
    for threads, query in enumerate(QUERIES, 1):
        assert count(*state, "-j", threads, *query, path) == count(*query, path), query


def test_a_window_reads_only_its_part_of_the_file(settled):
    def bytes_read():
        return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[1])

    with Daemon(settled, "--io", "pread") as daemon:
        daemon.count("--tz", "UTC", "--every", "1h", "one.gz")
        before = bytes_read()
        assert daemon.count(*WINDOW, "one.gz")["total"] == {"events": 900}
        assert bytes_read() - before < (settled / "one.gz").stat().st_size * 2 // 3


def test_a_query_that_skips_events_leaves_the_time_index_to_the_next(settled):
    reads = []
    with Daemon(settled) as daemon:
        for pattern in ("ERROR", "INFO", "took"):
            before = daemon.info()["counted_bytes"]
            answer = daemon.count(*WINDOW, "-e", pattern, "one.gz")
            reads.append(daemon.info()["counted_bytes"] - before)
            assert answer == daemon.count("--no-cache", *WINDOW, "-e", pattern, "one.gz")
    assert reads[0] == reads[1] > 10 * reads[2]


def test_a_file_that_has_changed_is_read_from_its_start(settled, tmp_path):
    state, path = ["--state", tmp_path / "state"], settled / "rewritten.gz"
    assert count(*state, "--tz", "UTC", "--every", "1h", path)["complete"]
    before = path.stat()
    with open(path, "r+b") as file:
        file.seek(before.st_size // 8)
        file.write(b"damage")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert count(*state, *WINDOW, path)["statuses"] == {"corrupt": 1}
