"""The command line: help, usage errors, and the lists that it can name."""

import os
import re

import pytest

from programs import MIB, ROOT, count, run, totals


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").write_bytes("hit\nhit\nmiss é\na\0b\n".encode())
    (tmp_path / "blank").write_bytes(b"\xef\xbb\xbf\r\n \t\n")
    return tmp_path


def test_help_fits_a_terminal_and_the_manual_names_every_option():
    done = run("--help")
    assert (done.returncode, done.stderr) == (0, b"")
    text = done.stdout.decode()
    assert max(map(len, text.splitlines())) < 80
    names = re.findall(r"^  (?:-\w,|   ) (--[a-z0-9-]+)", text, re.MULTILINE)
    assert len(names) == len(set(names)) > 35
    manual = (ROOT / "docs" / "cli.md").read_text()
    assert [name for name in names if not re.search(f"`{name}[` ]", manual)] == []


def test_version_names_the_tier_and_the_reader():
    lines = run("--version", "--kernel", "scalar", "--io", "pread").stdout.decode().splitlines()
    assert re.fullmatch(r"hayrake \d+\.\d+\.\d+", lines[0])
    assert lines[1:] == ["SIMD tier: scalar", "reader: pread"]


# No daemon is asked: each of these is refused before that.
SERVER = ["--server", "unix:absent.sock"]


@pytest.mark.parametrize(
    "args, cause",
    [
        (["--nonsense"], "unknown option --nonsense; --help lists"),
        (["log", "-e"], "-e needs a value"),
        (["-" + "l" * 17], "over 16 options are joined"),
        (["-j", "two"], "-j: 'two' is not a number"),
        (["-e", "a(", "--format", "json", "log"], "a("),
        (["-e", "(?x)é(?C1) \\S", "log"], "cannot hold a callout"),
        (["-w", "log"], "needs a pattern"),
        (["-f", "absent", "log"], "-f: absent: No such file"),
        (["-f", "blank", "-e", "a", "log"], "blank: holds no pattern"),
        (["--files0-from", "absent"], "--files0-from: absent: No such file"),
        (["--files0-from", "."], "Is a directory"),
        (["--files0-from", "blank", "log"], "cannot go with paths"),
        (["--files0-from", "blank", "--files0-from", "log"], "--files0-from: given twice"),
        (["--shard", "0/2"], "cannot share out standard input"),
        (["--token-file", "log", "log"], "--token-file needs --server"),
        (["--ping"], "--ping needs --server"),
        ([*SERVER, "--ping", "/log"], "--ping takes no paths"),
        ([*SERVER, "--ping", "--total"], "--total cannot go with --ping"),
        (SERVER, "cannot count standard input"),
        (["--tls-ca", "ca.pem", "log"], "need --server"),
        ([*SERVER, "--io", "auto", "/log"], "--io cannot go with --server"),
        ([*SERVER, "-j1", "/log"], "--threads cannot go with --server"),
        (["--merge"], "--merge needs the files"),
        (["--merge", "-l", "log"], "--lines cannot go with --merge"),
        ([*SERVER, "--merge", "log"], "--server cannot go with --merge"),
    ],
)
def test_a_usage_error_names_its_cause_and_prints_no_result(folder, args, cause):
    done = run(*args)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"hayrake: ")
    assert cause in done.stderr.decode()


@pytest.mark.parametrize(
    "content",
    [
        "hit\né\n".encode(),
        "hit\né".encode(),
        "\ufeffhit\r\n\r\n  \r\né\r\r\n\r\n".encode(),
        "\ufeffhit\n\ufeffé\nhit\n".encode(),
        "\ufeffhit\r\né\r\n".encode("utf-16-le"),
        "\ufeffhit\r\né".encode("utf-16-be"),
    ],
)
def test_a_pattern_file_reads_alike_however_it_was_saved(folder, content):
    (folder / "patterns").write_bytes(content)
    result = count("--bytes", "-f", "patterns", "-l", "log")
    assert list(result["total"].items()) == [("bytes", 20), ("match:hit", 2), ("match:é", 1), ("lines", 4)]


def test_a_pattern_keeps_its_spaces_and_nuls(folder):
    result = count("-f", "-", "log", input=b"miss \n hit\na\0b\n")
    assert result["total"] == {"match:miss ": 1, "match: hit": 0, "match:a\0b": 1}


def test_a_space_that_ends_a_pattern_is_pointed_out_once(folder):
    done = run("-f", "-", "log", input=b"hit\nhit \r\nmiss\t\n")
    assert done.returncode == 0
    assert done.stderr.count(b"\n") == 1
    assert b"warning: standard input:2: the pattern 'hit ' ends in white space" in done.stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"a\n\ncaf\xe9\n", "patterns:3: the pattern 'caf\\xe9' is not valid UTF-8"),
        (b"a\rb\r", "patterns:1: a carriage return inside the line"),
        (b"\xff\xfea\0b", "patterns: cannot be read as the UTF-16"),
        (b"a\n" + b"x" * 65537, "patterns:2: the pattern 'xxx"),
    ],
    ids=["latin-1", "returns-alone", "cut-utf-16", "too-long"],
)
def test_a_bad_pattern_file_is_named_with_the_line(folder, content, cause):
    (folder / "patterns").write_bytes(content)
    done = run("-f", "patterns", "log")
    assert done.returncode == 2
    assert cause in done.stderr.decode()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_would_match_nothing_is_pointed_out(folder, encoding):
    done = run("-f", "-", "log", input="hit\nmiss\n".encode(encoding))
    assert done.stderr.count(b"save it as UTF-8") == 1


def test_an_excluded_directory_may_end_in_a_slash(folder):
    os.mkdir("old")
    os.rename("blank", "old/blank")
    result = count("--exclude-dir", "old/", ".")
    assert ([row["path"] for row in result["files"]], result["query"]) == (["./log"], ["--exclude-dir=old"])


def test_a_list_with_a_path_to_a_line_is_explained(folder):
    done = run("--files0-from", "-", input=b"log\nblank\n")
    assert done.returncode == 1
    assert b"end each with a NUL" in done.stderr
    assert b"NUL" not in run("--files0-from", "-", input=b"absent\0").stderr


def test_a_pattern_file_has_a_size_limit(folder):
    os.truncate("blank", 32 * MIB + 1)
    for name in ("blank", "/dev/zero"):
        assert b"larger than the limit of 32 MiB" in run("-f", name, "log").stderr


@pytest.mark.parametrize("args", [[], ["log", "-"], ["--files0-from", "-"]])
def test_standard_input_cannot_hold_both_patterns_and_more(folder, args):
    done = run("-f", "-", *args, input=b"hit\n")
    assert done.returncode == 2
    assert b"used up standard input" in done.stderr


def test_a_list_of_paths_is_counted_in_its_order(folder):
    result = count("--files0-from", "-", input=b"log\0blank\0log")
    assert [row["path"] for row in result["files"]] == ["log", "blank", "log"]
    assert totals(result) == [10]


def test_an_empty_list_is_a_complete_zero():
    done = run("--total", "--files0-from", "/dev/null", input=b"not counted\n")
    assert (done.returncode, done.stdout) == (0, b"0\n")
