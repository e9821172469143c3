"""Work that waits for other work still ends, in order and in bounded memory."""

import io
import json
import os
import subprocess
import tarfile

import pytest

from daemon import wait_until
from programs import HAYRAKE, MIB, TIMEOUT_SECONDS, count, totals

MEMBERS = 8000  # with --histogram, twice what the window holds


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "many.tar"
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for number in range(MEMBERS):
            member = tarfile.TarInfo(str(number))
            member.size = 1
            archive.addfile(member, io.BytesIO(b"\n"))
    return path


def test_an_archive_that_is_ahead_waits_for_a_slow_file_before_it(bundle):
    command = [HAYRAKE, "--io", "pread", "-j", "2", "--histogram", "--total", "--format", "json", "-", bundle]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def read_bytes():
            return int(open(f"/proc/{process.pid}/io").readline().split()[1])

        wait_until(lambda: read_bytes() > MIB, "the archive to be begun")
        result = json.loads(process.communicate(b"\n", timeout=TIMEOUT_SECONDS)[0])
    assert (result["statuses"], result["total"]["byte:10"]) == ({"ok": MEMBERS + 1}, MEMBERS + 1)


def test_a_timeout_ends_an_archive_that_is_paused(bundle):
    read_end, write_end = os.pipe()
    result = count("-j", 2, "--histogram", "--total", "--timeout", 1, "-", bundle, stdin=read_end)
    os.close(read_end)
    os.close(write_end)
    assert [(row["path"], row["status"]) for row in result["files"][:2]] == [
        ("-", "cancelled"),
        (str(bundle), "cancelled"),
    ]
    assert result["total"]["byte:10"] < MEMBERS


def test_files_that_each_need_the_whole_decoder_budget_take_turns(tmp_path):
    packed = subprocess.run(["zstd", "--long=24"], input=b"line\n" * 50000, stdout=subprocess.PIPE).stdout
    for number in range(60):
        (tmp_path / str(number)).write_bytes(packed)
    result = count("-j", 4, "--decoder-budget", "24M", tmp_path)
    assert (result["statuses"], totals(result)) == ({"ok": 60}, [60 * 50000])
