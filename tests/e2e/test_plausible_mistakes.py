"""Queries and files that give a plausible wrong number unless they are read with care, or get a warning."""

from collections import Counter

import pytest

from programs import count, run
from standing import Standing


def ask(text, *options):
    return count("--tz=UTC", *options, "-", input=text.encode())


def levels(result):
    return {group["key"][0]: group["counts"]["events"] for group in result["groups"]}


@pytest.mark.parametrize("line", ['{"levelno":%d}', '{"level":%d,"level_number":%d}', "a=1 levelno=%d"])
def test_pythons_keys_have_pythons_scale(line):
    for number, name in {5: "trace", 10: "debug", 25: "info", 30: "warn", 40: "error", 50: "fatal"}.items():
        result = ask(line.replace("%d", str(number)) + "\n", "--by=_level")
        assert (levels(result), result.get("warnings", [])) == ({name: 1}, [])


PINO = '{"level":40,"time":1772323200000,"pid":1,"hostname":"h","msg":"a"}\n'
PYTHON = '{"level":40,"funcName":"main","msg":"a"}\n'


@pytest.mark.parametrize(
    "text, level",
    [
        (PINO, "warn"),
        ('{"level":40,"time":"2026-03-01T10:00:00Z","pid":1,"hostname":"h"}\n', "warn"),
        ('{"name":"a","hostname":"h","pid":1,"level":40,"msg":"a","v":0}\n', "warn"),
        (PYTHON, "error"),
        ('{"asctime":"2026-03-01 10:00:00,123","severity":30,"hostname":"h"}\n', "warn"),
        ('{"level":30,"exc_info":null,"funcName":"main"}\n', "warn"),
        ('{"level":40,"time":1772323200000,"pid":1,"hostname":"h","funcName":null}\n', "warn"),
        ('{"level":40,"time":"2026-03-01T10:00:00Z","funcName":"main"}\n', "error"),
        ('{"version":"1.1","host":"h","short_message":"a","level":5,"msecs":12}\n', "info"),
        ('{"level":70,"lvl":9,"funcName":"main"}\n{"lvl":9,"level":70,"funcName":"main"}\n', "fatal"),
        ('{"level":40,"exc_info":{"type":"E"}}\n' * 3, "error"),
        ('{"level":5,"funcName":"main"}\n', "trace"),
        ('{"level":9,"funcName":"main"}\n', "trace"),
        ('{"level":70,"funcName":"main"}\n', "fatal"),
        ('{"level":70,"severity":"info","funcName":"main"}\n', "info"),
        ('{"level":5}\n', "info"),
        ('{"level" : "40" , "time" : "2026-03-01T10:00:00Z", "pid" : 1, "hostname" : "h"}\n', "warn"),
        ('{"hostname":"h","level":40,"msg":"a","pid":1,"time":1772323200000}\n', "warn"),
        ('{"level": 40, "time": "2026-03-01T10:00:00Z", "pid": 1, "hostname": "h"}\n', "warn"),
        ("level=20 funcName=main msg=a\n", "info"),
        ("level,funcName,msg\n50,main,a\n50,main,b\n50,main,c\n", "fatal"),
        ("2026-03-01 10:00:00 INFO battery is at level=40\n", "info"),
    ],
)
def test_other_keys_tell_the_scale_of_a_level(text, level):
    result = ask(text, "--by=_level")
    assert (list(levels(result)), result["warnings"]) == ([level], [])
    listed = {group["key"][3]: group["key"][4] for group in ask(text, "--fields")["groups"]}
    assert listed["_level"] == level


@pytest.mark.parametrize(
    "text",
    [
        '{"level":40,"message":"a"}\n',
        '{"level":40,"msg":"a"}\n',
        '{"time":1772323200.5,"level":40,"pid":1,"hostname":"h","msg":"a"}\n',
        '{"level":40,"pid":1,"hostname":"h","v":0,"funcName":"main"}\n',
        '{"level":40,"pid":null,"hostname":null,"v":null}\n',
        '{"level":40,"exc_info":null}\n',
        '{"level":40,"time":1772323200000,"funcName":"main"}\n',
        "Mar  1 10:00:00 h app[1]: level=40 msg=a\n",
        '{"level":40,"a":1,"time":"2026-03-01T10:00:00Z","pid":1,"hostname":"h"}\n',
        '{"severity":40,"time":"2026-03-01 10:00:00,123","pid":1,"hostname":"h"}\n',
        "level=40 n=db time=2026-03-01T10:00:00Z pid=1 hostname=h\n",
        "level,name,time,pid,hostname\n"
        + "info,root,2026-03-01T10:00:00Z,1,h\n" * 3
        + "40,root,2026-03-01T10:00:00Z,1,h\n",
        PINO * 2000 + '{"level":40}\n',
        '{"msg":"starting"}\n' * 5000 + '{"level":40}\n',
    ],
    ids=lambda text: text.splitlines()[0],
)
def test_a_number_on_either_scale_gets_a_warning(text):
    result = ask(text, "--where=_level=warn")
    [warning] = result["warnings"]
    assert "not as Python's" in warning and result["total"]["events"] == text.count("40")
    assert "1 event has" in warning and f"line {len(text.splitlines())};" in warning
    assert ask(text, "--where=_level=error")["warnings"] == [warning]
    assert not ask(text, "--by=severity" if "severity" in text else "--by=level")["warnings"]


@pytest.mark.parametrize("start", ['{"message":"boot"}\n', '{"level":"info"}\n', PINO, PYTHON])
def test_each_event_has_its_own_scale(start):
    before = levels(ask(start, "--by=_level"))
    wanted = Counter({level: 5000 for level in before}) + Counter(warn=3, error=5)
    result = ask(start * 5000 + (PINO + PYTHON) * 3 + PYTHON * 2, "--by=_level")
    assert (levels(result), result["warnings"]) == (wanted, [])


@pytest.mark.parametrize("none", ["", "-", "\\N", "null", "NULL"])
def test_an_export_of_mixed_logs_has_the_levels_of_its_rows(none):
    rows = ("30,a,7,h,0,?\n" * 4 + "40,b,?,?,?,main\n" * 2 + "20,c,?,?,?,?\n").replace("?", none)
    result = ask("level,msg,pid,hostname,v,funcName\n" + rows, "--by=_level")
    [warning] = result["warnings"]
    assert levels(result) == {"info": 4, "error": 2, "debug": 1} and "1 event has" in warning


def test_the_time_tells_the_scale_also_when_it_is_read_as_a_time():
    result = ask(PINO * 3, "--by=_level", "--since=2026-01-01")
    assert (levels(result), result["warnings"]) == ({"warn": 3}, [])


@pytest.mark.parametrize("number, level", [(3, "error"), (0, "fatal"), (100, "debug")])
def test_a_number_of_another_scale_beside_pythons_keys_gets_a_warning(number, level):
    result = ask(f"level={number} funcName=main\n", "--by=_level")
    [warning] = result["warnings"]
    assert levels(result) == {level: 1} and "not as Python's" in warning


def test_an_event_that_another_condition_leaves_out_is_not_doubted():
    text = '{"level":40,"msg":"a","x":"timeout"}\n{"level":40}\n{"level":"info","msg":"timeout"}\n'
    for condition in ("msg=timeout", "msg~^timeou[t]$"):
        assert not ask(text, "--by=_level", "--where", condition)["warnings"]


@pytest.mark.parametrize(
    "conditions, events, warnings",
    [
        (["_level=error", "status>=500"], 1, 0),
        (["_level=error", "status<500"], 0, 1),
        (["_level!=error", "status<500"], 1, 1),
        (["x=error", "_level~^(?<x>.*)"], 1, 1),
    ],
)
def test_the_order_of_conditions_does_not_change_what_is_doubted(conditions, events, warnings):
    text = '{"level":40,"status":200}\n{"level":"error","status":500}\n'
    for order in (conditions, conditions[::-1]):
        result = ask(text, *(f"--where={condition}" for condition in order))
        assert (result["total"]["events"], len(result["warnings"])) == (events, warnings)


def test_only_a_level_in_the_window_is_doubted():
    text = "time=2026-03-01T10:00:00Z level=40\ntime=2026-03-02T10:00:00Z level=info\n"
    for since, warnings in (("2026-03-01", 1), ("2026-03-02", 0)):
        assert len(ask(text, "--by=_level", "--since", since)["warnings"]) == warnings


def test_a_condition_on_the_level_takes_no_number_of_both_scales():
    for condition in ("_level>=40", "_level=10", "_level!=59"):
        done = run("--where", condition, "-", input=PYTHON.encode())
        assert done.returncode == 2 and b"one level for pino and another for Python" in done.stderr
    for condition in ("_level=3", "_level<60", "_level>=400", "level>=40"):
        assert ask(PYTHON, "--where", condition)["total"]["events"] == 1


@pytest.mark.parametrize("row", ["Total,,7", ",TOTAL:,7", '"Grand Total","",7'])
def test_a_row_of_totals_is_named(row):
    table = f"shop,town,sold\nTotal Wine,a,3\nsouth,total,4\n{row}\n"
    [warning] = ask(table, "--sum=sold")["warnings"]
    assert "1 row looks like a total" in warning and "line 4" in warning
    assert not ask(table, "--sum=sold", "--where=sold<7").get("warnings")


def test_csv_says_when_top_left_groups_out():
    for top, says in ((1, True), (2, False)):
        done = run("--by=a", "--top", top, "--format=csv", "-", input=b"a=1\na=1\na=2\n")
        assert (b"1 of 2 groups, and no row for the rest" in done.stderr, done.returncode) == (says, 0)


@pytest.mark.parametrize(
    "options, says",
    [
        (["--every=1h"], "has no time"),
        (["--by=_level"], "is not an entry"),
        (["--every=1h", "--where=_level=info"], "is not an entry"),
    ],
)
def test_a_banner_gets_one_warning(options, says):
    [warning] = ask("My server\n" + "2026-03-01 10:00:00 INFO up\n" * 5, *options)["warnings"]
    assert says in warning and "line 1" in warning


@pytest.mark.parametrize("option", ["--encoding", "--time-field"])
def test_an_empty_name_is_refused(option):
    done = run("--events", option, "", "-")
    assert done.returncode == 2 and f"{option} needs".encode() in done.stderr


def test_a_standing_query_logs_the_hint(tmp_path):
    (tmp_path / "a").write_text("status=500\n")
    with Standing(tmp_path, "good: --where status!=500 a\nbad: --where status!=5xx a\n") as daemon:
        daemon.wait_for_log(r"standing query bad: --where 'status!=5xx' may be a mistake: .*'status!~\^5'")
        assert daemon.log.count("may be a mistake") == 1


def test_the_groups_none_and_empty_can_be_chosen():
    text = '{"k":"a","level":"info"}\n' + '{"k":""}\n' * 2 + '{"k":null}\n{"j":1}\n' * 2
    for condition, events in (("k!~^", 4), ("k~^", 3), ("k=", 2), ("_level!~^", 6)):
        assert ask(text, "--where", condition)["total"]["events"] == events
    assert b"'_level!~^'" in run("--where=_level=(none)", "-").stderr


@pytest.mark.parametrize(
    "option, ending, events",
    [
        ("--distinct=k", "that could be read", None),
        ("--by=k", "under (none) where it lacks a field of --by", 4),
        ("--where=k~.", "if it passes --where", 3),
    ],
)
def test_the_warning_says_what_became_of_a_line_that_does_not_fit(option, ending, events):
    result = ask('{"k":"a"}\n' * 3 + "panic\n", option)
    [warning] = result["warnings"]
    assert "1 line is not JSON; the first is line 4; such a line is counted" in warning
    assert warning.endswith(ending) and result["total"].get("events") == events
