"""Random queries over random logs, against the judge in plain Python. For more seeds, from HAYRAKE_SEED on:

    HAYRAKE_SEEDS=100 python3 -m pytest -c tests/pytest.ini tests/e2e/queries/test_differential.py
"""

import contextlib
import json
import math
import random
import re
import shlex
from datetime import datetime
from decimal import Decimal

import pytest

from daemon import Daemon
from expression_judge import is_near
from expression_judge_groups import Percentile
from mmdb_writer import mmdb
from programs import ROOT, run
from random_logs import LAYOUTS, write_logs
from random_queries import BINDING, LISTS, PLACES, Speller, names_in, random_query
from shards import run_shards
from standing import seeds

QUERIES_PER_LAYOUT = 15
GEOIP = "--geoip=places.mmdb"
SPECIAL_FIELDS = "_text _time _level _route _bot _exception _namespace _pod _container".split()


def is_right(found, expected):
    if isinstance(expected, dict):
        return list(found) == list(expected) and all(is_right(found[key], expected[key]) for key in expected)
    if found is None or expected is None:
        return found is expected
    if isinstance(expected, Percentile):
        return math.isclose(found, expected.value, rel_tol=0.01, abs_tol=1e-9)
    if isinstance(expected, datetime):
        return datetime.fromisoformat(found.replace("Z", "+00:00")) == expected
    return is_near(found, expected) if isinstance(expected, float) else found == expected


def check(done, expected):
    assert done.returncode != 2, done.stderr.decode()
    result = json.loads(done.stdout, parse_float=Decimal)
    assert is_right(result["total"], expected.total), (result["total"], expected.total)
    groups = [(tuple(group["key"]), group["counts"]) for group in result.get("groups", [])]
    assert [key for key, _ in groups] == [key for key, _ in expected.groups]
    for (key, found), (_, measures) in zip(groups, expected.groups):
        assert is_right(found, measures), (key, found, measures)
    assert not expected.other or is_right(result["other"], expected.other), (result["other"], expected.other)
    assert result["complete"] == ("doubt" not in expected.notes), done.stderr.decode()
    assert done.returncode == (3 if expected.fails else 0 if result["complete"] else 1)
    if result["complete"]:
        of_data = [warning for warning in result["warnings"] if not re.search("--filter|--where", warning)]
        assert bool(of_data) == ("warning" in expected.notes), result["warnings"]


def write_tables(folder):
    for name, entries in LISTS.items():
        lines = [",".join(filter(None, entry)) + "\n" for entry in entries.items()]
        (folder / name).write_text("".join(lines), encoding="utf-8")
    records = {
        network: {"country": {"iso_code": place["country"]}, "autonomous_system_number": int(place["asn"])}
        for network, place in PLACES.items()
    }
    (folder / "places.mmdb").write_bytes(mmdb(records))


def ways_to_ask(rng, layout, daemons):
    """The further words of three runs: with the prefilter, without it, and in shards, a daemon or a fleet."""
    paths = [f"a/{layout}", f"b/{layout}"]
    whole, a, b = (f"--server={daemon.address}" for daemon in daemons)
    local = [GEOIP, *paths]
    in_shards = [*local, f"--shard-size={rng.randint(20_000, 90_000)}"]
    return (
        local,
        [*local, "--matcher=pcre2"],
        rng.choice([in_shards, in_shards, [whole, *paths], [a, b, layout]]),
    )


def ask(words):
    is_sharded = words[-1].startswith("--shard-size")
    return run("--format=json", *(["--merge", *run_shards(3, *words)] if is_sharded else words))


def documented_functions():
    pages = ["expressions.md", "measures.md", "fields.md"]
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"`(\w+)\(", manual)) - {"avg"}


@pytest.mark.parametrize("seed", seeds(1))
def test_random_queries_give_what_the_judge_does(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    logs = {layout: write_logs(rng, layout, tmp_path) for layout in LAYOUTS}
    write_tables(tmp_path)
    untried = documented_functions() | {*BINDING, *SPECIAL_FIELDS, "list"}
    with contextlib.ExitStack() as stack:
        daemons = [
            stack.enter_context(Daemon(tmp_path / root, "--threads=2", GEOIP)) for root in (".", "a", "b")
        ]
        for layout in LAYOUTS * QUERIES_PER_LAYOUT:
            query, expected = random_query(rng, logs[layout], untried)
            untried -= names_in(query)
            words = Speller(rng).words(query)
            for more in ways_to_ask(rng, layout, daemons):
                try:
                    check(ask(words + more), expected)
                except AssertionError as failure:
                    command = f"HAYRAKE_SEED={seed}, in {tmp_path}: hayrake {shlex.join(words + more)}"
                    raise AssertionError(command) from failure
    assert not untried
