"""HTTP clients that are slow, vanish or ask too much leave nothing behind, and disturb nobody."""

import contextlib
import http.client
import itertools
import resource

import pytest

from daemon import WAIT_SECONDS, Daemon, public_directory, wait_until
from faulty import faulty_daemon
from http_api import COUNT, EVENTS, HTTP, INFO, TAIL, api_of, body_of, chunks, leaving_nothing, url
from programs import MIB
from tailing import json_lines, write
from workloads import endless_file, wait_for_open

NO_CACHES = ("--cache-size", 0, "--plan-cache-size", 0)
SMALL = url(COUNT, "a.log")
LARGE = url(COUNT, "--show all large.jsonl")
EVENT_COUNT = 4000
CHUNKED = {"Transfer-Encoding": "chunked", "Content-Length": None}


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "paused").mkdir()
        (root / "paused/a.log").write_text("1\n")
        (root / "a.log").write_text("1\n2\n")
        write(root / "large.jsonl", json_lines(range(EVENT_COUNT), padding=1000))
        write(root / "small.jsonl", json_lines(range(3)))
        endless_file(root / "endless")
        yield root


@contextlib.contextmanager
def serving(root, *options, **settings):
    """A daemon with `tcp` and `unix` APIs. A Unix socket holds far less of a response than TCP may."""
    with public_directory() as directory:
        directory.chmod(0o777)
        listeners = (*HTTP, "--http", f"unix:{directory}/page")
        with faulty_daemon(root, *listeners, *NO_CACHES, *options, **settings) as daemon:
            daemon.tcp, daemon.unix = api_of(daemon, 0), api_of(daemon, 1)
            yield daemon


@pytest.fixture(scope="module")
def daemon(root):
    with serving(root, "--max-request-size", "2M", token="sesame") as daemon:
        yield daemon


# ---- Clients that vanish ----


@pytest.fixture(params=["unix", "tcp", "tcp reset"])
def connect(daemon, request):
    """Opens connections of one kind. After the test, the daemon must be at rest and still be right."""

    def connect():
        client = (daemon.unix if request.param == "unix" else daemon.tcp).connect()
        if request.param == "tcp reset":
            client.reset_at_close()
        return client

    with leaving_nothing(daemon):
        yield connect
    assert daemon.tcp.count("a.log")["total"] == {"lines": 2}


def test_after_any_byte_of_a_conversation(daemon, connect):
    request = daemon.tcp.request
    conversation = request(INFO) + request(COUNT, chunks(body_of("endless"), 8) + b"0\r\n\r\n", CHUNKED)
    for size in range(len(conversation) + 1):
        with connect() as client:
            client.send_raw(conversation[:size])


def test_in_the_middle_of_a_large_body(daemon, connect):
    with connect() as client:
        client.send(COUNT, bytes(MIB), {"Content-Length": 2 * MIB})
        wait_until(lambda: daemon.info()["client_memory_bytes"] >= MIB)


@pytest.mark.parametrize("headers", [{}, EVENTS], ids=["plain", "events"])
def test_while_its_patterns_are_compiled(daemon, connect, headers):
    client, target = connect(), url(COUNT, "-e [a-f]+x a.log")
    with daemon.switches.paused(lambda: client.send(target, headers=headers), pause_compiles=1):
        client.close()
        wait_until(lambda: daemon.info()["queue_depth"] == 0)


@pytest.mark.parametrize("path", [COUNT, TAIL])
def test_while_a_worker_is_inside_its_request(daemon, connect, path):
    client = connect()
    with daemon.switches.paused(lambda: client.send(url(path, ".")), pause_opens=1):
        client.close()
        # The close came first, so the daemon has seen it by the time that it answers.
        assert daemon.call("PING") == "PONG"


@pytest.mark.parametrize("headers", [{}, EVENTS], ids=["plain", "events"])
def test_while_it_counts_with_more_requests_waiting(root, daemon, connect, headers):
    with connect() as client:
        client.send_raw(daemon.tcp.request(url(COUNT, "endless"), headers=headers) * 100)
        wait_for_open(daemon, root / "endless")


@pytest.mark.parametrize(
    "target, headers",
    [(LARGE, {}), (LARGE, EVENTS), (url(TAIL, f"--last {EVENT_COUNT} large.jsonl"), {})],
    ids=["plain", "events", "tail"],
)
def test_in_the_middle_of_a_large_response(connect, target, headers):
    with connect() as client:
        assert len(client.ask(target, headers=headers).read(100_000)) == 100_000


def test_while_its_tail_is_quiet(connect):
    with connect() as client:
        client.ask(url(TAIL, "a.log")).until("live")


def test_after_asking_too_much(connect):
    for status, target, body, headers in [
        (413, COUNT, bytes(3 * MIB), {}),
        (413, COUNT, chunks(bytes(3 * MIB), 50_000), CHUNKED),
        (413, SMALL + "+" * MIB, None, {}),
        (401, COUNT, bytes(MIB), {"Authorization": None}),
    ]:
        with connect() as client:
            client.ask(target, body, headers).error(status)


@pytest.mark.parametrize("earlier", [0, 1], ids=["alone", "behind a count"])
@pytest.mark.parametrize("line", [b"0" * 40_000, b"5;" + b"x" * MIB], ids=["digits", "extension"])
def test_a_chunk_that_starts_with_an_endless_line_is_refused(daemon, line, earlier):
    request = daemon.tcp.request
    with leaving_nothing(daemon), daemon.tcp.connect() as client:
        client.send_raw(
            request(url(COUNT, "--timeout 0.05 endless")) * earlier + request(COUNT, line, CHUNKED)
        )
        assert not earlier or client.read().json()["statuses"] == {"cancelled": 1}
        assert "HTTP/1.1" in client.read().error(400)


# ---- Clients that are slow ----


@pytest.fixture(scope="module")
def impatient(root):
    with serving(root, "--stall-timeout", 0.2) as daemon:
        yield daemon


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        b"GET /api/v1/info HTTP/1.1\r\nPadding: ",
        b"POST /api/v1/count HTTP/1.1\r\nContent-Length: 100000\r\n\r\n",
        b"POST /api/v1/count HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n",
    ],
    ids=["url", "header", "body", "chunk"],
)
def test_a_trickle_is_timed_out(impatient, start):
    with leaving_nothing(impatient), impatient.unix.connect() as client:
        client.send_raw(start)
        for _ in range(3000):
            with contextlib.suppress(BrokenPipeError):
                client.send_raw(b"x")
            if client.has_input(0.01):
                break
        else:
            pytest.fail("a trickle kept the connection open")
        assert "--stall-timeout" in client.read().error(408)


def wait_for_dismissal(daemon, start):
    """Of a client that does not read, which `start` brings about."""
    before = daemon.log.count("does not read its replies")
    start()
    wait_until(lambda: daemon.log.count("does not read its replies") > before, "the client to be dismissed")


@pytest.mark.parametrize("headers", [{}, EVENTS], ids=["plain", "events"])
def test_a_result_that_is_not_read_is_dropped_and_cannot_pass_for_whole(impatient, headers):
    with leaving_nothing(impatient), impatient.unix.connect() as client:
        wait_for_dismissal(impatient, lambda: client.send(LARGE, headers=headers))
        with pytest.raises(http.client.IncompleteRead):
            client.read().read()


def test_a_tail_that_is_not_read_waits_and_loses_nothing(root, impatient):
    path = root / "tailed.jsonl"
    path.touch()
    with leaving_nothing(impatient), impatient.unix.open(url(TAIL, path.name)) as tail:
        tail.until("live")
        lines = write(path, json_lines(range(2 * EVENT_COUNT), padding=1000))
        wait_until(lambda: impatient.info()["client_memory_bytes"] > MIB // 2, "events to pile up")
        with impatient.unix.connect() as later:
            wait_for_dismissal(impatient, lambda: later.send(LARGE))
        assert impatient.info()["client_memory_bytes"] < 4 * MIB
        assert [tail.event()[1]["text"] for _ in lines] == lines


def test_a_pipeline_that_is_not_read_waits_and_loses_nothing(daemon):
    request = daemon.unix.request(INFO)
    with leaving_nothing(daemon), daemon.unix.connect() as client:
        client.socket.setblocking(False)
        sent = refusals = 0
        while refusals < 10:
            try:
                sent += client.socket.send((request * 100)[sent % len(request) :])
                assert sent < 2 * MIB, "the daemon never stopped reading"
                refusals = 0
            except BlockingIOError:
                refusals += 1
                assert daemon.info()["client_memory_bytes"] < MIB
        client.socket.settimeout(WAIT_SECONDS)
        client.end_input()
        assert client.input.read().count(b"HTTP/1.1 200 ") == sent // len(request)


def test_an_idle_connection_is_closed_without_a_word_but_not_a_quiet_tail(root):
    with Daemon(root, *HTTP, "--idle-timeout", 0.5) as daemon:
        with api_of(daemon).open(url(TAIL, "a.log")) as tail, api_of(daemon).open(SMALL) as idle:
            assert idle.json()["complete"] and idle.client.is_closed()
            tail.until("live")
            tail.client.end_input()
            assert tail.end()["complete"]


# ---- Resources that run out ----


def test_any_number_of_descriptors_may_be_left(root):
    """Idle clients take them all, and then give them back one at a time."""
    with serving(root, limits={resource.RLIMIT_NOFILE: 64}) as daemon, leaving_nothing(daemon):
        with daemon.connect() as watcher, contextlib.ExitStack() as stack:
            assert watcher.call("PING") == "PONG"
            idlers = [stack.enter_context(daemon.tcp.connect()) for _ in range(64)]
            assert idlers[-1].read().error(503) == "out of file descriptors"
            outcomes = []
            for idler in idlers[:8]:
                left = watcher.info()["connected_clients"] - 1
                idler.close()
                wait_until(lambda: watcher.info()["connected_clients"] == left)
                with daemon.tcp.open(SMALL) as response:
                    if response.status == 200:
                        outcomes.append(response.json()["files"][0]["status"])
                    else:
                        outcomes.append(response.error(503).rpartition(": ")[2])
                wait_until(lambda: watcher.info()["connected_clients"] == left)
        assert (outcomes[0], outcomes[-1]) == ("Too many open files", "ok") and "unreadable" in outcomes


def ask_plainly(api):
    with api.open(COUNT, body_of("--by", "_file", "a.log")) as response:
        return response.json() if response.status == 200 else response.json(503)


def ask_wrongly(api):
    with api.open(url(COUNT, "--filter ( a.log")) as response:
        answer = response.json(503 if response.status == 503 else 400)
        return {"complete": "mark" in answer}


def ask_for_events(api, target=SMALL):
    with api.open(target, headers=EVENTS) as response:
        if response.status != 200:
            return response.json(503)
        texts = []
        while (event := response.event())[0] not in ("result", "error"):
            if event[0] == "live":
                response.client.end_input()
            elif event[0] == "warning":
                return event[1]
            elif event[0] is None:
                texts.append(event[1]["text"])
        assert event[0] == "result" or event[1]["status"] == 503, event
        return {**event[1], "texts": texts}


def ask_for_a_tail(api):
    return ask_for_events(api, url(TAIL, "--last 2 small.jsonl"))


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("ask", [ask_plainly, ask_wrongly, ask_for_events, ask_for_a_tail])
def test_any_allocation_may_fail(daemon, ask, lasting):
    """The answer may be a refusal, a partial count or a broken connection, but nothing in it is wrong."""
    switches, truth, failures = daemon.switches, ask(daemon.unix), 0
    with leaving_nothing(daemon):
        for place in itertools.count(1):
            first, faults, answer = switches.allocations + place, switches.faults, {}
            with switches.thrown(fail_first=first, fail_last=1 << 62 if lasting else first):
                with contextlib.suppress(ConnectionError, http.client.IncompleteRead):
                    answer = ask(daemon.unix)
            assert answer == truth or not answer.get("complete")
            failures += answer != truth
            if switches.faults == faults:
                break
    assert failures > 5 and truth["complete"] and ask(daemon.unix) == truth
