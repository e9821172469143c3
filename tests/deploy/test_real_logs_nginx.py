"""The logs of Debian's nginx give the counts of the requests that were sent."""

import signal
from types import SimpleNamespace

import pytest

import traffic
from questions import check_durations, check_groups, check_times, check_total
from servers import Site, in_rounds, is_listening
from traffic import exchange, request

COMBINED = """'$remote_addr - $remote_user [$time_local] "$request" '
              '$status $body_bytes_sent "$http_referer" "$http_user_agent"'"""
FIELDS = ["client", "user", "method", "url", "path", "status", "body_bytes_sent", "referer", "agent"]
# Each format as it follows its name in the directive, and what it tells beside FIELDS.
FORMATS = {
    "main": (f"""{COMBINED} ' "$http_x_forwarded_for"'""", ["http_x_forwarded_for"]),
    "pairs": (
        f"""{COMBINED} ' rt=$request_time ua="$upstream_addr" '
            'us="$upstream_status" ut="$upstream_response_time"'""",
        ["upstream_addr", "upstream_status"],
    ),
    "lists": (
        f"""{COMBINED} ' $request_length $request_time '
            '$upstream_addr $upstream_response_time $upstream_status'""",
        ["upstream_addr", "upstream_status"],
    ),
    "tabs": (
        r"""'$msec\t$remote_addr\t$remote_user\t$request_method\t$uri$is_args$args\t$status\t$body_bytes_sent\t'
            '$http_referer\t$http_user_agent\t$upstream_status\t$request_time'""",
        ["upstream_status"],
    ),
    "unquoted": (
        """'$time_iso8601 $remote_addr $status $request $body_bytes_sent $request_time "$http_referer" '
           '[$remote_user] $http_user_agent'""",
        [],
    ),
    "json": (
        """escape=json '{"time":"$time_iso8601","client":"$remote_addr","user":"$remote_user",'
           '"request":"$request","status":$status,"size":$body_bytes_sent,"took":$request_time,'
           '"referer":"$http_referer","agent":"$http_user_agent","upstream_status":"$upstream_status"}'""",
        ["upstream_status"],
    ),
}


def directive(name):
    return f"log_format {name} {FORMATS[name][0]};"


def configure(site, port, backend, dead):
    logs, formats, pages = (site.directory(name) for name in ("logs", "formats", "pages"))
    (pages / "private").write_text("hello\n")
    users = site.write("users", traffic.password_file())
    temporary = [f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")]
    site.write(
        "site.conf",
        f"""{" ".join(temporary)}
        {" ".join(f"{directive(name)} access_log {formats / name} {name};" for name in FORMATS)}
        upstream second_try {{ server 127.0.0.1:{dead} max_fails=0; server 127.0.0.1:{backend} backup; }}
        server {{
            listen 127.0.0.1:{port};
            root {pages};
            location /app/ {{ proxy_pass http://127.0.0.1:{backend}; }}
            location /retry {{ proxy_pass http://second_try; }}
            location /dead {{ proxy_pass http://127.0.0.1:{dead}; }}
            location /fallback {{ proxy_pass http://127.0.0.1:{dead}; error_page 502 = @spare; }}
            location @spare {{ proxy_pass http://127.0.0.1:{backend}; }}
            location /closed {{ deny all; }}
            location /private {{ auth_basic shop; auth_basic_user_file {users}; }}
        }}""",
    )
    changes = {
        "user www-data;": "daemon off;",
        "worker_processes auto;": "",
        "/run/nginx.pid": site.path / "pid",
        "/var/log/nginx": logs,
        "/etc/nginx/sites-enabled/*": site.path / "site.conf",
        "include /etc/nginx": f"include {site.root}/etc/nginx",
    }
    return site.write("nginx.conf", site.debian_file("etc/nginx/nginx.conf", changes))


def send(port, backend, dead):
    """An event that has `error` also causes one line in the error log."""
    up, down = f"127.0.0.1:{backend}", f"127.0.0.1:{dead}"

    def through(addresses, statuses):
        return {"upstream_addr": addresses, "upstream_status": statuses, "error": down in addresses}

    events = [
        *({**event, **through(up, event["status"])} for event in traffic.browse(port)),
        *(request(port, "GET", "/private", 200, user=user) for user in traffic.USERS),
        request(port, "GET", "/private", 401, user="zoë", password="wrong", error=True),
        request(port, "GET", '/gone"é?a=1', 404, "127.0.0.9", referer="https://shop.example/", error=True),
        request(port, "PUT", "/closed", 403, error=True),
        request(port, "POST", "/dead", 502, **through(down, "502")),
        request(port, "GET", "/retry", 200, **through(f"{down}, {up}", "502, 200")),
        request(port, "GET", "/fallback", 200, **through(f"{down} : {up}", "502 : 200")),
        exchange(port, traffic.HANDSHAKE),
        exchange(port, traffic.GREETING),
    ]
    return [{**event, "http_x_forwarded_for": event.get("forwarded")} for event in events]


@pytest.fixture(scope="module")
def nginx():
    with Site("nginx", "nginx-common") as site, traffic.backend() as backend:
        port, dead = site.port(), site.port()
        command = [site.root / "usr/sbin/nginx", "-p", site.path, "-c", configure(site, port, backend, dead)]

        def work(size):
            with site.server(*command, ready=lambda: is_listening(port), stop=signal.SIGQUIT):
                return [event for _ in range(size) for event in send(port, backend, dead)]

        requests = in_rounds(work)
        errors = [{**event, "status": None} for event in requests if event.get("error")]
        yield SimpleNamespace(path=site.path, logs=site.path / "logs", requests=requests, errors=errors)


def with_format(nginx, name):
    return [f"--log-format={directive(name)}", nginx.path / "formats" / name]


def test_the_directory_counts_requests_and_errors_with_no_option(nginx):
    both = nginx.requests + nginx.errors
    check_groups([nginx.logs], both, ["status"])
    check_groups([nginx.logs], both, ["client", "method", "path"])
    check_groups([nginx.logs], nginx.errors, ["path", "referer"], "--where=_level>=error")
    check_total(
        [nginx.logs], sum(e["status"] >= 500 for e in nginx.requests), "--events", "--where=status>=500"
    )
    check_total([nginx.logs], sum(e["body_bytes_sent"] for e in nginx.requests), "--sum=bytes")
    check_times([nginx.logs], both)


@pytest.mark.parametrize("name", ["main", "pairs", "lists"])
def test_the_default_log_and_its_longer_forms_need_no_option(nginx, name):
    fields = [field for field in FIELDS if field != "body_bytes_sent"]
    check_groups([nginx.logs / "access.log", nginx.path / "formats" / name], nginx.requests * 2, fields)


def test_a_json_log_needs_no_option(nginx):
    log = [nginx.path / "formats/json"]
    check_groups(log, nginx.requests, ["client", "status"])
    check_durations(log, nginx.requests, "took")
    check_times(log, nginx.requests)


@pytest.mark.parametrize("name", FORMATS)
def test_the_servers_own_directive_reads_its_log(nginx, name):
    check_groups(with_format(nginx, name), nginx.requests, FIELDS + FORMATS[name][1])
    check_times(with_format(nginx, name), nginx.requests)
    if "$request_time" in directive(name):
        check_durations(with_format(nginx, name), nginx.requests, "request_time")
