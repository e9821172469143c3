"""Servers that a test scripts, in place of daemons."""

import contextlib
import socket
import threading

from daemon import WAIT_SECONDS, public_directory, word


def resp3(value):
    if isinstance(value, bool):
        return b"#t\r\n" if value else b"#f\r\n"
    if isinstance(value, int):
        return b":%d\r\n" % value
    if isinstance(value, list):
        return b"*%d\r\n" % len(value) + b"".join(map(resp3, value))
    if isinstance(value, dict):
        return b"%%%d\r\n" % len(value) + b"".join(resp3(key) + resp3(item) for key, item in value.items())
    return b"$%d\r\n%b\r\n" % (len(word(value)), word(value))


ROW = {"path": "/a", "format": "plain", "status": "ok", "counts": {"lines": 7}}


RESULT = {"version": 1, "files": [ROW], "total": {"lines": 7}, "statuses": {"ok": 1}, "complete": True}


@contextlib.contextmanager
def listener():
    with public_directory() as directory, socket.socket(socket.AF_UNIX) as server:
        server.bind(str(directory / "socket"))
        server.listen(0)
        server.settimeout(WAIT_SECONDS)
        yield server, f"unix:{directory}/socket"


def servers(*addresses):
    return [word for address in addresses for word in ("--server", getattr(address, "address", address))]


def problems(result):
    return [(row["server"], row["status"]) for row in result["files"] if row["status"] != "ok"]


@contextlib.contextmanager
def serving(serve):
    """The address of a server that hands its one connection to `serve`."""

    def accept():
        with server.accept()[0] as connection, contextlib.suppress(ConnectionError):
            connection.settimeout(WAIT_SECONDS)
            serve(connection)

    with listener() as (server, address):
        thread = threading.Thread(target=accept)
        thread.start()
        try:
            yield address
        finally:
            thread.join()


def read_until(connection, ending):
    request = b""
    while not request.endswith(ending) and (piece := connection.recv(4096)):
        request += piece
    return request


GREETING = resp3({"server": "hayrake", "instance": "0" * 32})
