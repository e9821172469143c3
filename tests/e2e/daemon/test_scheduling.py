"""Work that waits for other work still ends, in order and in bounded memory."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from daemon import Daemon, as_result, wait_until
from packing import tar, tool
from programs import HAYRAKE, MIB, SANITIZE, TIMEOUT_SECONDS, count, totals

MEMBERS = 8000
NAME_SIZE = 2000  # a waiting row holds its name, so these are twice what the reorder buffer holds


def io_bytes(pid, field):
    return int(Path(f"/proc/{pid}/io").read_text().partition(f"{field}:")[2].split()[0])


def bytes_read_before_sleeping(pid):
    """Waits until a process that has begun to read has no thread at work."""

    def is_asleep():
        before = io_bytes(pid, "rchar")
        stats = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
        states = {stat.rpartition(")")[2].split()[0] for stat in stats}
        return before > 4 * MIB and states == {"S"} and io_bytes(pid, "rchar") == before

    wait_until(is_asleep, "the work to come to rest")
    return io_bytes(pid, "rchar")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "many.tar"
    path.write_bytes(tar({f"{number:0{NAME_SIZE}}": b"\n" for number in range(MEMBERS)}, tarfile.GNU_FORMAT))
    return path


def test_an_archive_that_is_ahead_waits_for_a_slow_file_before_it(bundle):
    command = [HAYRAKE, "--io", "pread", "-j", "2", "--histogram", "--total", "--format", "json", "-", bundle]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        read_early = bytes_read_before_sleeping(process.pid)
        result = json.loads(process.communicate(b"\n", timeout=TIMEOUT_SECONDS)[0])
    assert read_early < 0.75 * bundle.stat().st_size
    assert (result["statuses"], result["total"]["byte:10"]) == ({"ok": MEMBERS + 1}, MEMBERS + 1)


def test_a_walk_does_not_run_far_ahead_of_a_slow_file(tmp_path):
    (tmp_path / "f").write_bytes(b"\n")
    (tmp_path / "list").write_bytes(b"-\0" + (b"." + b"/" * NAME_SIZE + b"f\0") * MEMBERS)
    read_end, write_end = os.pipe()
    query = ["-j", 2, "--histogram", "--total", "--timeout", 1, "--files0-from", "list"]
    result = count(*query, stdin=read_end, cwd=tmp_path)
    os.close(read_end)
    os.close(write_end)
    assert (result["files"][-1]["path"], result["files"][-1]["status"]) == ("list", "cancelled")
    assert result["total"]["byte:10"] < MEMBERS


def cold_read_bytes(path):
    """What the kernel counts as read from a device when this process reads all of an uncached file."""
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before = io_bytes("self", "read_bytes")
        file.read()
        return io_bytes("self", "read_bytes") - before


@pytest.mark.release_only
def test_slow_jobs_that_take_turns_read_the_device_once(tmp_path):
    size = 6 * MIB
    for name in "ab":
        with open(tmp_path / name, "wb") as file:
            file.write(b"some slow words for a log\n" * (size // 26))
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with Daemon(tmp_path, "-j", 1, "--direct") as daemon, daemon.connect() as client:
        before = io_bytes(daemon.pid, "read_bytes")
        for name in "ab":
            client.send("COUNT", "--matcher", "pcre2", "-e", r"(\w+ )+x?\w$", name)
        assert [as_result(client.read())["complete"] for _ in "ab"] == [True, True]
        read = io_bytes(daemon.pid, "read_bytes") - before
    if cold_read_bytes(tmp_path / "a") < size // 2:
        pytest.skip("reads of this file system are not counted as reads of a device")
    assert 0.99 * 2 * size < read < 3 * 2 * size


@pytest.mark.release_only
def test_little_address_space_means_fewer_workers_and_no_crash(tmp_path):
    for number in range(200):
        (tmp_path / str(number)).write_bytes(b"line\n" * 2000)
    for mebibytes in range(90, 500, 35):
        assert totals(count("-j", 8, tmp_path, wrapper=["prlimit", f"--as={mebibytes * MIB}"])) == [400_000]


def test_a_timeout_ends_an_archive_that_is_paused(bundle):
    read_end, write_end = os.pipe()
    result = count("-j", 2, "--histogram", "--total", "--timeout", 1, "-", bundle, stdin=read_end)
    os.close(read_end)
    os.close(write_end)
    assert [(row["path"], row["status"]) for row in result["files"][:2]] == [
        ("-", "cancelled"),
        (str(bundle), "cancelled"),
    ]
    assert result["total"]["byte:10"] < MEMBERS


def test_files_that_each_need_the_whole_decoder_budget_take_turns(tmp_path):
    packed = tool("zstd", "--long=24")(b"line\n" * 50000)
    for number in range(60):
        (tmp_path / str(number)).write_bytes(packed)
    result = count("-j", 4, "--decoder-budget", "24M", tmp_path)
    assert (result["statuses"], totals(result)) == ({"ok": 60}, [60 * 50000])


@pytest.mark.skipif(SANITIZE == "thread", reason="TSan holds signals back while PCRE2's machine code runs")
def test_a_small_count_passes_requests_that_hold_every_worker(tmp_path):
    (tmp_path / "slow").write_bytes((b"a" * 5000 + b"!\n") * 20)
    (tmp_path / "small").write_bytes(b"line\n")
    with Daemon(tmp_path, "-j", 2) as daemon, daemon.connect() as client:
        jobs = [client.call("JOB", "START", "-e", r"(a*)(a*)\2\1!x|\d", "slow") for _ in range(4)]

        def states():
            return [client.job_state(job) for job in jobs]

        wait_until(lambda: states() == ["running"] * 4 and daemon.info()["busy_threads"] == 2)
        assert client.count("small")["total"] == {"lines": 1}
        assert states() == ["running"] * 4
        for job in jobs:
            assert client.call("JOB", "CANCEL", job) == "OK"
