"""Lists of patterns: each search for many literals, --any, and the hints at a pattern that matches
nothing."""

import collections
import json
import random

import pytest

from programs import count, run, totals


def write_list(path, patterns):
    path.write_bytes("".join(pattern + "\n" for pattern in patterns).encode())
    return path


@pytest.mark.parametrize("size", [3, 16, 17, 56, 57, 300, 5000, 12_000])
@pytest.mark.parametrize("options", [[], ["-i"]])
def test_every_size_of_list_counts_its_words(tmp_path, size, options):
    chance = random.Random(size)
    words = {}
    while len(words) < size:
        words["".join(chance.choices("абвгдёρσéabks1", k=chance.randint(1, 7)))] = 0
    spell = [str, str.upper, str.capitalize, lambda word: word + "ж"]
    lines = [
        " ".join(chance.choice(spell)(word) for word in chance.choices(list(words), k=4)) for _ in range(3000)
    ]
    write_list(tmp_path / "log", lines)
    expected, any_count = dict(words), 0
    for line in lines:
        line = line.casefold() if options else line
        parts = {line[start : start + size] for start in range(len(line)) for size in range(1, 8)}
        for word in parts & words.keys():
            expected[word] += 1
        any_count += not parts.isdisjoint(words)
    result = count(*options, "-f", write_list(tmp_path / "words", words), "--any", tmp_path / "log")
    assert totals(result) == [*expected.values(), any_count]


@pytest.mark.parametrize("size", [3, 100])
def test_rare_words_that_are_not_ascii_are_found_at_every_place(tmp_path, size):
    words = [f"word{number:02}é" for number in range(size)]
    listed = write_list(tmp_path / "words", words)
    (tmp_path / "logs").mkdir()
    for place in range(4080, 4100):
        (tmp_path / "logs" / str(place)).write_bytes(f"{'.' * place}{words[0]}{'.' * 9000}\n".encode())
    assert totals(count("-Ff", listed, tmp_path / "logs")) == [20] + [0] * (size - 1)


@pytest.mark.parametrize("shortest", range(1, 9))
@pytest.mark.parametrize("size", [56, 100, 40_000])
def test_a_list_is_counted_whatever_its_shortest_literal(tmp_path, shortest, size):
    chance = random.Random(size + shortest)
    sizes = [shortest] * 3 + [shortest + 1, shortest + 3, 12]
    spelt = (
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz@1", k=chance.choice(sizes))) for _ in range(size)
    )
    words = list(dict.fromkeys(spelt))
    lines = ["".join(chance.choices([*words[:50], *words[-50:], " ", "`"], k=3)) for _ in range(1000)]
    listed = write_list(tmp_path / "words", words)
    expected = collections.Counter()
    for line in lines:
        expected.update({line[start : start + size] for start in range(len(line)) for size in sizes})
    for options, text in ([], "\n".join(lines)), (["-i"], "\n".join(lines).upper()):
        result = count("-F", *options, "-f", listed, input=text.encode())
        assert totals(result) == [expected[word] for word in words]


@pytest.mark.parametrize(
    "words", [["a", "aa", "aaa", "aaaa", "aaaaa", "ab"], ["aa", "A@", "a`", "aab", "baaa"]]
)
def test_a_few_literals_are_told_apart_where_every_byte_starts_one(tmp_path, words):
    chance = random.Random(1)
    text = "a" * 20_000 + "".join(chance.choices("aaaAb@`\n", k=20_000))
    result = count("-Fo", "-f", write_list(tmp_path / "words", words), input=text.encode())
    assert totals(result) == [text.count(word) for word in words]


def test_cases_of_other_lengths_are_found_at_their_places(tmp_path):
    words = write_list(tmp_path / "words", ["водка", "kilö", "ⱥb", "\U00010428"])
    line = "\u1c80ОДКА \u212aILÖ ȺB \U00010400 \u1c80\u1c80одка x\u212ailö ".encode() + b"\xd0 \x92"
    content = (line + b" ") * 3000 + "\nȺB\r\n".encode()
    assert totals(count("-iwo", "-f", words, input=content)) == [3000, 3000, 3001, 3000]
    assert totals(count("-ix", "-f", words, input=content)) == [0, 0, 1, 0]


@pytest.mark.parametrize(
    "pattern, hint",
    [
        (r"ERROR\|WARN", r"\| is a plain |"),
        (r"\<\w+", r"write \b"),
        (r"R\{2\}", r"\{ is a plain {"),
        (r"\(ERROR\)", r"\( is a plain ("),
        (r"R\+", r"\+ is a plain +"),
        ("ERROR\u00a0x", "no-break space"),
    ],
)
def test_a_habit_that_matches_nothing_gets_a_hint(pattern, hint):
    done = run("--format", "json", "-e", pattern, input=b"ERROR x\nWARN\n")
    [warning] = json.loads(done.stdout)["warnings"]
    assert done.returncode == 0 and hint in warning and hint.encode() in done.stderr


@pytest.mark.parametrize("words", [["-e", r"a\|b"], ["-F", "-e", r"x\|y"], ["-e", r"x\\|y"]])
def test_no_hint_where_the_backslash_is_meant(words):
    assert not count(*words, input=b"a|b\n").get("warnings")


def test_only_the_whole_run_gets_a_hint(tmp_path):
    logs = [write_list(tmp_path / name, [text]) for name, text in (("a", "a|b"), ("b", "c"))]
    for index in range(2):
        done = run("--format", "json", "--shard", f"{index}/2", "-e", r"a\|b", "-e", r"c\|d", *logs)
        assert (done.returncode, done.stderr) == (0, b"")
        (tmp_path / f"{index}.json").write_bytes(done.stdout)
    [warning] = count("--merge", tmp_path / "0.json", tmp_path / "1.json")["warnings"]
    assert r"c\|d" in warning
