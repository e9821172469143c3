"""--explain finds planted causes, says each once, and invents none. For more seeds, from HAYRAKE_SEED on:

HAYRAKE_SEEDS=20 python3 -m pytest -c tests/pytest.ini tests/e2e/insights/test_causes.py
"""

import json
import random
from pathlib import Path

import pytest

from asking import jsonl
from daemon import Daemon, public_directory
from insights import assert_counts_come_back, explained, fields_of
from planted_causes import (
    FAILED,
    NEW_MESSAGE,
    PLANTS,
    STRENGTHS,
    Plant,
    background,
    has_only_causes,
    planted,
    write_events,
)
from standing import seeds

EVENTS = 3000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module", params=seeds(1))
def seeded(request):
    return request.param, background(random.Random(request.param), EVENTS)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("name", PLANTS)
def test_a_planted_cause_is_found_and_said_once(seeded, name, strength):
    seed, events = seeded
    events = planted(random.Random(f"{seed} {name}"), events, PLANTS[name], strength)
    explanation = explained(FAILED, write_events(Path("a.log"), events))
    assert has_only_causes(explanation["findings"], PLANTS[name]), explanation
    failures = sum(event["outcome"] == "failed" for event in events)
    assert (explanation["selected"], explanation["rest"]) == (failures, EVENTS - failures)
    assert_counts_come_back(explanation, FAILED, "a.log")


def in_three_places(seeded, strength, paths):
    """The events of the second path have the cause."""
    seed, events = seeded
    for number, path in enumerate(paths):
        plant = Plant([([], lambda _, number=number: number == 1)])
        path.parent.mkdir(exist_ok=True)
        write_events(path, planted(random.Random(seed + number), events[number::3], plant, strength))


@pytest.mark.parametrize("strength", STRENGTHS)
def test_a_file_is_a_cause(seeded, strength):
    in_three_places(seeded, strength, [Path(f"logs/{name}.log") for name in "abc"])
    explanation = explained(FAILED, "logs")
    assert fields_of(explanation) == [{"_file": "logs/b.log"}]
    assert_counts_come_back(explanation, FAILED, "logs")


@pytest.mark.parametrize("strength", STRENGTHS)
def test_a_server_is_a_cause_unless_the_condition_names_it(seeded, strength):
    with public_directory() as root:
        in_three_places(seeded, strength, [root / name / "app.log" for name in "abc"])
        with Daemon(root / "a", "-j1") as a, Daemon(root / "b", "-j1") as b, Daemon(root / "c", "-j1") as c:
            fleet = [*(f"--server={daemon.address}" for daemon in (a, b, c)), "app.log"]
            explanation = explained(FAILED, *fleet)
            assert fields_of(explanation) == [{"_server": b.address}]
            assert_counts_come_back(explanation, FAILED, *fleet)
            for name in "_server", "machine":
                found = explained(f'{name} = "{b.address}"', "--let=machine=_server", *fleet)
                assert fields_of(found) == [{"outcome": "failed"}]


@pytest.mark.parametrize("time", ["_time", "moment"])
def test_kinds_of_message_that_came_and_went_are_marked(seeded, time):
    events = [dict(event) for event in seeded[1]]
    for event in events[:2000:25]:
        event["msg"] = "backup 7 done"
    for event in events[2000::60]:
        event["msg"] = NEW_MESSAGE.format(3)
    for event in events[2000:]:
        event["version"] = "3.0.0"
    condition = f'{time} >= "{events[2000]["time"]}"' if time == "_time" else "moment"
    let = f'--let=moment=_time >= "{events[2000]["time"]}"'
    explanation = explained(condition, let, write_events(Path("a.log"), events))
    assert [
        (f["fields"], f.get("new"), f.get("gone"), f["selected"], f["rest"]) for f in explanation["findings"]
    ] == [
        ({"version": "3.0.0"}, None, None, 1000, 0),
        ({"_template": NEW_MESSAGE.format("*")}, True, None, 17, 0),
        ({"_template": "backup * done"}, None, True, 0, 80),
    ]
    assert_counts_come_back(explanation, condition, let, "a.log")


def test_at_most_two_of_a_hundred_logs_with_no_cause_have_a_finding(seeded):
    seed, events = seeded
    rng, starts, found = random.Random(seed), [json.dumps(event)[:-1] for event in events], []
    for _ in range(100):
        share, size = rng.choice([0.01, 0.03, 0.1, 0.5]), rng.choice([200, 600, 1500])
        outcomes = rng.choices(["failed", "ok"], [share, 1 - share], k=size)
        lines = (
            f'{start}, "outcome": "{outcome}"}}\n'
            for start, outcome in zip(rng.sample(starts, size), outcomes)
        )
        found += fields_of(explained(FAILED, "-j1", "-", input="".join(lines).encode()))[:1]
    assert len(found) <= 2, found


def test_one_client_among_very_many_is_found_from_a_sample():
    rng = random.Random(1)
    clients = [77 if n % 2000 == 7 else rng.randrange(10**6) for n in range(100_000)]
    lines = [f"client=c{client} bad={int(client == 77 or rng.random() < 0.005)}\n" for client in clients]
    Path("a.log").write_text("".join(lines))
    [finding] = explained("bad = 1", "a.log")["findings"]
    assert (finding["fields"], finding["selected"], finding["rest"]) == (
        {"client": "c77"},
        clients.count(77),
        0,
    )


def found_in(text, condition="bad = 1", *options):
    Path("a.log").write_bytes(text.encode(errors="surrogateescape"))
    explanation = explained(condition, *options, "a.log")
    assert_counts_come_back(explanation, condition, *options, "a.log")
    return explanation


NUMBERS = random.Random(1).sample(range(2000), 2000)


@pytest.mark.parametrize(
    "header, spell, wanted",
    [
        ("", lambda n, bad: f"took={n}ms bad={bad}", ">=1.5s"),
        ("took;bad\n", lambda n, bad: f"{n // 10},{n % 10};{bad}", ">=150"),
        ("", lambda n, bad: f"took={-n} bad={bad}", "<=-1500"),
    ],
    ids=["durations", "decimal commas", "negative"],
)
def test_ranges_are_found_in_any_spelling(header, spell, wanted):
    text = header + "".join(spell(n, int(n >= 1500)) + "\n" for n in NUMBERS)
    assert fields_of(found_in(text)) == [{"took": wanted}]


@pytest.mark.parametrize(
    "bad, good, wanted",
    [
        ({}, {"k": "a"}, {"k": None}),
        ({"k": ""}, {"k": "a"}, {"k": ""}),
        ({"k": ["x", "beta"]}, {"k": ["x"]}, {"k": "beta"}),
        ({"a": {"b": 1}}, {"a": {"b": 2}}, {"a.b": "1"}),
        ({'a b`"': 'x"\\\x1b\n'}, {'a b`"': "y"}, {'a b`"': 'x"\\\x1b\n'}),
        ({"and": "or"}, {"and": "not"}, {"and": "or"}),
    ],
)
def test_a_filter_spells_any_name_and_value(bad, good, wanted):
    text = jsonl(*({"bad": 1, **bad} if n % 4 == 0 else {"bad": 0, **good} for n in range(200)))
    assert fields_of(found_in(text)) == [wanted]


def test_a_value_that_is_not_utf_8_is_a_cause():
    text = "".join(f"city=Bonn{n % 7} bad=0\n" if n % 3 else "city=M\udcfcnchen bad=1\n" for n in range(300))
    [finding] = found_in(text)["findings"]
    assert (finding["filter"], finding["selected"], finding["rest"]) == (r'city ~ "^M\xfcnchen$"', 100, 0)


def test_the_last_field_of_very_wide_events_is_a_cause():
    padding = {f"a_field_with_a_long_name_{n}": "the same" for n in range(400)}
    text = jsonl(*({"bad": int(n % 3 == 0), **padding, "last": "a" if n % 3 else "b"} for n in range(60)))
    assert fields_of(found_in(text)) == [{"last": "b"}]


def test_a_cause_is_not_narrowed_in_many_ways():
    rng = random.Random(1)
    events = [
        {"cached": rng.random() < 0.2, **{name: rng.random() < 0.8 for name in "abcd"}} for _ in range(4000)
    ]
    for event in events:
        event["bad"] = int(
            event["cached"] and rng.random() < 0.95 * 0.6 ** sum(not event[name] for name in "abcd")
        )
    found = fields_of(found_in(jsonl(*events)))
    assert found[0]["cached"] == "true" and sum("cached" in fields for fields in found) <= 2


def test_what_nearly_all_of_the_rest_have_too_is_no_finding():
    events = ({"bad": int(n % 3 == 0), "method": "HEAD" if n % 30 == 1 else "GET"} for n in range(3000))
    assert not found_in(jsonl(*events))["findings"]


def test_a_release_that_is_nearly_rolled_out_is_found():
    events = (
        {"bad": int(n % 10 == 1 and n % 8 > 0), "version": "new" if n % 8 else "old"} for n in range(9000)
    )
    assert fields_of(found_in(jsonl(*events))) == [{"version": "new"}]


@pytest.mark.parametrize("units", [["ms", ""], ["m"]])
def test_no_range_is_given_in_a_unit_that_is_not_known(units):
    sizes = random.Random(1).choices(range(1, 3000), k=4000)
    events = (
        {"bad": int(size > 2000), "t": f"{size}{units[n % len(units)]}"} for n, size in enumerate(sizes)
    )
    assert not found_in(jsonl(*events))["findings"]


def test_a_search_of_the_text_is_not_explained_by_that_text():
    lines = (
        f"2026-03-01 10:00:00 {'ERROR no database' if n % 9 == 0 else 'INFO saved'}\n" for n in range(900)
    )
    assert fields_of(found_in("".join(lines), '_text ~ "database"')) == [{"level": "ERROR"}]


def test_many_names_for_a_host_do_not_crowd_out_other_hosts():
    events = (
        {"bad": int(n % 40 < 10), **{f"name{k:02}": f"h{n % 40}" for k in range(30)}} for n in range(800)
    )
    assert sorted(fields_of(found_in(jsonl(*events))), key=str) == [{"name00": f"h{n}"} for n in range(10)]


def test_suspects_leave_room_for_the_fields_of_the_query():
    events = (
        {"bad": int(n % 100 < 40), **{f"f{k}": int(k == n % 100) for k in range(80)}} for n in range(2000)
    )
    found = found_in(jsonl(*events), "bad = 1", "--filter", " and ".join(f"f{k} < 2" for k in range(40, 80)))
    assert found["findings"]


BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:99.0) Gecko/20100101 Firefox/99.0"


def own_words(rng):
    level, kind, number = rng.choice(["error", "info"]), rng.choice("ab"), rng.randrange(999)
    event = {
        "level": level,
        "path": f"/{kind}/{number}",
        "agent": rng.choice(["Googlebot/2.1", BROWSER]),
    }
    return event | {"msg": rng.choice(["a/b lost", "c/d kept"]), "http": {"code": rng.choice([200, 500])}}


@pytest.mark.parametrize(
    "condition",
    [
        'level = "error"',
        "_level >= error",
        'path ~ "^/a"',
        '_route = "/a/*"',
        "_bot",
        'agent ~ "Google"',
        'msg ~ "lost"',
        '_template = "a/b lost"',
        "http.code = 500",
        'http ~ "500"',
        "is_down",
    ],
)
def test_what_the_condition_names_is_no_explanation_under_any_name(condition):
    rng = random.Random(1)
    text = jsonl(*(own_words(rng) for _ in range(300))).replace("/", "\\/")
    explanation = found_in(text, condition, "--let=code=http.code", "--let=is_down=code >= 500")
    assert explanation["selected"] > 100 < explanation["rest"] and not explanation["findings"]


def test_the_parts_of_a_request_do_not_explain_each_other():
    line = '10.0.0.1 - - [01/Mar/2026:10:00:00 +0000] "GET /{}/7?q=1 HTTP/1.1" 200 5 "-" "curl"\n'
    for condition in 'path ~ "^/a"', 'url ~ "^/a"', '_route = "/a/*"':
        assert not found_in("".join(line.format("ab"[n % 2]) for n in range(200)), condition)["findings"]


@pytest.mark.parametrize("condition", ['result = "failed"', "is_lost"])
def test_a_message_that_spells_out_the_condition_is_no_explanation(condition):
    lines = (
        f"2026-03-01 10:00:00 INFO job ended result={['ok', 'failed'][n % 2]} n={n}\n" for n in range(200)
    )
    explanation = found_in("".join(lines), condition, '--let=is_lost=result = "failed"')
    assert explanation["selected"] == 100 and not explanation["findings"]


def test_the_rotated_files_of_one_log_are_no_cause(tmp_path):
    (tmp_path / "app.log").write_text(jsonl(*({"bad": n % 2} for n in range(500))))
    for name in ("app.log.1", "app.log-20260301"):
        (tmp_path / name).write_text(jsonl(*[{"bad": 0}] * 500))
    assert not explained("bad = 1", tmp_path)["findings"]


def test_dates_files_and_counters_do_not_explain_a_time():
    for day in 1, 2:
        lines = (f"2026-03-0{day} 10:{n // 60:02}:{n % 60:02} GET {day * 200 + n}\n" for n in range(200))
        Path(f"{day}.log").write_text("#Fields: date time cs-method number\n" + "".join(lines))
    explanation = explained('_time >= "2026-03-02"', "1.log", "2.log")
    assert explanation["selected"] == 200 and not explanation["findings"]
