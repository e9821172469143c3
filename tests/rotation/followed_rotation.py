"""A standing query follows a log that the real rsync updates, or that the real logrotate shreds. The files
are large enough for the daemon to see them half written. Its counter must end at the number of lines, and
only copytruncate may raise a doubt."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import moves
from standing import Standing

ROUNDS, LINES = 3, 150_000

Move = Callable[[Standing, Path, bytes], None]


def by_rsync(*options: str) -> Move:
    def move(_daemon: Standing, log: Path, text: bytes) -> None:
        moves.rsync(log, log.read_bytes() + text, *options)

    return move


def by_logrotate(directives: str) -> Move:
    def move(daemon: Standing, log: Path, text: bytes) -> None:
        with open(log, "ab") as file:
            file.write(text)
        daemon.caught_up()
        moves.logrotate(log, directives)

    return move


MOVES = {
    "rsync": by_rsync(),
    "rsync, slowly": by_rsync("--bwlimit=2M"),
    "rsync --inplace, slowly": by_rsync("--inplace", "--bwlimit=4M"),
    "rsync --append, slowly": by_rsync("--append", "--bwlimit=2M"),
    "shred": by_logrotate("rotate 1;create;shred;shredcycles 25"),
    "shred, compress": by_logrotate("rotate 1;create;compress;shred;shredcycles 25"),
    "shred, copytruncate": by_logrotate("rotate 1;copytruncate;compress;shred"),
}


def try_move(name: str, move: Move) -> bool:
    with tempfile.TemporaryDirectory() as top:
        log = Path(top) / "logs/app.log"
        log.parent.mkdir()
        log.touch()
        with Standing(log.parent, "app: --lines .") as daemon:
            for first in range(0, ROUNDS * LINES, LINES):
                daemon.caught_up()
                move(daemon, log, b"".join(b"request %d served\n" % n for n in range(first, first + LINES)))
            scrape = daemon.caught_up()
    doubts = scrape.sum("possible_losses_total") + scrape.sum("possible_repeats_total")
    print(f"{name:<38}{scrape.sum():8} of {ROUNDS * LINES} lines{doubts:3} doubts", flush=True)
    return scrape.sum() == ROUNDS * LINES and (doubts == 0 or "copytruncate" in name)


if __name__ == "__main__":
    passed = sum(try_move(name, move) for name, move in MOVES.items())
    print(f"{passed} passed, {len(MOVES) - passed} failed")
    sys.exit(passed != len(MOVES))
