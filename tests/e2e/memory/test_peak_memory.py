"""Queries that need about all of --max-memory stay within it, and are right or refused by its name."""

import subprocess

import pytest

from daemon import Daemon, Error
from heavy_queries import Sizes, queries, write_files
from programs import MIB, count, run

pytestmark = pytest.mark.release_only

LIMIT_BYTES = 64 * MIB
SIZES = Sizes(ids=600_000, some=150_000, words=20_000, wide=1500, long_bytes=20_000_000)
QUERIES = queries(SIZES)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("heavy")
    write_files(root, SIZES)
    yield root
    subprocess.run(["rm", "-r", root], check=True)


def outcome_and_peak(root, query, *options):
    done = run(*options, "--format", "json", *query.words, cwd=root, wrapper=["/usr/bin/time", "-f", "%M"])
    assert done.returncode < 2, done.stderr
    return query.judge(done.stdout), int(done.stderr.split()[-1]) * 1024


def test_the_command_and_the_daemon(root):
    outcomes = {}
    for name, query in QUERIES.items():
        outcomes[name], peak = outcome_and_peak(root, query, "--max-memory", LIMIT_BYTES)
        assert peak < LIMIT_BYTES, name
    assert outcomes["patterns by id"] == outcomes["state of some groups"] == "right"
    assert outcomes["wide examples"] == outcomes["state of many groups"] == "limit"

    with Daemon(root, "--max-memory", LIMIT_BYTES) as daemon, daemon.connect() as client:
        asked = [query for query in QUERIES.values() if len(query.words) < 100]
        for query in asked:
            client.send("COUNT", "--format", "json", *query.words)
        for query in asked:
            reply = client.read()
            assert "--max-memory" in reply.message if isinstance(reply, Error) else query.judge(reply)
        assert daemon.resident_bytes("VmHWM") < LIMIT_BYTES


def test_groups_that_fit_but_cannot_be_encoded_give_a_limit_row(tmp_path):
    """Long keys take as much room again in the state."""
    (tmp_path / "log").write_text("".join(f"{number:01000}\n" for number in range(16_000)))
    query = (
        "--max-memory",
        LIMIT_BYTES,
        "-j1",
        "--layout",
        "lines",
        "--by",
        "1",
        "--top",
        "1",
        tmp_path / "log",
    )
    assert count(*query)["group_count"] == 16_000
    result = count("--mergeable", *query)
    [row] = result["files"]
    assert (row["status"], result["total"]) == ("limit", {"events": 0})
    assert "left out" in row["detail"] and "--max-memory" in row["detail"]
