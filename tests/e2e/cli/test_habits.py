"""What users of grep and wc type, and slips that would give a plausible zero."""

import os
import signal
import subprocess
import threading

import pytest

from daemon import Daemon, wait_until
from programs import HAYRAKE, TIMEOUT_SECONDS, count, run, totals


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "a.log").write_text("hit\nmiss\nother\n")
    return tmp_path


def test_flags_that_ask_for_what_is_always_done_are_accepted(tree):
    result = count("-rcEPaz", "-e", "hit|miss", tree)
    assert (totals(result), result["query"]) == ([2], [])
    assert run("-h").stdout == run("--help").stdout
    assert run("-V").stdout == run("--version").stdout


@pytest.mark.parametrize(
    "words, advice",
    [
        ("-c", "--bytes"),
        ("-w", "--words"),
        ("-m", "--bytes"),
        ("-R", "--follow"),
        ("-n -e x", "--show"),
        ("--only-matching", "-o "),
        ("--glob=x", "--include"),
        ("--totl", "--total?"),
        ("--ignorecase", "--ignore-case?"),
        ("--hist", "--histogram?"),
        ("-total", "--total?"),
        ("--json", "--format"),
        ("--where status==500", "the operators are"),
        ("--where status", "in quotes"),
    ],
)
def test_a_word_from_another_tool_gets_the_name_that_was_meant(tree, words, advice):
    done = run(*words.split(), tree)
    assert (done.returncode, done.stdout) == (2, b"")
    assert advice in done.stderr.decode()


def test_a_pattern_without_its_option_is_pointed_out(tree):
    (warning,) = count("hit", "a.log", cwd=tree)["warnings"]
    assert "'hit'" in warning and "put -e" in warning
    for words in (["a.log", "gone"], ["-e", "x", "gone", "a.log"]):
        assert not count(*words, cwd=tree).get("warnings")


@pytest.mark.parametrize(
    "option, glob", [("--include", "*.{log,gz}"), ("--include", "*.txt"), ("--exclude", "*")]
)
def test_filters_that_leave_no_file_get_a_warning(tree, option, glob):
    result = count(option, glob, tree)
    assert result["complete"] and f"after {option}" in result["warnings"][0]
    with Daemon(tree) as daemon:
        assert daemon.count(option, glob, ".")["warnings"] == result["warnings"]
    assert not count("--include", "*.log", "--exclude", "*.gz", tree).get("warnings")


def test_a_fifo_that_is_named_twice_is_read_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    os.symlink("pipe", tmp_path / "link")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[b"a whole line\n" * 300_000])
    writer.start()
    result = count("-j2", "-xe", "a whole line", "pipe", "pipe", "link", cwd=tmp_path)
    writer.join()
    assert [row["counts"]["match:a whole line"] for row in result["files"]] == [300_000, 0, 0]


def test_a_timeout_ends_an_endless_list_of_paths():
    assert count("--timeout", "0.1", "--files0-from", "/dev/zero")["statuses"] == {"cancelled": 1}


def test_a_signal_ends_an_endless_list_of_paths():
    with subprocess.Popen([HAYRAKE, "--files0-from", "/dev/zero"], stdout=subprocess.DEVNULL) as process:
        links = f"/proc/{process.pid}/fd"
        wait_until(
            lambda: any(os.path.realpath(f"{links}/{name}") == "/dev/zero" for name in os.listdir(links)),
            "the list to be opened",
        )
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT_SECONDS) == 1


@pytest.mark.parametrize("words", [["-f"], ["--server", "unix:none", "--files0-from"]])
def test_a_timeout_ends_the_wait_for_a_list_that_never_comes(tmp_path, words):
    os.mkfifo(tmp_path / "silent")
    done = run(*words, "silent", "--timeout", "0.1", cwd=tmp_path)
    assert done.returncode == 2 and b"--timeout" in done.stderr
