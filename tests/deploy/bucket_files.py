"""The files that are counted both on disk and in MinIO. All are access logs, so every query suits them."""

import random
import time

from minio_server import PART_BYTES
from packing import CODECS, bgzf_block, pieces, tar, zip_of

START = 1772359200  # 2026-03-01T10:00:00Z
SMALL_FILES = 1200
# MinIO refuses a key of which a whole part is empty, "." or "..".
ODD_NAMES = [
    *[
        "a space",
        " before",
        "after ",
        "a+plus",
        "a + b",
        "day=01/hour=02/part",
        "100%",
        "%2F%41",
        "%2e%2e/up",
    ],
    *["köln/日本語 🪵", "ko\u0308ln", "two..dots", "..before/after..", "...", "a?b#c&d;e", "<a>'\"&amp;"],
    *["back\\slash", "a\ttab", "a\nnewline", "a\x01control", "*[a]~!$(b),@:", "/".join(["long" * 50] * 4)],
    # The order of these keys is not that of a walk.
    *["order/a", "order-b/a", "order.c", "order0", "Order"],
]


def access_log(lines, seed):
    """Ten lines a second from START."""
    chance = random.Random(seed)

    def line(number):
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(START + number // 10))
        request = f"{chance.choice(['GET', 'POST'])} /item/{chance.randrange(300)} HTTP/1.1"
        answer = f"{chance.choice([200, 200, 200, 304, 404, 503])} {chance.randrange(9000)}"
        agent = f"agent/{chance.randbytes(40).hex()}"
        return f'192.0.2.{chance.randrange(250)} - - [{stamp} +0000] "{request}" {answer} "-" "{agent}"\n'

    return "".join(map(line, range(lines))).encode()


def large_files():
    """Each is uploaded in parts, and takes several requests to read."""
    text = access_log(200_000, "large")
    files = {
        "plain.log": text,
        "one.gz": CODECS["gzip"](text),
        "blocks.gz": b"".join(map(bgzf_block, [*pieces(text, 60_000), b""])),
        "frames.zst": b"".join(map(CODECS["zstd"], pieces(text, 1 << 20))),
        "members.zip": zip_of({"first.log": text, "last.log": access_log(10, "last")}),
        "members.tar": tar({"first.gz": CODECS["gzip"](text), "last.log": access_log(10, "last")}),
    }
    assert all(len(content) > PART_BYTES for content in files.values())
    return files


def packed_files():
    members = {f"logs/{number}.log": access_log(200, number) for number in range(3)}
    return {
        **{f"log.{name}": pack(access_log(2000, name)) for name, pack in CODECS.items()},
        "logs.zip": zip_of(members),
        "streamed.zip": zip_of(members, streamed=True),
        "logs.tar": tar(members),
        "logs.tar.gz": CODECS["gzip"](tar(members)),
    }


def small_files():
    """More than one page of a listing."""
    forms = [("log", bytes), ("log.gz", CODECS["gzip"])] * (SMALL_FILES // 2)
    return {
        f"{number % 7}/part {number}+.{suffix}": pack(access_log(1 + number % 20, number))
        for number, (suffix, pack) in enumerate(forms)
    }


def write(directory):
    folders = {
        "empty": {"a.log": b"", "b": b""},
        "large": large_files(),
        "odd": {name: access_log(3 + number, name) for number, name in enumerate(ODD_NAMES)},
        "packed": packed_files(),
        "small": small_files(),
    }
    for folder, files in folders.items():
        for name, content in files.items():
            (directory / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / folder / name).write_bytes(content)
