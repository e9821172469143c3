"""Which files a walk counts, and in what order."""

import gzip
import os
import random
import socket
import subprocess

import pytest

from programs import MIB, count, peak_resident_bytes, totals


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"line\n")


def rows(folder, *args, **options):
    return [(row["path"], row["status"]) for row in count(*args, cwd=folder, **options)["files"]]


def paths(folder, *args, **options):
    return [path for path, _ in rows(folder, *args, **options)]


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_rows_follow_the_arguments_and_byte_order(tmp_path, threads):
    choose = random.Random(threads)
    names = {tuple(choose.choice(["a", "B", "a.b", "é", "_"]) for _ in range(3)) for _ in range(300)}
    for name in names:
        make(tmp_path, "d/" + "/".join(name))
    ordered = ["d/" + "/".join(name) for name in sorted(names, key=lambda parts: [p.encode() for p in parts])]
    (tmp_path / ordered[0]).write_bytes(b"slow\n" * MIB)
    make(tmp_path, "z", "a")
    assert paths(tmp_path, "-j", threads, "z", "d/", "a", "z") == ["z", *ordered, "a", "z"]


def test_filters_go_by_base_name_and_spare_named_paths(tmp_path):
    make(tmp_path, "d/a.log", "d/.b.log", "d/c.txt", "d/old.log", "d/sub.txt/e.log", "d/tmp/f.log", "g.txt")
    filters = ["--include", "*.log", "--exclude", "old*", "--exclude-dir", "tmp"]
    assert paths(tmp_path, *filters, "d") == ["d/.b.log", "d/a.log", "d/sub.txt/e.log"]
    assert paths(tmp_path, *filters, "g.txt", "d/old.log", "d/tmp") == ["g.txt", "d/old.log", "d/tmp/f.log"]


def test_special_files_and_links_in_a_walk_are_skipped(tmp_path, monkeypatch):
    make(tmp_path, "file")
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to("file")
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    result = count(tmp_path)
    assert (result["statuses"], totals(result), result["complete"]) == ({"ok": 1, "skipped": 3}, [1], True)
    assert rows(tmp_path, "link") == [("link", "ok")]


def test_a_directory_of_links_alone_is_not_complete_without_follow(tmp_path):
    make(tmp_path, "real/a")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a").symlink_to(tmp_path / "real/a")
    assert not count(tmp_path / "links")["complete"]
    assert totals(count("--follow", tmp_path / "links")) == [1]


def test_follow_counts_each_file_once_and_ends_loops(tmp_path):
    make(tmp_path, "d/a", "d/sub/b", "other/c")
    (tmp_path / "d/again").symlink_to("a")
    (tmp_path / "d/sub/up").symlink_to("..")
    (tmp_path / "d/to-other").symlink_to("../other")
    os.link(tmp_path / "d/a", tmp_path / "d/hard")
    assert paths(tmp_path, "--follow", "d", "other") == ["d/a", "d/sub/b", "d/to-other/c"]


def test_a_file_that_several_paths_lead_to_is_counted_once(tmp_path):
    make(tmp_path, "d/a", "d/b.txt", "d/sub/c")
    (tmp_path / "current").symlink_to("d/a")
    everything = ["d/a", "d/b.txt", "d/sub/c"]
    for named in (["d", "d/a"], ["d/a", "d"], ["d", "./d/sub"], ["d", "d/"], ["d", "current"]):
        assert paths(tmp_path, *named) == everything
    assert paths(tmp_path, "--exclude", "*.txt", "d", "d/b.txt") == ["d/a", "d/sub/c", "d/b.txt"]
    listed = count("--files0-from", "-", cwd=tmp_path, input=b"d\0d/a\0d/sub\0d/sub/c\0")
    assert [row["path"] for row in listed["files"]] == everything


def test_a_file_whose_directory_lists_another_inode_is_counted_once(tmp_path):
    """So it is with a mounted file, and on overlays and FUSE."""
    make(tmp_path, "d/a", "real")
    if subprocess.run(["mount", "--bind", "real", "d/a"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        assert paths(tmp_path, "d", "d/a") == paths(tmp_path, "d/a", "d") == ["d/a"]
    finally:
        subprocess.run(["umount", tmp_path / "d/a"], check=True)


def test_follow_reports_links_that_lead_nowhere_unless_filtered_out(tmp_path):
    (tmp_path / "dangling").symlink_to("gone")
    (tmp_path / "self").symlink_to("self")
    assert rows(tmp_path, "--follow", ".") == [("./dangling", "unreadable"), ("./self", "unreadable")]
    assert paths(tmp_path, "--follow", "--exclude", "self", ".") == ["./dangling"]
    # Either may stand for a directory of logs, such as one on a volume that is not mounted.
    assert paths(tmp_path, "--follow", "--include", "*.log", ".") == ["./dangling", "./self"]


def test_a_filtered_name_does_not_hide_its_file_from_another_name(tmp_path):
    make(tmp_path, "a.txt")
    (tmp_path / "b.log").symlink_to("a.txt")
    assert paths(tmp_path, "--follow", "--include", "*.log", ".") == ["./b.log"]


def test_a_missing_path_fails_only_its_row(tmp_path):
    make(tmp_path, "a")
    assert rows(tmp_path, "gone", "a/b", "", "a") == [
        ("gone", "unreadable"),
        ("a/b", "unreadable"),
        ("", "unreadable"),
        ("a", "ok"),
    ]


@pytest.mark.parametrize("depth, statuses", [(256, {"ok": 1}), (257, {"limit": 1})])
def test_depth_has_a_limit_and_path_length_has_none(tmp_path, depth, statuses):
    name = "d" * 40
    directory = os.open(tmp_path, os.O_RDONLY)
    for _ in range(depth - 1):
        os.mkdir(name, dir_fd=directory)
        parent, directory = directory, os.open(name, os.O_RDONLY, dir_fd=directory)
        os.close(parent)
    os.close(os.open("f", os.O_CREAT | os.O_WRONLY, dir_fd=directory))
    os.close(directory)
    assert count(tmp_path)["statuses"] == statuses


@pytest.mark.parametrize("listed", [b"a\0d\0", b"a\0d", b"\0a\0\0d\0"])
def test_a_list_of_paths_is_walked_like_arguments(tmp_path, listed):
    make(tmp_path, "a", "d/b")
    assert paths(tmp_path, "--files0-from", "-", input=listed) == ["a", "d/b"]


def test_a_list_longer_than_its_buffer_loses_no_path(tmp_path):
    make(tmp_path, "some-name")
    assert totals(count("--total", "--files0-from", "-", input=b"some-name\0" * 9000, cwd=tmp_path)) == [9000]


def test_a_list_without_separators_is_refused_by_name(tmp_path):
    (row,) = count("--files0-from", "-", input=b"name\n" * 40000, cwd=tmp_path)["files"]
    assert row["status"] == "limit"
    assert "NUL" in row["detail"]


def test_a_silent_list_obeys_the_timeout(tmp_path):
    make(tmp_path, "a")
    read_end, write_end = os.pipe()
    os.write(write_end, b"a\0")
    found = rows(tmp_path, "--timeout", "0.5", "--files0-from", "-", stdin=read_end)
    os.close(read_end)
    os.close(write_end)
    assert found == [("a", "ok"), ("-", "cancelled")]


def test_a_timeout_accounts_for_every_argument(tmp_path):
    make(tmp_path, *(f"d/{i}" for i in range(100)), "z")
    found = rows(tmp_path, "-j", 1, "--timeout", "0.2", "/dev/zero", "d", "z")
    assert [found[0], *found[-2:]] == [("/dev/zero", "cancelled"), ("d", "cancelled"), ("z", "cancelled")]


def test_many_threads_fit_under_a_low_limit_on_descriptors(tmp_path):
    for number in range(300):
        (tmp_path / str(number)).write_bytes(gzip.compress(b"line\n" * 9000))
    result = count("-j", 64, tmp_path, wrapper=["prlimit", "--nofile=64:64"])
    assert (result["statuses"], totals(result)) == ({"ok": 300}, [300 * 9000])


@pytest.mark.release_only
@pytest.mark.parametrize("threads, allowed_mib", [(1, 16), (2, 48)])
def test_memory_does_not_grow_with_the_number_of_files(tmp_path, threads, allowed_mib):
    """The snapshot stops at 12 MiB. While one of two threads is held up, the other also fills the reorder
    buffer's 8 MiB, and the allocator keeps such pages for each thread."""
    make(tmp_path, "f")

    def peak(files):
        query = ["-j", threads, "--format", "json", "--files0-from", "-"]
        with open(os.devnull, "w") as nowhere:
            return peak_resident_bytes(*query, input=b"f\0" * files, cwd=tmp_path, stdout=nowhere)

    assert peak(200_000) < peak(1000) + allowed_mib * MIB


def test_too_many_files_to_check_for_an_overlap_leave_the_memory_to_the_count(tmp_path):
    deep = tmp_path.joinpath(*["d" * 250] * 14)
    deep.mkdir(parents=True)
    for number in range(20_000):
        (deep / str(number)).touch()
    make(tmp_path, "other")
    result = count("--total", "--max-memory=64M", "d" * 250, "other", cwd=tmp_path)
    assert any("counted twice" in row["detail"] for row in result["files"])
    assert result["statuses"]["ok"] > 19_000
