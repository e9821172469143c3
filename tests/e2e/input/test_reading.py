"""Every way of reading gives the file's own numbers, whatever kind of file it is."""

import os
import random
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from programs import MIB, count, peak_resident_bytes, run, totals

MEASURES = ["--lines", "--records", "--bytes", "--words", "--byte", "0", "--byte", "0x7f"]
READERS = [["--io", name] for name in ("auto", "uring", "pread", "mmap")]
READERS += [["--io", name, "--direct"] for name in ("uring", "pread")]
each_reader = pytest.mark.parametrize("reader", READERS, ids=lambda words: "".join(words[1:]))


def expected(data):
    open_line = bool(data) and not data.endswith(b"\n")
    lines = data.count(b"\n")
    return [lines, lines + open_line, len(data), len(data.split()), data.count(0), data.count(0x7F)]


def text(seed, size):
    alphabet = b"\n \t\0\x7fab\xff" + b"wordy" * 4
    return random.Random(seed).randbytes(size).translate((alphabet * 10)[:256])


def write_uncached(path, data):
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fdatasync(file.fileno())
    evict(path)


def evict(path):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    """Files whose sizes lie around each size at which reading changes its course, with their counts."""
    folder = tmp_path_factory.mktemp("edges")
    sizes = [0, 1, 9 * MIB + 4321]
    sizes += [edge + step for edge in (4096, MIB // 4, MIB, 2 * MIB) for step in (-1, 0, 1)]
    answers = {}
    for size in sizes:
        data = b"a" * min(size, 1) + text(size, max(size - 1, 0))
        write_uncached(folder / str(size), data)
        answers[str(folder / str(size))] = expected(data)
    return folder, answers


@each_reader
@pytest.mark.parametrize("threads, cached", [(1, True), (3, True), (3, False)])
def test_counts_do_not_depend_on_reader_threads_or_cache(edges, reader, threads, cached):
    folder, answers = edges
    for path in answers:
        (Path.read_bytes if cached else evict)(Path(path))
    result = count(*reader, "-j", threads, *MEASURES, folder)
    assert {row["path"]: list(row["counts"].values()) for row in result["files"]} == answers
    assert result["complete"]


@each_reader
def test_counts_do_not_depend_on_where_the_cuts_fall(tmp_path, reader):
    """An offset moves every buffer's edge in the content, and a pipe cuts it wherever the writes end."""
    seed = READERS.index(reader)
    choose = random.Random(seed)
    data = text(seed, choose.randrange(MIB, 3 * MIB))
    offset = choose.randrange(MIB)
    write_uncached(tmp_path / "f", b"x" * offset + data)
    lines = data.split(b"\n")
    patterns = ["-e", "ab", "-e", "^w.*y$"]
    matches = [sum(b"ab" in line for line in lines)]
    matches += [sum(len(line) > 1 and line[:1] + line[-1:] == b"wy" for line in lines)]
    query = ["--raw", *MEASURES, *patterns, "-j", choose.randint(1, 5)]

    with open(tmp_path / "f", "rb") as file:
        file.seek(offset)
        assert totals(count(*query, *reader, stdin=file)) == expected(data) + matches

    read_end, write_end = os.pipe()

    def write_in_pieces():
        with open(write_end, "wb", buffering=0) as pipe:
            at = 0
            while at < len(data):
                at += pipe.write(data[at : at + choose.choice([1, 7, 4096, 70001])])

    writer = threading.Thread(target=write_in_pieces)
    writer.start()
    with open(read_end, "rb") as pipe:
        assert totals(count(*query, stdin=pipe)) == expected(data) + matches
    writer.join()


@each_reader
def test_a_line_longer_than_many_spans_is_matched_once(tmp_path, reader):
    (tmp_path / "f").write_bytes(b"hit\n" + b"x" * (5 * MIB) + b"hit" + b"y" * MIB + b"\nhit")
    assert totals(count(*reader, "-j", 4, "-e", "hit", "-e", "^x+hity+$", tmp_path / "f")) == [3, 1]


def test_standard_input_is_left_at_its_end_and_counted_once(tmp_path):
    (tmp_path / "f").write_bytes(b"a\nb\nc\n")
    with open(tmp_path / "f", "rb", buffering=0) as file:
        file.seek(2)
        result = count("-", "-", stdin=file)
        assert file.tell() == 6
    assert [row["counts"]["lines"] for row in result["files"]] == [2, 0]
    assert result["complete"]


def test_one_pipe_under_two_names_is_read_once():
    result = count("-j", 2, "--words", "-", "/dev/stdin", input=b"word " * MIB)
    assert [row["counts"]["words"] for row in result["files"]] == [MIB, 0]


def test_the_holes_of_a_file_in_memory_stay_holes():
    with tempfile.TemporaryFile(dir="/dev/shm") as file:
        file.truncate(8 * MIB)
        assert totals(count("--io", "mmap", "--byte", 0, stdin=file)) == [8 * MIB]
        assert os.fstat(file.fileno()).st_blocks == 0


def test_standard_input_past_its_end_is_empty(tmp_path):
    (tmp_path / "f").write_bytes(b"a\n")
    with open(tmp_path / "f", "rb", buffering=0) as file:
        file.seek(100)
        assert run(stdin=file).stdout == b"0\n"


def test_closed_standard_input_is_not_counted_as_empty():
    done = run(wrapper=["sh", "-c", 'exec "$@" <&-', "sh"])
    assert done.returncode != 0
    assert b"Bad file descriptor" in done.stderr


def test_a_directory_as_standard_input_is_unreadable(tmp_path):
    directory = os.open(tmp_path, os.O_RDONLY)
    assert count(stdin=directory)["statuses"] == {"unreadable": 1}
    os.close(directory)


@each_reader
@pytest.mark.parametrize("path", ["/proc/filesystems", "/sys/devices/system/cpu/possible"])
def test_a_size_that_is_not_the_length_is_ignored(reader, path):
    assert totals(count(*reader, *MEASURES, path)) == expected(open(path, "rb").read())


def test_a_named_fifo_waits_for_its_writer(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    writer = subprocess.Popen(["sh", "-c", 'seq 1000 >"$0"', tmp_path / "fifo"])
    assert totals(count(tmp_path / "fifo")) == [1000]
    assert writer.wait() == 0


def test_a_silent_pipe_obeys_the_timeout_and_keeps_its_counts():
    read_end, write_end = os.pipe()
    os.write(write_end, b"line\n" * 10000)
    result = count("--timeout", "0.5", stdin=read_end)
    os.close(read_end)
    os.close(write_end)
    assert (result["statuses"], totals(result)) == ({"cancelled": 1}, [10000])


@pytest.mark.release_only
@pytest.mark.parametrize(
    "reader, offset", [("auto --direct", 0), ("uring", 3900 * MIB), ("mmap", 3900 * MIB)]
)
def test_a_file_over_4_gib_is_counted_in_little_memory(tmp_path, reader, offset):
    """The readers that fill the page cache, which is slow, take only the part around 4 GiB."""
    size = 4096 * MIB + 5
    with open(tmp_path / "f", "w+b") as file, open(tmp_path / "out", "w") as out:
        os.pwrite(file.fileno(), b"\n\n", size - 2)
        file.seek(offset)
        query = ["--io", *reader.split(), "-j", 2, "--format", "csv", "-l", "--bytes", "--byte", 0]
        assert peak_resident_bytes(*query, stdin=file, stdout=out) < 64 * MIB
    (tmp_path / "f").unlink()
    total = (tmp_path / "out").read_text().splitlines()[-1]
    assert total.endswith(f",2,{size - offset},{size - offset - 2}")


REFUSE_URING = ["strace", "-f", "-o", "/dev/null", "-e", "inject=io_uring_setup:error=EPERM"]


@pytest.mark.release_only
def test_pread_takes_over_where_io_uring_is_refused_unless_it_was_forced(edges):
    folder, answers = edges
    assert totals(count(folder, wrapper=REFUSE_URING)) == [sum(row[0] for row in answers.values())]
    assert b"pread" in run("--version", wrapper=REFUSE_URING).stdout
    done = run("--io", "uring", folder, wrapper=REFUSE_URING)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"io_uring is unavailable" in done.stderr


@pytest.mark.release_only
@pytest.mark.needs_uring
@pytest.mark.parametrize(
    "fault, reader",
    [
        ("io_uring_register:error=ENOMEM", ["--io", "uring"]),
        ("io_uring_enter:error=EAGAIN:when=3+2", ["--io", "uring"]),
        ("io_uring_enter:error=ENOMEM", ["--io", "uring"]),
        ("fcntl:error=EINVAL", ["--direct"]),
    ],
)
def test_a_refused_fast_path_falls_back(edges, fault, reader):
    folder, answers = edges
    for path in answers:
        evict(path)
    wrapper = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={fault}"]
    result = count(*reader, *MEASURES, folder, wrapper=wrapper)
    assert {row["path"]: list(row["counts"].values()) for row in result["files"]} == answers


def test_direct_reads_leave_the_page_cache_alone(tmp_path):
    def cached_bytes():
        return int(subprocess.check_output(["fincore", "-bno", "RES", tmp_path / "f"]))

    write_uncached(tmp_path / "f", b"line\n" * MIB)
    if cached_bytes():
        pytest.skip("this file system keeps everything in memory")
    assert totals(count("--direct", tmp_path / "f")) == [MIB]
    assert cached_bytes() == 0
    assert totals(count(tmp_path / "f")) == [MIB]
    assert cached_bytes() > 0
