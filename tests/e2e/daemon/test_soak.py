"""A moment of `make soak`, so that the sanitizers see its mix and it cannot rot."""

import os
import subprocess
import sys

from programs import ROOT, TIMEOUT_SECONDS


def test_a_short_soak_passes():
    done = subprocess.run(
        [sys.executable, "-B", "-m", "soak", "--seconds", "1.5", "--connections", "30", "--rate", "200"],
        env={**os.environ, "PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/support"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0 and done.stdout.endswith("passed\n"), done.stdout + done.stderr
