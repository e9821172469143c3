"""Writes a small file of each format, and of some stacks of them, as first inputs for fuzz_unpack."""

import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import packing  # noqa: E402

# The last byte of an input: as a pipe in tiny pieces, as a file, and repeated for the helpers.
SETTINGS = (0x00, 0x14, 0xE8)


def cpio_member(name: bytes, content: bytes) -> bytes:
    """In the odc format."""
    fields = (0o70707, 0, 1, 0o100644, 0, 0, 1, 0)
    return b"%06o" * 8 % fields + b"%011o%06o%011o%b\0%b" % (0, len(name) + 1, len(content), name, content)


def seeds() -> dict[str, bytes]:
    text = packing.log(4)
    gzip = packing.CODECS["gzip"]
    members = {"a": text, "b.gz": gzip(text), "é" * 60: b""}
    holes = tarfile.TarInfo()
    holes.pax_headers = {"GNU.sparse.size": "9000", "GNU.sparse.map": "9000,0"}
    return {
        **{name: pack(text) + bytes(4) + pack(b"") for name, pack in packing.CODECS.items()},
        "lzma": packing.lzma_alone(text),
        "zlib": zlib.compress(text) * 2,
        "lzip": packing.tool("lzip", "-0")(text),
        "bzip2-block": packing.CODECS["bzip2"](packing.log(60)),
        "cpio": cpio_member(b"a", text) + cpio_member(b"TRAILER!!!", b""),
        "zip-after-a-stub": b"#!/bin/sh\n" + packing.zip_of(members),
        "lz4-legacy": packing.lz4_legacy(text),
        "bgzf": packing.bgzf_block(text),
        "zstd-sized": packing.tool("zstd", "--stream-size=15000")(b"ab\n" * 5000),
        "zstd-frames": packing.skippable_frame(b"note") + packing.CODECS["zstd"](text),
        "xz-blocks": packing.tool("xz", "-0", "-T2", "--block-size=60")(text),
        "utf-16": "é\U0001f600\n".encode("utf-16"),
        "gnu": packing.tar(members),
        "pax": packing.tar({"holes": holes, **members}, tarfile.PAX_FORMAT),
        "tar.gz": gzip(packing.tar(members)),
        "zip": packing.zip_of(members),
        "zip-stored": packing.zip_of(members, zipfile.ZIP_STORED, streamed=True),
        "zip-streamed": packing.zip_of(members, streamed=True),
        "zip-bzip2": packing.zip_of(members, zipfile.ZIP_BZIP2),
        "zip-lzma": packing.zip_of(members, zipfile.ZIP_LZMA),
        "zip64": packing.tool("zip", "-q", "-", "-")(text),
    }


if __name__ == "__main__":
    for name, data in seeds().items():
        for settings in SETTINGS:
            (Path(sys.argv[1]) / f"{name}-{settings:x}").write_bytes(data + bytes([settings]))
