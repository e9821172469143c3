"""--sorted gives the same counts from fewer bytes, and says what it trusted."""

import gzip
import io
import json
import os
import random
import tarfile
import time

import pytest

from programs import count, run, totals

START = 1772323200  # 2026-03-01
EVENTS = 43200  # one for every two seconds of a day
WINDOW = ["--since", "2026-03-01 06:00", "--until", "2026-03-01 06:15"]
PADDING = "x" * 60
FORMS = {
    "text": ("", "%Y-%m-%d %H:%M:%S ERROR a\nCaused by: b at 2019-01-01 00:00:00\n\tat " + PADDING + "\n"),
    "json": ("", '{"time":"%Y-%m-%dT%H:%M:%SZ","a":"' + PADDING + '"}\n'),
    "csv": ("time,note\n", '%Y-%m-%d %H:%M:%S,"a\nb,' + PADDING + '"\n'),
    "container": ("", "%Y-%m-%dT%H:%M:%SZ stdout P a\n%Y-%m-%dT%H:%M:%SZ stdout F " + PADDING + "\n"),
}


def log_of(seconds, form="json"):
    header, entry = FORMS[form]
    return (
        header + "".join(time.strftime(entry, time.gmtime(START + second)) for second in seconds)
    ).encode()


def nearly_in_order():
    chance = random.Random(1)
    return [2 * i + chance.randint(0, 600) for i in range(EVENTS)]


def written(path, content, seconds_after_start=90000):
    path.write_bytes(content)
    os.utime(path, (START + seconds_after_start,) * 2)
    return path


def says(result, words):
    return any(words in warning for warning in result.get("warnings", []))


@pytest.fixture(scope="module")
def day():
    return log_of(range(0, 2 * EVENTS, 2))


@pytest.mark.parametrize("form", FORMS)
def test_any_window_has_all_its_events(form, tmp_path):
    seconds = nearly_in_order()
    content = log_of(seconds, form)
    paths = written(tmp_path / "a", content), written(tmp_path / "a.gz", gzip.compress(content, 1))
    for since, until in [(21600, 22500), (-9000, 100), (86000, 88000), (-9000, -8000), (40001, 40002)]:
        result = count("--sorted", "--since", f"@{START + since}", "--until", f"@{START + until}", *paths)
        expected = sum(since <= second < until for second in seconds)
        assert [row["counts"]["events"] for row in result["files"]] == [expected] * 2
        assert result["complete"] and len(result["warnings"]) == 1 and says(result, "trusted")


def test_what_lies_outside_the_window_is_not_read(day, tmp_path):
    """One stray event shows which bytes were read."""
    cut = day.index(b"\n", len(day) * 51 // 64) + 1
    content = day[:cut] + log_of([21700]) + day[cut:]
    for path in written(tmp_path / "a", content), written(tmp_path / "a.gz", gzip.compress(content, 1)):
        assert totals(count(*WINDOW, path)) == [451]
        result = count("--sorted", *WINDOW, path)
        assert totals(result) == [450] and says(result, "trusted") and "--sorted=15m" in result["query"]


def test_a_probe_that_disproves_the_order_makes_it_read_all(day, tmp_path):
    result = count("--sorted", *WINDOW, written(tmp_path / "twice", day + day))
    assert totals(result) == [900] and says(result, "not in order") and not says(result, "trusted")
    mixed = log_of(random.Random(1).sample(range(0, 2 * EVENTS, 2), EVENTS))
    result = count("--sorted", *WINDOW, written(tmp_path / "mixed.gz", gzip.compress(mixed, 1)))
    assert totals(result) == [450] and says(result, "not in order")


def test_the_slack_is_what_counts_as_order(tmp_path):
    path = written(tmp_path / "a", log_of(nearly_in_order()))
    assert says(count("--sorted=1m", *WINDOW, path), "not in order of time within 1m")


def test_files_and_members_last_written_before_the_window_are_passed_over(tmp_path):
    content = log_of([21700])
    written(tmp_path / "old", content, 3600)
    written(tmp_path / "within-the-slack", content, 21000)
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        for name, seconds in ("old", 3600), ("new", 22000):
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), START + seconds
            archive.addfile(member, io.BytesIO(content))
    os.utime(tmp_path / "all.tar", (START + 90000,) * 2)
    result = count("--sorted", *WINDOW, tmp_path)
    assert [row["counts"]["events"] for row in result["files"]] == [0, 1, 0, 1]
    assert result["complete"] and says(result, "last written before the window")
    assert totals(count(*WINDOW, tmp_path)) == [4]


def test_a_later_header_is_not_skipped(tmp_path):
    def entries(order, seconds):
        line = order.replace("a", "one").replace("b", "two") + f" {PADDING}\n"
        lines = [time.strftime("%Y-%m-%d %H:%M:%S ", time.gmtime(START + at)) + line for at in seconds]
        return f"#Fields: date time {order} c\n" + "".join(lines)

    content = entries("a b", range(0, 7200, 2)) + entries("b a", range(7200, 86400, 2))
    result = count("--sorted", *WINDOW, "--by", "a", written(tmp_path / "a", content.encode()))
    assert result["groups"] == [{"key": ["one"], "counts": {"events": 450}}]


def test_examples_after_a_skipped_start_have_no_line(day, tmp_path):
    (example,) = count("--sorted", *WINDOW, "--show", 1, written(tmp_path / "a", day))["examples"]
    assert example["offset"] == day.index(b'{"time":"2026-03-01T06:00:00Z') and not example.get("line")


def test_shards_share_the_window(day, tmp_path):
    paths = written(tmp_path / "a", day), written(tmp_path / "old", day, 60)
    for index in range(3):
        done = run("--format=json", f"--shard={index}/3", "--shard-size=16K", "--sorted", *WINDOW, *paths)
        assert json.loads(done.stdout)["complete"]
        (tmp_path / f"{index}.json").write_bytes(done.stdout)
    merged, whole = count("--merge", *tmp_path.glob("*.json")), count("--sorted", *WINDOW, *paths)
    assert totals(merged) == [450] and (merged["files"], merged["warnings"]) == (
        whole["files"],
        whole["warnings"],
    )
