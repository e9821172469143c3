"""Everyday regexes that could backtrack for ever."""

import pytest

from programs import count, totals


@pytest.mark.parametrize("pattern", [r"took (\w+ ?)+=", r"(?i)took (\w+ ?)+X", r"took (\w+ ?)+(1=|2=)"])
@pytest.mark.parametrize("matcher", ["auto", "pcre2"])
def test_a_line_that_lacks_a_required_character_is_not_tried(pattern, matcher):
    lines = b"took " + b"rather longer than usual " * 3 + b"1 2\ntook long x1=\n"
    result = count("--matcher", matcher, "-e", pattern, input=lines)
    assert totals(result) == [1] and result["complete"]
