"""What Perl finds in lines, for patterns and modifiers as Hayrake takes them."""

import re
import select
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from random_patterns import escaped

# These stand for bytes that are not UTF-8, which no part of a UTF-8 pattern matches. Not even an empty match
# starts before one that looks like the middle of a character.
STRAY_CONTINUATION, STRAY_LEAD = "\U0010fffc", "\U0010fffd"
TOKEN = re.compile(
    r"\\Q.*?\\E|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\[pP](?:\{.*?\}|.)|\\x..|\\.|.", re.DOTALL
)
CLASS = re.compile(r"\.|\[|\\[pPDNSVWH]")


class TooSlow(Exception):
    pass


def is_utf8(pattern: str) -> bool:
    escapes = re.findall(r"\\Q.*?\\E|\\.", pattern)
    return not pattern.isascii() or r"\p" in escapes or r"\P" in escapes


def past_perls_faults(pattern: str) -> Iterator[str]:
    """The pattern's tokens, respelled where the optimiser of Perl 5.36 is wrong: it can match an item once
    that
    has the repeat {0}, and it requires the first character of a lookahead even if that is optional."""
    lookaheads = []
    for item in TOKEN.finditer(pattern):
        token, is_unused = item[0], pattern.startswith("{0}", item.end())
        if token == "(":
            lookaheads.append(pattern.startswith("?=", item.end()))
            yield "(?!(?!(" if lookaheads[-1] else "("
        elif token == ")":
            yield (r"|\d\d" if is_unused else "") + (")))" if lookaheads.pop() else ")")
        else:
            yield r"\d" if is_unused else token


def in_perl(pattern: str, options: Sequence[str]) -> tuple[bool, str]:
    """Whether it is matched as UTF-8, and a Perl pattern that needs no modifiers."""
    pattern = escaped(pattern) if "-F" in options else pattern
    utf8, parts = is_utf8(pattern), []
    for token in past_perls_faults(pattern):
        if token.startswith(r"\Q"):  # Perl reads it only in the text of a program.
            token = escaped(token[2:-2])
        elif utf8 and CLASS.match(token):
            token = f"(?:(?![{STRAY_CONTINUATION}{STRAY_LEAD}]){token})"
        parts.append(token)
    text = ("(?i:" if "-i" in options else "(?:") + "".join(parts) + ")"
    text = rf"(?:\A|(?!{STRAY_CONTINUATION})){text}" if utf8 else text
    word = r"[\p{L}\p{M}\p{N}_]" if utf8 else r"\w"
    if "-x" in options:
        return utf8, rf"\A{text}\z"
    return utf8, f"(?<!{word}){text}(?!{word})" if "-w" in options else text


def with_invalid_bytes_marked(line: bytes) -> bytes:
    text = re.sub("[\udc80-\udcbf]", STRAY_CONTINUATION, line.decode(errors="surrogateescape"))
    return re.sub("[\udcc0-\udcff]", STRAY_LEAD, text).encode()


class Judge:
    """One Perl process, for many questions."""

    def __init__(self, patience_seconds: int) -> None:
        self.patience_seconds = patience_seconds
        self.start()

    def start(self) -> None:
        script = Path(__file__).with_name("judge.pl")
        self.perl = subprocess.Popen(["perl", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self) -> None:
        with self.perl:
            self.perl.kill()

    def ask(self, request: str, reply_lines: int) -> list[str]:
        assert self.perl.stdin and self.perl.stdout
        self.perl.stdin.write(request.encode())
        self.perl.stdin.flush()
        reply = b""
        while reply.count(b"\n") < reply_lines:
            if not select.select([self.perl.stdout], [], [], self.patience_seconds)[0]:
                self.close()
                self.start()
                raise TooSlow("perl")
            more = self.perl.stdout.read1()  # type: ignore[attr-defined]
            if not more:
                raise RuntimeError("perl has ended")
            reply += more
        return reply.decode().splitlines()

    def find(
        self, patterns: Sequence[str], options: Sequence[str], lines: Sequence[bytes]
    ) -> list[dict[bytes, int]]:
        """For each pattern, the lines that it matches, each with what it adds to the count. -v is not
        applied."""
        forms = [in_perl(pattern, options) for pattern in patterns]
        words = ["b" + line.hex() for line in lines]
        if any(utf8 for utf8, _ in forms):
            words += ["u" + with_invalid_bytes_marked(line).hex() for line in lines]
        request = [
            "matches" if "-o" in options else "lines",
            " ".join("bu"[utf8] + text.encode().hex() for utf8, text in forms),
            " ".join(words),
        ]
        return [
            {
                line: int(count.rstrip("e"))
                for line, count in zip(lines, row.split(), strict=True)
                if count != "0"
            }
            for row in self.ask("\n".join(request) + "\n", len(patterns))
        ]
