"""Random patterns, each with a way to make text that matches it or nearly does."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

# Text is made as `str`, in which a lone surrogate stands for a byte that is not UTF-8.
VOCABULARIES = [
    ["a", "b", "ab", "aa", "A", " ", "_"],
    ["x", "q", "Z", "xq", "zz", "!", "k", "0", "-"],
    ["GET", "took=", "ms", "error", "/api/", "job-", "live", "200", "5", " ", ".", "/", '"', "{", "]", "\t"],
    ["queue-delivery/north/warehouse-", "job/batch/pipelines-", "east", "beta", "importer", "-", "/0", "/"],
]
# Perl alone folds one letter to two, as in ß, so no such letter is here.
WIDE_WORDS = "é É échec ς Σ Ж ж ёрш ВОД \u1c80 日本 😀 \u212a ſ k S — \u0301".split() + ["\u0085"]
ODD_TEXT = ["\r", "\0", "\v", "\f", " ", "_", "9", "\ufeff", "é"]
INVALID_TEXT = ["\udcff", "\udc85", "\udca0", "\udcc3", "\udce2\udc84", "\udced\udca0\udc80"]
BACK_REFERENCE = "\ue000"  # stands for the number of the latest group, until that is known
MAX_LINE_CHARACTERS = 200  # Some patterns take cubic time.
SPECIAL = set("\\^$.[|()?*+{")

CLASSES = {
    ".": "a \r0",
    r"\d": "059",
    r"\D": "a \r",
    r"\w": "aZ_5",
    r"\W": " -\r",
    r"\s": " \t\r\v\n",
    r"\S": "a/",
    r"\h": " \t",
    r"\v": "\v\f\r\n",
    r"\V": "a\r",
    r"\p{Lu}": "AZÉa",
    r"\P{L}": "0é—",
    r"[\p{Ll}\d]": "aжЖ1",
    r"[\w-]": "a-_",
    "[^k]": "K\u212aé",
    "[0-9]": "0129",
    "[a-z]": "aqxZ",
    "[A-Z]": "AZq",
    "[^x]": "a\n\r",
    "[^ ]": "a/\n",
    "[^a-z]": "A\r\n",
    '[^"]': "a \n",
    "[]x]": "]x",
    "[^]x]": "a]",
    r"[\]\-!]": "]-!",
    "[[:upper:]]": "AZa",
    "[[:^alpha:]_]": "_0\n",
    r"[\r\n]": "\r\n",
    r"[\x00-\x1f]": "\0\t\r\n",
    r"[^\x00-\x7f]": "é",
    r"\x00": "\0",
    r"\r": "\r",
    r"\t": "\t",
    r"\x5a": "Zz",
    r"\xc3": "éÃ",
}
# Syntax that Hayrake leaves to PCRE2.
UNUSUAL = {
    r"\R": "\r\v\n",
    r"\N": "a\r",
    r"\n": "\n",
    r"\Qa.\E": ["a.", "ab"],
    "x{,2}": ["x{,2}", "xx"],
    r"\101": "A",
    r"\cI": "\t",
    "(?x: x q )": ["xq"],
    "(?#note)": [""],
    "(*MARK:m)": [""],
    "(?|a|(b))": "ab",
}
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\A", r"\z", r"\Z", r"\K", "(?i)", "(?-i)", "(?s)", "(?m)"]
REPEATS = {
    "?": (0, 1),
    "*": (0, 9),
    "+": (1, 9),
    "{2}": (2, 2),
    "{0}": (0, 0),
    "{1,3}": (1, 3),
    "{0,2}": (0, 2),
    "{3,}": (3, 6),
}
LONG_REPEATS = {"{39,42}": (38, 43), "{0,50}": (0, 55), "{0,20}": (0, 8), "{45}": (44, 46), "{8,20}": (7, 21)}


@dataclass
class Pattern:
    text: str
    sample: Callable[[], str]


def escaped(text: str) -> str:
    return "".join("\\" + character if character in SPECIAL else character for character in text)


def without_reset(text: str) -> str:
    r"""\K is not allowed in a lookahead, and Perl can fail to undo it in a repeated or atomic group."""
    return text.replace(r"\K", "")


def with_references_numbered(text: str) -> str:
    while (place := text.find(BACK_REFERENCE)) >= 0:
        number = len(re.findall(r"\((?![?*])", text[:place]))
        text = text.replace(BACK_REFERENCE, f"\\{number}" if number < 10 else f"\\g{{{number}}}", 1)
    return text


class PatternMaker:
    def __init__(self, random: Random, wide: bool) -> None:
        self.random = random
        self.words = random.choice(VOCABULARIES) + (random.sample(WIDE_WORDS, 4) if wide else [])

    def phrase(self, most_words: int) -> str:
        return "".join(self.random.choices(self.words, k=self.random.randint(1, most_words)))

    def literal(self, fixed: bool) -> Pattern:
        text = self.phrase(self.random.choice([1, 2, 3, 3, 6, 90]))
        text = self.random.choices([text, text + "\r", ""], [30, 1, 1])[0]
        return Pattern(text if fixed else escaped(text), lambda: text)

    def one_of(self, table: dict[str, str] | dict[str, Sequence[str]]) -> Pattern:
        text = self.random.choice(list(table))
        return Pattern(text, lambda: self.random.choice(table[text]))

    def repeated(self, item: Pattern, repeats: dict[str, tuple[int, int]]) -> Pattern:
        sign = self.random.choice(list(repeats))
        manner = self.random.choices(["", "?", "+"], [8, 1, 1])[0]
        return Pattern(
            without_reset(item.text) + sign + manner,
            lambda: "".join(item.sample() for _ in range(self.random.randint(*repeats[sign]))),
        )

    def group(self, depth: int) -> Pattern:
        inner = self.branches(depth + 1)
        opening = self.random.choices(["(", "(?:", "(?i:", "(?>", "(?=", "(?!"], [6, 6, 1, 3, 1, 1])[0]
        if opening in ("(?=", "(?!"):
            return Pattern(opening + without_reset(inner.text) + ")", lambda: "")
        group = Pattern(
            opening + (without_reset(inner.text) if opening == "(?>" else inner.text) + ")", inner.sample
        )
        if self.random.random() < 0.65:
            return group
        # A loop around a loop can take exponential time, and would only show the limit on steps.
        has_loop = re.search(r"[*+,]", inner.text)
        return self.repeated(group, {"?": (0, 1), "{2}": (2, 2), "{0,2}": (0, 2)} if has_loop else REPEATS)

    def item(self, depth: int) -> Pattern:
        draw = self.random.random()
        if draw < 0.42:
            word = self.phrase(2)
            return Pattern(escaped(word), lambda: word)
        if draw < 0.47:
            letter = self.random.choice(self.words)[0]
            return self.repeated(Pattern(escaped(letter), lambda: letter), REPEATS)
        if draw < 0.55:
            return self.one_of(CLASSES)
        if draw < 0.70:
            return self.repeated(self.one_of(CLASSES), LONG_REPEATS if draw < 0.565 else REPEATS)
        if draw < 0.75:
            return Pattern(".*", lambda: self.phrase(12))
        if draw < 0.80:
            return Pattern(self.random.choice(ASSERTIONS), lambda: "")
        if draw < 0.81:
            return Pattern(f"(?<{self.random.choice('=!')}{escaped(self.phrase(1))})", lambda: "")
        if draw < 0.82:
            return self.one_of(UNUSUAL)
        if draw < 0.83:
            return Pattern(rf"(\w){BACK_REFERENCE}(?:)", lambda: self.random.choice("ax0") * 2)
        return self.group(depth) if depth < 2 else self.item(depth)

    def branch(self, depth: int) -> Pattern:
        items = [self.item(depth) for _ in range(self.random.randint(1, 3 if depth else 6))]
        return Pattern("".join(item.text for item in items), lambda: "".join(item.sample() for item in items))

    def alternative(self, first: Pattern, depth: int) -> Pattern:
        """Optimisers go wrong where alternatives are empty, or start alike and differ in length."""
        draw = self.random.random()
        if draw < 0.12:
            return Pattern("", lambda: "")
        if draw < 0.25:
            start = first.sample()[: self.random.randint(1, 6)].replace("\n", "").replace("\0", "")
            return Pattern(escaped(start), lambda: start)
        return self.branch(depth)

    def branches(self, depth: int) -> Pattern:
        count = self.random.choices([1, 2, 3], [2, 4, 1] if depth else [12, 2, 1])[0]
        first = self.branch(depth)
        branches = [first, *(self.alternative(first, depth) for _ in range(count - 1))]
        self.random.shuffle(branches)
        return Pattern("|".join(b.text for b in branches), lambda: self.random.choice(branches).sample())

    def regex(self) -> Pattern:
        body = self.branches(0)
        if self.random.random() < 0.3:  # Optimisers look hardest at how a pattern starts.
            head, tail = self.group(1), body if self.random.random() < 0.3 else self.branch(1)
            body = Pattern(head.text + tail.text, lambda: head.sample() + tail.sample())
        start, end = (anchor if self.random.random() < 0.15 else "" for anchor in "^$")
        return Pattern(start + with_references_numbered(body.text) + end, body.sample)


def random_line(maker: PatternMaker, patterns: Sequence[Pattern], odd_text: Sequence[str]) -> str:
    random = maker.random
    parts = []
    for _ in range(random.choice([0, 1, 1, 1, 2, 3, 6])):
        part = random.choice(patterns).sample() if random.random() < 0.6 else maker.phrase(8)
        place, draw = random.randint(0, len(part)), random.random()
        if draw < 0.1:
            part = part[:place] + part[place + 1 :]
        elif draw < 0.2:
            part = part[:place] + random.choice(odd_text) + part[place:]
        elif draw < 0.3:
            part = part.swapcase()
        parts.append(part)
    return random.choice(["", " "]).join(parts)[:MAX_LINE_CHARACTERS]


def random_contents(maker: PatternMaker, patterns: Sequence[Pattern], count: int) -> list[bytes]:
    """Files of lines, of which some are not UTF-8."""
    random = maker.random
    lines = [random_line(maker, patterns, ODD_TEXT + INVALID_TEXT) for _ in range(30 + 8 * len(patterns))]
    contents = []
    for _ in range(count):
        newline = random.choice(["\n", "\n", "\r\n"])
        text = newline.join(random.choices(lines, k=random.choice([1, 5, 20, len(lines), len(lines)])))
        text = random.choice(["", "", "\ufeff"]) + text + random.choice(["", newline])
        contents.append(text.encode(errors="surrogateescape"))
    return contents
