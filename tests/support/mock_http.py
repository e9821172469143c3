"""An HTTP server on loopback that logs its requests, and misbehaves when a test tells it to.

It also poses as a proxy, and then answers for whatever host is asked for.
"""

import contextlib
import socket
import ssl
import struct
import threading
import traceback
from dataclasses import dataclass, field
from http import HTTPStatus

import isolation
from daemon import WAIT_SECONDS, wait_until


@dataclass
class Request:
    method: str
    target: str
    headers: dict  # with names in lower case
    body: bytes = b""
    is_secure: bool = False
    status: int = 0
    sent_bytes: int = 0  # of the reply's body

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return self.target.partition("?")[2]


@dataclass
class Reply:
    """With `cut`, only that much of the body is sent, or at -1 not even the head. `ending` follows."""

    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    is_chunked: bool = False
    cut: int = None
    ending: str = "close"  # or "reset", or "stall"

    def head(self):
        length = {"Transfer-Encoding": "chunked"} if self.is_chunked else {"Content-Length": len(self.body)}
        fields = {**length, **self.headers}
        lines = [f"{name}: {value}\r\n" for name, value in fields.items() if value is not None]
        return f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}\r\n{''.join(lines)}\r\n".encode()


@dataclass
class Injection:
    fault: object
    when: object
    times: int
    hits: int = 0


def read_request(connection, stream):
    """None at the end of the connection."""
    lines = []
    while (line := stream.readline()) != b"\r\n":
        if not line:
            return None
        lines.append(line.decode("latin-1").rstrip("\r\n"))
    method, target, _ = lines[0].split(" ")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines[1:])}
    assert len(headers) == len(lines) - 1, f"a header is repeated: {lines}"
    if target.startswith("http://"):
        target = "/" + target.removeprefix("http://").partition("/")[2]
    body = stream.read(int(headers.get("content-length", 0)))
    return Request(method, target, headers, body, isinstance(connection, ssl.SSLSocket))


def send_reply(connection, request, reply):
    body = b"" if request.method == "HEAD" else reply.body[: reply.cut]
    if reply.cut != -1:
        # Noted first, since the client may end as soon as it has the bytes.
        request.status, request.sent_bytes = reply.status, len(body)
        if reply.is_chunked and request.method != "HEAD":
            pieces = [body[start : start + 1000] for start in range(0, len(body), 1000)]
            pieces += [b""] if reply.cut is None else []
            body = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)
        connection.sendall(reply.head() + body)
    if reply.ending == "reset":
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    elif reply.ending == "stall":
        connection.recv(1)


class MockServer:
    """A subclass has answer(request). Leaving the `with` block fails the test if a client broke a rule.

    identity  a certificate, for TLS from the start or, with `is_proxy`, inside a tunnel
    """

    def __init__(self, identity=None, is_proxy=False):
        self.requests, self.tunnels, self.complaints, self.injections = [], [], [], []
        self.connections = 0
        self.lock = threading.Lock()
        self.is_proxy = is_proxy
        self.tls = None
        if identity:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(identity.certificate, identity.key)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self.listener.getsockname()[1]
        self.url = f"{'https' if identity and not is_proxy else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        isolation.own_proxies.add(self.url)
        self.acceptor = threading.Thread(target=self.accept, daemon=True)
        self.acceptor.start()
        return self

    def __exit__(self, *_):
        isolation.own_proxies.discard(self.url)
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join(WAIT_SECONDS)
        self.listener.close()
        assert self.complaints == [], self.complaints[:3]

    def inject(self, fault, when=lambda request: True, times=None):
        """`fault(request, answer)` gives the reply in place of `answer(request)`, by default every time."""
        injection = Injection(fault, when, times)
        self.injections.append(injection)
        return injection

    def wait_for(self, when, number=1):
        wait_until(lambda: sum(map(bool, map(when, list(self.requests)))) >= number, "a request")

    def cost(self):
        """What the requests so far have taken, in the form of a result's `fetched`."""
        return {"requests": len(self.requests), "bytes": sum(request.sent_bytes for request in self.requests)}

    def interpret(self, request):
        """A subclass may add what it knows of a request, before that is logged."""
        return request

    def reply_to(self, request):
        with self.lock:
            self.requests.append(request)
            due = (one for one in self.injections if one.hits != one.times and one.when(request))
            if injection := next(due, None):
                injection.hits += 1
        return injection.fault(request, self.answer) if injection else self.answer(request)

    def accept(self):
        while True:
            try:
                connection = self.listener.accept()[0]
            except ConnectionAbortedError:
                continue
            except OSError:
                return
            self.connections += 1
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.serve, args=(connection,), daemon=True).start()

    def serve(self, connection):
        """Until the client hangs up, which it does at the latest when its process ends."""
        try:
            with connection, contextlib.suppress(OSError):
                if self.tls and not self.is_proxy:
                    self.converse_securely(connection)
                else:
                    self.converse(connection)
        except Exception:
            self.complaints.append(traceback.format_exc())

    def converse_securely(self, connection):
        with self.tls.wrap_socket(connection, server_side=True) as secure:
            self.converse(secure)

    def converse(self, connection):
        with connection.makefile("rb") as stream:
            while request := read_request(connection, stream):
                if request.method == "CONNECT":
                    self.tunnels.append(request.target)
                    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    return self.converse_securely(connection)
                request = self.interpret(request)
                reply = self.reply_to(request)
                send_reply(connection, request, reply)
                if reply.cut is not None:
                    return
