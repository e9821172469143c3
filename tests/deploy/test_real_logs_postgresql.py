"""The three forms of log of Debian's PostgreSQL give the counts of the statements that were sent."""

import re
import time
from types import SimpleNamespace

import pytest

from questions import check_durations, check_groups, check_times
from servers import Site, in_rounds

SLEEP_SECONDS = 0.25
SET_UP = """create role ann login; create role "zoë@example.com" login; create database shop;
            \\connect shop
            create table items (id int primary key); insert into items values (1);
            grant all on items to public;
            alter database shop set log_min_duration_statement = 0;"""
# The later lines look like entries of the log, and like the ends of a CSV row.
AWKWARD = "select 'a,\"b\"\n2026-03-01 10:00:00.000 UTC [7] ERROR:  no\n\nDETAIL:  é',\n  2"
GOOD = {"select 1": 0, AWKWARD: 0, f"select pg_sleep({SLEEP_SECONDS})": SLEEP_SECONDS}
BAD = {
    "select 1/0": {"message": "division by zero"},
    "insert into items\nvalues (1)": {
        "message": 'duplicate key value violates unique constraint "items_pkey"',
        "detail": "Key (id)=(1) already exists.",
    },
    "do $$ begin raise 'out of stock' using detail = E'two\\nlines', hint = 'Order more.'; end $$": {
        "message": "out of stock",
        "detail": "two\nlines",
        "hint": "Order more.",
    },
}
every_form = pytest.mark.parametrize("form", ["log", "csv", "json"])


def configure(site, programs):
    site.run(programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres", site.path / "data")
    defaults = site.debian_file("usr/share/postgresql-common/createcluster.conf", {"%%": "%"})
    with open(site.path / "data/postgresql.conf", "a") as file:
        file.write(
            f"""{re.search("^log_line_prefix.*", defaults, re.MULTILINE)[0]}
            listen_addresses = ''
            unix_socket_directories = '{site.path}'
            fsync = off
            jit = off
            logging_collector = on
            log_destination = 'stderr,csvlog,jsonlog'
            log_directory = '{site.directory("logs")}'
            log_filename = 'postgresql.log'
            log_rotation_age = 0
            """
        )


def send(psql):
    events = []
    for user in ("ann", "zoë@example.com"):
        session = {"user": user, "database": "shop"}
        for statement, least_seconds in GOOD.items():
            start = time.monotonic()
            psql(user, "shop", "--command", statement)
            timing = {"least_seconds": least_seconds, "seconds": time.monotonic() - start}
            events.append({**session, **timing, "_level": "info"})
        for statement, fields in BAD.items():
            psql(user, "shop", "--command", statement, status=1)
            events.append({**session, **fields, "_level": "error", "statement": statement})
    psql("postgres", "postgres", "--command", "do $$ begin raise warning 'low stock'; end $$")
    events.append({"user": "postgres", "database": "postgres", "_level": "warn", "message": "low stock"})
    psql("ann", "crm", status=2)
    events.append(
        {"user": "ann", "database": "crm", "_level": "fatal", "message": 'database "crm" does not exist'}
    )
    return events


@pytest.fixture(scope="module")
def postgresql():
    with Site("postgresql-15", "postgresql-client-15", "postgresql-common") as site:
        programs = site.root / "usr/lib/postgresql/15/bin"
        configure(site, programs)

        def psql(user, database, *words, **options):
            return site.run(
                programs / "psql", "-Xw", "-h", site.path, "-U", user, "-d", database, *words, **options
            )

        def is_ready():
            """A connection that came too early would be logged as FATAL."""
            state = site.path / "data/postmaster.pid"
            return state.exists() and "\nready" in state.read_text()

        def work(size):
            with site.server(programs / "postgres", "-D", site.path / "data", ready=is_ready):
                if size == 1:
                    psql("postgres", "postgres", "--set=ON_ERROR_STOP=1", input=SET_UP)
                return [event for _ in range(size) for event in send(psql)]

        events = in_rounds(work)
        yield SimpleNamespace(
            logs=site.path / "logs",
            timed=[event for event in events if "seconds" in event],
            problems=[event for event in events if event["_level"] != "info"],
        )


@every_form
def test_a_problem_is_one_event_with_its_parts(postgresql, form):
    log = [postgresql.logs / f"postgresql.{form}"]
    check_groups(log, postgresql.problems, ["_level", "user", "database", "message"], "--where=_level>=warn")
    # In the plain form, PostgreSQL puts a tab before each later line.
    parts, newline = ["statement", "detail", "hint"], "\n\t" if form == "log" else "\n"
    errors = [
        {part: event[part].replace("\n", newline) for part in parts if part in event}
        for event in postgresql.problems
        if event["_level"] == "error"
    ]
    check_groups(log, errors, parts, "--where=_level=error")


@every_form
def test_each_statement_has_its_duration(postgresql, form):
    log = [postgresql.logs / f"postgresql.{form}"]
    check_groups(log, postgresql.timed, ["_level", "user", "database"], "--where=duration>=0")
    check_durations(log, postgresql.timed, "duration")


@every_form
def test_times(postgresql, form):
    log = [postgresql.logs / f"postgresql.{form}"]
    check_times(log, postgresql.timed, "--where=duration>=0")
    check_times(log, postgresql.problems, "--where=_level>=warn")


def test_the_three_forms_are_one_directory(postgresql):
    check_groups([postgresql.logs], postgresql.problems * 3, ["_level", "user"], "--where=_level>=warn")
