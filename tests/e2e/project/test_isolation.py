"""No test can reach a real store. These raise the event that precedes a process, and start none."""

import os
import re
import socket
import sys
from urllib.parse import urlsplit

import pytest

import isolation
from isolation import NotIsolated, defaults, isolated
from programs import ROOT

COUNT = "hayrake s3://logs/"
ELSEWHERE = "http://elsewhere.invalid"
LOOPBACK = "http://127.0.0.1:1"
PROXY = "http://127.0.0.1:2"
PROXIED = {"AWS_ENDPOINT_URL": None, "http_proxy": PROXY, "https_proxy": PROXY}
METADATA_ON = {"AWS_EC2_METADATA_DISABLED": None}
SETTINGS = f"AWS_ENDPOINT_URL={LOOPBACK} AWS_EC2_METADATA_DISABLED=true"


@pytest.fixture(autouse=True)
def own_proxy(monkeypatch):
    monkeypatch.setattr(isolation, "own_proxies", {PROXY})


def refusal(line, changes):
    """Why the command would not be started, or None. A change to None removes the variable."""
    environment = {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
    try:
        sys.audit("subprocess.Popen", None, line.encode().split(), None, environment)
    except NotIsolated as refused:
        return str(refused).partition(" was not started: ")[2]
    return None


def test_inherited_settings_are_replaced():
    inherited = {"AWS_PROFILE": "work", "HTTPS_PROXY": ELSEWHERE, "no_proxy": "*", "PATH": "/bin"}
    assert isolated(inherited) == {"PATH": "/bin", **defaults()}
    assert isolated(os.environ) == dict(os.environ)


def test_the_defaults_lead_nowhere():
    endpoint = urlsplit(os.environ["AWS_ENDPOINT_URL"])
    assert endpoint.hostname == "127.0.0.1" and os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((endpoint.hostname, endpoint.port))
    assert not os.path.exists(os.environ["AWS_CONFIG_FILE"])
    assert not os.path.exists(os.environ["AWS_SHARED_CREDENTIALS_FILE"])


def test_the_tests_of_the_page_set_the_same_variables():
    script = (ROOT / "tests/browser/programs.js").read_text()
    assert set(re.findall(r"(AWS_\w+): ", script)) == defaults().keys()


@pytest.mark.parametrize(
    "line, changes",
    [
        (COUNT, {}),
        (COUNT, {"AWS_ENDPOINT_URL": "https://localhost:1", "AWS_ENDPOINT_URL_STS": "http://[::1]:1"}),
        (COUNT, PROXIED),
        (COUNT, METADATA_ON | {"AWS_EC2_METADATA_SERVICE_ENDPOINT": LOOPBACK}),
        (COUNT, {"AWS_CONTAINER_CREDENTIALS_FULL_URI": LOOPBACK}),
        (f"env -i {SETTINGS} {COUNT}", {}),
        (f"podman run --env={SETTINGS.replace(' ', ' --env=')} {COUNT}", {}),
        ("hayrake app.log", dict.fromkeys(defaults())),
    ],
)
def test_a_command_that_stays_on_loopback_may_start(line, changes):
    assert refusal(line, changes) is None


@pytest.mark.parametrize(
    "line, changes, cause",
    [
        (COUNT, {"AWS_ENDPOINT_URL": None}, "neither AWS_ENDPOINT_URL"),
        (COUNT, {"AWS_ENDPOINT_URL": ""}, "neither AWS_ENDPOINT_URL"),
        (COUNT, {"AWS_ENDPOINT_URL": None, "AWS_ENDPOINT_URL_S3": LOOPBACK}, "neither AWS_ENDPOINT_URL"),
        (COUNT, {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}, "neither AWS_ENDPOINT_URL"),
        (COUNT, {"AWS_ENDPOINT_URL": ELSEWHERE}, "AWS_ENDPOINT_URL is not"),
        (COUNT, {"AWS_ENDPOINT_URL": "http://127.0.0.1@elsewhere.invalid"}, "AWS_ENDPOINT_URL is not"),
        (COUNT, {"AWS_ENDPOINT_URL_S3": ELSEWHERE}, "AWS_ENDPOINT_URL_S3 is not"),
        (COUNT, {"AWS_ENDPOINT_URL_STS": ELSEWHERE}, "AWS_ENDPOINT_URL_STS is not"),
        (COUNT, {"ALL_PROXY": ELSEWHERE}, "ALL_PROXY is not"),
        (COUNT, PROXIED | {"https_proxy": LOOPBACK}, "https_proxy is not"),
        (COUNT, PROXIED | {"https_proxy": None}, "neither AWS_ENDPOINT_URL"),
        (COUNT, PROXIED | {"NO_PROXY": "*"}, "without no_proxy"),
        (COUNT, METADATA_ON, "instance metadata"),
        (COUNT, METADATA_ON | {"AWS_EC2_METADATA_SERVICE_ENDPOINT": ELSEWHERE}, "SERVICE_ENDPOINT is not"),
        (COUNT, {"AWS_CONTAINER_CREDENTIALS_FULL_URI": ELSEWHERE}, "FULL_URI is not"),
        ("hayrake app.log", {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/"}, "RELATIVE_URI"),
        ("hayraked --root=s3://logs/", METADATA_ON, "instance metadata"),
        (f"sh -c AWS_ENDPOINT_URL='{ELSEWHERE}' {COUNT}", {}, "AWS_ENDPOINT_URL is not"),
        (f"env -u AWS_ENDPOINT_URL {COUNT}", {}, "neither AWS_ENDPOINT_URL"),
        (f"env -i {COUNT}", {}, "neither AWS_ENDPOINT_URL"),
        (f"podman run image {COUNT}", {}, "neither AWS_ENDPOINT_URL"),
    ],
)
def test_a_command_with_a_way_out_is_refused(line, changes, cause):
    assert cause in refusal(line, changes)


@pytest.mark.parametrize(
    "event", [("subprocess.Popen", None, COUNT.split(), None, None), ("os.system", COUNT.encode())]
)
def test_an_inherited_environment_is_judged_too(monkeypatch, event):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    with pytest.raises(NotIsolated):
        sys.audit(*event)
