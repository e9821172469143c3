"""Seeded logs in several layouts, for tests of what is remembered of files."""

import json
import os
import time

START = 1_772_323_200  # 2026-03-01T00:00:00Z
LEVELS = ["info", "info", "warn", "error"]
PADDING = "lorem ipsum dolor sit amet " * 4


def stamp(second, form="%Y-%m-%dT%H:%M:%SZ"):
    return time.strftime(form, time.gmtime(second))


def carries_state(rng, second):
    """Events that cannot be entered in the middle come in bursts, and none is in the first log's sample."""
    return (second - START) // 1000 % 12 == 11 and rng.random() < 0.5


def json_event(rng, second):
    return (
        json.dumps(
            {"time": stamp(second), "level": rng.choice(LEVELS), "n": rng.randrange(99), "msg": PADDING}
        )
        + "\n"
    )


def text_event(rng, second):
    trace = "\tat some.Class.method(Class.java:12)\n" * rng.choice([0, 0, 0, 4])
    return f"{stamp(second)} {rng.choice(LEVELS).upper()} n={rng.randrange(99)} {PADDING}\n{trace}"


def syslog_event(rng, second):
    fields = f"level={rng.choice(LEVELS)} n={rng.randrange(99)}"
    return f"{stamp(second, '%b %d %H:%M:%S')} host app[1]: {fields} {PADDING}\n"


def csv_event(rng, second):
    message = f'"two\nmore\n{stamp(second)},info,1,lines"' if carries_state(rng, second) else PADDING
    return f"{stamp(second)},{rng.choice(LEVELS)},{rng.randrange(99)},{message}\n"


def container_event(rng, second):
    payload, head = json_event(rng, second), f"{stamp(second, '%Y-%m-%dT%H:%M:%S.000000001Z')} stdout"
    return (
        f"{head} P {payload[:40]}\n{head} F {payload[40:]}"
        if carries_state(rng, second)
        else f"{head} F {payload}"
    )


EVENTS = {
    "json": json_event,
    "text": text_event,
    "syslog": syslog_event,
    "csv": csv_event,
    "container": container_event,
}


class Writer:
    """An endless log with an event every second, which is handed out in pieces that end anywhere."""

    def __init__(self, layout, rng):
        self.layout, self.rng, self.second = layout, rng, START
        self.restart()

    def restart(self):
        self.unwritten = b"time,level,n,msg\n" if self.layout == "csv" else b""

    def take(self, size, whole=False):
        pieces, have = [self.unwritten], len(self.unwritten)
        while have < size:
            self.second += 1
            pieces.append(EVENTS[self.layout](self.rng, self.second).encode())
            have += len(pieces[-1])
        data = b"".join(pieces)
        size = have if whole else size
        self.unwritten = data[size:]
        return data[:size]


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def set_mtime(path, second):
    os.utime(path, (second, second))
