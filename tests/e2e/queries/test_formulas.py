"""--measure, --having, --sort and --fail-if, against answers that are worked out here."""

import csv
import io
import json
import random
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from asking import ask, doubt, jsonl
from daemon import Daemon, Error, as_map, wait_until
from programs import HAYRAKE, count, run
from shards import assert_refused, run_shards
from terminals import watching


def stamp(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}Z"


def make_events():
    draw = random.Random(23)
    for _ in range(3000):
        event = {"time": stamp(draw.randrange(600)), "path": f"/{int(draw.paretovariate(0.3)) % 700}"}
        event["status"] = draw.choice((200, 200, 404, 503))
        if draw.random() < 0.8:
            event.update(
                took_ms=draw.randrange(100), user="u" * draw.randrange(1, 30) + str(draw.randrange(20))
            )
        yield event


EVENTS = list(make_events())
MEASURES = {
    "rate": "count_if(status >= 500) / count()",
    "timed": "count(took_ms)",
    "bytes": "sum(if(status = 200, took_ms * 2))",
    "spread": "max(took_ms) - min(took_ms)",
    "average": "avg(took_ms)",
    "median": "percentile(took_ms, 50)",
    "users": "distinct(user)",
    "names": "values(user)",
    "opener": "first(user)",
    "closer": "last(user)",
    "seen": "max(if(status = 404, _time))",
    "is_bad": "rate > 0.25 and events > 1",
}
FORMULAS = [word for name, text in MEASURES.items() for word in ("--measure", f"{name} = {text}")]
REPORT = ["--by=path", *FORMULAS, "--having", "events >= 2", "--sort=closer:asc", "--fail-if", "timed > 40"]


def measures_of(events):
    took = sorted(event["took_ms"] for event in events if "took_ms" in event)
    users = sorted((event["time"], event["user"]) for event in events if "user" in event)
    fine = [event["took_ms"] * 2 for event in events if event["status"] == 200 and "took_ms" in event]
    rate = sum(event["status"] >= 500 for event in events) / len(events)
    return {
        "rate": rate,
        "timed": len(took),
        "bytes": sum(fine) if fine else None,
        "spread": took[-1] - took[0] if took else None,
        "average": pytest.approx(sum(took) / len(took), rel=1e-12) if took else None,
        "median": took[(len(took) - 1) // 2] if took else None,
        "users": len({user for _, user in users}),
        "names": sorted({user for _, user in users})[:100],
        "opener": users[0][1] if users else None,
        "closer": users[-1][1] if users else None,
        "seen": max((event["time"] for event in events if event["status"] == 404), default=None),
        "is_bad": rate > 0.25 and len(events) > 1,
    }


def by_path():
    groups = defaultdict(list)
    for event in EVENTS:
        groups[event["path"]].append(event)
    return groups


def keys(result):
    return [group["key"][0] if len(group["key"]) == 1 else tuple(group["key"]) for group in result["groups"]]


def check_report(result):
    kept = {path: measures_of(events) for path, events in by_path().items() if len(events) >= 2}
    order = sorted(kept, key=lambda path: (kept[path]["closer"] is None, kept[path]["closer"] or "", path))
    failing = sorted(path for path in kept if kept[path]["timed"] > 40)
    assert result["measures"] == list(MEASURES) and result["complete"]
    assert result["groups"] == [{"key": [path], "counts": kept[path]} for path in order]
    assert result["group_count"] == len(kept) and result["total"] == measures_of(EVENTS)
    assert result["failures"] == [
        f"--fail-if 'timed > 40' holds for {len(failing)} groups; the first is path={failing[0]}"
    ]


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, events in (("a", EVENTS[:1000]), ("b", EVENTS[1000:])):
        Path(name).mkdir()
        Path(name, "app.log").write_text(jsonl(*events))
    return ["a", "b"]


def test_a_report_locally_and_from_what_was_remembered(logs):
    for _ in range(2):
        check_report(count(*REPORT, "--state=state.db", *logs))


def test_more_groups_than_a_batch_holds(logs):
    result = count("--by=path", *FORMULAS, *logs)
    expected = {path: measures_of(events) for path, events in by_path().items()}
    order = sorted(expected, key=lambda path: (-expected[path]["rate"], path))
    assert len(order) > 256 and result["groups"] == [{"key": [p], "counts": expected[p]} for p in order]


def test_a_shard_keeps_every_group_and_leaves_the_verdict_to_the_merge(logs):
    names = run_shards(3, *REPORT, "--shard-size=40K", *logs)
    shard = count(*REPORT, "--shard=0/1", *logs)
    assert "failed" not in shard and len(shard["groups"]) == len(by_path())
    check_report(count("--merge", *names))


@pytest.mark.parametrize("option", ["--mergeable", "--format=json"])
def test_a_stored_result_reads_back(logs, option):
    stored = run(*REPORT, option, *logs)
    assert stored.returncode == (0 if option == "--mergeable" else 3)
    check_report(count("--merge", "-", input=stored.stdout))


def test_each_file_has_its_own_values_also_when_shards_split_it(logs):
    expected = [measures_of(EVENTS[:1000]), measures_of(EVENTS[1000:])]
    merged = count("--merge", *run_shards(2, *FORMULAS, "--shard-size=100K", *logs))
    for result in (count(*FORMULAS, *logs), merged):
        assert [row["counts"] for row in result["files"]] == expected


def test_a_daemon_and_a_fleet(logs, tmp_path):
    with Daemon(tmp_path) as whole, Daemon(tmp_path / "a") as first, Daemon(tmp_path / "b") as second:
        check_report(count("--server", whole.addresses[0], *REPORT, *logs))
        check_report(count("--server", first.addresses[0], "--server", second.addresses[0], *REPORT, "."))
        local, remote = (run(*more, *REPORT, *logs) for more in ([], ["--server", whole.addresses[0]]))
        assert (remote.returncode, remote.stdout, remote.stderr) == (3, local.stdout, local.stderr)
        with whole.connect() as client:
            reply = client.count(*REPORT, *logs)
            assert reply["failed"] and reply["total"]["names"] == measures_of(EVENTS)["names"]
            assert as_map(reply["groups"][0])["key"] == keys(count(*REPORT, *logs))[:1]
            # The same plan serves these options in another order.
            assert client.count(*REPORT[-2:], *REPORT[:-2], *logs) == reply
            job = client.call("JOB", "START", *REPORT, "--format=json", *logs)
            wait_until(lambda: client.job_state(job) == "done")
            check_report(json.loads(client.call("JOB", "RESULT", job)))
            assert "add it to --by" in client.call("COUNT", "--fail-if", "status > 1", ".").message
        with whole.connect(protocol=3) as client:
            check_report(client.call("COUNT", *REPORT, *logs))
        assert_refused(run("--server", whole.addresses[0], "--fail-if", "1 < status", "."), "\n      ^")


def test_the_formulas_of_a_fleet_see_its_servers_and_only_merged_groups(logs, tmp_path):
    with Daemon(tmp_path / "a") as first, Daemon(tmp_path / "b") as second:
        small, large = first.addresses[0], second.addresses[0]
        fleet = ["--server", small, "--server", large, "."]
        result = count("--by=_server", *FORMULAS, "--having", f'_server = "{large}"', *fleet)
        assert result["groups"] == [{"key": [large], "counts": measures_of(EVENTS[1000:])}]
        assert not count("--fail-if", "count() != 3000", *fleet)["failed"]
        assert count("--by=_server", "--top=1", "--fail-if", "events < 2000", *fleet)["failures"] == [
            f"--fail-if 'events < 2000' holds for _server={small}"
        ]


def test_a_job_that_is_cancelled_at_once_is_never_complete(root):
    with Daemon(root) as daemon, daemon.connect() as client:
        for number in range(20):
            job = client.call(
                "JOB", "START", "--fail-if", f'last(_text) ~ "a{{{number}}}"', "--raw", "endless"
            )
            assert client.call("JOB", "CANCEL", job) == "OK"
            wait_until(lambda: client.job_state(job) not in ("queued", "running"))
            reply = client.call("JOB", "RESULT", job)
            assert reply.code == "INCOMPLETE" if isinstance(reply, Error) else not as_map(reply)["complete"]


def test_each_round_of_watch_gives_the_verdict(logs):
    with watching("--total", "--fail-if", "count() = 3000", *logs) as process:
        assert [process.stderr.readline() for _ in range(2)] == [
            b"hayrake: --fail-if 'count() = 3000' holds\n"
        ] * 2
        process.terminate()
        assert process.wait() == 3


def test_top_cuts_what_having_keeps_and_the_total_has_all(logs):
    groups = by_path()
    order = sorted((path for path in groups if len(groups[path]) >= 10), key=lambda p: (len(groups[p]), p))
    result = count("--by=path", *FORMULAS, "--having", "events >= 10", "--sort=events:asc", "--top=3", *logs)
    assert keys(result) == order[:3] and result["group_count"] == len(order)
    assert result["other"] == measures_of([event for path in order[3:] for event in groups[path]])
    assert result["total"] == measures_of(EVENTS)


SIZES = jsonl(*({"n": n} for n in ("9", "10", "-", "1e3", "abc", None, "-2.5")))


@pytest.mark.parametrize(
    "sort, order",
    [
        ("n", ["1e3", "10", "9", "-2.5", "abc", "-", None]),
        ("n:desc", ["1e3", "10", "9", "-2.5", "abc", "-", None]),
        ("n:asc", ["-2.5", "9", "10", "1e3", "-", "abc", None]),
        ("sum:n:asc", ["-2.5", "9", "10", "1e3", "-", "abc", None]),
        ("`sum:n`", ["1e3", "10", "9", "-2.5", "-", "abc", None]),
    ],
)
def test_numbers_come_before_texts_and_nulls_last(sort, order):
    assert keys(ask(SIZES, "--by=n", "--sum=n", "--sort", sort)) == order


def test_values_that_doubles_cannot_tell_apart_are_in_order():
    text = jsonl(
        *({"id": "abc"[i], "n": 2**60 + i, "time": f"2026-03-01T10:00:00.00000000{i}Z"} for i in range(3))
    )
    for measure in ("max(n)", "min(_time)"):
        assert keys(ask(text, "--by=id", "--measure", f"m = {measure}")) == ["c", "b", "a"]


def test_a_level_is_compared_and_ordered_as_one():
    text = jsonl(*({"level": level} for level in ("warn", "info", "fatal", "error")))
    result = ask(text, "--by=_level", "--having", "_level >= warn", "--sort=_level")
    assert keys(result) == ["fatal", "error", "warn"]


BEATS = jsonl(
    *({"time": stamp(s), "host": host} for s, host in ((5, "a"), (185, "a"), (186, "b"), (187, "b")))
)


def csv_of(text, *options):
    done = run("--format=csv", *options, input=text.encode())
    return list(csv.reader(io.StringIO(done.stdout.decode())))[1:]


def test_periods_are_filled_in_only_while_all_are_there_in_order():
    query = ["--every=1m", "--measure", "n = count() + 1"]
    assert [n for _, n in csv_of(BEATS, *query)] == ["2", "1", "1", "4"]
    assert [n for _, n in csv_of(BEATS, *query, "--having", "n > 0")] == ["2", "4"]
    assert [n for _, n in csv_of(BEATS, *query, "--sort=n")] == ["4", "2"]
    assert keys(ask(BEATS, *query, "--having", f'_time > "{stamp(60)}"')) == [stamp(180)]
    assert keys(ask(BEATS, *query, "--by=host", "--sort=n", "--top=2")) == [
        (stamp(180), "b"),
        (stamp(0), "a"),
    ]


def test_the_largest_keys_are_those_of_the_groups_that_having_keeps():
    result = ask(BEATS, "--every=1m", "--by=host", "--having", f'_time > "{stamp(60)}"', "--top=1")
    assert keys(result) == [(stamp(180), "b")] and result["other"] == {"events": 1}


@pytest.mark.parametrize(
    "options, condition, said",
    [
        ([], "count() = 4", "holds"),
        ([], "count() = 0", None),
        (["--where=host=c"], "count() = 0", "holds"),
        (["--where=host=c", "--every=1m"], "count() = 0", "holds"),
        (["--where=host=c", "--by=host"], "count() = 0", "holds"),
        (["--where=host=c", "--by=host"], 'host != "a"', None),
        (["--by=host"], "count() > 2", None),
        (["--by=host", "--top=1"], 'host = "b"', "holds for host=b"),
        (["--by=host", "--having", 'host = "a"'], 'host = "b"', None),
        (["--every=1m"], "count() = 0", f"holds for 2 groups; the first is _time={stamp(60)}"),
        (["--every=1m", "--since", stamp(180), "--until", stamp(270)], "count() = 0", None),
        (
            ["--every=1m", "--since", stamp(180), "--until", stamp(300)],
            "events = 0",
            f"holds for _time={stamp(240)}",
        ),
        (["--every=1m", "--by=host"], "count() = 2", f"holds for _time={stamp(180)}, host=b"),
        (["-e", '"b"', "--every=3m"], '`match:"b"` = 0', None),
        (["-e", '"b"', "--every=3m", "--since", stamp(0)], '`match:"b"` = 0', f"holds for _time={stamp(0)}"),
    ],
)
def test_fail_if(options, condition, said):
    done = run(*options, "--fail-if", condition, "--fail-if", "false", input=BEATS.encode())
    assert done.returncode == (3 if said else 0)
    assert done.stderr.decode() == (f"hayrake: --fail-if '{condition}' {said}\n" if said else "")


def test_failing_outranks_being_incomplete_and_shows_in_every_format(tmp_path):
    def said(*options):
        done = run("--fail-if", "count() < 5", *options, "-", tmp_path / "missing", input=BEATS.encode())
        assert done.returncode == 3
        return done.stdout.decode()

    assert "hayrake_result_failed 1\n" in said("--format=prometheus")
    assert "--fail-if &#39;count() &lt; 5&#39; holds" in said("--format=html")
    assert json.loads(said("--format=json", "--sql", "select * from result"))["failed"]
    assert ask(BEATS, "--fail-if", "count() > 5")["failed"] is False


def test_no_format_from_a_daemon_hides_the_verdict(tmp_path):
    (tmp_path / "beats").write_text(BEATS)
    with Daemon(tmp_path) as daemon, daemon.connect() as client:
        shown = {"json": '"failed": true', "prometheus": "hayrake_result_failed 1", "html": "4&#39; holds"}
        for form, verdict in shown.items():
            reply = client.call("COUNT", "--format", form, "--fail-if", "count() = 4", "beats")
            assert verdict in str(reply)
        for form in ("--format=text", "--format=csv", "--format=jsonl"):
            reply = client.call("COUNT", form, "--fail-if", "count() = 4", "beats")
            assert (reply.code, reply.message) == ("FAILED", "--fail-if 'count() = 4' holds")
            assert not isinstance(client.call("COUNT", form, "--fail-if", "count() = 5", "beats"), Error)
            assert (
                run("--server", daemon.addresses[0], form, "--fail-if=count() = 4", "beats").returncode == 3
            )


@pytest.mark.parametrize(
    "condition, status, said",
    [
        ("count() > 5", 0, ""),
        ("count() = 0", 3, "holds for at least 10000 groups"),
        ("count() = 0 and hour(_time) = 12", 1, "limit: --fail-if was tested on only the first 10000"),
    ],
)
def test_empty_periods_that_were_not_tested_do_not_pass_in_silence(condition, status, said):
    window = ["--tz=UTC", "--since=2026-03-01", "--until=2026-03-02", "--every=1s", "--format=json"]
    done = run(*window, "--fail-if", condition, input=BEATS.encode())
    assert done.returncode == status and said in done.stderr.decode()


def problems(result):
    return [(row["path"], row["status"]) for row in result["files"] if row["status"] != "ok"]


def test_a_limit_shows_wherever_a_measure_meets_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("long").write_text(jsonl({"time": stamp(1), "host": "a", "x": "x" * 100}))
    Path("short").write_text(jsonl({"time": stamp(2), "host": "b", "x": "x"}))

    def limits(function, *options):
        measure = f"--measure=m = length(concat({', '.join([function + '(x)'] * 3)}))"
        return problems(count("--max-line=200", measure, *options, "long", "short"))

    assert limits("last", "--by=host") == [("the groups", "limit")]
    assert limits("last", "--by=host", '--having=host = "b"') == []
    assert limits("first", "--by=host", '--having=host = "b"') == [("the groups", "limit")]
    assert limits("last") == [("long", "limit")]


def test_timeout_stops_a_regex_over_groups():
    text = jsonl(*({"k": "a" * 19 + f"!{n}"} for n in range(20000)))
    result = ask(text, "--by=k", "--timeout=1", "--fail-if", r'k !~ "^(a+)+\1$"')
    assert ("the groups", "cancelled") in problems(result) and not result["complete"]
    assert result["groups"] == [] and not result["failed"]


def test_a_count_that_was_stopped_keeps_the_groups_of_a_quick_regex():
    command = [HAYRAKE, "--by=host", '--having=host ~ "^[b-z]"', "--timeout=1", "--format=json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(BEATS.encode() * 5000)
        process.stdin.flush()
        result = json.loads(process.stdout.read())
    assert keys(result) == ["b"] and problems(result) == [("-", "cancelled")]


def test_a_group_with_events_is_shown_unless_only_patterns_are_measured():
    assert keys(ask(BEATS, "--by=host", "--measure", 'n = count_if(host = "b")')) == ["b", "a"]
    assert keys(ask(BEATS, "--by=host", "-e", '"b"', "--measure", "n = 0")) == ["b", "a"]
    assert keys(ask(BEATS, "--by=host", "-e", '"b"', "--having", "events = 2")) == ["b"]
    result = ask(BEATS, "--by=_pattern", "-e", "a", "-e", "b", "-e", "host", "--measure", "n = count()")
    assert [group["counts"]["n"] for group in result["groups"]] == [4, 2, 2] and result["total"] == {"n": 4}


def test_keys_are_missing_from_the_total():
    result = ask(BEATS, "--where=host=a", "--by=host", "--measure", "name = upper(host)")
    assert result["groups"][0]["counts"] == {"name": "A"} and result["total"] == {"name": None}


def test_first_and_last_keep_the_type_and_pass_over_events_without_a_time():
    text = jsonl({"time": stamp(2), "n": 2}, {"n": 7}, {"time": stamp(1), "n": 1})
    measures = ["a = first(n)", "b = last(n * 10)", "c = first(n > 1)", "d = last(_time)"]
    total = ask(text, *(f"--measure={m}" for m in measures), "--let", "later = _time + 1m", "--min=later")[
        "total"
    ]
    assert json.dumps(list(total.values())) == json.dumps(["1", 20, False, stamp(2), stamp(61)])


def test_a_measure_meets_a_duration_in_the_unit_of_its_field():
    def holds(text, condition, *options):
        result = ask(text, *options, "--fail-if", condition)
        assert result["complete"], result
        return result["failed"]

    named = jsonl({"time": stamp(0), "took_ms": 1500}, {"time": stamp(90), "took_ms": 20})
    assert holds(named, "max(took_ms) > 1s") and not holds(named, "max:took_ms > 2s", "--max=took_ms")
    assert holds(named, "first(took_ms) = 1.5s") and holds(named, "max(_time) - min(_time) = 90s")
    assert holds(named, "took_ms = 0.02s", "--by=took_ms")

    # Apache's %D is in microseconds, which only the layout can tell.
    by_layout = ["--log-format", "%h %D", "--measure", "worst = max(request_time)"]
    assert holds("10.0.0.1 1500000\n", "worst = 1500ms", *by_layout)

    assert holds(jsonl({"took": "850ms", "limit_ms": 500}), "max(took) - max(limit_ms) > 0s")
    for condition in (
        "max(took) > max(limit_ms)",
        "round(max(took)) - min(limit_ms) = 350",
        "sum(limit_ms) / sum(n) = 250",
    ):
        assert holds(jsonl({"took": "850ms", "limit_ms": 500, "n": 2}), condition), condition

    bare = jsonl({"took": 1500})
    assert "have no unit" in doubt(
        ask(bare * 2, "--measure", "p = percentile(took, 99)", "--fail-if", "p > 2s")
    )
    assert "not understood" in doubt(ask(bare, "--by=took", "--having", "took > 2s"))


def test_a_key_that_is_no_number_gets_a_warning():
    result = ask(SIZES, "--by=n", "--having", "n > 9")
    assert keys(result) == ["10", "1e3"] and result["complete"] and "not numbers" in result["warnings"][0]


def test_texts_stay_text_in_every_format():
    text = jsonl({"time": stamp(0), "a": "<b>\x1b?", "b": "=1+1"}).encode().replace(b"?", b"\xff")
    query = [
        "--measure=a = first(a)",
        "--measure=b = last(b)",
        "--measure=c = values(a)",
        "--measure=d = true",
    ]

    def shown(*options):
        return run(*query, *options, input=text).stdout.decode()

    assert "<b>\\x1b\\xff" in shown() and "\x1b" not in shown()
    assert json.loads(shown("--format=json"))["total"] == {
        "a": "<b>\x1b\ufffd",
        "b": "=1+1",
        "c": ["<b>\x1b\ufffd"],
        "d": True,
    }
    assert ',"\'=1+1",' in shown("--format=csv")
    assert "&lt;b&gt;" in shown("--format=html") and "<b>" not in shown("--format=html")
    assert [line for line in shown("--format=prometheus").splitlines() if "measure=" in line] == [
        'hayrake_result{measure="d"} 1'
    ]
    sql = json.loads(shown("--format=json", "--sql", "select d, json_array_length(c) from result"))
    assert sql["rows"] == [[1, 1]]


def test_a_name_may_be_the_key_of_a_measure_that_is_not_asked_for():
    query = [
        "--measure=lines = max(0 + 1)",
        "--words",
        "--measure=any = lines + words",
        "--measure=events = events / 8",
    ]
    stored = run(*query, "--mergeable", input=BEATS.encode()).stdout
    total = count("--merge", "-", input=stored)["total"]
    assert list(total.items()) == [("lines", 1), ("words", 16), ("any", 17), ("events", 0.5)]


def test_a_period_that_the_window_cuts_is_partial():
    query = ["--every=1m", "--since", stamp(1), "--until", stamp(240)]
    assert [group.get("partial") for group in ask(BEATS, *query)["groups"]] == [True, None]
    assert [group.get("partial") for group in ask(BEATS, "--every=1m", "--until", stamp(200))["groups"]] == [
        None,
        True,
    ]
    for form, marks in (("text", 1), ("html", 1), ("csv", 0)):
        assert run(*query, "--format", form, input=BEATS.encode()).stdout.count(b"(partial)") == marks


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--by=a", "--having", "took_ms > 1"], "write max(took_ms) or the like, or add it to --by"),
        (["--by=a", "--having", "p99:x > 1"], "add --percentile=99:x"),
        (["--by=a", "--sort=b"], "NAME:asc with one of events, a"),
        (["--fail-if", "count > 1"], "write count()"),
        (["--having", "events > 1"], "--having needs groups"),
        (["--sort=events"], "--sort needs groups"),
        (["--measure", "a = b", "--measure", "b = count()"], "only name those before it"),
        (["--measure", "a = sum(count())"], "not within another"),
        (["--measure", "a = sum(x, y)"], "write sum(x)"),
        (["--measure", "a = percentile(x, 101)"], "up to 100"),
        (["--measure", "a = mean(_time)"], "no sum, mean or percentile"),
        (["--measure", "lines = count()", "--lines"], "two measures would have the key 'lines'"),
        (["--measure", "a = count()", "--by=a"], "'a' is a key of --by"),
        (["--fail-if", "count()"], "no condition"),
        (["--fail-if", "count() > 2s"], "no unit of time"),
        (["--fail-if", " or ".join(f"count_if(a = {n}) > 0" for n in range(257))], "limit of 256"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_read(options, cause):
    assert_refused(run(*options, "missing.log"), cause)
