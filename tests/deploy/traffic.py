"""HTTP requests written byte by byte, what each must look like in a log, and a backend for the proxies."""

import base64
import contextlib
import hashlib
import http.server
import socket
import threading
import time

from machine import WAIT_SECONDS

SLOW_SECONDS = 0.25
PASSWORD = "secret"
USERS = ["ann", "zoë", 'bo "the boss" lee', "CORP\\cy"]
AGENTS = ["curl/8.0", 'say "hi" 200 "x"', "naïve/1.0 (日本語; a|b, c)", "ends in \\", None]
# What clients of TLS and SSH send first, when they are given the wrong port.
HANDSHAKE = b"\x16\x03\x01\x00\xa5\x01\x00\x00\xa1\x03\x03\r\n"
GREETING = b"SSH-2.0-OpenSSH_9.2\r\n"


def password_file():
    digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    return "".join(f"{user}:{{SHA}}{digest}\n" for user in USERS)


def exchange(port, data, client="127.0.0.1"):
    """Sends the bytes, and reads the response to its end."""
    start = time.monotonic()
    with socket.create_connection(("127.0.0.1", port), WAIT_SECONDS, (client, 0)) as connection:
        connection.sendall(data)
        response = connection.makefile("rb").read()
    return {
        "client": client,
        "status": int(response.split()[1]),
        "request_length": len(data),
        "bytes_sent": len(response),
        "body_bytes_sent": len(response.partition(b"\r\n\r\n")[2]),
        "least_seconds": 0,
        "seconds": time.monotonic() - start,
    }


def request(port, method, url, status, client="127.0.0.1", password=PASSWORD, **fields):
    """`fields` may have an `agent`, a `referer`, a `user` and `forwarded`. They become part of the event."""
    login = fields.get("user") and base64.b64encode(f"{fields['user']}:{password}".encode()).decode()
    headers = {
        "Host": "shop.example",
        "Connection": "close",
        "User-Agent": fields.get("agent"),
        "Referer": fields.get("referer"),
        "X-Forwarded-For": fields.get("forwarded"),
        "Authorization": login and f"Basic {login}",
    }
    lines = [f"{method} {url} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items() if value)]
    event = exchange(port, "\r\n".join([*lines, "", ""]).encode(), client)
    assert event["status"] == status, (method, url, event)
    event["least_seconds"] = SLOW_SECONDS if url.endswith("/slow") else 0
    return {**event, **fields, "method": method, "url": url, "path": url.partition("?")[0]}


def browse(port):
    """Requests for what the backend serves under /app/."""
    return [
        *(request(port, "GET", "/app/", 200, f"127.0.0.{n}", agent=a) for n, a in enumerate(AGENTS, 1)),
        request(port, "HEAD", "/app/", 200, referer='https://shop.example/?q="é"'),
        request(port, "POST", "/app/cart?item=7&status=500", 200, forwarded="192.0.2.1, 198.51.100.2"),
        request(port, "GET", '/app/a"b?q="c"', 200),
        request(port, "GET", "/app/café?q=日本", 200),
        request(port, "DELETE", "/app/broken", 500),
        request(port, "GET", "/app/slow", 200),
    ]


class Backend(http.server.BaseHTTPRequestHandler):
    def answer(self):
        if self.path.endswith("/slow"):
            time.sleep(SLOW_SECONDS)
        self.send_response(500 if self.path.endswith("/broken") else 200)
        self.send_header("Content-Length", "3")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(b"ok\n")

    do_GET = do_HEAD = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def backend():
    """Gives its port."""
    with http.server.HTTPServer(("127.0.0.1", 0), Backend) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()
