"""Rows that are in doubt: many get one message, and a merge judges them as a whole run does."""

import json
import re
from pathlib import Path

import pytest

from daemon import Daemon
from programs import count, run
from shards import run_shards
from terminals import watching

GOOD, TORN = '{"k":"a"}\n', '{"k":"b\n'
FILES = 500
QUESTION = ["--strict", "--by=k"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def logs(folder):
    (folder / "logs").mkdir()
    for number in range(FILES):
        Path(f"logs/{number:03}").write_text(GOOD * (50 + number % 7) + (TORN + GOOD) * (1 + number % 3))
    return folder / "logs"


def test_files_with_one_doubt_get_one_message_and_a_row_each(logs):
    done = run("--format=json", *QUESTION, logs)
    rows = json.loads(done.stdout)["files"]
    assert [row["status"] for row in rows] == ["unparsed"] * FILES
    assert len({row["detail"] for row in rows}) == 3 * 7
    message = f"{logs}/000 (and 499 other files like it): unparsed: {rows[0]['detail']}"
    assert (done.returncode, done.stderr.decode()) == (1, f"hayrake: {message}\n")
    page = run("--format=html", *QUESTION, logs).stdout.decode()
    assert page.count("<li>") == 1 and "(and 499 other files like it)" in page
    assert b"JSON" not in run("--strict", "--distinct=k", logs).stdout


def test_daemons_merges_and_each_round_of_a_watch_give_the_same_message(logs):
    wanted = run(*QUESTION, logs).stderr
    assert run("--merge", *run_shards(3, *QUESTION, logs)).stderr == wanted
    with Daemon(logs) as one, Daemon(logs) as two:
        assert run("--server", one.address, *QUESTION, logs).stderr == wanted
        [line] = run("--server", one.address, "--server", two.address, *QUESTION, logs).stderr.splitlines()
        assert b"/000 (and 999 other files like it): unparsed" in line
    with watching(*QUESTION, logs) as process:
        assert [process.stderr.readline(), process.stderr.readline()] == [wanted, wanted]


def messages_for(details, status="unparsed"):
    rows = [
        {"path": f"f{number}", "format": "plain", "status": status, "detail": detail, "counts": {"lines": 0}}
        for number, detail in enumerate(details)
    ]
    result = {"version": 1, "measures": ["lines"], "query": [], "files": rows, "total": {"lines": 0}}
    result.update(statuses={status: len(rows)}, complete=False)
    return run("--merge", "-", input=json.dumps(result).encode()).stderr.decode().splitlines()


@pytest.mark.parametrize(
    "one, other",
    [
        ("1 line is not JSON; the first is line 7", "25 lines are not JSON; the first is at byte 900"),
        ("1 row looks like a total, and was counted", "2 rows look like totals, and were counted"),
        ("1 event has no time, so it is in no window", "2 events have no time, so they are in no window"),
        ("'noon' cannot be read as a time", "'five o'clock' cannot be read as a time"),
        ('Python\'s "1,5 kg" is no number', 'Python\'s "many" is no number'),
    ],
)
def test_counts_places_and_examples_make_no_new_cause(one, other):
    assert messages_for([one, other]) == [f"hayrake: f0 (and 1 other file like it): unparsed: {one}"]


def test_other_causes_and_other_statuses_keep_their_messages():
    details = ["1 line is not JSON", "1 line is not CSV", "pino's 'x' is odd", "pino's 'x' is even"]
    assert messages_for(details) == [f"hayrake: f{n}: unparsed: {text}" for n, text in enumerate(details)]
    assert len(messages_for(["ends early"] * 3, "truncated")) == 3


def test_no_cause_is_lost_past_the_limit():
    details = [f"cause {first}{second}x" for first in "abcdefghij" for second in "abcdefghij"]
    lines = messages_for(details * 2)
    assert {re.search("cause .*", line)[0] for line in lines} == set(details)
    assert len(lines) == 64 + 2 * 36


@pytest.mark.parametrize(
    "text, options",
    [
        ((GOOD * 40 + TORN) * 3 + GOOD, ["--strict", "--distinct=k"]),
        ((GOOD * 40 + TORN) * 3 + GOOD, ["--lenient", "--distinct=k"]),
        ((GOOD * 40 + TORN) * 3 + GOOD, ["--strict", "--distinct=k", "--max=_time"]),
        (
            GOOD * 40 + TORN + GOOD * 80 + '{"k":"%s"}\n' % ("x" * 3000),
            ["--strict", "--distinct=k", "--max-line=2K"],
        ),
        ("hit\r" * 400, ["--strict", "--records"]),
        ("h\0i\0t\0\n\0" * 200, ["--lenient", "-e", "hit"]),
    ],
    ids=["strict", "lenient", "no times", "a limit", "strict lines", "lenient lines"],
)
def test_a_split_file_is_judged_as_a_whole_one(text, options):
    Path("log").write_text(text)
    names = run_shards(3, "--shard-size=200", *options, "log")
    assert count("--merge", *names) == count(*options, "log")


def test_a_file_that_changed_between_shards_is_not_judged_by_its_parts():
    Path("log").write_text((GOOD * 40 + TORN) * 3 + GOOD)
    options = ["--shard-size=200", "--strict", "--distinct=k", "log"]
    first = Path(run_shards(2, *options)[0]).rename("first.json")
    Path("log").write_text((GOOD * 40 + TORN) * 4 + GOOD)
    assert count("--merge", first, run_shards(2, *options)[1])["files"][0]["status"] == "changed"
