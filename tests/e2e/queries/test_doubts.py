"""What is not understood makes a result incomplete, and ordinary logs raise no alarm."""

import gzip
import time

import pytest

from asking import ask, doubt, sure
from daemon import Daemon
from programs import count, run
from shards import run_shards

ACCESS = '192.0.2.1 - - [01/Mar/2026:11:00:00 +0000] "GET / HTTP/1.1" 500 5 "-" "curl"\n'
ERROR = (
    '2026/03/01 10:00:00 [error] 7#7: *1 open() failed, client: ::1, server: , request: "GET / HTTP/1.1"\n'
)
SETTLE_SECONDS = 2.1
PROSE = "2026-03-01 10:00:00 INFO answered 500 to ann\n"
DOUBTS = {
    "a row of totals": ("shop,sold\nTotal Wine,3\nsouth,4\nTotal,7\n", "--sum=sold", "line 4"),
    "a grand total": ('a,b,sold\nx,y,3\nx,total,4\n"Grand Total","",7\n', "--sum=sold", "a total"),
    "digit groups": ('k,v\na,"1,500"\nb,20\n', "--sum=v", "separator or a unit"),
    "a size": ("k=a v=12KB\nk=b v=20\n", "--where=v>15", "separator or a unit"),
    "millicores": ("k=a cpu=500m\nk=b cpu=250m\n", "--sum=cpu", "minutes"),
    "units and none": ("k=a took=850ms\nk=b took=900\n", "--max=took", "no unit"),
    "a duration against no unit": ("k=a took=850\n", "--where=took>500ms", "no unit"),
    "a value with spaces": ("a=1 b=2 city=New York c=3 d=4\n", "--by=city", "cut at a space"),
    "an open quote": ('id,item,n\n0,cap,0\n0,cup,0\n1,"big,5\n2,pen,6\n3,ink,7\n', "--events", "--no-quotes"),
    "quotes that pair up": ('id,item,n\n1,"big,5\n2,pen,6\n3,24",7\n4,a,1\n', "--events", "--no-quotes"),
    "another header": ("id,kind,n\n" + "1,a,5\n" * 70 + "id,n,kind\n3,7,a\n", "--by=kind", "other columns"),
    "a document that breaks off": ('[\n{"a":1},\n{"a":2},\n{"a"', "--events", "breaks off"),
    "an unknown wrapper": (
        '{"items":[%s]}' % ",".join(['{"time":"2026-03-01T10:00:00Z","a":1}'] * 50),
        "--events",
        "--events-in",
    ),
    "many lines of no layout": ('{"k":"a"}\n' * 9 + "x 10:00:00 y\n" * 4, "--by=k", "not JSON"),
    "a zone beside the time": ('{"time":"2026-03-01 10:00:00","tz":"-0700"}\n', "--every=1h", "zone"),
    "a part of the clock apart": (
        "Date,Time,AM/PM\n2026-03-17,10:00:00,PM\n",
        "--min=_time",
        "part of the time",
    ),
    "an hour apart": ("date,hour,n\n2026-03-17,10,1\n2026-03-17,11,1\n", "--every=1h", "part of the time"),
    "a zone in a name": ("Time (PDT),n\n2026-03-17 03:00:00,1\n", "--min=_time", "states a zone"),
    "a comma among points": ("k;n\na;1,500\nb;12.75\n", "--sum=n", "thousands"),
    "a header with a new first name": (
        "id,left,right\n" + "1,2,3\n" * 70 + "no,right,left\n",
        "--sum=left",
        "other columns",
    ),
    "a value cut before a comma": ("10:00 id=1, city=New York, total=3\n", "--by=city", "cut at a space"),
    "a last value with spaces": ("a=1 b=2 err=connection refused\n", "--by=err", "cut at a space"),
    "a quote in a quoted value": ('a=1 b=2 msg="user "ann" left"\n', "--by=msg", "or a quote"),
    "a torn object among glued ones": ('{"a":1} {"a":2} {"a":"x' + '{"a":3}' * 9, "--events", "breaks off"),
    "an array among lines": (
        '{"a":1}\n' * 9 + '[\n  {\n    "a": 1\n  }\n]\n',
        "--events",
        "spread over lines",
    ),
    "a list that a condition names": ('{"items":[{"up":1},{"up":1}]}', "--where=items.up=1", "--events-in"),
    "a translated level": (
        "2026-03-17 11:00:00 UTC [1] LOG:  a\n2026-03-17 11:00:00 UTC [1] FEHLER:  b\n",
        "--by=_level",
        "not known",
    ),
    "a field that prose lacks": (PROSE, "--where=status=500", "status"),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_is_not_complete_unless_the_query_is_lenient(name):
    text, question, cause = DOUBTS[name]
    assert cause in doubt(ask(text, question))
    lenient = ask(text, question, "--lenient")
    assert lenient["complete"] and any(cause in warning for warning in lenient["warnings"])
    assert count("--lines", input=text.encode())["complete"]


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_is_the_same_from_a_daemon_from_shards_and_from_the_store(tmp_path, name):
    text, question, _ = DOUBTS[name]
    (tmp_path / "log").write_text(text)
    args = ["--tz=UTC", question, tmp_path / "log"]
    wanted = doubt(count(*args))
    assert doubt(count("--merge", *run_shards(2, *args))) == wanted
    with Daemon(tmp_path) as daemon:
        assert [doubt(count("--server", daemon.address, *args)) for _ in range(2)] == [wanted] * 2


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text, options, answer",
    [
        (DOUBTS["a row of totals"][0], ["--sum=sold", "--where=shop!=Total"], 7),
        (DOUBTS["an open quote"][0], ["--sum=n", "--no-quotes"], 18),
        (DOUBTS["an unknown wrapper"][0], ["--events", "--events-in=items"], 50),
        (DOUBTS["an unknown wrapper"][0], ["--events", "--layout=json"], 1),
        (PROSE, [r"--where=~answered (?<status>\d+)", "--by=status"], {"500": 1}),
        ("a;1,5\nb;2\n", ["--separator=;", "--no-header", "--sum=2"], 3.5),
        (
            "d,a,b\n2026-03-17,10:00:00,11:00:00\n",
            ["--by=_time", "--time-field=d,b"],
            {"2026-03-17T11:00:00Z": 1},
        ),
    ],
)
def test_an_option_settles_a_doubt(text, options, answer):
    assert sure(text, *options) == answer


def test_an_nginx_directory_raises_no_alarm(tmp_path):
    logs = tmp_path / "nginx"
    logs.mkdir()
    (logs / "access.log").write_text(ACCESS * 50 + ACCESS[:30] + "\n" + ACCESS)
    (logs / "access.log.2.gz").write_bytes(gzip.compress(ACCESS.encode() * 9))
    (logs / "error.log").write_text(ERROR * 4)
    (logs / "error.log.1").write_text("")
    for question, events in (("--where=status=500", 60), ("--where=_level>=warn", 4), ("--every=1d", 64)):
        result = count("--tz=UTC", question, logs)
        assert (result["complete"], result["total"]["events"]) == (True, events), result


@pytest.mark.parametrize(
    "rare, usual, warns", [('{"k":1,"rare":2}', '{"k":1}', True), (PROSE[:-1] + " rare=2", PROSE[:-1], False)]
)
def test_a_rotated_file_may_lack_a_rare_field(tmp_path, rare, usual, warns):
    for name, line in (("app.log", rare), ("app.log.1", usual), ("app.log.2", usual)):
        (tmp_path / name).write_text(line + "\n")
    result = count("--where=rare=2", *sorted(tmp_path.glob("app*")))
    assert (result["complete"], result["total"]["events"]) == (True, 1)
    assert ["app.log.1" in warning for warning in result["warnings"]] == [True] * warns


def test_json_does_not_vouch_for_a_field_of_prose(tmp_path):
    (tmp_path / "a").write_text('{"status":500}\n')
    (tmp_path / "b").write_text(PROSE)
    assert "free text" in doubt(count("--where=status=500", tmp_path / "a", tmp_path / "b"))


def test_strict_parses_every_event_and_takes_no_torn_line():
    text = '{"k":"a"}\n' * 50 + '{"k":"b",,}\n'
    assert ask(text, "--where=k=a")["complete"]
    assert "line 51" in doubt(ask(text, "--where=k=a", "--strict"))
    assert run("--strict", "--lenient", "-").returncode == 2


def test_a_count_says_that_messages_were_repeated():
    heading = "Mar  1 10:00:00 h sshd[1]:"
    text = f"{heading} Failed\n{heading} message repeated 5 times: [ Failed]\n"
    result = ask(text, "--events", "--sum=repeats", "--by=program")
    assert result["complete"] and result["total"] == {"events": 2, "sum:repeats": 5}
    assert "repeated" in result["warnings"][0]


def test_the_share_of_misfits_does_not_depend_on_how_a_condition_is_spelled():
    text = ('{"kind":"good"}\n' * 99 + '{"kind":"bad"}\n' + "bad start at 10:00:00\n") * 4
    for condition in ("kind=bad", "kind~^bad$"):
        result = ask(text, "--where", condition)
        assert (result["complete"], result["total"]["events"]) == (True, 4)


def test_chosen_events_with_no_time_are_a_doubt_however_few_in_the_file():
    text = ('{"time":"2026-03-01T10:00:00Z","kind":"ok"}\n' * 99 + '{"kind":"crash"}\n') * 4
    for condition in ("kind=crash", "kind~^crash$"):
        assert "4 events have no time" in doubt(ask(text, "--since=2026-01-01", "--where", condition))


def test_a_banner_and_a_trace_are_not_entries_that_lack_a_time():
    event = '{"time":"2026-03-01T10:00:00Z"}\n'
    assert ask("My server\nversion 2\n" + event * 6 + "\tat a.B.c(B.java:1)\n" * 5, "--every=1h")["complete"]


def test_the_time_index_neither_loses_a_doubt_nor_makes_one(tmp_path):
    def rows(day):
        return "".join(f"2026-03-0{day}T10:00:00Z,1,100,{'x' * 60}\n" for _ in range(30000))

    header, timeless = "time,a,b,note\n", ",1,100,x\n" * 5000
    (tmp_path / "swapped.csv").write_text(header + rows(1) + "time,b,a,note\n" + rows(2) + rows(3))
    (tmp_path / "thin.csv").write_text(header + rows(1) + rows(2) + timeless + "2026-03-03T10:00:00Z,1,1,x\n")
    time.sleep(SETTLE_SECONDS)
    for hour in range(3):
        question = ["--state=state", f"--since=2026-03-03T0{hour}:00:00Z", "--sum=a"]
        assert "other columns" in doubt(count(*question, "swapped.csv"))
        assert count(*question, "thin.csv")["complete"]


def test_only_the_first_unclear_time_is_quoted_on_any_number_of_threads(tmp_path):
    clear = "2026-03-01 10:00:00 UTC INFO a\n" * 40000
    (tmp_path / "log").write_text("".join(f"{clear}2026-03-01 10:00:0{n} IST INFO a\n" for n in range(8)))
    for threads in ("-j1", "-j4"):
        [warning] = count("--every=1h", "--tz=UTC", "--lenient", threads, "log")["warnings"]
        assert "10:00:00 IST" in warning


def test_a_log_format_spares_the_error_log_but_not_a_file_that_it_does_not_fit(tmp_path):
    for name, text in (("access", "::1|500\n"), ("error", ERROR), ("other", "::1;500\n")):
        (tmp_path / name).write_text(text)
    question = ["--log-format=$remote_addr|$status", "--where=status=500", "access"]
    result = count(*question, "error")
    assert (result["complete"], result["total"]["events"]) == (True, 1)
    assert "is not" in doubt(count(*question, "other"))
