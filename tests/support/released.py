"""The programs of the last release, built from the history and kept under build/."""

import fcntl
import os
import subprocess
from pathlib import Path

COMMIT = "93e2930"
ROOT = Path(__file__).resolve().parents[2]


def released_build(optimisation: str = "-O2") -> Path | None:
    """The directory that holds its hayrake and hayraked, or None if the history does not reach back to it."""
    top = ROOT / "build" / f"released-{COMMIT}{optimisation}"
    top.mkdir(parents=True, exist_ok=True)
    with open(top / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (top / "built").exists():
            try:
                source = subprocess.run(
                    ["git", "-C", ROOT, "archive", COMMIT], capture_output=True, check=True
                )
            except (OSError, subprocess.CalledProcessError):
                return None
            subprocess.run(["tar", "-x", "-C", top], input=source.stdout, check=True)
            # The variables of the make that runs the tests, such as BUILD and SANITIZE, must not reach this
            # one.
            command = ["make", "-s", f"-j{os.cpu_count()}", "-C", str(top), f"CFLAGS={optimisation}"]
            subprocess.run(command, env={"PATH": os.environ["PATH"]}, stdout=subprocess.DEVNULL, check=True)
            (top / "built").touch()
    return top / "build"
