"""A read that goes wrong gives the right answer, or one that is not complete."""

import gzip
import random
from dataclasses import replace

import pytest

from bucket_counts import (
    DAY,
    FIVE_LINES,
    ONE_TRY,
    SMALL_RANGES,
    TWO_TRIES,
    ask,
    json_log,
    lines_of,
    noisy_log,
)
from bucket_counts import only_problem, problems
from mock_faults import after, broken, failing, ignoring, reads, reads_of, replying, stalled, throttled
from mock_faults import unanswered, with_body, with_headers
from mock_http import Reply
from mock_s3 import Store
from packing import CODECS, tar, zip_of
from programs import MIB, count
from standing import seeds

KEY, URL = "day/3.log", f"{DAY}3.log"
OTHER_LINES = FIVE_LINES - 1000
LARGE_KEY, LARGE_URL = "day/large", f"{DAY}large"
TEXT = noisy_log(5 * MIB)
FORMS = {"plain": TEXT, "gzip": gzip.compress(TEXT, 0)}
LINES = TEXT.count(b"\n")

PASSING = {
    "throttled": throttled,
    "too many": replying(Reply(429)),
    "failed": failing(500, "InternalError"),
    "request timeout": failing(400, "RequestTimeout"),
    "closed": unanswered("close"),
    "reset": unanswered("reset"),
    "reset in the body": broken(1001, "reset"),
    "stalled": stalled,
    "stalled in the body": broken(1001, "stall"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_read_is_tried_again(five, name):
    injection = five.inject(PASSING[name], reads_of(KEY), times=1)
    options = ["--s3-stall=0.3"] if "stalled" in name else []
    result = ask(five, *options, "-l", "-x", "-e", "line", DAY)
    assert lines_of(result) == result["total"]["match:line"] == FIVE_LINES and injection.hits == 1


def test_a_broken_connection_resumes_at_the_byte(five):
    five.inject(broken(1001), reads_of(KEY), times=3)
    assert lines_of(ask(five, DAY)) == FIVE_LINES
    assert [request.start for request in five.reads(KEY)] == [0, 1001, 2002, 3003]
    assert {request.headers["if-match"] for request in five.reads(KEY)} == {five.objects[KEY].etag}


@pytest.mark.parametrize("form", FORMS)
def test_ranges_of_a_large_object_resume(store, form):
    store.put(LARGE_KEY, FORMS[form])
    for fault in (broken(70_001, "reset"), broken(300_007), throttled):
        store.inject(fault, reads, times=2)
    assert lines_of(ask(store, *SMALL_RANGES, DAY)) == LINES


def test_a_read_that_keeps_failing_ends_after_its_tries(five):
    five.inject(throttled, reads_of(KEY))
    result = ask(five, DAY, AWS_MAX_ATTEMPTS=3)
    assert "SlowDown" in only_problem(result, URL, "unreadable") and result["total"] == {"lines": OTHER_LINES}
    assert len(five.reads(KEY)) == 3


@pytest.mark.parametrize("form", FORMS)
def test_a_range_that_keeps_failing_is_no_end_of_the_object(store, form):
    store.put(LARGE_KEY, FORMS[form])
    store.inject(failing(500, "InternalError"), reads_of(LARGE_KEY, 3 * MIB))
    assert "InternalError" in only_problem(
        ask(store, *SMALL_RANGES, DAY, **TWO_TRIES), LARGE_URL, "unreadable"
    )


def test_an_endpoint_that_has_never_answered_gets_three_tries(store):
    store.inject(unanswered("close"))
    assert only_problem(ask(store, DAY), DAY, "unreadable") and len(store.requests) == 3


def test_an_endpoint_that_is_down_is_unreadable():
    result = count("--s3-anonymous", DAY, URL)
    assert result["statuses"] == {"unreadable": 2} and not result["complete"]


@pytest.mark.parametrize(
    "fault", [stalled, broken(1001, "stall"), throttled], ids=["head", "body", "backoff"]
)
def test_a_timeout_ends_the_wait(five, fault):
    five.inject(fault, reads_of(KEY))
    result = ask(five, "--timeout=0.3", DAY, AWS_MAX_ATTEMPTS=100)
    assert not result["complete"] and {status for status, _ in problems(result).values()} == {"cancelled"}


@pytest.mark.parametrize("refusal", ["AccessDenied", "InvalidObjectState"])
@pytest.mark.parametrize("path", [DAY, URL])
def test_a_denied_or_archived_object_is_unreadable_at_the_first_try(five, refusal, path):
    five.objects[KEY].refusal = refusal
    result = ask(five, path)
    detail = only_problem(result, URL, "unreadable")
    assert result["total"] == {"lines": OTHER_LINES if path == DAY else 0} and len(five.reads(KEY)) <= 1
    assert refusal in detail or (path, refusal) == (URL, "AccessDenied") and "403" in detail


def test_a_restored_object_is_read_whatever_its_class(five):
    five.objects[KEY].storage_class = "GLACIER"
    assert lines_of(ask(five, DAY)) == FIVE_LINES


@pytest.mark.parametrize("path", [DAY, URL])
@pytest.mark.parametrize("ignored", [None, "if-match"])
@pytest.mark.parametrize("size", [5000, 10])
def test_a_replaced_object_is_changed(five, path, ignored, size):
    five.inject(after(lambda: five.put(KEY, b"\n" * size), ignoring(ignored)), reads_of(KEY))
    result = ask(five, path)
    assert only_problem(result, URL, "changed") and result["total"]["lines"] in (0, OTHER_LINES)


def test_a_deleted_object_is_changed(five):
    five.inject(after(lambda: five.objects.pop(KEY)), reads_of(KEY), times=1)
    assert only_problem(ask(five, DAY), URL, "changed")


@pytest.mark.parametrize("ignored", [None, "if-match"])
@pytest.mark.parametrize("form", FORMS)
def test_an_object_replaced_in_mid_read_is_changed(store, form, ignored):
    store.put(LARGE_KEY, FORMS[form])
    replacing = after(lambda: store.put(LARGE_KEY, FORMS[form][::-1]), ignoring(ignored))
    store.inject(replacing, reads_of(LARGE_KEY, 3 * MIB))
    assert only_problem(ask(store, *SMALL_RANGES, DAY), LARGE_URL, "changed")


def test_an_object_replaced_before_a_read_resumes_is_changed(five):
    five.inject(broken(1001), reads_of(KEY), times=1)
    five.inject(after(lambda: five.put(KEY, b"\n" * 5000), ignoring("if-match")), reads_of(KEY))
    assert only_problem(ask(five, DAY), URL, "changed")


@pytest.mark.parametrize("form", FORMS)
def test_a_server_that_ignores_ranges_is_still_counted(five, form):
    five.put(LARGE_KEY, FORMS[form])
    five.inject(broken(1001), reads_of(KEY), times=1)
    five.inject(ignoring("range"), reads)
    assert lines_of(ask(five, *SMALL_RANGES, DAY)) == FIVE_LINES + LINES


def test_ignored_ranges_of_a_very_large_object_are_unsupported(store):
    def start_of_all(request, answer):
        return replace(ignoring("range")(request, answer), cut=MIB, ending="stall")

    store.put(LARGE_KEY, bytes(64 * MIB + 1))
    store.inject(start_of_all, reads)
    assert "ange" in only_problem(ask(store, *SMALL_RANGES, DAY), LARGE_URL, "unsupported")


def from_the_start(request, answer):
    reply = answer(request)
    span = f"bytes 0-{len(reply.body) - 1}/{len(TEXT)}"
    return replace(reply, body=TEXT[: len(reply.body)], headers=reply.headers | {"Content-Range": span})


WRONG_RANGES = {
    "another start": from_the_start,
    "no header": with_headers({"Content-Range": None}),
    "nonsense": with_headers({"Content-Range": "bytes many"}),
    "too long": with_body(lambda body: b"\n" + body),
    "empty": with_body(lambda body: b""),
}


@pytest.mark.parametrize("name", WRONG_RANGES)
def test_other_bytes_than_were_asked_for_are_unreadable(store, name):
    store.put(LARGE_KEY, TEXT)
    store.inject(WRONG_RANGES[name], reads_of(LARGE_KEY, 3 * MIB))
    assert only_problem(ask(store, *SMALL_RANGES, DAY, **TWO_TRIES), LARGE_URL, "unreadable")


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("text", [b"line\n" * 1000, b"1\n"], ids=["longer", "shorter"])
def test_an_object_that_is_unpacked_on_the_way_is_unreadable(five, text, is_chunked):
    five.put(KEY, gzip.compress(text))
    five.inject(replying(Reply(200, text, {"ETag": five.objects[KEY].etag}, is_chunked)), reads_of(KEY))
    assert only_problem(ask(five, DAY, **TWO_TRIES), URL, "unreadable")


def test_an_object_with_a_content_encoding_arrives_as_it_is_stored(store):
    store.put(KEY, packed := gzip.compress(b"line\n" * 1000))
    store.inject(with_headers({"Content-Encoding": "gzip"}), reads)
    assert ask(store, "--raw", "--bytes", DAY)["total"] == {"bytes": len(packed)}
    assert lines_of(ask(store, DAY)) == 1000


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_to_another_host_is_not_followed(five, status):
    with Store() as other:
        five.inject(replying(Reply(status, headers={"Location": f"{other.url}/logs/{KEY}"})), reads_of(KEY))
        assert only_problem(ask(five, DAY, **ONE_TRY), URL, "unreadable") and other.connections == 0


@pytest.mark.parametrize("seed", seeds(1))
def test_under_a_mix_of_faults_every_row_is_right_or_not_complete(store, seed):
    chance = random.Random(seed)
    packers = [bytes, CODECS["gzip"], lambda text: tar({"a": text}), lambda text: zip_of({"a": text})]
    texts = {f"{n:03}": json_log(400)[: chance.randrange(1, 20_000)] for n in range(80)}
    store.fill({name: chance.choice(packers)(text) for name, text in texts.items()} | FORMS, "day/")
    texts |= dict.fromkeys(FORMS, TEXT)

    def replaced(request, answer):
        if request.key:
            store.put(request.key, b"\n" * len(store.objects[request.key].content))
        return ignoring(chance.choice([None, "if-match"]))(request, answer)

    def cut(request, answer):
        return broken(chance.randrange(3000), chance.choice(["close", "reset"]))(request, answer)

    faults = [throttled, unanswered("reset"), ignoring("range"), cut, cut, cut, replaced]
    store.inject(lambda *call: chance.choice(faults)(*call), lambda request: chance.random() < 0.3)
    store.page_sizes = iter(lambda: chance.choice([0, 5, 30]), None)
    result = ask(store, *SMALL_RANGES, "-l", "--bytes", DAY, AWS_MAX_ATTEMPTS=4)

    right = {DAY + name: {"lines": text.count(b"\n"), "bytes": len(text)} for name, text in texts.items()}
    sure = [(row["path"], row["counts"]) for row in result["files"] if row["status"] == "ok"]
    wrong = problems(result)
    assert sure == [(path, right[path]) for path in sorted(dict(sure))]
    assert DAY in wrong or dict(sure).keys() | wrong.keys() == right.keys()
    assert {status for status, _ in wrong.values()} <= {"changed", "unreadable"}
    assert result["complete"] == (not wrong)
