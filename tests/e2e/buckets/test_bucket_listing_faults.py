"""A listing that goes wrong gives the right answer, or one that is not complete."""

import itertools
import re
from dataclasses import replace
from xml.sax.saxutils import escape

import pytest

from bucket_counts import DAY, FIVE_LINES, TWO_TRIES, ask, lines_of, only_problem
from mock_faults import broken, failing, later_pages, listings, replying, stalled, throttled, unanswered
from mock_faults import with_body
from mock_http import Reply
from mock_s3 import Object, page


@pytest.fixture
def paged(five):
    """Its first page has 11 lines."""
    five.page_sizes = itertools.repeat(2)
    return five


def edited(pattern, replacement):
    return with_body(lambda body: re.sub(pattern, replacement, body, count=1))


def page_of(*keys):
    return replying(page([(key, Object(b"")) for key in keys]))


def first_page_again(request, answer):
    parameters = {name: value for name, value in request.parameters.items() if name != "continuation-token"}
    return answer(replace(request, parameters=parameters))


def test_short_and_empty_pages_are_followed_to_the_end(five):
    five.page_sizes = iter([0, 1, 0, 0, 3, 0, 1])
    assert lines_of(ask(five, DAY)) == FIVE_LINES and len(five.listings()) == 7


PASSING = {
    "throttled": throttled,
    "failed": failing(500, "InternalError"),
    "gateway": replying(Reply(502, b"<html>Bad Gateway</html>")),
    "reset": unanswered("reset"),
    "cut after an entry": broken(650),
    "stalled": stalled,
}


@pytest.mark.parametrize("name", PASSING)
def test_a_page_is_asked_for_again_and_counted_once(paged, name):
    injection = paged.inject(PASSING[name], later_pages, times=1)
    options = ["--s3-stall=0.3"] if name == "stalled" else []
    assert lines_of(ask(paged, *options, DAY)) == FIVE_LINES and injection.hits == 1


LASTING = {
    "throttled": throttled,
    "denied": failing(403, "AccessDenied"),
    "cut": broken(100),
    "empty": replying(Reply(200)),
    "html": replying(Reply(200, b"<html><body>Please sign in</body></html>")),
    "error with status 200": failing(200, "InternalError"),
    "first page again": first_page_again,
    "last key again": page_of("day/1.log"),
    "outside the prefix": page_of("night/a"),
    "sibling of the prefix": page_of("days/a"),
}


@pytest.mark.parametrize("name", LASTING)
def test_after_a_bad_page_the_earlier_ones_are_still_counted(paged, name):
    paged.inject(LASTING[name], later_pages)
    result = ask(paged, DAY, **TWO_TRIES)
    assert only_problem(result, DAY, "unreadable") and result["total"] == {"lines": 11}
    assert all(row["path"].startswith(DAY) for row in result["files"])


MALFORMED = {
    "no end": edited(rb"</ListBucketResult>", b""),
    "ends after an entry": edited(rb"</Contents>.*", b"</Contents>"),
    "no token": edited(rb"<NextContinuationToken>.*</NextContinuationToken>", b""),
    "no key": edited(rb"<Key>.*?</Key>", b""),
    "no size": edited(rb"<Size>.*?</Size>", b""),
    "negative size": edited(rb"<Size>", b"<Size>-"),
    "huge size": edited(rb"<Size>", b"<Size>" + b"9" * 20),
    "bad escape": edited(rb"\.log", b"%zz"),
    "out of order": page_of("day/3.log", "day/2.log"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_page_is_not_taken_for_the_listing(paged, name):
    paged.inject(MALFORMED[name], later_pages)
    result = ask(paged, DAY, **TWO_TRIES)
    assert only_problem(result, DAY, "unreadable") and result["total"]["lines"] in (11, 111, 1111)


@pytest.mark.parametrize("tokens", ["a", "ab"])
def test_a_token_that_loops_ends_the_listing(paged, tokens):
    turns = itertools.cycle(tokens)
    paged.inject(lambda request, answer: page([], next(turns)), later_pages)
    result = ask(paged, "--timeout=20", DAY, **TWO_TRIES)
    assert only_problem(result, DAY, "unreadable") and result["total"] == {"lines": 11}


def test_a_denied_listing_names_the_code_and_a_single_object_needs_none(five):
    five.inject(failing(403, "AccessDenied"), listings)
    result = ask(five, DAY, f"{DAY}1.log")
    assert "AccessDenied" in only_problem(result, DAY, "unreadable") and result["total"] == {"lines": 10}
    assert len(five.listings()) == 1


def test_a_server_that_does_not_encode_its_keys_is_understood(store):
    store.put("day/a+b %41&<c>", b"1\n")
    store.inject(replying(page(store.objects.items(), encode=escape)), listings)
    assert lines_of(ask(store, DAY)) == 1


def test_an_object_without_an_etag_is_unsupported(five):
    five.put("day/unpinned", b"1\n", etag=None)
    assert "ETag" in only_problem(ask(five, DAY), f"{DAY}unpinned", "unsupported")


def test_a_key_with_a_nul_is_not_taken_for_a_shorter_one(five):
    five.put("day/1.log\0x", b"\n")
    result = ask(five, DAY)
    assert result["statuses"] == {"ok": 5, "unsupported": 1} and result["total"] == {"lines": FIVE_LINES}


def test_a_timeout_ends_a_listing_that_stalls(five):
    five.inject(stalled, listings)
    result = ask(five, "--timeout=0.2", DAY)
    assert not result["complete"] and result["statuses"].keys() == {"cancelled"}
