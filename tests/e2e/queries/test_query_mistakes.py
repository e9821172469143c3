"""A certain mistake in a query makes the result incomplete, and a possible one gets a warning."""

import shlex
from pathlib import Path

import pytest

from daemon import Daemon
from programs import count, run
from shards import run_shards

EVENT = b'{"status":500,"method":"GET","status_class":"2xx","age":"25-34","msg":"up"}\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def ask(*options, text=EVENT):
    return count("--tz=UTC", *options, "-", input=text)


def doubts(result):
    return {row["path"]: row["detail"] for row in result["files"] if row["status"] == "unparsed"}


@pytest.mark.parametrize(
    "condition, advice",
    [
        ("status=5xx", "'status between 500 and 599'"),
        ("status=40x", "'status between 400 and 409'"),
        ("status~5XX", "'status between 500 and 599'"),
        ('method="GET"', "quotes"),
        ("status=500-599", "a range"),
        ("age=18..24", "a range"),
        ("status=(none)", "'status is null'"),
        ("status!=5xx", "'status not between 500 and 599'"),
        ("status!~4XX", "'status not between 400 and 499'"),
        ("status!=5..", "'status not between 500 and 599'"),
        ("status!=500..599", "a range"),
        ('method!="GET"', "quotes"),
        ("method!=(none)", "'method is not null'"),
    ],
)
def test_a_condition_that_nobody_means_is_a_doubt(condition, advice):
    options = ["--where=method~.", f"--where={condition}"]
    result = ask(*options)
    [(path, detail)] = doubts(result).items()
    assert path == f"--where={condition}" and advice in detail and "--lenient" in detail
    assert (result["complete"], result["warnings"]) == (False, [])
    lenient = ask("--lenient", *options)
    [warning] = lenient["warnings"]
    assert lenient["complete"] and f"'{condition}'" in warning and advice in warning
    assert result["total"] == lenient["total"] == {"events": int("!" in condition)}


@pytest.mark.parametrize(
    "condition, advice",
    [
        ("status=501,502", "a list"),
        ("method=P*", "a wildcard"),
        ("method=-", "'method is null'"),
        ("status=(empty)", 'status = ""'),
        ("status_class=5xx", "class of statuses"),
        ("age=18-24", "a range"),
        ("msg~5xx", "class of statuses"),
        ("~5xx", "class of statuses"),
        ('~"POST"', "quotes"),
        ("status!=501,502", "'status not in ("),
        ("status=404 or 502", "'status in ("),
        ("status!=^5", "'status !~ "),
        ("method!=-", "'method is not null'"),
        ("method!=null", "'method is not null'"),
    ],
)
def test_a_condition_that_could_be_meant_gets_a_warning(condition, advice):
    result = ask(f"--where={condition}")
    [warning] = result["warnings"]
    assert result["complete"] and advice in warning
    assert ("left no event out" if "!" in condition else "nothing was counted") in warning


@pytest.mark.parametrize(
    "condition, expression, events",
    [
        ("status=500 and method=GET", 'status = 500 and method = "GET"', 1),
        ("status=500 && method = PUT", 'status = 500 and method = "PUT"', 0),
        ('method="GET" AND status>=500', 'method = "GET" and status >= 500', 1),
        ("method~^G and not status=500", 'method ~ "^G" and not status = 500', 0),
        ("status==404 || ~up", 'status = 404 or _text ~ "up"', 1),
        ("msg!=it's", None, 1),
        (
            "(status=502 OR status=500) and msg!=it's down",
            '(status = 502 or status = 500) and msg != "it\'s down"',
            1,
        ),
        ('status>=500 and method like "G%"', 'status>=500 and method like "G%"', 1),
        ("status in (500,502)", "status in (500,502)", 1),
        ("msg~WHERE a=1 and b=2", None, 0),
        ("msg~' or a=b", None, 0),
        ("msg~1 or 1=1", None, 0),
    ],
)
def test_a_condition_that_is_an_expression_is_refused_with_the_filter_to_write(condition, expression, events):
    done = run("--where", condition, "-", input=EVENT)
    assert done.returncode == (2 if expression else 0)
    options = ["--where", condition]
    if expression:
        advice = done.stderr.decode().partition("write ")[2].partition(", or give --lenient")[0]
        options = shlex.split(advice)
        assert options == ["--filter", expression]
    result = ask(*options)
    assert (result["total"]["events"], result["warnings"]) == (events, [])


def test_lenient_takes_joined_conditions_as_one_text():
    assert (
        ask("--lenient", "--where=cmd=make && CC=gcc", text=b'{"cmd":"make && CC=gcc"}\n')["total"]["events"]
        == 1
    )


@pytest.mark.parametrize(
    "expression, advice",
    [
        ('status = "4xx"', "between 400 and 499"),
        ('method = "P*"', "a wildcard"),
        ('method like "P*"', "its wildcard is %"),
    ],
)
def test_a_filter_that_chose_nothing_gets_the_hints_too(expression, advice):
    [warning] = ask("--filter", expression)["warnings"]
    assert advice in warning
    assert ask("--filter", expression + " or status = 500")["warnings"] == []


@pytest.mark.parametrize(
    "option, advice",
    [
        ("--or", "--filter"),
        ("--time", "--since"),
        ("--filtr", "did you mean --filter?"),
        ("--port", "--help"),
        ("--no", "--help"),
    ],
)
def test_only_a_related_option_is_suggested(option, advice):
    assert run(option).stderr.decode().partition("; ")[2].startswith(advice)


def test_a_possible_mistake_does_not_hide_a_certain_one():
    result = ask("--where=method=P*", "--where=status=5xx", "--where=status!=4xx", "--where=status=3xx")
    assert (sorted(doubts(result)), len(result["warnings"])) == (
        ["--where=status=3xx", "--where=status=5xx"],
        1,
    )
    assert run("--where=status=5xx", "--where=status=3xx", "-", input=EVENT).stderr.count(b"unparsed") == 2


@pytest.mark.parametrize(
    "condition, events",
    [("status=404", 0), ("status=5xx", 1), ("status!=404", 2), ("status!=2026-03", 2), ("status!=5xx", 1)],
)
def test_a_condition_that_is_plain_or_has_an_effect_gets_nothing(condition, events):
    text = b"status=5xx v=0\nstatus=200 v=0\n"
    result = ask("--where", condition, text=text)
    assert (result["total"]["events"], result["warnings"], result["complete"]) == (events, [], True)
    assert ask("--where", condition, "--sum=v", text=text)["complete"]


def test_only_events_in_the_window_show_what_a_negation_does():
    text = b"time=2026-03-01T10:00:00Z status=5xx\ntime=2026-03-02T10:00:00Z status=500\n"
    for since, is_complete in (("2026-03-01", True), ("2026-03-02", False), ("2026-03-03", True)):
        assert ask("--where=status!=5xx", "--since", since, text=text)["complete"] == is_complete


@pytest.mark.parametrize(
    "option, glob",
    [("--include", "old/*"), ("--exclude", "[a]/b"), ("--exclude-dir", "./old"), ("--member", "a/b")],
)
def test_a_glob_that_no_base_name_can_match_is_a_doubt(option, glob):
    Path("log").write_text("a\n")
    assert list(doubts(count(option, glob, "."))) == [f"{option}={glob}"]
    result = count("--lenient", option, glob, ".")
    assert result["complete"] and result["warnings"][0].startswith(f"{option} '{glob}' matches nothing")


def test_a_slash_in_a_set_or_an_empty_glob_is_no_doubt():
    Path("log").write_text("a\n")
    done = run("--total", "--include", "l[^/]g", ".")
    assert (done.stdout, done.stderr) == (b"1\n", b"")
    result = count("--exclude=", ".")
    assert (result["complete"], result["warnings"]) == (True, ["--exclude '' matches nothing"])


@pytest.mark.parametrize("lenient", [[], ["--lenient"]])
@pytest.mark.parametrize(
    "options, last, is_mistake",
    [
        (["--where=status!=5xx"], "500", True),
        (["--where=status!=5xx"], "5xx", False),
        (["--where=status=5xx", "--by=status"], "500", True),
        (["--where=status=5xx"], "5xx", False),
        (["--exclude=old/*"], "500", True),
    ],
)
def test_the_verdict_is_the_same_from_shards_daemons_and_stored_results(
    folder, options, last, is_mistake, lenient
):
    Path("a").write_text("status=200\n" * 300)
    Path("b").write_text("status=200\n" * 300 + f"status={last}\n")
    question = [*options, *lenient, folder / "a", folder / "b"]

    def verdict(*args):
        done = run(*args)
        return done.returncode, done.stderr

    wanted = verdict(*question)
    assert (wanted[0], wanted[1].count(b"\n")) == (is_mistake and not lenient, is_mistake)
    assert verdict("--merge", *run_shards(3, "--shard-size=1K", *question)) == wanted
    for form in ("--format=json", "--mergeable"):
        Path("stored").write_bytes(run(form, *question).stdout)
        assert verdict("--merge", "stored") == wanted
    with Daemon(folder) as one, Daemon(folder) as two:
        assert verdict("--server", one.address, *question) == wanted
        assert verdict("--server", one.address, "--server", two.address, *question) == wanted
