"""Choosing, grouping and measuring events, judged by Python's exact arithmetic."""

import gzip
import json
import math
import os
import random
import time
from collections import defaultdict
from fractions import Fraction

import pytest

from daemon import Daemon, public_directory, wait_until
from packing import tar
from programs import count, run, samples, totals

SETTLE_SECONDS = 2.1
UNITS = {"ms": Fraction(1, 1000), "s": Fraction(1), "us": Fraction(1, 10**6), "m": Fraction(60)}


def of(text, *options):
    return count(*options, input=text.encode() if isinstance(text, str) else text)


def groups(result):
    return [
        [*group["key"], *(group["counts"][key] for key in result["measures"])] for group in result["groups"]
    ]


def random_number(chance):
    """A spelling, and what it stands for."""
    digits = chance.randrange(10 ** chance.choice([1, 3, 6, 12, 19]))
    text = chance.choice(
        [f"{digits}", f"-{digits}", f"{digits}.{chance.randrange(10**9):09}", f"{digits}e-4"]
    )
    if chance.random() < 0.1:
        unit, size = chance.choice(list(UNITS)), f"{chance.randrange(1000)}.{chance.randrange(1000):03}"
        return size + unit, Fraction(size) * UNITS[unit]
    return text, Fraction(text)


@pytest.mark.parametrize("seed", range(3))
def test_every_measure_agrees_with_exact_arithmetic(seed):
    chance, lines, values = random.Random(seed), [], defaultdict(list)
    for _ in range(5000):
        key, (text, value) = f"k{int(chance.paretovariate(0.7)) % 50}", random_number(chance)
        lines.append(f"key={key} v={text}\n")
        values[key].append((text, value))
    measures = ["--events", "--distinct=v", "--sum=v", "--mean=v", "--min=v", "--max=v"]
    done = run(
        "--format=json",
        "--by=key",
        "--top=5",
        "--lenient",
        *measures,
        "--percentile=1,50,99.9:v",
        input="".join(lines).encode(),
    )
    result = json.loads(done.stdout, parse_float=Fraction)

    def check(counts, pairs):
        numbers = sorted(value for _, value in pairs)
        exact = [len(pairs), len({text for text, _ in pairs}), sum(numbers), numbers[0], numbers[-1]]
        assert [counts[key] for key in ("events", "distinct:v", "sum:v", "min:v", "max:v")] == exact
        assert math.isclose(counts["mean:v"], sum(numbers) / len(numbers), rel_tol=1e-15)
        for rank in ("1", "50", "99.9"):
            nearest = numbers[math.ceil(Fraction(rank) / 100 * len(numbers)) - 1]
            assert math.isclose(counts[f"p{rank}:v"], nearest, rel_tol=0.01)

    order = sorted(values, key=lambda key: (-len(values[key]), key))
    assert [group["key"] for group in result["groups"]] == [[key] for key in order[:5]]
    assert result["group_count"] == len(order) and result["complete"]
    for group in result["groups"]:
        check(group["counts"], values[group["key"][0]])
    check(result["other"], [pair for key in order[5:] for pair in values[key]])
    check(result["total"], [pair for key in order for pair in values[key]])


@pytest.mark.parametrize("size", [1, 3, 4, 7, 8, 16, 17, 24, 25])
def test_keys_that_differ_in_one_byte_or_in_length_stay_apart(size):
    keys = ["a" * size, "a" * (size + 1), *("a" * at + "b" + "a" * (size - at - 1) for at in range(size))]
    result = of("".join(f"k={key}\n" for key in keys) * 3, "--by=k")
    assert groups(result) == [[key, 3] for key in sorted(keys)]


CONDITIONS = {
    "k=a>b/": lambda event: event.get("k") == "a>b/",
    "k != café": lambda event: event.get("k") != "café",
    "k~^ca": lambda event: event.get("k", "").startswith("ca"),
    "k~fé": lambda event: "fé" in event.get("k", ""),
    'k=say "hi"': lambda event: event.get("k") == 'say "hi"',
    "k!~[a-c]$": lambda event: not event.get("k", "").endswith(tuple("abc")),
    "n<5": lambda event: event["n"] < 5,
    "n<=5": lambda event: event["n"] <= 5,
    "took_ms>5s": lambda event: event["n"] > 5,
    "n>=5e0": lambda event: event["n"] >= 5,
    "n=10": lambda event: event["n"] == 10,
    "_level>=WARNING": lambda event: event["level"] != "info",
    "_level=Error": lambda event: event["level"] == "ERROR",
    '~"n": 1\\b': lambda event: event["n"] == 1,
    "!~ERROR": lambda event: event["level"] != "ERROR",
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_keeps_what_python_keeps_however_the_text_is_escaped(condition):
    chance, events, lines = random.Random(1), [], []
    for _ in range(2000):
        event = {"n": chance.randrange(12), "level": chance.choice(["info", "warn", "ERROR"])}
        event["took_ms"] = event["n"] * 1000
        event[chance.choice(["k", "k", "other"])] = chance.choice(["a>b/", "café", 'say "hi"', "cab", ""])
        line = json.dumps(event, ensure_ascii=chance.random() < 0.5)
        lines.append(
            line.replace(">", chance.choice([">", "\\u003e"])).replace("/", chance.choice(["/", "\\/"]))
        )
        events.append(event)
    expected = sum(map(CONDITIONS[condition], events))
    assert 0 < expected < len(events)
    result = of("\n".join(lines), "--where", condition)
    assert totals(result) == [expected] and result["complete"]


def test_a_value_that_no_event_has_is_zero_but_a_field_that_none_has_is_a_mistake():
    text = "status=200 path=/\n" * 1000 + "status=200 rare=1\n"
    for condition in ("status=999", "rare=22"):
        result = of(text, "--where", condition)
        assert totals(result) == [0] and result["complete"]
    done = run("--where", "stauts=999", input=text.encode())
    assert done.returncode == 1 and b"stauts" in done.stderr and b"status" in done.stderr


def test_values_that_are_no_numbers_are_counted_in_a_warning():
    result = of("v=1\nv=n/a\nv=\nw=1\nv=2\nv=true\n", "--sum=v", "--max=v", "--events")
    assert totals(result) == [3, 2, 6] and result["complete"]
    (warning,) = result["warnings"]
    assert "2 values of 'v' are not numbers" in warning and "line 2" in warning
    assert "2 values of 'v'" in of("v=1\nv=x\nv=y\n", "--where=v>0")["warnings"][0]


def test_a_named_group_hides_a_field_and_takes_the_first_match():
    text = "user=x login bo then login al\nuser=y logout cy\nuser=z idle\n"
    patterns = ["-e", r"logout (?<user>\w+)", "-e", r"login (?<user>\w+)"]
    assert groups(of(text, "--events", *patterns, "--by=user")) == [
        ["bo", 1, 0, 1], ["cy", 1, 1, 0], [None, 1, 0, 0]]  # fmt: skip
    assert groups(of(text, r"--where=~log(?<way>in|out)", "--where=way!=in", "--by=way")) == [["out", 1]]
    assert groups(of("p=/a/1\np=/a/2\np=/b\n", r"--where=p~^/(?<p>\w+)/", "--by=p")) == [["a", 2]]


def test_an_event_is_in_the_group_of_each_pattern_and_once_in_the_total():
    text = "2026-03-01 10:00:00 INFO x y v=1\n\tx\n2026-03-01 10:00:01 INFO x v=2\n"
    text += "2026-03-01 10:00:02 INFO v=4\n"
    result = of(text, "-e", "x", "-e", "y", "-e", "q", "--by=_pattern", "--events", "--sum=v", "-l")
    assert groups(result) == [["x", 2, 3, 3], ["y", 1, 1, 2]] and totals(result) == [2, 3, 3]
    assert totals(of(text, "-e", "x", "-e", "y", "-e", "q", "--distinct=_pattern", "--any")) == [
        3,
        1,
        0,
        2,
        3,
    ]
    assert totals(of(text, "-v", "-e", "x", "--events")) == [1, 3]


def test_examples_are_the_first_chosen_events_with_their_places(tmp_path):
    (tmp_path / "a").write_text("k=1\n" * 300_000 + "k=2 first\r\n")
    (tmp_path / "b.tgz").write_bytes(gzip.compress(tar({"m": b"k=1\nk=2 second\nk=2 third\n"})))
    result = count("--where=k=2", "--by=_file", "--show=2", "a", "b.tgz", cwd=tmp_path)
    assert groups(result) == [["b.tgz:m", 2], ["a", 1]]
    shown = [
        [each.get(key) for key in ("path", "member", "offset", "line", "text")] for each in result["examples"]
    ]
    assert shown == [["a", None, 1_200_000, 300_001, "k=2 first"], ["b.tgz", "m", 4, 2, "k=2 second"]]


@pytest.mark.parametrize(
    "text, options, cause",
    [
        ("k=a\nk=" + "x" * 65537 + "\n", ["--by=k"], "limit for a key"),
        ("k=a\nk=" + "x" * 65537 + "\n", ["--events", "--distinct=k"], "limit for a key"),
        ("k=a\nk=" + "x" * 1023 + "\n", ["--by=k", "--max-line=1K"], "--max-line"),
        ("k=1\nk=1e29\n", ["--sum=k"], "1e29"),
    ],
    ids=["key", "distinct value", "event", "number"],
)
def test_what_is_just_past_a_limit_is_left_out_and_the_row_says_so(text, options, cause):
    result = of(text, *options)
    assert (
        totals(result)[0] == 1
        and result["statuses"] == {"limit": 1}
        and cause in result["files"][0]["detail"]
    )
    assert of(text[:-2] + "\n", *options)["complete"]


def test_groups_past_their_memory_are_never_dropped_in_silence(tmp_path):
    (tmp_path / "f").write_text("".join(f"k={n}\n" for n in range(300_000)))
    for question in ("--by=k", "--distinct=k"):
        result = count(question, "--max-group-memory=1M", tmp_path / "f")
        assert not result["complete"] and "--max-group-memory" in result["files"][0]["detail"]


@pytest.mark.parametrize(
    "options, hint",
    [
        (["--where=n>many"], "not a number"),
        (["--where=level>=warn"], "_level"),
        (["--where=_level=loud"], "not a level"),
        (["--where=_time>5"], "--since"),
        (["--where=k~("], "("),
        (["--sum=_file"], "--distinct"),
        (["--mean=_time"], "--min"),
        (["--distinct=_pattern"], "-e"),
    ],
)
def test_a_question_without_a_meaning_is_refused(options, hint):
    done = run(*options, input=b"k=1\n")
    assert done.returncode == 2 and hint in done.stderr.decode()


def test_the_daemon_remembers_groups_but_not_under_another_name_or_mtime():
    with public_directory() as top:
        (top / "a").write_text("Jun  6 12:00:00 h p: k=1\nJun  6 12:00:01 h p: k=2\n")
        os.link(top / "a", top / "b")
        os.utime(top / "a", (1528400000, 1528400000))
        written = time.time()
        wait_until(lambda: time.time() > written + SETTLE_SECONDS)
        with Daemon(top) as daemon:

            def ask(*words):
                return count("--server", daemon.address, *words, cwd=top)

            for _ in range(2):
                for name in "ab":
                    ((path, events),) = groups(ask("--by=_file", name))
                    assert (os.path.basename(path), events) == (name, 2)
                    (example,) = ask("--where=k=2", "--show=1", name)["examples"]
                    assert os.path.basename(example["path"]) == name
            assert daemon.info()["cache_hits"] == 5
            assert totals(ask("--min=_time", "--tz=UTC", "a")) == ["2018-06-06T12:00:00Z"]
            os.utime(top / "a", (1560000000, 1560000000))
            assert totals(ask("--min=_time", "--tz=UTC", "a")) == ["2019-06-06T12:00:00Z"]
            assert totals(ask("--events", "--tz=UTC", "a")) == [2]
            assert totals(ask("--events", "--tz=UTC", "--since=2019-06-06 12:00:01", "a")) == [1]


def test_the_real_apache_log_gives_the_same_answer_locally_and_through_the_daemon():
    log = samples("logs/elastic-examples") / "apache_logs"
    expected = defaultdict(int)
    for words in map(str.split, log.read_text().splitlines()):
        expected[words[6].partition("?")[0]] += int(words[8]) >= 400
    question = ["--where", "status>=400", "--by", "path", "--top", "10", "--show", "3"]
    with public_directory() as top:
        (top / "access.log").write_bytes(log.read_bytes())
        local = count(*question, top / "access.log")
        with Daemon(top) as daemon:
            assert count("--server", daemon.address, *question, top / "access.log") == local
    assert groups(local) == sorted(map(list, expected.items()), key=lambda pair: (-pair[1], pair[0]))[:10]
    assert len(local["examples"]) == 3


def test_fields_lists_each_file_and_member_from_its_start_alone(tmp_path):
    line = '{"ts":"2026-03-01T10:00:00Z","http":{"status":%d},"msg":"\\u001b[2J"}\n'
    large = "".join(line % (200 + n % 5) for n in range(5000)) + '{"late":1}\n'
    (tmp_path / "a.gz").write_bytes(gzip.compress(large.encode())[:-8])
    (tmp_path / "b.tar").write_bytes(tar({"big": large.encode(), "words": b"just words\n"}))
    result = count("--fields", "a.gz", "b.tar", cwd=tmp_path)
    listed = {(path, field): (layout, examples) for path, layout, _, field, examples, _ in groups(result)}
    assert listed["a.gz", "http.status"] == listed["b.tar:big", "http.status"] == ("json", "200, 201, 202")
    assert {layout for (path, _), (layout, _) in listed.items() if path == "b.tar:words"} == {"lines"}
    assert ("a.gz", "late") not in listed

    text = run("--fields", "b.tar", cwd=tmp_path).stdout.decode()
    assert text.startswith("b.tar:big\n  layout: json\n  times:  RFC 3339") and "\x1b" not in text
    assert run("--fields", "--by=k", "b.tar", cwd=tmp_path).returncode == 2


def test_fields_lists_an_object_by_its_keys_for_people_alone():
    line = b'{"a":{"b":{"c":1}},"a-z":2,"empty":{},"list":[{"d":1}],"log":"x","log.level":"y"}\n'
    names = ["a-z", "a.b.c", "empty", "list", "log", "log.level"]
    text = run("--fields", "-", input=line).stdout.decode()
    assert [row.split()[0] for row in text.splitlines() if row.startswith("    ")] == names
    assert "An object is listed by its keys" in text
    assert b"An object" not in run("--fields", "-", input=b'{"a":1}\n').stdout
    assert {row[3] for row in groups(count("--fields", "-", input=line))} == {"a", "a.b", *names}


@pytest.mark.parametrize("text", ['{"a":{"b":1}}\n{"a":"timeout"}\n', '{"a":"{main} started","a.b":3}\n'])
def test_fields_lists_what_is_not_always_an_object(text):
    listed = run("--fields", "-", input=text.encode()).stdout.decode()
    assert [row.split()[0] for row in listed.splitlines() if row.startswith("    ")] == ["a", "a.b"]
    assert "An object" not in listed
