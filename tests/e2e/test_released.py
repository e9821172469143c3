"""The last release and today's programs, working together."""

import json
import subprocess

import pytest

from daemon import Daemon
from programs import HAYRAKE, HAYRAKED, TIMEOUT_SECONDS, words
from released import COMMIT, released_build

pytestmark = pytest.mark.release_only

QUERIES = [
    ["-l", "--words", "--byte", "0", "-e", "hit", "-e", r"\d5$"],
    ["-iwv", "-e", "HIT", "--include", "*.log", "--exclude-dir", "none", "--total", "--max-line", "1M"],
]


@pytest.fixture(scope="module")
def old():
    build = released_build()
    if not build:
        pytest.skip(f"commit {COMMIT} is not in the history here")
    return build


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


def as_released(result):
    return {key: value for key, value in result.items() if key != "warnings"}


@pytest.mark.parametrize("query", QUERIES)
def test_shards_of_both_releases_merge_in_either(old, tree, tmp_path, query):
    programs = [old / "hayrake", HAYRAKE]
    shards = [tmp_path / f"{index}.json" for index in range(4)]
    for index, shard in enumerate(shards):
        result = answer(programs[index % 2], *query, "--shard", f"{index}/4", "--shard-size", "4K", tree)
        shard.write_text(json.dumps(result))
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


def test_the_released_merge_refuses_a_shard_with_groups(old, tree, tmp_path):
    shard = tmp_path / "shard.json"
    shard.write_text(json.dumps(answer(HAYRAKE, "--by", "1", "--shard", "0/1", tree)))
    done = subprocess.run([old / "hayrake", "--merge", shard], capture_output=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == 2 and b"version 2" in done.stderr
