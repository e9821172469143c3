"""--tail and --show all through one daemon and through a fleet."""

import contextlib
import json
from pathlib import Path

import pytest

from daemon import Daemon, wait_until
from programs import run
from standing import compress
from tailing import Tail, endless_log, json_lines, text_lines, wait_until_held, write

TRACE = ["java.lang.IllegalStateException: closed", "\tat a.B.c(B.java:1)"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app.log"


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path, "--threads", 2, listen=["tcp"]) as daemon:
        yield daemon


class Fleet:
    """Each daemon has an app.log with every third event."""

    def __init__(self, top, stack):
        self.logs = [top / name / "app.log" for name in "abc"]
        for number, log in enumerate(self.logs):
            log.parent.mkdir()
            write(log, json_lines(range(number, 30, 3)))
        self.daemons = [stack.enter_context(Daemon(log.parent, "--threads", 1)) for log in self.logs]
        self.words = [word for daemon in self.daemons for word in ("--server", daemon.address)] + ["app.log"]


@pytest.fixture
def fleet(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Fleet(tmp_path, stack)


def kill(daemon):
    daemon.process.kill()
    daemon.process.wait()
    daemon.stop = lambda: None


def test_a_daemon_gives_the_last_events_and_then_the_new_ones_across_a_rotation(daemon, log):
    old = write(log, text_lines(range(30)))
    with Tail("--server", daemon.address, "--last", 2, "--where", "_level=error", log.name) as tail:
        tail.expect(old[27::2])
        new = write(log, text_lines([30, 31]) + TRACE)[1:]
        compress(log.rename(f"{log}.1"))
        new += write(log, text_lines([33, 35]))
        tail.expect(new[:-1])
        assert tail.interrupt() == (0, new[-1:])


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--format", "jsonl"],
        ["--format", "csv"],
        ["--columns", "n,msg"],
        ["--columns", "n,nope", "--format", "csv", "--lenient"],
    ],
    ids=" ".join,
)
def test_events_look_as_they_do_in_a_local_run(daemon, log, options):
    write(log, json_lines(range(20)))
    write(log.with_name("b.log"), text_lines([20]) + TRACE + text_lines([21]))
    compress(log.with_name("b.log"))
    words = [*options, "app.log", "b.log.gz"]
    local = run("--show", "all", *words, cwd=log.parent)
    remote = run("--show", "all", "--server", daemon.address, *words)
    assert local.stdout and (remote.returncode, remote.stdout, remote.stderr) == (
        local.returncode,
        local.stdout,
        local.stderr,
    )
    with Tail(*words, cwd=log.parent) as here, Tail("--server", daemon.address, *words) as there:
        assert there.take(10) == here.take(10)
        assert there.interrupt() == here.interrupt()


def test_show_all_gives_the_json_of_a_local_run(daemon, log):
    write(log, text_lines([0]) + TRACE + text_lines([1]))
    words = ["--show", "all", "--format", "json", log.name]
    local, remote = run(*words, cwd=log.parent), run("--server", daemon.address, *words)
    assert len(json.loads(local.stdout)["examples"]) == 2
    assert json.loads(remote.stdout) == json.loads(local.stdout)


def test_show_all_waits_for_a_slow_reader_and_ends_for_one_that_has_gone(daemon, log):
    lines = write(log, json_lines(range(10_000), padding=3000))
    with Tail("--server", daemon.address, log.name, option="--show=all") as slow:
        slow.wait_for_output()
        with Tail("--server", daemon.address, log.name, option="--show=all") as leaving:
            leaving.expect(lines[:5000])
            leaving.output.close()
            assert (leaving.wait()[0], leaving.errors) == (2, "")
        wait_until(lambda: daemon.info()["queue_depth"] == 1, "only the slow reader's count to be left")
        slow.expect(lines)
        assert slow.wait() == (0, [])


def test_a_slow_reader_of_a_tail_loses_nothing_through_rotations(daemon, log):
    lines = write(log, json_lines([0]))
    with Tail("--server", daemon.address, log.name) as tail:
        tail.wait_for_output()
        for first in range(1, 4000, 1000):
            lines += write(log, json_lines(range(first, first + 1000), padding=5000))
            wait_until_held(daemon.pid, log)
            log.rename(f"{log}.{first}")
            log.touch()
            Path(f"{log}.{first}").unlink()
        assert sorted(tail.take(len(lines))) == lines
        assert tail.interrupt() == (0, [])


def test_a_tail_is_incomplete_if_its_daemon_stops(daemon, log):
    old = write(log, json_lines([0]))
    with Tail("--server", daemon.address, log.name) as tail:
        tail.expect(old)
        daemon.stop()
        assert tail.wait() == (1, []) and "shutting down" in tail.errors


def test_a_tail_fails_if_its_only_daemon_dies(daemon, log):
    old = write(log, json_lines([0]))
    with Tail("--server", daemon.address, log.name) as tail:
        tail.expect(old)
        kill(daemon)
        assert tail.wait() == (2, []) and daemon.address in tail.errors


def test_a_fleet_gives_the_last_events_of_all_in_order_of_time(fleet):
    with Tail("--last", 5, "--format", "jsonl", *fleet.words) as tail:
        shown = [tail.take_object() for _ in range(5)]
        assert [event["text"] for event in shown] == json_lines(range(25, 30))
        assert [event["server"] for event in shown] == [fleet.daemons[n % 3].address for n in range(25, 30)]
        for number, log in enumerate(fleet.logs):
            assert write(log, json_lines([number])) == [tail.take_object()["text"]]
        tail.finish()


def test_a_fleet_goes_on_without_members_that_die_or_stop(fleet):
    with Tail(*fleet.words) as tail:
        tail.expect(json_lines(range(20, 30)))
        kill(fleet.daemons[0])
        tail.wait_for_error(fleet.daemons[0].address)
        fleet.daemons[1].stop()
        tail.wait_for_error(fleet.daemons[1].address)
        tail.expect(write(fleet.logs[2], json_lines([30])))
        assert tail.interrupt() == (1, [])


def test_the_tails_of_a_fleet_end_when_the_reader_goes_away(fleet):
    with Tail(*fleet.words) as tail:
        tail.take(10)
        tail.output.close()
        assert (*tail.wait(), tail.errors) == (2, [], "")
    wait_until(lambda: not any(daemon.info()["queue_depth"] for daemon in fleet.daemons))


def test_a_timeout_is_an_ordinary_end_for_a_fleet(fleet):
    runs = (run("--tail", "--timeout", seconds, *fleet.words) for seconds in (0.2, 2, 20))
    done = next(done for done in runs if done.returncode == 0)
    assert (done.stdout.decode().splitlines(), done.stderr) == (json_lines(range(20, 30)), b"")


def test_show_all_goes_through_a_fleet_in_the_order_of_its_daemons(fleet):
    done = run("--show", "all", *fleet.words)
    assert done.returncode == 0
    assert done.stdout.decode().splitlines() == json_lines(sorted(range(30), key=lambda n: n % 3))


def test_daemons_that_take_turns_share_the_timeout(log, fleet):
    endless_log(log)
    with Daemon(log.parent, "--threads", 1) as busy:
        done = run("--show", "all", "-e", "event", "--timeout", 0.2, "--server", busy.address, *fleet.words)
    assert done.returncode == 1
    fleet.daemons[0].wait_for_log(r"--timeout=0\.001\b")
