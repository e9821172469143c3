"""Zones and periods against Python's zoneinfo, around each change of offset from 1970 to 2040.

make test takes the odd zones and a seeded few of the rest, and make test-zones takes them all."""

import os
import random
import shutil
import zoneinfo
from collections import Counter
from datetime import datetime, time, timedelta, timezone
from pathlib import Path

import pytest

from programs import count, output_of

SEED = int(os.environ.get("HAYRAKE_SEED", 1))
SYSTEM = Path("/usr/share/zoneinfo")
HOUR, DAY = 3600, 86400
END = int(datetime(2041, 1, 1, tzinfo=timezone.utc).timestamp())
ODD_ZONES = [
    "Africa/Casablanca",  # a summer time below standard time, listed far into the future
    "Africa/Monrovia",  # an offset with seconds
    "America/Havana",  # midnight is repeated
    "America/Nuuk",  # changes at a negative hour
    "America/St_Johns",  # changes a minute after midnight
    "Australia/Lord_Howe",  # changes by half an hour
    "Pacific/Apia",  # left a day out
]
SHORT_PERIODS = {"15m": 900, "1h": HOUR, "2h": 2 * HOUR, "6h": 6 * HOUR}
FIRST_DATES = {
    "1d": lambda date: date,
    "1w": lambda date: date - timedelta(date.weekday()),
    "1mo": lambda date: date.replace(day=1),
}


def zone_names():
    names = sorted(zoneinfo.available_timezones() - {"localtime"})
    if os.environ.get("HAYRAKE_ALL_ZONES"):
        return names
    return ODD_ZONES + random.Random(SEED).sample([name for name in names if name not in ODD_ZONES], 2)


class Judge:
    def __init__(self, path):
        with open(path, "rb") as file:
            self.zone = zoneinfo.ZoneInfo.from_file(file)
        probes = range(0, END, 3 * DAY)
        offsets = [self.offset(second) for second in probes]
        self.changes = [self.change_after(at) for at, a, b in zip(probes, offsets, offsets[1:]) if a != b]

    def offset(self, second):
        return datetime.fromtimestamp(second, self.zone).utcoffset()

    def change_after(self, low):
        high, before = low + 3 * DAY, self.offset(low)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.offset(middle) == before else (low, middle)
        return high

    def clock(self, second):
        return datetime.fromtimestamp(second, self.zone).replace(tzinfo=None)

    def instant(self, clock, fold=0):
        return int(clock.replace(tzinfo=self.zone, fold=fold).timestamp())

    def instants_showing(self, clock):
        return [at for at in (self.instant(clock, 0), self.instant(clock, 1)) if self.clock(at) == clock]

    def text(self, second):
        zone = timezone.utc if self.offset(second).seconds % 60 else self.zone
        return datetime.fromtimestamp(second, zone).isoformat().replace("+00:00", "Z")

    def changes_near(self, second, reach):
        return [change for change in self.changes if abs(change - second) <= reach]

    def period_start(self, second, period):
        if period in FIRST_DATES:
            midnight = datetime.combine(FIRST_DATES[period](self.clock(second).date()), time())
            jumps = [at for at in self.changes_near(second, 33 * DAY) if self.clock(at) >= midnight]
            return min(self.instants_showing(midnight) + jumps)

        def floor(at):
            clock = self.clock(at)
            return clock - (clock - datetime.combine(clock.date(), time())) % timedelta(
                0, SHORT_PERIODS[period]
            )

        jumps = [at for at in self.changes_near(second, DAY) if floor(at) != floor(at - 1)]
        return max(at for at in self.instants_showing(floor(second)) + jumps if at <= second)


@pytest.fixture(scope="module")
def slim(tmp_path_factory):
    """The system's zones as slim files, which leave most changes to their closing rule."""
    zic = shutil.which("zic", path=os.defpath + ":/usr/sbin")
    if not zic or not (SYSTEM / "tzdata.zi").exists():
        pytest.skip("zic or tzdata.zi is missing")
    folder = tmp_path_factory.mktemp("slim")
    output_of(zic, "-b", "slim", "-d", folder, SYSTEM / "tzdata.zi")
    return folder


def instants_around(changes, chance):
    for change in changes + [chance.randrange(3 * DAY, END) for _ in range(5)]:
        yield from (change - 1, change, change + chance.randint(-2 * HOUR, 2 * HOUR))
        yield change + chance.randint(-DAY, DAY)


def check_zone(name, folder):
    """Python reads the system's file, since it misreads the slim America/Ojinaga that glibc's zic writes."""
    chance = random.Random(f"{SEED} {name}")
    judge = Judge(SYSTEM / name)
    seconds = list(instants_around(judge.changes, chance))

    def check(clocks, suffix, expected, *options):
        log = "".join(f"{clock.isoformat()}{suffix} a\n" for clock in clocks).encode()
        result = count("--tz", name, *options, input=log, env={**os.environ, "TZDIR": str(folder)})
        got = {group["key"][0]: group["counts"]["events"] for group in result["groups"]}
        assert got == Counter(map(judge.text, expected)), f"{options} with HAYRAKE_SEED={SEED}"

    in_utc = [datetime(1970, 1, 1) + timedelta(0, second) for second in seconds]
    check(in_utc, "Z", seconds, "--by", "_time")
    # By the offset of two hours before, some of these readings were skipped and some repeated.
    clocks = [clock + judge.offset(second - 2 * HOUR) for clock, second in zip(in_utc, seconds)]
    check(clocks, "", map(judge.instant, clocks), "--by", "_time")
    for period in [*SHORT_PERIODS, *FIRST_DATES]:
        check(in_utc, "Z", [judge.period_start(second, period) for second in seconds], "--every", period)


@pytest.mark.parametrize("name", zone_names())
def test_a_zone_agrees_with_python(name):
    check_zone(name, SYSTEM)


@pytest.mark.parametrize("name", zone_names() if os.environ.get("HAYRAKE_ALL_ZONES") else ODD_ZONES[3:6:2])
def test_a_slim_file_agrees_with_python(name, slim):
    check_zone(name, slim)
