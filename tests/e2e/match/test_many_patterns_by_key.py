"""With many patterns, a group keeps only the counts that are not 0. The answers are those of plain Python."""

import json
import random
from collections import Counter, defaultdict

import pytest

from daemon import Daemon
from programs import count, run

PATTERNS = [f"w{number:03}x" for number in range(200)]
QUERY = [
    "-F",
    *(f"-e{word}" for word in PATTERNS[:100]),
    "--sum",
    "n",
    *(f"-e{word}" for word in PATTERNS[100:]),
]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Its path, and the counts of each key."""
    chance = random.Random(7)
    path, expected = tmp_path_factory.mktemp("patterns") / "log", defaultdict(Counter)
    with open(path, "w") as file:
        for _ in range(30_000):
            key, words = f"k{int(chance.paretovariate(0.5))}", chance.sample(PATTERNS, chance.randint(1, 3))
            print(json.dumps({"key": key, "n": 2, "text": " ".join(words)}), file=file)
            expected[key].update({"sum:n": 2, **{f"match:{word}": 1 for word in words}})
    return path, expected


def check(result, expected):
    shown = {group["key"][0]: +Counter(group["counts"]) for group in result["groups"]}
    assert shown == {key: expected[key] for key in shown} and result["group_count"] == len(expected)
    rest = sum((counts for key, counts in expected.items() if key not in shown), Counter())
    assert +Counter(result.get("other", {})) == rest
    assert Counter(result["total"]) == sum(expected.values(), Counter())


@pytest.mark.parametrize("top", [(), ("--top", 5)])
def test_locally_from_a_daemon_and_through_shards(log, top, tmp_path):
    path, expected = log
    query = *QUERY, "--by", "key", *top
    check(count(*query, path), expected)
    with Daemon(path.parent) as daemon:
        check(count("--server", daemon.address, "--all-addresses", *query, "log"), expected)
    for index in range(2):
        shard = run("--format", "json", "--shard", f"{index}/2", "--shard-size", "1M", *query, path)
        (tmp_path / str(index)).write_bytes(shard.stdout)
    check(count("--merge", tmp_path / "0", tmp_path / "1"), expected)
