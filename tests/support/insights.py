"""What the tests of --facets and --explain share."""

import math
from collections import Counter

from programs import count


def facets_of(*args, **options):
    """The facets of a complete result, by field."""
    result = count("--facets", *args, **options)
    assert result["complete"], result["files"]
    return {exact(facet, "field"): facet for facet in result["facets"]}


def exact(item, key):
    """A text of a result, with each byte that is not UTF-8 as a surrogate."""
    spelt = item.get(f"{key}_hex")
    return bytes.fromhex(spelt).decode(errors="surrogateescape") if spelt else item[key]


def values_of(facet):
    return [(exact(value, "value"), value["events"]) for value in facet["values"]]


def ranked(counts):
    return sorted(counts.items(), key=lambda item: (-item[1], item[0].encode(errors="surrogateescape")))


def assert_figures(facet, numbers):
    numbers = sorted(numbers)
    assert (facet["min"], facet["max"]) == (numbers[0], numbers[-1])
    for rank in (50, 90, 99):
        wanted = numbers[math.ceil(rank * len(numbers) / 100) - 1]
        assert math.isclose(facet[f"p{rank}"], wanted, rel_tol=0.01)


def assert_facets(facets, events, top=5):
    """Each event is a map of texts and whole numbers. Ready-made fields are not judged."""
    fields = {name for event in events for name in event}
    assert {name for name in facets if not name.startswith("_")} == fields
    for name in fields:
        values = [event[name] for event in events if name in event]
        counts, facet = Counter(map(str, values)), facets[name]
        assert (facet["events"], facet["distinct"]) == (len(values), len(counts)), name
        assert values_of(facet) == ranked(counts)[:top], name
        if all(isinstance(value, int) for value in values):
            assert_figures(facet, values)
        else:
            assert "min" not in facet


def explained(condition, *args, **options):
    """The explanation of a complete result."""
    result = count("--explain", condition, *args, **options)
    assert result["complete"], result["files"]
    return result["explain"]


def fields_of(explanation):
    return [finding["fields"] for finding in explanation["findings"]]


def assert_counts_come_back(explanation, condition, *args):
    for finding in explanation["findings"]:
        total = count("--filter", finding["filter"], "--events", f"--measure=n=count_if({condition})", *args)[
            "total"
        ]
        assert (total["n"], total["events"] - total["n"]) == (finding["selected"], finding["rest"]), finding
