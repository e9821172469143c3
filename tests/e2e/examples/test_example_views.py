"""How listed events are shown: in a pipe, on a terminal, as a table, and from a stored result."""

import csv
import io
import json
import os
import random
import re
from pathlib import Path

import pytest

from event_logs import Log, listed, printed, shuffled, stamp
from programs import count, output_of, run
from shards import assert_refused, run_shards
from terminals import terminal

RED, YELLOW, MAGENTA, MARK, END = "\x1b[31m", "\x1b[33m", "\x1b[35m", "\x1b[7m", "\x1b[m"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    Path("app.log").write_text(
        "2026-03-01 10:00:02 ERROR disk full\n\tat Disk.write(Disk.java:1)\n"
        "2026-03-01 10:00:01 WARN disk slow\n"
    )
    Path("app.json").write_bytes(
        b'{"time":"2026-03-01T10:00:03Z","level":"error","user":"Ann, \\"A\\"","n":""}\n'
        b'{"time":"2026-03-01T12:00:00.5+02:00","level":"info","user":"\\u001b[2Jb\xff"}\n'
    )


def on_terminal(*args):
    with terminal(*args) as shown:
        return [line for line in shown.screen() if line]


def table_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


# ---- In a pipe ----


def test_a_listing_is_the_bare_text_of_its_events():
    error, trace, warning = Path("app.log").read_text().splitlines(True)
    assert printed("--show", "all", "app.log") == error + trace + warning
    assert printed("--last", 5, "app.log") == warning + error + trace
    assert printed("--first", 1, "-e", "full", "-e", "nothing", "app.log") == error + trace
    assert printed("--show", "all", "-v", "-e", "slow", "app.log") == error + trace
    assert printed("--show", "all", "-e", "nothing", "app.log") == ""


def test_events_beside_a_count_name_their_source():
    events = "app.log:1: 2026-03-01 10:00:02 ERROR disk full\n        at Disk.write(Disk.java:1)\n"
    assert printed("--show", 1, "app.log") == "2  app.log\n\n" + events
    assert printed("--last", 1, "--events", "app.log") == "2  app.log\n\n" + events
    assert printed("--show", "all", "--events", "--where", "_level=error", "app.log") == events + "\n1\n"


def test_json_keeps_the_count_unless_it_is_told_not_to():
    assert count("--last", 1, "app.log")["total"] == {"events": 2}
    assert count("--show", "all", "-e", "full", "app.log")["total"] == {"match:full": 1}
    for option in ("--no-count", "--sorted"):
        result = count("--last", 1, option, "app.log")
        assert (result["measures"], result["total"], len(result["examples"])) == ([], {}, 1)


def test_only_a_numbered_show_cuts_a_long_event():
    (event,) = Log("json", [0], padding=40_000).write("long").events
    (cut,) = listed("--show", 1, "long")
    assert (cut["text"], cut["truncated"]) == (event.text[: 16 * 1024], True)
    for asked in (("--show", "all"), ("--first", 1), ("--last", 1)):
        assert printed(*asked, "long") == event.text + "\n"


@pytest.mark.parametrize("asked", [("--show", "all"), ("--show", 60, "--no-count")])
@pytest.mark.parametrize("context", [1, 2, 5])
def test_context_is_shown_as_grep_shows_it(asked, context):
    rng = random.Random(context)
    for name, end in (("unix", "\n"), ("windows", "\r\n")):
        words = [rng.choices(["hit", "miss", ""], [1, 4 * context, 1])[0] for _ in range(200)]
        Path(name).write_text(
            "".join(f"{word and f'{word} {n}'}{end}" for n, word in enumerate(words)), newline=""
        )
    wanted = output_of("grep", "-h", f"-C{context}", "hit", "unix", "windows").replace("\r", "")
    found = printed(*asked, "--context", context, "-e", "hit", "unix", "windows")
    assert found == wanted or (asked[1] == 60 and wanted.startswith(found) and found.count("hit") >= 60)


def test_context_repeats_no_event_of_a_container_whose_streams_interleave():
    lines = "stdout P he", "stderr F other", "stdout F llo", "stdout F bye"
    Path("pod.log").write_text("".join(f"{stamp(0)} {line}\n" for line in lines))
    assert printed("--show", "all", "--context", 1, "pod.log") == printed("--show", "all", "pod.log")


def test_an_event_that_goes_back_in_its_file_starts_a_new_row_of_context():
    texts = [event.text for event in Log("json", [5, 9, 5, 8, 5]).write("a").events]
    assert printed("--last", 2, "--context", 1, "a").splitlines() == [*texts[2:5], "--", *texts[0:3]]


# ---- Columns, CSV and JSON lines ----


def test_columns_are_a_table_in_text_and_csv_and_fields_in_json():
    asked = "--last", 2, "--columns", "_time,n", "--columns", "user,_level", "app.json"
    assert [re.split(" {2,}", line) for line in printed(*asked).splitlines()] == [
        ["_time", "n", "user", "_level"],
        ["2026-03-01T10:00:00.5Z", "-", r"\x1b[2Jb\xff", "info"],
        ["2026-03-01T10:00:03Z", '""', 'Ann, "A"', "error"],
    ]
    header, _, last = table_of(run("--format", "csv", *asked).stdout.decode(errors="replace"))
    assert (header, last) == (["_time", "n", "user", "_level"], [stamp(3), "", 'Ann, "A"', "error"])
    odd, last = listed(*asked)
    assert last["fields"] == dict(zip(header, [stamp(3), "", 'Ann, "A"', "error"])) and "text" not in last
    assert (odd["fields"]["n"], odd["fields_hex"]) == (None, {"user": b"\x1b[2Jb\xff".hex()})


def test_a_column_that_no_event_has_is_an_error():
    done = run("--show", "all", "--columns", "usr", "app.json")
    assert done.returncode == 1 and b"no event has the field 'usr'" in done.stderr


def test_csv_has_the_place_and_the_text_of_each_event():
    log = Log("csv", shuffled(20)).write("a")
    rows = [[stamp(e.second), "a", "", str(e.offset), str(e.line), e.text] for e in log.events]
    header = ["time", "path", "member", "offset", "line", "text"]
    assert table_of(printed("--format", "csv", "--first", 20, "a")) == [
        header,
        *sorted(rows, key=lambda r: r[0]),
    ]
    assert table_of(printed("--format", "csv", "--show", "all", "a")) == [row[1:] for row in [header, *rows]]
    assert table_of(printed("--format", "csv", "--show", "all", "-e", "none", "a")) == [header[1:]]


def test_json_lines_have_the_groups_where_there_are_no_examples():
    assert listed("--by", "_level", "app.log") == count("--by", "_level", "app.log")["groups"]
    assert listed("app.log") == [{"key": [], "counts": {"lines": 3}}]


def test_levels_are_given_only_when_asked_for():
    Path("plain").write_text("nothing\n")
    found = listed("--show", "all", "--with-levels", "app.log", "app.json", "plain")
    assert [example["level"] for example in found] == ["error", "warn", "error", "info", None]
    assert "level" not in listed("--last", 1, "app.log")[0]


@pytest.mark.parametrize("form", ["text", "csv", "jsonl"])
def test_a_file_that_fails_is_told_of_and_the_others_are_listed(form):
    done = run("--format", form, "--show", "all", "absent", "app.log")
    assert done.returncode == 1 and b"absent: unreadable" in done.stderr and b"disk slow" in done.stdout


# ---- On a terminal ----


def test_a_terminal_gets_the_source_the_level_and_the_match():
    assert on_terminal("--last", 2, "-i", "-e", "disk", "app.log") == [
        f"{MAGENTA}app.log:3:{END} 2026-03-01 10:00:01 {YELLOW}WARN{END} {MARK}disk{END} slow",
        f"{MAGENTA}app.log:1:{END} 2026-03-01 10:00:02 {RED}ERROR{END} {MARK}disk{END} full",
        f"        at {MARK}Disk{END}.write({MARK}Disk{END}.java:1)",
    ]


@pytest.mark.parametrize("chosen", [("--where", "user~A.n"), ("--filter", 'user ~ "A.n" or n = 7')])
def test_what_a_condition_seeks_is_marked(chosen):
    assert f'"{MARK}Ann{END}, ' in on_terminal("--show", "all", *chosen, "app.json")[0]


def test_no_color_leaves_the_source_and_nothing_else(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_terminal("--show", "all", "-e", "slow", "--context", 1, "app.log") == [
        "app.log-1- 2026-03-01 10:00:02 ERROR disk full",
        "        at Disk.write(Disk.java:1)",
        "app.log:3: 2026-03-01 10:00:01 WARN disk slow",
    ]


def test_control_characters_stay_text():
    name = os.fsdecode(b"a\x1b[2J")
    Path(name).write_bytes(b"near \x1b]0;x\x07\nhit \x1b[31m \r \x08 \xc2\x9b \x9b \xe2\x80\xae end\n")
    asked = "--show", "all", "-e", r"hit .", "--context", 1, name
    shown = "\n".join(on_terminal(*asked))
    for ours in (MAGENTA, MARK, END):
        shown = shown.replace(ours, "")
    for text in (shown, printed(*asked), printed("--format", "jsonl", *asked)):
        assert "end" in text and text.replace("\n", "").isprintable()


# ---- Stored results ----


@pytest.mark.parametrize(
    "asked",
    [
        "--last 3 --no-count",
        "--last 3 --events --with-levels",
        "--first 2 -e disk -e Ann --no-count --context 1",
        "--show all -e disk --no-count",
        "--show all --no-count --columns _level,_time",
        "--first 4 --by _level --columns _file,user --lenient",
    ],
)
def test_a_stored_result_is_shown_as_a_new_one_is(asked):
    asked = *asked.split(), "app.log", "app.json"
    Path("whole.json").write_text(printed("--format", "json", *asked))
    Path("state.json").write_text(printed("--mergeable", *asked))
    for stored in (["whole.json"], ["state.json"], run_shards(2, *asked)):
        assert count("--merge", *stored) == json.loads(Path("whole.json").read_text())
    for form in ("text", "jsonl", *["csv"] * ({"--context", "--events", "--by"}.isdisjoint(asked))):
        assert run("--merge", "--format", form, "whole.json").stdout == run("--format", form, *asked).stdout
    pages = [printed("--format", "html", *args) for args in (["--merge", "whole.json"], asked)]
    assert len({page.split("<h2>Examples")[1].split("<footer>")[0] for page in pages}) == 1


def test_shards_that_sought_other_events_are_refused():
    for index, word in enumerate(["disk", "Ann"]):
        asked = "--shard", f"{index}/2", "--last", 1, "--no-count", "-e", word, "app.log"
        Path(word).write_text(printed("--format", "json", *asked))
    assert run("--merge", "disk", "Ann").returncode == 2


# ---- Refusals ----


@pytest.mark.parametrize(
    "asked, cause",
    [
        ("--first 1 --last 1", "cannot go together"),
        ("--show all --last 1", "cannot go together"),
        ("--show 1 --first 1", "cannot go together"),
        ("--first 0", "--first"),
        ("--first 100001", "100000"),
        ("--last 100001", "100000"),
        ("--last 0", "it goes with --tail"),
        ("--show some", "'all' shows every event"),
        ("--last 1 --context 1001", "1000"),
        ("--context 1", "--context needs events to list"),
        ("--columns a", "--columns needs events to list"),
        ("--no-count", "--no-count needs events to list"),
        ("--with-levels", "--with-levels needs events to list"),
        ("--last 1 --no-count --by a", "--no-count cannot go with --by"),
        ("--last 1 --no-count --sum a", "--no-count cannot go with a measure"),
        ("--last 1 --no-count --every 1h", "--no-count cannot go with --every"),
        ("--last 1 --no-count -o -e a", "--no-count cannot go with -o"),
        ("--last 1 --context 1 --columns a", "a table has no place for --context"),
        ("--last 1 --context 1 --format csv", "a table has no place for --context"),
        ("--last 1 --sum a --format csv", "cannot have events and counts"),
        ("--last 5000 --context 1000", "limit of 1000000"),
        ("--last 1 --columns a,,b", "--columns"),
        ("--last 1 --columns " + ",".join(f"c{n}" for n in range(49)), "limit of 48"),
        ("--last 1 -e a --columns _pattern", "no column"),
        ("--last 1 --format prometheus", "no place for events"),
        ("--show 1 --no-count --format prometheus", "no place for events"),
        ("--last 1 --fields", "--fields counts nothing"),
        ("--show all --sql select(1)", "--sql reads groups"),
    ],
    ids=lambda words: words[:40],
)
def test_options_that_do_not_go_together_are_refused(asked, cause):
    assert_refused(run(*asked.split(), "app.log"), cause)
