"""Compressed files and UTF-16: detection, and what may lie between and after streams, in every codec."""

import gzip
import os
import struct
import subprocess
import zlib

import pytest

from packing import (
    CODECS,
    bgzf_block,
    brief,
    count_each,
    count_piped,
    deflate,
    flip,
    log,
    lz4_legacy,
    lzma_alone,
    measured,
    skippable_frame,
    tool,
    whole,
)
from programs import MIB, count, peak_resident_bytes, totals

FIRST, SECOND = log(3), log(9000, seed=1)
EVERY_CODEC = {**CODECS, "lzma": lzma_alone, "lz4-legacy": lz4_legacy}
# From the end of a stream, a byte of its checksum. An xz block's is followed by the index and the footer.
CHECKSUM_OFFSETS = {"gzip": -8, "zstd": -1, "xz": -25, "bzip2": -2, "lz4": -1}


@pytest.mark.parametrize("codec", EVERY_CODEC)
def test_sound_files_are_counted_whole(tmp_path, codec):
    pack, name = EVERY_CODEC[codec], codec.removesuffix("-legacy")
    files = {
        "no-suffix": (pack(SECOND), SECOND),
        "wrong-suffix.txt": (pack(FIRST), FIRST),
        "empty": (pack(b""), b""),
        "no-last-newline": (pack(b"a\nb"), b"a\nb"),
        "streams": (pack(FIRST) + pack(b"") + pack(SECOND) + pack(FIRST), FIRST + SECOND + FIRST),
        "word-across-streams": (pack(b"wo") + pack(b"rd\n"), b"word\n"),
        "one-zero-after": (pack(FIRST) + b"\0", FIRST),
        "zeros-after": (pack(FIRST) + bytes(300_001), FIRST),
        "zeros-between": (pack(FIRST) + bytes(513) + pack(SECOND), FIRST + SECOND),
        "then-other-codecs": (
            pack(FIRST) + b"".join(each(FIRST) for each in reversed(CODECS.values())),
            FIRST * 6,
        ),
    }
    rows = count_each(tmp_path, {case: data for case, (data, _) in files.items()})
    for case, (_, content) in files.items():
        assert brief(rows[case]) == [whole(content)], case
        assert rows[case][0]["format"] == name, case
    assert count_piped(files["streams"][0]) == rows["streams"]


@pytest.mark.parametrize("codec", CODECS)
def test_damage_is_named_and_the_count_so_far_is_kept(tmp_path, codec):
    pack = CODECS[codec]
    files = {
        "then-text": (pack(FIRST) + b"appended by mistake\n", "trailing-data"),
        "then-one-byte": (pack(FIRST) + b"\n", "trailing-data"),
        "zeros-then-text": (pack(FIRST) + bytes(70_000) + b"appended\n", "trailing-data"),
        "last-byte-missing": (pack(FIRST)[:-1], "truncated"),
        "cut-in-next-magic": (pack(FIRST) + pack(SECOND)[:1], "truncated"),
        "cut-in-next-header": (pack(FIRST) + pack(SECOND)[:7], "truncated"),
        "wrong-checksum": (flip(pack(FIRST), CHECKSUM_OFFSETS[codec]), "corrupt"),
    }
    long = pack(SECOND)
    rows = count_each(tmp_path, {"cut": long[:-2000], **{case: data for case, (data, _) in files.items()}})
    for case, (_, status) in files.items():
        assert brief(rows[case]) == [(None, status, measured(FIRST))], case
        assert codec in rows[case][0]["detail"], case
    [cut] = rows["cut"]
    assert (cut["status"], cut["detail"]) == ("truncated", f"{codec} stream ends early")
    assert len(SECOND) // 2 < cut["counts"]["bytes"] < len(SECOND)
    assert cut["counts"] == measured(SECOND[: cut["counts"]["bytes"]])


def test_every_codec_stacks_on_every_other(tmp_path):
    files = {f"{outer}+{inner}": CODECS[outer](CODECS[inner](SECOND)) for outer in CODECS for inner in CODECS}
    for layers, rows in count_each(tmp_path, files).items():
        assert (brief(rows), rows[0]["format"]) == ([whole(SECOND)], layers)


def test_a_problem_in_either_layer_is_reported(tmp_path):
    outer, inner = CODECS["gzip"], CODECS["zstd"]
    files = {
        "outer-checksum": (flip(outer(inner(FIRST)), -8), "corrupt", "gzip"),
        "inner-checksum": (outer(flip(inner(FIRST), -1)), "corrupt", "zstd"),
        "outer-cut": (outer(inner(FIRST))[:-1], "truncated", "gzip"),
        "inner-cut": (outer(inner(FIRST)[:-1]), "truncated", "zstd"),
        "inner-cut-and-outer-trailing": (outer(inner(FIRST)[:-1]) + b"text", "truncated", "zstd"),
    }
    rows = count_each(tmp_path, {case: data for case, (data, _, _) in files.items()})
    for case, (_, status, culprit) in files.items():
        assert brief(rows[case]) == [(None, status, measured(FIRST))], case
        assert culprit in rows[case][0]["detail"], case


def test_text_that_resembles_a_format_is_text(tmp_path):
    starts = [b"BZh", b"BZh9", b"BZh91AY&SY", b"PK", b"PK\3\4", b"\x1f\x8b", b"\x1f\x8b\x08", b"\x1f\x9d"]
    starts += [b"(\xb5/\xfd", b"P*M\x18", b'\x04"M\x18', b"\xfd7zXZ", b"7z", b"Rar!", b"LZIP", b"]"]
    starts += [b"x" * 257 + b"ustar  ", b"\xef\xbb\xbf"]
    files = {f"start-{index}": start + b" begins this line\n" + FIRST for index, start in enumerate(starts)}
    files |= {f"short-{index}": text for index, text in enumerate([b"B", b"BZh", b"BZh9\n", b"PK", b"PK\n"])}
    for suffix in ("gz", "zst", "xz", "lzma", "bz2", "lz4", "tar", "zip", "Z", "7z", "rar", "br"):
        files[f"text.{suffix}"] = FIRST
    files["empty.tar"] = b""
    files["hole-first"] = bytes(5000) + FIRST
    for case, rows in count_each(tmp_path, files).items():
        assert (brief(rows), rows[0]["format"]) == ([whole(files[case])], "plain"), case


def test_formats_that_are_not_decoded_are_never_counted(tmp_path):
    body = b"\0\1\n\2" * 20
    files = {
        "compress": b"\x1f\x9d\x90" + body,
        "7z": b"7z\xbc\xaf\x27\x1c" + body,
        "rar": b"Rar!\x1a\x07" + body,
        "lzip": b"LZIP\1" + body,
        "lzop": b"\x89LZO\0\r\n\x1a\n" + body,
        "snappy": b"\xff\6\0\0sNaPpY" + body,
        "utf-32": "text\n".encode("utf-32"),
        "brotli.br": b"\x0b\x02\x80text\n\x03",
    }
    files["gzip+7z"] = CODECS["gzip"](files["7z"])
    for case, rows in count_each(tmp_path, files).items():
        assert brief(rows) == [(None, "unsupported", measured(b""))], case
        assert rows[0]["format"] == case.removesuffix(".br")


def gzip_with_every_header_field(content, name_size):
    header = b"\x1f\x8b\x08\x1e\0\0\0\0\0\3" + struct.pack("<H", 60_000) + b"x" * 60_000
    header += b"n" * name_size + b"\0comment\0"
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
    return header + deflate(content) + struct.pack("<II", zlib.crc32(content), len(content))


def test_gzip_headers_of_any_length_are_read_and_checked(tmp_path):
    # The header ends on either side of 64 KiB, where a codec's input is cut.
    sound = {f"name-{size}": gzip_with_every_header_field(FIRST, size) for size in (1, *range(5505, 5530))}
    sound["bgzf"] = bgzf_block(FIRST) + bgzf_block(b"")
    plain = CODECS["gzip"](FIRST)
    damaged = {
        "header-checksum": flip(sound["name-1"], 100),
        "reserved-flag": flip(plain, 3, 0x80),
        "length": flip(plain, -4),
    }
    rows = count_each(tmp_path, sound | damaged)
    assert {case: brief(rows[case]) for case in sound} == dict.fromkeys(sound, [whole(FIRST)])
    assert {case: rows[case][0]["status"] for case in damaged} == dict.fromkeys(damaged, "corrupt")


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_skippable_frames_hold_no_content(tmp_path, codec):
    frame, note = CODECS[codec](FIRST), skippable_frame(b"not\ncounted\n", 15)
    files = {
        "first": note + frame,
        "last": frame + note,
        "long-and-empty": skippable_frame(SECOND) + skippable_frame(b"") * 5000 + frame,
        "cut": frame + note[:-1],
        "cut-in-header": frame + note[:6],
    }
    for case, rows in count_each(tmp_path, files).items():
        status = "truncated" if case.startswith("cut") else "ok"
        assert (brief(rows), rows[0]["format"]) == ([(None, status, measured(FIRST))], codec), case


def test_the_options_of_each_compressor_are_decoded(tmp_path):
    commands = [
        "zstd --long=30",
        "zstd --no-check",
        f"zstd --stream-size={len(SECOND)}",
        "lz4 -B4 -BD -BX",
        "lz4 -B7 --no-frame-crc",
        "xz -0 --check=sha256",
        "xz -0 --check=none --block-size=50000",
        "xz --delta --x86 --lzma2=preset=0",
        "bgzip",
    ]
    files = {command: tool(*command.split())(SECOND) for command in commands}
    files["unusual.lzma"] = tool("xz", "--format=lzma", "--lzma1=preset=0,lc=1,pb=0")(SECOND)
    for command, rows in count_each(tmp_path, files).items():
        assert brief(rows) == [whole(SECOND)], command


def test_lz4_frames_with_and_without_a_length_follow_each_other(tmp_path):
    (tmp_path / "log").write_bytes(SECOND)
    sized = subprocess.check_output(["lz4", "-c", "--content-size", tmp_path / "log"])
    assert brief(count_piped(sized + CODECS["lz4"](FIRST) + sized)) == [whole(SECOND + FIRST + SECOND)]


def test_legacy_lz4_has_blocks_of_8_mib():
    content = SECOND * 30
    assert len(content) > 8 * MIB
    assert brief(count_piped(lz4_legacy(content))) == [whole(content)]


def test_a_zstd_frame_that_needs_a_dictionary_is_unsupported():
    [row] = count_piped(b"\x28\xb5\x2f\xfd\x01\x00\x07" + b"\x01\x00\x00")
    assert (row["status"], row["detail"]) == ("unsupported", "zstd frame needs a dictionary")


@pytest.mark.parametrize("order", ["le", "be"])
def test_utf16_is_counted_as_utf8(tmp_path, order):
    # U+0A0A has two newline bytes, and the emoji's two halves fall on every kind of cut.
    text = "é \u0a0a \U0001f600\r\n" * 30_000
    data = ("\ufeff" + text).encode(f"utf-16-{order}")
    half_pair = "\ud83d".encode(f"utf-16-{order}", "surrogatepass")
    files = {
        "sound": (data, "ok"),
        "in-gzip": (CODECS["gzip"](data), "ok"),
        "odd-length": (data + b"a", "truncated"),
        "cut-in-a-pair": (data + half_pair, "truncated"),
        "unpaired": (data + half_pair + data[2:], "corrupt"),
    }
    rows = count_each(tmp_path, {"mark-alone": data[:2], **{case: each for case, (each, _) in files.items()}})
    for case, (_, status) in files.items():
        assert brief(rows[case]) == [(None, status, measured(text.encode()))], case
    assert brief(rows["mark-alone"]) == [whole(b"")]
    assert rows["in-gzip"][0]["format"] == "gzip+utf-16"


def test_raw_counts_the_bytes_as_stored(tmp_path):
    files = {codec: pack(FIRST) for codec, pack in CODECS.items()} | {"utf-16": "a\n".encode("utf-16")}
    for case, rows in count_each(tmp_path, files, "--raw").items():
        assert brief(rows) == [whole(files[case])], case


def test_compressed_standard_input_starts_at_its_offset(tmp_path):
    (tmp_path / "file").write_bytes(b"skipped\n" + CODECS["gzip"](SECOND))
    with open(tmp_path / "file", "rb") as file:
        os.lseek(file.fileno(), len(b"skipped\n"), os.SEEK_SET)
        assert totals(count("--bytes", stdin=file)) == [len(SECOND)]


@pytest.mark.release_only
def test_one_gzip_member_over_4_gib_is_counted_in_little_memory(tmp_path):
    # A full flush makes a run of deflate blocks that can be repeated, so nothing compresses 4 GiB here.
    unit, repeats = (b"x" * 63 + b"\n") * (MIB // 64), 4097
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    blocks = packer.compress(unit) + packer.flush(zlib.Z_FULL_FLUSH)
    # Appending the same bytes is an affine map of the checksum, so 33 of its values give all the others.
    base = zlib.crc32(unit)
    columns = [zlib.crc32(unit, 1 << bit) ^ base for bit in range(32)]
    checksum = 0
    for _ in range(repeats):
        checksum, before = base, checksum
        for bit, column in enumerate(columns):
            checksum ^= column * (before >> bit & 1)
    trailer = struct.pack("<II", checksum, repeats * MIB % 2**32)
    path, out = tmp_path / "large.gz", tmp_path / "out"
    path.write_bytes(gzip.compress(b"")[:10] + blocks * repeats + packer.flush() + trailer)
    with open(out, "wb") as file:
        assert peak_resident_bytes("--format", "csv", "-l", "--bytes", path, stdout=file) <= 64 * MIB
    assert out.read_text().splitlines()[1].split(",")[-2:] == [str(repeats * MIB // 64), str(repeats * MIB)]
