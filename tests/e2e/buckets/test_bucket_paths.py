"""What a URL names, and what cannot be asked of a bucket."""

import pytest

from bucket_counts import (
    DAY,
    FIVE,
    FIVE_LINES,
    TOP,
    TWO_TRIES,
    ask,
    daemon_of,
    lines_of,
    only_problem,
    problems,
)
from mock_faults import failing, listings
from packing import add_to_journal
from programs import count, run

ODD_KEYS = [
    "a b.log",
    "a+b.log",
    "dt=2026-03-01/x",
    "100%.log",
    "%20%2F",
    "a&b<c>\"'.log",
    "&amp;",
    "?q=1#f",
    "*[a]~!$(,;:@)",
    "één/日本語😀",
    "up/../down",
    "./here",
    "double//slash",
    "/leading",
    "..",
    "back\\slash",
    "new\nline\ttab\x01",
    " spaced ",
    "x" * 1000,
]


def counted(result):
    return [(row["path"], row["counts"]["lines"]) for row in result["files"]]


@pytest.fixture
def odd(store):
    """Each URL with its lines, in the order of the keys."""
    lines = {key: number for number, key in enumerate(sorted(ODD_KEYS), 1)}
    store.fill({key: b"\n" * number for key, number in lines.items()}, "day/")
    return [(DAY + key, number) for key, number in lines.items()]


def test_odd_keys_are_listed_and_read_as_they_are(store, odd):
    store.page_sizes = iter([3] * len(odd))
    result = ask(store, DAY)
    assert result["complete"] and counted(result) == odd


def test_odd_keys_are_named_as_they_are(store, odd):
    result = ask(store, *dict(odd))
    assert result["complete"] and counted(result) == odd and store.listings() == []


def test_odd_prefixes_are_named_as_they_are(store):
    store.fill({f"{key}/a": b"\n" for key in ODD_KEYS}, "day/")
    result = ask(store, *(f"{DAY}{key}/" for key in ODD_KEYS))
    assert result["complete"] and counted(result) == [(f"{DAY}{key}/a", 1) for key in ODD_KEYS]


def test_rows_come_in_the_order_of_their_keys(store):
    keys = ["a-b", "a.b", "a/b", "a0", "z", "é"]
    store.fill(dict.fromkeys(reversed(keys), b"\n"))
    assert counted(ask(store, TOP)) == counted(ask(store, TOP[:-1])) == [(TOP + key, 1) for key in keys]


def test_a_directory_is_not_every_key_that_starts_alike(five):
    five.fill({"day-before/a": b"\n", "day.log": b"\n"})
    assert counted(ask(five, DAY[:-1])) == [(DAY + name, text.count(b"\n")) for name, text in FIVE.items()]


def test_an_object_goes_before_a_directory_of_its_name(five):
    five.put("day", b"1\n2\n")
    assert counted(ask(five, DAY[:-1])) == [(DAY[:-1], 2)]
    assert lines_of(ask(five, DAY)) == FIVE_LINES


def test_an_empty_object_gives_way_to_a_directory_of_its_name(five):
    five.fill({"day": b"", "night": b"", "night-before/a": b"\n"})
    assert lines_of(ask(five, DAY[:-1])) == FIVE_LINES
    result = ask(five, f"{TOP}night")
    assert result["complete"] and counted(result) == [(f"{TOP}night", 0)]
    assert result["fetched"]["requests"] == 2


def test_a_denied_object_does_not_give_way_to_a_directory_of_its_name(five):
    five.put("day", b"1\n2\n", refusal="AccessDenied")
    assert "AccessDenied" in only_problem(ask(five, DAY[:-1]), DAY[:-1], "unreadable")


def test_a_directory_is_counted_with_a_right_to_list_it_alone(five):
    five.inject(failing(403, "AccessDenied"), lambda request: request.key == "day")
    five.inject(failing(403, "AccessDenied"), lambda request: request.parameters.get("prefix") == "day")
    assert lines_of(ask(five, DAY[:-1])) == FIVE_LINES


@pytest.mark.parametrize("may_list", [True, False])
def test_an_object_is_found_if_the_first_refusal_does_not_say_why(five, may_list):
    five.inject(
        failing(400, "AuthorizationHeaderMalformed"), lambda request: request.method == "HEAD", times=1
    )
    if not may_list:
        five.inject(failing(403, "AccessDenied"), listings)
    assert counted(ask(five, f"{DAY}1.log")) == [(f"{DAY}1.log", 10)]


@pytest.mark.parametrize(
    "refusal",
    [(500, "InternalError"), (501, "NotImplemented"), (400, "ExpiredToken"), (403, "RequestTimeTooSkewed")],
)
def test_an_empty_object_is_not_taken_for_all_there_is_if_its_listing_fails(five, refusal):
    five.put("day", b"")
    five.inject(failing(*refusal), listings)
    assert only_problem(ask(five, DAY[:-1], **TWO_TRIES), DAY[:-1], "unreadable")


def test_an_empty_object_is_counted_without_the_right_to_list(store):
    store.put("day/empty", b"")
    store.inject(failing(403, "AccessDenied"), listings)
    assert lines_of(ask(store, f"{DAY}empty")) == 0


def test_a_marker_has_no_row_and_an_empty_object_has_one(store):
    store.fill({"": b"", "empty": b"", "full/": b"1\n", "sub/": b""}, "day/")
    result = ask(store, DAY, f"{DAY}empty")
    assert result["complete"] and counted(result) == [
        (f"{DAY}empty", 0),
        (f"{DAY}full/", 1),
        (f"{DAY}empty", 0),
    ]
    assert [request.key for request in store.reads()] == ["day/full/"]


def test_filters_match_the_parts_of_a_key_below_the_path(store):
    store.fill(dict.fromkeys(["a.log", "a.log.old", "new/old", "new/old/b.log", "old/c.log"], b"\n"), "day/")
    assert counted(ask(store, "--exclude-dir=old", "--exclude=*.old", DAY)) == [
        (f"{DAY}a.log", 1),
        (f"{DAY}new/old", 1),
    ]
    assert counted(ask(store, "--exclude-dir=day", "--include=c*", DAY)) == [(f"{DAY}old/c.log", 1)]
    assert counted(ask(store, "--exclude=*.log", f"{DAY}a.log")) == [(f"{DAY}a.log", 1)]


@pytest.mark.parametrize(
    "path", [f"{TOP}night/", f"{TOP}night", f"{TOP}da", f"{DAY}*.log", "s3://absent/day/"]
)
def test_a_path_that_matches_nothing_is_unreadable(five, path):
    result = ask(five, path, DAY)
    assert only_problem(result, path, "unreadable") and result["total"] == {"lines": FIVE_LINES}


@pytest.mark.parametrize(
    "path", ["s3://", "s3:///day/", "s3://logs?x/", "s3://a@logs/", "s3://logs:1/", "s3://../logs/"]
)
def test_a_name_that_no_bucket_can_have_is_not_asked_for(five, path):
    done = run(path, env=five.environment())
    assert done.returncode in (1, 2) and path.encode() in done.stderr and five.requests == []


@pytest.mark.parametrize("is_from_file", [False, True])
def test_many_urls_and_local_paths_keep_their_order(store, tmp_path, is_from_file):
    store.put("other/a", b"\n" * 7, bucket="second")
    paths = {"s3://second/other/a": 7}
    for number in reversed(range(200)):
        if number % 10:
            store.put(f"day/{number}", b"\n" * number)
        else:
            (tmp_path / str(number)).write_bytes(b"\n" * number)
        paths[f"{DAY if number % 10 else f'{tmp_path}/'}{number}"] = number
    args = ["--files0-from=-"] if is_from_file else paths
    result = count(*args, input="\0".join(paths).encode(), env=store.environment())
    assert result["complete"] and counted(result) == list(paths.items())


def test_a_tail_is_refused(five):
    done = run("--tail", "--timeout=20", DAY, env=five.environment())
    assert (done.returncode, done.stdout, five.requests) == (2, b"", []) and b"--tail" in done.stderr


@pytest.mark.parametrize("path", [DAY, "0.log"])
def test_a_standing_query_is_refused(five, tmp_path, path):
    (tmp_path / "queries").write_text(f"all: --lines {path}\n")
    said = daemon_of(five, DAY, "--metrics=127.0.0.1:0", "--queries", tmp_path / "queries").refusal()
    assert "standing quer" in said and five.requests == []


def test_a_journal_is_refused(five, tmp_path):
    add_to_journal(tmp_path / "a.journal", [{"MESSAGE": b"hello"}])
    five.put("day/system", (tmp_path / "a.journal").read_bytes())
    result = ask(five, DAY)
    assert "journal" in only_problem(result, f"{DAY}system", "unsupported"), problems(result)
    assert result["total"] == {"lines": FIVE_LINES}
