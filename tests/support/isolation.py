"""Keeps every test away from real stores and real credentials.

isolate() gives this process, and so its children, an environment in which a bucket leads nowhere. From then
on, a command with an s3:// word is not started unless all that it could reach is on loopback.
"""

from __future__ import annotations

import functools
import ipaddress
import os
import re
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

PROXIES = ("http_proxy", "https_proxy", "all_proxy")
SETTING = re.compile(r"AWS_\w+|(?i:(?:https?|all|no)_proxy)")
ADDRESS = re.compile(r"AWS_(ENDPOINT_URL\w*|EC2_METADATA_SERVICE_ENDPOINT|CONTAINER_CREDENTIALS_FULL_URI)")
ASSIGNMENT = re.compile(rf"""(?<!\w)({SETTING.pattern})=['"]?([^\s'";]*)""")
REMOVAL = re.compile(rf"(?:-u ?|--unset[= ]|\bunset )({SETTING.pattern})")
FRESH_START = re.compile(r"\benv (-i|-|--ignore-environment) |\b(podman|docker)( \S+)*? (run|exec|create) ")

# For the commands that download a suite's tools.
INHERITED_PROXIES = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}

# The URLs of the mocks that are running. They answer as proxies, and pass nothing on.
own_proxies: set[str] = set()


class NotIsolated(AssertionError):
    """A command could have reached another machine."""


@functools.cache
def closed_port() -> socket.socket:
    """Bound, so that no server can take the port, but not listening."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def defaults() -> dict[str, str]:
    """What a test adds to an environment that it makes from nothing."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed_port().getsockname()[1]}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/nonexistent/config",
        "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent/credentials",
    }


def isolated(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not SETTING.fullmatch(name)} | defaults()


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def effective_settings(line: str, environment: Mapping[str, str]) -> dict[str, str]:
    """What is left after env, a shell or a container in the command line has had its say."""
    inherited = {} if FRESH_START.search(line) else environment
    settings = {**inherited, **dict(ASSIGNMENT.findall(line))}
    removed = REMOVAL.findall(line)
    return {name: value for name, value in settings.items() if value and name not in removed}


def ways_out(settings: Mapping[str, str]) -> Iterator[str]:
    for name, value in settings.items():
        if ADDRESS.fullmatch(name) and not is_loopback(value):
            yield f"{name} is not on loopback"
        if name.lower() in PROXIES and value not in own_proxies:
            yield f"{name} is not a mock of this test"

    has_endpoints = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS" not in settings and (
        "AWS_ENDPOINT_URL" in settings or {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_STS"} <= settings.keys()
    )
    has_proxies = {"http_proxy", "https_proxy"} <= settings.keys()
    if not has_endpoints and not (has_proxies and "no_proxy" not in map(str.lower, settings)):
        yield "it has neither AWS_ENDPOINT_URL, nor http_proxy and https_proxy without no_proxy"

    is_metadata_off = settings.get("AWS_EC2_METADATA_DISABLED") == "true"
    if not is_metadata_off and "AWS_EC2_METADATA_SERVICE_ENDPOINT" not in settings:
        yield "instance metadata is neither off nor at a mock"


def check(words: Sequence[str], environment: Mapping[str, str]) -> None:
    line = " ".join(words)
    settings = effective_settings(line, environment)
    causes = list(ways_out(settings)) if "s3://" in line.lower() else []
    if "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI" in settings:
        causes.append("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI always leads off loopback")
    if causes:
        raise NotIsolated(f"{line[:500]} was not started: {'; '.join(causes)}")


def on_audit(event: str, details: tuple[Any, ...]) -> None:
    if event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
        words, given = details[1], details[-1]
    elif event == "os.system":
        words, given = details, None
    else:
        return
    environment = os.environ if given is None else given
    check(
        [os.fsdecode(word) for word in words],
        {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()},
    )


@functools.cache
def isolate() -> None:
    wanted = isolated(os.environ)
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)
    sys.addaudithook(on_audit)
