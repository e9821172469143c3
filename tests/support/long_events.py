"""Seeded logs whose events are not single lines, each with the field to group it by. An event is given as its
text and its key, so that a test knows the right counts."""

import json
from collections import Counter

from growing import START, stamp

KEYS = ["error", "info", "warn"]


def record(number, key):
    return {"n": number, "level": key, "note": 'a "}" and a ] ' * (number % 4), "in": {"list": [1, {}]}}


def glued(number, key, rng):
    return json.dumps(record(number, key))


def spread(number, key, rng):
    return json.dumps(record(number, key), indent=2) + "\n"


def array(number, key, rng):
    return (",\n" if number else "[\n") + json.dumps(record(number, key), indent=rng.choice([None, 1]))


def cloudtrail(number, key, rng):
    event = {"eventVersion": "1.09", "eventTime": stamp(START + number), "eventName": key}
    return ("," if number else '{"Records":[') + json.dumps(event)


def otlp(number, key, rng):
    """Each resource is named for the key of its records, which they have only from it."""
    resource = json.dumps({"attributes": [{"key": "service", "value": {"stringValue": key}}]})
    opening = f'{{"resource":{resource},"scopeLogs":[{{"logRecords":['
    before = "," if number % 3 else rng.choice(["]}]},", ']}]}]}\n{"resourceLogs":[']) + opening
    event = {"timeUnixNano": f"{START + number}000000000", "body": {"stringValue": "sent"}}
    return (before if number else '{"resourceLogs":[' + opening) + json.dumps(event)


def container(number, key, rng):
    """An error goes to stderr, where the lines of its trace fall among the later events of stdout."""
    time = stamp(START + number, "%Y-%m-%dT%H:%M:%S.000000001Z")
    stream = "stderr" if key == "error" else "stdout"
    trace = f"{time} stderr F \tat a.B.c(B.java:{number})\n" * rng.choice([0, 1, 3])
    return f"{time} {stream} F {stamp(START + number, '%F %T')} {key.upper()} step {number}\n{trace}"


def slow(number, key, rng):
    time = f"# Time: {stamp(START + number, '%y%m%d %T')}\n" if number % 3 == 0 else ""
    return (
        f"{time}# User@Host: {key}[{key}] @ localhost []\n"
        "# Query_time: 1.000000  Lock_time: 0.000000  Rows_sent: 1  Rows_examined: 2\n"
        f"SET timestamp={START + number};\nselect {number}\nfrom t;\n"
    )


# The maker, the field, and what closes the log.
KINDS = {
    "glued": (glued, "level", ""),
    "spread": (spread, "level", ""),
    "array": (array, "level", "\n]\n"),
    "cloudtrail": (cloudtrail, "eventName", "]}"),
    "otlp": (otlp, "service", "]}]}]}\n"),
    "container": (container, "_level", ""),
    "slow": (slow, "user", ""),
}


def whole_log(kind, count, rng):
    """Its text, and the counts by key. Each key lasts for three events, and the first is an error."""
    make, _, closing = KINDS[kind]
    keys = [key for key in ["error", *rng.choices(KEYS, k=count // 3 - 1)] for _ in range(3)]
    text = "".join(make(number, key, rng) for number, key in enumerate(keys)) + closing
    return text.encode(), Counter(keys)


def pieces(text, count, rng, first=0):
    """Cuts anywhere after the `first` bytes."""
    cuts = [0, *sorted(rng.sample(range(first + 1, len(text)), count - 1)), len(text)]
    return [text[start:end] for start, end in zip(cuts, cuts[1:])]
