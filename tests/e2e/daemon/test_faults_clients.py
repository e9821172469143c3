"""Clients that vanish at each stage leave nothing behind, and disturb nobody."""

import gzip
import select
import socket
import struct

import pytest

from daemon import WAIT_SECONDS, as_result, encode, public_directory, wait_until
from faulty import faulty_daemon, wait_for_rest
from programs import MIB
from workloads import MEASURES, endless_file, expected_counts, log_text, wait_for_open

TEXT = log_text(MIB)


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "tree/paused").mkdir(parents=True)
        (root / "a.log").write_bytes(TEXT)
        (root / "a.gz").write_bytes(gzip.compress(TEXT, 0))
        (root / "empty").touch()
        endless_file(root / "tree/paused/endless")
        yield root


@pytest.fixture(scope="module")
def daemon(root):
    with faulty_daemon(root, "--max-pipeline", 4, listen=("unix", "tcp"), token="sesame") as daemon:
        yield daemon


@pytest.fixture(params=["unix", "tcp", "tcp reset"])
def connect(daemon, request):
    """Opens connections of one kind. After the test, the daemon must be at rest and still be right."""

    def connect(**options):
        client = daemon.connect(daemon.addresses[request.param != "unix"], **options)
        if request.param == "tcp reset":
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return client

    wait_for_rest(daemon)
    held = daemon.info()["client_memory_bytes"]
    yield connect
    wait_for_rest(daemon)
    wait_until(lambda: daemon.info()["client_memory_bytes"] <= held, "the clients' memory to be freed")
    assert daemon.count("--no-cache", *MEASURES, "a.gz")["total"] == expected_counts(TEXT)


def test_after_any_byte_of_a_conversation(connect):
    conversation = b"AUTH sesame\r\n" + encode("HELLO", 3) + encode("COUNT", "tree")
    for size in range(len(conversation) + 1):
        with connect(authenticate=False) as client:
            client.send_raw(conversation[:size])


def unseen_patterns(request):
    """They are in no cache. Each matches no line, but for the last, which matches all."""
    return [
        *(f"-e{request.node.callspec.id}{request.node.originalname}{number}[a-f]+x" for number in range(40)),
        "-e^",
    ]


def test_while_its_patterns_are_compiled(daemon, connect, request):
    client, cached = connect(), daemon.info()["plan_cache_entries"]
    with daemon.switches.paused(
        lambda: client.send("COUNT", *unseen_patterns(request), "tree"), pause_compiles=1
    ):
        client.close()
        wait_until(lambda: daemon.info()["queue_depth"] == 0)
        assert daemon.info()["compiles"] == 1
    wait_until(lambda: daemon.info()["compiles"] == 0)
    assert daemon.info()["plan_cache_entries"] == cached, "the compile was not stopped"


@pytest.mark.parametrize("joins", ["before", "after"])
def test_while_another_needs_the_same_compile(daemon, connect, request, joins):
    words = ("COUNT", *unseen_patterns(request), "a.log")
    with connect() as leaving, connect() as staying:
        with daemon.switches.paused(lambda: leaving.send(*words), pause_compiles=1):
            if joins == "before":
                staying.send(*words)
                wait_until(lambda: daemon.info()["awaiting_patterns"] == 2)
            leaving.close()
            wait_until(lambda: daemon.info()["queue_depth"] == (joins == "before"))
            if joins == "after":
                staying.send(*words)
                wait_until(lambda: daemon.info()["awaiting_patterns"] == 1)
        result = as_result(staying.read())
    assert result["complete"] and result["total"]["match:^"] == len(TEXT.splitlines())


@pytest.mark.parametrize(
    "path, gate",
    [
        ("tree", {"pause_opens": 1}),
        ("a.log", {"pause_offset": MIB // 2}),
        ("a.gz", {"pause_offset": MIB // 2}),
    ],
    ids=["walking", "reading", "decoding"],
)
def test_while_a_worker_is_inside_its_request(daemon, connect, path, gate):
    client = connect()
    with daemon.switches.paused(lambda: client.send("COUNT", "--no-cache", *MEASURES, path), **gate):
        client.close()
        # The close came first, so the daemon has seen it by the time that it answers.
        assert daemon.call("PING") == "PONG"


def test_with_more_requests_than_it_may_run_at_once(daemon, root, connect):
    with connect() as client:
        client.send_raw((encode("COUNT", "tree") + encode("PING")) * 10 + encode("COUNT", "tree") * 10)
        wait_for_open(daemon, root / "tree/paused/endless")


def test_in_the_middle_of_a_large_reply(connect):
    with connect() as client:
        client.send("COUNT", "--histogram", *["empty"] * 1500)
        assert select.select([client.socket], [], [], WAIT_SECONDS)[0]


def test_after_starting_a_job_which_lives_on(daemon, connect):
    with connect() as client:
        job = client.call("JOB", "START", "--no-cache", *MEASURES, "a.log")
    wait_until(lambda: "done" in daemon.call("JOB", "STATUS", job))
    assert as_result(daemon.call("JOB", "RESULT", job))["total"] == expected_counts(TEXT)
    assert daemon.call("JOB", "FORGET", job) == "OK"


def test_while_it_waits_for_a_job_to_be_cancelled(daemon, connect):
    with connect() as client, daemon.connect() as other:
        jobs = []
        with daemon.switches.paused(lambda: jobs.append(client.call("JOB", "START", "tree")), pause_opens=1):
            client.send("JOB", "CANCEL", *jobs)
            client.close()
            assert other.call("JOB", "FORGET", *jobs) == "OK"
