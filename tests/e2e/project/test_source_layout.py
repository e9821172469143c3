"""The rules of docs/architecture.md that a compiler does not check."""

import graphlib
import re
from collections import defaultdict

import pytest

from programs import ROOT

SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in ("kernels", "proto", "server")
    for path in (ROOT / top).rglob("*.[ch]")
}


def includes(name):
    return re.findall(r'^#include "(.+)"', SOURCES[name], re.MULTILINE)


def assert_no_cycle(part_of, names):
    needs = defaultdict(set)
    for name in names:
        needs[part_of(name)] |= {part_of(header) for header in includes(name)} - {part_of(name)}
    assert len(needs) > 5
    graphlib.TopologicalSorter(needs).prepare()


def test_no_type_tag_is_defined_twice():
    files = defaultdict(list)
    for name, text in SOURCES.items():
        for tag in re.findall(r"\b(?:struct|union|enum) (\w+) \{", text):
            files[tag].append(name)
    assert len(files) > 100
    assert {tag: names for tag, names in files.items() if len(names) > 1} == {}


@pytest.mark.parametrize("depth", range(2, max(name.count("/") for name in SOURCES) + 1))
def test_includes_between_folders_point_one_way(depth):
    """Folders below `depth` count as a part of their parent. At the greatest depth, each counts by itself."""
    assert_no_cycle(lambda name: "/".join(name.split("/")[:-1][:depth]), SOURCES)


def test_no_part_of_the_daemon_includes_one_that_includes_it():
    assert_no_cycle(lambda name: name[:-2], [name for name in SOURCES if name.startswith("server/daemon/")])


def test_no_test_module_imports_another():
    modules = list((ROOT / "tests").rglob("*.py"))
    assert len(modules) > 100
    assert [path for path in modules if re.search(r"^\s*(from|import) test_", path.read_text(), re.M)] == []


def test_no_two_modules_have_one_name():
    modules = defaultdict(set)
    for name in SOURCES:
        modules[name.rpartition("/")[2][:-2]].add(name[:-2])
    assert {name: paths for name, paths in modules.items() if len(paths) > 1}.keys() == {"main"}


def test_the_architecture_names_every_folder_in_the_order_of_its_includes():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = re.findall(r"^\| `(\S+)/` \|", page, re.MULTILINE)

    def rank(name):
        return folders.index("/".join(name.split("/")[:-1][:2]))

    assert [
        (name, header) for name in SOURCES for header in includes(name) if rank(header) > rank(name)
    ] == []
    named = re.findall(r"`([\w/]+\.[ch])`", page)
    assert len(named) > 50
    assert [
        name
        for name in named
        if "NAME" not in name and not any(f"/{path}".endswith(f"/{name}") for path in SOURCES)
    ] == []
