"""The daemon opens nothing outside its roots, and everything inside them."""

import bz2
import errno
import gzip
import lzma
import os
import socket
import tarfile
from pathlib import Path

import pytest

from confinement import landlock_abi, traced
from daemon import Daemon, public_directory
from packing import tar, tool, zip_of

TEXT = "één ERROR\ntwee\ndrie ERROR\n"


@pytest.fixture(scope="module")
def top():
    with public_directory() as top:
        for name in ("root/sub", "second", "root-beside", "outside/directory"):
            (top / name).mkdir(parents=True)
        (top / "root/sub/a.log").write_text("1\n")
        (top / "second/b.log").write_text("1\n2\n")
        (top / "outside/secret").write_text("x\n" * 100)
        (top / "root-beside/secret").write_text("x\n" * 100)
        (top / "root/relative").symlink_to("sub/a.log")
        (top / "root/absolute").symlink_to(top / "root/sub/a.log")
        (top / "root/across").symlink_to(top / "second/b.log")
        (top / "root/out").symlink_to("../outside")
        (top / "root/out-absolute").symlink_to(top / "outside")
        (top / "root/loop").symlink_to("loop")
        os.mkfifo(top / "root/fifo")
        yield top


@pytest.fixture(scope="module")
def daemon(top):
    with Daemon(top / "root", "--root", top / "second", unprivileged=True) as daemon:
        yield daemon


def only_row(daemon, path):
    [row] = daemon.count(path)["files"]
    return row


def test_paths_and_links_that_stay_inside_are_counted(daemon, top):
    for path in ("sub/a.log", "./sub/../sub//a.log", top / "root/sub/a.log", "relative", "absolute"):
        assert only_row(daemon, path)["counts"] == {"lines": 1}, path
    for path in (top / "second/b.log", "across"):
        assert only_row(daemon, path)["counts"] == {"lines": 2}, path


def test_every_way_out_fails_alike_whatever_is_there(daemon, top):
    ways = ["../outside", "sub/../../outside", "out", "out-absolute", top / "outside", top / "root-beside"]
    ends = ["secret", "missing", "directory", "secret/below", "directory/../../root/sub/a.log"]
    paths = [f"{way}/{end}" for way in ways for end in ends] + ["..", str(top)]
    result = daemon.count(*paths)
    assert [row["path"] for row in result["files"]] == paths and result["total"] == {"lines": 0}
    assert {(row["status"], row["detail"]) for row in result["files"]} == {
        ("unreadable", "outside the daemon's roots")
    }


def test_a_walk_that_follows_links_stays_inside(daemon):
    result = daemon.count("--follow", ".")
    assert result["total"] == {"lines": 3} and not result["complete"]
    assert not any("secret" in row["path"] for row in result["files"])


def test_a_fifo_or_a_loop_blocks_nothing(daemon):
    assert only_row(daemon, "fifo")["status"] == "unreadable"
    assert only_row(daemon, "loop")["detail"] == os.strerror(errno.ELOOP)
    assert {"path": "./fifo", "status": "skipped"} in [
        {"path": row["path"], "status": row["status"]} for row in daemon.count(".")["files"]
    ]


def test_a_socket_is_no_file(daemon, top):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(top / "second/socket"))
        assert only_row(daemon, top / "second/socket")["status"] == "unreadable"


def test_access_is_checked_on_every_request(daemon, top):
    path = top / "second/private.log"
    path.write_text("1\n")
    assert only_row(daemon, path)["status"] == "ok"
    path.chmod(0)
    assert only_row(daemon, path)["detail"] == os.strerror(errno.EACCES)


def encodings():
    data = TEXT.encode()
    return {
        "a.gz": gzip.compress(data),
        "a.bz2": bz2.compress(data),
        "a.xz": lzma.compress(data),
        "a.lzma": lzma.compress(data, lzma.FORMAT_ALONE),
        "a.zst": tool("zstd", "-c")(data),
        "a.lz4": tool("lz4", "-c")(data),
        "a.tgz": gzip.compress(tar({"é.log": data}, tarfile.PAX_FORMAT)),
        "a.zip": zip_of({"é.log": data}),
        "little.txt": ("\ufeff" + TEXT).encode("utf-16-le"),
        "big.txt": ("\ufeff" + TEXT).encode("utf-16-be"),
    }


def test_every_format_and_matcher_works_once_confined(daemon, top):
    folder = top / "second/formats"
    folder.mkdir()
    files = encodings()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    rows = daemon.count("--lines", "-i", "-e", "ÉÉN", "-e", r"[a-z]+ err\w+", "-e", r"(e)\1", folder)["files"]
    assert {Path(row["path"]).name: (row["status"], list(row["counts"].values())) for row in rows} == {
        name: ("ok", [3, 1, 2, 1]) for name in files
    }
    assert [row["member"] for row in rows if "member" in row] == ["é.log", "é.log"]


@pytest.mark.skipif(not landlock_abi(), reason="this kernel has no Landlock")
@pytest.mark.release_only
def test_landlock_comes_before_every_thread_and_ring(top, tmp_path):
    calls = "trace=landlock_restrict_self,clone,clone3,io_uring_setup"
    with Daemon(top / "root", **traced(tmp_path, "-e", calls)) as daemon:
        info = daemon.info()
        assert (info["landlock"], info["landlock_abi"]) == ("on", landlock_abi())
    first, *later = (tmp_path / "trace").read_text().splitlines()
    assert "landlock_restrict_self" in first and first.endswith("= 0")
    assert any("clone" in line for line in later)


@pytest.mark.skipif(not landlock_abi(), reason="this kernel has no Landlock")
def test_landlock_holds_when_the_daemons_own_check_fails(top, tmp_path):
    """Each openat2 is made to lose its flags, the one that keeps it beneath the root among them."""
    options = ["-e", "trace=openat2", "-e", "inject=openat2:poke_enter=@arg3=" + "00" * 24]
    with Daemon(top / "root", **traced(tmp_path, *options)) as daemon:
        assert only_row(daemon, "sub/a.log")["status"] == "ok"
        assert only_row(daemon, "../outside/secret")["detail"] == os.strerror(errno.EACCES)


def test_without_landlock_it_says_so_and_still_stays_inside(top, tmp_path):
    options = ["-e", "trace=landlock_create_ruleset", "-e", "inject=landlock_create_ruleset:error=ENOSYS"]
    with Daemon(top / "root", **traced(tmp_path, *options)) as daemon:
        assert daemon.info()["landlock"] == "unavailable"
        assert daemon.log.count("Landlock is unavailable") == 1
        assert only_row(daemon, "out/secret")["detail"] == "outside the daemon's roots"
