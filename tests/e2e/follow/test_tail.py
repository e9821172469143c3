"""--tail on local files."""

import gzip
import json
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from daemon import wait_until
from growing import EVENTS, START, Writer, append, stamp
from programs import MIB, SANITIZE, run
from standing import age, compress
from tailing import Tail, json_lines, open_files, text_lines, wait_until_held, write

TRACE = ["java.lang.IllegalStateException: closed", "\tat a.B.c(B.java:1)", "\tat a.B.d(B.java:2)"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app.log"


@pytest.fixture(params=["file", "directory"])
def named(request, log):
    return log.name if request.param == "file" else "."


def shift(log):
    """Makes room for a new first rotated file, and returns its path."""
    for number in range(8, 0, -1):
        for suffix in ("", ".gz"):
            if (old := Path(f"{log}.{number}{suffix}")).exists():
                old.rename(f"{log}.{number + 1}{suffix}")
    return Path(f"{log}.1")


def by_rename(log):
    log.rename(shift(log))
    log.touch()


def by_compression(log):
    by_rename(log)
    compress(Path(f"{log}.1"))


def by_deletion(log):
    log.unlink()
    log.touch()


def by_copytruncate(log):
    shutil.copy(log, shift(log))
    os.truncate(log, 0)


@pytest.mark.parametrize("lines", [json_lines, text_lines])
def test_the_last_ten_come_and_then_each_new_event(log, lines):
    old = write(log, lines(range(30)))
    with Tail(log) as tail:
        tail.expect(old[-10:])
        new = write(log, lines(range(30, 40)))
        tail.expect(new[:-1])
        assert tail.interrupt() == (0, new[-1:])


def test_the_last_events_of_several_files_come_in_order_of_time(tmp_path):
    write(tmp_path / "a.log", text_lines(range(0, 40, 3)))
    write(tmp_path / "b.log", json_lines(range(1, 40, 3)))
    write(tmp_path / "c.log", json_lines(range(2, 40, 3)))
    compress(tmp_path / "c.log")
    with Tail("--last", 4, "--columns", "n", "--format", "csv", tmp_path) as tail:
        tail.expect(["n", "36", "37", "38", "39"])
        tail.finish()


@pytest.mark.parametrize("options", [[], ["--sorted"]])
def test_a_large_log_goes_on_where_its_old_events_end(log, options):
    old = write(log, text_lines(range(40_000)))
    with Tail("--last", 2, *options, log) as tail:
        tail.expect(old[-2:])
        new = write(log, TRACE[1:] + text_lines([40_000]))
        assert tail.interrupt() == (0, new)


@pytest.mark.parametrize("options", [["--last", 3], ["--last", 3, "--sorted"], ["--last", 0]], ids=str)
@pytest.mark.parametrize("layout", EVENTS)
def test_a_log_that_is_written_in_any_pieces_gives_the_events_of_its_whole(log, layout, options):
    rng = random.Random(layout)
    writer = Writer(layout, rng)
    log.write_bytes(writer.take(1_400_000, whole=True))
    words = ["--format", "jsonl", "--columns", "_time,n", log]
    old_count = run("--show", "all", *words).stdout.count(b"\n")
    with Tail(*options, *words) as tail:
        wait_until_held(tail.pid, log)
        for _ in range(300):
            append(log, writer.take(rng.randrange(6000)))
        append(log, writer.take(1, whole=True))
        events = run("--show", "all", *words).stdout.splitlines()[old_count - options[1] :]
        shown = tail.take(len(events) - 1)
        status, rest = tail.interrupt()
    assert (status, places_and_fields(shown + rest)) == (0, places_and_fields(events))


def places_and_fields(lines):
    return [(event["offset"], event["fields"]) for event in map(json.loads, lines)]


@pytest.mark.parametrize("options", [["--last", 1], ["--last", 1, "--sorted"], ["--last", 0]], ids=str)
def test_a_partial_line_far_before_the_end_of_the_old_events_goes_on(log, options):
    def head(second):
        return stamp(START + second, "%Y-%m-%dT%H:%M:%S.000000001Z")

    (cut,), lines = json_lines([0]), json_lines(range(1, 20_000))
    write(
        log,
        [f"{head(0)} stderr P {cut[:30]}"] + [f"{head(n)} stdout F {line}" for n, line in enumerate(lines)],
    )
    with Tail(*options, "--columns", "n", "--format", "csv", log) as tail:
        wait_until_held(tail.pid, log)
        write(log, [f"{head(20_000)} stderr F {cut[30:]}"])
        tail.expect(["n", "19999", "0"] if options[1] else ["n", "0"])
        tail.finish()


def test_last_0_shows_only_new_events(log):
    write(log, text_lines(range(30)))
    with Tail("--last", 0, log) as tail:
        wait_until_held(tail.pid, log)
        new = write(log, text_lines([30, 31]))
        tail.expect(new[:1])
        assert tail.interrupt() == (0, new[1:])


def test_show_all_starts_with_all_of_the_named_log(log):
    write(Path(f"{log}.1"), json_lines(range(50)))
    old = write(log, json_lines(range(50, 20_000)))
    age(log)
    with Tail("--show", "all", log) as tail:
        tail.expect(old)
        tail.expect(write(log, json_lines([20_000])))
        tail.finish()


def test_show_all_still_gives_the_young_files_that_wait_at_its_end(tmp_path):
    lines = write(tmp_path / "a.log", json_lines([0])) + write(tmp_path / "b.log", json_lines([1]))
    with Tail("--show", "all", tmp_path) as tail:
        tail.wait_for_output()
        assert tail.interrupt() == (0, lines)


def test_a_half_written_line_waits_for_its_end(log):
    first, second, third, fourth = json_lines(range(4))
    log.write_text(f"{first}\n{second[:30]}")
    with Tail(log) as tail:
        tail.expect([first])
        append(log, f"{second[30:]}\n{third[:30]}".encode())
        tail.expect([second])
        append(log, f"{third[30:]}\n{fourth[:30]}".encode())
        tail.expect([third])
        tail.finish()


def test_a_stack_trace_comes_with_its_event_and_a_late_one_comes_once(log):
    write(log, text_lines(range(10)))
    with Tail("--last", 1, "--format", "jsonl", log) as tail:
        tail.take(1)
        event = write(log, text_lines([11]) + TRACE[:2])
        shown = tail.take_object()
        assert shown["text"] == "\n".join(event)
        write(log, TRACE[2:] + text_lines([12]))
        rest = tail.take_object()
        assert (rest["text"], rest["offset"], rest["continued"]) == (TRACE[2], shown["offset"], True)
        status, (last,) = tail.interrupt()
        assert (status, json.loads(last)["text"]) == (0, text_lines([12])[0])


def test_an_event_that_only_its_late_stack_trace_chooses_comes_whole(log):
    old = write(log, text_lines(range(9)) + TRACE + text_lines([9]))
    with Tail("-e", "IllegalState", log) as tail:
        tail.expect(old[8:-1])
        write(log, TRACE + text_lines([10]))
        tail.expect(old[-1:] + TRACE)
        tail.finish()


def test_the_partial_lines_of_a_container_are_one_event(log):
    head = f"{stamp(START, '%Y-%m-%dT%H:%M:%S.000000001Z')} stdout"
    first, second, third = json_lines(range(3))
    write(log, [f"{head} F {first}", f"{head} P {second[:30]}"])
    with Tail("--columns", "n,msg", "--format", "csv", log) as tail:
        tail.expect(["n,msg", "0,event 0"])
        write(log, [f"{head} F {second[30:]}", f"{head} P {third[:30]}"])
        tail.expect(["1,event 1"])
        tail.finish()


@pytest.mark.parametrize(
    "options", [["--where", "level=error"], ["--filter", 'level = "error" and n > 0'], ["-e", "err.r"]]
)
def test_only_chosen_events_come(log, options):
    old = write(log, json_lines(range(30)))
    with Tail("--last", 3, *options, log) as tail:
        tail.expect(old[25::2])
        tail.expect(write(log, json_lines(range(30, 40)))[1::2])
        tail.finish()


def test_columns_make_a_table_with_one_header(log):
    log.write_text(f"time,level,n\n{stamp(START)},info,1\n")
    with Tail("--columns", "level,n", log) as tail:
        tail.expect(["level  n", "info   1"])
        write(log, [f"{stamp(START + 1)},error,2"])
        tail.expect(["error  2"])
        tail.finish()


def test_jsonl_gives_the_place_and_the_time(log):
    (old,) = write(log, json_lines([0]))
    with Tail("--format", "jsonl", log.name, cwd=log.parent) as tail:
        tail.take(1)
        (new,) = write(log, json_lines([1]))
        wanted = {"path": log.name, "offset": len(old) + 1, "time": stamp(START + 1), "text": new}
        assert wanted.items() <= tail.take_object().items()
        tail.finish()


def test_a_log_without_times_is_shown_in_its_own_order(log):
    old = write(log, [f"line {n}" for n in range(30)])
    with Tail(log) as tail:
        tail.expect(old[-10:])
        new = write(log, ["line 30", "line 31"])
        assert (*tail.interrupt(), tail.errors) == (0, new, "")


def test_logs_without_times_are_as_late_as_their_files(log):
    write(Path(f"{log}.1"), ["older 1", "older 2"])
    os.utime(f"{log}.1", (START, START))
    old = write(log, ["line 1", "line 2"])
    with Tail("--last", 3, log.parent) as tail:
        tail.expect(["older 2", *old])


def test_an_old_archive_that_is_unpacked_is_not_shown(log):
    archive, unpacked = Path(f"{log}.2.gz"), Path(f"{log}.2")
    write(unpacked, json_lines(range(50)))
    compress(unpacked)
    os.utime(archive, (START, START))
    old = write(log, json_lines([50]))
    with Tail(log) as tail:
        tail.expect(old)
        subprocess.run(["gunzip", archive], check=True)
        new = write(log, json_lines([51]))
        tail.expect(new)
        assert tail.interrupt() == (0, [])


def test_new_files_and_directories_are_shown_from_their_start(log):
    old = write(log, json_lines([0]))
    with Tail(log.parent) as tail:
        tail.expect(old)
        (log.parent / "new").mkdir()
        new = write(log.parent / "new/other.log", json_lines(range(1, 30)))
        age(log.parent / "new/other.log")
        tail.expect(new)
        late = write(log.parent / "late.log", json_lines([30]))
        assert tail.interrupt() == (0, late)


def test_a_missing_log_is_awaited(log):
    other = log.with_name("other.log")
    with Tail(log, other) as tail:
        tail.wait_for_error("other.log: No such file")
        other.touch()
        tail.expect(write(log, json_lines(range(20))))
        assert tail.interrupt() == (0, []) and tail.errors.count("No such file") == 2


@pytest.mark.parametrize("rotate", [by_rename, by_compression, by_deletion, by_copytruncate])
def test_each_event_comes_once_and_in_order_across_rotations(log, named, rotate):
    old = write(log, text_lines(range(10)))
    with Tail(named, cwd=log.parent) as tail:
        tail.expect(old)
        waiting = []
        for first in (10, 60):
            waiting += write(log, text_lines(range(first, first + 40)))
            rotate(log)
            waiting += write(log, text_lines(range(first + 40, first + 50)))
            age(log)
            tail.expect(waiting[:-1])
            waiting = waiting[-1:]
        assert tail.interrupt() == (int(rotate is by_copytruncate), waiting)
        assert ("truncated" in tail.errors) == (rotate is by_copytruncate)


def test_a_log_that_was_rotated_unseen_and_then_deleted_raises_no_doubt(log):
    old = write(log, json_lines([0]))
    with Tail(log) as tail:
        tail.expect(old)
        new = write(rotated := shift(log), json_lines([1, 2]))
        wait_until_held(tail.pid, rotated)
        rotated.unlink()
        tail.expect(new)
        tail.finish()


def test_the_rotated_files_of_a_log_with_a_like_name_are_left_alone(tmp_path):
    old = write(tmp_path / "app.log", json_lines([0])) + write(tmp_path / "node1", json_lines([1]))
    with Tail("app.log", "node1", cwd=tmp_path) as tail:
        tail.expect(old)
        for number, name in enumerate(["app2.log.1", "app.log.errors.1", "node10", "node12.1"], 2):
            write(tmp_path / name, json_lines([number]))
        tail.expect(write(tmp_path / "app.log", json_lines([9])))
        tail.finish()


def peak_bytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


@pytest.mark.parametrize(
    "named, rotate", [("app.log", by_compression), (".", by_deletion), ("app.log", by_copytruncate)]
)
def test_a_reader_that_stops_through_rotations_loses_nothing(log, named, rotate):
    lines = write(log, json_lines([0]))
    with Tail(named, cwd=log.parent) as tail:
        tail.wait_for_output()
        for first in range(1, 6000, 1500):
            lines += write(log, json_lines(range(first, first + 1500), padding=2000))
            wait_until_held(tail.pid, log)
            rotate(log)
        age(*log.parent.iterdir())
        assert sorted(tail.take(len(lines))) == lines
        assert tail.interrupt() == (int(rotate is by_copytruncate), [])


@pytest.mark.parametrize("files", [1, 200])
def test_a_reader_that_stops_costs_little_memory(tmp_path, files):
    lines = []
    for number in range(files):
        path = tmp_path / f"{number}.log"
        lines += write(path, json_lines(range(number * 20, number * 20 + 4000 // files), padding=10_000))
        age(path)
    with Tail("--show", "all", "-j", 2, tmp_path) as tail:
        tail.wait_for_output()
        wait_until_held(tail.pid, path)
        assert SANITIZE or peak_bytes(tail.pid) < 32 * MIB
        assert sorted(tail.take(len(lines))) == lines
        tail.finish()


def test_an_end_before_the_reader_has_caught_up_is_incomplete(log):
    lines = write(log, json_lines(range(1000), padding=5000))
    with Tail("--show", "all", log) as tail:
        tail.wait_for_output()
        tail.process.send_signal(signal.SIGINT)
        wait_until(lambda: str(log) not in open_files(tail.pid), "the tail to give up")
        status, shown = tail.wait()
        assert status == 1 and shown == lines[: len(shown)] and "interrupted" in tail.errors


def test_a_compressed_file_whose_events_do_not_fit_in_memory_comes_in_parts(tmp_path):
    lines = [str(number) for number in range(300_000)]
    (tmp_path / "a.gz").write_bytes(gzip.compress("\n".join(lines).encode() + b"\n", 1))
    with Tail("--show", "all", "--max-memory", "64M", "-j", 1, tmp_path) as tail:
        tail.expect(lines)
        tail.finish()


def test_it_ends_when_its_reader_goes_away_though_the_log_is_quiet(log):
    write(log, json_lines([0]))
    with Tail(log) as tail:
        tail.take(1)
        tail.output.close()
        assert (*tail.wait(), tail.errors) == (2, [], "")


def test_a_timeout_is_an_ordinary_end(log):
    (line,) = write(log, json_lines([0]))
    done = next(done for seconds in (0.2, 2, 20) if (done := run("--tail", "--timeout", seconds, log)).stdout)
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, line + "\n", b"")


@pytest.mark.parametrize("content", [None, gzip.compress(b"line\n" * 100)[:-8] + bytes(8)], ids=["no", "bad"])
def test_a_file_that_cannot_be_read_makes_the_end_incomplete(log, content):
    old, other = write(log, json_lines([0])), log.with_name("other.gz")
    if content:
        other.write_bytes(content)
    with Tail(log, other) as tail:
        tail.expect(old)
        tail.wait_for_error("other.gz")
        assert tail.interrupt() == (1, [])
