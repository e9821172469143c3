"""Windows, periods and zones, through the programs."""

import json
import os
import shutil
import subprocess
import time
from datetime import datetime, timezone

import pytest

from daemon import Daemon, Error, public_directory
from programs import HAYRAKE, count, output_of, run, samples, totals

NOON = b"2026-07-01 12:00:00 INFO a\n"


def groups(result):
    return [[*group["key"], *group["counts"].values()] for group in result["groups"]]


def option(result, name):
    (value,) = [word.partition("=")[2] for word in result["query"] if word.startswith(f"--{name}=")]
    return value


def log_at(*seconds):
    return "".join(f"{datetime.fromtimestamp(at, timezone.utc).isoformat()} a\n" for at in seconds).encode()


def in_zone(setting):
    return {**os.environ, "TZ": setting}


@pytest.mark.parametrize(
    "typed, absolute",
    [
        ("2026-03-01", "2026-03-01T00:00:00+01:00"),
        ("2026/3/1 9:05", "2026-03-01T09:05:00+01:00"),
        (" 2026-03-01 14:00:07,5 ", "2026-03-01T14:00:07.5+01:00"),
        ("2026-03-01t14:00:00z", "2026-03-01T15:00:00+01:00"),
        ("2026-03-01 14:00 -0330", "2026-03-01T18:30:00+01:00"),
        ("@1772323200", "2026-03-01T01:00:00+01:00"),
        ("@1772323200250", "2026-03-01T01:00:00.25+01:00"),
        ("2026-03-29 02:30", "2026-03-29T03:00:00+02:00"),
        ("2026-10-25 02:30", "2026-10-25T02:30:00+02:00"),
    ],
)
def test_the_result_holds_the_absolute_time(typed, absolute):
    assert option(count("--tz", "Europe/Berlin", "--since", typed, input=NOON), "since") == absolute


def test_relative_times_count_from_the_start():
    before = time.time()
    results = {
        typed: count("--since", typed, input=NOON)
        for typed in ("now", "1H 30 minutes ago", "Yesterday", "14:00")
    }
    after = time.time()
    since = {
        typed: datetime.fromisoformat(option(got, "since")).timestamp() for typed, got in results.items()
    }
    midnights = {before // 86400 * 86400, after // 86400 * 86400}
    assert (
        before - 0.001 <= since["now"] <= after
        and before - 0.001 <= since["1H 30 minutes ago"] + 5400 <= after
    )
    assert since["Yesterday"] + 86400 in midnights
    assert before - 86400 < since["14:00"] <= after and since["14:00"] % 86400 == 14 * 3600


@pytest.mark.parametrize(
    "since, until, hours", [("14:00", "15:00", 1), ("23:00", "01:00", 2), ("00:00", "23:00", 23)]
)
def test_two_clocks_make_a_window_that_has_begun(since, until, hours):
    result = count("--since", since, "--until", until, input=NOON)
    start, end = (datetime.fromisoformat(option(result, name)).timestamp() for name in ("since", "until"))
    assert start <= time.time() and end - start == hours * 3600


def test_shards_that_took_a_clock_for_different_days_are_not_merged(tmp_path):
    (tmp_path / "a.log").write_bytes(NOON)
    for shard, day in enumerate(["yesterday", "today"]):
        done = run("--format", "json", "--shard", f"{shard}/2", "--since", f"{day} 14:05", tmp_path / "a.log")
        (tmp_path / f"{shard}.json").write_bytes(done.stdout)
    done = run("--merge", *tmp_path.glob("*.json"))
    assert done.returncode != 0 and b"--since" in done.stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--since", "03/05/2026"], "such as 2026-03-01"),
        (["--since", "15"], "such as 2026-03-01"),
        (["--until", "2026-02-30"], "calendar"),
        (["--since", "1h", "--until", "2h"], "window is empty"),
        (["--every", "0s"], "not a period"),
        (["--every", "1M"], "1mo"),
        (["--every", "36h"], "whole days"),
        (["--since", "1h", "--sorted=soon"], "--sorted"),
        (["--time-format", "%Y-%m-%q"], "%q"),
        (["--time-format", "yyyy-MM-dd"], "strptime"),
        (["--since", "15m", "--shard", "0/2", "."], "different moments"),
    ],
)
def test_a_bad_option_names_its_cause(words, cause):
    done = run(*words)
    assert done.returncode == 2 and cause in done.stderr.decode()


@pytest.mark.parametrize(
    "typed, name, offset",
    [
        ("europe/berlin", "Europe/Berlin", "+02:00"),
        ("+0530", "+05:30", "+05:30"),
        ("UTC-3", "-03:00", "-03:00"),
        ("Etc/GMT+3", "Etc/GMT+3", "-03:00"),
        ("z", "UTC", "Z"),
    ],
)
def test_spellings_of_a_zone(typed, name, offset):
    result = count("--tz", typed, "--min", "_time", input=NOON)
    assert (option(result, "tz"), totals(result)) == (name, [f"2026-07-01T12:00:00{offset}"])


@pytest.mark.parametrize(
    "setting, name",
    [
        (":Asia/Tokyo", "Asia/Tokyo"),
        ("/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"),
        ("UTC+2", "-02:00"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "CET-1CEST,M3.5.0,M10.5.0/3"),
        ("CET-1CEST", "CET-1CEST,M3.2.0,M11.1.0"),
        ("", "UTC"),
    ],
)
def test_the_local_zone_gets_a_name(setting, name):
    assert option(count("--every", "1d", input=NOON, env=in_zone(setting)), "tz") == name


def test_a_copy_of_a_zone_is_known_by_its_content(tmp_path):
    copy = shutil.copy("/usr/share/zoneinfo/Asia/Kathmandu", tmp_path / "copy")
    assert option(count("--every", "1d", input=NOON, env=in_zone(str(copy))), "tz").startswith("Asia/Kat")


@pytest.mark.parametrize("linked", ["Etc/UTC", "Europe/London"])
@pytest.mark.parametrize("padding", [b"", b"\n"], ids=["same-release", "other-release"])
def test_a_link_to_a_zone_that_was_overwritten_is_known_by_its_content(linked, padding, tmp_path):
    target = tmp_path / "zoneinfo" / linked
    target.parent.mkdir(parents=True)
    with open("/usr/share/zoneinfo/Asia/Kathmandu", "rb") as file:
        target.write_bytes(file.read() + padding)
    (tmp_path / "localtime").symlink_to(target)
    result = count("--min", "_time", input=NOON, env=in_zone(str(tmp_path / "localtime")))
    assert option(result, "tz").startswith("Asia/Kat") and totals(result) == ["2026-07-01T12:00:00+05:45"]


def test_a_zone_that_is_mounted_over_another_is_known_by_its_content():
    mount = "mount --bind /usr/share/zoneinfo/Asia/Tokyo /usr/share/zoneinfo/Europe/London"
    if subprocess.run(["unshare", "-rm", "sh", "-c", mount], capture_output=True).returncode != 0:
        pytest.skip("no mount namespace can be made")
    words = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'{mount} && exec "$@"',
        "sh",
        HAYRAKE,
        "--format",
        "json",
        "--min",
        "_time",
    ]
    done = subprocess.run(
        words, input=NOON, capture_output=True, env=in_zone("/usr/share/zoneinfo/Europe/London")
    )
    assert option(json.loads(done.stdout), "tz") == "Asia/Tokyo"


def test_the_daemon_reads_the_zones_that_a_log_names():
    with public_directory() as root, Daemon(root) as daemon:
        (root / "a.log").write_bytes(
            b"[17-Mar-2026 14:40:00 Europe/Paris] a\n[17-Mar-2026 22:45:00 Asia/Tokyo] b\n"
        )
        result = daemon.count("--tz", "UTC", "--min", "_time", "--max", "_time", "a.log")
        assert totals(result) == ["2026-03-17T13:40:00Z", "2026-03-17T13:45:00Z"]


@pytest.mark.parametrize(
    "setting",
    ["Nowhere/Town", "Asia", "asia/tokyo", ":/missing", "/dev/null", "tzdata.zi", "+03:00", "ABC", "AB-1"]
    + ["ABC-25", "<+03-3", "CET-1,", "CET-1CEST,M3.5.0", "CET-1CEST,M13.5.0,M10.5.0"]
    + [pytest.param("A" * 105 + "-1BBB,M3.5.0,M10.5.0/12", id="too-long")],
)
def test_an_unknown_local_zone_fails_only_queries_that_need_times(setting):
    assert totals(count("--events", input=NOON, env=in_zone(setting))) == [1]
    done = run("--every", "1d", input=NOON, env=in_zone(setting))
    assert done.returncode == 2 and f"$TZ is '{setting[:20]}" in done.stderr.decode()


def check_clocks_of_date(seconds, env):
    """The clock readings that date gives for some moments must be read as those moments."""
    moments = "".join(f"@{second}\n" for second in seconds).encode()
    log = output_of("date", "-f", "-", "+%F %T a", input=moments, env=env).encode()
    result = count("--by", "_time", input=log, env=env)
    assert sorted(datetime.fromisoformat(key).timestamp() for key, _ in groups(result)) == list(seconds)
    # This is the name that a client sends to a daemon.
    assert groups(count("--by", "_time", "--tz", option(result, "tz"), input=log)) == groups(result)


@pytest.mark.parametrize(
    "setting",
    ["", ":", "UTC0", "GMT+3", ":CET-1", "<+03>-3", "<-0330>3:30", "ABC-1:02:03", "ABC+0:00:30", "ABC-24"]
    + [
        "ABCDEFGHIJKLMNOP-2",
        "CET-1CEST",
        "CET-1CEST,",
        "<+03>-3<+0330>-3:30",
        "EST5EDT",
        "AAA3BBB,J60,300/-1",
    ]
    + ["NZST-12NZDT,M9.5.0,M4.1.0/3", ":Europe/Paris", ":/usr/share/zoneinfo/Asia/Tokyo", "./Asia//Tokyo"]
    + [":/etc/localtime"],
)
def test_the_local_zone_is_that_of_date(setting):
    check_clocks_of_date(range(1768478400, 1798761600, 30 * 86400), in_zone(setting))


def test_a_rule_without_dates_changes_when_that_of_date_does(tmp_path):
    """With tzdata's file posixrules, glibc 2.36 changes at the wrong hour, and is in New York from 2038."""
    env = {**in_zone("CET-1CEST"), "TZDIR": str(tmp_path)}
    spring, autumn = 1772931600, 1793491200
    check_clocks_of_date([spring - 1, spring, autumn - 1, autumn + 3600, 2224756800], env)


def test_a_zone_with_leap_seconds_has_the_offsets_of_its_namesake():
    if not os.path.exists("/usr/share/zoneinfo/right"):
        pytest.skip("tzdata has no zones with leap seconds here")
    for setting in ("right/Asia/Tokyo", "/usr/share/zoneinfo/right/Asia/Tokyo"):
        assert option(count("--every", "1d", input=NOON, env=in_zone(setting)), "tz") == "Asia/Tokyo"


def test_the_daemon_takes_any_zone_and_no_other_file():
    with public_directory() as root, Daemon(root, env=in_zone("Asia/Kolkata")) as daemon:
        (root / "a.log").write_bytes(NOON)
        zone_file = shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", root / "zone")
        assert totals(daemon.count("--min", "_time", "a.log")) == ["2026-07-01T12:00:00+05:30"]
        result = count("--server", daemon.address, "--min", "_time", root / "a.log", env=in_zone("US/Hawaii"))
        assert totals(result) == ["2026-07-01T12:00:00-10:00"]
        for name in (
            zone_file,
            f"../../..{zone_file}",
            "localtime",
            "Asia",
            "tzdata.zi",
            "right/UTC",
            "UTC\0",
        ):
            reply = daemon.call("COUNT", "--tz", name, "--events", "a.log")
            assert isinstance(reply, Error), name


@pytest.mark.parametrize(
    "extent, period", [(10, 1), (100, 5), (3 * 3600, 300), (4 * 86400, 3 * 3600), (90 * 86400, 86400)]
)
def test_auto_follows_the_extent_of_the_times(extent, period, tmp_path):
    start = 1772323200
    seconds = [start + extent * i // 200 for i in range(200)]
    for part in range(4):
        (tmp_path / f"{part}.log").write_bytes(log_at(*seconds[50 * part : 50 * part + 50]))
    expected = groups(count("--every", f"{period}s", tmp_path))
    assert groups(count("--every", "auto", tmp_path)) == expected
    for shard in range(3):
        done = run(
            "--format", "json", "--shard", f"{shard}/3", "--every", "auto", *sorted(tmp_path.glob("*.log"))
        )
        (tmp_path / f"{shard}.json").write_bytes(done.stdout)
    assert groups(count("--merge", *tmp_path.glob("*.json"))) == expected


def test_auto_follows_a_window_of_known_length():
    assert option(count("--since", "15m", "--every", "auto", input=NOON), "every") == "30s"


def test_csv_fills_empty_periods_but_not_from_1970():
    lines = run("--every", "1s", "--format", "csv", input=log_at(5, 1772323200, 1772323202)).stdout.split()
    assert lines[1:] == [
        b"1970-01-01T00:00:05Z,1",
        b"2026-03-01T00:00:00Z,1",
        b"2026-03-01T00:00:01Z,0",
        b"2026-03-01T00:00:02Z,1",
    ]


@pytest.mark.parametrize("top", [2, 3])
def test_the_largest_periods_come_without_the_empty_ones_between_them(top):
    log = log_at(1772323200, 1772323205)
    lines = run("--every", "1s", "--top", top, "--format", "csv", input=log).stdout.split()
    assert [line for line in lines if line.startswith(b"2026")] == [
        b"2026-03-01T00:00:00Z,1",
        b"2026-03-01T00:00:05Z,1",
    ]


@pytest.mark.parametrize(
    "log, advice",
    [
        (b"a\nb\n", "--time-field"),
        (b'{"time":0.25}\n', "--time-field"),
        (b"03/05/2026 10:00:00 INFO a\n", "--time-format '%d/%m/%Y %H:%M:%S'"),
        (b"2026-03-01 10:00:00 IST [7] LOG:  a\n", "--tz"),
        (b"2026-02-30 10:00:00 INFO a\n", "--time-format"),
        (b"03/03/2026 10:00:00 INFO a\n" * 5000 + b"03/04/2026 10:00:00 INFO a\n", "--time-format"),
        (b"2026-11-01 01:00:00 CDT [7] LOG:  a\n" * 5000 + b"2026-11-01 01:00:00 CST [7] LOG:  a\n", "--tz"),
        (b"2026-03-17 13:00:00 XYZT INFO a\n", "--tz that zone"),
        (b'{"timestamp":202603171000}\n', "'%Y%m%d%H%M'"),
        (b'{"time":"2026-03-17 01:40:00 nachm."}\n', "only the start of '2026-03-17 01:40:00 nachm.'"),
    ],
    ids="none duration day-or-month zone no-such-day later-order later-zone unknown-zone digits text".split(),
)
def test_what_cannot_be_read_is_unparsed_with_the_option_that_helps(log, advice):
    (row,) = count("--every", "1d", input=log)["files"]
    assert row["status"] == "unparsed" and advice in row["detail"]
    assert count("--events", input=log)["complete"]


@pytest.mark.parametrize(
    "log, options",
    [
        (b'{"when":"2026-03-01T10:00:00Z","time":0.25}\n', ["--time-field", "when"]),
        (b'{"time":0.25,"ts":1772359200}\n', []),
        (b"2020-01-01T00:00:00Z 2026-03-01 10:00:00 a\n", ["--time-field", 2]),
        (b"260301 100000 7 INFO a\n", ["--time-format", "%y%m%d %H%M%S"]),
        (b"2026-03-01 10:00:00 XYZT a\n", ["--time-format", "%F %T XYZT"]),
        (b"x 2026-03-01 10:00:00 SWIFT a\n" + b"x 2026-03-01 10:00:00 b\n", ["--time-field", 2]),
        (b'{"log":"2026-03-01 10:00:00 INFO a"}\n', []),
        (b"Mar  1 10:00:00 h a: b\n", ["--year", 2026]),
        (b"\xef\xbb\xbfKind;Date;Time\r\nx;01.03.2026;10:00:00\r\n", []),
        (b"id,Timestamp\n1,3/1/2026 10:00 AM\n2,3/21/2026 1:00 PM\n", []),
    ],
)
def test_times_in_other_places(log, options):
    assert totals(count("--min", "_time", *options, input=log)) == ["2026-03-01T10:00:00Z"]


def test_an_event_with_no_time_is_outside_the_window_with_a_warning():
    result = count("--since", "2026-01-01", input=b'{"ts":1772359200}\n' * 2 + b'{"a":1}\n')
    assert totals(result) == [2] and "1 event has no time" in result["warnings"][0]


def test_every_sample_log_has_times_or_says_why_not():
    timeless = {"LICENSE", "logfile_strace_log.2", "logfile_syslog_fr.0"}
    result = json.loads(run("--format", "json", "--events", "--min", "_time", samples("logs")).stdout)
    assert len(result["files"]) > 40
    for row in result["files"]:
        if os.path.basename(row["path"]) in timeless:
            assert row["status"] == "unparsed" and "--time-format" in row["detail"], row
        else:
            assert row["status"] == "ok" and bool(row["counts"]["min:_time"]) == bool(
                row["counts"]["events"]
            ), row
