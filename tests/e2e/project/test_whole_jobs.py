"""The whole jobs of docs/recipes.md print what the page shows, and that is what Python works out."""

import ipaddress
import math
import re
import shutil
from collections import defaultdict
from datetime import timedelta

import pytest

import job_logs
from manual import COMMAND, CONSOLE_BLOCK, RECIPES, printed_by
from programs import BUILD


@pytest.fixture
def rows_of(tmp_path):
    """Runs the example under a heading, and gives the cells of its rows."""

    def run(heading):
        section = RECIPES.read_text().split(f"\n## {heading}\n")[1]
        _, command, shown = COMMAND.split(CONSOLE_BLOCK.search(section)[0])
        assert printed_by(f"{{ {command}; }} | cat", tmp_path) == shown
        return [re.split(r" {2,}", line.strip()) for line in shown.splitlines()[1:]]

    return run


def report(requests, month):
    """The requests, the error rate and the 99th percentile of each route. Times up to 255 are exact."""
    routes = defaultdict(list)
    for request in requests:
        if request.time.month == month and not request.is_bot:
            routes[request.route].append(request)
    return {
        route: [
            len(group),
            pytest.approx(sum(each.status >= 500 for each in group) / len(group), abs=5e-5),
            sorted(each.took_ms for each in group)[math.ceil(0.99 * len(group)) - 1],
        ]
        for route, group in routes.items()
    }


def test_the_worst_endpoints_and_last_month(tmp_path, rows_of):
    requests = job_logs.write_requests(tmp_path)
    before, now = report(requests, 11), report(requests, 12)
    worst = sorted(
        (route for route in now if now[route][0] >= 100), key=lambda route: -now[route][1].expected
    )
    assert len(worst) == len(now) - 1
    for heading, earlier in (("Which endpoints are the worst?", 3), ("And how were they last month?", 1)):
        rows = [[*map(float, cells), route] for *cells, route in rows_of(heading) if route.startswith("/")]
        assert rows == [[*now[route], *before[route][earlier:], route] for route in worst]


def test_the_guessers_that_got_in(tmp_path, rows_of):
    logins = job_logs.write_logins(tmp_path)

    def failures_up_to(last):
        return sum(
            each.client == last.client
            and not each.succeeded
            and timedelta() <= last.time - each.time < timedelta(minutes=5)
            for each in logins
        )

    bursts = [each for each in logins if not each.succeeded and failures_up_to(each) > 10]
    guessers = {
        a.client for a in bursts for b in logins if b.succeeded and b.client == a.client and b.time > a.time
    }
    assert [row[0] for row in rows_of("Who guessed passwords, and then got in?")] == sorted(guessers) and len(
        guessers
    ) == 2


def test_the_hits_of_a_long_list(tmp_path, rows_of):
    requests, entries = job_logs.write_requests(tmp_path), job_logs.write_suspects(tmp_path)
    networks, hits = [
        ipaddress.ip_network(entry) for entry in entries if entry.startswith("10.")
    ], defaultdict(list)
    for request in requests:
        for network in networks:
            if ipaddress.ip_address(request.client) in network:
                hits[str(network).removesuffix("/32")].append(f"{request.time:%FT%T}Z")
    rows = rows_of("Did any of 5,000 addresses and 200 ranges visit?")[:-1]
    assert {entry: cells for *cells, entry in rows} == {
        entry: [str(len(times)), times[0], times[-1]] for entry, times in hits.items()
    }


def test_the_errors_of_pods(tmp_path, rows_of):
    errors = job_logs.write_pods(tmp_path)
    rows = rows_of("Which pods log errors?")[:-1]
    assert {(namespace, pod): int(count) for count, namespace, pod in rows} == {
        pod: count for pod, count in errors.items() if count
    }


def test_the_denied_calls(tmp_path, rows_of):
    calls = job_logs.write_trail(tmp_path)
    rows = rows_of("Who was denied in CloudTrail?")[:-1]
    assert {(arn.rpartition(":")[2], action): int(count) for count, arn, action in rows} == {
        (caller, action): count
        for (caller, action, error), count in calls.items()
        if error in ("AccessDenied", "Client.UnauthorizedOperation")
    }


def test_the_new_kinds_of_message(tmp_path, rows_of):
    shutil.copy(BUILD / "example/app.log", tmp_path)
    kinds = defaultdict(list)
    for time, message in re.findall(r"^(\S+ \S+) [A-Z]+ +(.*)", (tmp_path / "app.log").read_text(), re.M):
        kinds[re.sub(r"\d[\w.]*", "*", message)].append(time)
    rows = [row for row in rows_of("Which kinds of message are new?") if row[-1] in kinds]
    assert {kind: int(count) for count, _, kind in rows} == {
        kind: len(times) for kind, times in kinds.items() if times[0] >= "2026-03-01 14:00"
    }


def test_the_alert(tmp_path, rows_of):
    requests = [
        each for each in job_logs.write_requests(tmp_path) if each.time.month == 12 and each.time.day == 31
    ]
    assert sum(each.status >= 500 for each in requests) > len(requests) / 20
    assert ["exit status 3"] in rows_of("How does cron tell me when it is bad?")
