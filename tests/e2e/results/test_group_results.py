"""The result of a grouped query: its order, its cut and its views, from a local run, shards and a daemon."""

import csv
import io
import json
import os
import random
import re
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from daemon import Daemon
from programs import ROOT, SANITIZE, count, peak_resident_bytes, run
from random_groups import HOSTILE_KEYS, at, make_random_logs, random_events, random_query
from shards import assert_refused, run_shards, write
from terminals import terminal

SEEDS = int(os.environ.get("HAYRAKE_GROUP_SEEDS", 4 if SANITIZE else 16))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "UTC")
    return tmp_path


def write_events(name, events):
    write(name, "".join(json.dumps(event) + "\n" for event in events).encode())


def measures_of(events):
    total = sum(Decimal(event["n"]) for event in events) if events else None
    return {"events": len(events), "distinct:user": len({event["user"] for event in events}), "sum:n": total}


def by_size(groups):
    def place(key):
        return -len(groups[key]), key is None, (key or "").encode()

    return sorted(groups, key=place)


def grouped(events, field):
    groups = defaultdict(list)
    for event in events:
        groups[event[field]].append(event)
    return groups


MEASURES = ["--events", "--distinct", "user", "--sum", "n"]


@pytest.mark.parametrize("top", [1, 7, 1000])
def test_the_top_groups_are_in_order_and_the_rest_is_exact(top):
    events = random_events(random.Random(top), 150)
    write_events("log", events)
    groups = grouped(events, "k")
    order = by_size(groups)
    result = count("--by", "k", "--top", top, *MEASURES, "log")
    assert result["groups"] == [{"key": [key], "counts": measures_of(groups[key])} for key in order[:top]]
    assert result["other"] == measures_of([event for key in order[top:] for event in groups[key]])
    assert (result["group_count"], result["total"]) == (len(groups), measures_of(events))
    assert (result["version"], result["by"], result["files"], result["warnings"]) == (2, ["k"], [], [])


def test_with_periods_the_top_keys_are_those_of_the_whole_window():
    events = random_events(random.Random(1), 300)
    write_events("log", events)
    kept = by_size(grouped(events, "k"))[:3]
    expected = []
    for time, period in sorted(grouped(events, "ts").items()):
        groups = grouped(period, "k")
        expected += [
            {"key": [time, key], "counts": measures_of(groups[key])} for key in by_size(groups) if key in kept
        ]
    result = count("--every", "1h", "--by", "k", "--top", 3, *MEASURES, "log")
    assert result["groups"] == expected
    assert result["other"] == measures_of([event for event in events if event["k"] not in kept])


def test_with_periods_alone_the_top_are_the_busiest_in_order_of_time():
    write_events("log", [{"ts": at(hour)} for hour in (1, 2, 2, 4, 7, 7, 7)])
    assert run("--every", "1h", "--top", 2, "--format", "csv", "log").stdout.decode().split() == [
        "_time,events",
        f"{at(2)},2",
        f"{at(7)},3",
    ]


def outcome(done):
    return done.stdout.decode(), done.stderr.decode(), done.returncode


@pytest.mark.parametrize("seed", range(SEEDS))
def test_merged_shards_show_what_the_whole_run_shows(seed):
    generator = random.Random(seed)
    make_random_logs(generator)
    args = [*random_query(generator), "logs"]
    names = run_shards(generator.randint(1, 4), "--shard-size", generator.choice([50, 900]), *args)
    generator.shuffle(names)
    write("state.json", run("--mergeable", *args).stdout)
    for form in ("json", generator.choice(["text", "csv", "prometheus"])):
        whole = run("--format", form, *args)
        assert whole.returncode == 0, whole.stderr
        assert outcome(run("--format", form, "--merge", *names)) == outcome(whole)
        assert outcome(run("--format", form, "--merge", "state.json")) == outcome(whole)
    write("whole.json", run("--format", "json", *args).stdout)
    for form in ("json", "csv"):
        assert outcome(run("--format", form, "--merge", "whole.json")) == outcome(
            run("--format", form, *args)
        )


def test_a_daemon_shows_what_a_local_run_shows(folder):
    generator = random.Random(0)
    make_random_logs(generator)
    with Daemon(folder) as daemon:
        for query in [
            ["--by", "kk"],
            ["--by", "k", "--shard", "0/2"],
            *(random_query(generator) for _ in range(SEEDS)),
        ]:
            forms = ["csv"] if "--shard" in query else ["text", generator.choice(["json", "csv", "html"])]
            for form in forms:
                args = ["--format", form, *query, folder / "logs"]
                assert outcome(run("--server", daemon.address, *args)) == outcome(run(*args))


def test_resp_has_nulls_and_doubles(folder):
    write("log", b"k=a n=1.5\nk=a n=-2\nj=1\n")
    with Daemon(folder) as daemon:
        for protocol, double, null in [(2, b"$4\r\n-0.5", b"$-1"), (3, b",-0.5", b"_")]:
            with daemon.connect(protocol=protocol) as connection:
                connection.send_raw(b"COUNT --by k --sum n --events log\r\nQUIT\r\n")
                reply = connection.socket.makefile("rb").read()
            assert b"sum:n\r\n%b\r\n" % double in reply and b"key\r\n*1\r\n%b\r\n" % null in reply


def test_a_daemon_refuses_partial_groups_in_a_form_that_cannot_say_so(folder):
    write("log", b"key=a\n")
    with Daemon(folder) as daemon:
        assert daemon.call("COUNT", "--by", "key", "--format", "csv", "log") == "key,events\na,1\n"
        missing = daemon.call("COUNT", "--by", "key", "--format", "csv", "log", "absent")
        misspelt = daemon.call("COUNT", "--by", "kye", "--format", "text", "log")
    assert (missing.code, misspelt.code) == ("INCOMPLETE", "INCOMPLETE")
    assert missing.message.startswith("absent: unreadable") and "the nearest is 'key'" in misspelt.message


@pytest.mark.parametrize("names", [["shard-1.json", "shard-0.json"], ["whole.json"], ["mergeable.json"]])
def test_stored_results_of_version_2_always_open(names):
    stored = ROOT / "tests" / "stored" / "results-v2"
    result, whole = count("--merge", *[stored / name for name in names]), json.loads(
        (stored / "whole.json").read_bytes()
    )
    assert {key: result[key] for key in whole} == whole
    assert result.keys() - whole.keys() == (
        set() if names == ["whole.json"] else {"other_by_period", "period"}
    )


def test_the_other_groups_of_each_period_and_the_period_of_auto():
    events = [
        (minute, "abcde"[(minute + n) % 5 if n > 2 else 0]) for minute in range(40) for n in range(minute % 6)
    ]
    write("log", "".join(f"time=2026-03-01T10:{minute:02}:00Z k={k}\n" for minute, k in events).encode())
    query = "--tz=UTC", "--every=auto", "--by=k", "--top=1"
    result = count(*query, "log")
    others = Counter(f"2026-03-01T10:{minute:02}:00Z" for minute, k in events if k != "a")
    assert result["period"] == "1m"
    assert result["other_by_period"] == [
        {"key": [time, None], "counts": {"events": n}} for time, n in others.items()
    ]
    write("stored.json", json.dumps(result).encode())
    assert count("--merge", "stored.json") == result
    with Daemon(Path.cwd()) as daemon:
        assert count("--server", daemon.address, *query, "log") == result


def test_a_negative_number_in_csv_has_no_apostrophe():
    write("log", b"k=-1 v=-0.5\nk=-1+cmd v=-1e3\n")
    done = run("--format=csv", "--by=k", "--min=v", "log")
    assert done.stdout == b'k,min:v\n-1,-0.5\n"\'-1+cmd",-1000\n'


def test_a_field_is_unknown_only_if_no_shard_has_it():
    write("log", b"status=200\n" * 100 + b"status=500 rare=1\n")
    assert count("--merge", *run_shards(3, "--shard-size", 50, "--by", "rare", "log"))["complete"]
    names = run_shards(3, "--shard-size", 50, "--by", "stauts", "log")
    assert all(json.load(open(name))["complete"] for name in names)
    result = count("--merge", *names)
    assert (result["complete"], result["unknown_fields"]) == (False, ["stauts"])
    assert "the nearest is 'status'" in result["warnings"][-1]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda shard: shard.pop("state"), '"state" is missing'),
        (lambda shard: shard.update(state=shard["state"].replace(".", ".A", 1)), '"state" is damaged'),
        (lambda shard: shard.update(state="9" + shard["state"]), "needs a newer hayrake"),
        (lambda shard: shard.update(by=["j"]), 'do not agree with "query"'),
        (lambda shard: shard.update(by=["k", "j"], query=["--by=k", "--by=j"], groups=[]), "does not fit"),
    ],
)
def test_a_shard_whose_state_cannot_be_trusted_is_refused(change, cause):
    write("log", b"k=a\n")
    shard = count("--shard", "0/1", "--by", "k", "log")
    change(shard)
    assert_refused(run("--merge", "-", input=json.dumps(shard).encode()), cause)


def test_text_shows_twenty_groups_and_a_line_for_the_rest():
    write("log", b"".join(b"k=key%d\n" % number * number * 10 for number in range(1, 26)))
    lines = run("--by", "k", "log").stdout.decode().splitlines()
    assert lines[:2] == ["events  k", "   250  key25"]
    assert lines[20:] == ["    60  key6", "   150  (5 other groups; --top N shows more)", "  3250  total"]
    assert len(run("--by", "k", "--top", 25, "log").stdout.splitlines()) == 27


def test_a_terminal_gets_digit_groups_shares_and_bars(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    write("log", "k=日本 j=x\n".encode() * 3000 + b"k=b j=y\n" * 1000)
    with terminal("--by", "k,j", "log", columns=43) as shown:
        lines = shown.screen()
    assert lines[:-1] == [
        "events   share                      k     j",
        " 3,000   75.0%  ██████████████████  日本  x",
        " 1,000   25.0%  ██████              b     y",
        " 4,000                              total",
    ]


def test_keys_stay_text_in_every_view():
    write_events("log", [{"k": key} for key in HOSTILE_KEYS])
    with open("log", "ab") as log:
        log.write(b'{"k": "\xff"}\n')

    def view(form):
        return run("--by", "k", "--show", 20, "--format", form, "log").stdout.decode()

    assert view("text").replace("\n", "").isprintable() and "\nlines" not in view("text")
    assert {"key": ["\ufffd"], "key_hex": ["ff"], "counts": {"events": 1}} in json.loads(view("json"))[
        "groups"
    ]
    cells = [row[0] for row in csv.reader(io.StringIO(view("csv")))]
    assert {"'=1+1", 'a"b\\', "two\nlines", "\\x1b[2J"} <= set(cells) and '\n"",1\n' in view("csv")
    label = r'(\w+)="((?:[^"\\\x00-\x1f]|\\["\\])*)"'
    series = re.findall(r"^hayrake_result_group\{(.*)\} 1$", view("prometheus"), re.MULTILINE)
    assert all(re.fullmatch(f"{label}(,{label})*", labels) for labels in series)
    # Prometheus takes an empty label for an absent one.
    identities = {frozenset(pair for pair in re.findall(label, labels) if pair[1]) for labels in series}
    assert len(identities) == len(HOSTILE_KEYS) + 1


def test_prometheus_gets_valid_names_and_is_told_of_an_incomplete_result():
    write_events("log", [{"ts": at(1), "a.b": "1", "a-b": "2", "measure": "3"}])
    done = run("--by", "a.b,a-b,measure", "--max", "_time", "--format", "prometheus", "log", "absent")
    assert {
        'hayrake_result_group{measure="max:_time",a_b="1",a_b_="2",measure_="3"} 1772326800',
        'hayrake_result_files{status="unreadable"} 1',
        "hayrake_result_complete 0",
    } <= set(done.stdout.decode().splitlines())


def test_empty_periods_are_filled_within_the_window_and_up_to_a_limit():
    write_events("log", [{"ts": at(2)}, {"ts": at(4)}, {"ts": "1970-01-01T00:00:00Z"}])

    def periods(*args):
        return run("--every", "1h", "--format", "csv", *args, "log").stdout.decode().split()[1:]

    assert periods() == ["1970-01-01T00:00:00Z,1", f"{at(2)},1", f"{at(3)},0", f"{at(4)},1"]
    assert periods("--since", at(1), "--until", at(6)) == [
        f"{at(hour)},{1 - hour % 2}" for hour in range(1, 6)
    ]
    assert len(count("--every", "1h", "log")["groups"]) == 3


def test_text_hides_zeros_among_many_patterns():
    write("patterns", b"".join(b"address-%d.\n" % number for number in range(50)))
    write("hit", b"address-7.\n")
    write("miss", b"nothing\n")
    assert run("-F", "-f", "patterns", "hit", "miss").stdout.decode().splitlines() == [
        "hit",
        "  1  match:address-7.",
        "",
        "total",
        "  1  match:address-7.",
        "(49 counts are 0 and not shown)",
    ]


@pytest.mark.release_only
def test_the_memory_of_a_merge_follows_its_result():
    row = {"path": "p" * 100, "format": "plain", "status": "ok", "order": 0, "partial": False}
    write("empty", b"")
    shard = count("--shard", "0/1", "empty")
    write("small.json", json.dumps(shard).encode())
    shard.update(
        files=[{**row, "counts": {"lines": 1}}] * 100000, total={"lines": 100000}, statuses={"ok": 100000}
    )
    write("large.json", json.dumps(shard).encode())
    small, large = (peak_resident_bytes("--merge", "--total", name) for name in ("small.json", "large.json"))
    assert large - small < os.path.getsize("large.json") / 10


def test_groups_that_fit_their_limit_are_shown_though_summing_them_up_takes_more():
    write("log", b"".join(b"k=%d user=%d\n" % (number % 50, number) for number in range(20000)))
    results = [
        count("-j", 1, "--by", "k", "--top", 1, "--distinct", "user", "--max-group-memory", f"{size}K", "log")
        for size in range(400, 3000, 300)
    ]
    assert {next(iter(result["statuses"])) for result in results} == {"limit", "ok"}
    assert all(result["other"] == {"distinct:user": 19600} for result in results if result["complete"])
