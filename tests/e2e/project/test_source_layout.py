"""The rules of docs/architecture.md that a compiler does not check."""

import graphlib
import re
from collections import defaultdict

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


def test_includes_between_folders_point_one_way():
    assert_no_cycle(lambda name: "/".join(name.split("/")[:-1][:2]), SOURCES)


def test_no_part_of_the_daemon_includes_one_that_includes_it():
    assert_no_cycle(lambda name: name[:-2], [name for name in SOURCES if name.startswith("server/daemon/")])


def test_no_test_module_imports_another():
    modules = list((ROOT / "tests").rglob("*.py"))
    assert len(modules) > 100
    assert [path for path in modules if re.search(r"^\s*(from|import) test_", path.read_text(), re.M)] == []
