"""What Redis libraries send on their own: a name, a database, a transaction, and a look at the role."""

import re

import pytest
import redis

from daemon import Connection, Daemon, as_map, as_result, encode, wait_until

TWO_LINES = ("COUNT", "--total", "--format", "text", "a.log")


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root, "--max-request-size", "64K", listen=("tcp",), token="sesame") as daemon:
        yield daemon


def test_redis_py_with_a_name_and_a_pipeline(daemon):
    with redis.Redis("127.0.0.1", daemon.port, password="sesame", client_name="billing") as client:
        assert client.client_getname() == "billing"
        assert client.info("replication")["role"] == "master"
        pipeline = client.pipeline()
        for _ in range(200):
            pipeline.execute_command(*TWO_LINES).ping()
        assert pipeline.execute() == [b"2\n", True] * 200


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_name_belongs_to_its_connection(daemon, protocol):
    with daemon.connect(protocol=protocol) as client:
        assert client.call("CLIENT", "GETNAME") is None
        greeting = as_map(client.call("HELLO", protocol, "SETNAME", "a\r\nb"))
        assert client.call("CLIENT", "ID") == greeting["id"]
        assert client.call("CLIENT", "SETNAME", "x" * 1025).code == "ERR"
        assert client.call("client", "getname") == "a\r\nb"
        assert daemon.call("CLIENT", "GETNAME") is None


def test_database_0_is_selected_after_the_token_and_in_a_transaction(daemon):
    with Connection(daemon.address) as client:
        assert client.call("SELECT", 0).code == "NOAUTH"
        assert client.call("AUTH", "sesame") == client.call("select", 0) == client.call("MULTI") == "OK"
        for words in (("SELECT", 0), ("SELECT", 1), TWO_LINES):
            assert client.call(*words) == "QUEUED"
        first, second, third = client.call("EXEC")
        assert (first, second.code, third) == ("OK", "ERR", "2\n")


def test_the_instance_tells_daemons_apart_and_not_addresses(root, daemon):
    def instance(daemon, address):
        with daemon.connect(address) as client:
            return as_map(client.call("HELLO"))["instance"]

    with Daemon(root, listen=("unix", "tcp")) as other:
        [same] = {instance(other, address) for address in other.addresses}
        assert re.fullmatch("[0-9a-f]{32}", same) and same != instance(daemon, daemon.address)


def test_a_request_that_fails_in_a_transaction_fails_alone(daemon):
    with daemon.connect() as client:
        assert client.call("MULTI") == "OK"
        assert client.call("MULTI").code == "ERR"
        for words in (TWO_LINES, ("COUNT", "--nonsense"), ("ECHO", "last")):
            assert client.call(*words) == "QUEUED"
        first, second, third = client.call("EXEC")
        assert (first, second.code, third) == ("2\n", "ERR", "last")
        assert client.call("EXEC").code == client.call("DISCARD").code == "ERR"
        assert (client.call("MULTI"), client.call("EXEC")) == ("OK", [])


@pytest.mark.parametrize(
    "bad",
    [encode("NONSENSE"), encode("ECHO"), b"ECHO 'a\n", encode("ECHO", "x" * 60000)],
    ids=["unknown", "arguments", "quotes", "size"],
)
def test_a_request_that_cannot_be_queued_aborts_the_transaction(daemon, bad):
    with daemon.connect() as client:
        client.send_raw(encode("MULTI") + encode("ECHO", "x" * 9000) + bad + encode("JOB", "START", "a.log"))
        assert [client.read(), client.read(), client.read().code, client.read()] == [
            "OK",
            "QUEUED",
            "ERR",
            "QUEUED",
        ]
        assert client.call("EXEC").code == "EXECABORT"
        assert client.call("JOB", "LIST") == []


def test_discard_runs_nothing_and_frees_the_queue(daemon):
    with daemon.connect() as client:
        client.send_raw(encode("MULTI") + encode("JOB", "START", "x" * 50000) + encode("DISCARD"))
        assert [client.read() for _ in range(3)] == ["OK", "QUEUED", "OK"]
        assert client.call("JOB", "LIST") == []
        wait_until(lambda: client.info()["client_memory_bytes"] < 30000)


def test_a_transaction_needs_the_token(daemon):
    with daemon.connect(authenticate=False) as client:
        assert client.call("MULTI").code == client.call("CLIENT", "SETNAME", "x").code == "NOAUTH"


def test_a_typed_transaction_outlives_the_end_of_its_input(daemon):
    with daemon.connect() as client:
        client.send_raw(b"MULTI\n" + b"COUNT --total --format text a.log\n" * 300 + b"EXEC\nPING")
        client.end_input()
        assert client.read_to_end()[301:] == [["2\n"] * 300, "PONG"]


def test_no_push_comes_inside_the_reply_to_exec(daemon):
    with daemon.connect(protocol=3) as client:
        assert client.call("PROGRESS", 1) == client.call("MULTI") == "OK"
        assert client.call("COUNT", "--timeout", 0.3, "endless") == "QUEUED"
        [result] = client.call("EXEC")
        assert as_result(result)["statuses"] == {"cancelled": 1}


def test_a_transaction_gives_no_more_guesses_at_the_token(daemon):
    with daemon.connect() as client:
        client.send_raw(encode("MULTI") + encode("AUTH", "wrong") * 20 + encode("EXEC"))
        assert client.input.read().count(b"-WRONGPASS") == 10
