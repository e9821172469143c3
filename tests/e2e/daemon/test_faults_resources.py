"""Running out of memory or descriptors fails requests, never the daemon, and never gives a wrong count."""

import bz2
import contextlib
import gzip
import itertools
import lzma
import resource
import subprocess
import tarfile
import zipfile

import pytest

from daemon import Error, as_result, public_directory, wait_until
from faulty import READERS, faulty_daemon, wait_for_rest
from packing import tool
from programs import MIB
from workloads import MEASURES, expected_counts, log_text

TEXT = log_text(3000) + b"\n"
FOREVER = 1 << 62


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        for directory in ("tree/a/b", "codecs", "archives"):
            (root / directory).mkdir(parents=True)
        files = {
            "tree/1": TEXT,
            "tree/a/2": TEXT,
            "tree/a/b/3": TEXT,
            "large": TEXT * 1500,
            "codecs/gz": gzip.compress(TEXT),
            "codecs/bz2": bz2.compress(TEXT, 1),
            "codecs/xz": lzma.compress(TEXT, preset=0),
            "codecs/zst": tool("zstd")(TEXT),
            "codecs/lz4": tool("lz4")(TEXT),
            "codecs/utf16": TEXT.decode().encode("utf-16"),
        }
        for name, content in files.items():
            (root / name).write_bytes(content)
        (root / "tree/link").symlink_to(root / "tree/1")
        with tarfile.open(root / "archives/tgz", "w:gz") as archive:
            archive.add(root / "codecs/gz", "é.gz")
            archive.add(root / "tree/1", "plain")
        with zipfile.ZipFile(root / "archives/zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("é", TEXT)
        yield root


def copies(number):
    return {key: count * number for key, count in expected_counts(TEXT).items()}


def check(reply, truth):
    """Whether the reply is complete. It may be a refusal or a partial count, but nothing in it is wrong."""
    if reply is None or isinstance(reply, Error):
        assert reply is None or reply.code == "BUSY", reply
        return False
    result = as_result(reply)
    for row in result["files"]:
        assert row["status"] in ("ok", "unreadable", "limit", "cancelled"), row
        assert row["status"] != "ok" or row["counts"] == truth["files"][0]["counts"], row
    assert all(count <= truth["total"][key] for key, count in result["total"].items()), result
    assert result == truth or not result["complete"]
    return result["complete"]


def by_count(client, words):
    return client.call("COUNT", *words)


def by_job(client, words):
    job = client.call("JOB", "START", *words)
    if isinstance(job, Error):
        return job
    wait_until(lambda: client.job_state(job) in ("done", "cancelled"))
    return client.call("JOB", "RESULT", job)


def reply_or_none(daemon, ask, words):
    """With no memory even for a refusal, the daemon drops the connection."""
    with contextlib.suppress(EOFError, ConnectionError), daemon.connect() as client:
        return ask(client, words)


def fail_each_allocation(daemon, lasting, ask, words):
    """Asks with the first allocation failing, then the second, and so on. Returns the true result."""
    switches, truth, failures = daemon.switches, daemon.count(*words), 0
    for place in itertools.count(1):
        first, faults = switches.allocations + place, switches.faults
        with switches.thrown(fail_first=first, fail_last=FOREVER if lasting else first):
            reply = reply_or_none(daemon, ask, words)
        failures += not check(reply, truth)
        if switches.faults == faults:
            break
    assert failures > 10 and truth["complete"] and daemon.count(*words) == truth
    return truth


SWEEPS = {
    "walk": (by_count, ["--follow", "--exclude", "x*", "tree"], 3),
    "job": (by_job, ["tree/1"], 1),
    "spans": (by_count, ["large"], 1500),
    "codecs": (by_count, ["codecs"], 6),
    "archives": (by_count, ["archives"], 3),
}


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("name", SWEEPS)
def test_any_allocation_may_fail(root, name, lasting):
    ask, words, copy_count = SWEEPS[name]
    words = [*MEASURES, "--no-cache", *words]
    with faulty_daemon(root) as daemon:
        # libarchive ends the process when it has no memory for a string: docs/operating.md warns of it.
        daemon.switches.spare_libraries = name == "archives"
        assert fail_each_allocation(daemon, lasting, ask, words)["total"] == copies(copy_count)


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("matcher", ["pcre2", "auto"])
def test_any_allocation_may_fail_while_patterns_are_compiled(root, matcher, lasting):
    words = ["--matcher", matcher, "-e", "ERROR", "-e", r"took=\d{4}", "--no-cache", "tree/1"]
    with faulty_daemon(root, "--plan-cache-size", 0) as daemon:
        assert fail_each_allocation(daemon, lasting, by_count, words)["total"]["match:ERROR"] == TEXT.count(
            b"ERROR"
        )


def limit_address_space(daemon, size):
    command = ["prlimit", f"--pid={daemon.pid}", f"--as={size}:"]
    subprocess.run(command, user=daemon.user, group=daemon.user, check=True)


def take_memory(daemon, stack, size):
    """Leaves requests of `size` unfinished, which holds their memory, until the daemon has none for one."""
    refusals = daemon.log.count("out of memory")
    for _ in range(500):
        with contextlib.suppress(ConnectionError):
            stack.enter_context(daemon.connect()).send_raw(b"*2\r\n$9999999\r\n" + bytes(size))
        if daemon.log.count("out of memory") > refusals:
            return
    pytest.fail("memory never ran out")


@pytest.mark.release_only
def test_a_limit_on_address_space_fails_requests_alone(root):
    """The real allocator runs dry here, and so do mappings and new threads."""
    words = ["-e", "ERROR", "-e", r"took=\d{4}", "--no-cache", "tree/a", "codecs"]
    with faulty_daemon(root, "--plan-cache-size", 0) as daemon:
        truth = daemon.count(*words)
        limit_address_space(daemon, daemon.resident_bytes("VmSize"))
        with contextlib.ExitStack() as stack:
            for size in (4 * MIB, MIB, MIB // 4, MIB // 16):
                take_memory(daemon, stack, size)
                check(reply_or_none(daemon, by_count, words), truth)
        limit_address_space(daemon, "unlimited")
        assert daemon.count(*words) == truth


@pytest.mark.parametrize("reader", READERS)
def test_any_number_of_descriptors_may_be_left(root, reader):
    """Idle clients take them all, and then give them back one at a time."""
    words = [*MEASURES, "--follow", "tree", "codecs", "archives"]
    with faulty_daemon(root, reader=reader, limits={resource.RLIMIT_NOFILE: 64}) as daemon:
        wait_for_rest(daemon)
        with daemon.connect() as client:
            idlers = [daemon.connect() for _ in range(64)]
            assert idlers[-1].read() == Error("BUSY", "out of file descriptors")
            replies = []
            for idler in idlers:
                replies.append(client.call("COUNT", *words))
                idler.end_input()
                idler.read_to_end()
                idler.close()
        wait_for_rest(daemon)
        truth = daemon.count(*words)
        assert truth["complete"] and truth["total"] == copies(12)
        verdicts = [check(reply, truth) for reply in replies]
        assert not verdicts[0] and verdicts[-1]
        assert "Too many open files" in as_result(replies[0])["files"][0]["detail"]
