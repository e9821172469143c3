"""--max-memory bounds a client, a fleet and --merge, which scan nothing and only read results."""

import json

import pytest

from daemon import Daemon
from mock_servers import GREETING, RESULT, ROW, problems, read_until, resp3, servers, serving
from programs import MIB, SANITIZE, count, run

LIMIT = "--max-memory", "64M"


def run_within_limit(*args, **options):
    done = run(*LIMIT, *args, wrapper=["/usr/bin/time", "-f", "%M"], **options)
    assert SANITIZE or int(done.stderr.split()[-1]) * 1024 < 64 * MIB
    return done


def answering(start, piece, times):
    def serve(connection):
        connection.sendall(GREETING)
        read_until(connection, b"\r\nlog\r\n")
        connection.sendall(b"+OK\r\n" + start)
        for _ in range(times):
            connection.sendall(piece)

    return serving(serve)


OPENING = b"%2\r\n" + resp3("version") + resp3(1)
LARGE_REPLIES = {
    "one string": (b"$%d\r\n" % (200 * MIB), b"x" * MIB, 200),
    "empty warnings": (OPENING + resp3("warnings") + b"*2000000\r\n", b"+\r\n" * 100_000, 20),
    "rows": (OPENING + resp3("files") + b"*150000\r\n", resp3(ROW) * 10_000, 15),
}


@pytest.mark.parametrize("name", LARGE_REPLIES)
def test_a_reply_that_does_not_fit_fails_only_its_daemon(name, tmp_path):
    (tmp_path / "log").write_text("a\n")
    with answering(*LARGE_REPLIES[name]) as address:
        done = run_within_limit(*servers(address), "log")
    assert (done.returncode, done.stdout) == (2, b"") and b"raise --max-memory" in done.stderr
    with answering(*LARGE_REPLIES[name]) as address, Daemon(tmp_path) as daemon:
        result = json.loads(run_within_limit(*servers(address, daemon), "--format", "json", "log").stdout)
    assert (result["total"], problems(result)) == ({"lines": 1}, [(address, "unreadable")])
    assert "raise --max-memory" in result["files"][0]["detail"]


def test_a_stored_string_that_does_not_fit_is_refused():
    stored = {**RESULT, "measures": ["lines"], "query": []}
    assert run_within_limit("--merge", "--total", "-", input=json.dumps(stored).encode()).stdout == b"7\n"
    done = run_within_limit("--merge", "-", input=json.dumps({"new": "x" * 50 * MIB, **stored}).encode())
    assert done.returncode == 2 and b"--max-memory" in done.stderr


@pytest.mark.release_only
def test_groups_that_do_not_fit_are_never_a_complete_result(tmp_path):
    size = 700_000
    (tmp_path / "log").write_text("".join(f"{number}\n" for number in range(size)))
    query = "--by", "1", "--top", "1"
    stored = run("--mergeable", *query, tmp_path / "log").stdout
    assert count("--merge", "-", input=stored)["group_count"] == size
    done = run_within_limit("--merge", "-", input=stored)
    assert done.returncode == 2 and b"--max-memory" in done.stderr
    with Daemon(tmp_path) as daemon:
        done = run_within_limit(*servers(daemon), "--all-addresses", *query, "log")
    assert done.returncode == 1 and b"--max-memory" in done.stderr


def test_a_list_of_paths_that_does_not_fit_is_refused(tmp_path):
    done = run_within_limit(
        "--server", f"unix:{tmp_path}/none", "--files0-from", "-", input=b"a.log\0" * 3_000_000
    )
    assert done.returncode == 2 and b"--files0-from" in done.stderr and b"raise --max-memory" in done.stderr
