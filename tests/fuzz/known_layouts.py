"""Reads the descriptions that are built in, for the seeds that are made of them."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "server/layouts/known"


@dataclass
class Known:
    rules: str  # the description without its comments and examples
    examples: list[str]  # each is a small file
    fields: list[str]  # that the examples expect


def read(path: Path) -> Known:
    text = path.read_text()
    examples = []
    for block in re.findall(r"(?:^example.*\n)+", text, re.MULTILINE):
        column = len(block) - len(block.removeprefix("example").lstrip(" "))
        examples.append("".join(line[column:] + "\n" for line in block[:-1].split("\n")))
    rules = re.sub(r"^(example.*|expect.*|#.*|)\n", "", text, flags=re.MULTILINE)
    return Known(rules, examples, sorted(set(re.findall(r"^expect +(\S+)", text, re.MULTILINE))))


# In the order of the build.
KNOWN = [read(path) for path in sorted(FOLDER.glob("*.layout"))]
