"""Writes logs whose every event is known, and says which of them a listing must have."""

import dataclasses
import datetime
import json
import os
import random
from pathlib import Path

from programs import run

START = 1772359200  # 2026-03-01T10:00:00Z


def stamp(second, zone_hours=0):
    zone = datetime.timezone(datetime.timedelta(hours=zone_hours))
    return datetime.datetime.fromtimestamp(START + second, zone).isoformat().replace("+00:00", "Z")


@dataclasses.dataclass
class Event:
    log: "Log"
    place: int
    offset: int
    line: int
    second: int
    text: str

    def as_neighbour(self):
        return {"offset": self.offset, "line": self.line, "text": self.text}

    def as_example(self, has_time=True, context=0):
        example = {**self.log.names, **self.as_neighbour()}
        if has_time:
            example["time"] = stamp(self.second)
        if context:
            near = self.log.events
            before = near[max(0, self.place - context) : self.place]
            example["before"] = [event.as_neighbour() for event in before]
            example["after"] = [event.as_neighbour() for event in near[self.place + 1 :][:context]]
        return example


def json_event(second, words, number):
    return f'{{"time":"{stamp(second, 2)}","level":"info","msg":"{words}"}}'


def logfmt_event(second, words, number):
    return f'time={stamp(second, -5)} level=info msg="{words}"'


def traced_event(second, words, number):
    trace = "\njava.lang.Error: no\n\tat a.B.c(B.java:1)\n\tat a.B.d(B.java:2)" * (number % 3 == 1)
    return f"{stamp(second)[:-1].replace('T', ' ')} INFO {words}{trace}"


def access_event(second, words, number):
    time = datetime.datetime.fromisoformat(stamp(second, 9)).strftime("%d/%b/%Y:%H:%M:%S %z")
    return f'192.0.2.1 - - [{time}] "GET / HTTP/1.1" 200 5 "-" "{words}"'


def csv_event(second, words, number):
    return f'{stamp(second)},{number},"{words}' + ('\nand more"' if number % 5 == 2 else '"')


def cri_event(second, words, number):
    """One in four is stored as two parts."""
    frame = f"{stamp(second)} stdout"
    whole = f"{frame} F {words}"
    return (whole, f"{frame} P {words[:2]}\n{frame} F {words[2:]}") if number % 4 == 1 else whole


def docker_event(second, words, number):
    return f'{{"log":"{words}\\n","stream":"stdout","time":"{stamp(second)}"}}'


LAYOUTS = {
    "json": json_event,
    "logfmt": logfmt_event,
    "traced": traced_event,
    "access": access_event,
    "csv": csv_event,
    "cri": cri_event,
    "docker": docker_event,
}


class Log:
    """One event in seven has the word `hit`, and one in 500 the word `rare`."""

    def __init__(self, layout, seconds, padding=0, hole=0):
        self.names, self.events = {}, []
        parts = ["\0" * hole + ("time,n,msg\n" if layout == "csv" else "")]
        offset, line = len(parts[0]), 1 + parts[0].count("\n")
        for number, second in enumerate(seconds):
            words = f"{'rare' if number % 500 == 250 else 'hit' if number % 7 == 3 else 'miss'} {number}"
            made = LAYOUTS[layout](second, words + " " + "x" * (padding + number % 40 + 1), number)
            text, stored = (made, made) if isinstance(made, str) else made
            self.events.append(Event(self, number, offset, line, second, text))
            parts.append(stored + "\n")
            offset += len(stored) + 1
            line += stored.count("\n") + 1
        self.content = "".join(parts).encode()

    def named(self, **names):
        """The same events under another path, member or server."""
        copy = Log("json", [])
        copy.names, copy.content = {key: str(name) for key, name in names.items()}, self.content
        copy.events = [Event(copy, e.place, e.offset, e.line, e.second, e.text) for e in self.events]
        return copy

    def write(self, path, pack=bytes):
        """Its mtime is that of its latest event, which --sorted relies on."""
        Path(path).write_bytes(pack(self.content))
        os.utime(path, (START + max(event.second for event in self.events),) * 2)
        return self.named(path=path)


def shuffled(size, seed=0):
    """About three events have each second, so there are ties."""
    rng = random.Random(seed)
    return [rng.randrange(size // 3 + 1) for _ in range(size)]


def expected(logs, option, limit, word="", context=0):
    """The examples of --first, --last or --show, for logs in the order of their rows."""
    events = [event for log in logs for event in log.events if word in event.text]
    if option != "--show":
        events.sort(key=lambda e: (e.second, e.log.names.get("server", ""), e.log.names["path"]))
    kept = events if limit == "all" else events[-limit:] if option == "--last" else events[:limit]
    return [event.as_example(option != "--show", context) for event in kept]


def question(option, limit, word="", context=0):
    return [option, limit, *(["-e", word] if word else []), *(["--context", context] if context else [])]


def printed(*args, **options):
    """What a run prints. It must be complete."""
    done = run(*args, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def listed(*args, **options):
    lines = printed("--format", "jsonl", *args, **options).splitlines()
    return json.loads(f"[{','.join(lines)}]")


def without_lines(examples):
    """An event has no line number if some of what lies before it was not read."""
    if isinstance(examples, list):
        return [without_lines(example) for example in examples]
    return {
        key: without_lines(value) if key in ("before", "after") else value
        for key, value in examples.items()
        if key != "line"
    }


def assert_same(found, wanted):
    """Names the first difference, since pytest would take minutes to compare long lists."""
    for place, (one, other) in enumerate(zip(found, wanted)):
        if one != other:
            raise AssertionError(f"at {place}: {one!r:.2000} is not {other!r:.2000}")
    sizes = len(found), len(wanted)
    assert sizes[0] == sizes[1], sizes
