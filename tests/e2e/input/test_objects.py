"""The code above server/input reads objects, and knows nothing of how a local file is read."""

import re

import pytest

from programs import ROOT

FILE_CALLS = re.compile(
    r"""\bstruct\ statx?\b | \bst_[a-z]+\b | \b(fd|descriptor)s?\b | (\.|->)local\b | \bio_uring_\w+
      | (?<![\w>.])(open|openat|fopen|close|read|pread|lseek|mmap|fcntl|stat|fstat|fstatat|statx|opendir)\(
      | \b(place_open|place_stat|roots_open|roots_reopen|mapping_open)\( | input/(local_file|ring)\.h""",
    re.VERBOSE,
)

# What each may use, for something else than a file that is counted.
ALLOWED = {
    "decode/codecs/bzip2.c": {"mmap("},  # anonymous memory
    "decode/parallel_decode.c": {"mmap("},
    "schedule/pool.c": {"mmap("},
    "decode/transcoder.c": {"descriptor", "open("},  # the directory of iconv's modules
    "follow/queries_file.c": {"fd", "open(", "close("},  # --queries
    "follow/saved_state.c": {"descriptor", "openat(", "close("},  # the rest are of --state
    "store/database.c": {"descriptor", "open(", "close("},
    "store/state_directory.c": {
        "descriptor",
        "open(",
        "close(",
        "struct stat",
        "fstat(",
        "st_uid",
        "st_mode",
    },
    "store/state_directory.h": {"descriptor"},
    "store/store.c": {"descriptor", "close("},
    "decode/codecs/zstd.c": {"descriptor"},  # a field of a frame's header
    "decode/journal.c": {"descriptor", "close("},  # libsystemd takes the one that input/ has given it
}


def file_calls(text):
    code = re.sub(r'/\*.*?\*/|(?<!#include )"(\\.|[^"\\\n])*"(?!\n)', "", text, flags=re.DOTALL)
    return {match[0] for match in FILE_CALLS.finditer(code)}


@pytest.mark.parametrize("folder", ["engine", "decode", "store", "follow", "schedule"])
def test_only_input_touches_the_files_that_are_counted(folder):
    server = ROOT / "server"
    found = {
        str(path.relative_to(server)): file_calls(path.read_text())
        for path in (server / folder).rglob("*.[ch]")
    }
    assert len(found) > 5
    assert {name: calls for name, calls in found.items() if calls} == {
        name: calls for name, calls in ALLOWED.items() if name.startswith(folder)
    }


def test_the_search_finds_what_input_itself_does():
    calls = file_calls((ROOT / "server/input/local_file.c").read_text())
    assert calls >= {
        "struct stat",
        "fstat(",
        "pread(",
        "lseek(",
        "descriptor",
        "->local",
        "input/local_file.h",
    }
