"""The values and figures of --facets, against plain Python."""

import gzip
import json
import lzma
import random
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from asking import jsonl
from daemon import Daemon, public_directory, wait_until
from insights import assert_facets, assert_figures, facets_of, ranked, values_of
from packing import tar
from programs import MIB, ROOT, count, peak_resident_bytes, run
from shards import run_shards
from standing import age, seeds

MOST_VALUES, MOST_FIELDS = 100_000, 1000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def of_text(text, *options):
    return facets_of(*options, "-", input=text.encode(errors="surrogateescape"))


def brief(facets):
    return {name: dict(values_of(facet)) for name, facet in facets.items()}


def random_events(rng, size):
    events = []
    for _ in range(size):
        event = {
            "time": f"2026-03-01T1{rng.randrange(3)}:{rng.randrange(60):02}:00Z",
            "status": rng.choice([200, 200, 200, 404, 500]),
            "took": int(rng.lognormvariate(4, 1.5)),
            "user": f"u{int(rng.paretovariate(0.4))}",
            "zone": rng.choice(["eu", "us", "zürich"]),
        }
        events.append(event | ({f"extra{rng.randrange(9)}": rng.choice("abc")} if rng.random() < 0.2 else {}))
    return events


def as_json(rng, events):
    return jsonl(
        *(dict(rng.sample(list(e.items()), len(e))) if rng.random() < 0.3 else e for e in events)
    ).encode()


def as_logfmt(events):
    return "".join(" ".join(f"{name}={value}" for name, value in e.items()) + "\n" for e in events).encode()


@pytest.fixture(scope="module", params=seeds(1))
def tree(request):
    """A folder with `a` and `b`, and their events in no order, in several layouts and formats."""
    rng = random.Random(request.param)
    events = random_events(rng, 6000)
    table = [{"status": n % 3 + 200, "zone": "ap", "took": n} for n in range(50)]
    files = {
        "a/large.log": as_json(rng, events[:4000]),
        "a/pairs.log.gz": gzip.compress(as_logfmt(events[4000:4500])),
        "a/empty.log": b"",
        "b/pairs.log": as_logfmt(events[4500:5000]),
        "b/old.log.xz": lzma.compress(as_json(rng, events[5000:5500]), preset=0),
        "b/two.tar": tar({"x.log": as_json(rng, events[5500:5800]), "y.log": as_logfmt(events[5800:])}),
        "table.csv": (
            "status,zone,took\n" + "".join("{status},{zone},{took}\n".format(**row) for row in table)
        ).encode(),
    }
    with public_directory() as root:
        for name, content in files.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_bytes(content)
            age(root / name)
        yield root, events, table


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_facets_of_mixed_and_compressed_files_on_any_threads(tree, threads):
    root, events, table = tree
    assert_facets(facets_of("-j", threads, root), events + table)


def test_top_and_conditions_choose_the_values_and_the_events(tree):
    root, events, table = tree
    facets = facets_of("--top", 40, "--filter", 'status >= 404 and zone != "us"', root)
    assert_facets(facets, [e for e in events + table if e["status"] >= 404 and e["zone"] != "us"], top=40)


def test_shards_and_stored_results_give_the_same_facets(tree):
    root, events, table = tree
    whole = count("--facets", root)
    Path("whole.json").write_text(json.dumps(whole))
    Path("mergeable.json").write_text(json.dumps(count("--facets", "--mergeable", root)))
    for names in run_shards(3, "--facets", "--shard-size=64K", root), ["whole.json"], ["mergeable.json"]:
        assert count("--merge", *names)["facets"] == whole["facets"]
    assert run("--merge", "whole.json").stdout == run("--facets", root).stdout


def test_a_daemon_and_a_fleet_give_the_same_facets(tree):
    root, events, _ = tree
    with Daemon(root, "-j", 2) as whole, Daemon(root / "a", "-j", 1) as a, Daemon(root / "b", "-j", 1) as b:
        facets = facets_of("--server", whole.address, "a", "b")
        assert_facets(facets, events)
        assert facets_of("--server", a.address, "--server", b.address, ".") == facets
        with whole.connect() as client:
            client.call("HELLO", 3)
            assert client.call("COUNT", "--facets", "a", "b")["facets"] == list(facets.values())


def test_remembered_rows_give_the_same_facets(tree):
    root, events, table = tree
    with Daemon(root, "-j", 2) as daemon, daemon.connect() as client:

        def is_remembered():
            before = client.info()["counted_bytes"]
            assert_facets(facets_of("--server", daemon.address, "."), events + table)
            return client.info()["counted_bytes"] == before

        wait_until(lambda: time.sleep(0.2) or is_remembered(), "the files to be old enough to be remembered")


def test_facets_go_with_periods_groups_and_the_latest_events(tree):
    root, events, _ = tree
    others = ["--tz=UTC", "--every=1h", "--by=zone", "--last=3", root / "a", root / "b"]
    result, without = count("--facets", *others), count(*others)
    assert_facets({facet["field"]: facet for facet in result["facets"]}, events)
    assert (result["groups"], result["examples"]) == (without["groups"], without["examples"])
    assert [example["time"][:19] for example in result["examples"]] == sorted(e["time"][:19] for e in events)[
        -3:
    ]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_facets_in_a_window_that_events_enter_and_leave(share):
    """Whether the facets do the scan of the others follows the share of the last batch that was chosen."""
    chance = random.Random(share)
    inside = [chance.random() < (share if n // 700 % 2 else 1 - share) for n in range(7000)]
    days = ["02" if is_inside else chance.choice(["01", "03"]) for is_inside in inside]
    Path("a.log").write_text(
        "".join(f"time=2026-03-{day}T10:00:00Z n={n % 7}\n" for n, day in enumerate(days))
    )
    facets = facets_of("--top=7", "--tz=UTC", "--since=2026-03-02", "--until=2026-03-03", "a.log")
    assert values_of(facets["n"]) == ranked(Counter(str(n % 7) for n in range(7000) if inside[n]))


def examples_of(description):
    for block in re.findall(r"(?:^example.*\n)+", description.read_text(), re.MULTILINE):
        column = len(block) - len(block.removeprefix("example").lstrip(" "))
        yield "".join(line[column:] + "\n" for line in block[:-1].split("\n"))


def assert_equal_to_groups(*args):
    """One query groups by many fields at once, so that this stays light."""
    facets = facets_of("--top=1000", "--lenient", *args)
    names = list(facets)
    for some in (names[first : first + 8] for first in range(0, len(names), 8)):
        keys = [f"--let=k{place}=`{name}`" for place, name in enumerate(some)]
        groups = count("--lenient", *keys, *(f"--by=k{place}" for place in range(len(some))), *args)["groups"]
        for place, name in enumerate(some):
            counts = Counter()
            for group in groups:
                counts[group["key"][place]] += group["counts"]["events"]
            listed = values_of(facets[name])
            if name == "_template":  # An event with no message has one too, but not in its facet.
                assert set(listed) <= set(counts.items())
                continue
            objects = [key for key in counts if key and key[0] == "{" and key not in dict(listed)]
            assert listed == ranked(
                {key: n for key, n in counts.items() if key not in [None, *objects]}
            ), name
    return facets


@pytest.mark.parametrize(
    "description", sorted((ROOT / "server/layouts/known").glob("*.layout")), ids=lambda p: p.stem
)
def test_facets_of_a_known_layout_equal_its_groups(description):
    names = [Path(f"{number}.log") for number, _ in enumerate(examples_of(description))]
    for name, text in zip(names, examples_of(description)):
        name.write_text(text)
    facets = assert_equal_to_groups(*names)
    assert facets
    # A condition keeps the facets from doing the groups' scan too.
    view = "--facets", "--every=1h", f"--by={','.join(list(facets)[:8])}", "--last=3", "--lenient", *names
    assert {**count(*view), "query": None} == {**count("--filter=_offset >= 0", *view), "query": None}


def test_facets_of_a_pod_equal_its_groups():
    log = Path("pods/shop_web-1_0f8fad5b-d9cb-469f-a165-70867728950e/app/0.log")
    log.parent.mkdir(parents=True)
    log.write_text('2026-03-01T10:00:00.1Z stdout F {"stream": "own", "_pod": "own", "level": "warn"}\n' * 40)
    assert brief(assert_equal_to_groups(log))["_pod"] == {"web-1": 40}


@pytest.mark.parametrize("times", [1, 300], ids=["parsed", "as a known shape"])
@pytest.mark.parametrize(
    "line, wanted",
    [
        ('{"a": "x", "a": "y"}', {"a": "x"}),
        ('{"a": null, "a": "y", "b": ""}', {"b": ""}),
        ('{"a": {"b": {"c": true}, "d": {}}, "a.b.c": 5}', {"a.b.c": "true"}),
        ('{"a": [1, {"b": 2}], "c": []}', {"a": '[1, {"b": 2}]', "c": "[]"}),
        (r'{"\u0061\n": "\"\\\/\u00e9\ud83c\udf3e\u0000"}', {"a\n": '"\\/é\U0001f33e\0'}),
        ('{"a": "M\udcfcnchen", "\udcfc": "x"}', {"a": "M\udcfcnchen", "\udcfc": "x"}),
        ('{"a": "x", "_file": "main.c", "_bot": "no", "_line": "7"}', {"a": "x", "_line": "7"}),
        ('a=x a=y b="p \\"q\\"" c=', {"a": "x", "b": 'p "q"', "c": ""}),
    ],
)
def test_each_field_of_an_event_counts_once(line, wanted, times):
    facets = of_text((line + "\n") * times, "--layout", "json" if line[0] == "{" else "logfmt")
    assert brief(facets) == {name: {value: times} for name, value in wanted.items()}


def write_ids(name, ids):
    Path(name).write_text("".join(f"id={n} k=a\n" for n in ids))
    return name


def test_values_are_listed_up_to_their_limit():
    full, more = write_ids("full", range(MOST_VALUES)), write_ids("more", [MOST_VALUES, 7])
    facet = facets_of(full, write_ids("again", [7, 7]))["id"]
    assert (facet["distinct"], values_of(facet)[0]) == (MOST_VALUES, ("7", 3))
    Path("both").write_bytes(Path(full).read_bytes() + Path(more).read_bytes())
    shards = run_shards(2, "--facets", "--shard-size=256K", "both")
    for args in [full, more], ["-j1", "both"], ["--merge", *shards]:
        k, facet = reversed(count(*(args if "--merge" in args else ["--facets", *args]))["facets"])
        assert (facet["events"], facet["distinct"], facet["values"]) == (MOST_VALUES + 2, None, None)
        assert_figures(facet, [*range(MOST_VALUES + 1), 7])
        assert values_of(k) == [("a", MOST_VALUES + 2)]
    assert b"too many to list; --by id has them" in run("--facets", "both").stdout


def test_of_too_many_fields_those_with_the_shortest_names_are_exact():
    names = [f"f{n}" for n in range(3500)]
    events = [{name: "x"} for name in names * 2]
    random.Random(1).shuffle(events)
    for part in range(4):
        Path(f"{part}.log").write_text(jsonl(*events[part::4]))
    logs = ["--layout=json", "--facets", *sorted(Path().glob("*.log"))]
    for result in count("-j1", *logs), count("-j3", *logs), count("--merge", *run_shards(3, *logs)):
        assert {f["field"]: f["events"] for f in result["facets"]} == dict.fromkeys(names[:MOST_FIELDS], 2)
        assert any("more than 1000 fields" in warning for warning in result["warnings"])


def test_figures_are_of_the_numbers_among_a_field_s_values():
    numbers = [-2.5, 0, 1e3, 7, 12, 2**62 + 1]
    facet = of_text(jsonl(*({"n": n} for n in [*numbers, "n/a"])))["n"]
    assert_figures(facet, numbers)
    assert (facet["events"], facet["numbers"]) == (7, 6)


def test_durations_are_in_seconds():
    facet = of_text("took=250ms k=a\ntook=1.5s k=a\ntook=2m k=a\ntook=0 k=a\n")["took"]
    assert_figures(facet, [0.25, 1.5, 120, 0])
    assert facet["unit"] == "s"


@pytest.mark.parametrize(
    "values", [["250ms", "300", "1s"], ["1", "a", "b"], ["10.0.0.1", "2.4.0", "2026-03-01"]]
)
def test_mixed_units_and_what_is_mostly_no_number_have_no_figures(values):
    assert "min" not in of_text(jsonl(*({"n": value} for value in values)))["n"]


def test_decimal_commas_are_read_in_their_own_file_alone():
    Path("a.csv").write_text("n;k\n" + "".join(f"{n},5;a\n" for n in range(40)))
    Path("b.log").write_text(jsonl(*({"n": n} for n in [0.25])))
    assert_figures(facets_of("a.csv", "b.log")["n"], [0.25, *(n + 0.5 for n in range(40))])
    Path("b.log").write_text(jsonl({"n": "7,5"}))
    facet = facets_of("a.csv", "b.log")["n"]
    assert "max" not in facet and values_of(facet)[0] == ("7,5", 2)


@pytest.mark.parametrize("unclear", ["2KB", "2,000", "$2000", "2, 3000"])
def test_a_number_that_is_not_understood_takes_the_figures_away(unclear):
    assert "max" not in of_text(jsonl(*({"n": value} for value in [*range(50), unclear])))["n"]


def test_so_does_one_that_is_alone_in_another_file():
    Path("a.log").write_text(jsonl(*({"n": n} for n in range(50))))
    Path("b.log").write_text(jsonl({"n": "2KB"}))
    assert "max" not in facets_of("a.log", "b.log")["n"]


def test_a_lone_m_is_minutes_only_where_the_name_says_so():
    facets = of_text("cpu=500m took=500m\ncpu=250m took=250m\n")
    assert "max" not in facets["cpu"] and facets["took"]["max"] == 30_000


def test_facets_that_do_not_fit_are_not_complete():
    Path("wide").write_text("".join(" ".join(f"f{k}={n}" for k in range(50)) + "\n" for n in range(3000)))
    result = count("--facets", "--max-group-memory=1M", "wide")
    assert not result["complete"] and result["files"][0]["status"] == "limit"
    assert b"No chosen event has a field" not in run("--facets", "--max-group-memory=1M", "wide").stdout


@pytest.mark.release_only
def test_memory_does_not_grow_with_unique_values():
    few, many = (
        peak_resident_bytes("--facets", "-j1", "--io=pread", write_ids("ids", range(size)))
        for size in (2 * MOST_VALUES, 10 * MOST_VALUES)
    )
    assert many < few + 4 * MIB


def test_a_stored_facet_that_has_lost_a_figure_is_refused():
    Path("a.log").write_text(jsonl(*({"n": n} for n in range(9))))
    Path("result.json").write_bytes(run("--facets", "--format=json", "a.log").stdout.replace(b"p50", b"p00"))
    done = run("--merge", "result.json")
    assert done.returncode == 2 and b"a figure of its numbers is missing" in done.stderr
