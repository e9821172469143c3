"""The public test files of each format give what the format's own tool gives."""

import io
import subprocess
import tarfile
import zipfile
from collections import defaultdict

import pytest

from packing import MEASURES, brief, measured, whole
from programs import count, samples

MAGICS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x02\x21\x4c\x18": "lz4",
}
SUFFIXES = {".lzma": "xz", ".lz4": "lz4", ".zst": "zstd"}
# The tools decode these, and ignore or merely mention what is wrong with them. Three end in junk. The tar has
# no end marker, exactly like one that was truncated between two members.
FLAWED = {
    "test_compat_gzip_2.tgz": "trailing-data",
    "test_compat_bzip2_2.tbz": "trailing-data",
    "test_compat_lz4_2.tar.lz4": "trailing-data",
    "test_compat_tar_hardlink_1.tar": "truncated",
}
# zeroSeq_2B.zst is valid, but Debian 12's libzstd 1.5.4 rejects it.
NOT_DECODED = {"sherlock.Z": "unsupported", "sherlock.br": "unsupported", "zeroSeq_2B.zst": "corrupt"}
ZIP_METHOD_TOOLS = {93: "zstd", 95: "xz"}


def decompress(program, data):
    return subprocess.run([program, "-dc"], input=data, capture_output=True).stdout


def zip_member(data, archive, info):
    if info.compress_type not in ZIP_METHOD_TOOLS:
        return archive.read(info)
    header = data[info.header_offset :]
    start = 30 + int.from_bytes(header[26:28], "little") + int.from_bytes(header[28:30], "little")
    return decompress(ZIP_METHOD_TOOLS[info.compress_type], header[start : start + info.compress_size])


def zip_contents(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in sorted(archive.infolist(), key=lambda each: each.header_offset):
            if not info.filename.endswith(("/", "\\")) and info.external_attr >> 28 != 0o12:
                yield from contents(zip_member(data, archive, info))


def tar_contents(data):
    def run_tar(*words):
        return subprocess.run(["tar", "--ignore-zeros", *words], input=data, capture_output=True).stdout

    extracted = io.BytesIO(run_tar("-xO"))
    for line in run_tar("-tv", "--numeric-owner").splitlines():
        if line.startswith(b"-"):
            yield from contents(extracted.read(int(line.split()[2])))


def contents(data, suffix=""):
    """The content of each row, by the tools."""
    program = next((tool for magic, tool in MAGICS.items() if data.startswith(magic)), SUFFIXES.get(suffix))
    if program:
        yield from contents(decompress(program, data))
    elif data.lstrip(b"\0").startswith(b"PK\3\4"):
        yield from zip_contents(data)
    elif any(data[: tarfile.BLOCKSIZE]) and tarfile.is_tarfile(io.BytesIO(data)) or suffix == ".tar":
        yield from tar_contents(data)
    else:
        yield data.decode("utf-16").encode() if data.startswith(b"\xff\xfe") else data


@pytest.mark.release_only
def test_every_sample_gives_what_its_tool_gives():
    folder = samples("formats")
    rows = defaultdict(list)
    for row in count(*MEASURES, folder)["files"]:
        rows[row["path"]].append(row)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    assert len(paths) == len(rows) > 0
    for path in paths:
        own = rows[str(path)]
        if path.name == "zeroSeq_2B.zst" and own[0]["status"] == "ok":  # as with a later libzstd than 1.5.4
            assert brief(own) == [whole(b"Hello World!\n")]
            continue
        status = (FLAWED | NOT_DECODED).get(path.name)
        assert [row["status"] for row in own if row["status"] != "ok"] == ([status] if status else []), path
        if path.name not in NOT_DECODED:
            expected = [measured(content) for content in contents(path.read_bytes(), path.suffix)]
            counted = own if "member" not in own[0] else [row for row in own if "member" in row]
            assert [row["counts"] for row in counted] == (expected or [measured(b"")]), path
