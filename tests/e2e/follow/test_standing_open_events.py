"""What is open at a log's end holds back only itself, and ends up counted as in a whole count."""

import gzip
import json
import random
import shutil
import time
from collections import Counter

import pytest

from growing import append, set_mtime
from long_events import pieces
from standing import Standing, age, compress, seeds

SEEDS = seeds(2)
TIME = "2026-03-01T10:00:00.000000000Z"
FINE = "2026-03-01 10:00:00 INFO fine\n"
FAILED = "2026-03-01 10:00:01 ERROR failed\n"
TRACE = "java.lang.OutOfMemoryError: heap\n\tat a.B.c(B.java:1)\n"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs/app.log"


def cri(stream, text):
    """Text without a newline is a partial line."""
    return "".join(
        f"{TIME} {stream} F {line}" if line.endswith("\n") else f"{TIME} {stream} P {line}\n"
        for line in text.splitlines(True)
    ).encode()


def docker(stream, text):
    frames = ({"log": line, "stream": stream, "time": TIME} for line in text.splitlines(True))
    return "".join(json.dumps(frame, separators=(",", ":")) + "\n" for frame in frames).encode()


def signals(scrape):
    return scrape.sum("problems") + scrape.sum("possible_losses_total")


def read_by_jobs(daemon):
    return daemon.info()["counted_bytes"]


@pytest.mark.parametrize("line", [FINE, '{"level":"info"}\n'], ids=["text", "json"])
@pytest.mark.parametrize("frame", [cri, docker])
def test_a_container_that_exits_within_a_line_has_that_line_counted(log, frame, line):
    append(log, frame("stdout", line * 1000 + line.rstrip()))
    age(log)
    with Standing(log.parent, "app: --events .") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.sum(), signals(scrape)) == (1001, 0)


def test_a_partial_line_is_counted_once_the_log_has_stalled(log):
    append(log, cri("stdout", FINE * 1000 + "bye"))
    set_mtime(log, time.time() - 4)
    with Standing(log.parent, "app: --events .") as daemon:
        assert daemon.wait_for(1001).sum("pending_bytes") == 0


@pytest.mark.parametrize("frame", [cri, docker])
def test_a_partial_line_holds_back_only_itself(log, frame):
    others = frame("stdout", '{"n":1}\n' * 10_000)
    append(log, others + frame("stderr", '{"msg":"Out') + others)
    with Standing(log.parent, "app: --by stream --events -e OutOfMemory .") as daemon:
        daemon.wait_for(20_000, stream="stdout", measure="events")
        before = read_by_jobs(daemon)
        append(log, frame("stdout", '{"n":2}\n'))
        daemon.wait_for(20_001, stream="stdout", measure="events")
        append(log, frame("stderr", 'OfMemory"}\n'))
        scrape = daemon.caught_up()
        assert read_by_jobs(daemon) - before < 2000
    assert scrape.by("measure", stream="stderr") == {"events": 1, "match:OutOfMemory": 1}


def test_an_open_quote_holds_back_only_its_row(log):
    append(log, b"level,note\n" + b'info,"x\ny"\n' * 1000 + b'error,"open\nand\nmo')
    age(log)
    with Standing(log.parent, "app: --layout csv --by level .") as daemon:
        assert daemon.caught_up(may_be_pending=True).by("level") == {"info": 1000}
    append(log, b"re\n")
    age(log)
    with Standing(log.parent, "app: --layout csv --by level .") as daemon:
        assert daemon.caught_up().by("level") == {"info": 1000, "error": 1}
        append(log, b'shut"\nwarn,x\n')
        assert daemon.caught_up().by("level") == {"info": 1000, "error": 1, "warn": 1}


def test_an_open_record_is_counted_when_its_log_is_compressed(log, tmp_path):
    append(log, b'[{"k":"a"},\n{"k":"a"},\n{"k":"b",')
    with Standing(log.parent, "app: --events .", "--state", tmp_path / "state") as first:
        assert first.wait_for(2).sum("pending_bytes") > 0
    compress(log)
    with Standing(log.parent, "app: --events .", "--state", tmp_path / "state", after=first) as second:
        assert second.wait_for(3).sum("possible_losses_total", cause="left_out") == 1


FORMS = {
    "plain": lambda text: text.encode(),
    "utf-16": lambda text: text.encode("utf-16-le"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "container": lambda text: cri("stderr", text),
}


@pytest.mark.parametrize("earlier_events", [1, 50_000])
@pytest.mark.parametrize("form", FORMS)
def test_a_stack_trace_that_comes_late_is_seen_by_conditions(log, form, earlier_events):
    append(log, FORMS[form]("\ufeff" * (form == "utf-16") + FINE * earlier_events + FAILED))
    age(log)
    queries = "memory: --where '~OutOfMemory' .\nall: --events ."
    with Standing(log.parent, queries) as daemon:
        assert daemon.caught_up().by("query") == {"memory": 0, "all": earlier_events + 1}
        append(log, FORMS[form](TRACE))
        scrape = daemon.caught_up()
    assert (scrape.by("query"), signals(scrape)) == ({"memory": 1, "all": earlier_events + 1}, 0)


def test_a_counter_that_would_have_to_fall_is_a_problem_until_it_is_right(log):
    append(log, (FINE + FAILED).encode())
    age(log)
    with Standing(log.parent, "app: --where '!~OutOfMemory' .") as daemon:
        assert (daemon.caught_up().sum(), signals(daemon.latest)) == (2, 0)
        append(log, TRACE.encode())
        assert daemon.wait_for(1, "problems").sum() == 2
        daemon.wait_for_log("later lines have changed an event")
        append(log, FINE.encode())
        assert daemon.wait_for(0, "problems").sum() == 2


def test_a_line_that_was_taken_as_finished_may_still_go_on(log):
    log = log.with_suffix(".log.1")
    append(log, b"one\nOut")
    set_mtime(log, 1)
    with Standing(log.parent, "app: -e Out -e OutOfMemory .") as daemon:
        assert daemon.caught_up().by("measure") == {"match:Out": 1, "match:OutOfMemory": 0}
        append(log, b"OfMemory\n")
        assert daemon.caught_up().by("measure") == {"match:Out": 1, "match:OutOfMemory": 1}


def test_an_event_that_waits_in_a_log_and_in_its_copy_is_counted_once(log, tmp_path):
    copy, state = log.with_suffix(".log.1"), ("--state", tmp_path / "state")
    append(log, cri("stdout", "".join(f'{{"n":{n}}}\n' for n in range(100)) + '{"n":100}'))
    with Standing(log.parent, "app: --events .", *state) as first:
        first.caught_up(may_be_pending=True)
        set_mtime(shutil.copy(log, tmp_path / "draft"), time.time() - 1.5)
        (tmp_path / "draft").rename(copy)
        first.caught_up(may_be_pending=True)
    age(log, copy)
    with Standing(log.parent, "app: --events .", *state, after=first) as second:
        assert second.caught_up().sum() == 101


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_stream_goes_on_that_was_last_seen_by_another_worker(log, is_packed):
    others = cri("stdout", FINE * 60_000)
    append(log, cri("stderr", FAILED) + others)
    age(log)
    state = ("--state", log.parent.parent / "state", "-j", 2)
    queries = "app: --by stream --events -e OutOfMemory ."
    with Standing(log.parent, queries, *state) as first:
        first.caught_up()
    append(log, cri("stderr", TRACE))
    age(log)
    if is_packed:
        compress(log)
    with Standing(log.parent, queries, *state, after=first) as second:
        scrape = second.caught_up()
    assert scrape.by("stream", measure="events") == {"stdout": 60_000, "stderr": 1}
    assert scrape.sum(measure="match:OutOfMemory") == 1


def test_a_trace_that_is_longer_than_a_span_may_go_on(log):
    append(log, (FINE * 3000 + FAILED + "\tat a.B.c(B.java:1)\n" * 200_000).encode())
    age(log)
    with Standing(log.parent, "app: --events -e OutOfMemory .", "-j", 2) as daemon:
        assert daemon.caught_up().by("measure") == {"events": 3001, "match:OutOfMemory": 0}
        append(log, TRACE.encode())
        assert daemon.caught_up().by("measure") == {"events": 3001, "match:OutOfMemory": 1}


def test_later_fields_of_a_w3c_log_hold_without_reading_it_again(log):
    append(log, b"#Fields: k n\n" + b"a 1\n" * 400_000 + b"#Fields: n k\n" + b"1 b\n" * 400_000)
    with Standing(log.parent, "app: --by k .", "-j", 2) as daemon:
        assert daemon.caught_up().by("k") == {"a": 400_000, "b": 400_000}
        before = read_by_jobs(daemon)
        append(log, b"1 c\n")
        assert daemon.caught_up().by("k") == {"a": 400_000, "b": 400_000, "c": 1}
        assert read_by_jobs(daemon) - before < 1000


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_log_may_have_more_keys_than_a_count_could_hold(log, is_packed):
    append(log, "".join(f'{{"id":"{n:040}"}}\n' for n in range(200_000)).encode())
    if is_packed:
        compress(log)
    with Standing(log.parent, "app: --by id --max-group-memory 8M .", "-j", 2) as daemon:
        scrape = daemon.caught_up()
    assert (scrape.sum(), signals(scrape)) == (200_000, 0)


def test_a_first_count_of_many_logs_takes_each_text_once(log):
    for number in range(40):
        text = (f"{FINE[:-1]} {number}\n" * (number + 1) + FAILED + TRACE).encode()
        if number % 4 != 0:
            append(log.with_suffix(f".log.{number}"), text)
        if number % 4 < 2:
            append(log.with_suffix(f".log.{number}.gz"), gzip.compress(text))
    append(log.with_name("damaged.gz"), gzip.compress(FINE.encode() * 9000)[:-4])
    age(*log.parent.iterdir())
    with Standing(log.parent, "app: --by _level .", "-j", 2) as daemon:
        scrape = daemon.caught_up(may_be_pending=True)
    assert (scrape.by("_level"), scrape.sum("problems")) == ({"info": 820, "error": 40}, 1)


def two_streams(rng, frame, count):
    """A container's log in which lines are split and the streams mix anywhere, and its counts."""
    parts, counts = {"stdout": [], "stderr": []}, Counter()
    for stream in rng.choices(list(parts), [5, 1], k=count):
        trace_lines = rng.choice([0, 0, 0, 1, 3])
        counts[stream, "events"] += 1
        counts[stream, "match:B.java"] += trace_lines
        for line in (FAILED + "\tat a.B.c(B.java:1)\n" * trace_lines).splitlines(True):
            cut = len(line) - rng.randint(2, 8)
            parts[stream] += [line[:cut], line[cut:]] if rng.random() < 0.3 else [line]
    turns = [stream for stream in parts for _ in parts[stream]]
    rng.shuffle(turns)
    left = {stream: iter(each) for stream, each in parts.items()}
    return [frame(stream, next(left[stream])) for stream in turns], +counts


@pytest.mark.parametrize("seed", SEEDS)
def test_two_streams_add_up_wherever_they_are_cut(log, tmp_path, seed):
    rng = random.Random(seed)
    steps, logs = 10, {}
    for number in range(16):
        frames, counts = two_streams(rng, rng.choice([cri, docker]), rng.choice([30, 30, 1500]))
        cut = [b"".join(each) for each in pieces(frames, steps, rng, 20)]
        logs[f"q{number}"] = cut if number % 2 else pieces(b"".join(frames), steps, rng, 2000), counts
    queries = "".join(f"{name}: --by stream --events -e B.java {name}\n" for name in logs)
    daemon = None
    for step in range(steps):
        for name, (cut, _) in logs.items():
            append(log.parent / name, cut[step])
            set_mtime(log.parent / name, time.time() - (60 if step == steps - 1 else rng.choice([0, 2, 60])))
        with Standing(log.parent, queries, "--state", tmp_path / "state", after=daemon) as daemon:
            scrape = daemon.caught_up(may_be_pending=step < steps - 1)
    assert signals(scrape) == 0
    for name, (_, counts) in logs.items():
        found = {
            (labels["stream"], labels["measure"]): value
            for metric, labels, value in scrape.samples
            if metric == "total" and labels["query"] == name and value
        }
        assert found == counts, name


def test_the_problem_of_an_open_event_does_not_hide_another(log):
    append(log, (FINE + FAILED + "\tat a.B.c(B.java:1)\n" * 100).encode())
    age(log)
    with Standing(log.parent, "app: --max-line 1K --sum n .") as daemon:
        daemon.wait_for(1, "possible_losses_total", cause="left_out")
        append(log, ("2026-03-01 10:00:02 INFO n=9e28\n" * 3 + FINE).encode())
        daemon.wait_for_log("a sum that would pass")
