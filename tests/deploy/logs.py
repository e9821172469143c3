"""The files that every deployment counts, and the right answer. With the query they need each library
that is loaded at first use."""

import bz2
import gzip
import io
import json
import lzma
import re
import subprocess
import tarfile
from collections import Counter

# The last pattern would run a command, or lose a part, if a shell ever read it.
AWKWARD = """it's "$(true)" `id`; [*] %a"""
PATTERNS = [r"status=5\d\d", r"(\d)\1$", re.escape(AWKWARD)]
QUERY = ["--lines", *(word for pattern in PATTERNS for word in ("-e", pattern))]
# A shell would take the condition for a redirection. The third column of most lines is their number.
GROUPED_QUERY = ["--where", "status>=500", "--by", "status", "--top", "3", "--events", "--distinct", "3"]


def text(lines):
    return "".join(
        f"{AWKWARD if n % 97 == 0 else 'GET'} status={200 + n * 7 % 400} {n}\n" for n in range(lines)
    )


def through(program):
    return lambda data: subprocess.run([program, "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout


def tar(data):
    packed = io.BytesIO()
    member = tarfile.TarInfo("member.log")
    member.size = len(data)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


FILES = {
    "large.log": (200_000, bytes),
    "a name.log": (100, bytes),
    "utf16.log": (200, lambda data: data.decode().encode("utf-16")),
    "a.gz": (300, gzip.compress),
    "a.bz2": (400, bz2.compress),
    "a.xz": (500, lzma.compress),
    "a.zst": (600, through("zstd")),
    "a.lz4": (700, through("lz4")),
    "a.tar": (800, tar),
}


def write(directory):
    """Writes the files, and gives the totals of QUERY."""
    lines = []
    for name, (count, encode) in FILES.items():
        (directory / name).write_bytes(encode(text(count).encode()))
        lines += text(count).splitlines()
    matches = {f"match:{p}": sum(bool(re.search(p, line)) for line in lines) for p in PATTERNS}
    assert all(matches.values())
    return {"lines": len(lines), **matches}


def check_groups(output):
    """The result of GROUPED_QUERY over the files, in which values recur across files and so across shards."""
    lines = [line for count, _ in FILES.values() for line in text(count).splitlines()]
    events = [(re.search(r"status=(\d+)", line)[1], line.split()[2]) for line in lines]
    events = [event for event in events if int(event[0]) >= 500]
    sizes = Counter(status for status, _ in events)

    def counts(chosen):
        return {"events": len(chosen), "distinct:3": len({column for _, column in chosen})}

    top = sorted(sizes, key=lambda status: (-sizes[status], status))[:3]
    result = json.loads(output)
    assert result["complete"] and result["group_count"] == len(sizes) and result["total"] == counts(events)
    assert result["groups"] == [
        {"key": [status], "counts": counts([event for event in events if event[0] == status])}
        for status in top
    ]
