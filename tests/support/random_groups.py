"""Seeded JSON logs, and grouped queries to ask of them."""

import gzip
import json
import os

from shards import write


HOSTILE_KEYS = ["", None, "=1+1", 'a"b\\', "\x1b[2J", "\\x1b[2J", "two\nlines", "日本語"]


def at(hour):
    return f"2026-03-01T{hour:02}:00:00Z"


def random_events(generator, size):
    keys = [*HOSTILE_KEYS, *(f"long-common-start-{number}" for number in range(30))]
    return [
        {
            "ts": at(generator.choice([1, 2, 5, 9])),
            "k": generator.choice(keys),
            "user": f"u{generator.randrange(40)}",
            "n": generator.randrange(-50, 900) / 8,
        }
        for _ in range(size)
    ]


def make_random_logs(generator):
    os.mkdir("logs")
    for number in range(generator.randint(1, 5)):
        lines = [json.dumps(event).encode() for event in random_events(generator, generator.choice([9, 90]))]
        if generator.random() < 0.5:
            lines.insert(generator.randrange(5, len(lines)), b"panic: not JSON")
        content = b"\n".join([*lines, b'{"ts": "%b", "k": "\xff", "n": "x"}\n' % at(3).encode()])
        write(f"logs/{number}", gzip.compress(content) if generator.random() < 0.3 else content)


def random_query(generator):
    choices = ["--by k", "--by user", "--top 3", "--show 40", "--distinct user", "--mean n", "--max _time"]
    choices += ["--percentile 50,99:n", "-e u1", "--total", f"--every {generator.choice(['1h', 'auto'])}"]
    words = [word for choice in choices if generator.random() < 0.4 for word in choice.split()]
    if not {"--by", "--every"} & set(words):
        words = [word for word in words if word not in ("--top", "3")]
    return [*words, "--events"]
