"""Queries of every kind that need much memory, with files whose right answers follow from their size."""

import json
import subprocess
from dataclasses import dataclass

USERS = 5000
WORDS = 10_000
WIDE_BYTES = 16_000
SMALL_FILES = 1000


@dataclass(frozen=True)
class Sizes:
    ids: int = 2_500_000
    some: int = 400_000
    words: int = 200_000
    wide: int = 6000
    long_bytes: int = 40_000_000


@dataclass(frozen=True)
class Query:
    words: list
    total: dict  # Measures that are left out are 0.
    groups: int | None = None
    examples: int = 0

    def judge(self, text):
        """Checks a JSON result, and says whether it is "right" or "limit"."""
        result = json.loads(text)
        if not result["complete"]:
            problems = [row for row in result["files"] if row["status"] != "ok"]
            causes = {(row["status"], "--max-" in row["detail"]) for row in problems}
            assert ("limit", True) in causes and causes <= {("limit", True), ("cancelled", True)}, problems[
                :3
            ]
            return "limit"
        assert {name: value for name, value in result["total"].items() if value} == self.total
        assert len(result.get("examples", [])) == self.examples
        if self.groups is not None and "--mergeable" not in self.words:
            assert result["group_count"] == self.groups
            shown = [group["counts"] for group in result["groups"]] + [result.get("other", {})]
            for name in [name for name in self.total if name == "events" or name.startswith("match:")][:3]:
                assert sum(counts.get(name, 0) for counts in shown) == self.total[name]
        return "right"


def event(number):
    minute, second = divmod(number // 100 % 3600, 60)
    time, digits = f"2026-03-01T10:{minute:02}:{second:02}Z", number * 0x9E3779B97F4A7C15 % 2**64
    return f'{{"time":"{time}","id":"{digits:016x}","u":"u{number % USERS}","ms":{number % 100}}}\n'


def write_lines(path, lines):
    with open(path, "w") as file:
        file.writelines(lines)


def write_files(root, sizes):
    write_lines(root / "ids.json", map(event, range(sizes.ids)))
    write_lines(root / "some.json", map(event, range(sizes.some)))
    write_lines(
        root / "words.json", (f'{{"id":{n},"text":"w{n % WORDS:05}x"}}\n' for n in range(sizes.words))
    )
    write_lines(root / "wide.log", (f"{n} {'x' * WIDE_BYTES}\n" for n in range(sizes.wide)))
    write_lines(
        root / "long.json", [event(0) * 10, '{"u":"u0","text":"', "line\\n" * (sizes.long_bytes // 6), '"}\n']
    )
    frames = "\tat org.example.Service.call(Service.java:42)\n"
    start = "2026-03-01 10:00:00 ERROR failed\n"
    write_lines(
        root / "trace.log", [start * 10, frames * (sizes.long_bytes // len(frames)), "\tat OutOfMemory\n"]
    )
    (root / "many").mkdir()
    for place in range(SMALL_FILES):
        write_lines(root / "many" / f"{place}.json", map(event, range(place * 100, place * 100 + 100)))
    packing = "gzip -1k some.json && zstd -q1 --long=26 <some.json >some.json.zst && tar czf many.tgz many"
    subprocess.run(packing, shell=True, cwd=root, check=True)


def queries(sizes):
    """By name. A path comes last."""
    ids, some, many = sizes.ids, sizes.some, 100 * SMALL_FILES
    minutes = min(60, -(-some // 6000))
    patterns = [f"w{number:05}x" for number in range(WORDS)]
    matches = {f"match:{pattern}": sizes.words // WORDS for pattern in patterns}
    literals = ["-F", *(f"-e{pattern}" for pattern in patterns)]
    table = {
        "distinct ids by user": ("--by u --distinct id ids.json", {"distinct:id": ids}, USERS),
        "distinct ids": ("--distinct id ids.json", {"distinct:id": ids}),
        "distinct ids of top users": ("--by u --top 3 --distinct id some.json", {"distinct:id": some}, USERS),
        "state of many groups": ("--by id --mergeable ids.json", {"events": ids}, ids),
        "state of some groups": ("--by id --mergeable some.json", {"events": some}, some),
        "a shard": ("--by id --shard 0/1 --shard-size 1M some.json", {"events": some}, some),
        "top of many groups": ("--by id --top 3 ids.json", {"events": ids}, ids),
        "all of some groups": ("--by id some.json", {"events": some}, some),
        "a set in each group": ("--by id --top 3 --distinct u some.json", {"distinct:u": USERS}, some),
        "a percentile in each": ("--by id --top 3 --percentile 100:ms some.json", {"p100:ms": 99}, some),
        "top keys over time": ("--every 1m --by id --top 3 some.json", {"events": some}, some),
        "chosen periods": ("--every auto --distinct id some.json", {"distinct:id": some}),
        "users by minute": ("--every 1m --by u --top 5 some.json", {"events": some}, USERS * minutes),
        "groups from gzip": ("--by id --top 3 some.json.gz", {"events": some}, some),
        "groups from a long window": ("--by id --top 3 some.json.zst", {"events": some}, some),
        "groups from many files": ("--by id many", {"events": many}, many),
        "sets from an archive": ("--distinct id many.tgz", {"distinct:id": many}),
        "templates": ("--by _template --top 3 some.json", {"events": some}),
        "a long value": ("--where text~line --by u long.json", {"events": 1}, 1),
        "a long trace": ("--where ~OutOfMemory trace.log", {"events": 1}),
        "a regex on a long line": (r"-e u0.*n.\}$ long.json", {r"match:u0.*n.\}$": 1}),
        "lines": ("ids.json", {"lines": ids}),
    }
    return {
        **{name: Query(words.split(), *answer) for name, (words, *answer) in table.items()},
        "wide examples": Query(
            ["--show", str(sizes.wide), "wide.log"], {"events": sizes.wide}, None, sizes.wide
        ),
        "some wide examples": Query(["--show", "500", "wide.log"], {"events": sizes.wide}, None, 500),
        "patterns by id": Query([*literals, "--by", "id", "--top", "3", "words.json"], matches, sizes.words),
        "patterns": Query([*literals, "--total", "words.json"], matches),
    }
