"""--first, --last, --show and --context give what plain Python finds, however the files are read."""

import functools
import gzip
from pathlib import Path

import pytest

from daemon import Daemon, public_directory
from event_logs import LAYOUTS, Log, assert_same, expected, listed, question, shuffled, without_lines
from packing import CODECS, tar, zip_of
from programs import count
from shards import run_shards

QUESTIONS = [
    ("--first", 40, "", 0),
    ("--last", 40, "", 0),
    ("--last", 100_000, "hit", 0),
    ("--first", 9, "hit", 2),
    ("--last", 30, "", 3),
    ("--show", 25, "hit", 1),
    ("--show", "all", "", 0),
    ("--show", "all", "hit", 4),
]
each_question = pytest.mark.parametrize("asked", QUESTIONS, ids=lambda asked: " ".join(map(str, asked)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_mixed(top):
    """Every layout, plain, packed and after a hole, with times that tie across the files."""
    logs = [
        Log(layout, shuffled(90, seed)).write(top / f"{layout}.log") for seed, layout in enumerate(LAYOUTS)
    ]
    logs += [Log("traced", shuffled(60, 7)).write(top / "packed.gz", CODECS["gzip"])]
    logs += [Log("json", shuffled(60, 8), hole=8192).write(top / "holed.log")]
    logs += [Log("json", shuffled(60, 9), hole=8192).write(top / "holed.xz", CODECS["xz"])]
    members = {"z.log": Log("logfmt", shuffled(50, 10)), "a.log": Log("csv", shuffled(50, 11))}
    for name, pack in (("old.tar", tar), ("old.zip", zip_of)):
        (top / name).write_bytes(pack({member: log.content for member, log in members.items()}))
        logs += [log.named(path=top / name, member=member) for member, log in members.items()]
    return sorted(logs, key=lambda log: log.names["path"])


@pytest.fixture(scope="module")
def mixed():
    with public_directory() as top:
        yield top, write_mixed(top)


@each_question
def test_layouts_zones_and_packings_come_in_one_order(mixed, asked):
    top, logs = mixed
    wanted = expected(logs, *asked)
    assert_same(listed(*question(*asked), "--threads", 1, top), wanted)
    assert_same(count(*question(*asked), "--threads", 5, top)["examples"], wanted)


def test_ties_go_by_path_and_not_by_the_order_of_the_arguments():
    b, a = (Log("json", [5, 5]).write(name) for name in "ba")
    for option in ("--first", "--last"):
        assert listed(option, 3, "b", "a") == expected([a, b], option, 3)
    assert listed("--show", "all", "b", "a") == expected([b, a], "--show", "all")


def test_events_with_no_time_are_the_last_to_be_kept():
    Path("a").write_bytes(b'{"msg":"when?"}\n' + Log("json", range(30)).content)
    for option, place in (("--first", -1), ("--last", 0)):
        assert all(example["time"] for example in listed(option, 30, "a"))
        timeless = listed(option, 31, "a")[place]
        assert (timeless["time"], timeless["line"]) == (None, 1)


def test_a_window_chooses_the_examples_but_not_their_neighbours():
    log = Log("json", range(20)).write("a")
    window = "--since", "2026-03-01T10:00:05Z", "--until", "2026-03-01T10:00:07Z"
    assert listed("--last", 9, "--context", 2, *window, "a") == [
        e.as_example(context=2) for e in log.events[5:7]
    ]


# ---- Files of several spans, rounds and blocks ----


@functools.cache
def large(layout, is_sorted=False):
    """About 5 MiB."""
    return Log(layout, range(5000) if is_sorted else shuffled(5000), padding=1000)


LARGE_QUESTIONS = [("--first", 50, "", 0), ("--last", 700, "hit", 1), ("--show", "all", "hit", 0)]


@pytest.mark.parametrize("layout", ["json", "traced", "csv", "cri"])
def test_a_large_file_gives_the_same_on_any_number_of_threads(layout):
    log = large(layout).write("a")
    for asked in [*LARGE_QUESTIONS, ("--show", "all", "rare", 2)]:
        for options in (["--threads", 1, "--io", "mmap"], ["--threads", 4, "--io", "pread"]):
            assert_same(listed(*question(*asked), *options, "a"), expected([log], *asked))


@pytest.mark.parametrize("way", ["gzip", "pipe", "archive", "hole"])
def test_a_large_stream_keeps_its_order_and_its_line_numbers(way):
    log, options = large("traced"), {}
    if way == "pipe":
        logs, options = [log.named(path="-")], {"input": log.content}
    elif way == "archive":
        Path("a").write_bytes(tar({"one": log.content, "two": log.content}))
        logs = [log.named(path="a", member=member) for member in ("one", "two")]
    elif way == "hole":
        logs = [Log("traced", shuffled(3000), padding=1000, hole=100_000).write("a")]
    else:
        logs = [log.write("a", CODECS[way])]
    # A slow pattern makes blocks worth lending to the other workers.
    for option, limit, word, context in LARGE_QUESTIONS:
        slow = "-e", r"(?:\w\b|\w\B)[#%]|" + (word or "x")
        found = listed(
            *question(option, limit, "", context), *slow, "--threads", 4, logs[0].names["path"], **options
        )
        assert_same(found, expected(logs, option, limit, word, context))


@pytest.mark.parametrize("layout", ["json", "traced"])
def test_context_reaches_across_the_edges_of_spans(layout):
    """Small shards put an edge beside nearly every event."""
    log = Log(layout, shuffled(300), padding=900).write("a")
    for asked in (("--last", 300, "", 5), ("--show", "all", "hit", 30)):
        names = run_shards(2, "--shard-size", "4K", *question(*asked), "a")
        assert_same(listed("--merge", *names), expected([log], *asked))


def test_context_reaches_across_the_edges_of_rounds():
    log = large("traced", True).write("a")
    for asked in (("--last", 150, "", 2), ("--first", 4, "rare", 300), ("--last", 4, "rare", 300)):
        assert_same(listed(*question(*asked), "--threads", 3, "a"), expected([log], *asked))


# ---- Reading less ----


def read_by(daemon, *args):
    before = daemon.info()["counted_bytes"]
    examples = listed("--server", daemon.address, *args)
    return without_lines(examples), daemon.info()["counted_bytes"] - before


@pytest.fixture(scope="module")
def rotated():
    with public_directory() as top, Daemon(top, "--threads", 2) as daemon:
        older = Log("traced", range(-3000, -1000), padding=1000).write(top / "app.log.1")
        yield daemon, top, [large("traced", True).write(top / "app.log"), older]


@pytest.mark.parametrize("asked", [("--last", 20, "", 0), ("--first", 20, "hit", 0), ("--last", 9, "hit", 2)])
def test_sorted_files_are_read_only_at_one_end(rotated, asked):
    daemon, top, logs = rotated
    found, size = read_by(daemon, *question(*asked), "--sorted=1s", "--no-cache", top)
    assert_same(found, without_lines(expected(logs, *asked)))
    assert size < sum(len(log.content) for log in logs) / 3


def test_an_index_spares_the_blocks_that_cannot_matter(rotated):
    daemon, top, logs = rotated
    daemon.count("--every", "1h", "--tz", "UTC", "--append-only", top)
    for asked in (("--last", 21, "", 0), ("--first", 21, "hit", 0)):
        found, size = read_by(daemon, *question(*asked), "--append-only", top)
        assert_same(found, without_lines(expected(logs, *asked)))
        assert size < sum(len(log.content) for log in logs) / 2


def test_a_shuffled_file_is_read_whole_in_spite_of_sorted():
    log = large("json").write("a")
    for option in ("--first", "--last"):
        result = count(option, 20, "--sorted=1s", "a")
        assert result["examples"] == expected([log], option, 20) and result["total"] == {}
        assert any("not in order of time" in warning for warning in result["warnings"])


def test_a_sorted_stream_ends_once_it_has_the_first_events():
    log = large("json", True).write("a.gz", lambda content: gzip.compress(content, 1)[:-100])
    assert listed("--first", 20, "--sorted=1s", "a.gz") == expected([log], "--first", 20)


@pytest.mark.parametrize(
    "asked", [("--last", 20, "", 0), ("--first", 20, "hit", 1), ("--show", "all", "rare", 1)]
)
def test_what_is_remembered_of_a_file_holds_without_the_files_beside_it(asked):
    """Each file's events are no use while another has better ones, but are wanted when it stands alone."""
    a = Log("json", range(1500), padding=1000).write("a")
    b = Log("json", shuffled(1500), padding=1000).write("b", CODECS["gzip"])
    c = Log("json", range(-9000, 9000, 12), padding=1000).write("c")
    remember = "--state", "state", "--append-only", "--threads", 1
    count("--every", "1h", "--tz", "UTC", *remember, "a", "b", "c")
    for logs in ([c, a, b], [a], [b], [c, a, b]):
        found = listed(*question(*asked), *remember, *(log.names["path"] for log in logs))
        assert_same(without_lines(found), without_lines(expected(logs, *asked)))


@pytest.mark.parametrize("layout", ["traced", "csv"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_remembered_file_that_grows_gives_its_new_events(layout, is_sorted):
    """Each size has a new question, for which only the index is there, and the earlier ones, which go on."""
    whole = large(layout, is_sorted)
    for last, size in enumerate((1502, 1503, 5000), 50):
        log = whole.named(path="a")
        end = log.events[size].offset if size < 5000 else None
        del log.events[size:]
        with open("a", "ab") as file:
            file.write(log.content[file.tell() : end])
        for limit in range(50, last + 1):
            found = listed("--last", limit, "--state", "state", "--append-only", "a")
            assert_same(without_lines(found), without_lines(expected([log], "--last", limit)))


def test_a_gzip_file_with_resume_points_gives_the_same_events():
    log = large("traced", True).write("a.gz", lambda content: gzip.compress(content, 0))
    remember = "--state", "state", "--append-only", "--threads", 3, "a.gz"
    count("--every", "1h", "--tz", "UTC", *remember)
    for asked in [*LARGE_QUESTIONS, ("--last", 30, "", 0)]:
        found = listed(*question(*asked), *remember)
        assert_same(without_lines(found), without_lines(expected([log], *asked)))


def test_rounds_that_began_inside_a_quoted_value_are_counted_again():
    """The lines of the long value look like rows, and have the latest times."""
    log = Log("csv", range(1000), padding=100).write("a")
    with open("a", "a") as file:
        file.write('2026-03-01T09:00:00Z,0,"\n' + "2026-03-02T00:00:00Z,1,no row\n" * 25_000 + '"\n')
    for options in ([], ["--state", "state", "--append-only"]):
        assert listed("--last", 3, *options, "a") == expected([log], "--last", 3)


# ---- Shards and daemons ----


@each_question
def test_shards_merge_to_the_same_events(mixed, asked):
    top, logs = mixed
    names = run_shards(3, "--shard-size", "4K", *question(*asked), top)
    assert_same(listed("--merge", *reversed(names)), expected(logs, *asked))


@pytest.fixture(scope="module")
def daemons(mixed):
    with Daemon(mixed[0]) as one, Daemon(mixed[0]) as other:
        yield sorted([one.address, other.address], reverse=True)


@each_question
def test_a_daemon_and_a_fleet_give_the_same_events(mixed, daemons, asked):
    top, logs = mixed
    assert_same(listed("--server", daemons[0], *question(*asked), top), expected(logs, *asked))
    everywhere = [log.named(server=server, **log.names) for server in daemons for log in logs]
    found = count("--server", daemons[0], "--server", daemons[1], *question(*asked), top)["examples"]
    assert_same(found, expected(everywhere, *asked))


def test_shards_of_sorted_files_merge_though_each_finds_other_events():
    """Only the shard that has the newest file could tell that the others are too old."""
    Path("logs").mkdir()
    logs = [Log("json", range(9000, 9005)).write("logs/0")]
    logs += [Log("json", range(60)).write(f"logs/{number}") for number in range(1, 60)]
    names = run_shards(2, "--shard-size", "4K", "--last", 3, "--sorted=1s", "--threads", 1, "logs")
    assert listed("--merge", *names) == expected(logs, "--last", 3)
