"""--list-files shows what would be counted, and reads none of it."""

import gzip

import pytest

from daemon import Daemon, public_directory
from packing import tar
from programs import count, run
from workloads import endless_file

CONTENTS = {
    "d/a.log": b"1\n2\n",
    "d/b.gz": gzip.compress(b"line\n" * 1000),
    "d/c.tar": tar({"one": b"1\n", "two": b"2\n"}),
    "d/cut.gz": gzip.compress(b"line\n" * 1000)[:20],
    "d/deep/empty": b"",
}


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "d/deep").mkdir(parents=True)
        for name, content in CONTENTS.items():
            (root / name).write_bytes(content)
        endless_file(root / "endless")
        yield root


@pytest.fixture(scope="module", params=["local", "daemon"])
def ask(root, request):
    if request.param == "local":
        yield lambda *args: count(*args, cwd=root)
    else:
        with Daemon(root) as daemon:
            yield lambda *args: count("--server", daemon.address, *args)


def sizes(result):
    return [(row["path"], row["counts"]["bytes"]) for row in result["files"]]


def test_each_file_has_one_row_with_its_stored_size(ask):
    expected = [*((name, len(content)) for name, content in CONTENTS.items()), ("endless", 1 << 40)]
    result = ask("--list-files", "d", "endless")
    assert result["complete"] and sizes(result) == expected
    assert result["total"] == {"bytes": sum(size for _, size in expected)}


def test_files_are_chosen_as_for_a_count(ask):
    choice = ("--exclude", "c*", "--exclude-dir", "deep", "d", "missing")
    listed, counted = ask("--list-files", *choice), ask("--raw", "--bytes", *choice)
    assert sizes(listed) == sizes(counted) and len(listed["files"]) == 3
    assert listed["statuses"] == counted["statuses"] and not listed["complete"]


def test_a_pipe_is_read_for_its_size():
    assert count("--list-files", input=CONTENTS["d/b.gz"])["total"] == {"bytes": len(CONTENTS["d/b.gz"])}


@pytest.mark.parametrize("option", ["--lines", "-ex", "--by=x", "--last=1", "--facets", "--shard=0/2"])
def test_it_takes_no_question_about_the_content(root, option):
    done = run("--list-files", option, root / "d")
    assert (done.returncode, done.stdout) == (2, b"") and b"--list-files" in done.stderr
