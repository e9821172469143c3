"""The log of Debian's Redis gives the counts of the commands that were sent."""

from types import SimpleNamespace

import pytest

from questions import check_groups, check_times, check_total
from servers import Site, in_rounds

LEVELS = {"DEBUG": "debug", "VERBOSE": "debug", "NOTICE": "info", "WARNING": "warn"}
# A message's own words are no level.
MESSAGES = ['order "é" # 7', "order ERROR: none left"]
OURS = "--where=message~^(order|DB saved)"


def configure(site, logs):
    changes = {
        "\nport 6379": f"\nport 0\nunixsocket {site.path}/socket",
        "\ndaemonize yes": "",
        "/run/redis": site.path,
        "/var/log/redis": logs,
        "/var/lib/redis": site.path,
    }
    return site.write("redis.conf", site.debian_file("etc/redis/redis.conf", changes))


def send(command):
    """Debian's `loglevel notice` leaves the two lowest levels out, until it is changed."""
    events = []
    for setting, logged in (("notice", ["NOTICE", "WARNING"]), ("debug", LEVELS)):
        command("CONFIG", "SET", "loglevel", setting)
        for name, level in LEVELS.items():
            for message in MESSAGES:
                command("EVAL", f"redis.log(redis.LOG_{name}, ARGV[1])", 0, message)
                events += [{"_level": level, "message": message, "role": "M"}] * (name in logged)
    command("SAVE")
    return [*events, {"_level": "info", "message": "DB saved on disk", "role": "M"}]


@pytest.fixture(scope="module")
def redis():
    with Site("redis-server", "redis-tools") as site:
        logs, socket = site.directory("logs"), site.path / "socket"
        settings = configure(site, logs)

        def command(*words):
            site.run(site.root / "usr/bin/redis-cli", "-e", "-s", socket, *words)

        def work(size):
            # One start draws the logo, and none saves when it stops.
            words = [settings, "--save", "", "--always-show-logo", "yes" if size == 2 else "no"]
            with site.server(site.root / "usr/bin/redis-server", *words, ready=socket.exists):
                return [event for _ in range(size) for event in send(command)]

        yield SimpleNamespace(log=[logs], events=in_rounds(work))


def test_levels(redis):
    check_groups(redis.log, redis.events, ["_level", "role", "message"], OURS)
    warnings = [event for event in redis.events if event["_level"] == "warn"]
    check_groups(redis.log, warnings, ["message"], "--where=_level>=warn", OURS)


def test_times(redis):
    check_times(redis.log, redis.events, OURS)
    check_total(redis.log, 3, "--events", "--since=1h", "--where=message~^Received SIGTERM")
