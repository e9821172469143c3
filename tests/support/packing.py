"""Makes compressed files and archives, and counts many of them in one run."""

import bz2
import functools
import gzip
import io
import lzma
import random
import struct
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from programs import count

Packer = Callable[[bytes], bytes]


def tool(*command: str) -> Packer:
    """A function that pipes its bytes through the command."""

    @functools.lru_cache(maxsize=64)
    def pipe(data: bytes) -> bytes:
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    return pipe


def deflate(data: bytes, level: int = 6) -> bytes:
    packer = zlib.compressobj(level, wbits=-zlib.MAX_WBITS)
    return packer.compress(data) + packer.flush()


def bgzf_block(data: bytes) -> bytes:
    body = deflate(data, 1) + struct.pack("<II", zlib.crc32(data), len(data))
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", 17 + len(body)) + body


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


# Each makes one stream that carries a checksum of its content.
CODECS: dict[str, Packer] = {
    "gzip": functools.partial(gzip.compress, compresslevel=1, mtime=0),
    "zstd": tool("zstd", "-1", "--check"),
    "xz": functools.partial(lzma.compress, preset=0),
    "bzip2": functools.partial(bz2.compress, compresslevel=1),
    "lz4": tool("lz4", "-q", "-B4"),
}
lzma_alone = functools.partial(lzma.compress, format=lzma.FORMAT_ALONE, preset=0)
lz4_legacy = tool("lz4", "-l")


def skippable_frame(content: bytes, number: int = 0) -> bytes:
    return struct.pack("<II", 0x184D2A50 + number, len(content)) + content


def log(lines: int, seed: int = 0) -> bytes:
    """Text that compresses about as well as a real log."""
    rng = random.Random(seed)
    return b"".join(
        b"%06d GET /item/%x took=%dms\n" % (line, rng.getrandbits(32), rng.randrange(900))
        for line in range(lines)
    )


def tar(members: Mapping[str, Any], format: int = tarfile.GNU_FORMAT) -> bytes:
    """Of a dictionary from names to contents; a TarInfo in place of the content is added as it is."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=format, encoding="utf-8") as archive:
        for name, content in members.items():
            if isinstance(content, tarfile.TarInfo):
                content.name = name
                archive.addfile(content)
            else:
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
        length = archive.offset + 2 * tarfile.BLOCKSIZE
    return out.getvalue()[:length]


class Unseekable(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zip_of(members: Mapping[Any, bytes], method: int = zipfile.ZIP_DEFLATED, streamed: bool = False) -> bytes:
    """A streamed zip has each member's lengths and checksum after its data."""
    out = Unseekable() if streamed else io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(
                name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name), content, method
            )
    return out.getvalue()


def flip(data, offset, mask=0xFF):
    changed = bytearray(data)
    changed[offset] ^= mask
    return bytes(changed)


def measured(content):
    """What count_each() measures, for this content."""
    return {"lines": content.count(b"\n"), "bytes": len(content), "words": len(content.split())}


MEASURES = ("--lines", "--bytes", "--words")


def count_each(folder, files, *options):
    """Writes a dictionary from names to contents, counts them in one run, and gives the rows of each."""
    folder = Path(folder) / "each"
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    rows = defaultdict(list)
    for row in count(*MEASURES, *options, folder)["files"]:
        rows[Path(row.pop("path")).name].append(row)
    assert rows.keys() == files.keys()
    return dict(rows)


def count_piped(data, *options):
    rows = count(*MEASURES, *options, input=data)["files"]
    for row in rows:
        del row["path"]
    return rows


def brief(rows):
    """The member, status and counts of each row."""
    return [(row.get("member"), row["status"], row["counts"]) for row in rows]


def whole(content, member=None):
    """What brief() gives for a complete row."""
    return (member, "ok", measured(content))


def add_to_journal(path, entries, first=0):
    """Each entry is a dictionary of fields. `first` is the number of those that the journal has."""
    export = b""
    for number, entry in enumerate(entries, first):
        export += b"__REALTIME_TIMESTAMP=%d\n" % (1772323200_000000 + number * 1001)
        export += b"__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%032d\n" % (number + 1, 1)
        export += b"".join(
            b"%b\n%b%b\n" % (k.encode(), struct.pack("<Q", len(v)), v) for k, v in entry.items()
        )
        export += b"\n"
    with tempfile.NamedTemporaryFile() as file:
        file.write(export)
        file.flush()
        subprocess.run(
            ["/lib/systemd/systemd-journal-remote", "-o", path, file.name], check=True, capture_output=True
        )
