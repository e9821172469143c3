"""Certificates for tests and benchmarks, made with the openssl command."""

from __future__ import annotations

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

LOOPBACK_NAMES = "DNS:localhost,IP:127.0.0.1"
NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")


def openssl(*words: object) -> None:
    subprocess.run(["openssl", *map(str, words)], check=True, capture_output=True)


@dataclass
class Identity:
    certificate: Path
    key: Path

    @property
    def options(self) -> tuple[object, ...]:
        """For either program."""
        return ("--tls-cert", self.certificate, "--tls-key", self.key)


class Authority:
    """A root, or with `parent` an intermediate authority. Any user can read its files."""

    def __init__(self, directory: Path, name: str = "ca", parent: Authority | None = None) -> None:
        self.directory = directory
        self.certificate, self.key = directory / f"{name}.crt", directory / f"{name}.key"
        signer = ("-CA", parent.certificate, "-CAkey", parent.key) if parent else ()
        files = ("-keyout", self.key, "-out", self.certificate)
        usage = ("-addext", "keyUsage=keyCertSign")
        openssl("req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", *usage, *signer, *files)

    def issue(self, name: str, names: str = LOOPBACK_NAMES, days: int = 30) -> Identity:
        """With `days` below 0 the certificate has expired."""
        identity = Identity(self.directory / f"{name}.crt", self.directory / f"{name}.key")
        request = self.directory / f"{name}.csr"
        subject = ("-subj", f"/CN={name}", *(("-addext", f"subjectAltName={names}") if names else ()))
        openssl("req", *NEW_KEY, *subject, "-keyout", identity.key, "-out", request)
        signer = ("-CA", self.certificate, "-CAkey", self.key, "-days", days, "-copy_extensions", "copy")
        openssl("x509", "-req", "-in", request, *signer, "-out", identity.certificate)
        identity.key.chmod(0o644)
        return identity

    def client_context(self, identity: Identity | None = None) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(identity.certificate, identity.key)
        return context
