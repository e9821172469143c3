"""A real MinIO on loopback, for the tests of the deployments and the benchmark.

    with Minio(directory) as store:
        store.make_bucket("logs")
        store.upload("logs", folder)
        subprocess.run(["hayrake", "s3://logs/"], env=store.environment())
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from certificates import Authority
from isolation import defaults, isolated

WAIT_SECONDS = 120
# Larger files are uploaded in parts of this size, as the AWS command line does.
PART_BYTES = 8 << 20
SETTINGS = {
    # It must talk to no one else.
    "MINIO_UPDATE": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_BROWSER": "off",
    # It shares the machine with its clients, so it reads through the page cache and does little by itself.
    "MINIO_API_ODIRECT": "off",
    "MINIO_SCANNER_SPEED": "slowest",
}


def free_port(stack: contextlib.ExitStack) -> int:
    """A loopback port that the kernel chose, and that stays reserved for a server to listen on."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


class Minio:
    """A running server, for a `with` block. Its objects stay in `directory` for the next one.

    authority  issues its certificate; without one it serves plain HTTP
    wrapper    words before the program, which the wrapper must exec
    """

    def __init__(
        self,
        directory: Path,
        program: object = "minio",
        region: str = "us-east-1",
        authority: Authority | None = None,
        wrapper: Sequence[object] = (),
    ) -> None:
        self.directory, self.region, self.authority = directory.resolve(), region, authority
        self.command = [*wrapper, program]
        self.key_id, self.secret = "hayrake", secrets.token_hex(20)

    def __enter__(self) -> Minio:
        with contextlib.ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hayrake-minio-")))
            self.port = free_port(stack)
            process = self.launch(home)
            stack.callback(process.wait)
            stack.callback(process.kill)
            deadline = time.monotonic() + WAIT_SECONDS
            while "API: " not in (log := (home / "log").read_text()):
                assert process.poll() is None and time.monotonic() < deadline, f"MinIO did not start:\n{log}"
                time.sleep(0.05)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def launch(self, home: Path) -> subprocess.Popen[bytes]:
        if self.authority:
            identity = self.authority.issue("minio")
            (home / "public.crt").write_bytes(identity.certificate.read_bytes())
            (home / "private.key").write_bytes(identity.key.read_bytes())
        self.directory.mkdir(exist_ok=True)
        options = [f"--address=127.0.0.1:{self.port}", f"--certs-dir={home}"]
        variables = {
            **SETTINGS,
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "MINIO_ROOT_USER": self.key_id,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_SITE_REGION": self.region,
        }
        words = [str(word) for word in (*self.command, "server", *options, self.directory)]
        with open(home / "log", "wb") as log:
            return subprocess.Popen(words, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def endpoint(self) -> str:
        return f"{'https' if self.authority else 'http'}://127.0.0.1:{self.port}"

    @property
    def variables(self) -> dict[str, str]:
        """What leads a client to this server, and to no other source of settings or credentials."""
        return {
            **defaults(),
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": self.region,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            **({"AWS_CA_BUNDLE": str(self.authority.certificate)} if self.authority else {}),
        }

    def environment(self, **changes: object) -> dict[str, str]:
        """A client's whole environment. A change to None leaves that variable out."""
        variables: dict[str, object] = {**isolated(os.environ), **self.variables, **changes}
        return {name: str(value) for name, value in variables.items() if value is not None}

    def signed_headers(self, method: str, path: str, query: str) -> dict[str, str]:
        """By AWS's Signature Version 4. The path and the query must be in their canonical form."""
        now, payload = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), "UNSIGNED-PAYLOAD"
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": payload, "x-amz-date": now}
        names, lines = ";".join(headers), "".join(f"{name}:{value}\n" for name, value in headers.items())
        request = "\n".join([method, path, query, lines, names, payload])
        scope = f"{now[:8]}/{self.region}/s3/aws4_request"
        text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
        digest = f"AWS4{self.secret}".encode()
        for part in (*scope.split("/"), text):
            digest = hmac.digest(digest, part.encode(), "sha256")
        fields = f"Credential={self.key_id}/{scope}, SignedHeaders={names}, Signature={digest.hex()}"
        return {**headers, "authorization": f"AWS4-HMAC-SHA256 {fields}"}

    def connect(self) -> http.client.HTTPConnection:
        if not self.authority:
            return http.client.HTTPConnection("127.0.0.1", self.port, WAIT_SECONDS)
        context = self.authority.client_context()
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=WAIT_SECONDS, context=context)

    def request(
        self, method: str, name: str, body: bytes = b"", **parameters: object
    ) -> tuple[Mapping[str, str], bytes]:
        """The headers and the body of an answer that must be a success. `name` is BUCKET or BUCKET/KEY."""
        path = quote(f"/{name}")
        query = "&".join(f"{key}={quote(str(value), safe='')}" for key, value in sorted(parameters.items()))
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, f"{path}?{query}", body, self.signed_headers(method, path, query))
            response = connection.getresponse()
            content = response.read()
        assert response.status < 300, f"{method} {name}: {response.status} {content!r}"
        return {header.lower(): value for header, value in response.getheaders()}, content

    def make_bucket(self, bucket: str) -> None:
        self.request("PUT", bucket)

    def make_public(self, bucket: str) -> None:
        statement = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": ["s3:ListBucket", "s3:GetObject"],
            "Resource": [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"],
        }
        policy = {"Version": "2012-10-17", "Statement": [statement]}
        self.request("PUT", bucket, json.dumps(policy).encode(), policy="")

    def put(self, name: str, content: bytes) -> None:
        self.request("PUT", name, content)

    def put_in_parts(self, name: str, parts: Iterable[bytes]) -> None:
        _, started = self.request("POST", name, uploads="")
        upload = ElementTree.fromstring(started).findtext("{*}UploadId")
        listed = ""
        for number, part in enumerate(parts, 1):
            headers, _ = self.request("PUT", name, part, partNumber=number, uploadId=upload)
            listed += f"<Part><PartNumber>{number}</PartNumber><ETag>{headers['etag']}</ETag></Part>"
        ending = f"<CompleteMultipartUpload>{listed}</CompleteMultipartUpload>"
        self.request("POST", name, ending.encode(), uploadId=upload)

    def upload(self, name: str, path: Path) -> None:
        """Stores a file as that object, or the files of a directory under that prefix."""
        if path.is_dir():
            files = [file for file in path.rglob("*") if file.is_file()]
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(self.upload, [f"{name}/{file.relative_to(path)}" for file in files], files))
        elif path.stat().st_size <= PART_BYTES:
            self.put(name, path.read_bytes())
        else:
            with open(path, "rb") as content:
                self.put_in_parts(name, iter(lambda: content.read(PART_BYTES), b""))
