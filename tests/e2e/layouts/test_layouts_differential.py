"""The JSON and CSV layouts against Python's readers, on seeded input. LAYOUT_SEEDS=1000 makes a long run."""

import csv
import io
import json
import os
import random
import re

import pytest

from layouts import FITS, MISFIT, lines, read

SEEDS = range(int(os.environ.get("LAYOUT_SEEDS", 4)))
CUTS = [[], ["-s", 5, "-b", 2, "-k"]]
KEYS = ["a", "b", "a.b", "level", "é", 'q"', "", "a_rather_long_key_name", "twelve_bytes"]
JSON_FIELDS = [
    "a.b",
    "b",
    "b.a",
    "a.b.a",
    "level",
    "é",
    'a.q"',
    "a_rather_long_key_name",
    "twelve_bytes",
    "a",
]
PIECES = [
    "x",
    "info",
    " ",
    '"',
    "\\",
    "/",
    "\n",
    "\t",
    "é",
    "😀",
    "\ud800",
    '","b":"',
    "{",
    "}",
    ":",
    "\0",
    "y" * 70,
]
NUMBERS = [
    "0",
    "-0",
    "7",
    "200",
    "12.50",
    "-3e5",
    "1E+2",
    "0.001",
    "12345678",
    "1.123456789",
    "NaN",
    "-Infinity",
]


class Number(str):
    """As it is written."""


class Members(list):
    """An object's keys and values, in order."""


def parse(text):
    return json.loads(
        text, object_pairs_hook=Members, parse_int=Number, parse_float=Number, parse_constant=Number
    )


def random_string(rng):
    text = "".join(rng.choices(PIECES, k=rng.randrange(4)))
    return json.dumps(text, ensure_ascii="\ud800" in text or rng.random() < 0.5)


def random_shape(rng, depth=0):
    """A function that writes an object with the same keys each time, as a program does, and other values."""
    colon, comma = rng.choice([(":", ","), (":", ","), (": ", ", "), (" :\t", " , ")])
    members = [
        (json.dumps(key, ensure_ascii=rng.random() < 0.3), random_value(rng, depth))
        for key in rng.choices(KEYS, k=rng.randrange(6))
    ]
    return lambda: "{" + comma.join(key + colon + value() for key, value in members) + "}"


def random_value(rng, depth):
    def array():
        element = random_value(rng, depth + 1)
        return "[" + ",".join(element() for _ in range(rng.randrange(3))) + "]"

    leaves = [
        lambda: random_string(rng),
        lambda: rng.choice(NUMBERS),
        lambda: rng.choice(["true", "false", "null"]),
    ]
    choices = (
        leaves + [lambda: rng.choice(leaves)()] + ([array, random_shape(rng, depth + 1)] if depth < 2 else [])
    )
    return rng.choice(choices)


def damaged(rng, line):
    at = rng.randrange(1, len(line))
    return (
        line[:at] + rng.choice(["", *'"\\{}[],:0.e-u \t\x01']) + line[at + rng.choice([0, 1, 1, len(line)]) :]
    )


def reached(value, name):
    """The values of a dotted name below `value`."""
    if not name:
        return [] if value is None else [value]
    if not isinstance(value, Members):
        return (
            [found for member in value for found in reached(member, name)] if isinstance(value, list) else []
        )
    below = (
        reached(member, name[len(key) + 1 :]) for key, member in value if f"{name}.".startswith(f".{key}.")
    )
    return next(filter(None, below), [])


def named_values(members, prefix=""):
    for key, value in members:
        name = prefix + key
        yield name, value
        if isinstance(value, Members):
            yield from named_values(value, f"{name}.")
        elif isinstance(value, list):
            for field in JSON_FIELDS:
                if field.startswith(f"{name}.") and (found := reached(value, field[len(name) :])):
                    yield field, found if len(found) > 1 else found[0]


def assert_is_value(got, wanted):
    if isinstance(wanted, list):
        assert parse(got) == wanted
    elif isinstance(wanted, bool):
        assert got == str(wanted).lower()
    else:
        assert got == (wanted and re.sub("[\ud800-\udfff]", "\ufffd", wanted))


@pytest.mark.parametrize("seed", SEEDS)
def test_json_lines_read_as_python_reads_them(tmp_path, seed):
    rng = random.Random(seed)
    shapes = [random_shape(rng) for _ in range(12)]
    texts = [rng.choice(shapes)() for _ in range(1500)]
    texts = [damaged(rng, text) if rng.random() < 0.3 else text for text in texts]
    texts = [text for text in texts if "}{" not in text]  # which may be two events
    fields = JSON_FIELDS[: len(JSON_FIELDS) - seed % 2]
    reading = read(tmp_path / "f", lines(*texts), *fields, options=["-l", "json"], cuts=CUTS)
    assert set(reading.each("fit")) == {FITS, MISFIT}
    for text, fit, values in zip(texts, reading.each("fit"), reading.values, strict=True):
        try:
            first_values = dict(reversed(list(named_values(parse(text)))))
        except json.JSONDecodeError:
            assert fit == MISFIT, text
            continue
        assert fit == FITS, text
        for field, value in zip(fields, values):
            assert_is_value(value, first_values.get(field))


def assert_rows_are_pythons(path, content, separator, names):
    rows = list(csv.reader(io.StringIO(content, newline=""), delimiter=separator))[1:]
    rows = [[cell.replace("\r\n", "\n") for cell in row] for row in rows]
    reading = read(path, content, *names, "2", cuts=CUTS)
    assert reading.layout == "csv"
    assert reading.values == [[*row, row[1]] for row in rows]
    assert set(reading.each("fit")) == {FITS}


@pytest.mark.parametrize("seed", SEEDS)
def test_csv_reads_as_python_reads_it(tmp_path, seed):
    rng = random.Random(seed)
    separator = ",;\t|"[seed % 4]
    pieces = ["x", "12", " ", '"', '""', ",", ";", "\t", "|", "é", "y" * 70, "\\"]
    names = ["id", "kind", "note", "more", "last"][: rng.randrange(2, 6)]
    out = io.StringIO()
    writer = csv.writer(
        out,
        delimiter=separator,
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerow(names)
    first_newline_row = rng.choice([0, 2500, 3000])
    for number in range(3000):
        if number == first_newline_row:
            pieces += ["\n", "\r\n"]
        writer.writerow([number, *("".join(rng.choices(pieces, k=rng.randrange(5))) for _ in names[1:])])
    assert_rows_are_pythons(tmp_path / rng.choice(["f", "f.csv"]), out.getvalue(), separator, names)


@pytest.mark.parametrize("seed", SEEDS)
def test_stray_quotes_end_rows_where_python_ends_them(tmp_path, seed):
    rng = random.Random(seed)
    body = "".join("x" + "".join(rng.choices('a,,""', k=rng.randrange(9))) + "\n" for _ in range(1000))
    content = "id,kind\n" + "1,a\n" * 70 + body
    reader = csv.reader(io.StringIO(content))
    last_lines = [reader.line_num for _ in reader]
    reading = read(tmp_path / "f.csv", content, cuts=CUTS)
    assert reading.each("line") == [line + 1 for line in last_lines[:-1]]
