"""The daemon while reads go wrong and files change under it: a count is right, or is not complete."""

import gzip
import os
import resource
import tarfile
import zipfile

import pytest

from daemon import as_result, public_directory, wait_until
from faulty import READERS, faulty_daemon
from packing import tar, zip_of
from programs import MIB
from workloads import MEASURES, expected_counts, log_text

TEXT = log_text(3 * MIB + 17)
EXPECTED = expected_counts(TEXT)
SMALL = TEXT[:20000]
MIDDLE = MIB + 4321


# None of them compresses, so that the same offset lies inside each.
FORMS = {
    "plain": bytes,
    "gzip": lambda text: gzip.compress(text, 0),
    "tar": lambda text: tar({"a.log": text}, tarfile.PAX_FORMAT),
    "zip": lambda text: zip_of({"a.log": text}, zipfile.ZIP_STORED),
}


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        for form, pack in FORMS.items():
            (root / form).write_bytes(pack(TEXT))
            (root / f"small-{form}").write_bytes(pack(SMALL))
        yield root


@pytest.fixture(scope="module", params=READERS)
def daemon(root, request):
    with faulty_daemon(root, reader=request.param) as daemon:
        yield daemon


def assert_right(result, expected=EXPECTED):
    assert (result["complete"], result["total"]) == (True, expected), result


def assert_partial(result, status):
    assert not result["complete"] and set(result["statuses"]) == {status}, result
    assert all(result["total"][key] <= EXPECTED[key] for key in EXPECTED)


@pytest.mark.parametrize("form", FORMS)
def test_short_reads_change_nothing(daemon, form):
    for size, name, text in ((1, f"small-{form}", SMALL), (4099, form, TEXT)):
        faults = daemon.switches.faults
        with daemon.switches.thrown(max_read_bytes=size):
            assert_right(daemon.count("--no-cache", *MEASURES, name), expected_counts(text))
        assert daemon.switches.faults > faults


def is_remembered(daemon, *words):
    hits = daemon.info()["cache_hits"]
    daemon.count(*words)
    return daemon.info()["cache_hits"] > hits


@pytest.mark.parametrize("form", FORMS)
def test_an_io_error_fails_its_own_file_and_is_not_remembered(daemon, form):
    wait_until(lambda: is_remembered(daemon, "--bytes", form), "the file to be old enough for the cache")
    for offset in (MIDDLE, len(TEXT) - 1):
        with daemon.switches.thrown(bad_offset=offset):
            result = daemon.count(*MEASURES, form, "small-plain")
        *failed, spared = result["files"]
        assert failed and not result["complete"]
        assert {(row["status"], row["detail"]) for row in failed} == {("unreadable", "Input/output error")}
        assert (spared["status"], spared["counts"]) == ("ok", expected_counts(SMALL))
    assert_right(daemon.count(*MEASURES, form))
    assert is_remembered(daemon, *MEASURES, form)


def test_an_io_error_in_the_first_bytes_is_no_empty_file(daemon):
    with daemon.switches.thrown(bad_offset=1):
        assert_partial(daemon.count("--no-cache", *MEASURES, *FORMS), "unreadable")


def count_around(daemon, change, *words, **gate):
    """The result of a count during which `change` happens, while the scan is held at the gate."""
    with daemon.connect() as client:
        with daemon.switches.paused(lambda: client.send("COUNT", *MEASURES, *words), **gate):
            change()
        return as_result(client.read())


@pytest.fixture
def victim(root, request):
    """A file of the form that the test names, which the test may change."""
    path = root / "victim"
    path.write_bytes((root / request.getfixturevalue("form")).read_bytes())
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_truncated_is_changed(daemon, victim, form):
    result = count_around(daemon, lambda: os.truncate(victim, 2 * MIB), victim, pause_offset=MIDDLE)
    assert_partial(result, "changed")


@pytest.mark.parametrize("form", ["plain"])
def test_a_file_that_is_emptied_and_filled_again_is_changed(daemon, victim, form):
    """logrotate's copytruncate, with a writer that is quick to pass the old size."""
    result = count_around(daemon, lambda: victim.write_bytes(b"x" * 4 * MIB), victim, pause_offset=MIDDLE)
    assert_partial(result, "changed")


@pytest.mark.parametrize("form", ["plain", "gzip"])
def test_a_file_that_is_replaced_is_counted_as_it_was_opened(daemon, root, victim, form):
    (root / "next").write_bytes(SMALL)
    assert_right(count_around(daemon, lambda: (root / "next").replace(victim), victim, pause_offset=MIDDLE))
    assert_right(daemon.count(*MEASURES, victim), expected_counts(SMALL))


@pytest.mark.parametrize("form", ["plain"])
def test_a_file_that_grows_is_counted_to_its_size_when_opened(daemon, victim, form):
    with open(victim, "ab", buffering=0) as writer:
        assert_right(count_around(daemon, lambda: writer.write(SMALL), victim, pause_offset=MIDDLE))
    assert_right(daemon.count(*MEASURES, victim), expected_counts(TEXT + SMALL))


@pytest.mark.parametrize("follow", [[], ["--follow"]])
@pytest.mark.parametrize("before, after", [("directory", "link"), ("file", "link"), ("file", "fifo")])
def test_an_entry_that_is_swapped_during_a_walk_leads_nowhere(daemon, root, before, after, follow):
    tree = root / f"tree-{daemon.pid}-{before}-{after}-{len(follow)}"
    tree.mkdir()
    entry = tree / "paused"
    entry.mkdir() if before == "directory" else entry.write_bytes(b"inside\n")

    def swap():
        entry.rename(f"{tree}-old")
        if after == "fifo":
            os.mkfifo(entry)
        else:
            entry.symlink_to(outside if before == "directory" else outside / "secret")

    with public_directory() as outside:
        (outside / "secret").write_bytes(SMALL)
        result = count_around(daemon, swap, *follow, tree, pause_opens=1)
    assert result["total"]["bytes"] == 0 and not result["complete"], result
    assert [row["path"] for row in result["files"]] == [str(entry)]


def test_a_refused_io_uring_is_one_log_line_and_then_pread(root):
    with faulty_daemon(root, refuse_uring=True) as daemon:
        assert daemon.info()["reader"] == "pread"
        for form in FORMS:
            assert_right(daemon.count(*MEASURES, form))
    lines = [line for line in daemon.log.splitlines() if "io_uring" in line]
    assert len(lines) == 1 and "pread" in lines[0] and "Operation not permitted" in lines[0]


@pytest.mark.parametrize("size", [0, 64 * 1024, 3 * MIB // 2])
def test_little_lockable_memory_changes_nothing(root, size):
    with faulty_daemon(root, limits={resource.RLIMIT_MEMLOCK: size}) as daemon:
        assert_right(daemon.count(*MEASURES, "plain"))
