"""The manual's pages and their examples. As a program, it writes each example's output into its page.

An example is a line that starts with "$ " in a `console` block, and the lines below it are what it prints:
standard output as a terminal gets it, and then standard error. The examples of a page run in turn, in a copy
of the logs that `make example` writes. A command goes on after a line that ends in a backslash.
"""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import tempfile
import termios
import tty
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import job_logs
from isolation import isolated
from programs import BUILD, ROOT, TIMEOUT_SECONDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE_PAGES = [page for page in PAGES if "```console" in page.read_text()]
# Its examples have the logs of `make recipes`, and show what a pipe gets, since the tables are wide.
RECIPES = ROOT / "docs/recipes.md"
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
CONSOLE_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.M | re.S)
ROWS_AND_COLUMNS = (24, 80)


def read_to_end(terminal):
    output = b""
    # Linux reports the end of a terminal's output as EIO.
    with contextlib.suppress(OSError):
        while piece := os.read(terminal, 65536):
            output += piece
    return output


def printed_by(command, directory):
    settings = {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "TZ": "UTC",
        "LC_ALL": "C.UTF-8",
        "TERM": "xterm",
        "NO_COLOR": "1",
    }
    inherited = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    terminal, screen = pty.openpty()
    tty.setraw(screen)
    termios.tcsetwinsize(screen, ROWS_AND_COLUMNS)
    with ThreadPoolExecutor(1) as reader:
        output = reader.submit(read_to_end, terminal)
        try:
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=directory,
                env=isolated(inherited | settings),
                stdin=subprocess.DEVNULL,
                stdout=screen,
                stderr=subprocess.PIPE,
                timeout=TIMEOUT_SECONDS,
            )
        finally:
            os.close(screen)
    os.close(terminal)
    assert done.returncode in (0, 1, 2), (command, done.stderr)
    return "".join(line.rstrip() + "\n" for line in (output.result() + done.stderr).decode().splitlines())


def with_true_output(text, is_recipes=False):
    """The text of a page, with what each of its examples prints now."""
    with tempfile.TemporaryDirectory() as scratch:
        directory = shutil.copytree(BUILD / "example", Path(scratch) / "example")
        if is_recipes:
            job_logs.write_all(directory)

        def run(command):
            return printed_by(f"{{ {command}; }} | cat" if is_recipes else command, directory)

        def run_block(block):
            return "".join(f"$ {command}\n{run(command)}" for command in COMMAND.findall(block[0]))

        return CONSOLE_BLOCK.sub(run_block, text)


if __name__ == "__main__":
    for page in RUNNABLE_PAGES:
        page.write_text(with_true_output(page.read_text(), page == RECIPES))
