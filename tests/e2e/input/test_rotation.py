"""Log rotations in the middle of a count. tests/rotation runs the same at random moments, many times."""

import gzip
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from daemon import wait_until
from paused import paused_count
from programs import HAYRAKE, ROOT, count

LIVE = b"".join(b"hit %d\n" % number for number in range(1000))
TICK_SECONDS = 0.02  # more than a tick of the clock that stamps files


@pytest.fixture
def logs(tmp_path):
    for name in ("log/archive", "log/old"):
        (tmp_path / name).mkdir(parents=True)
    return tmp_path / "log"


def append(path, content):
    with open(path, "ab") as file:
        file.write(content)


def logrotate(live, directives):
    top = live.parents[1]
    (top / "conf").write_text(f"{live} {{\nrotate 9\n" + directives.replace(";", "\n") + "\n}\n")
    program = shutil.which("logrotate", path=os.defpath + ":/usr/sbin")
    subprocess.run([program, "-f", "-s", top / "state", top / "conf"], check=True)


@pytest.mark.parametrize("name", ["app.log", "z.log"])
@pytest.mark.parametrize(
    "directives",
    [
        "copytruncate",
        "copytruncate;dateext;compress",
        "copytruncate;olddir archive",
        "copytruncate;olddir old",
        "copytruncate;extension .log",
        "copytruncate;dateext;dateformat %Y%m%d%H%M%S",
        "create;compress;shred",
        "create",
        "create;olddir archive",
        "create;olddir old;compress",
        "nocreate;olddir old",
    ],
)
def test_a_rotation_gives_the_right_total_or_a_changed_row(logs, name, directives):
    (logs / name).write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        logrotate(logs / name, directives)
    if result["complete"]:
        assert result["total"]["match:hit"] == 1000
    else:
        assert {"changed", "unreadable"} & set(result["statuses"])


@pytest.mark.parametrize("first, last", [("app.log", "app.log.1"), ("app.log.1", "app.log")])
def test_a_rotation_between_two_named_files_is_changed(logs, first, last):
    (logs / "app.log").write_bytes(LIVE)
    (logs / "app.log.1").write_bytes(b"hit\n")
    with paused_count(logs.parent, first, *["c1"] * 40, "m.gz", *["n1"] * 70, last) as result:
        logrotate(logs / "app.log", "create")
    assert [(row["path"], row["status"]) for row in result["files"]] == [(first, "changed")]


def test_a_log_that_has_grown_back_after_it_was_copied_is_changed(logs):
    (logs / "app.log").write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        logrotate(logs / "app.log", "copytruncate;olddir old")
        (logs / "app.log").write_bytes(b"miss\n" * 5000)
    assert [(row["path"], row["status"]) for row in result["files"]] == [("./app.log", "changed")]


def test_a_log_whose_writer_leaves_a_hole_is_changed_too(logs):
    """A writer without O_APPEND goes on at its old offset, so the size never falls, and the start stays
    zeros."""
    with open(logs / "app.log", "wb", buffering=0) as writer:
        writer.seek(8192)
        writer.write(LIVE)
        (logs / "app.log.1").write_bytes(b"older\n")
        with paused_count(logs.parent, "app.log", *["c1"] * 40, "m.gz", *["n1"] * 70, "app.log.1") as result:
            logrotate(logs / "app.log", "copytruncate")
            writer.write(b"more\n")
    assert [(row["path"], row["status"]) for row in result["files"]] == [("app.log", "changed")]


def test_a_copy_that_was_finished_before_its_log_was_opened_is_changed(logs):
    (logs / "z.log").write_bytes(LIVE)
    (logs / "archive/z.log.1").write_bytes(LIVE[:1000])
    with paused_count(logs.parent) as result:
        append(logs / "archive/z.log.1", LIVE[1000:])
        os.truncate(logs / "z.log", 0)
    assert [(row["path"], row["status"]) for row in result["files"]] == [("./archive/z.log.1", "changed")]


def test_a_log_and_its_rotated_file_that_both_grow_raise_no_alarm(logs):
    """As when only some of a server's processes have reopened it."""
    live, old = logs / "z.log", logs / "archive/z.log.1"
    live.write_bytes(b"new\n")
    old.write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        append(live, b"more\n")
        wait_until(lambda: append(old, b"more\n") or old.stat().st_mtime_ns > live.stat().st_ctime_ns)
    assert (result["complete"], result["total"]["match:hit"]) == (True, 1000)


def test_a_file_that_moves_to_a_directory_already_listed_is_changed(logs):
    (logs / "old/report").write_bytes(LIVE)
    time.sleep(TICK_SECONDS)  # so that it is older than the count
    with paused_count(logs.parent) as result:
        os.rename(logs / "old/report", logs / "archive/kept")
    assert [(row["path"], row["status"]) for row in result["files"]] == [("./archive/kept", "changed")]


def test_appends_and_unrelated_new_files_raise_no_alarm(logs):
    live = ["app.log", "worker.log", "worker-1.log", "z.log"]
    for name in (*live, "z.log.1"):
        (logs / name).write_bytes(LIVE)
    with paused_count(logs.parent) as result:
        for name in live:
            append(logs / name, b"more\n")
        for name in ("b.log", "new-1", "new-2", "archive/report.1", "old/other.log"):
            (logs / name).write_bytes(b"other\n")
    assert (result["complete"], result["total"]["match:hit"]) == (True, 5000)


@pytest.mark.parametrize(
    "source, name, content",
    [
        ("app.log", "app.log.1", LIVE),
        ("app.log", "app.log20260301120000", LIVE),
        ("app.log", "app.1.log", LIVE),
        ("app.log", ".app.log.x7Gh2a", LIVE),
        ("app.log", "app.log.gz", gzip.compress(LIVE)),
        ("app.2026-03-01.log123456789.tmp", "app.2026-03-01.log.gz", gzip.compress(LIVE)),
        ("app.log", "app.log.1", random.Random(1).randbytes(8192)),
    ],
    ids=["copy", "date", "extension", "rsync", "gzip", "logback", "shred"],
)
def test_a_copy_is_changed_only_while_it_is_being_made(logs, source, name, content):
    (logs / source).write_bytes(LIVE)
    with open(logs / name, "wb", buffering=0) as copy:
        copy.write(content)
        assert count(logs)["statuses"] == {"ok": 2, "changed": 1}
    assert count(logs)["complete"]


def test_a_compressed_log_is_changed_while_its_source_waits_for_shred(logs):
    (logs / "app.log.1.gz").write_bytes(gzip.compress(LIVE))
    with open(logs / "app.log.1", "wb", buffering=0) as source:
        source.write(LIVE)
        assert count(logs)["statuses"] == {"ok": 2, "changed": 1}


def test_the_manuals_question_to_a_cluster_includes_rotated_files(tmp_path):
    manual = (ROOT / "docs/deploying.md").read_text()
    words = shlex.split(
        re.search(r"--all-addresses \\\n.*?/token (.*?)```", manual, re.DOTALL)[1].replace("\\\n", "")
    )
    line = (
        time.strftime("%Y-%m-%dT%H:%M:%S.000000000Z", time.gmtime()).encode()
        + b' stderr F {"level":"error"}\n'
    )
    container = tmp_path / "var/log/pods/shop_web-1_0c43407d/nginx"
    container.mkdir(parents=True)
    (container / "0.log").write_bytes(line)
    (container / "0.log.20260301-130000").write_bytes(line * 10)
    (container / "0.log.20260301-120000.gz").write_bytes(gzip.compress(line * 100))
    command = [HAYRAKE, "--format", "csv", *words[:-1], f"{tmp_path}{words[-1]}"]
    assert "shop,web-1,111" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_rotated_log_that_its_writer_still_holds_raises_no_alarm(logs):
    (logs / "app.log").write_bytes(b"new\n")
    with open(logs / "app.log.1", "wb", buffering=0) as old:
        old.write(LIVE)
        assert count(logs)["complete"]


def test_a_live_file_that_is_mounted_into_the_tree_raises_no_alarm(logs):
    """Its directory lists the inode of the file under the mount."""
    (logs / "z.log").touch()
    (logs.parent / "real").write_bytes(LIVE)
    if subprocess.run(
        ["mount", "--bind", logs.parent / "real", logs / "z.log"], capture_output=True
    ).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        with paused_count(logs.parent) as result:
            append(logs / "z.log", b"more\n")
            (logs / "unrelated").touch()
    finally:
        subprocess.run(["umount", logs / "z.log"], check=True)
    assert (result["complete"], result["total"]["match:hit"]) == (True, 1000)


def test_a_path_too_long_to_look_up_again_raises_no_alarm(tmp_path):
    """The name of a fresh rotated log makes the count look at every file a second time."""
    (tmp_path / "app.log.1").write_bytes(b"old\n")
    descriptor = os.open(tmp_path, os.O_RDONLY)
    for _ in range(20):
        os.mkdir("d" * 250, dir_fd=descriptor)
        parent, descriptor = descriptor, os.open("d" * 250, os.O_RDONLY, dir_fd=descriptor)
        os.close(parent)
    os.close(os.open("deep", os.O_CREAT | os.O_WRONLY, dir_fd=descriptor))
    os.close(descriptor)
    assert count(tmp_path)["statuses"] == {"ok": 2}


@pytest.fixture
def crowded(logs):
    """Long paths fill the 12 MiB of notes with a few thousand files."""
    deep = logs.joinpath(*["z" * 250] * 14)
    deep.mkdir(parents=True)
    for number in range(4000):
        (deep / str(number)).touch()
    (logs / "~last").mkdir()
    (logs / "y.log").write_bytes(LIVE)


@pytest.mark.usefixtures("crowded")
def test_among_too_many_files_to_check_a_change_just_before_the_count_raises_no_alarm(logs):
    for number in range(4):
        (logs / f"~last/new{number}").touch()
        assert count("--total", logs)["complete"]


@pytest.mark.usefixtures("crowded")
def test_among_too_many_files_to_check_an_append_raises_no_alarm_but_a_new_name_does(logs):
    def count_during(change):
        with ThreadPoolExecutor() as pool:
            result = pool.submit(count, "--total", logs)
            while not wait([result], 0.001).done:
                change()
        return result.result()

    live = logs / "~last/live"
    live.touch()
    time.sleep(TICK_SECONDS)
    assert count_during(lambda: append(live, b"more\n"))["complete"]
    wait_until(
        lambda: "changed"
        in count_during(lambda: tempfile.NamedTemporaryFile(dir=live.parent).close())["statuses"]
    )


@pytest.mark.usefixtures("crowded")
@pytest.mark.parametrize("options", [[], ["--lenient"]])
def test_a_change_among_too_many_files_to_check_is_a_doubt(logs, options):
    (logs / "~last/y.log.1").write_bytes(b"older\n")
    with paused_count(logs.parent, *options, ".") as result:
        time.sleep(TICK_SECONDS)
        append(logs / "y.log", b"more\n")
    [said] = result["warnings"] if options else [row["detail"] for row in result["files"]]
    assert "too many to check" in said and result["total"]["match:hit"] == 1000
    assert (result["complete"], "changed" in result["statuses"]) == (bool(options), not options)
    at_rest = count("--total", *options, logs)
    assert at_rest["complete"] and "warnings" not in at_rest
