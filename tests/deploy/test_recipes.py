"""The recipes of docs/http.md and docs/recipes.md, as curl and pandas run them."""

import csv
import json
import os
import re
import sys

import pytest

from daemon import Daemon
from programs import BUILD, ROOT, count, output_of

EXAMPLE = BUILD / "example"


@pytest.fixture
def recipe_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    with Daemon(EXAMPLE, "--http", "127.0.0.1:0", token="secret") as daemon:
        (tmp_path / "token").write_text("secret\n")
        address = daemon.wait_for_log(r"page on http://(\S+)/")[1]
        page = (ROOT / "docs/http.md").read_text().replace("127.0.0.1:7128", address)
        yield lambda language: re.search(rf"```{language}\n(.*?)```", page, re.S)[1]


def groups_of(*query):
    return [[*group["key"], group["counts"]["events"]] for group in count(*query, EXAMPLE / "web")["groups"]]


def test_curl(recipe_in):
    start, *commands = recipe_in("sh").splitlines()
    statuses, paths, tail = (output_of("sh", "-c", f"{start}\n{command}") for command in commands)
    assert json.loads(statuses)["groups"] == count("--by=status", EXAMPLE / "web")["groups"]
    rows = [[path, int(events)] for path, events in list(csv.reader(paths.splitlines()))[1:]]
    assert rows == groups_of("--filter=status >= 500", "--by=path")
    assert re.findall(r"^event: (\w+)", tail, re.M) == ["live", "result"]


def test_pandas(recipe_in):
    script = recipe_in("python") + "print(table.events.sum(), table._time.dt.hour.nunique())"
    printed = output_of(sys.executable, "-c", script).splitlines()
    assert printed[-1] == f"{sum(events for _, events in groups_of('--by=status'))} 4"


def test_pandas_without_a_daemon(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S)[1]
    printed = output_of(sys.executable, "-c", script + "print(table.events.sum())").splitlines()
    assert printed[-1] == str(sum(events for _, events in groups_of("--by=status")))
