"""A group is shown if any event is in it, even if its measures are 0 or null."""

import re
from pathlib import Path

import pytest

from daemon import Daemon
from programs import count, run, totals
from shards import run_shards

LOG = "k=a v=0\nk=a v=0\nk=b v=3\nk=c\nk=d v=-2\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "UTC")
    Path("log").write_text(LOG)
    return tmp_path


def groups(result):
    return [(*group["key"], *group["counts"].values()) for group in result["groups"]]


def printed(*args):
    done = run(*args)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.mark.parametrize("measure", ["--min=v", "--max=v", "--sum=v", "--mean=v"])
def test_zero_sorts_as_a_number_and_null_comes_last(measure):
    result = count("--by=k", measure, "log")
    assert groups(result) == [("b", 3), ("a", 0), ("d", -2), ("c", None)]
    assert (result["group_count"], result["warnings"]) == (4, [])


def test_a_count_of_values_or_bytes_may_be_zero():
    assert groups(count("--by=k", "--distinct=v", "log"))[-1] == ("c", 0)
    assert groups(count("--by=k", "--byte=51", "log")) == [("b", 1), ("a", 0), ("c", 0), ("d", 0)]


def test_only_patterns_alone_leave_out_a_group_with_no_match():
    assert groups(count("--by=k", "-e", "v=3", "log")) == [("b", 1)]
    assert groups(count("--by=k", "-e", "v=3", "-e", "zz", "--any", "log")) == [("b", 1, 0, 1)]
    assert groups(count("--by=k", "-o", "-e", "3*", "log")) == [("b", 1)]
    assert groups(count("--by=k", "-e", "v=3", "--max=v", "log"))[1:3] == [("a", 0, 0), ("c", 0, None)]


def test_top_counts_and_chooses_such_groups():
    result = count("--by=k", "--sum=v", "--top=2", "log")
    assert groups(result) == [("b", 3), ("a", 0)]
    assert (result["group_count"], result["other"]) == (4, {"sum:v": -2})


def test_every_format_has_them():
    question = ["--by=k", "--sum=v", "log"]
    assert printed(*question).split() == "sum:v k 3 b 0 a -2 d - c 1 total".split()
    assert printed("--format=csv", *question) == "k,sum:v\nb,3\na,0\nd,-2\nc,\n"
    cells = re.findall(r'<td class="key">(\w)<td class="number">([^<]*)', printed("--format=html", *question))
    assert cells == [("b", "3"), ("a", "0"), ("d", "-2"), ("c", "-")]
    series = re.findall(
        r'hayrake_result_(\w+){measure="sum:v",k="(\w)"} (.*)', printed("--format=prometheus", *question)
    )
    assert series == [("group", "b", "3"), ("group", "a", "0"), ("group", "d", "-2"), ("null", "c", "1")]


def test_a_period_whose_sum_is_zero_differs_from_one_without_events():
    Path("log").write_text(
        "".join(f"time=2026-03-01T10:0{minute}:00Z k=a v={v}\n" for minute, v in [(0, 5), (1, 0), (3, 0)])
    )
    question = ["--every=1m", "--sum=v", "log"]
    assert [line.split(",")[1] for line in printed("--format=csv", *question).split()[1:]] == [*"50", "", "0"]
    assert [line.split()[0] for line in printed(*question).splitlines()[1:-1]] == [*"50-0"]
    bars = re.findall(r"<title>2026-03-01 (.*?)</title></rect>", printed("--format=html", *question))
    assert bars == ["10:00: 5", "10:01: 0", "10:02", "10:03: 0"]
    assert [group[-1] for group in groups(count("--by=k", "--top=1", *question))] == [5, 0, 0]


def test_shards_daemons_and_stored_results_have_them(folder):
    question = ["--by=k", "--min=v", folder / "log"]
    wanted = [("b", 3), ("a", 0), ("d", -2), ("c", None)]
    assert groups(count("--merge", *run_shards(3, "--shard-size=8", *question))) == wanted
    for form in ("--format=json", "--mergeable"):
        Path("stored").write_bytes(run(form, *question).stdout)
        assert groups(count("--merge", "stored")) == wanted
    with Daemon(folder) as one, Daemon(folder) as two:
        assert groups(count("--server", one.address, *question)) == wanted
        assert groups(count("--server", one.address, "--server", two.address, *question)) == wanted


def test_chosen_events_whose_sum_is_zero_are_not_taken_for_nothing():
    result = count("--where=k=a,b", "--sum=v", "-", input=b'{"k":"a,b","v":0}\n')
    assert (totals(result), result["warnings"]) == ([0], [])
