"""Within --max-memory, decoders and streams wait their turn or are refused, and small counts go on."""

import gzip

import pytest

from daemon import Daemon, as_result, wait_until
from packing import tool
from programs import MIB, count, peak_resident_bytes, run, totals

CONTENT = b"line\n" * (7 * MIB)
LINES = 7 * MIB


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("windows")
    (root / "fits").write_bytes(tool("zstd", "-1", "--long=25")(CONTENT))
    (root / "huge").write_bytes(tool("zstd", "-1", "--long=29")(b"line\n"))
    (root / "small.gz").write_bytes(gzip.compress(b"line\n"))
    return root


@pytest.mark.parametrize("limit", ["256M", "512M"])
def test_a_window_that_can_never_fit_fails_its_own_row(root, limit):
    huge, small = count("--max-memory", limit, root / "huge", root / "small.gz")["files"]
    assert huge["status"] == "limit" and f"--max-memory ({limit[:-1]} MiB)" in huge["detail"]
    assert (small["status"], small["counts"]) == ("ok", {"lines": 1})


def test_the_default_number_of_workers_leaves_room_for_a_large_window(root):
    assert totals(count("--max-memory", "80M", root / "fits")) == [LINES]
    assert count("--max-memory", "80M", "-j", 2, root / "fits")["statuses"] == {"limit": 1}


def test_files_whose_windows_fit_one_at_a_time_take_turns(root):
    assert totals(count("--max-memory", "100M", "-j", 3, *[root / "fits"] * 4)) == [4 * LINES]


@pytest.mark.release_only
def test_that_keeps_the_process_within_the_bound(root):
    files = [root / "fits"] * 8
    assert peak_resident_bytes("--max-memory", "100M", "-j", 8, *files) < 100 * MIB
    assert peak_resident_bytes("-j", 8, *files) > 100 * MIB


def test_a_daemon_answers_every_request_within_the_bound(root):
    with Daemon(root, "--max-memory", "128M", "-j", 2) as daemon, daemon.connect() as client:
        names = ["fits", "huge", "small.gz"] * 8
        for name in names:
            client.send("COUNT", "--no-cache", name)
        results = [as_result(client.read()) for _ in names]
        assert [result["total"]["lines"] for result in results] == [LINES, 0, 1] * 8
        assert [result["complete"] for result in results] == [True, False, True] * 8
        assert daemon.info()["decoder_bytes"] == 0


def test_many_streams_leave_room_for_a_decoder(root):
    """Each of them would hold its buffers from its first turn to its last. All 60 would leave no room at all,
    and the 16 that may be open leave some 50 MiB."""
    # 400 GiB in two layers, so that no job ends by itself, however long the test takes.
    (root / "endless.gz").write_bytes(gzip.compress(gzip.compress(CONTENT[:MIB]) * 400) * 1000)
    # Its decoder asks for 32 MiB, and then has next to nothing to do in its turns between theirs.
    (root / "wide").write_bytes(tool("zstd", "-1", "--long=25")(b"line\n"))
    with Daemon(root, "--max-memory", "128M", "-j", 2) as daemon, daemon.connect() as client:
        jobs = [client.call("JOB", "START", "--no-cache", "endless.gz") for _ in range(60)]
        wait_until(lambda: {client.job_state(job) for job in jobs} == {"running"})
        assert client.count("wide")["total"] == {"lines": 1}
        assert client.count("small.gz")["total"] == {"lines": 1}
        for job in jobs:
            assert client.call("JOB", "CANCEL", job) == "OK"
        wait_until(lambda: {client.job_state(job) for job in jobs} == {"cancelled"})


def test_a_bound_that_leaves_no_room_for_work_is_refused():
    done = run("--max-memory", "63M", "-")
    assert done.returncode == 2 and b"--max-memory" in done.stderr
