"""What a newcomer meets first in --help."""

import pytest

from programs import HAYRAKE, HAYRAKED, output_of


@pytest.mark.parametrize(
    "program, everyday", [(HAYRAKE, ["--by=", "--every=", "--server="]), (HAYRAKED, ["--root=", "--state="])]
)
def test_examples_come_first_and_tuning_last(program, everyday):
    options = output_of(program, "--help").partition("Examples:")[2].partition("Options:")[2]
    assert max(map(options.index, everyday)) < min(map(options.index, ["--threads=", "--max-line=", "--io="]))
