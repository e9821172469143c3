"""No result of a query that reads events depends on threads, buffers, compression or shards."""

import gzip
import json
import random

import pytest

from programs import MIB, count, run

SEED = 12
SIZE = 2 * MIB + MIB // 2  # three spans
MEASURES = ["--events", "-l", "--bytes", "-e", r"x\d\b", "--distinct=id", "--sum=v", "--percentile=90:v"]
QUESTIONS = [
    ["--by=k,_level", "--top=20", *MEASURES, "--show=2"],
    ["--where=k=k7", "--where=~late", "--max=v", "--events", "--show=3"],
]


def fields(chance, late):
    """Faults come only late, so that a warning's line has to be worked out across the cuts."""
    value = "n/a" if late and chance.random() < 0.01 else f"{chance.randrange(10**5) / 100}"
    note = "x" * int(chance.paretovariate(0.8) % 3000) + str(chance.randrange(20))
    return f"k{int(chance.paretovariate(0.5)) % 300}", chance.randrange(20000), value, "late" * late + note


def json_entry(chance, late):
    if late and chance.random() < 0.002:
        return chance.choice(["panic: k7 late\n", "\n", '{"k":"k7","note":"late\n'])
    k, number, value, note = fields(chance, late)
    return json.dumps({"level": "info", "k": k, "id": number, "v": value, "note": note}) + "\n"


def text_entry(chance, late):
    head = "2026-03-01 10:00:00,123 {} k={} id={} v={} {}\r\n"
    depth = chance.choice([0] * 300 + [3] * 30 + [1000])
    return (
        head.format(chance.choice(["INFO", "ERROR"]), *fields(chance, late)) + "\tat a.B.run x1\r\n" * depth
    )


def csv_entry(chance, late):
    return 'info,{},{},{},"{}"\n'.format(*fields(chance, late))


def csv_entry_with_newlines(chance, late):
    inside = ("\nand so" + "\ninfo,k7,1,1,late" * 20) * late
    return 'info,{},{},{},"{}{}"\n'.format(*fields(chance, late), inside)


def container_entry(chance, late):
    payload = "level=warn k={} id={} v={} note={}".format(*fields(chance, late))
    parts = [("P", payload[:17]), ("P", payload[17:20]), ("F", payload[20:])] if late else [("F", payload)]
    return "".join(f"2026-03-01T10:00:00.1Z stdout {tag} {part}\n" for tag, part in parts)


CSV_HEADER = "\ufefflevel,k,id,v,note\n"
LOGS = {
    "json": ("", json_entry),
    "text": ("starting\n", text_entry),
    "csv": (CSV_HEADER, csv_entry),
    "csv with newlines": (CSV_HEADER, csv_entry_with_newlines),
    "container": ("", container_entry),
}


def make_log(name):
    (header, entry), chance = LOGS[name], random.Random(SEED)
    entries, size = [header], 0
    while size < SIZE:
        entries.append(entry(chance, size > MIB // 2))
        size += len(entries[-1])
    return "".join(entries).encode()[:-1]


def essence(result):
    assert result["complete"], result["files"]
    return {
        key: result.get(key) for key in ("groups", "group_count", "other", "total", "examples", "warnings")
    }


@pytest.mark.parametrize("name", LOGS)
def test_every_way_of_reading_gives_one_result(name, tmp_path):
    content = make_log(name)
    for folder, stored in (("plain", content), ("packed", gzip.compress(content, 1))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "log").write_bytes(stored)
    plain, packed = tmp_path / "plain", tmp_path / "packed"

    for question, shard_size in zip(QUESTIONS, ("1M", "5003")):
        expected = essence(count(*question, "-j1", "log", cwd=packed))
        assert expected["total"]["events"] > 0 and expected["examples"]
        for folder, options in (
            (packed, ["-j4"]),
            (plain, ["-j3", "--io=mmap"]),
            (plain, ["-j1", "--kernel=scalar"]),
        ):
            assert essence(count(*question, *options, "log", cwd=folder)) == expected, (folder.name, options)

        shards = [tmp_path / f"{index}.json" for index in range(3)]
        for index, shard in enumerate(shards):
            options = [f"--shard={index}/3", f"--shard-size={shard_size}", "--format=json", "--output", shard]
            assert run(*question, *options, "log", cwd=plain).returncode == 0
        assert essence(count("--merge", *reversed(shards))) == expected
