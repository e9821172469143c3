"""The two passes of --explain give one answer wherever they run, and say so where they cannot run."""

import gzip
import json
import os
import random
from pathlib import Path

import pytest

from daemon import Daemon, public_directory
from insights import explained, fields_of
from packing import tar, zip_of
from programs import MIB, count, run
from shards import assert_refused, run_shards

BAD = "bad = 1"
CAUSE = {"version": "b", "zone": "eu"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def logs():
    """Each side has more events than its sample. Gives the folder, the text, and the explanation."""
    rng, lines, counts = random.Random(1), [], {}
    for _ in range(40_000):
        version, zone = rng.choice("abc"), rng.choice(["eu", "us"])
        has_cause = {"version": version, "zone": zone} == CAUSE
        bad = int(rng.random() < (0.7 if has_cause else 0.05))
        counts[has_cause, bad] = counts.get((has_cause, bad), 0) + 1
        lines.append(f"version={version} zone={zone} size={rng.randrange(5000)} bad={bad}\n")
    finding = {"fields": CAUSE, "filter": 'version = "b" and zone = "eu"'}
    explanation = {
        "selected": counts[True, 1] + counts[False, 1],
        "rest": counts[True, 0] + counts[False, 0],
        "findings": [finding | {"selected": counts[True, 1], "rest": counts[True, 0]}],
    }
    with public_directory() as root:
        for name, part in ("a", lines[:25_000]), ("b", lines[25_000:]):
            (root / name).mkdir()
            (root / name / "app.log").write_text("".join(part))
        yield root, "".join(lines).encode(), explanation


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_any_threads_give_the_answer(logs, threads):
    root, _, explanation = logs
    assert explained(BAD, "-j", threads, root) == explanation


@pytest.mark.parametrize("fields", [1, 60], ids=["by events", "by bytes"])
def test_a_full_sample_is_the_same_on_any_threads(fields):
    padding = " ".join(f"field{n}={'x' * 30}" for n in range(fields))
    with public_directory() as root:
        for part in range(4):
            lines = (f"bad=0 n={part}-{n} {padding}\n" for n in range(2000 if fields == 1 else 700))
            (root / f"{part}.log").write_text("".join(lines))
        states = []
        for threads in 1, 4:
            with Daemon(root, "-j", threads) as daemon, daemon.connect() as client:
                states.append(client.count("--explain", BAD, "--pass=first", "--mergeable", ".")["state"])
    assert len(set(states)) == 1 and len(states[0]) < 5 * MIB


def test_archives_give_the_answer(logs):
    _, text, explanation = logs
    packed = gzip.compress(text, 1)
    for content in packed, tar({"app.log.gz": packed}), zip_of({"app.log": text}):
        Path("packed").write_bytes(content)
        assert explained(BAD, "packed") == explanation


def test_standard_input_gives_the_answer(logs):
    _, text, explanation = logs
    assert explained(BAD, "-", input=text) == explanation
    assert explained(BAD, input=gzip.compress(text, 1)) == explanation
    Path("a.log").write_bytes(b"bad=1 k=a\n" + text)
    with open("a.log", "rb", buffering=0) as log:
        log.seek(len("bad=1 k=a\n"))
        assert explained(BAD, "-", stdin=log) == explanation


def test_a_daemon_and_a_fleet_give_the_answer(logs):
    root, _, explanation = logs
    with Daemon(root, "-j", 2) as whole, Daemon(root / "a", "-j", 1) as a, Daemon(root / "b", "-j", 1) as b:
        assert explained(BAD, "--server", whole.address, ".") == explanation
        assert explained(BAD, "--server", a.address, "--server", b.address, ".") == explanation
        with whole.connect() as client:
            client.call("HELLO", 3)
            for _ in range(2):
                assert client.call("COUNT", "--explain", BAD, ".")["explain"] == explanation


def test_shards_weigh_the_suspects_that_they_are_given(logs):
    root, _, explanation = logs
    suspects = ["--suspect", "size < 100", "--suspect", explanation["findings"][0]["filter"]]
    shards = run_shards(3, "--explain", BAD, *suspects, "--shard-size=128K", root)
    assert count("--merge", *shards)["explain"] == explanation


def test_a_suspect_may_be_any_condition(logs):
    root, _, explanation = logs
    [finding] = explained(BAD, "--suspect", 'concat(version, zone) = "beu"', root)["findings"]
    assert finding == explanation["findings"][0] | {"fields": {}, "filter": 'concat(version, zone) = "beu"'}


def test_a_stored_explanation_is_read_back(logs):
    root, _, explanation = logs
    Path("whole.json").write_text(json.dumps(count("--explain", BAD, root)))
    assert count("--merge", "whole.json")["explain"] == explanation
    assert run("--merge", "whole.json").stdout == run("--explain", BAD, root).stdout


def test_the_rest_of_a_result_is_counted_once(logs):
    root, _, explanation = logs
    others = ["--facets", "--by=zone", "--show=2", root]
    assert count("--explain", BAD, *others) | {"query": None} == count(*others) | {
        "query": None,
        "explain": explanation,
    }


def test_only_the_chosen_events_are_compared(logs):
    assert fields_of(explained(BAD, "--where", "zone=eu", logs[0])) == [{"version": "b"}]


@pytest.mark.parametrize(
    "args, cause",
    [
        (
            ["--explain", BAD, "--shard=0/2", "--format=json"],
            "give the shards each finding's filter with --suspect",
        ),
        (["--explain", BAD, "--explain", BAD], "--explain is given twice"),
        (["--suspect", BAD], "--suspect needs --explain"),
        (["--explain", "bad ="], "--explain: "),
        (["--explain", "count() > 1"], "--explain: "),
        (["--explain", '_server = "a"'], "only with --server"),
        (["--explain", BAD, *(f"--suspect=size={n}" for n in range(65))], "more suspects than the limit"),
        (["--explain", BAD, "--tail"], "cannot go with --explain"),
        (["--explain", BAD, "--format=prometheus"], "no place for"),
        (["--facets", "--fields"], "--fields counts nothing"),
        (["--facets", "--last=1", "--format=csv"], "hold one table"),
        (["--explain", BAD, "--by=zone", "--format=jsonl"], "hold one table"),
    ],
)
def test_refusals_say_what_is_wrong(logs, args, cause):
    assert_refused(run(*args, logs[0]), cause)


def test_a_named_pipe_is_refused():
    os.mkfifo("pipe")
    assert_refused(run("--explain", BAD, "pipe"), "since it is a pipe; name a file")


def test_standard_input_that_does_not_fit_is_refused():
    done = run("--explain", BAD, "--max-memory=64M", "-j1", "-", input=b"bad=1 a\n" * (33 * MIB // 8))
    assert_refused(done, "save it to a file")


def test_a_first_pass_that_does_not_fit_is_not_complete(logs):
    result = count("--explain", BAD, "--max-group-memory=128K", logs[0])
    assert not result["complete"] and "first pass was not complete" in result["files"][0]["detail"]


def test_a_misspelt_field_is_not_complete(logs):
    result = count("--explain", "bda = 1", logs[0])
    assert not result["complete"] and result["unknown_fields"] == ["bda"]
