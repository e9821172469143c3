"""The logs of Debian's HAProxy, its own and rsyslog's, give the counts of the requests that were sent."""

import contextlib
import re
import signal
import socket
from types import SimpleNamespace

import pytest

import traffic
from machine import BUILD, run, wait_until
from questions import check_durations, check_groups, check_times, check_total
from servers import Site, in_rounds, is_listening
from traffic import exchange, request

# The values of `format` in a `log` line, and rsyslog's templates. Debian 12 uses the first of those.
OWN_FORMATS = ["raw", "short", "iso", "timed", "local", "rfc3164", "rfc5424"]
TEMPLATES = ["RSYSLOG_FileFormat", "RSYSLOG_TraditionalFileFormat", "RSYSLOG_SyslogProtocol23Format"]
WITH_PRIORITY = ["short", "local", "rfc3164", "rfc5424"]
# These need not be recognised, but must not pass for complete if they are not.
RARE = ["iso", "timed", "RSYSLOG_SyslogProtocol23Format"]
TRAFFIC = "--where=client~^"
every_form = pytest.mark.parametrize("form", [form for form in OWN_FORMATS + TEMPLATES if form not in RARE])


def udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def rsyslog(site, logs, port):
    """It takes UDP, since a Unix socket may drop all but ten lines of a burst."""
    lines = [
        f'module(load="imudp") input(type="imudp" address="127.0.0.1" port="{port}" rcvbufSize="1m")',
        *(f'local0.* action(type="omfile" file="{logs / name}" template="{name}")' for name in TEMPLATES),
    ]
    [modules] = site.root.glob("usr/lib/*/rsyslog")
    words = ["-n", "-iNONE", "-M", modules, "-f", site.write("rsyslog.conf", "\n".join(lines) + "\n")]
    return site.server(site.root / "usr/sbin/rsyslogd", *words, ready=lambda: is_listening(port, "udp"))


def configure(site, descriptors, ports):
    changes = {
        "log /dev/log\tlocal1 notice": "\n".join(
            f"log fd@{fd} format {form} local0" for form, fd in descriptors
        ),
        "/dev/log": f"127.0.0.1:{ports.syslog}",
        "chroot /var/lib/haproxy": "nbthread 1",
        "/run/haproxy": site.path,
        "\tuser haproxy\n\tgroup haproxy\n\tdaemon\n": "maxconn 100\n",
        "/etc/haproxy": site.root / "etc/haproxy",
    }
    proxies = f"""
        frontend web
            bind 127.0.0.1:{ports.web}
            option accept-invalid-http-request
            http-request deny if {{ path /closed }}
            use_backend dead if {{ path /dead }}
            default_backend shop
        frontend captures
            bind 127.0.0.1:{ports.captures}
            capture request header User-Agent len 99
            capture response header Content-Length len 9
            default_backend shop
        backend shop
            server one 127.0.0.1:{ports.backend}
        backend dead
            retries 0
            server gone 127.0.0.1:{ports.dead}
        listen relay
            bind 127.0.0.1:{ports.relay}
            mode tcp
            option tcplog
            server two 127.0.0.1:{ports.backend}
    """
    return site.write("haproxy.cfg", site.debian_file("etc/haproxy/haproxy.cfg", changes) + proxies + "\n")


def as_logged(url):
    """HAProxy writes a quote or a byte that is not ASCII as `#XX`, which like `%XX` is not decoded."""
    return url and re.sub(rb'["\x80-\xff]', lambda byte: b"#%02X" % byte[0][0], url.encode()).decode()


def send(ports):
    def route(events, frontend, backend, server):
        names = {"frontend_name": frontend, "backend_name": backend, "server_name": server}
        return [
            {**e, **names, "url": as_logged(e.get("url")), "path": as_logged(e.get("path"))} for e in events
        ]

    relayed = [request(ports.relay, "GET", url, 200, "127.0.0.7") for url in ("/app/", "/app/slow")]
    for event in relayed:
        event.update(status=None, method=None, url=None, path=None)
    refused = [request(ports.web, "PUT", "/closed", 403), exchange(ports.web, traffic.HANDSHAKE)]
    return [
        *route(traffic.browse(ports.web), "web", "shop", "one"),
        *route(
            [request(ports.captures, "GET", "/", 200, agent=a) for a in traffic.AGENTS],
            "captures",
            "shop",
            "one",
        ),
        *route([request(ports.web, "POST", "/dead", 503)], "web", "dead", "gone"),
        *route(refused, "web", "web", "<NOSRV>"),
        *route(relayed, "relay", "relay", "two"),
    ]


@pytest.fixture(scope="module")
def haproxy():
    with Site("haproxy", "rsyslog") as site, traffic.backend() as backend, contextlib.ExitStack() as stack:
        logs = site.directory("logs")
        ports = SimpleNamespace(
            backend=backend,
            syslog=udp_port(),
            **{n: site.port() for n in ("web", "captures", "relay", "dead")},
        )
        descriptors = [stack.enter_context(open(logs / form, "ab")).fileno() for form in OWN_FORMATS]
        command = [
            site.root / "usr/sbin/haproxy",
            "-f",
            configure(site, zip(OWN_FORMATS, descriptors), ports),
        ]

        def has_all_lines(form):
            return (logs / form).read_bytes().count(b"\n") == (logs / "raw").read_bytes().count(b"\n")

        def work(size):
            # SIGUSR1 lets it log the last request, and adds its notices of stopping.
            options = {"ready": lambda: is_listening(ports.relay), "stop": signal.SIGUSR1}
            with site.server(*command, pass_fds=descriptors, **options):
                return [event for _ in range(size) for event in send(ports)]

        with rsyslog(site, logs, ports.syslog):
            requests = in_rounds(work)
            wait_until(lambda: all(map(has_all_lines, TEMPLATES)), "rsyslog")
        yield SimpleNamespace(logs=logs, requests=requests)


@every_form
def test_http_and_tcp_lines_give_the_requests(haproxy, form):
    log = [haproxy.logs / form]
    fields = ["client", "frontend_name", "backend_name", "server_name", "status", "method", "url", "path"]
    check_groups(log, haproxy.requests, fields, TRAFFIC)
    check_total(
        log, sum(e["status"] in (500, 503) for e in haproxy.requests), "--events", "--where=status>=500"
    )
    relayed = [event for event in haproxy.requests if event["frontend_name"] == "relay"]
    check_total(log, sum(e["bytes_sent"] for e in relayed), "--sum=bytes", "--where=frontend_name=relay")
    check_durations(log, haproxy.requests, "request_time")


@every_form
def test_times(haproxy, form):
    check_times([haproxy.logs / form], haproxy.requests, TRAFFIC)


@pytest.mark.parametrize("form", WITH_PRIORITY)
def test_the_level_is_syslogs_priority(haproxy, form):
    events = [{"_level": "info"} for _ in haproxy.requests]
    check_groups([haproxy.logs / form], events, ["_level"], TRAFFIC)


@pytest.mark.parametrize("form", RARE)
def test_a_rare_form_is_right_or_not_complete(haproxy, form):
    log = haproxy.logs / form
    if run(BUILD / "hayrake", "--by=status", log, status=None).returncode != 1:
        check_groups([log], haproxy.requests, ["client", "status"], TRAFFIC)
