"""Lines of hundreds of shapes, which are read from the key index, against Python's readers.

The walk starts after sixteen lines of JSON and needs some bytes after a line, so short files never reach it.
"""

import functools
import json
import platform
import random
import re
from collections import Counter

import pytest

from layouts import FITS, MISFIT, SHOW_EVENTS, lines, read_once, text_of
from programs import count, output_of

TIERS = ["scalar", *(["sse2", "avx2", "avx512"] if platform.machine() == "x86_64" else ["neon"])]
STEP, LONGEST_INDEXED, LONGEST_NAME, DEEPEST = 64, 32768, 1024, 256
TIME = "2026-03-01T10:00:00Z"


def docker(line):
    return json.dumps({"log": line + "\n", "stream": "stdout", "time": TIME}, separators=(",", ":"))


FRAMES = {
    "plain": lambda line: line,
    "crlf": lambda line: line + "\r",
    "prefix": lambda line: "web-1  | " + line,
    "cri": lambda line: f"{TIME} stdout F {line}",
    "docker": docker,
}


def read_on_every_tier(path, texts, fields, *options):
    path.write_text(lines(*texts))
    outputs = {tier: output_of(SHOW_EVENTS, "-K", tier, *options, path, *fields) for tier in TIERS}
    for tier in TIERS:
        for found, expected in zip(outputs[tier].splitlines(), outputs["scalar"].splitlines(), strict=True):
            assert found == expected, tier
    return read_once(path, fields, options)


def assert_read_as(path, texts, members, fields, lists=False):
    """Each line has its names and values in `members`, or None if it must not fit."""
    reading = read_on_every_tier(path, texts, fields, *["-A"] * lists)
    for text, event, values, pairs in zip(texts, reading.events, reading.values, members, strict=True):
        assert event["fit"] == (MISFIT if pairs is None else FITS), text
        if pairs is None:
            continue
        first = dict(reversed(pairs))
        assert values == [first.get(field) for field in fields], text
        if lists:
            listed = [(text_of(name), text_of(value)) for name, value in event["fields"]]
            assert [pair for pair in listed if not re.match("_|stream", pair[0])] == leaves(pairs), text


def run_length(rng):
    """Mostly short, and now and then enough to cross a step or to fill one."""
    return rng.randrange(1, 3 * STEP) if rng.random() < 0.04 else rng.randrange(1, 4)


# ---- JSON: the judge ----

DECODER = json.JSONDecoder()


class Object(str):
    """The text of an object, which is a field but is not listed."""


def leaves(pairs):
    return [(name, value) for name, value in pairs if value is not None and not isinstance(value, Object)]


def after(marks, text, at):
    return re.compile(rf"[ \t\r]*[{marks}]?[ \t\r]*").match(text, at).end()


def whole_characters(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def members_within(text, at, path):
    at = after("{", text, at)
    while text[at] != "}":
        key, at = DECODER.raw_decode(text, at)
        name, start = path + whole_characters(key), after(":", text, at)
        value, at = DECODER.raw_decode(text, start)
        if len(name.encode()) <= LONGEST_NAME:
            if isinstance(value, dict):
                yield name, Object(text[start:at])
                yield from members_within(text, start, name + ".")
            elif isinstance(value, str):
                yield name, whole_characters(value)
            else:
                yield name, None if value is None else text[start:at]
        at = after(",", text, at)


@functools.cache
def members_of(line):
    try:
        json.loads(line)
    except ValueError:
        return None
    return list(members_within(line, 0, ""))


# ---- JSON: the lines ----

LONG_KEY = "long" * 20
# A name also goes on inside an array or a string. These keys hold only objects, so the judge need not.
OBJECT_KEYS = ["o", "req", "o.req", "other", ""]
KEYS = ["a", "A", "q", "ab", "abc", "abcd", "id", "é", "o.a", "req.id", "{", "a b", "", LONG_KEY]
FIELD_SETS = [
    ["a", "ab", "abcd", "é", "o.a", "req.id", "o.req.id", "req.o.abc", "o..q", LONG_KEY, "req"],
    # Few keys fit the prints of these, so most objects are entered with no name.
    ["o.req.id"],
    ["id"],
]
TEXTS = [*"ab {}[],:=é", "😀", r"\"", r"\\", r"\n", r"\/", r"\u00e9", r"\ud83d\ude00", r"\",\"a\":1"]
WORDS = ["true", "false", "null", "0", "-0", "0.5", "-12", "1e5", "2.5E-3", "NaN", "-Infinity"]
MUTATIONS = ["", *'{}[],:"\\ \t01.-enuxé\0\x0c\x10\x1a\x1d\x7f']


def blanks(rng):
    return rng.choice("  \t\r") * run_length(rng) if rng.random() < 0.08 else ""


def random_container(rng, brackets, items):
    return (
        brackets[0]
        + (",".join(blanks(rng) + item + blanks(rng) for item in items) or blanks(rng))
        + brackets[1]
    )


def random_value(rng, depth):
    kind = rng.randrange(9)
    if kind < 4:
        return '"' + "".join(rng.choice(TEXTS) * run_length(rng) for _ in range(rng.randrange(4))) + '"'
    if kind < 6:
        return rng.choice("159") * run_length(rng) + rng.choice(["", "." + "0" * run_length(rng)])
    if kind < 8 or depth > 3:
        return rng.choice(WORDS)
    makers = rng.choices([random_value, random_object], [3, 1], k=rng.randrange(4))
    return random_container(rng, "[]", [make(rng, depth + 1) for make in makers])


def random_member(rng, depth):
    if depth < 4 and rng.random() < 0.25:
        key, value = rng.choice(OBJECT_KEYS), random_object(rng, depth + 1)
    else:
        key = rng.choices(
            [rng.choice(KEYS[:-2]), f"k{rng.randrange(300)}", LONG_KEY, r"\u0061"], [70, 28, 1, 1]
        )[0]
        value = random_value(rng, depth)
    return f'"{key}"{blanks(rng)}:{blanks(rng)}{value}'


def random_object(rng, depth=1):
    size = rng.randrange(1, 8) if depth == 1 else rng.randrange(4)
    return random_container(rng, "{}", [random_member(rng, depth) for _ in range(size)])


def mutated(rng, line):
    """Changes, adds or drops one character, most often beside some punctuation."""
    marks = [mark.start() + rng.randrange(2) for mark in re.finditer(r'[][{},:".]', line[:-1])]
    at = max(2, rng.choice([rng.choice(marks), rng.choice(marks), rng.randrange(len(line)), len(line) - 1]))
    return line[:at] + rng.choice(MUTATIONS) + line[at + rng.randrange(2) :]


def among_shapes(texts):
    """Puts the lines where only the walk and the parser can read them."""
    plain = [f'{{"k{number}":{number},"a":"x"}}' for number in range(40)]
    return [*plain, *texts, *plain]


@functools.cache
def json_lines():
    rng = random.Random(1)
    texts = [random_object(rng) for _ in range(1500)]
    texts = [mutated(rng, text) if rng.random() < 0.4 else text for text in texts]
    # Objects with nothing between them are several events.
    return among_shapes(text for text in texts if "}{" not in text)


@pytest.mark.parametrize("frame", FRAMES)
def test_json_of_many_shapes_is_checked_and_read_as_python_does(tmp_path, frame):
    members = [members_of(line) for line in json_lines()]
    assert 0.1 < members.count(None) / len(members) < 0.4
    texts = [FRAMES[frame](line) for line in json_lines()]
    assert_read_as(tmp_path / "log", texts, members, FIELD_SETS[0], lists=frame in ("plain", "docker"))


@pytest.mark.parametrize("fields", FIELD_SETS[1:], ids=str)
def test_json_is_checked_where_no_key_is_wanted(tmp_path, fields):
    assert_read_as(tmp_path / "log", json_lines(), map(members_of, json_lines()), fields)


# A tilde stands for a run of blanks, a hash for one of digits, and a per cent sign for one of backslashes.
RUNS = {"~": " ", "#": "1", "%": "\\", "@": "k"}
ENDINGS = [
    *[
        '"o":{~}',
        '"o":{~}}',
        '"o":{~},"a":1}',
        '"o":{"req":{~},"id":1}',
        '"o":{~"a":1}}',
        '"a":[~]}',
        '"a":[~}',
    ],
    *['"a":~}', '"a":~1}', '"a"~:1}', '"a"~1}', '"a":1~2}', '"a":1,~}', '~"a":1}', '"a":1}~', '"a":1}~x'],
    *['"a":#}', '"a":0#}', '"a":#.}', '"a":#x}', '"a":1.#}', '"a":1.#.1}', '"a":#e}', '"a":[#,],"q":1}'],
    *['"a":"%"}', '"a":"%q"}', '"%":1}', '"@":1}', '"@"}', '"@"1:1}', '"@","a":1}', '"q":[{"@":1}]:1}'],
]


@pytest.mark.parametrize("fields", [["a", "id", "o.id", "o.a"], ["z"]], ids=str)
def test_a_run_that_crosses_or_fills_a_step_hides_no_fault(tmp_path, fields):
    rng = random.Random(2)
    texts = among_shapes(
        f'{{"p":"{"x" * rng.randrange(STEP)}",' + re.sub("[~#%@]", lambda mark: RUNS[mark[0]] * size, ending)
        for ending in ENDINGS
        for size in [1, 2, *range(STEP - 4, 3 * STEP + 4, 5)]
    )
    assert_read_as(tmp_path / "log", texts, map(members_of, texts), fields)


def test_a_string_that_is_left_open_does_not_turn_the_next_line_inside_out(tmp_path):
    texts = among_shapes(['{"a":"open', '{"}}', '{"a":1}'] * 20)
    assert_read_as(tmp_path / "log", texts, map(members_of, texts), ["a"])
    texts = ["a=1 b=2"] * 100 + ['a=1 b="open', 'a=2 b="', "a=1 b=2"] * 20
    members = [None if '"' in text else [("a", "1")] for text in texts]
    assert_read_as(tmp_path / "log", texts, members, ["a"])


def test_json_at_the_limits_of_size_names_and_depth(tmp_path):
    def of_size(size, end):
        return '{"q":"'.ljust(size - len(end), "x") + end

    def nested(depth, innermost):
        return '{"q":' * (depth - 1) + innermost + "}" * (depth - 2) + ',"a":1}'

    sizes = [8191, 8192, LONGEST_INDEXED - STEP, LONGEST_INDEXED - 1, LONGEST_INDEXED, 2 * LONGEST_INDEXED]
    texts = [of_size(size, end) for size in sizes for end in ('","a":1}', '","a":1,}')]
    # Every byte of this one is a stop.
    texts.append('{"a":' + "[" * (LONGEST_INDEXED - 7) + "}")
    texts += ['{"o":' * 20 + f'{{"{"k" * size}":1,"a":2}}' + "}" * 20 for size in (1, 60)]
    half = "k" * (LONGEST_NAME // 2)
    texts += [f'{{"{half}":{{"{half[:-cut]}":{{"a":1}},"{half[:-cut]}":2}},"a":3}}' for cut in (1, 2, 3, 4)]
    innermosts = ["{}", "[]", '{"k":1}']
    too_deep = [nested(DEEPEST + 1, innermost) for innermost in innermosts]
    texts = among_shapes(texts + too_deep + [nested(DEEPEST, innermost) for innermost in innermosts])
    members = [None if text in too_deep or "[[" in text else members_of(text) for text in texts]
    assert_read_as(tmp_path / "log", texts, members, ["a"], lists=True)


@pytest.mark.parametrize("tier", TIERS)
def test_facets_and_warnings_count_what_python_finds(tmp_path, tier):
    texts = [line for line in json_lines() if members_of(line) is not None]
    broken = ['{"z":1,}', '{"z":{' + " " * (2 * STEP) + "}", '{"z":01}']
    (tmp_path / "log").write_text(lines(*texts[:500], *broken, *texts[500:]))
    result = count("--kernel", tier, "--facets", tmp_path / "log")
    assert "3 lines are not JSON; the first is line 501" in " ".join(result["warnings"])
    events = Counter()
    for text in texts:
        # Of two values for one name the first counts, even if it is null.
        first = dict(pair for pair in reversed(members_of(text)) if not isinstance(pair[1], Object))
        events.update(name for name, _ in leaves(first.items()))
    facets = {facet["field"]: facet["events"] for facet in result["facets"]}
    for name in ("a", "abc", "é", "o.a", "req.id", "o.req.id"):
        assert facets[name] == events[name], name


# ---- logfmt ----

PAIR_KEYS = ["a", "A", "q", "ab", "abc", "abcd", "id", "é", "o.a", "k/8", LONG_KEY]
QUOTED = {" ": " ", "x": "x", "é": "é", "a=1 ": "a=1 ", "'": "'", r"\"": '"', r"\\": "\\", r"\n": "\n"}


def random_pair(rng):
    """The text of a pair, and its key and value."""
    key = rng.choice(PAIR_KEYS) if rng.random() < 0.7 else f"k{rng.randrange(300)}"
    kind = rng.randrange(40)
    if kind < 16:
        pieces = [(rng.choice(list(QUOTED)), run_length(rng)) for _ in range(rng.randrange(4))]
        written = '"' + "".join(piece * times for piece, times in pieces) + '"'
        return f"{key}={written}", (key, "".join(QUOTED[piece] * times for piece, times in pieces))
    if kind == 16:
        return f"{key}='x q=y'", (key, "x q=y")
    value = rng.choice(["", "7", "x", "é", "/p?a=1", "c:\\d", "it's"]) * run_length(rng)
    return f"{key}={value}", (key, value)


@functools.cache
def logfmt_lines():
    rng = random.Random(3)
    texts, members = [], []
    for number in range(1200):
        words, pairs = map(list, zip(*(random_pair(rng) for _ in range(rng.randrange(2, 9))), strict=True))
        oddity = rng.randrange(20) if number > 100 else None
        if oddity == 0:
            words.insert(rng.randrange(1, len(words) + 1), rng.choice(["FLAG", '"a=1 q=2"', "Q" * 2 * STEP]))
        elif oddity == 1:
            words.append(rng.choice(['a="open', 'z="open a=1', 'z="open\\"', 'z="open\\']))
        elif number % 300 == 299:
            filler = "x" * (LONGEST_INDEXED - rng.randrange(600))
            words, pairs = [f"z={filler}", *words], [("z", filler), *pairs]
        texts.append("".join(word + rng.choices([" ", "\t", "  "], [30, 1, 1])[0] for word in words).rstrip())
        members.append(None if oddity == 1 else pairs)
    return texts, members


@pytest.mark.parametrize("frame", ["plain", "crlf", "cri", "docker"])
def test_logfmt_of_many_shapes_is_read_as_it_was_written(tmp_path, frame):
    texts, members = logfmt_lines()
    # In a container's log, a line of no other kind is plain text, and fits.
    kept = [pair for pair in zip(texts, members, strict=True) if pair[1] or frame in ("plain", "crlf")]
    texts, members = [FRAMES[frame](text) for text, _ in kept], [pairs for _, pairs in kept]
    assert_read_as(tmp_path / "log", texts, members, ["a", "ab", "abcd", "é", "o.a", LONG_KEY], lists=True)
    assert_read_as(tmp_path / "log", texts, members, ["id"])


# ---- Free text ----


def test_columns_are_the_words_that_python_finds(tmp_path):
    rng = random.Random(4)

    def run(letters):
        return "".join(rng.choices(letters, k=rng.choice([1, 1, 2, 3, 7, 15, 16, 31, 32, 33, 70])))

    texts = [
        run(" \t") * rng.randrange(2)
        + "".join(run("abé-") + run(" \t") for _ in range(rng.randrange(12)))
        + run("xy")
        for _ in range(600)
    ]
    texts = [text + " " * rng.choice([0, 0, 1, 40]) for text in texts]
    (tmp_path / "log").write_text(lines(*texts))
    reading = read_once(tmp_path / "log", range(1, 14), ["-l", "lines"])
    for text, values in zip(texts, reading.values, strict=True):
        assert values == (text.split() + [None] * 13)[:13], text


def test_each_event_keeps_its_own_time_and_level(tmp_path):
    """A plain line has its time read while it is split, and any other event later."""
    rng = random.Random(5)
    texts, expected = [], []
    for second in range(1500):
        level = rng.choice(["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"])
        form = rng.choice(
            ["{} ", "[{}] ", "{}: ", "- {} - ", "[main] {} ", "\x1b[31m{}\x1b[0m ", "ERRORS {} "]
        )
        start = (
            f"2026-03-01 10:{second // 60:02}:{second % 60:02} {' ' * rng.randrange(12)}{form.format(level)}"
        )
        texts += [
            f"{start}did it k={second}" + rng.choice(["", "\r"]),
            *["\tat a.B j=1"] * (rng.random() < 0.1),
        ]
        expected.append(((1772359200 + second) * 10**9, [level.lower(), str(second), None]))
    (tmp_path / "log").write_text(lines(*texts))
    for cut in ([], ["-b", 1], ["-s", 7, "-b", 3]):
        reading = read_once(tmp_path / "log", ["_level", "k", "j"], ["-t", *cut])
        assert list(zip(reading.each("time"), reading.values, strict=True)) == expected


@pytest.mark.parametrize(
    "patterns",
    [
        [r"user (?P<a>\w+) from (?P<b>\d+)"],
        # More groups than are kept, of which some take no part in a match.
        [r"(?P<e>user) (?P<d>a)?(?P<c>\w+) (?:from (?P<b>\d)(?P<a>\d*)|(?P<f>left))"],
        [r"from (?P<b>\d+)", r"user (?P<a>\w+)"],
        [r"user \w+ left", r"user (?P<a>\w*) from (?P<b>\d)"],
    ],
)
def test_named_groups_are_those_of_the_first_line_that_gives_them(tmp_path, patterns):
    rng = random.Random(6)

    def message():
        who = rng.choice(["ann", "bob", "al"])
        return rng.choice(
            [f"user {who} from {rng.randrange(13)}", f"user {who} left", "user", "from 3", "idle"]
        )

    events = [[message() for _ in range(rng.choice([1, 1, 2, 3]))] for _ in range(1500)]
    (tmp_path / "log").write_text(
        lines(*("2026-03-01 10:00:00 INFO " + "\n\t".join(each) for each in events))
    )
    names = sorted(name for pattern in patterns for name in re.compile(pattern).groupindex)
    expected = Counter()
    for event in events:
        matches = [[match for line in event if (match := re.search(pattern, line))] for pattern in patterns]
        if all(matches):
            given = [match.groupdict() for each in matches for match in each]
            expected[tuple(next((g[n] for g in given if g.get(n) is not None), None) for n in names)] += 1
    conditions = [f"--where=~{pattern}" for pattern in patterns]
    result = count(*conditions, "--by", ",".join(names), "--top", 10000, tmp_path / "log")
    assert {tuple(group["key"]): group["counts"]["events"] for group in result["groups"]} == expected
