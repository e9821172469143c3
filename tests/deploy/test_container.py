"""The image, run as docs/deploying.md runs it, and the Compose file."""

import contextlib
import json
import os
import re
import socket
from pathlib import Path

import pytest

import layouts
from certificates import Authority
from logs import QUERY
from machine import DEPLOY, Container, wait_until
from mmdb_writer import mmdb
from page import Page

PROFILE = DEPLOY / "container" / "seccomp.json"
COMPOSE = DEPLOY / "container" / "compose.yaml"
HARDENED = ["--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
OUR_PROFILE = f"--security-opt=seccomp={PROFILE}"


@pytest.fixture
def serve(network, image, data, token):
    @contextlib.contextmanager
    def start(*flags, options=()):
        words = [
            *HARDENED,
            "--publish=127.0.0.1:7127:7127",
            "--publish=127.0.0.1:7128:7128",
            data.volume,
            token.volume,
            *flags,
            image,
            *options,
        ]
        with Container(network, *words) as container:
            container.wait_until_ready()
            yield container

    return start


@pytest.fixture
def ask(network, token):
    """A request from outside the container, through its published port."""
    environment = {**os.environ, "REDISCLI_AUTH": token.text}
    return lambda *words: network.run("redis-cli", "-p", 7127, *words, env=environment).stdout


@pytest.fixture
def page(network, token):
    return Page(network.run, "http://localhost:7128/", token.text)


def info(ask):
    return dict(re.findall(r"^(\w+):(.*)$", ask("INFO"), re.MULTILINE))


def rings(container):
    return [
        fd for fd in Path(f"/proc/{container.state['Pid']}/fd").iterdir() if "io_uring" in os.readlink(fd)
    ]


def test_the_default_profile_counts_on_pread_and_says_so(serve, ask, data):
    with serve() as container:
        data.check(ask("COUNT", "--format", "json", *QUERY, "/data"))
        assert info(ask)["reader"] == "pread" and not rings(container)
        assert re.search(r"io_uring.*pread|pread.*io_uring", container.log)


def test_the_image_serves_the_page_under_the_names_that_it_is_given(serve, page, data):
    with serve(options=["--http-host=logs.example"]):
        page.check(data, "/data")
        assert [page.status_under(name) for name in ("logs.example:7128", "other.example")] == [200, 403]


def test_the_image_has_time_zones(serve, ask):
    with serve():
        reply = ask("COUNT", "--format", "json", "--tz", "Asia/Kathmandu", "--since", "2026-03-01", "/data")
        assert "--since=2026-03-01T00:00:00+05:45" in json.loads(reply)["query"]


def test_our_profile_counts_on_io_uring(serve, ask, data):
    with serve(OUR_PROFILE) as container:
        data.check(ask("COUNT", "--format", "json", *QUERY, "/data"))
        assert "uring" in info(ask)["reader"] and rings(container)
        assert "pread" not in container.log
        container.podman("healthcheck", "run")


def test_under_our_profile_it_knows_the_built_in_layouts_and_those_in_etc(serve, ask, tmp_path):
    for name, files in {"layouts": {"relay.layout": layouts.RELAY}, "logs": layouts.LOGS}.items():
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
    volumes = [f"--volume={tmp_path}/layouts:/etc/hayrake/layouts:ro", f"--volume={tmp_path}/logs:/logs:ro"]
    with serve(OUR_PROFILE, *volumes, options=["--root=/logs"]):
        layouts.check(ask("COUNT", "--format", "json", *layouts.QUERY, "/logs"))


def test_under_our_profile_expressions_have_their_libraries_and_their_locale(serve, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.log").write_text("client=192.0.2.1 city=köln\n")
    (tmp_path / "logs/countries.mmdb").write_bytes(mmdb({"192.0.2.0/24": {"country": {"iso_code": "DE"}}}))
    options = ["--root=/logs", "--geoip=/logs/countries.mmdb"]
    client = [
        "hayrake",
        "--server=localhost:7127",
        "--token-file=/run/secrets/hayrake-token",
        "--format=json",
    ]
    query = ["--let=place = concat(country(client), upper(city))", "--by=place", "--sql=select * from result"]
    with serve(OUR_PROFILE, f"--volume={tmp_path}/logs:/logs:ro", options=options) as container:
        assert json.loads(container.run(*client, *query, "/logs/a.log").stdout)["rows"] == [["DEKÖLN", 1]]


def test_our_profile_lets_an_init_process_pass_on_sigterm(serve):
    with serve(OUR_PROFILE, "--init") as container:
        container.podman("kill", "--signal=TERM")
        assert container.wait() == 0


def test_our_profile_refuses_what_the_programs_do_not_need(network, image):
    with Container(
        network, "--network=none", OUR_PROFILE, "--entrypoint=mkfifo", image, "/tmp/new"
    ) as container:
        assert container.wait() == 1 and "not implemented" in container.log


@pytest.fixture
def strict(tmp_path):
    """A library may take our profile's ENOSYS in silence, so here any call that is not foreseen kills."""
    profile = json.loads(PROFILE.read_text())
    refuse = {"action": "SCMP_ACT_ERRNO", "errnoRet": profile.pop("defaultErrnoRet")}
    netlink = [{"index": 0, "op": "SCMP_CMP_EQ", "value": socket.AF_NETLINK}]
    profile["defaultAction"] = "SCMP_ACT_KILL_PROCESS"
    profile["syscalls"] += [{"names": ["clone3"], **refuse}, {"names": ["socket"], "args": netlink, **refuse}]
    (tmp_path / "strict.json").write_text(json.dumps(profile))
    return f"--security-opt=seccomp={tmp_path}/strict.json"


def test_our_profile_allows_every_call_that_the_programs_make(
    strict, serve, network, image, token, ask, page, data
):
    flags = [strict, "--tmpfs=/out:mode=1777", "--publish=127.0.0.1:9127:9127"]

    with serve(*flags, options=["--listen=unix:/out/socket", "--metrics=0.0.0.0:9127"]) as container:
        data.check(ask("COUNT", "--format", "json", *QUERY, "/data"))
        client = ["--server=localhost:7127", "--token-file=/run/secrets/hayrake-token"]
        for words in (client, ["--io=mmap", "--timeout=60"], ["--io=pread", "--direct"], ["--io=uring"]):
            data.check(container.run("hayrake", "--format=json", *words, *QUERY, "/data").stdout)
        container.run("hayrake", "--format=json", "--shard=0/1", "--output=/out/0.json", *QUERY, "/data")
        data.check(container.run("hayrake", "--format=json", "--merge", "/out/0.json").stdout)
        assert "hayrake_" in network.get("http://127.0.0.1:9127/metrics")
        page.check(data, "/data")

        alone = [
            strict,
            *HARDENED,
            "--network=host",
            data.volume,
            token.volume,
            "--entrypoint=hayrake",
            image,
        ]
        for words in (client, []):
            with Container(network, *alone, "--web", *words, "/data") as web:
                Page.announced(network.run, lambda: web.log).check(data, "/data")
                web.podman("stop")
                assert web.state["ExitCode"] == 0
        container.podman("stop")
        assert container.state["ExitCode"] == 0


def test_the_image_serves_a_bucket_over_tls_under_our_profile(
    strict, network, image, token, bucket, ask, page, data
):
    trust = [f"--volume={bucket.certificate}:/run/ca.crt:ro", "--env=AWS_CA_BUNDLE=/run/ca.crt"]
    flags = [strict, *HARDENED, "--network=host", *bucket.flags, *trust, token.volume]
    with Container(network, *flags, image, f"--root={bucket.url}") as container:
        container.wait_until_ready()
        data.check(ask("COUNT", "--format", "json", *QUERY, bucket.url))
        page.check(data, bucket.url)
        data.check(container.run("hayrake", "--format=json", *QUERY, bucket.url, flags=bucket.flags).stdout)
        container.podman("stop")
        assert container.state["ExitCode"] == 0


def test_the_image_trusts_debians_authorities_and_no_other(network, image, bucket, data):
    podman = ["podman", "run", "--rm", *HARDENED, "--network=host", *bucket.flags]
    listed = network.run(*podman, "--entrypoint=cat", image, AUTHORITIES).stdout
    assert listed.count("BEGIN CERTIFICATE") > 100

    count = ["--entrypoint=hayrake", image, "--format=json", *QUERY, bucket.url]
    assert "certificate" in network.run(*podman, *count, status=1).stderr
    data.check(network.run(*podman, f"--volume={bucket.certificate}:{AUTHORITIES}:ro", *count).stdout)


def test_a_request_without_the_token_is_refused(serve, network):
    with serve():
        assert network.run("redis-cli", "-p", 7127, "COUNT", "/data").stdout.startswith("NOAUTH")


def test_it_runs_without_root_capabilities_or_a_writable_root_and_stops_on_sigterm(serve):
    with serve() as container:
        process = Path(f"/proc/{container.state['Pid']}")
        status = dict(re.findall(r"^(\w+):\s+(\S+)", (process / "status").read_text(), re.MULTILINE))
        assert status["Name"] == "hayraked" and status["Uid"] == "65532" and status["NoNewPrivs"] == "1"
        assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == 0
        assert "Read-only file system" in container.run("touch", "/tmp/file", status=1).stderr
        assert container.run("find", "/var/lib/hayrake", "-maxdepth", "1", "-perm", "700").stdout
        container.podman("kill", "--signal=TERM")
        assert container.wait() == 0


def test_the_health_check_passes_only_while_the_daemon_answers(serve):
    with serve() as container:
        container.podman("healthcheck", "run")
        assert container.state["Health"]["Status"] == "healthy"
        container.podman("kill", "--signal=STOP")
        assert "unhealthy" in container.podman("healthcheck", "run", status=1).stdout


def test_threads_follow_the_cpu_quota(serve, ask):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("a quota changes nothing on one CPU")
    for cpus in (1, 2):
        with serve(f"--cpus={cpus}"):
            assert int(info(ask)["threads"]) == cpus


@pytest.mark.parametrize("fault", ["missing", "empty", "unreadable", "directory"])
def test_without_a_token_it_says_how_to_supply_one(network, image, tmp_path, fault):
    path = tmp_path / "token"
    if fault == "directory":
        path.mkdir()
    else:
        path.write_text("" if fault == "empty" else "a-token-for-root-alone")
        path.chmod(0o600 if fault == "unreadable" else 0o644)
    mount = [] if fault == "missing" else [f"--volume={path}:/run/secrets/hayrake-token:ro"]
    with Container(network, "--network=none", *HARDENED, *mount, image) as container:
        assert container.wait() == 2
        assert re.search("/run/secrets/hayrake-token.*Supply the token.*mount it", container.log)


def test_the_image_adds_only_the_programs_libraries_and_authorities_to_the_base(network, base, image):
    def added(script):
        lists = [
            network.run(
                "podman", "run", "--rm", "--network=none", "--user=0", "--entrypoint=sh", name, "-c", script
            )
            for name in (base, image)
        ]
        return set(lists[1].stdout.split()) - set(lists[0].stdout.split())

    packages = added("dpkg-query -W -f '${Package}\\n'") - {"ca-certificates", "openssl"}
    assert packages and all(re.fullmatch(r"lib.*(?<!-dev)", name) for name in packages), packages
    files = added("find / -xdev -type f ! -path '/var/*'")
    packaged = added("sed 's,^/lib/,/usr/lib/,' /var/lib/dpkg/info/*.list")
    programs = {"/usr/local/bin/hayrake", "/usr/local/bin/hayraked"}
    assert files - packaged == {*programs, AUTHORITIES, "/etc/ca-certificates.conf"}


@pytest.fixture
def compose(network, tools, data, token, tmp_path):
    variables = {
        "DOCKER_HOST": f"unix://{tmp_path}/engine",
        "HAYRAKE_DATA": str(data.path),
        "HAYRAKE_TOKEN_FILE": str(token.path),
    }

    def call(*words, without=None, **options):
        environment = {name: value for name, value in {**os.environ, **variables}.items() if name != without}
        return network.run(tools / "docker-compose", "--file", COMPOSE, *words, env=environment, **options)

    return call


def test_the_compose_file_is_valid_and_hardened(compose):
    checked = compose("config", "--format=json")
    service = json.loads(checked.stdout)["services"]["hayraked"]
    assert checked.stderr == ""
    assert service["read_only"] and service["cap_drop"] == ["ALL"]
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"] * 2
    assert (Path(service["build"]["context"]) / "Dockerfile").is_file()
    assert "HAYRAKE_DATA" in compose("config", without="HAYRAKE_DATA", status=1).stderr


def test_the_second_compose_file_opens_only_tls_ports_to_other_machines(compose, monkeypatch, tmp_path):
    monkeypatch.setenv("HAYRAKE_TLS_DIR", str(tmp_path))
    checked = compose("--file", COMPOSE.with_suffix(".tls.yaml"), "config", "--format=json")
    service = json.loads(checked.stdout)["services"]["hayraked"]
    assert {port["target"]: port.get("host_ip") for port in service["ports"]} == {
        7127: "127.0.0.1",
        7128: "127.0.0.1",
        7129: None,
        7130: None,
    }
    assert {volume["target"] for volume in service["volumes"]} == {"/data", "/run/tls", "/var/lib/hayrake"}
    assert {"--listen=tls:0.0.0.0:7129", "--http=tls:0.0.0.0:7130"} <= set(service["command"])


@pytest.fixture
def compose_up(compose, network, image, tmp_path):
    """Podman stands in for Docker's engine."""

    @contextlib.contextmanager
    def start(*files):
        try:
            compose(*files, "up", "--detach", "--no-build", "--pull=never")
            wait_until(
                lambda: "ready" in network.run("podman", "logs", "hayrake-hayraked-1").stderr, "hayraked"
            )
            yield
        finally:
            compose(*files, "down")

    engine = tmp_path / "engine"
    with network.server("podman", "system", "service", "--time=0", f"unix://{engine}", log=tmp_path / "log"):
        wait_until(engine.exists, "Podman's socket")
        yield start


def test_compose_brings_up_the_service_and_its_page(compose_up, ask, page, data):
    with compose_up():
        data.check(ask("COUNT", "--format", "json", *QUERY, "/data"))
        page.check(data, "/data")
        assert page.status_under("hayraked:7128") == 200


def test_the_second_compose_file_serves_the_page_with_tls(
    compose_up, network, token, data, monkeypatch, tmp_path
):
    (tmp_path / "tls").mkdir()
    authority = Authority(tmp_path / "tls")
    authority.issue("tls", "DNS:loghost")
    monkeypatch.setenv("HAYRAKE_TLS_DIR", str(authority.directory))
    monkeypatch.setenv("HAYRAKE_PAGE_PORT", "8000")
    with compose_up("--file", COMPOSE.with_suffix(".tls.yaml")):
        flags = ["--cacert", authority.certificate, "--resolve", "loghost:7130:127.0.0.2"]
        Page(network.run, "https://loghost:7130/", token.text, flags).check(data, "/data")
        assert Page(network.run, "http://127.0.0.1:8000/").status_under("hayraked:7128") == 200
