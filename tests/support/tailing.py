"""A running `hayrake --tail`, and numbered events for it to show."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from daemon import WAIT_SECONDS, wait_until
from growing import START, append, stamp
from programs import HAYRAKE, words


def json_lines(numbers: Iterable[int], padding: int = 0) -> list[str]:
    """No line can continue such an event, so a tail shows it at once."""
    levels, filler = ("info", "error"), "x" * padding
    return [
        f'{{"time":"{stamp(START + n)}","level":"{levels[n % 2]}","n":{n},"msg":"event {n}{filler}"}}'
        for n in numbers
    ]


def text_lines(numbers: Iterable[int]) -> list[str]:
    """A stack trace may continue such an event."""
    return [f"{stamp(START + n)} {('INFO', 'ERROR')[n % 2]} event n={n}" for n in numbers]


def write(path: Path, lines: list[str]) -> list[str]:
    append(path, "".join(line + "\n" for line in lines).encode())
    return lines


def endless_log(path: Path) -> None:
    """Its first line keeps the terabyte of zeros after it from being skipped as a hole."""
    write(path, json_lines([0]))
    os.truncate(path, 1 << 40)


def open_files(pid: int) -> list[str]:
    """Not those that a daemon has opened for a moment, only to learn their sizes."""
    names = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            name = os.readlink(link)
            flags = Path(f"/proc/{pid}/fdinfo/{link.name}").read_text().partition("flags:")[2].split()[0]
            if not int(flags, 8) & os.O_PATH and os.readlink(link) == name:
                names.append(name)
    return names


def wait_until_held(pid: int, path: Path) -> None:
    wait_until(lambda: str(path) in open_files(pid), f"{path} to be opened")


class Tail:
    """Its output is read only when a test asks for it, so a test can be a slow reader."""

    def __init__(self, *args: object, cwd: Path | None = None, option: str = "--tail") -> None:
        self.error_file = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            words([HAYRAKE, option, *args]),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self.error_file,
        )
        assert self.process.stdout
        self.output, self.pid = self.process.stdout, self.process.pid
        self.lines: list[bytes] = []
        self.half_line = b""

    def __enter__(self) -> Tail:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            print(f"hayrake's status: {self.process.poll()}; it said:\n{self.errors[-4000:]}")
        self.process.kill()
        self.process.wait()
        self.output.close()
        self.error_file.close()

    @property
    def errors(self) -> str:
        return os.pread(self.error_file.fileno(), 1 << 24, 0).decode()

    def wait_for_error(self, text: str) -> None:
        wait_until(lambda: text in self.errors, f"{text!r} on standard error")

    def wait_for_output(self) -> None:
        assert select.select([self.output], [], [], WAIT_SECONDS)[0], f"only {self.lines[-5:]} came"

    def read_more(self) -> bool:
        self.wait_for_output()
        data = os.read(self.output.fileno(), 1 << 20)
        *whole, self.half_line = (self.half_line + data).split(b"\n")
        self.lines += whole
        return bool(data)

    def take(self, count: int) -> list[str]:
        while len(self.lines) < count:
            assert self.read_more(), f"it ended after {self.lines[-5:]}"
        taken, self.lines = self.lines[:count], self.lines[count:]
        return [line.decode() for line in taken]

    def take_object(self) -> dict[str, object]:
        return dict(json.loads(self.take(1)[0]))

    def expect(self, lines: list[str]) -> None:
        for place, (shown, line) in enumerate(zip(self.take(len(lines)), lines, strict=True)):
            assert shown == line, f"line {place} is {shown!r}, and not {line!r}"

    def wait(self) -> tuple[int, list[str]]:
        """Its exit status, and the lines that were not taken."""
        while not self.output.closed and self.read_more():
            continue
        assert self.output.closed or not self.half_line
        return self.process.wait(WAIT_SECONDS), self.take(len(self.lines))

    def interrupt(self) -> tuple[int, list[str]]:
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def finish(self) -> None:
        """Checks that it has nothing more to show, and nothing to say."""
        end = (*self.interrupt(), self.errors)
        assert end == (0, [], ""), end
