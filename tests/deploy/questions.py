"""Asks hayrake about logs, and compares its answers with the events that a test caused. An event is a dict of
the fields that it must have. `log` is a list of any options that every question needs, and then the paths."""

import json
import re
from collections import Counter
from datetime import datetime, timezone

from machine import BUILD, run
from servers import ENVIRONMENT


def ask(log, *options):
    """The result, which must be complete. It may warn only that one file of a directory lacks a field."""
    done = run(BUILD / "hayrake", "--format=json", *options, *log, env=ENVIRONMENT)
    result = json.loads(done.stdout)
    expected = r"(hayrake: warning: \S+: no event there has the field '\w+'\n)*" if log[-1].is_dir() else ""
    assert result["complete"] and re.fullmatch(expected, done.stderr), done.stderr
    return result


def groups(log, fields, *options):
    """The number of events for each tuple of the fields' values."""
    result = ask(log, "--events", *(f"--by={field}" for field in fields), *options)
    return Counter({tuple(group["key"]): group["counts"]["events"] for group in result["groups"]})


def check_groups(log, events, fields, *options):
    def text(value):
        return None if value is None else str(value)

    expected = Counter(tuple(text(event.get(field)) for field in fields) for event in events)
    found = groups(log, fields, *options)
    assert events and found == expected, f"missing: {expected - found}\nin excess: {found - expected}"


def check_total(log, expected, *options):
    [total] = ask(log, *options)["total"].values()
    assert total == expected, (total, expected, options)


def check_durations(log, events, field, *options):
    """Each event took at least its `least_seconds`, and at most the `seconds` that its client waited."""
    total = ask(log, f"--sum={field}", *options)["total"][f"sum:{field}"]
    least, most = (sum(event[name] for event in events) for name in ("least_seconds", "seconds"))
    rounding = 0.002 * len(events)
    assert 0 < least - rounding <= total <= most + rounding, (least, total, most)


def check_times(log, events, *options):
    """A window and `--every` find each round's events in its seconds, and none elsewhere."""
    rounds = Counter(event["round"] for event in events)
    assert len(rounds) == 3
    for seconds, count in rounds.items():
        since, until = (datetime.fromtimestamp(at, timezone.utc) for at in (seconds.start, seconds.stop))
        window = [f"--since={since.isoformat()}", f"--until={until.isoformat()}"]
        check_total(log, count, "--events", *window, *options)
    found = Counter()
    for (start,), count in groups(log, [], "--every=1s", *options).items():
        second = int(datetime.fromisoformat(start).timestamp())
        found[next((seconds for seconds in rounds if second in seconds), start)] += count
    assert found == rounds, (found, rounds)
