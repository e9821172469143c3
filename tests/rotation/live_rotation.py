"""Usage: live_rotation.py HAYRAKE COUNTS

A complete total must lie between the number of lines written before the count and the number after it. With
no rotation, every count must be complete."""

from __future__ import annotations

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

MODES = [
    "",
    "create",
    "create;compress;delaycompress",
    "create;compress",
    "create;olddir archive",
    "create;olddir old",
    "create;dateext;dateformat -%s",
    "create;compress;shred",
    "copytruncate",
    "copytruncate;dateext;dateformat %s",
    "copytruncate;compress",
    "copytruncate;olddir archive",
    "copytruncate;olddir old",
    "copytruncate;dateext;dateformat -%s",
]
LOGROTATE = shutil.which("logrotate", path=os.defpath + ":/usr/sbin") or "logrotate"


class Scene:
    """The writer waits while logrotate runs, since copytruncate would lose what it wrote meanwhile."""

    def __init__(self, top: Path, mode: str) -> None:
        self.top, self.logs, self.mode = top, top / "log", mode
        self.live = self.logs / "live.log"
        self.begun = self.written = self.rotations = 0
        self.is_over = threading.Event()
        self.turn = threading.Lock()
        for name in ("archive", "old"):
            (self.logs / name).mkdir(parents=True)
        for letter in "bm":
            for number in range(50):
                (self.logs / f"{letter}{number}").write_bytes(b"x\n")
            (self.logs / f"{letter}.gz").write_bytes(gzip.compress(b"x\n") * 1000)
        self.live.touch()
        (top / "conf").write_text(f"{self.live} {{\nrotate 999\n" + mode.replace(";", "\n") + "\n}\n")

    def write(self) -> None:
        while not self.is_over.wait(0.001):
            with self.turn, open(self.live, "ab", buffering=0) as file:
                self.begun += 20
                file.write(b"".join(b"hit %d\n" % number for number in range(self.written, self.begun)))
                self.written = self.begun

    def disturb(self) -> None:
        while not self.is_over.wait(random.uniform(0.02, 0.1)):
            self.rotations += 1
            if not self.mode:
                (self.logs / f"unrelated-{self.rotations}").write_bytes(b"x\n")
                continue
            with self.turn:
                subprocess.run(
                    [LOGROTATE, "-f", "-s", self.top / "state", self.top / "conf"], capture_output=True
                )


def try_mode(hayrake: str, mode: str, counts: int) -> bool:
    wrong = incomplete = 0
    with tempfile.TemporaryDirectory() as top:
        scene = Scene(Path(top), mode)
        threads = [threading.Thread(target=work) for work in (scene.write, scene.disturb)]
        for thread in threads:
            thread.start()
        try:
            for _ in range(counts):
                least = scene.written
                command = [hayrake, "--format", "json", "--total", "-e", "hit", str(scene.logs)]
                result = json.loads(subprocess.run(command, capture_output=True, timeout=60).stdout)
                incomplete += not result["complete"]
                wrong += result["complete"] and not least <= result["total"]["match:hit"] <= scene.begun
        finally:
            scene.is_over.set()
            for thread in threads:
                thread.join()
    print(
        f"{mode or 'no rotation':<38}{scene.rotations:4} changes{incomplete:5} incomplete{wrong:4} wrong",
        flush=True,
    )
    return not wrong and (incomplete < counts if mode else not incomplete)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    passed = sum(try_mode(sys.argv[1], mode, int(sys.argv[2])) for mode in MODES)
    print(f"{passed} passed, {len(MODES) - passed} failed")
    sys.exit(passed != len(MODES))
