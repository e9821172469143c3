"""Whatever happens to a log between queries, an answer from the store equals a fresh count."""

import contextlib
import gzip
import os
import random
import shutil
import subprocess

import pytest

from growing import EVENTS, START, Writer, append, set_mtime, stamp
from programs import HAYRAKE, MIB, count, words

SEED = int(os.environ.get("HAYRAKE_SEED", "1"))
STEPS = int(os.environ.get("HAYRAKE_MODEL_STEPS", "14"))
QUERIES = [
    ["--lines", "--words", "--bytes", "-e", r"n\W+\d7\b", "-e", "amet $"],
    ["--by", "_level", "--events", "--lines", "--sum", "n", "--distinct", "n"],
    ["--every", "1h", "--where", "_level=error", "--events", "--max", "_time", "--tz", "UTC"],
    ["--where", "n=42", "--show", 1000],
]


class Model:
    def __init__(self, folder, layout, seed):
        self.rng = random.Random(seed)
        self.writer = Writer(layout, self.rng)
        self.logs, self.state = folder / "logs", folder / "state"
        self.logs.mkdir()
        self.live, self.rotations = self.logs / "app.log", 0
        self.live.write_bytes(self.writer.take(MIB))

    def grow(self):
        size = self.rng.choice([1, 20, 300, 5000, 400_000])
        append(self.live, self.writer.take(size, whole=self.rng.random() < 0.3))

    def fresh_content(self):
        self.writer.restart()
        return self.writer.take(self.rng.choice([0, 3000, 70_000, 1_300_000]))

    def old_name(self):
        self.rotations += 1
        return self.logs / f"app.log.{self.rotations % 2}"

    def rename(self):
        self.live.rename(self.old_name())
        self.live.write_bytes(self.fresh_content())

    def copytruncate(self):
        shutil.copyfile(self.live, self.old_name())
        self.live.write_bytes(self.fresh_content())

    def compress(self):
        self.old_name().write_bytes(gzip.compress(self.live.read_bytes(), 1))
        self.delete()

    def delete(self):
        """The new file is likely to get the same inode."""
        self.live.unlink()
        self.live.write_bytes(self.fresh_content())

    def rewrite(self):
        size = self.live.stat().st_size
        self.writer.restart()
        with open(self.live, "r+b") as file:
            file.write(self.writer.take(size))

    def kill_a_count(self):
        self.grow()
        with subprocess.Popen(
            words([HAYRAKE, *self.remembering(), *self.query(), self.logs]),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(self.rng.uniform(0.002, 0.03))
            process.kill()

    def change(self):
        rare = [self.rename, self.copytruncate, self.compress, self.delete, self.rewrite, self.kill_a_count]
        change = self.grow if self.rng.random() < 0.55 else self.rng.choice(rare)
        change()
        # Old enough for whole results to be kept, and as late as the log's last event.
        for path in self.logs.iterdir():
            if path.stat().st_mtime > self.writer.second + 1000:
                set_mtime(path, self.writer.second)
        return change.__name__

    def remembering(self):
        return ["--state", self.state, "--append-only", "-j", self.rng.choice([1, 3])]

    def query(self):
        return self.rng.choice(QUERIES)

    def window(self):
        since = self.rng.randrange(START, self.writer.second + 1)
        return [
            "--since",
            stamp(since),
            "--until",
            stamp(since + self.rng.choice([1, 900, 9000])),
            "--tz",
            "UTC",
            "--by",
            "n",
        ]


@pytest.mark.parametrize("layout", EVENTS)
def test_every_answer_equals_a_fresh_count(tmp_path, layout):
    model, history = Model(tmp_path, layout, f"{SEED} {layout}"), []
    for _ in range(STEPS):
        history.append(model.change())
        for query in (model.query(), model.query(), model.window()):
            remembered, fresh = count(*model.remembering(), *query, model.logs), count(*query, model.logs)
            if "--since" in query:  # what lies outside the window may be unread, with its lines and warnings
                remembered["warnings"] = fresh["warnings"] = []
            assert remembered == fresh, f"{query} after {history}, with HAYRAKE_SEED={SEED}"
