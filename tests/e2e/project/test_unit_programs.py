"""Runs each cmocka program of tests/unit, so that one command reports on all the tests."""

import subprocess

import pytest

from programs import BUILD, ROOT, TIMEOUT_SECONDS


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit_program_passes(name):
    done = subprocess.run([BUILD / "tests" / name], capture_output=True, timeout=TIMEOUT_SECONDS)
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, output
    assert "[  PASSED  ]" in output
    if "[  SKIPPED ]" in output:
        pytest.skip(output[output.index("[  SKIPPED ]") :])
