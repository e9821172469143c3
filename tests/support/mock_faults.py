"""Ways in which a mock misbehaves, for its inject(), and choices of the requests that they hit."""

import threading
from dataclasses import replace

from daemon import WAIT_SECONDS
from mock_http import Reply
from mock_s3 import error


def reads(request):
    return request.is_read


def reads_of(key, start=0):
    """Those from `start` on."""
    return lambda request: request.is_read and request.key == key and request.start >= start


def listings(request):
    return request.is_listing


def later_pages(request):
    return request.is_later_page


def replying(reply):
    return lambda request, answer: reply


def failing(status, code):
    return replying(error(status, code))


def broken(after, ending="close"):
    """The connection ends or stalls after so many bytes of the body."""
    return lambda request, answer: replace(answer(request), cut=after, ending=ending)


def unanswered(ending):
    return replying(Reply(cut=-1, ending=ending))


def with_headers(headers):
    """A header whose value is None is left out."""

    def fault(request, answer):
        reply = answer(request)
        return replace(reply, headers=reply.headers | headers)

    return fault


def with_body(edit):
    def fault(request, answer):
        reply = answer(request)
        return replace(reply, body=edit(reply.body))

    return fault


def ignoring(header):
    def fault(request, answer):
        return answer(replace(request, ignored_header=header))

    return fault


def after(action, fault=lambda request, answer: answer(request)):
    """Does something, such as replacing an object, just before the request is answered."""

    def both(request, answer):
        action()
        return fault(request, answer)

    return both


def gathering(number):
    """Answers no request until so many are waiting."""
    return after(threading.Barrier(number, timeout=WAIT_SECONDS).wait)


throttled = failing(503, "SlowDown")
stalled = unanswered("stall")
