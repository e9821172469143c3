"""--show all streams in bounded memory, whatever its reader does."""

import contextlib
import hashlib
import json
import lzma
import os
import subprocess
import time
from pathlib import Path

import pytest

from daemon import Daemon, public_directory, wait_until
from event_logs import Log
from packing import CODECS
from programs import HAYRAKE, MIB, SANITIZE, TIMEOUT_SECONDS, run, words

PIECE = Log("traced", range(300), padding=700).content  # A file of this size is read in one call.


@pytest.fixture(scope="module")
def logs():
    """Each folder has over 60 MiB of text. It comes with that text's digest."""
    with public_directory() as top:
        sets = {
            "plain": [(PIECE * 70, bytes)],
            "small": [(PIECE, bytes)],
            "mixed": [(PIECE * 35, lambda _: CODECS["gzip"](PIECE) * 35), (b"between\n", bytes)],
        }
        digests = {}
        for name, files in sets.items():
            (top / name).mkdir()
            digest, size, number = hashlib.sha1(), 0, 0
            while size < 60 * MIB:
                content, pack = files[number % len(files)]
                if number < len(files):
                    (top / name / f"{number:03}").write_bytes(pack(content))
                else:
                    os.link(top / name / f"{number % len(files):03}", top / name / f"{number:03}")
                digest.update(content)
                size, number = size + len(content), number + 1
            digests[name] = digest.digest()
        yield top, digests


@contextlib.contextmanager
def stalled(*args):
    """A run whose output has begun, and whose threads all wait for its reader."""

    def is_asleep():
        tasks = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return all(task.read_text().rpartition(")")[2].split()[0] == "S" for task in tasks)

    command = words([HAYRAKE, "--show", "all", *args])
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.peek(1)
            wait_until(is_asleep)
            yield process
        finally:
            process.kill()


def status_of(process, field):
    return int(Path(f"/proc/{process.pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


@pytest.mark.parametrize("limits", [("--max-memory", "64M"), ("--threads", 8)], ids=["64M", "8 threads"])
@pytest.mark.parametrize("name", ["plain", "small", "mixed"])
def test_a_slow_reader_costs_bounded_memory_and_loses_nothing(logs, name, limits):
    top, digests = logs
    with stalled(*limits, top / name) as process:
        assert SANITIZE or status_of(process, "RssAnon") < 50 * MIB
        assert hashlib.file_digest(process.stdout, "sha1").digest() == digests[name]
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("name", ["plain", "small", "mixed"])
def test_a_reader_that_goes_ends_the_run_quietly(logs, name):
    with stalled("--threads", 4, logs[0] / name) as process:
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (2, b"")


def test_later_files_do_not_take_the_memory_that_the_next_needs_to_decode(tmp_path):
    content = PIECE * 12
    packed = lzma.compress(content, filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 8 * MIB}])
    for number in range(12):
        (tmp_path / f"{number:02}.xz").write_bytes(packed)
    with stalled("--threads", 2, "--max-memory", "64M", tmp_path) as process:
        assert len(process.stdout.read()) == 12 * len(content)
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, b"")


def test_a_daemon_waits_for_a_slow_reader_and_forgets_one_that_goes(logs):
    top, digests = logs
    with Daemon(top, "--threads", 3, "--max-memory", "128M") as daemon:
        with stalled("--server", daemon.address, top / "mixed") as process:
            assert hashlib.file_digest(process.stdout, "sha1").digest() == digests["mixed"]
            assert process.wait(TIMEOUT_SECONDS) == 0
        with stalled("--server", daemon.address, top / "plain") as process:
            process.stdout.close()
            process.wait(TIMEOUT_SECONDS)
        wait_until(lambda: not any(str(top / "plain") in name for name in daemon.descriptors()))


def test_a_timeout_ends_a_pipe_that_stays_open_and_leaves_a_whole_document():
    read, write = os.pipe()
    with open(read, "rb") as source, open(write, "wb") as sink:
        sink.write(b"one\n")
        sink.flush()
        done = run("--show", "all", "--format", "json", "--timeout", 0.05, stdin=source)
    assert (done.returncode, json.loads(done.stdout)["statuses"]) == (1, {"cancelled": 1})


def test_a_timeout_ends_work_that_has_paused_for_the_reader(logs):
    """On a slow machine the time runs out before the pause, with the same result."""
    command = words([HAYRAKE, "--show", "all", "--threads", 4, "--timeout", 0.2, *logs[0].iterdir()])
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.peek(1)
        deadline = time.monotonic() + 0.2
        wait_until(lambda: time.monotonic() > deadline)
        assert b"--timeout ran out" in process.stdout.read()
        assert process.wait(TIMEOUT_SECONDS) == 1


@pytest.mark.parametrize("pack", [bytes, CODECS["gzip"]], ids=["plain", "gzip"])
def test_a_wide_context_is_streamed_in_little_memory(tmp_path, pack):
    log = Log("json", range(1500), padding=400).write(tmp_path / "a", pack)
    done = run("--show", "all", "--context", 60, "--max-memory", "64M", tmp_path / "a")
    assert (done.returncode, done.stderr) == (0, b"") and done.stdout == log.content


def test_more_events_than_memory_can_keep_are_not_passed_off_as_all(logs):
    done = run("--last", 100_000, "--context", 10, "--max-memory", "64M", logs[0] / "plain/000")
    assert (done.returncode, done.stdout) == (1, b"") and b"raise --max-memory" in done.stderr


def test_the_output_is_not_listed_as_an_input(tmp_path):
    (tmp_path / "a.log").write_bytes(PIECE)
    (tmp_path / "out.log").write_bytes(b"earlier\n")
    with open(tmp_path / "out.log", "ab") as output:
        assert run("--show", "all", tmp_path / "a.log", stdout=output).returncode == 0
        done = run("--show", "all", tmp_path, stdout=output)
    assert done.returncode == 2 and b"out.log is also the output" in done.stderr
