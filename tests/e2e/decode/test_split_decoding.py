"""One compressed file on several cores gives what one core gives, sound or damaged."""

import bz2
import functools
import os
import random
import re
import subprocess

import pytest

from daemon import wait_until
from packing import (
    CODECS,
    MEASURES,
    bgzf_block,
    brief,
    flip,
    log,
    measured,
    pieces,
    skippable_frame,
    tar,
    tool,
    whole,
)
from programs import HAYRAKE, MIB, TIMEOUT_SECONDS, count, peak_resident_bytes, thread_seconds

SEED = int(os.environ.get("HAYRAKE_SEED", "1"))
CONTENT = log(20_000) * 6


def sized_frame(piece):
    return tool("zstd", "-1", f"--stream-size={len(piece)}")(piece)


@functools.cache
def split(kind):
    if kind == "bgzf":
        return b"".join(map(bgzf_block, pieces(CONTENT, 65_280))) + bgzf_block(b"")
    if kind == "zstd":
        return b"".join(skippable_frame(b"size") + sized_frame(piece) for piece in pieces(CONTENT, 700_000))
    if kind == "zstd-unsized":
        return b"".join(map(CODECS["zstd"], pieces(CONTENT, 700_000)))
    if kind == "bzip2":
        return CODECS["bzip2"](CONTENT)
    if kind == "bzip2-streams":
        return b"".join(bz2.compress(piece, 2 + n // 9) for n, piece in enumerate(pieces(CONTENT, 230_000)))
    return tool("xz", "-0", "-T2", "--block-size=400000")(CONTENT)


KINDS = ["bgzf", "zstd", "zstd-unsized", "xz", "bzip2", "bzip2-streams"]


def rows_of(path, *options):
    """Each file has a run to itself, since only idle workers help."""
    return count(*MEASURES, *options, path)["files"]


@pytest.mark.parametrize("kind", KINDS)
def test_sound_files_are_counted_whole(tmp_path, kind):
    data, path = split(kind), tmp_path / "file"
    path.write_bytes(data)
    for options in (["-j", 2], ["-j", 5], ["-j", 3, "--decoder-budget", "24M"]):
        assert brief(rows_of(path, *options)) == [whole(CONTENT)], options
    piped = count(*MEASURES, "-j", 3, input=data + bytes(8) + CODECS["gzip"](b"more\n") + data)
    assert brief(piped["files"]) == [whole(CONTENT + b"more\n" + CONTENT)]
    path.write_bytes(tar({"member": data, "next": b"line\n"}))
    assert brief(rows_of(path, "-j", 3)) == [whole(CONTENT, "member"), whole(b"line\n", "next")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_worker_decodes(kind):
    """Counting bytes costs nothing, so decoding is all that it can spend time on."""
    command = [HAYRAKE, "-j", "2", "--total", "--bytes"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        copies = 0

        def both_have_worked():
            nonlocal copies
            copies += 1
            process.stdin.write(split(kind))
            return sum(seconds >= 0.03 for seconds in thread_seconds(process.pid)) >= 2

        wait_until(both_have_worked, "a second worker to decode")
        output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert (process.returncode, int(output.split()[0])) == (0, copies * len(CONTENT))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_the_same_rows_on_any_number_of_threads(tmp_path, kind):
    data, path, rng = split(kind), tmp_path / "file", random.Random(SEED)
    late = range(len(data) // 2, len(data) - 100)
    for damaged in (data[: rng.choice(late)], flip(data, rng.choice(late)), data + b"text"):
        path.write_bytes(damaged)
        alone = rows_of(path, "-j", 1)
        assert rows_of(path, "-j", 4) == alone, f"with HAYRAKE_SEED={SEED}"
        assert alone[0]["counts"]["bytes"] > len(CONTENT) // 4


def test_bzip2_blocks_that_helpers_cannot_take_are_decoded_in_order(tmp_path):
    # A block lists the byte values that it uses, 16 bits for every 16 values. These make that list a block's
    # mark.
    values = [value for value in range(48) if 0x314159265359 >> (47 - value) & 1]
    false_marks = bytes(random.Random(SEED).choices(values, k=400_000))
    false_marks = re.sub(rb"(?s)(.)\1+", rb"\1", false_marks)
    long_runs = b"".join(b"%d%b\n" % (number, b" " * 2000) for number in range(8000))
    for content in (false_marks, long_runs):
        (tmp_path / "file").write_bytes(CODECS["bzip2"](content + CONTENT[:300_000]))
        assert brief(rows_of(tmp_path / "file", "-j", 3)) == [whole(content + CONTENT[:300_000])]


@pytest.mark.parametrize("threads", [1, 4])
def test_the_checksum_of_a_bzip2_stream_covers_blocks_that_helpers_decoded(tmp_path, threads):
    stream = CODECS["bzip2"](CONTENT[:500_000])
    (tmp_path / "file").write_bytes(flip(stream, -3) + stream)
    assert brief(rows_of(tmp_path / "file", "-j", threads)) == [
        (None, "corrupt", measured(CONTENT[:500_000]))
    ]


@pytest.mark.parametrize("threads", [1, 4])
def test_bgzf_that_stops_between_blocks_is_truncated(tmp_path, threads):
    sound, path = split("bgzf"), tmp_path / "file"
    cut = sound.removesuffix(bgzf_block(b""))
    for data, copies in ((cut, 1), (cut + bytes(100), 1), (sound + cut, 2)):
        path.write_bytes(data)
        assert brief(rows_of(path, "-j", threads)) == [(None, "truncated", measured(CONTENT * copies))]


@pytest.mark.release_only
def test_bgzf_stays_within_64_mib_on_many_threads(tmp_path):
    noise = bgzf_block(random.Random(SEED).randbytes(65_000))
    (tmp_path / "file").write_bytes(noise * 1500 + split("bgzf") * 10)
    assert peak_resident_bytes("-j", 32, tmp_path / "file") <= 64 * MIB
