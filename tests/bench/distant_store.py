"""MinIO with the inputs of the benchmark, behind a proxy that makes it answer as late as a distant store."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from bench import inputs
from bench.peers import require
from minio_server import Minio

BUCKET = "logs"
DELAY_MS = 30


def objects_of(path: Path) -> Path:
    """MinIO's directory, with that file or directory in BUCKET under its own name."""

    def make(draft: Path) -> None:
        with Minio(draft) as store:
            store.make_bucket(BUCKET)
            store.upload(f"{BUCKET}/{path.name}", path)

    return inputs.kept(f"{path.name}.minio", make)


def client_environment(store: Minio, endpoint: str) -> dict[str, str]:
    """For Hayrake, and for rclone, which knows the store as `s3:`."""
    remote = {
        "TYPE": "s3",
        "PROVIDER": "Minio",
        "ENDPOINT": endpoint,
        "REGION": store.region,
        "ACCESS_KEY_ID": store.key_id,
        "SECRET_ACCESS_KEY": store.secret,
    }
    unset = {name: None for name in os.environ if name.startswith("RCLONE_")}
    return {
        **store.environment(AWS_ENDPOINT_URL=endpoint, **unset),
        "RCLONE_CONFIG": os.devnull,
        **{f"RCLONE_CONFIG_S3_{name}": value for name, value in remote.items()},
    }


@contextlib.contextmanager
def delaying(port: int, log: Path) -> Iterator[str]:
    """The proxy's URL."""
    with subprocess.Popen(["delay_requests", str(port), str(DELAY_MS), log], stdout=subprocess.PIPE) as proxy:
        try:
            assert proxy.stdout
            yield f"http://127.0.0.1:{int(proxy.stdout.readline())}"
        finally:
            proxy.kill()


@contextlib.contextmanager
def serving(path: Path) -> Iterator[Path]:
    """Within the block, commands find `path` in BUCKET. Gives the proxy's log of their requests."""
    require("minio", "delay_requests")
    with Minio(objects_of(path)) as store, tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch) / "requests"
        with delaying(store.port, log) as endpoint:
            with mock.patch.dict(os.environ, client_environment(store, endpoint), clear=True):
                yield log
