"""A standing query counts each text once, whatever moves its files, or a metric says that it may not have.

Each scene has a directory and a query of its own, and they all play at once before one daemon."""

import copy
import gzip
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import moves
from daemon import wait_until
from growing import append
from programs import output_of
from standing import Standing, age, compress

LINES = 3000
SCENES = {}


def lines(count, start=0):
    return b"".join(b'{"n":%d,"level":"info"}\n' % n for n in range(start, start + count))


TEXT, MORE = lines(LINES), lines(100, LINES)


def scene(added, *doubts):
    """It adds that many lines to a log that holds TEXT, and the metrics must give the `doubts`."""

    def register(play, name=None):
        SCENES[name or play.__name__] = (play, LINES + added, set(doubts))
        return play

    return register


@scene(100)
def rsync_seen_half_written(log, pause):
    moves.imitate_rsync(log, TEXT + MORE, pause)


for options in ("", "--inplace", "--append", "--backup", "--delay-updates"):
    scene(100)(lambda log, _, o=options: moves.rsync(log, TEXT + MORE, *o.split()), f"rsync{options}")


def edit_and_grow(*words):
    def play(log, _pause):
        moves.sed(log, *words)
        append(log, MORE)

    return play


for name, script in {
    "first": "1d",
    "middle": "1500d",
    "last": "$d",
    "last_but_one": f"{LINES - 1}d",
    "most": "1,2000d",
    "every_third": "0~3d",
    "change_first": "1s/info/warning/",
    "change_middle": "1500s/info/warning/",
    "insert": "1i{}",
}.items():
    scene(100, "edited")(edit_and_grow(script), f"sed_{name}")
scene(100, "edited")(edit_and_grow("5d", "-i.bak"), "sed_with_backup")
# Nothing tells a changed last line from a new one.
scene(101, "edited")(edit_and_grow("$s/info/warning/"), "sed_change_last")
scene(LINES + 100, "repeat")(edit_and_grow("s/info/warning/"), "sed_change_all")


@scene(0, "edited")
def sed_the_last_hundred(log, _pause):
    moves.sed(log, f"{LINES - 99},$d")


@scene(100, "edited")
def sed_and_rotate(log, _pause):
    edit_and_grow("7d")(log, None)
    log.rename(f"{log}.1")


@scene(100, "edited", "truncated")
def editor_in_place(log, pause):
    swap = log.with_name(".app.log.swp")
    swap.write_bytes(b"b0VIM\0" + MORE)
    pause()
    log.write_bytes(lines(LINES - 1, 1) + MORE)
    swap.unlink()


@scene(100, "edited")
def editor_with_backup(log, pause):
    backup = log.rename(f"{log}~")
    log.write_bytes(lines(LINES - 1, 1) + MORE)
    pause()
    backup.unlink()


def copy_and_grow(name):
    def play(log, pause):
        shutil.copy(log, log.with_name(name))
        pause()
        append(log, MORE)

    return play


for name in ("app.log20260301120000", "app.log09", "app.log-1772366400", "app.log.bak", "app.1.log"):
    scene(100)(copy_and_grow(name), f"copy_{name}")
scene(100, "copy")(copy_and_grow("backup.txt"), "copy_backup.txt")


@scene(100, "copy")
def copy_twice(log, pause):
    copy_and_grow("backup.txt")(log, pause)
    shutil.copy(log, log.with_name("backup.txt"))


@scene(100)
def slow_copy(log, pause):
    moves.write_slowly(f"{log}.part", TEXT, pause)
    append(log, MORE)


@scene(100)
def logback(log, pause):
    append(log, MORE)
    moves.compress_as_logback(log, "2026-03-01", pause)


@scene(100)
def shred_seen_at_each_step(log, pause):
    old = log.rename(f"{log}.1")
    append(log, MORE)
    pause()
    moves.imitate_shred(old, pause)


@scene(100)
def shred_after_compression(log, pause):
    append(log, MORE)
    old = log.rename(f"{log}.1")
    log.with_name("app.log.1.gz").write_bytes(gzip.compress(TEXT + MORE))
    moves.imitate_shred(old, pause)


@scene(100)
def logrotate_with_shred(log, pause):
    for text in (MORE, b""):
        moves.logrotate(log, "rotate 2;create;compress;shred")
        pause()
        append(log, text)


@scene(LINES + 100, "repeat")
def another_log_starts_with_the_same_lines(log, _pause):
    append(log.with_name("other.log"), TEXT + MORE)


@scene(200, "repeat")
def two_logs_get_the_same_lines(log, _pause):
    append(log.with_name("web-1.log"), MORE)
    append(log.with_name("web-2.log"), MORE)


@scene(LINES, "repeat")
def the_next_log_has_the_same_lines(log, _pause):
    compress(log.rename(f"{log}.1"))
    append(log, TEXT)


@scene(LINES)
def shred_before_the_next_log_has_lines(log, pause):
    old = log.rename(f"{log}.1")
    log.with_name("app.log.1.gz").write_bytes(gzip.compress(TEXT))
    moves.imitate_shred(old, pause)
    append(log, lines(LINES, LINES))


@scene(0, "copy")
def moved_to_another_file_system(log, _pause):
    (log.parent / "disk").mkdir()
    shutil.copy(log, log.parent / "disk")
    log.unlink()


@scene(101, "truncated")
def the_next_text_starts_with_a_row_of_dots(log, _pause):
    log.write_bytes(b"." * 2000 + b"\n" + MORE)


@scene(300, "repeat")
def an_unseen_log_is_copied_and_then_replaced(log, _pause):
    """Its copy is the older file, as a rotated one is when the next log starts with the same lines."""
    append(log.with_name("web.log20260301"), MORE)
    made = time.time()
    wait_until(lambda: time.time() > made + 0.02, "the clock of births to tick")
    append(log.with_name("web.log"), lines(200, LINES))


def doubts_of(scrape, query):
    return {
        labels.get("cause", "repeat")
        for name, labels, value in scrape.samples
        if name.startswith("possible_") and labels["query"] == query and value > 0
    }


class Stage:
    def __init__(self, top):
        self.root, self.state = top / "logs", ("--state", top / "state")
        self.queries = "".join(f"{name}: --lines {name}\n" for name in SCENES)
        for name in SCENES:
            (self.root / name).mkdir(parents=True)
            append(self.root / name / "app.log", TEXT)

    def play(self, pause):
        with ThreadPoolExecutor(len(SCENES)) as pool:
            plays = [
                pool.submit(play, self.root / name / "app.log", pause)
                for name, (play, _, _) in SCENES.items()
            ]
        for play in plays:
            play.result()


def check(daemon, exactly):
    """Slow as a machine may be, no scene has a wrong counter. But it may see more causes for doubt."""
    scrape = daemon.caught_up()
    print(daemon.log)
    assert scrape.by("query") == {name: total for name, (_, total, _) in SCENES.items()}
    found = {name: doubts_of(scrape, name) for name in SCENES}
    assert {name for name, (_, _, doubts) in SCENES.items() if not doubts <= found[name]} == set()
    assert {name: found[name] for name in exactly if found[name] != SCENES[name][2]} == {}


def test_while_the_daemon_watches(tmp_path):
    stage = Stage(tmp_path)
    with Standing(stage.root, stage.queries) as daemon:
        daemon.caught_up()
        stage.play(lambda: copy.copy(daemon).caught_up(may_be_pending=True))
        check(
            daemon,
            [name for name in SCENES if name.startswith(("rsync_", "copy_app", "logback", "shred_seen"))],
        )


def test_while_the_daemon_is_down(tmp_path):
    stage = Stage(tmp_path)
    with Standing(stage.root, stage.queries, *stage.state) as first:
        first.caught_up()
    stage.play(lambda: None)
    with Standing(stage.root, stage.queries, *stage.state, after=first) as second:
        check(second, [name for name in SCENES if name.startswith(("rsync", "copy_", "logback", "sed_"))])
    with Standing(stage.root, stage.queries, *stage.state, after=second) as third:
        check(third, [])


@pytest.mark.parametrize(
    "files, total, doubts",
    [
        ({"app.log": TEXT, ".app.log.x7Gh2a": TEXT + MORE[:50]}, LINES, [set()]),
        ({"app.2026-03-01.log123.tmp": TEXT, "app.2026-03-01.log.gz": gzip.compress(TEXT)}, LINES, [set()]),
        ({"app.log": TEXT + MORE, "app.log20260301120000": TEXT}, LINES + 100, [{"copy"}, set()]),
        ({"web-1.log": TEXT, "web-2.log": TEXT}, 2 * LINES, [{"repeat"}]),
        ({"a.csv": b"id,level\n1,a\n", "b.csv": b"id,level\n1,a\n"}, 4, [set()]),
    ],
    ids=["rsync", "logback", "dated copy", "two logs", "two tiny logs"],
)
def test_in_the_first_count(tmp_path, files, total, doubts):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        age(tmp_path / name)
    with Standing(tmp_path, "app: --lines .") as daemon:
        scrape = daemon.caught_up()
    assert scrape.sum() == total and doubts_of(scrape, "app") in doubts


def test_the_first_count_takes_a_later_file_for_a_copy(tmp_path):
    append(tmp_path / "app.log", TEXT)
    made = time.time()
    wait_until(lambda: time.time() > made + 1.1, "a second to pass")
    age(shutil.copy(tmp_path / "app.log", tmp_path / "backup.txt"))
    append(tmp_path / "app.log", MORE)
    with Standing(tmp_path, "app: --lines .") as daemon:
        scrape = daemon.caught_up()
    assert (scrape.sum(), doubts_of(scrape, "app")) == (LINES + 100, {"copy"})


def test_the_first_count_passes_over_a_file_that_is_being_shredded(tmp_path):
    append(tmp_path / "app.log", TEXT)
    append(tmp_path / "app.log.1", os.urandom(100_000))
    with Standing(tmp_path, "app: --lines .") as daemon:
        assert daemon.caught_up(may_be_pending=True).sum() == LINES
        (tmp_path / "app.log.1").unlink()
        assert daemon.caught_up(may_be_pending=True).sum() == LINES


def test_a_copy_that_gets_lines_of_its_own_is_a_log(tmp_path):
    append(tmp_path / "kern.log", TEXT)
    with Standing(tmp_path, "app: --lines .") as daemon:
        daemon.caught_up()
        append(tmp_path / "syslog", TEXT)
        assert daemon.wait_for(1, "possible_losses_total", cause="copy").sum() == LINES
        append(tmp_path / "syslog", MORE)
        assert daemon.caught_up().sum() == 2 * LINES + 100


@pytest.mark.parametrize("size", [32760, 32768], ids=["within a line", "after a block"])
def test_a_copy_over_the_log_may_stall(tmp_path, size):
    log = tmp_path / "app.log"
    append(log, TEXT)
    with Standing(tmp_path, "app: --lines .") as daemon:
        daemon.caught_up()
        log.write_bytes(TEXT[:size])
        assert daemon.caught_up().sum() == LINES
        append(log, TEXT[size:] + MORE)
        assert daemon.caught_up().sum() == LINES + 100


def test_a_file_that_was_counted_before_it_replaced_a_log_is_a_possible_repeat(tmp_path):
    append(tmp_path / "app.log", TEXT)
    with Standing(tmp_path, "app: --lines .") as daemon:
        daemon.caught_up()
        append(tmp_path / "trimmed", lines(1000, 2000))
        assert daemon.caught_up().sum("possible_repeats_total") == 0
        (tmp_path / "trimmed").rename(tmp_path / "app.log")
        assert daemon.wait_for(1, "possible_repeats_total").sum() == LINES + 1000


def failures(count, start):
    trace = b"java.io.IOException: refused\n" + b"".join(b"\tat a.B.c(B.java:%d)\n" % n for n in range(12))
    return b"".join(b"ERROR request %d failed\n%b" % (n, trace) for n in range(start, start + count))


@pytest.mark.parametrize(
    "move, doubts",
    [
        (lambda log: log.rename(f"{log}.1"), set()),
        (lambda log: log.unlink(), {"repeat", "vanished"}),
        (lambda log: moves.sed(log, "1,14d"), {"edited"}),
    ],
    ids=["rotated", "deleted", "edited"],
)
def test_the_same_stack_trace_makes_no_log_an_edit_of_another(tmp_path, move, doubts):
    log, state = tmp_path / "logs" / "app.log", ("--state", tmp_path / "state")
    log.parent.mkdir()
    append(log, failures(100, 1000))
    with Standing(log.parent, "app: --lines .", *state) as first:
        first.caught_up()
    move(log)
    append(log, failures(100, 2000))
    age(log)
    with Standing(log.parent, "app: --lines .", *state, after=first) as second:
        scrape = second.caught_up()
    assert scrape.sum() == 14 * 200 and doubts_of(scrape, "app") <= doubts


def test_a_file_made_after_a_log_has_gone_is_no_copy_of_it(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
    append(tmp_path / "monday/job.log", TEXT)
    if output_of("stat", "--format=%W", tmp_path).strip() == b"0":
        pytest.skip("the file system does not record when a file was made")
    with Standing(tmp_path, "app: --lines .") as daemon:
        daemon.caught_up()
        (tmp_path / "monday/job.log").unlink()
        daemon.caught_up()
        gone = time.time()
        wait_until(lambda: time.time() > gone + 1.1, "a second to pass")
        append(tmp_path / "tuesday/job.log", TEXT)
        age(tmp_path / "tuesday/job.log")
        scrape = daemon.caught_up()
    assert (scrape.sum(), doubts_of(scrape, "app")) == (2 * LINES, {"repeat"})


@pytest.mark.parametrize("is_held_open", [False, True])
def test_a_pod_may_start_as_one_that_has_gone(tmp_path, is_held_open):
    root, state = tmp_path / "logs", ("--state", tmp_path / "state")
    for pod in ("old", "new"):
        (root / pod).mkdir(parents=True)
    append(root / "old/0.log", TEXT)
    with Standing(root, "app: --lines .", *state) as first:
        first.caught_up()
        if not is_held_open:
            first.stop()
        shutil.rmtree(root / "old")
        append(root / "new/0.log", lines(1000))
        age(root / "new/0.log")
        if is_held_open:
            first.caught_up()
    with Standing(root, "app: --lines .", *state, after=first) as second:
        second.caught_up()
        append(root / "new/0.log", MORE)
        assert second.caught_up().sum() == LINES + 1100


def test_a_second_rotated_file_with_the_text_of_a_log_is_a_possible_loss(tmp_path):
    log, state = tmp_path / "logs" / "job.log", ("--state", tmp_path / "state")
    log.parent.mkdir()
    append(log, TEXT)
    with Standing(log.parent, "app: --lines .", *state) as first:
        first.caught_up()
    compress(log.rename(f"{log}.2"))
    append(log, TEXT)
    compress(log.rename(f"{log}.1"))
    with Standing(log.parent, "app: --lines .", *state, after=first) as second:
        scrape = second.caught_up()
    assert (scrape.sum(), doubts_of(scrape, "app")) == (LINES, {"copy"})


def test_a_log_is_emptied_refilled_and_updated_between_two_checks(tmp_path):
    log = tmp_path / "logs" / "app.log"
    log.parent.mkdir()
    append(log, TEXT)
    with Standing(log.parent, "app: --lines .") as daemon:
        daemon.caught_up()
        os.kill(daemon.pid, signal.SIGSTOP)
        try:
            moves.logrotate(log, "rotate 2;copytruncate;compress")
            append(log, MORE)
            moves.rsync(log, lines(200, LINES))
        finally:
            os.kill(daemon.pid, signal.SIGCONT)
        assert daemon.caught_up().sum() == LINES + 200


def test_a_log_that_is_written_anew_with_the_same_text_is_a_possible_loss(tmp_path):
    log = tmp_path / "job.log"
    append(log, TEXT)
    age(log)
    with Standing(tmp_path, "app: --lines .") as daemon:
        daemon.caught_up()
        with open(log, "r+b") as file:
            file.write(TEXT)
        assert daemon.wait_for(1, "possible_losses_total", cause="truncated").sum() == LINES


def rotation_seconds(directory, count):
    """The daemon's CPU time for rotating that many logs of equal text, the better of two rotations."""
    directory.mkdir()
    logs, text = [directory / f"svc-{number}.log" for number in range(count)], lines(60)
    for log in logs:
        append(log, text)
    age(*logs)
    state, daemon, costs = ("--state", directory.with_suffix(".state")), None, []
    for generation in range(1, 4):
        with Standing(directory, "app: --lines .", *state, after=daemon) as daemon:
            wait_until(lambda: daemon.scrape().sum() >= 60 * count * generation, "the count")
            assert daemon.latest.sum() == 60 * count * generation
            costs.append(daemon.cpu_seconds())
        for log in logs:
            compress(log.rename(f"{log}.{generation}"))
            append(log, text)
        age(*logs)
    return min(costs[1:])


@pytest.mark.release_only
def test_rotating_many_files_of_equal_text_takes_linear_time(tmp_path):
    few, many = (rotation_seconds(tmp_path / str(count), count) for count in (100, 1000))
    assert many < 25 * few
