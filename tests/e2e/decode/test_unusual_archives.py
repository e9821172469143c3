"""cpio, zips that do not start their file, and headers that libarchive misreads."""

import gzip
import io
import os
import random
import struct
import subprocess
import tarfile
import zlib

import pytest

from packing import brief, count_each, count_piped, flip, log, measured, tar, whole, zip_of
from programs import MIB, count, output_of, totals

FIRST, SECOND = log(300), log(9000, 1)
SCRIPT = b"#!/bin/sh\nexec java -jar $0\n"
PROGRAM = b"\x7fELF\2\1\1" + bytes(9) + random.Random(1).randbytes(300_000)


def ends(rows):
    return [(row.get("member"), row["status"]) for row in rows]


@pytest.mark.parametrize("format", ["bin", "odc", "newc", "crc"])
def test_each_regular_file_of_a_cpio_has_one_row(tmp_path, format):
    (tmp_path / "folder").mkdir()
    (tmp_path / "a").write_bytes(FIRST)
    (tmp_path / "b.gz").write_bytes(gzip.compress(SECOND))
    (tmp_path / "link").symlink_to("a")
    os.link(tmp_path / "a", tmp_path / "same")
    names = b"folder\na\nsame\nlink\nb.gz\n"
    command = ["cpio", "-o", "-H", format]
    archive = subprocess.run(command, input=names, cwd=tmp_path, capture_output=True, check=True).stdout
    files = {"alone": archive, "packed": gzip.compress(archive), "twice": archive * 2}
    files |= {"cut": archive[:-2000], "no-trailer": archive[: archive.rindex(b"TRAILER!!!")]}
    header_bytes = {"bin": 26, "odc": 76}.get(format, 110)
    for case, name in {"middle": b"link\0", "last": b"b.gz\0"}.items():
        files[case] = flip(archive, archive.index(name) - header_bytes)
    rows = count_each(tmp_path, files)
    expected = [("ok", measured(FIRST)), ("ok", measured(SECOND))]
    for case, times in {"alone": 1, "packed": 1, "twice": 2}.items():
        assert [(row["status"], row["counts"]) for row in rows[case]] == expected * times, case
    assert [row["format"] for row in rows["packed"]] == ["gzip+cpio", "gzip+cpio+gzip"]
    assert ends(rows["cut"])[1:] == [("b.gz", "truncated")]
    assert ends(rows["no-trailer"])[2:] == [(None, "truncated")]
    # In the binary format, nothing depends on the magic numbers after the first.
    for case in ("middle", "last"):
        assert rows[case] == rows["alone"] if format == "bin" else rows[case][-1]["status"] != "ok", case


def test_a_zip_is_found_after_a_stub(tmp_path):
    archive = zip_of({"a": FIRST, "b": SECOND})
    long_script = SCRIPT + b"# comment\n" * 2000
    files = {"script": SCRIPT + archive, "long": long_script + archive, "program": PROGRAM + archive}
    files |= {"text.zip": FIRST + archive, "small-program": PROGRAM[:500] + archive}
    for case, content in list(files.items()):
        (tmp_path / "adjusted.zip").write_bytes(content)
        output_of("zip", "-qA", tmp_path / "adjusted.zip")
        files[f"adjusted-{case}"] = (tmp_path / "adjusted.zip").read_bytes()
    files["packed"] = gzip.compress(long_script + archive)
    expected = [whole(FIRST, "a"), whole(SECOND, "b")]
    rows = count_each(tmp_path, files | {"two": SCRIPT + archive * 2, "cut": SCRIPT + archive[:-3000]})
    assert {case: brief(rows[case]) for case in files} == dict.fromkeys(files, expected)
    assert brief(rows["two"]) == expected * 2
    assert ends(rows["cut"]) == [("a", "ok"), ("b", "truncated")]
    assert brief(count_piped(files["long"])) == expected


def test_a_script_or_a_program_that_ends_in_no_zip_is_plain(tmp_path):
    files = {
        "script": SCRIPT + SECOND,
        "program": PROGRAM,
        "resource": PROGRAM + zip_of({"a": FIRST}) + PROGRAM,
    }
    rows = count_each(tmp_path, files)
    for case, content in files.items():
        assert brief(rows[case]) == brief(count_piped(content)) == [whole(content)], case


def test_every_part_of_a_split_zip_is_unsupported(tmp_path):
    (tmp_path / "a").write_bytes(log(20_000))
    (tmp_path / "parts").mkdir()
    output_of("zip", "-q", "-s", "64k", "parts/f.zip", "a", cwd=tmp_path)
    rows = count(tmp_path / "parts")["files"]
    assert len(rows) > 2 and all(row["status"] == "unsupported" and "split" in row["detail"] for row in rows)
    last = tmp_path / "parts/f.zip"
    assert totals(count("--bytes", last)) == [last.stat().st_size]


def test_an_encrypted_zip_that_was_written_to_a_pipe_is_unsupported(tmp_path):
    (tmp_path / "a").write_bytes(FIRST)
    output_of("sh", "-c", "zip -q -P secret - a | cat >f", cwd=tmp_path)
    assert ends(count(tmp_path / "f")["files"]) == [("a", "unsupported")]


@pytest.mark.release_only
def test_a_zip_member_over_4_gib_may_state_only_the_low_bits_of_its_size(tmp_path):
    # A full flush makes a run of deflate blocks that can be repeated, so nothing compresses 4 GiB here.
    # zlib copies lines several times as fast as it does a run of one byte.
    line = bytes(range(33, 96)) + b"\n"
    unit, repeats = line * (MIB // len(line)), 4097
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    body = (packer.compress(unit) + packer.flush(zlib.Z_FULL_FLUSH)) * repeats + packer.flush()
    # Appending the same bytes is an affine map of the checksum, so 33 of its values give all the others.
    base, checksum = zlib.crc32(unit), 0
    columns = [zlib.crc32(unit, 1 << bit) ^ base for bit in range(32)]
    for _ in range(repeats):
        checksum, before = base, checksum
        for bit, column in enumerate(columns):
            checksum ^= column * (before >> bit & 1)
    sizes = struct.pack("<III", checksum, len(body), repeats * MIB % 2**32)
    fields = struct.pack("<HHHI", 20, 8, 8, 0)
    member = b"PK\3\4" + fields + bytes(12) + b"\1\0\0\0a" + body + b"PK\7\10" + sizes
    directory = b"PK\1\2\x15\3" + fields + sizes + b"\1\0" + bytes(16) + b"a"
    end = b"PK\5\6" + struct.pack("<IHHIIH", 0, 1, 1, len(directory), len(member), 0)
    (tmp_path / "f.zip").write_bytes(member + directory + end)
    result = count("-l", "--bytes", tmp_path / "f.zip")
    assert totals(result) == [repeats * MIB // len(line), repeats * MIB] and result["complete"]


def test_a_member_that_outgrows_its_size_in_a_large_zip_is_corrupt_alone(tmp_path):
    filler = random.Random(2).randbytes(5 * MIB)
    data = bytearray(zip_of({"a": SECOND, "b": FIRST, "c": filler}, streamed=True))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") - 2 * 47 + 24, 100)
    assert ends(count_each(tmp_path, {"f": data})["f"]) == [("a", "corrupt"), ("b", "ok"), ("c", "ok")]


def with_field(header, offset, value):
    """A tar with one field of its first header replaced, and the checksum put right."""
    block = bytearray(header[:512])
    block[offset : offset + len(value)] = value
    block[148:156] = b" " * 8
    block[148:156] = b"%06o\0 " % sum(block)
    return bytes(block) + header[512:]


def pax_tar(member_headers, global_headers=None):
    out = io.BytesIO()
    with tarfile.open(
        fileobj=out, mode="w", format=tarfile.PAX_FORMAT, pax_headers=global_headers
    ) as archive:
        info = tarfile.TarInfo("a")
        info.size, info.pax_headers = len(FIRST), member_headers
        archive.addfile(info, io.BytesIO(FIRST))
    return out.getvalue()


def test_a_tar_that_is_cut_after_a_global_header_or_a_label_is_truncated(tmp_path):
    member = tar({"a": FIRST})[:-1024]
    starts = {
        "global": pax_tar({}, {"comment": "x"})[:1024],
        "label": with_field(tar({"l": b""}), 156, b"V")[:512],
    }
    files = {}
    for case, start in starts.items():
        files |= {case: start, f"later-{case}": member + start, f"sound-{case}": start + bytes(1024)}
        files[f"half-marker-{case}"] = start + member + bytes(512)
    for case, rows in count_each(tmp_path, files).items():
        assert rows[-1]["status"] == ("ok" if case.startswith(("sound", "half")) else "truncated"), case


def test_realsize_means_nothing_in_a_member_that_is_not_sparse(tmp_path):
    archive = tar({"a": FIRST, "b": SECOND})
    files = {str(size): with_field(archive, 483, b"%011o\0" % size) for size in (0, 5, len(FIRST) + 1000)}
    for rows in count_each(tmp_path, files).values():
        assert brief(rows) == [whole(FIRST, "a"), whole(SECOND, "b")]


def test_bad_metadata_is_no_damage_but_a_bad_header_is(tmp_path):
    keys = ["SCHILY.acl.access", "SCHILY.acl.default", "SCHILY.acl.ace", "SCHILY.fflags", "hdrcharset"]
    odd = dict.fromkeys([*keys, "LIBARCHIVE.symlinktype"], "nonsense:::")
    odd |= {"gid": "-1", "mtime": "-1.5", "SCHILY.ino": str(2**64 - 1)}
    bad = {
        "malformed": flip(pax_tar({"size": str(len(FIRST))}), 512, 0x40),
        "map": pax_tar({"GNU.sparse.size": "99999", "GNU.sparse.map": f"x,{len(FIRST)}"}),
        "later-map": pax_tar({"GNU.sparse.size": "99999", "GNU.sparse.map": f"0,512,x,{len(FIRST) - 512}"}),
        "size": pax_tar({"size": "-1"})[:1024] + with_field(tar({"a": FIRST}), 124, b"0" * 11),
    }
    rows = count_each(tmp_path, {key: pax_tar({key: value}) for key, value in odd.items()} | bad)
    assert {key: brief(rows[key]) for key in odd} == dict.fromkeys(odd, [whole(FIRST, "a")])
    for case in bad:
        assert "corrupt" in [row["status"] for row in rows[case]], case


@pytest.mark.parametrize("stated, status", [(4, "ok"), (200, "corrupt")])
def test_a_zstd_frame_that_ends_in_an_empty_block_is_held_to_its_length(stated, status):
    frame = b"\x28\xb5\x2f\xfd\x20" + bytes([stated]) + b"\x20\0\0a\nb\n" + b"\1\0\0"
    assert ends(count_piped(frame)) == [(None, status)]
