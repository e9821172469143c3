"""Random appends, half lines, rotations of each kind, copies, updates, edits, deletions and kills. Whenever
the daemon has caught up, its counters equal what was written, and no scrape in between shows more, or less
than the one before."""

import gzip
import os
import random
import shutil
import subprocess
import time
from collections import Counter

import pytest

import moves
from standing import Standing, seeds

SEEDS = seeds(2)
# A shorter copy can be told only while its source is there to compare.
DISTINCT_BYTES = 1024
QUERIES = "keys: --layout json --by key .\nlines: --lines --bytes .\n"


class Logs:
    """One log and its rotations. No step loses a line, provided that delete(), shred() and edit()
    follow a catching up."""

    def __init__(self, directory, chance, has_real_tools):
        self.history = []
        self.directory, self.chance, self.has_real_tools = directory, chance, has_real_tools
        self.copies, self.look = 0, lambda: None
        self.live = directory / "app.log"
        self.live.touch()
        self.has_unseen_copy = False
        self.written, self.size, self.unwritten = Counter(), 0, b""

    def write(self, data):
        with open(self.live, "ab") as file:
            file.write(data)

    def append(self, write=None):
        text = self.unwritten
        for _ in range(self.chance.choice([1, 3, 40, 2500])):
            key = self.chance.choice(["a", "ab", "abc", "b"])
            line = b'{"n":%d,"key":"%b"}\n' % (self.written.total(), key.encode())
            self.written[key] += 1
            self.size += len(line)
            text += line
        cut = len(text) - self.chance.choice([0, self.chance.randrange(15)])
        (write or self.write)(text[:cut])
        self.unwritten = text[cut:]

    def finish_line(self):
        self.write(self.unwritten)
        self.unwritten = b""

    def rotated(self):
        """The oldest first."""
        return sorted(self.directory.glob("app.log.[0-9]*"), key=lambda path: -int(path.name.split(".")[2]))

    def shift(self):
        self.finish_line()
        for path in self.rotated():
            parts = path.name.split(".")
            path.rename(path.with_name(".".join([*parts[:2], str(int(parts[2]) + 1), *parts[3:]])))
        return self.directory / "app.log.1"

    def rename(self):
        self.live.rename(self.shift())
        self.live.touch()

    def copytruncate(self):
        copy = shutil.copy(self.live, self.shift())
        os.truncate(self.live, 0)
        os.utime(copy, (time.time() - 60,) * 2)  # The daemon then need not wait for it to settle.

    def compress(self):
        for path in [path for path in self.rotated() if path.suffix != ".gz"][:1]:
            packed = gzip.compress(path.read_bytes(), 1)
            with open(f"{path}.gz", "wb", buffering=0) as file:
                file.write(packed[: len(packed) // 2])
                file.write(packed[len(packed) // 2 :])
            path.unlink()

    def pause(self):
        if self.chance.random() < 0.5:
            self.look()

    def rsync(self):
        """What is appended now reaches the log only in its copy. That would be younger than a copy which
        the daemon has not seen yet, and so could as well be the next log: see test_standing_copies.py."""
        if self.has_unseen_copy:
            return
        added = []
        self.append(added.append)
        content = self.live.read_bytes() + added[0]
        if self.has_real_tools:
            moves.rsync(self.live, content, *self.chance.choice([[], [], ["--inplace"], ["--append"]]))
        else:
            moves.imitate_rsync(self.live, content, self.pause)

    def copy(self):
        self.finish_line()
        self.copies += 1
        if self.live.stat().st_size > DISTINCT_BYTES:
            self.has_unseen_copy = True
            moves.write_slowly(f"{self.live}20260301{self.copies:06}", self.live.read_bytes(), self.pause)

    def logback(self):
        self.finish_line()
        self.copies += 1
        moves.compress_as_logback(self.live, f"2026-03-01.{self.copies}", self.pause)

    def edit(self):
        count = self.live.read_bytes().count(b"\n")
        if count < 20:
            return
        line = self.chance.choice([1, self.chance.randrange(1, count), count])
        moves.sed(
            self.live, f"{line}d" if line == count else self.chance.choice([f"{line}d", f"{line}s/:/: /"])
        )
        self.look()

    def delete(self):
        for path in self.rotated()[:1]:
            path.unlink()

    def shred(self):
        for path in self.rotated()[:1]:
            if self.has_real_tools:
                subprocess.run(["shred", "--remove", "--zero", path], check=True)
            else:
                moves.imitate_shred(path, self.pause)

    def step(self):
        rotations = [self.rename, self.copytruncate, self.compress, self.compress, self.logback]
        self.take([self.append] * 5 + [self.rsync] * 2 + [self.copy] + rotations)

    def take(self, steps):
        step = self.chance.choice(steps)
        step()
        self.history.append(f"{step.__name__}:{self.written.total()}")


def run(daemon, logs):
    logs.look = lambda: daemon.caught_up(may_be_pending=True)
    for _ in range(logs.chance.randrange(1, 4)):
        for _ in range(logs.chance.randrange(1, 8)):
            logs.step()
            if logs.chance.random() < 0.5:
                assert not Counter(daemon.scrape().by("key", query="keys")) - logs.written
        logs.finish_line()
        daemon.wait_for(logs.written.total(), query="keys")
        daemon.wait_for(logs.written.total(), measure="lines")
        scrape = daemon.caught_up()
        assert scrape.by("key", query="keys") == logs.written
        assert scrape.by("measure", query="lines") == {"lines": logs.written.total(), "bytes": logs.size}
        logs.has_unseen_copy = False
        logs.take([logs.delete, logs.shred])
        if logs.chance.random() < 0.5:
            logs.take([logs.edit])
            logs.take([logs.append])


@pytest.mark.parametrize("seed", SEEDS)
def test_counters_equal_what_was_written(tmp_path, seed):
    """An even seed has the real rsync and shred, and an odd one imitations that can be seen at each step."""
    (tmp_path / "logs").mkdir()
    logs, daemon = Logs(tmp_path / "logs", random.Random(seed), seed % 2 == 0), None
    for life in range(4):
        daemon = Standing(logs.directory, QUERIES, "--state", tmp_path / "state", after=daemon).__enter__()
        try:
            if life == 0:
                daemon.caught_up()
            run(daemon, logs)
            logs.step()
            daemon.scrape()
            if logs.chance.random() < 0.3:
                daemon.stop()
        except AssertionError:
            print(daemon.log, logs.history, *sorted(os.listdir(logs.directory)))
            raise
        finally:
            daemon.discard()
        logs.look = lambda: None
        logs.history.append("kill")
        for _ in range(logs.chance.randrange(6)):
            logs.step()
