"""Runs the examples of each description that is built in, through the command itself."""

import re

import pytest

from programs import ROOT, count, run

DESCRIPTIONS = sorted((ROOT / "server/layouts/known").glob("*.layout"))
ESCAPES = {"t": "\t", "n": "\n", "\\": "\\"}


def unescaped(text):
    return re.sub(
        r"\\(x\w\w|[tn\\])", lambda found: ESCAPES.get(found[1]) or chr(int(found[1][1:], 16)), text
    )


def examples_of(path):
    """Each is its lines, and the values that it expects of each field."""
    examples, column = [], None
    for line in path.read_text().split("\n"):
        if line.startswith("example"):
            if column is None:
                column = len(re.match(r"example\s+", line)[0])
                examples.append(([], {}))
            examples[-1][0].append(line[column:])
        elif line.startswith("expect"):
            _, field, values = line.split(None, 2)
            examples[-1][1][field] = [None if v == "(none)" else unescaped(v) for v in values.split(" | ")]
            column = None
    return examples


EXAMPLES = [
    pytest.param(path.stem, *example, id=f"{path.stem}-{number}")
    for path in DESCRIPTIONS
    for number, example in enumerate(examples_of(path))
]


def groups(path, *fields):
    result = count("--tz", "UTC", "--year", 2026, "--by", ",".join(fields), path)
    assert all(row["status"] == "ok" for row in result["files"]), result["files"]
    assert not any("line is not" in text or "lines are not" in text for text in result.get("warnings", []))
    return sorted(
        (group["key"] for group in result["groups"] for _ in range(group["counts"]["events"])), key=repr
    )


def test_every_description_says_what_it_is_and_has_an_example():
    listed = run("--list-layouts").stdout.decode()
    assert len(DESCRIPTIONS) > 40
    for path in DESCRIPTIONS:
        assert f"`{path.stem}`" in (ROOT / "docs/layouts.md").read_text(), path.stem
        assert re.search(rf"^{re.escape(path.stem)}: \w.+\n    \S", listed, re.MULTILINE), path.stem
        assert examples_of(path) and all(expected for _, expected in examples_of(path)), path.stem


@pytest.mark.parametrize("name, lines, expected", EXAMPLES)
def test_an_example_is_recognised_and_has_its_values(tmp_path, name, lines, expected):
    """Fields are also asked for alone, since a description works out only what is wanted."""
    log = tmp_path / "log"
    log.write_text("".join(line + "\n" for line in lines))
    fields = list(expected)
    for chosen in [fields[start : start + 15] for start in range(0, len(fields), 15)] + [[f] for f in fields]:
        rows = [[name, *values] for values in zip(*(expected[field] for field in chosen), strict=True)]
        assert groups(log, "_layout", *chosen) == sorted(rows, key=repr)
