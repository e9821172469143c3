"""The field _offset is the byte at which an event starts, as an example's `offset` is."""

import gzip
import itertools

import pytest

from daemon import Daemon, public_directory
from packing import tar, zip_of
from programs import MIB, count
from tailing import Tail, json_lines, text_lines

HOLE = MIB + 17
# Large enough for several spans. Each event of the text has two lines.
EVENTS = {
    "json": [f"{line}\n".encode() for line in json_lines(range(3000), padding=1500)],
    "text": [f"{line}\n  at {'x' * 1500}\n".encode() for line in text_lines(range(3000))],
}
STORES = {
    "plain": (0, lambda text: text),
    "gzip": (0, lambda text: gzip.compress(text, 1)),
    "tar": (0, lambda text: tar({"before": bytes(5000), "log": text})),
    "zip": (0, lambda text: zip_of({"log": text}, 0)),
    "hole": (HOLE, lambda text: bytes(HOLE) + text),
    "hole-in-gzip": (HOLE, lambda text: gzip.compress(bytes(HOLE) + text, 1)),
    "hole-in-tar": (HOLE, lambda text: tar({"log": bytes(HOLE) + text})),
}


@pytest.fixture(scope="module")
def daemon():
    with public_directory() as root, Daemon(root, "--threads", 3) as daemon:
        daemon.root = root
        yield daemon


def offsets_of(events, hole):
    return list(itertools.accumulate(map(len, events[:-1]), initial=hole))


@pytest.mark.parametrize("layout", EVENTS)
@pytest.mark.parametrize("store", STORES)
def test_it_is_the_start_of_each_event(daemon, layout, store):
    hole, pack = STORES[store]
    path, offsets = daemon.root / f"{layout}-{store}", offsets_of(EVENTS[layout], hole)
    path.write_bytes(pack(b"".join(EVENTS[layout])))
    member = ("--member", "log") if "tar" in store else ()
    for where in (["-j3"], ["--server", daemon.address]):
        total = count(*where, *member, "--sum=_offset", "--max=_offset", "--distinct=_offset", path)["total"]
        assert [total[f"{name}:_offset"] for name in ("sum", "max", "distinct")] == [
            sum(offsets),
            offsets[-1],
            len(offsets),
        ]
        query = (f"--where=_offset>={offsets[2500]}", "--first=2", "--columns=n,_offset")
        assert [
            (one["offset"], int(one["fields"]["_offset"]), int(one["fields"]["n"]))
            for one in count(*where, *member, *query, path)["examples"]
        ] == [(offsets[n], offsets[n], n) for n in (2500, 2501)]
    path.unlink()


@pytest.mark.parametrize("hole", [0, HOLE])
def test_a_tail_has_it_for_old_and_new_events(tmp_path, hole):
    path, events = tmp_path / "log", EVENTS["json"][:4]
    path.write_bytes(bytes(hole) + b"".join(events[:3]))
    with Tail("--last=2", "--format=jsonl", "--columns=_offset", path) as tail:
        shown = [tail.take_object(), tail.take_object()]
        with open(path, "ab") as log:
            log.write(events[3])
        shown.append(tail.take_object())
    assert [(one["offset"], int(one["fields"]["_offset"])) for one in shown] == [
        (offset, offset) for offset in offsets_of(events, hole)[1:]
    ]
