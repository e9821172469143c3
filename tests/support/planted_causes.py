"""Seeded logs of 30 fields, in which some events fail for a cause that is known."""

import json
from dataclasses import dataclass, field
from typing import Callable

FAILED = 'outcome = "failed"'
MESSAGES = [
    "request served in {} ms",
    "cache refreshed with {} keys",
    "session {} opened",
    "lease {} renewed",
]
NEW_MESSAGE = "pool exhausted after {} tries"
ROUTES = ["/api/cart/{}", "/api/orders/{}", "/api/users/{}/avatar", "/search", "/health"]


def uneven(rng, prefix, kinds, size):
    return rng.choices([f"{prefix}{n}" for n in range(kinds)], [1 / (n + 2) for n in range(kinds)], k=size)


def background(rng, size):
    """Events whose fields are independent, but that a host has one address and one rack."""
    hosts = rng.choices(range(24), k=size)
    columns = {
        "time": [f"2026-03-01T{10 + n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z" for n in range(size)],
        "msg": [text.format(rng.randrange(999)) for text in rng.choices(MESSAGES, k=size)],
        "path": [text.format(rng.randrange(99999)) for text in rng.choices(ROUTES, k=size)],
        "host": [f"web-{host}" for host in hosts],
        "ip": [f"10.0.{host // 4}.{host}" for host in hosts],
        "rack": [f"rack-{host // 4}" for host in hosts],
        "version": rng.choices(["2.3.0", "2.3.1", "2.4.0"], k=size),
        "zone": rng.choices(["eu-1a", "eu-1b", "us-1a", "us-1b"], k=size),
        "plan": rng.choices(["free", "team"], k=size),
        "user": [f"u{n}" for n in rng.choices(range(1_000_000), k=size)],
        "trace": [f"{rng.getrandbits(64):016x}" for _ in range(size)],
        "sequence": range(size),
        "size": rng.choices(range(10_000), k=size),
        "queue": [round(rng.expovariate(0.1), 2) for _ in range(size)],
        "retries": rng.choices(range(6), k=size),
        "cached": rng.choices([True, False], k=size),
    }
    for number, kinds in enumerate([2, 2, 3, 3, 4, 5, 7, 10, 15, 25, 50, 120, 400]):
        columns[f"tag{number}"] = uneven(rng, "v", kinds, size)
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


@dataclass
class Plant:
    """Each cause is the fields of its finding, in any of some spellings, with the test of an event."""

    causes: list[tuple[list[dict], Callable]]
    prepare: Callable = lambda rng, event: None
    after_failure: Callable = lambda rng, event: None
    effects: set = field(default_factory=set)  # fields that may have findings too


def having(**fields):
    return [fields], lambda event: all(event[name] == value for name, value in fields.items())


def sometimes(share, **fields):
    return lambda rng, event: rng.random() < share and event.update(fields)


def show_symptoms(rng, event):
    event.update(msg=NEW_MESSAGE.format(rng.randrange(9)), queue=round(rng.uniform(200, 300), 2))


ONE_HOST = [{"host": "web-5"}, {"ip": "10.0.1.5"}], lambda event: event["host"] == "web-5"
PLANTS = {
    "pair": Plant([having(version="2.4.0", zone="eu-1b")]),
    "triple": Plant([having(version="2.4.0", zone="eu-1b", plan="team")]),
    "rare user": Plant([having(user="u77")], sometimes(0.015, user="u77")),
    "one-sided range": Plant([([{"size": (9000, None)}], lambda event: event["size"] >= 9000)]),
    "two-sided range": Plant([([{"size": (4000, 5000)}], lambda event: 4000 <= event["size"] <= 5000)]),
    "template": Plant(
        [([{"_template": NEW_MESSAGE.format("*")}], lambda event: event["msg"].startswith("pool"))],
        sometimes(0.04, msg=NEW_MESSAGE.format(3)),
    ),
    "two causes": Plant([having(version="2.4.0", zone="eu-1b"), having(tag7="v4")]),
    "host": Plant([ONE_HOST]),
    "rack": Plant([having(rack="rack-2")]),
    "route": Plant([([{"_route": "/api/cart/*"}], lambda event: event["path"].startswith("/api/cart"))]),
    "behind a symptom": Plant(
        [having(version="2.4.0", zone="eu-1b")], after_failure=show_symptoms, effects={"_template", "queue"}
    ),
    "host behind a symptom": Plant([ONE_HOST], after_failure=show_symptoms, effects={"_template", "queue"}),
    "behind a message that others have too": Plant(
        [having(version="2.4.0", zone="eu-1b")],
        sometimes(0.005, msg=NEW_MESSAGE.format(3)),
        sometimes(1, msg=NEW_MESSAGE.format(3)),
        {"_template"},
    ),
    "host behind a level and a code": Plant(
        [ONE_HOST], sometimes(1, level="info"), sometimes(1, level="error", code="E42"), {"level", "code"}
    ),
    "behind a code": Plant(
        [having(version="2.4.0", zone="eu-1b")], after_failure=sometimes(1, tag4="E42"), effects={"tag4"}
    ),
}
# How often an event fails with a cause, and without one.
STRENGTHS = {"certain": (1, 0), "certain among others": (1, 0.02), "likelier": (0.5, 0.03)}


def planted(rng, events, plant, strength):
    """Copies of the events, each with its outcome."""
    events = [dict(event) for event in events]
    with_cause, without = STRENGTHS[strength]
    for event in events:
        plant.prepare(rng, event)
        has_cause = any(holds(event) for _, holds in plant.causes)
        event["outcome"] = "failed" if rng.random() < (with_cause if has_cause else without) else "ok"
        if event["outcome"] == "failed":
            plant.after_failure(rng, event)
    return events


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def is_near(text, least, most):
    """Whether a finding's range has about these bounds."""
    bounds = (
        [text[2:], None] if text[:2] == ">=" else [None, text[2:]] if text[:2] == "<=" else text.split("..")
    )
    return len(bounds) == 2 and all(
        found is wanted if None in (found, wanted) else abs(float(found) - wanted) <= 200
        for found, wanted in zip(bounds, (least, most))
    )


def names_cause(fields, spellings):
    return any(
        fields.keys() == wanted.keys()
        and all(
            is_near(fields[name], *value) if isinstance(value, tuple) else fields[name] == value
            for name, value in wanted.items()
        )
        for wanted in spellings
    )


def has_only_causes(findings, plant):
    """Whether the findings, but for those of effects, are the causes, each once."""
    found = [finding["fields"] for finding in findings if not finding["fields"].keys() <= plant.effects]
    return len(found) == len(plant.causes) and all(
        any(names_cause(fields, spellings) for fields in found) for spellings, _ in plant.causes
    )
