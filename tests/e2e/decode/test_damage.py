"""A small file of each format, cut at every length and with bytes flipped. No result may be complete and
wrong, except where the format cannot tell."""

import os
import random
import tarfile
import zipfile
from dataclasses import dataclass

import pytest

from packing import CODECS, bgzf_block, count_each, flip, log, lz4_legacy, lzma_alone, measured, tar, zip_of

SEED = int(os.environ.get("HAYRAKE_SEED", "1"))
FIRST, SECOND = log(6), log(4, seed=1)
MEMBERS = {"first": FIRST, "second": SECOND}


@dataclass
class Sample:
    data: bytes
    # The bytes that say what the format is, and the shortest start that still does.
    magic: range
    telling_size: int
    # Lengths at which the file is as sound as before, but has less in it.
    seams: tuple = ()
    # The bytes that change the counts and that no checksum covers.
    unchecked: range = range(0)


def two_streams(pack, magic_size, telling_size):
    return Sample(pack(FIRST) + pack(SECOND), range(magic_size), telling_size, (len(pack(FIRST)),))


def without_checksum(data, telling_size, seams=()):
    return Sample(data, range(0), telling_size, seams, range(len(data)))


def zip_sample(*options, **more):
    return Sample(zip_of(MEMBERS, *options, **more), range(4), 3)


SAMPLES = {
    "gzip": lambda: two_streams(CODECS["gzip"], 3, 2),
    "bgzf": lambda: Sample(b"".join(map(bgzf_block, (FIRST, SECOND, b""))), range(3), 2),
    "zstd": lambda: two_streams(CODECS["zstd"], 4, 3),
    "xz": lambda: two_streams(CODECS["xz"], 6, 3),
    "bzip2": lambda: two_streams(CODECS["bzip2"], 10, 6),
    "lz4": lambda: two_streams(CODECS["lz4"], 4, 3),
    "lzma": lambda: without_checksum(lzma_alone(FIRST + SECOND), 13),
    "lz4-legacy": lambda: without_checksum(lz4_legacy(FIRST + SECOND), 3, seams=(4,)),
    "tar": lambda: Sample(
        tar({"only": FIRST + SECOND}, tarfile.USTAR_FORMAT)[:1536], range(257, 265), 265, (), range(512, 1024)
    ),
    "tar.gz": lambda: Sample(CODECS["gzip"](tar(MEMBERS)), range(3), 2),
    "tar.zst-of-gzip": lambda: Sample(
        CODECS["zstd"](tar({name: CODECS["gzip"](content) for name, content in MEMBERS.items()})), range(4), 3
    ),
    "zip": zip_sample,
    "zip-streamed": lambda: zip_sample(streamed=True),
    "zip-stored": lambda: zip_sample(zipfile.ZIP_STORED),
}


def verdicts(tmp_path, files):
    """For each file, by its number: its statuses, and whether its counts add up to the right ones."""
    right = measured(FIRST + SECOND)
    for name, rows in count_each(tmp_path, {str(number): data for number, data in files.items()}).items():
        total = {key: sum(row["counts"][key] for row in rows) for key in right}
        yield int(name), {row["status"] for row in rows}, total == right


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_file_cut_at_any_length_is_truncated(tmp_path, kind):
    sample = SAMPLES[kind]()
    files = {size: sample.data[:size] for size in range(len(sample.data) + 1)}
    for size, statuses, is_right in verdicts(tmp_path, files):
        if size == len(sample.data):
            assert statuses == {"ok"} and is_right
        elif size >= sample.telling_size and size not in sample.seams:
            assert statuses - {"ok"} == {"truncated"}, f"cut to {size} bytes"


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_flipped_byte_is_noticed_or_harmless(tmp_path, kind):
    sample, rng = SAMPLES[kind](), random.Random(SEED)
    masks = [rng.choice([1 << rng.randrange(8), rng.randrange(1, 256)]) for _ in sample.data]
    files = {offset: flip(sample.data, offset, mask) for offset, mask in enumerate(masks)}
    noticed = 0
    for offset, statuses, is_right in verdicts(tmp_path, files):
        noticed += statuses != {"ok"}
        if statuses == {"ok"} and offset not in sample.magic and offset not in sample.unchecked:
            assert is_right, f"byte {offset} ^ {masks[offset]:#x}, with HAYRAKE_SEED={SEED}"
    assert noticed > 0
