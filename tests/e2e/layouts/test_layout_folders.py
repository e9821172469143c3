"""The folders of server/layouts are layers: each includes only those below it."""

import re

from programs import ROOT

LAYOUTS = ROOT / "server" / "layouts"
LOWEST_FIRST = ["syntax", "time", "scan", "json", "csv", "text", "described", "frames", "."]


def test_a_folder_includes_only_those_below_it():
    sources = list(LAYOUTS.rglob("*.[ch]"))
    assert {str(path.parent.relative_to(LAYOUTS)) for path in sources} == set(LOWEST_FIRST)

    def layer(path):
        return LOWEST_FIRST.index(str(path.parent.relative_to(LAYOUTS)))

    upward = [
        (path.name, header)
        for path in sources
        for header in re.findall(r'^#include "server/layouts/(.+)"', path.read_text(), re.MULTILINE)
        if layer(LAYOUTS / header) > layer(path)
    ]
    assert upward == []
