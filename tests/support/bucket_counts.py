"""What the tests of buckets share: logs to put in one, and ways to ask about it and judge the answer."""

import functools
import os
import random

from daemon import Daemon
from event_logs import stamp
from mock_s3 import BUCKET, WRITTEN
from programs import count

TOP = f"s3://{BUCKET}/"
DAY = f"{TOP}day/"
SMALL_RANGES = ("--max-memory", "96M", "--threads", 2)
ONE_TRY = {"AWS_MAX_ATTEMPTS": 1}
TWO_TRIES = {"AWS_MAX_ATTEMPTS": 2}
FIVE = {f"{number}.log": b"line\n" * 10**number for number in range(5)}
FIVE_LINES = 11111


@functools.cache
def json_log(events, seed=0, first_second=0):
    """One event each second. Those of /search are slow."""
    chance = random.Random(seed)
    lines = []
    for second in range(first_second, first_second + events):
        path, status = chance.choice(["/", "/cart", "/search"]), chance.choice([200] * 8 + [404, 503])
        took = chance.randrange(100) + 1000 * (path == "/search")
        lines.append(f'{{"time":"{stamp(second)}","path":"{path}","status":{status},"took_ms":{took}}}\n')
    return "".join(lines).encode()


@functools.cache
def noisy_log(size):
    """Lines that no codec shrinks by much, so that a small test has a large compressed object."""
    letters = bytes(b"\n "[byte] if byte < 2 else 33 + byte % 94 for byte in range(256))
    return random.Random(size).randbytes(size - 1).translate(letters) + b"\n"


def ask(store, *args, **changes):
    """The JSON result, with these changes to the environment."""
    return count(*args, env=store.environment(**changes))


def daemon_of(store, root, *options, env=(), **settings):
    daemon = Daemon(root, *options, **settings)
    daemon.env = store.environment(**dict(env))
    return daemon


def lines_of(result):
    """Of a result that must be complete."""
    assert result["complete"], problems(result)
    return result["total"]["lines"]


def problems(result):
    return {
        row["path"]: (row["status"], row.get("detail")) for row in result["files"] if row["status"] != "ok"
    }


def only_problem(result, path, status):
    """The detail of the one row that is not complete."""
    found = problems(result)
    assert not result["complete"] and [(name, row[0]) for name, row in found.items()] == [
        (path, status)
    ], found
    return found[path][1]


def write_files(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        os.utime(folder / name, (WRITTEN, WRITTEN))


def placeless(value, place):
    """A result without its cost, and with the start of its paths left out wherever they appear."""
    if isinstance(value, dict):
        return {key: placeless(item, place) for key, item in value.items() if key != "fetched"}
    if isinstance(value, list):
        return [placeless(item, place) for item in value]
    return value.replace(place, "") if isinstance(value, str) else value


def as_on_disk(store, folder, *query):
    """The result for DAY, which must be that for the folder."""
    result = ask(store, *query, DAY)
    assert placeless(result, DAY) == placeless(count(*query, f"{folder}/"), f"{folder}/")
    return result
