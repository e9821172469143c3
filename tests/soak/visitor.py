"""One client of the soak test: the requests that it makes, and the check of each reply."""

from __future__ import annotations

import contextlib
import gzip
import random
import socket
import ssl
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from daemon import Connection, Daemon, Error, as_result, encode, open_socket, wait_until
from workloads import MEASURES, endless_file, expected_counts, log_text

SMALL = [f"small/{number}.log" for number in range(20)]
LARGE = ["large.log", "large.gz", "small"]
Answers = dict[str, dict[str, int]]


def make_files(root: Path) -> Answers:
    (root / "small").mkdir()
    texts = {name: log_text(500 * seed, seed) + b"\n" for seed, name in enumerate(SMALL)}
    texts["large.log"] = large = log_text(16 << 20)
    for name, text in texts.items():
        (root / name).write_bytes(text)
    (root / "large.gz").write_bytes(gzip.compress(large[: 4 << 20], 1))
    endless_file(root / "endless")
    texts |= {"large.gz": large[: 4 << 20], "small": b"".join(texts[name] for name in SMALL)}
    return {name: expected_counts(text) for name, text in texts.items()}


def require_error(reply: Any) -> None:
    assert isinstance(reply, Error) and reply.code == "ERR", reply


def require_cancelled(reply: Any) -> None:
    result = as_result(reply)
    assert result["statuses"] == {"cancelled": 1} and not result["complete"], result
    assert result["total"] == {"lines": 0}, result


def client_hello(context: ssl.SSLContext) -> bytes:
    """The first message of a real handshake."""
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="localhost").do_handshake()
    return sent.read()


class Visitor:
    """Holds one connection at all times: an action that ends it opens the next."""

    def __init__(self, daemon: Daemon, answers: Answers, seed: int) -> None:
        self.daemon, self.answers, self.chance = daemon, answers, random.Random(seed)
        self.client = self.connect()
        self.stalled: socket.socket | None = None

    def leave(self) -> None:
        self.client.close()
        if self.stalled:
            self.stalled.close()

    def connect(self) -> Connection:
        return self.daemon.connect(self.chance.choice(self.daemon.addresses), self.chance.choice((2, 3)))

    def reconnect(self) -> None:
        self.client.close()
        self.client = self.connect()

    def request(self, name: str) -> list[str]:
        return ["COUNT", *MEASURES, *(["--no-cache"] if self.chance.random() < 0.5 else []), name]

    def require_count(self, reply: Any, name: str) -> None:
        result = as_result(reply)
        assert result["complete"] and result["total"] == self.answers[name], (name, result)

    def small(self) -> None:
        name = self.chance.choice(SMALL)
        self.require_count(self.client.call(*self.request(name)), name)

    def large(self) -> None:
        name = self.chance.choice(LARGE)
        self.require_count(self.client.call(*self.request(name)), name)

    def pipelined(self) -> None:
        """Inline and array requests, cut anywhere, must be answered in order."""
        names = self.chance.sample(SMALL, 6)
        stream = b"".join(
            " ".join(words).encode() + b"\r\n" if self.chance.random() < 0.5 else encode(*words)
            for words in map(self.request, names)
        )
        cut = self.chance.randrange(len(stream))
        self.client.send_raw(stream[:cut])
        self.client.send_raw(stream[cut:])
        for name in names:
            self.require_count(self.client.read(), name)

    def outside(self) -> None:
        result = self.client.count(self.chance.choice(("missing", "../elsewhere")))
        assert result["statuses"] == {"unreadable": 1} and not result["complete"], result

    def wrong(self) -> None:
        requests = (
            ["NONSENSE"],
            ["COUNT"],
            ["COUNT", "--byte", "256", "small"],
            ["COUNT", "-e", "a(", "small"],
        )
        require_error(self.client.call(*self.chance.choice(requests)))

    def broken_framing(self) -> None:
        self.client.send_raw(self.chance.choice((b"*x\r\n", b"*1\r\n:1\r\n", b"*1\r\n$1\r\nab\r\n")))
        (reply,) = self.client.read_to_end()
        require_error(reply)
        self.reconnect()

    def timed_out(self) -> None:
        require_cancelled(self.client.call("COUNT", "--timeout", "0.01", "endless"))

    def half_closed(self) -> None:
        self.client.send("COUNT", "endless")
        self.client.end_input()
        (reply,) = self.client.read_to_end()
        require_cancelled(reply)
        self.reconnect()

    def vanished(self) -> None:
        """No reply can be checked here; a scan that outlived its client would show at the end."""
        request = encode("COUNT", "endless")
        self.client.send_raw(
            request[: self.chance.choice((len(request), self.chance.randrange(len(request))))]
        )
        if self.chance.random() < 0.5:
            self.client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.reconnect()

    def stalled_handshake(self) -> None:
        """Stops inside or after its first message, until its next stall or the daemon's time limit."""
        assert self.daemon.tls
        if self.stalled:
            self.stalled.close()
        hello = client_hello(self.daemon.tls)
        self.stalled = open_socket(next(each for each in self.daemon.addresses if each.startswith("tls:")))
        self.stalled.sendall(hello[: self.chance.choice((len(hello), self.chance.randrange(len(hello))))])

    def job_result(self, job: str) -> Any:
        wait_until(lambda: self.client.job_state(job) in ("done", "cancelled"))
        reply = self.client.call("JOB", "RESULT", job)
        assert self.client.call("JOB", "FORGET", job) == "OK"
        return reply

    def job(self) -> None:
        name = self.chance.choice(SMALL + LARGE)
        job = self.client.call("JOB", "START", *self.request(name)[1:])
        self.reconnect()
        self.require_count(self.job_result(job), name)

    def cancelled_job(self) -> None:
        job = self.client.call("JOB", "START", "endless")
        assert self.client.call("JOB", "CANCEL", job) == "OK"
        require_cancelled(self.job_result(job))

    def act(self) -> str:
        (action,) = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        action(self)
        return action.__name__


WEIGHTS: dict[Callable[[Visitor], None], int] = {
    Visitor.small: 60,
    Visitor.pipelined: 10,
    Visitor.large: 5,
    Visitor.outside: 3,
    Visitor.wrong: 6,
    Visitor.broken_framing: 4,
    Visitor.timed_out: 2,
    Visitor.half_closed: 2,
    Visitor.vanished: 4,
    Visitor.stalled_handshake: 4,
    Visitor.job: 2,
    Visitor.cancelled_job: 2,
}
