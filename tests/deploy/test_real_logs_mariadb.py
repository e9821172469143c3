"""The logs of Debian's MariaDB give the counts of the logins and statements that were sent."""

import time
from types import SimpleNamespace

import pytest

from questions import check_durations, check_groups, check_times, check_total
from servers import Site, in_rounds

SLEEP_SECONDS = 0.25
SET_UP = """set slow_query_log = 0; create database shop; create user ann@localhost, 'zoë lee'@localhost;
            grant all on shop.* to ann@localhost, 'zoë lee'@localhost;
            create table shop.items (id int); insert into shop.items values (1), (2), (3)"""
# Each statement with the rows that it gives and the least time that it takes.
STATEMENTS = {
    "select * from items": (3, 0),
    "select 'é\n\n# Query_time: 99.0  Rows_sent: 99',\n'2026-03-01 10:00:00',\n  id from items limit 2": (
        2,
        0,
    ),
    f"select sleep({SLEEP_SECONDS})": (1, SLEEP_SECONDS),
    "update items set id = id": (0, 0),
}


def configure(site):
    """The logs are those that Debian's file offers in its comments."""
    changes = {
        "/run/mysqld": site.path,
        "= /usr\n": f"= {site.root}/usr\n",
        "bind-address ": f"skip-networking\nsocket = {site.path}/socket\ndatadir = {site.path}/data\n#",
        "#log_error ": "log_error ",
        "#log_slow_query_file ": "log_slow_query\nlog_slow_query_time = 0\nlog_slow_query_file ",
        "#log_slow_verbosity ": "log_slow_verbosity ",
        "/var/log/mysql": site.directory("logs"),
        "[embedded]": "innodb_log_file_size = 4M\n[embedded]",
    }
    text = site.debian_file("etc/mysql/mariadb.conf.d/50-server.cnf", changes)
    defaults = f"--defaults-file={site.write('my.cnf', text)}"
    words = ["--auth-root-authentication-method=normal", "--skip-test-db", "--force", "--skip-log-slow-query"]
    site.run(site.root / "usr/bin/mariadb-install-db", defaults, f"--basedir={site.root}/usr", *words)
    (site.path / "logs/error.log").unlink(missing_ok=True)
    return defaults


def send(client):
    events = []
    for user in ("ann", "zoë lee"):
        for statement, (rows, least_seconds) in STATEMENTS.items():
            start = time.monotonic()
            client(user, "--database=shop", "--execute", statement)
            timing = {"least_seconds": least_seconds, "seconds": time.monotonic() - start}
            events.append(
                {"user": user, "database": "shop", "query": f"{statement};", "Rows_sent": rows, **timing}
            )
        client(user, "--password=wrong", status=1)
        message = f"Access denied for user '{user}'@'localhost' (using password: YES)"
        events.append({"_level": "warn", "message": message})
    return events


@pytest.fixture(scope="module")
def mariadb():
    with Site("mariadb-server", "mariadb-server-core", "mariadb-client-core") as site:
        defaults, errors = configure(site), site.path / "logs/error.log"

        def client(user, *words, **options):
            words = ["--no-defaults", f"--socket={site.path}/socket", f"--user={user}", "--comments", *words]
            return site.run(site.root / "usr/bin/mariadb", *words, **options)

        def work(size):
            def is_ready():
                return errors.exists() and errors.read_bytes().count(b"ready for connections") == size

            with site.server(site.root / "usr/sbin/mariadbd", defaults, ready=is_ready):
                if size == 1:
                    client("root", "--execute", SET_UP)
                return [event for _ in range(size) for event in send(client)]

        events = in_rounds(work)
        yield SimpleNamespace(
            logs=site.path / "logs",
            statements=[event for event in events if "query" in event],
            refusals=[event for event in events if "message" in event],
        )


def test_the_error_log_has_the_refused_logins(mariadb):
    log = [mariadb.logs / "error.log"]
    check_groups(log, mariadb.refusals, ["_level", "message"], "--where=_level>=warn", "--where=thread>0")
    check_total(log, 3, "--events", "--where=_level=info", "--where=message~ready for connections")
    check_times(log, mariadb.refusals, "--where=message~^Access denied")


def test_the_slow_log_has_each_statement_once(mariadb):
    log = [mariadb.logs / "mariadb-slow.log"]
    check_groups(log, mariadb.statements, ["user", "database", "Rows_sent", "query"])
    check_durations(log, mariadb.statements, "duration")
    check_times(log, mariadb.statements)


def test_both_logs_are_one_directory(mariadb):
    check_groups([mariadb.logs], mariadb.refusals, ["_level"], "--where=_level>=warn", "--where=thread>0")
    check_groups([mariadb.logs], mariadb.statements, ["user"], "--where=duration>=0")
