"""A certain mistake in a query makes the result incomplete, and a possible one gets a warning."""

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
        ("status=5xx", "'status~^5'"),
        ("status=40x", "'status~^40'"),
        ("status~5XX", "'status~^5'"),
        ('method="GET"', "quotes"),
        ("status=500 and method=GET", "its own --where"),
        ("status=500 && method = GET", "its own --where"),
        ('method="GET" AND status>=500', "its own --where"),
        ("method~^G and status=500", "its own --where"),
        ("status=500 OR status=502", "either value"),
        ("status=500-599", "a range"),
        ("age=18..24", "a range"),
        ("status=(none)", "'status!~^'"),
        ("status!=5xx", "'status!~^5'"),
        ("status!~4XX", "'status!~^4'"),
        ("status!=5..", "'status!~^5'"),
        ("status!=500..599", "a range"),
        ('method!="GET"', "quotes"),
        ("status!=500 and method!=GET", "its own --where"),
        ("method!=(none)", "'method~^'"),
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
        ("status=500,502", "a list"),
        ("method=G*", "a wildcard"),
        ("method=-", "'method!~^'"),
        ("status=(empty)", "'status='"),
        ("status_class=5xx", "class of statuses"),
        ("age=18-24", "a range"),
        ("msg~5xx", "class of statuses"),
        ("~5xx", "class of statuses"),
        ('~"POST"', "quotes"),
        ("msg~WHERE a=1 and b=2", "its own --where"),
        ("msg~' or a=b", "either value"),
        ("msg~1 or 1=1", "either value"),
        ("msg=this or that was >5", "either value"),
        ("status!=500,502", "'status!~REGEX'"),
        ("status!=^5", "'status!~REGEX'"),
        ("method!=-", "'method~^'"),
        ("method!=null", "'method~^'"),
    ],
)
def test_a_condition_that_could_be_meant_gets_a_warning(condition, advice):
    result = ask(f"--where={condition}")
    [warning] = result["warnings"]
    assert result["complete"] and advice in warning
    assert ("left no event out" if "!" in condition else "nothing was counted") in warning


def test_a_possible_mistake_does_not_hide_a_certain_one():
    result = ask("--where=method=G*", "--where=status=5xx", "--where=status!=4xx", "--where=status=3xx")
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
