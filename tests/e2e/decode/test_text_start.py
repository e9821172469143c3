"""Events are read as if a log had no hole of NULs at its start, and newlines where its lines end in CR."""

import gzip
import json
import os
import random
import time
from pathlib import Path

import pytest

from daemon import Daemon, public_directory, wait_until
from growing import START, Writer, append, stamp
from packing import tar
from programs import MIB, count, peak_resident_bytes, run, totals
from standing import Standing

SETTLE_SECONDS = 2.1
GIB = 1024 * MIB
# The last event has a level of its own, so that its example lies as late as any can.
LAST = {"csv": b"2026-03-02T00:00:00Z,fatal,1,x\n", "text": b"2026-03-02T00:00:00Z FATAL n=1\n"}
WINDOW = ["--tz=UTC", "--since", stamp(START + 5000), "--until", stamp(START + 5060)]
QUERIES = [
    ["--by=_level", "--events", "--lines", "--bytes", "--sum=n", "--show=2"],
    ["--where=_level=fatal", "--show=1", "-e", "^2026"],
    WINDOW,
]


def log_of(layout, size):
    return Writer(layout, random.Random(1)).take(size, whole=True) + LAST[layout]


def write(path, hole, text, is_sparse=True):
    with open(path, "wb") as file:
        file.truncate(hole) if is_sparse else file.write(bytes(hole))
        file.seek(hole)
        file.write(text)
    return path


def answer(result, hole=0):
    """All that does not depend on the file's name, with offsets from the end of the hole."""
    examples = [(one["offset"] - hole, one.get("line"), one["text"]) for one in result.get("examples", [])]
    warnings = [line.partition(": ")[2] for line in result.get("warnings", [])]
    return result["complete"], result["total"], result.get("groups"), examples, warnings


def routes(tmp_path, content):
    """The arguments and options of each way to count the content."""
    stored = {"file": content, "packed": gzip.compress(content, 1), "bundle": tar({"m": content})}
    for name, data in stored.items():
        (tmp_path / name).write_bytes(data)
        yield ["-j3", tmp_path / name], {}
    for options in (["-j1"], ["--io=mmap"], ["--io=pread", "--direct"]):
        yield [*options, tmp_path / "file"], {}
    yield [], {"input": content}


def merged_shards(tmp_path, *args):
    names = [tmp_path / f"shard-{index}.json" for index in range(3)]
    for index, name in enumerate(names):
        name.write_bytes(run("--format=json", f"--shard={index}/3", "--shard-size=1M", *args).stdout)
    return count("--merge", *names)


def assert_read_as(tmp_path, content, text, hole=0):
    for query in QUERIES:
        expected = answer(count(*query, input=text))
        assert expected[0]
        for args, options in routes(tmp_path, content):
            assert answer(count(*query, *args, **options), hole) == expected, (query, args)
        assert answer(merged_shards(tmp_path, *query, tmp_path / "file"), hole) == expected
    with open(tmp_path / "file", "rb") as file:
        assert answer(count("--fields", stdin=file)) == answer(count("--fields", input=text))


@pytest.mark.parametrize("layout", LAST)
@pytest.mark.parametrize("hole, size", [(1, 900), (70_000, 900), (5000, 3 * MIB), (9 * MIB + 1, 100_000)])
def test_a_hole_changes_nothing_but_the_offsets(tmp_path, layout, hole, size):
    text = log_of(layout, size)
    assert_read_as(tmp_path, bytes(hole) + text, text, hole)


def test_a_warning_after_a_hole_names_its_line(tmp_path):
    text = b'{"n":1}\n' * 50 + b'{"n":\n'
    [warning] = count("--sum=n", write(tmp_path / "log", MIB, text))["warnings"]
    assert warning.endswith("line 51") or "line 51;" in warning


def test_a_hole_alone_has_no_events(tmp_path):
    for args, options in routes(tmp_path, bytes(300_000)):
        assert answer(count("--events", *args, **options)) == (True, {"events": 0}, None, [], [])
    assert totals(count("--events", write(tmp_path / "sparse", 64 * GIB, b""))) == [0]


def test_a_sparse_hole_is_not_read(tmp_path):
    text = b"k,n\nx,2\ny,4\n"
    for content in (text, text.replace(b"\n", b"\r")):
        path = write(tmp_path / "a.csv", 1024 * GIB + 1, content)
        assert totals(count("--timeout=20", "--sum=n", path)) == [6]
        assert count("--timeout=20", "--fields", path)["complete"]
    with open(path, "rb") as file:
        file.seek(77)
        assert totals(count("--timeout=20", "--layout=csv", "--sum=n", stdin=file)) == [6]
        assert os.lseek(file.fileno(), 0, os.SEEK_CUR) == path.stat().st_size


@pytest.mark.release_only
def test_runs_of_nuls_take_no_memory_and_are_no_long_lines(tmp_path):
    line = b"level=info n=1\n"
    nuls = gzip.compress(bytes(MIB)) * 100
    (tmp_path / "log.gz").write_bytes((nuls + gzip.compress(line * 5000)) * 2)
    with open(write(tmp_path / "log", 100 * MIB, line * 5000), "r+b") as file:
        file.seek(100 * MIB, os.SEEK_END)
        file.write(line * 5000)
    for name in ("log", "log.gz"):
        with open(tmp_path / "out", "w+b") as out:
            words = ["-j2", "--io=pread", "--max-line=1K", "--format=json", "--sum=n", tmp_path / name]
            assert peak_resident_bytes(*words, stdout=out) < 40 * MIB
            out.seek(0)
            assert totals(json.load(out)) == [10_000]


def test_a_run_of_nuls_before_an_early_line_is_no_sign_of_binary_data():
    result = count("--events", input=b"one\n" + bytes(99) + b"two\n")
    assert totals(result) == [2] and not result.get("warnings")


def test_without_events_a_hole_is_data(tmp_path):
    for args, options in routes(tmp_path, bytes(100) + b"hit\nhit\n"):
        result = count("--bytes", "-l", "-e", "hit", "-e", "^hit", *args, **options)
        assert totals(result) == [108, 2, 2, 1] and result["complete"]


def test_sorted_finds_its_window_after_a_hole(tmp_path):
    text = log_of("text", 3 * MIB)
    paths = [write(tmp_path / name, hole, text) for name, hole in (("plain", 0), ("holed", 5 * GIB))]
    plain, holed = (count("--sorted", *WINDOW, path) for path in paths)
    assert answer(holed) == answer(plain) and totals(holed) == [60] and "trusted" in holed["warnings"][0]


@pytest.mark.parametrize("layout, size", [("csv", 900), ("text", 900), ("text", 3 * MIB), ("csv", 1_200_000)])
@pytest.mark.parametrize("hole", [0, 5000])
def test_cr_alone_ends_the_lines_of_events(tmp_path, layout, size, hole):
    text = log_of(layout, size)
    assert_read_as(tmp_path, bytes(hole) + text.replace(b"\n", b"\r"), text, hole)


@pytest.mark.parametrize(
    "content",
    [
        b'"the\nkind",n\r"a ""b""\nc",2\ry,4',
        b"k" * 9000 + b",n\rx,2\ry,4\r",
        b"k,n\r" + b"x,0\r" * 300_000 + b'"a\nb",6\r',
    ],
    ids=["newlines-in-cells", "wide-header", "late-newline-in-a-cell"],
)
def test_a_table_whose_rows_end_in_cr(tmp_path, content):
    for args, options in routes(tmp_path, content):
        result = count("--layout=csv", "--sum=n", *args, **options)
        assert totals(result) == [6] and result["complete"], args


@pytest.mark.parametrize("steps", [3, 2000, 100_000])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_progress_bar_is_one_line(tmp_path, steps, end):
    content = b'a 5" step\r' * steps + b"done" + end + b"next" + end
    for args, options in routes(tmp_path, content):
        for query, expected in ((["--layout=lines"], 2), (["-e", "step"], 1)):
            result = count(*query, *args, **options)
            assert totals(result) == [expected] and result["complete"] and not result.get("warnings")


@pytest.mark.parametrize(
    "content",
    [b"one\rtwo\rthree\n", b"\r10%\r50%", b"step\r" * 300_000 + b"done\nnext\n"],
    ids=["a-last-newline", "a-first-cr", "a-late-newline"],
)
def test_crs_that_may_or_may_not_end_lines_are_a_doubt(tmp_path, content):
    for args, options in routes(tmp_path, content):
        [row] = count("--layout=lines", *args, **options)["files"]
        assert row["status"] == "unparsed" and "CR" in row["detail"]
    assert totals(count("--layout=lines", "--raw", input=content)) == [max(content.count(b"\n"), 1)]


def test_patterns_alone_doubt_lines_that_end_in_cr(tmp_path):
    content = b"hit\r" * 300
    for args, options in routes(tmp_path, content):
        [row] = count("-e", "hit", *args, **options)["files"]
        assert row["status"] == "unparsed" and "--events" in row["detail"]
    assert totals(count("--events", "-e", "^hit$", input=content)) == [300, 300]


def test_what_is_remembered_gives_the_same(tmp_path):
    text = log_of("csv", 5 * MIB)
    contents = {"hole": (bytes(3 * MIB) + text, 3 * MIB), "cr": (text.replace(b"\n", b"\r"), 0)}
    for name, (content, _) in contents.items():
        (tmp_path / name).write_bytes(content)
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content, 1))
    written = time.time()
    queries = [["--every=1h", "--tz=UTC"], *QUERIES, *QUERIES]
    expected = [answer(count(*query, input=text)) for query in queries]
    wait_until(lambda: time.time() > written + SETTLE_SECONDS)
    for name, (_, hole) in contents.items():
        for path in (tmp_path / name, tmp_path / f"{name}.gz"):
            state = ["--state", tmp_path / "state", "-j3", path]
            count(*state)
            assert [answer(count(*state, *query), hole) for query in queries] == expected, path


@pytest.mark.parametrize("layout", LAST)
def test_append_only_counts_only_what_is_new_after_a_hole(layout):
    writer, hole = Writer(layout, random.Random(1)), GIB + 5
    with public_directory() as root, Daemon(root, "-j", 2) as daemon:
        for first_size in (2 * MIB, 500, 2 * MIB):
            writer.restart()
            text = writer.take(first_size, whole=True)
            log = write(root / "log", hole, text)
            for turn in range(3):
                before = daemon.info()["counted_bytes"]
                for query in QUERIES:
                    result = count(f"--server=unix:{daemon.socket_path}", "--append-only", *query, log)
                    assert answer(result, hole) == answer(count(*query, input=text))
                assert turn == 0 or daemon.info()["counted_bytes"] - before < 20_000
                append(log, more := writer.take(1000, whole=True))
                text += more
            hole += len(text)


def rows(level, number, end=b"\n"):
    return b"".join(b"%b,%d%b" % (level, n, end) for n in range(number))


def bytes_read(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[1])


@pytest.mark.parametrize(
    "hole, is_sparse, end", [(64 * GIB, True, b"\n"), (40 * MIB, False, b"\n"), (0, True, b"\r")]
)
def test_a_standing_query_reads_only_what_is_new(tmp_path, hole, is_sparse, end):
    log = write(tmp_path / "app.csv", hole, b"level,n" + end + rows(b"info", 1_500_000, end), is_sparse)
    with Standing(tmp_path, "app: --by level .") as daemon:
        assert daemon.caught_up().by("level") == {"info": 1_500_000}
        before = bytes_read(daemon)
        append(log, rows(b"warn", 2, end))
        after = daemon.caught_up()
        assert after.by("level") == {"info": 1_500_000, "warn": 2}
        assert after.sum("possible_losses_total") == after.sum("problems") == 0
        assert bytes_read(daemon) - before < 5 * MIB


def test_a_standing_query_follows_copytruncate_under_a_writer_that_keeps_its_offset(tmp_path):
    log = tmp_path / "app.log"
    with open(log, "wb", buffering=0) as writer, Standing(tmp_path, "app: --by level .") as daemon:
        for turn in range(3):
            lines = [b'{"level":"l%d","n":%d}\n' % (turn, n) for n in range(4000)]
            writer.write(b"".join(lines))
            daemon.wait_for(4000, level=f"l{turn}")
            copy = tmp_path / f"app.log-2026030{turn + 1}.gz"
            copy.write_bytes(gzip.compress(log.read_bytes()))
            writer.truncate(0)
        assert daemon.caught_up().by("level") == {"l0": 4000, "l1": 4000, "l2": 4000}


def test_a_standing_query_does_not_count_what_is_in_doubt(tmp_path):
    (tmp_path / "wide").write_bytes("hit\n".encode("utf-16-le") * 3)
    (tmp_path / "wide.gz").write_bytes(gzip.compress("hit\n".encode("utf-16-le") * 4))
    (tmp_path / "sound").write_bytes(b"hit\n")
    with Standing(tmp_path, "app: -e hit .") as daemon:
        daemon.wait_for(2, "problems")
        daemon.wait_for(1)
