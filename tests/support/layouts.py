"""Runs the layouts alone, through tests/layouts/show_events.c."""

import json
from dataclasses import dataclass

from programs import BUILD, output_of

SHOW_EVENTS = BUILD / "tests" / "show_events"
FITS, MISFIT, TOO_LONG = range(3)
# Whole, a line at a time, and in spans of a few blocks with the scalar kernels.
CUTS = [[], ["-b", 1], ["-s", 1], ["-s", 7, "-b", 3, "-k"]]


def text_of(latin1):
    return None if latin1 is None else latin1.encode("latin-1").decode(errors="surrogateescape")


@dataclass
class Reading:
    layout: str
    in_order: bool
    decimal_comma: bool
    events: list

    @property
    def values(self):
        return [[text_of(value) for value in event["values"]] for event in self.events]

    def each(self, key):
        return [event.get(key) for event in self.events]


def read_once(path, fields, options):
    profile, *events = map(json.loads, output_of(SHOW_EVENTS, *options, path, *fields).splitlines())
    events.sort(key=lambda event: event["offset"])  # a container's two streams each end their own
    return Reading(profile["layout"], profile["in_order"], profile["decimal_comma"], events)


def read(path, content, *fields, options=(), cuts=CUTS):
    """What the layouts make of the content, which must be the same wherever it is cut."""
    path.write_bytes(content.encode(errors="surrogateescape"))
    whole, *others = (read_once(path, fields, [*options, *cut]) for cut in cuts)
    for other in others:
        assert (other.layout, other.events) == (whole.layout, whole.events)
    return whole


def lines(*texts):
    return "".join(text + "\n" for text in texts)
