"""The last release and today's programs, working together."""

import json
import subprocess

import pytest

from daemon import Daemon
from programs import HAYRAKE, HAYRAKED, TIMEOUT_SECONDS, words

pytestmark = pytest.mark.release_only

QUERIES = [
    ["-l", "--words", "--byte", "0", "-e", "hit", "-e", r"\d5$"],
    ["-iwv", "-e", "HIT", "--include", "*.log", "--exclude-dir", "none", "--total", "--max-line", "1M"],
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("tree")
    for number in range(12):
        (top / f"{number}.log").write_text("".join(f"hit {line}\nmiss\n" for line in range(number**3)))
    (top / "cut.gz").write_bytes(b"\x1f\x8b\x08\0")
    (top / "link").symlink_to("1.log")
    return top


def answer(program, *args):
    done = subprocess.run(
        words([program, "--format", "json", *args]), capture_output=True, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def shards_of(programs, query, path, folder):
    shards = [folder / f"{index}.json" for index in range(len(programs))]
    for index, shard in enumerate(shards):
        options = "--shard", f"{index}/{len(programs)}", "--shard-size", "4K"
        shard.write_text(json.dumps(answer(programs[index], *query, *options, path)))
    return shards


def as_released(result):
    return {key: value for key, value in result.items() if key != "warnings"}


@pytest.mark.parametrize("query", QUERIES)
def test_shards_of_both_releases_merge_in_either(old, tree, tmp_path, query):
    programs = [old / "hayrake", HAYRAKE]
    shards = shards_of(programs * 2, query, tree, tmp_path)
    whole = answer(programs[0], *query, tree)
    assert whole["total"][whole["measures"][-1]] > 0
    for program in programs:
        assert as_released(answer(program, "--merge", *shards)) == whole


@pytest.mark.parametrize("query", QUERIES)
def test_either_client_works_with_either_daemon(old, tree, query):
    whole = answer(old / "hayrake", *query, tree)
    for client, program in [(HAYRAKE, old / "hayraked"), (old / "hayrake", HAYRAKED)]:
        with Daemon(tree, program=str(program)) as daemon:
            assert (
                as_released(answer(client, "--server", f"unix:{daemon.socket_path}", *query, tree)) == whole
            )


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """With torn lines, values that are no numbers, events that lack the key, and a file that lacks it."""
    top = tmp_path_factory.mktemp("events")
    for name, count in (("a.log", 600), ("b.log", 7)):
        with open(top / name, "w") as log:
            for n in range(count):
                event = {"time": f"2026-03-01T10:{n % 60:02}:00Z", "took": n if n % 50 else "n/a"}
                event |= {"k": "abc"[n % 3]} if n % 7 and name == "a.log" else {}
                print(json.dumps(event)[: -9 if n % 200 == 100 else None], file=log)
    return top


EVENT_QUERIES = [
    [
        "--by",
        "k",
        "--events",
        "--sum",
        "took",
        "--percentile",
        "50,99:took",
        "--distinct",
        "took",
        "--show",
        3,
    ],
    ["--every", "10m", "--tz", "UTC", "--by", "k", "--top", 2, "--where", "took>5", "--total"],
    ["--by", "kk"],
]


@pytest.mark.parametrize("query", EVENT_QUERIES)
def test_released_results_with_events_merge_whole(old, events, tmp_path, query):
    whole = answer(old / "hayrake", *query, events)
    assert whole["warnings"] and whole["groups"]
    assert answer(HAYRAKE, "--merge", *shards_of([old / "hayrake"] * 3, query, events, tmp_path)) == whole
    for options in ([], ["--mergeable"]):
        (tmp_path / "stored").write_text(json.dumps(answer(old / "hayrake", *query, *options, events)))
        assert answer(HAYRAKE, "--merge", tmp_path / "stored") == whole


def test_shards_with_events_of_both_releases_are_refused_together(old, events, tmp_path):
    shards = shards_of([old / "hayrake", HAYRAKE], ["--by", "k"], events, tmp_path)
    for program, cause in ((HAYRAKE, b"run all the shards with one"), (old / "hayrake", b"a newer hayrake")):
        done = subprocess.run([program, "--merge", *shards], capture_output=True, timeout=TIMEOUT_SECONDS)
        assert (done.returncode, done.stdout) == (2, b"") and cause in done.stderr


@pytest.mark.parametrize("query", EVENT_QUERIES[:2])
def test_either_client_counts_events_on_a_fleet_of_both_releases(old, events, query):
    def counts(result):
        return result["total"], result["groups"], result["complete"]

    whole = answer(old / "hayrake", *query, events, events)
    with Daemon(events, program=str(old / "hayraked")) as first, Daemon(events) as second:
        servers = "--server", first.address, "--server", second.address
        for client in (HAYRAKE, old / "hayrake"):
            assert counts(answer(client, *servers, *query, events)) == counts(whole)
