"""The logs of Debian's Apache give the counts of the requests that were sent."""

import re
import signal
from types import SimpleNamespace

import pytest

import traffic
from questions import check_durations, check_groups, check_times, check_total
from servers import Site, in_rounds, is_listening
from traffic import exchange, request

MODULES = "mpm_event authz_core authz_user authn_core authn_file auth_basic proxy proxy_http".split()
REQUEST = ["client", "user", "method", "url", "path", "status"]
HEADERS = ["referer", "agent"]
# Each format, and what it tells beside REQUEST. Debian's apache2.conf has those that are None.
FORMATS = {
    "common": (None, ["bytes"]),
    "combined": (None, ["bytes", *HEADERS]),
    "vhost_combined": (None, ["host", "server_port", "bytes", *HEADERS]),
    "microseconds": (r"%h %l %u %t \"%r\" %>s %B %D", ["body_bytes_sent"]),
    "seconds_and_microseconds": (r"%h %l %u %t \"%r\" %>s %b \"%{User-Agent}i\" %T/%D", ["agent"]),
    "milliseconds": (
        r"%v:%p %a %u %t \"%r\" %>s %I %O %{ms}T",
        ["host", "server_port", "request_length", "bytes"],
    ),
    "every_unit": (r"%h %u %t \"%r\" %<s %>s %T %{ms}T %D", []),
    "iso_time": (r"%{%Y-%m-%dT%H:%M:%S}t.%{msec_frac}t%{%z}t %a \"%u\" \"%r\" %>s %{us}T", []),
    "time_in_pieces": (r"[%{%d/%b/%Y %T}t.%{usec_frac}t %{%z}t] %h %u \"%r\" %>s", []),
    "local_time": (r"%{%F}t\t%{%T}t\t%h\t%u\t%r\t%>s\t%{Referer}i\t%{User-Agent}i", HEADERS),
    "digits": (r"%{%Y%m%d%H%M%S}t|%h|%u|%r|%>s", []),
    "day_first": (r"%h %{%d/%m/%y %I:%M:%S %p}t \"%u\" \"%r\" %>s", []),
    "epoch": (r"%{end:msec}t %{c}a:%{remote}p %{local}p \"%u\" \"%r\" %>s %D", ["server_port"]),
    "json": (
        r"{\"time\":\"%{%FT%T%z}t\",\"ip\":\"%a\",\"user\":\"%u\",\"request\":\"%r\",\"status\":%>s,"
        r"\"agent\":\"%{User-agent}i\",\"took\":%D}",
        ["agent"],
    ),
}


def configure(site, port, backend, dead):
    """Debian's apache2.conf stays as it is, and includes the rest. Gives the variables that it reads."""
    logs, formats, pages = (site.directory(name) for name in ("logs", "formats", "pages"))
    (pages / "private").write_text("hello\n")
    modules = site.root / "usr/lib/apache2/modules"
    lines = [
        *(f"LoadModule {name}_module {modules}/mod_{name}.so" for name in MODULES),
        *(f'LogFormat "{text}" {name}' for name, (text, _) in FORMATS.items() if text),
        *(f"CustomLog {formats / name} {name}" for name in FORMATS),
        f"""ServerName shop.example:{port}
        UseCanonicalName On
        CustomLog {logs}/access.log combined
        DocumentRoot {pages}
        ProxyPass /app/ http://127.0.0.1:{backend}/app/
        ProxyPass /dead http://127.0.0.1:{dead}/ retry=0
        <Directory {pages}>
            Require all granted
        </Directory>
        <Location /closed>
            Require all denied
        </Location>
        <Location /private>
            AuthType Basic
            AuthName shop
            AuthUserFile {site.write("users", traffic.password_file())}
            Require valid-user
        </Location>""",
    ]
    site.write("root/etc/apache2/ports.conf", f"Listen 127.0.0.1:{port}\n")
    site.write("root/etc/apache2/sites-enabled/shop.conf", "\n".join(lines) + "\n")
    names = {"RUN_DIR": site.path, "PID_FILE": site.path / "pid", "LOG_DIR": logs}
    names |= {"RUN_USER": "nobody", "RUN_GROUP": "nogroup"}
    return {f"APACHE_{name}": str(value) for name, value in names.items()}


def send(port):
    """`codes` are those of the errors that a request causes."""
    events = [
        *traffic.browse(port),
        *(request(port, "GET", "/private", 200, user=user) for user in traffic.USERS),
        request(port, "GET", "/private", 401, user="zoë", password="wrong", codes=["AH01617"]),
        request(port, "GET", '/gone"é?a=1', 404),
        request(port, "PUT", "/closed", 403, "127.0.0.9", referer="https://shop.example/", codes=["AH01630"]),
        request(port, "POST", "/dead", 503, codes=["AH00957", "AH01114"]),
        exchange(port, traffic.HANDSHAKE),
        exchange(port, traffic.GREETING),
    ]
    return [{**e, "bytes": e["bytes_sent"], "host": "shop.example", "server_port": port} for e in events]


@pytest.fixture(scope="module")
def apache():
    with Site("apache2", "apache2-bin") as site, traffic.backend() as backend:
        port = site.port()
        variables = configure(site, port, backend, site.port())
        command = [site.root / "usr/sbin/apache2", "-d", site.root / "etc/apache2", "-DFOREGROUND"]

        def work(size):
            # SIGWINCH lets it log the last request before it stops.
            with site.server(
                *command, ready=lambda: is_listening(port), stop=signal.SIGWINCH, variables=variables
            ):
                return [event for _ in range(size) for event in send(port)]

        requests = in_rounds(work)
        errors = [{**event, "code": code} for event in requests for code in event.get("codes", [])]
        yield SimpleNamespace(site=site, logs=site.path / "logs", requests=requests, errors=errors)


def with_format(apache, name):
    files = [apache.site.root / "etc/apache2" / file for file in ("apache2.conf", "sites-enabled/shop.conf")]
    [directive] = re.findall(rf"^LogFormat .* {name}$", "".join(f.read_text() for f in files), re.MULTILINE)
    return [f"--log-format={directive}", apache.site.path / "formats" / name]


def test_the_directory_counts_requests_and_errors_with_no_option(apache):
    log = [apache.logs]
    check_groups(log, apache.requests, ["status", "method", "path"], "--where=status>0")
    check_groups(log, apache.errors, ["code"], "--where=_level>=error")
    refused = [error for error in apache.errors if error["status"] < 500]
    check_groups(log, refused, ["client", "referer"], "--where=_level>=error", "--where=module~^auth")
    check_total(log, sum(event["bytes"] for event in apache.requests), "--sum=bytes")
    check_times(log, apache.requests, "--where=status>0")
    check_times(log, apache.errors, "--where=_level>=error")


@pytest.mark.parametrize("name", ["common", "combined", "vhost_combined"])
def test_debians_formats_need_no_option(apache, name):
    fields = [field for field in FORMATS[name][1] if field != "server_port"]
    check_groups([apache.site.path / "formats" / name], apache.requests, REQUEST + fields)


@pytest.mark.parametrize("name", FORMATS)
def test_the_servers_own_directive_reads_its_log(apache, name):
    log = with_format(apache, name)
    check_groups(log, apache.requests, REQUEST + FORMATS[name][1])
    check_times(log, apache.requests)
    if re.search(r"%D|s}T", log[0]):
        check_durations(log, apache.requests, "request_time")
