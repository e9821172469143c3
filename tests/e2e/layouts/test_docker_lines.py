"""Docker's usual line has a reader of its own, which must agree with Python's and refuse what it refuses."""

import json
import random

from layouts import FITS, MISFIT, read

SOUND = [*"ab c=", "é", "x" * 31, "y" * 70, r"\"", r"\\", r"\/", r"\t", r"\u003c", r"\u00e9", r"\u0141"]
BROKEN = [r"\q", r"\u00g1", r"\u003g", "\t", '"x']


def line(written):
    return '{"log":"' + written + r'\n","stream":"stderr","time":"2026-03-01T10:00:00Z"}' + "\n"


def test_escapes_are_decoded_and_checked_wherever_they_lie(tmp_path):
    rng = random.Random(1)
    lines, expected = [], []
    for number in range(1500):
        pieces = rng.choices(SOUND, k=rng.randrange(30))
        is_broken = number % 10 == 9
        if is_broken:
            pieces.insert(rng.randint(0, len(pieces)), rng.choice(BROKEN))
        text = "".join(pieces)
        # The payload is JSON itself, so a field of it shows every decoded byte.
        if not is_broken:
            value = json.loads(f'"{text}"')
            payload = json.dumps({"k": value}, ensure_ascii=False)
            written = json.dumps(payload, ensure_ascii=number % 2 == 0)[1:-1].replace("<", r"\u003c")
        lines.append(line(text if is_broken else written))
        expected.append((MISFIT, [None, None]) if is_broken else (FITS, [value, "stderr"]))
    reading = read(tmp_path / "log", "".join(lines), "k", "stream")
    assert reading.layout == "container"
    assert list(zip(reading.each("fit"), reading.values)) == expected
