"""With --append-only only new bytes are read, and a time index leaves blocks outside a window unread."""

import gzip
import random

import pytest

from daemon import Daemon, public_directory
from growing import EVENTS, START, Writer, append, set_mtime, stamp
from long_events import KINDS, pieces, whole_log
from programs import MIB

YEAR = 365 * 86400
BY_LEVEL = ["--by", "_level", "--events", "--lines"]
HOURLY = ["--every", "1h", "--tz", "UTC"]


@pytest.fixture(scope="module")
def daemon():
    with public_directory() as root, Daemon(root, "-j", 2) as daemon:
        daemon.folder = root
        yield daemon


@pytest.fixture
def log(daemon, request):
    return daemon.folder / request.node.name


def bytes_for(daemon, *query, options=("--append-only",)):
    """How many bytes the query counts. Its answer must be that of a fresh count."""
    before = daemon.info()["counted_bytes"]
    result = daemon.count(*options, *query)
    counted = daemon.info()["counted_bytes"] - before
    assert result == daemon.count("--no-cache", *query)
    return counted


def start(log, layout="json", size=MIB):
    writer = Writer(layout, random.Random(1))
    log.write_bytes(writer.take(size, whole=True))
    return writer


def window(first, seconds=60):
    return ["--since", stamp(START + first), "--until", stamp(START + first + seconds), "--tz", "UTC"]


@pytest.mark.parametrize("query", [["-e", "error"], BY_LEVEL, HOURLY], ids=["pattern", "groups", "periods"])
@pytest.mark.parametrize("layout", EVENTS)
def test_only_what_is_new_is_counted(daemon, log, layout, query):
    writer = start(log, layout)
    assert bytes_for(daemon, *query, log) >= MIB
    for whole in (True, False, False, True, True):
        append(log, writer.take(1000, whole))
        assert bytes_for(daemon, *query, log) < 2000


@pytest.mark.parametrize("layout", ["csv", "container"])
def test_no_checkpoint_lies_inside_an_event_of_several_lines(daemon, log, layout):
    writer = Writer(layout, random.Random(1))
    writer.second = START + 11_000
    log.write_bytes(writer.take(100_000, whole=True))
    bytes_for(daemon, *BY_LEVEL, log)
    for _ in range(30):
        append(log, writer.take(50))
        assert bytes_for(daemon, *BY_LEVEL, log) < 2000


@pytest.mark.parametrize("kind", KINDS)
def test_documents_and_events_of_several_lines_may_grow_by_any_piece(daemon, log, kind):
    rng = random.Random(1)
    text, counts = whole_log(kind, 2400, rng)
    for piece in pieces(text, 20, rng, 70_000):
        append(log, piece)
        bytes_for(daemon, "--by", KINDS[kind][1], "--events", "-e", "B.java|from t", log)
    assert daemon.count("--append-only", "--events", log)["total"] == {"events": counts.total()}


def test_a_half_written_line_is_in_the_answer_but_is_not_kept(daemon, log):
    log.write_bytes(b"filler\n" * 1000 + b"done")
    assert daemon.count("--append-only", "-e", "done$", log)["total"] == {"match:done$": 1}
    append(log, b" badly\n")
    assert daemon.count("--append-only", "-e", "done$", log)["total"] == {"match:done$": 0}


def test_a_rename_keeps_what_was_learnt_and_other_rotations_lose_it(daemon, log):
    writer, moved = start(log), log.with_suffix(".1")
    bytes_for(daemon, log)
    log.rename(moved)
    assert bytes_for(daemon, moved) == 0
    moved.write_bytes(writer.take(2 * MIB, whole=True))
    assert bytes_for(daemon, moved) >= 2 * MIB
    log.write_bytes(moved.read_bytes())
    log.replace(moved)
    assert bytes_for(daemon, moved) >= 2 * MIB


def test_without_the_option_any_change_means_reading_it_all(daemon, log):
    writer = start(log)
    bytes_for(daemon, log)
    append(log, writer.take(10))
    assert bytes_for(daemon, log, options=()) == log.stat().st_size


def test_a_later_mtime_that_moves_times_to_another_year_is_noticed(daemon, log):
    writer = start(log, "syslog")
    for modified, is_kept in ((START + 9000, False), (START + 90_000, True), (START + YEAR + 9000, False)):
        append(log, writer.take(100, whole=True))
        set_mtime(log, modified)
        assert (bytes_for(daemon, *HOURLY, log) < 1000) == is_kept


@pytest.mark.parametrize("query", [HOURLY, [*HOURLY, "-e", "lorem", "--where", "level=error"]])
def test_years_are_followed_though_the_start_of_the_file_states_its_own(daemon, log, query):
    writer = start(log)
    append(log, b'{"time": "Mar 20 10:00:00", "level": "error", "msg": "lorem"}\n')
    march_20 = ["--since", "2026-03-20", "--until", "2026-03-21", "--tz", "UTC"]
    for days, events in ((1, 0), (2, 0), (30, 1), (31, 1), (3, 0)):
        append(log, writer.take(MIB // 2, whole=True))
        set_mtime(log, START + days * 86400)
        bytes_for(daemon, *query, log)
        bytes_for(daemon, *march_20, "--top", days, "--by", "n", log)
        assert daemon.count("--append-only", *march_20, log)["total"] == {"events": events}


@pytest.mark.parametrize("cut", [0, 2])
def test_a_write_that_leaves_the_file_no_longer_is_no_append(daemon, log, cut):
    log.write_bytes(b"filler\n" * 100_000 + b"half")
    set_mtime(log, START)
    bytes_for(daemon, "-e", "filler", log)
    with open(log, "r+b") as file:
        file.seek(7 * 9000)
        file.write(b"edited")
        file.truncate(700_004 - cut)
    assert daemon.count("--append-only", "-e", "filler", log)["total"] == {"match:filler": 99_999}


@pytest.mark.parametrize("was_renamed", [False, True])
@pytest.mark.parametrize("modified", [START, 2 * START], ids=["settled", "young"])
def test_a_rewrite_is_noticed_though_the_size_and_the_mtime_are_as_before(daemon, log, modified, was_renamed):
    """The new lines lie between the samples."""
    log.write_bytes(b"filler\n" * 100_000)
    set_mtime(log, modified)
    if was_renamed:
        bytes_for(daemon, "-e", "edited", log)
        log = log.rename(log.with_suffix(".1"))
    assert (bytes_for(daemon, "-e", "edited", log) == 0) == was_renamed
    changed_ns = log.stat().st_ctime_ns
    while log.stat().st_ctime_ns == changed_ns:
        log.write_bytes(b"filler\n" * 9000 + b"edited\n" * 100 + b"filler\n" * 90_900)
        set_mtime(log, modified)
    assert daemon.count("--append-only", "-e", "edited", log)["total"] == {"match:edited": 100}


def test_a_rename_keeps_the_result_of_a_compressed_file(daemon, log):
    log.write_bytes(gzip.compress(b"filler\n" * 1000))
    set_mtime(log, START)
    assert bytes_for(daemon, log) == 7000
    assert bytes_for(daemon, log.rename(log.with_suffix(".1"))) == 0


def test_a_partial_line_at_the_end_does_not_cost_the_checkpoint(daemon, log):
    start(log, "container")
    append(log, f'{stamp(START)} stderr P {{"level":\n'.encode())
    bytes_for(daemon, *BY_LEVEL, log)
    append(log, f'{stamp(START)} stderr F "error"}}\n'.encode())
    assert bytes_for(daemon, *BY_LEVEL, log) < 2000


def test_a_query_that_skips_events_leaves_the_index_to_the_next(daemon, log):
    start(log, size=4 * MIB)
    reads = [bytes_for(daemon, *window(first), "--where", "level=error", log) for first in (10, 20, 30)]
    assert reads == [log.stat().st_size, log.stat().st_size, MIB // 4]


@pytest.mark.parametrize("layout", EVENTS)
def test_a_window_reads_only_its_blocks_though_the_file_is_out_of_order(daemon, log, layout):
    writer = start(log, layout, MIB)
    writer.second = START + 5000
    append(log, writer.take(1, whole=True))
    writer.second = START + 48_000
    append(log, writer.take(MIB, whole=True))
    assert bytes_for(daemon, *HOURLY, "--where", "_level=error", log) >= 2 * MIB
    assert bytes_for(daemon, *window(4990), "--by", "n", log) < 1.3 * MIB
    writer.second = START + 5000
    append(log, writer.take(MIB // 2, whole=True))
    assert bytes_for(daemon, *window(4980), log) < 1.8 * MIB


def test_a_field_that_is_only_outside_the_window_is_no_typing_error(daemon, log):
    writer = start(log)
    append(log, b'{"time": "%s", "rare": 1}\n' % stamp(writer.second).encode() + writer.take(MIB, whole=True))
    bytes_for(daemon, *HOURLY, log)
    for field in ("rare", "rxre"):
        bytes_for(daemon, *window(100), "--by", field, log)
        assert daemon.count("--append-only", *window(200), "--by", field, log)["complete"] == (
            field == "rare"
        )


def test_an_event_with_no_time_keeps_its_warning(daemon, log):
    writer = start(log)
    append(log, b'{"level": "info"}\n' + writer.take(MIB, whole=True))
    bytes_for(daemon, *HOURLY, log)
    (warning,) = daemon.count("--append-only", *window(100), log)["warnings"]
    assert "1 event has no time" in warning
