"""What hayrake prints, where it goes, and what happens when it cannot be written."""

import csv
import gzip
import io
import json
import os
import random
import resource
import subprocess

import pytest

from programs import HAYRAKE, TIMEOUT_SECONDS, count, run

ODD_NAMES = [b"a\nb", b"\x1b[2J", b"=1+1", b'q",;', b"\xff\xfe", "\u202egol.exe".encode(), b"@x", b"back\\"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "a").write_bytes(b"one\ntwo words\n")
    return tmp_path


@pytest.fixture
def odd_names(folder):
    for name in ODD_NAMES:
        with open(name, "wb") as file:
            file.write(b"x\n")
    return ODD_NAMES


def csv_rows(*args):
    return list(csv.reader(io.StringIO(run("--format", "csv", *args).stdout.decode(), newline="")))


def test_text_and_csv_agree_with_wc(folder):
    generator = random.Random(1)
    names = [f"f{i}" for i in range(20)]
    for name in names:
        (folder / name).write_bytes(bytes(generator.choices(b"abc \t\n", k=generator.randrange(5000))))
    judged = subprocess.run(
        ["wc", *names], capture_output=True, check=True, env={**os.environ, "LC_ALL": "C"}
    )
    expected = [line.split() for line in judged.stdout.decode().splitlines()]
    args = ["--lines", "--words", "--bytes", *names]

    header, *lines = run(*args).stdout.decode().splitlines()
    assert header.split() == ["lines", "words", "bytes"]
    assert [line.split() for line in lines] == expected
    assert {line.rindex(" ") for line in lines} == {len(header) + 1}
    assert [row[5:] + [row[0] or "total"] for row in csv_rows(*args)[1:]] == expected


def test_one_measure_in_total_or_on_standard_input_is_a_bare_number(folder):
    assert run("--raw", "--byte", "127", input=b"\x7fa\x7f").stdout == b"2\n"
    assert run("--total", "--words", "logs", "logs/a").stdout == b"3\n"
    done = run("--total", "logs", "absent")
    assert (done.returncode, done.stdout) == (1, b"2\n")
    assert done.stderr == b"hayrake: absent: unreadable: No such file or directory\n"


def test_several_measures_on_standard_input_show_when_they_are_incomplete():
    packed = gzip.compress(b"a b\n")
    assert run("-l", "--words", input=packed).stdout.split()[2:] == [b"1", b"2"]
    assert run("-l", "--words", input=packed[:-4]).stdout.endswith(b"  total (incomplete)\n")
    assert run("-l", input=packed[:-4]).stdout.strip().isdigit()


def test_a_histogram_that_is_not_on_a_terminal_has_every_value_and_no_bars():
    lines = run("--histogram", input=b"aa").stdout.decode().splitlines()
    assert [line.split() for line in lines] == [[str(2 * (i == 97)), f"byte:{i}"] for i in range(256)]


def test_skipped_entries_are_told_of_and_nothing_but_those_is_incomplete(folder):
    os.symlink("a", "logs/link")
    done = run("logs")
    assert done.returncode == 0
    assert done.stderr.startswith(b"hayrake: skipped 1 entry")
    os.unlink("logs/a")
    done = run("logs")
    assert done.returncode == 1
    assert b"--follow" in done.stderr


def test_json_gives_back_the_exact_names(odd_names):
    rows = count(*odd_names)["files"]
    assert [row["path"] for row in rows] == [name.decode(errors="replace") for name in odd_names]
    assert [row["path_hex"] for row in rows if "path_hex" in row] == ["fffe"]


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_names_and_patterns_never_steer_a_terminal(odd_names, form):
    done = run("--format", form, "-l", "-e", "\x1bc\x9b", *odd_names, b"absent\x1b\r\n")
    assert done.stderr.count(b"\n") == 1
    assert not set((done.stdout + done.stderr).decode()) & set("\x1b\x9b\u202e")
    if form == "text":
        assert done.stdout.count(b"\n") == len(odd_names) + 3


def test_csv_cells_hold_the_names_and_no_formula(odd_names):
    header, *rows = csv_rows("-F", "-e", '",=1', *odd_names)
    assert header == ["path", "member", "format", "status", "detail", 'match:",=1']
    assert {len(row) for row in rows} == {len(header)}
    assert [row[0] for row in rows[:4]] == ["a\nb", "\\x1b[2J", "'=1+1", 'q",;']
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("args", [["logs"], ["--help"], ["--version"]])
def test_a_full_disk_is_a_failure(folder, args):
    with open("/dev/full", "wb") as full:
        done = run(*args, stdout=full)
    assert done.returncode == 2
    assert b"No space left on device" in done.stderr


def test_a_closed_stream_is_never_taken_for_another_file(folder):
    assert run("logs", preexec_fn=lambda: os.close(1)).returncode == 2
    assert count(preexec_fn=lambda: os.close(0))["statuses"] == {"unreadable": 1}


def test_a_reader_that_leaves_ends_an_endless_count_quietly(folder):
    reading, writing = os.pipe()
    os.close(reading)
    done = run("--raw", "logs/a", "logs/a", "/dev/zero", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


def test_a_pipe_that_does_not_block_gets_the_whole_result(folder):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    command = [HAYRAKE, "--histogram", "--format", "json", *["logs/a"] * 200]
    with subprocess.Popen(command, stdout=writing) as process, open(reading, "rb") as pipe:
        os.close(writing)
        assert json.load(pipe)["total"]["byte:10"] == 400
        assert process.wait(TIMEOUT_SECONDS) == 0


def test_output_holds_what_would_be_printed_with_the_usual_mode(folder):
    done = run("--format", "json", "--output", "result", "logs", "absent", umask=0o027)
    assert (done.returncode, done.stdout) == (1, b"")
    assert (folder / "result").read_bytes() == run("--format", "json", "logs", "absent").stdout
    assert os.stat("result").st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["logs", "result"]


def test_output_is_replaced_in_one_step_and_keeps_its_mode_and_its_link(folder):
    (folder / "result").write_bytes(b"old")
    os.chmod("result", 0o604)
    os.symlink("result", "link")
    with open("result", "rb") as reader:
        assert run("--total", "--output", "link", "logs").returncode == 0
        assert reader.read() == b"old"
    assert (folder / "result").read_bytes() == b"2\n"
    assert os.stat("result").st_mode & 0o777 == 0o604
    assert os.path.islink("link")


def test_a_run_that_fails_or_is_killed_leaves_the_old_output_and_nothing_else(folder):
    (folder / "result").write_bytes(b"old")
    args = ["--histogram", "--output", "result"]
    done = run(*args, "logs", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert done.returncode == 2
    assert b"cannot write the result to result: File too large" in done.stderr
    with subprocess.Popen([HAYRAKE, *args], stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(4 << 20))  # more than a pipe holds, so the count has begun
        process.stdin.flush()
        process.kill()
    assert (folder / "result").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["logs", "result"]


@pytest.mark.parametrize(
    "args, cause",
    [
        (["--output", "logs/a", "logs/a"], "would overwrite the input logs/a"),
        (["--output", "link", "logs/a"], "would overwrite the input logs/a"),
        (["--output", "logs/a"], "would overwrite the input -"),
        (["--output", "logs/a", "-f", "logs/a", "list"], "would overwrite the input logs/a"),
        (["--output", "list", "--files0-from", "list"], "would overwrite the input list"),
        (["--output", "logs/a", "--files0-from", "list"], "would overwrite the input link"),
        (["--output", "logs/new", "."], "lies inside ."),
        (["--output", "fifo", "logs"], "not a regular file"),
        (["--output", "new/", "logs"], "--output: new/: it names a directory"),
        (["--output", "dangling", "logs"], "a link to a file that does not exist"),
        (["--output", "absent/new", "logs"], "absent/new: No such file"),
    ],
)
def test_output_never_replaces_an_input(folder, args, cause):
    os.symlink("logs/a", "link")
    os.symlink("absent", "dangling")
    os.mkfifo("fifo")
    (folder / "list").write_bytes(b"link\0")
    with open("logs/a", "rb") as source:
        done = run(*args, stdin=source)
    assert done.returncode == 2
    assert cause in done.stderr.decode()
    assert (folder / "logs" / "a").read_bytes() == b"one\ntwo words\n"
    assert (folder / "list").read_bytes() == b"link\0"
    assert os.listdir("logs") == ["a"]
