"""A client of the HTTP API, and a running `hayrake --web`. Python's own parser judges every response.

    with Daemon(root, *HTTP) as daemon:
        assert api_of(daemon).count("a.log")["total"] == {"lines": 3}
"""

import contextlib
import http.client
import io
import json
import re
import select
import signal
import socket
import struct
import subprocess
import tempfile
import urllib.parse
from dataclasses import dataclass

from daemon import WAIT_SECONDS, open_socket, wait_until
from programs import HAYRAKE, words

HTTP = ("--http", "127.0.0.1:0")
COUNT, TAIL, INFO = "/api/v1/count", "/api/v1/tail", "/api/v1/info"
EVENTS = {"Accept": "text/event-stream"}


def url(path, line):
    return f"{path}?{urllib.parse.urlencode({'q': line})}"


def body_of(*query):
    return json.dumps({"words": [str(word) for word in query]}).encode()


def chunks(data, size):
    """Without the empty chunk that ends a body."""
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


class SharedInput(io.BufferedReader):
    """Stands in for the socket of each response, which then cannot take the start of the next with it."""

    def makefile(self, _):
        return self

    def close(self):
        pass

    def flush(self):
        pass


class Response(http.client.HTTPResponse):
    def begin(self):
        super().begin()
        policy = self.headers["Content-Security-Policy"] or ""
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy, self.headers.items()
        assert self.headers["X-Content-Type-Options"] == "nosniff"
        assert not [name for name in self.headers if name.lower().startswith("access-control-")]
        assert self.headers["WWW-Authenticate"] == ("Bearer" if self.status == 401 else None)
        assert ("Retry-After" in self.headers) == (self.status == 503)

    def json(self, status=200):
        body = self.read()
        assert (self.status, self.headers["Content-Type"]) == (status, "application/json"), body[:1000]
        return json.loads(body)

    def error(self, status):
        return self.json(status)["error"]

    def event(self):
        """The name and the data of the next server-sent event, either of which may be None."""
        assert (self.status, self.headers["Content-Type"]) == (200, "text/event-stream"), self.read()
        fields = {}
        while (line := self.readline()) != b"\n" or not fields:
            if not line.endswith(b"\n"):
                raise http.client.IncompleteRead(line)
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if name.strip(":"):
                assert name in ("event", "data") and name not in fields, line
                fields[name] = value
        return fields.get("event"), json.loads(fields.get("data", "null"))

    def until(self, wanted):
        """The events before the one of that name, and its data."""
        earlier = []
        while (event := self.event())[0] != wanted:
            assert event[0] not in ("result", "error"), event
            earlier.append(event)
        return earlier, event[1]

    def end(self, name="result"):
        """The data of the last event, before which there may be only reports of progress."""
        earlier, data = self.until(name)
        assert {name for name, _ in earlier} <= {"progress"} and self.read() == b""
        return data


class Client:
    """One connection."""

    def __init__(self, api):
        self.api = api
        self.socket = open_socket(api.address)
        if api.tls:
            self.socket = api.tls.wrap_socket(self.socket, server_hostname="localhost")
        self.input = SharedInput(self.socket.makefile("rb", buffering=0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.raw.close()
        self.socket.close()

    def reset_at_close(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def end_input(self):
        socket.socket.shutdown(self.socket, socket.SHUT_WR)  # An SSLSocket's own method would end TLS.

    def send_raw(self, data):
        self.socket.sendall(data)

    def send(self, *args, **options):
        self.send_raw(self.api.request(*args, **options))

    def has_input(self, seconds=WAIT_SECONDS):
        return bool(select.select([self.socket], [], [], seconds)[0])

    def read(self, method="GET"):
        response = Response(self.input, method=method)
        response.begin()
        return response

    def ask(self, *args, **options):
        self.send(*args, **options)
        return self.read()

    def is_closed(self):
        """Waits for the close, or for more input."""
        return self.input.read(1) == b""


@dataclass
class Api:
    address: str
    token: str = None
    tls: object = None

    def request(self, target, body=None, headers=(), method=None, version="1.1"):
        """Its bytes. A header whose value is None is left out."""
        fields = {
            "Host": "localhost",
            "Authorization": self.token and f"Bearer {self.token}",
            "Content-Length": None if body is None else len(body),
            **dict(headers),
        }
        head = f"{method or ('GET' if body is None else 'POST')} {target} HTTP/{version}\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
        return f"{head}\r\n".encode() + (body or b"")

    def connect(self):
        return Client(self)

    @contextlib.contextmanager
    def open(self, *args, **options):
        """The response to one request on a connection of its own, as are the next three."""
        with self.connect() as client:
            response = client.ask(*args, **options)
            response.client = client
            yield response

    def json(self, *args, status=200, **options):
        with self.open(*args, **options) as response:
            return response.json(status)

    def error(self, status, *args, **options):
        return self.json(*args, status=status, **options)["error"]

    def count(self, *query):
        return self.json(COUNT, body_of(*query))


def api_of(daemon, place=0):
    """That of one of the daemon's --http options."""
    name = re.findall(r"page on (\S+)", daemon.log)[place]
    address = re.sub(r"^https?://|/$", "", name)
    return Api(address, daemon.token, daemon.tls if name.startswith("https:") else None)


def holdings(daemon):
    """What clients can make a daemon hold. The connection that asks is among it."""
    with daemon.connect() as client:
        info = client.info()
        names = ("client_memory_bytes", "memory_bytes", "queue_depth", "connected_clients")
        return {"descriptors": len(daemon.descriptors()), **{name: info[name] for name in names}}


@contextlib.contextmanager
def leaving_nothing(daemon):
    """After the block, the daemon must come back to what it held before. Its caches must be off."""
    before = wait_until(lambda: (held := holdings(daemon))["connected_clients"] == 1 and held)
    yield
    wait_until(
        lambda: all(value <= before[name] for name, value in holdings(daemon).items()),
        f"a return to {before}",
    )


@contextlib.contextmanager
def web(*args, **options):
    """The API of `hayrake --web`, which must print only its address, and exit with 0 when interrupted."""
    command = words([HAYRAKE, "--web", *args])
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, **options
    ) as process:
        try:
            assert select.select([process.stdout], [], [], WAIT_SECONDS)[0]
            line = process.stdout.readline().decode()
            found = re.fullmatch(r"http://(127\.0\.0\.1:\d+)/#token=([0-9a-f]{32})\n", line)
            assert found, line
            api = Api(*found.groups())
            api.process = process
            yield api
            process.send_signal(signal.SIGINT)
            assert (process.wait(WAIT_SECONDS), process.stdout.read()) == (0, b"")
        finally:
            process.kill()
            errors.seek(0)
            said = errors.read().decode()
            print(said, end="")
        assert not said
