"""Compressed bytes that cannot be decoded may hide matches, unlike the binary files that lie among logs."""

import bz2
import gzip
import lzma
import random

import pytest

from programs import count

TEXT = b"".join(b"%d\n" % number for number in range(100_000))
IMAGES = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\x28\x23\0\0WEBP"]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_later_part_and_a_stream_after_text_are_doubts(tmp_path, compress):
    packed = compress(TEXT)
    for content in (packed[len(packed) // 2 :], packed[1:], TEXT + packed, b"one\n" + packed):
        (tmp_path / "log").write_bytes(content)
        for result in (count("-e", "99999", tmp_path / "log"), count("--events", input=content)):
            assert result["statuses"] == {"unparsed": 1} and "--raw" in result["files"][0]["detail"]
        assert count("--raw", "-e", "99999", input=content)["complete"]


@pytest.mark.parametrize(
    "content",
    [
        (b"\7\0\0\0\xd2\4\0\0pts/0" + bytes(327) + b"\x9a\xf1\xa3\x69" + bytes(40)) * 20,
        TEXT + b"bad request " + random.Random(1).randbytes(200) + b"\n",
        "\x1b[31mошибка диска\x1b[0m ".encode() * 200,
        "张三\x01北京市\x01失败\n".encode() * 200,
        *(magic + random.Random(1).randbytes(9000) for magic in IMAGES),
    ],
    ids=["wtmp", "a quoted handshake", "colours", "hive", "png", "jpeg", "gif", "webp"],
)
def test_other_odd_bytes_are_no_doubt(content):
    assert count("-e", "99999", input=content)["complete"]
