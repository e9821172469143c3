"""hayrake with several daemons: one result, equal to a local run's, and never complete if a daemon fails."""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import threading

import pytest

from certificates import Authority
from daemon import WAIT_SECONDS, Daemon, public_directory
from mock_servers import GREETING, RESULT, ROW, problems, read_until, resp3, servers, serving
from programs import HAYRAKE, MIB, SANITIZE, count, run
from random_groups import make_random_logs, random_query
from workloads import endless_file, wait_for_open

SEEDS = int(os.environ.get("HAYRAKE_FLEET_SEEDS", 3 if SANITIZE else 12))
MOST_DAEMONS = 5


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    return [tmp_path_factory.mktemp(f"node{number}-") for number in range(MOST_DAEMONS)]


@pytest.fixture(scope="module")
def daemons(roots):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Daemon(root, "-j", 2, listen=("unix", "tcp"))) for root in roots]


@pytest.fixture(autouse=True)
def small_logs(roots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "UTC")
    for number, root in enumerate(roots):
        (root / "log").write_text("k=a\n" * (number + 1))


def spread_over(generator, roots):
    """Deals the files of logs/ out in runs, so that the order of the daemons is that of the walk."""
    names = sorted(os.listdir("logs"))
    for root in roots:
        shutil.rmtree(root / "logs", ignore_errors=True)
        (root / "logs").mkdir()
    for name, place in zip(names, sorted(generator.choices(range(len(roots)), k=len(names)))):
        shutil.copy(f"logs/{name}", roots[place] / "logs")


def without_servers(result, daemons):
    for item in result["files"] + result.get("examples", []):
        assert item.pop("server") in [daemon.address for daemon in daemons]
    for daemon in daemons:
        if "warnings" in result:
            result["warnings"] = [line.replace(f"{daemon.address}:", "") for line in result["warnings"]]
    return result


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_answer_of_a_fleet_is_that_of_one_local_run(seed, roots, daemons):
    generator = random.Random(seed)
    size = seed % MOST_DAEMONS + 1
    make_random_logs(generator)
    spread_over(generator, roots[:size])
    with open("list", "w") as file:
        file.write("".join(f"{daemon.address}\n" for daemon in daemons[:size]))
    for query in (random_query(generator), random_query(generator), ["-l", "-e", "u1", "-e", r"a\|b"]):
        merged = count("--servers-from", "list", *query, "logs")
        assert without_servers(merged, daemons) == count(*query, "logs")


def test_groups_and_rows_name_their_daemon(daemons):
    first, second = (daemon.address for daemon in daemons[:2])
    result = count(*servers(first, second), "--by", "k,_server", "log")
    assert [(*group["key"], group["counts"]["events"]) for group in result["groups"]] == [
        ("a", second, 2),
        ("a", first, 1),
    ]
    assert count(*servers(first), "--by", "_server", "log")["groups"][0]["key"] == [first]
    assert run(*servers(first, second), "log").stdout.decode().split() == [
        *("1", f"{first}:log", "2", f"{second}:log", "3", "total")
    ]
    table = run(*servers(first, second), "--format", "csv", "log").stdout
    assert table.decode().splitlines()[:2] == [
        "server,path,member,format,status,detail,lines",
        f"{first},log,,plain,ok,,1",
    ]
    stored = run(*servers(first, second), "--format", "json", "log").stdout
    assert run("--merge", "--format", "csv", "-", input=stored).stdout == table


def test_a_warning_about_the_whole_query_names_the_daemons_that_gave_it(roots, daemons):
    (roots[0] / "only.here").write_text("x\n")
    text = "no file is left to count after --include"
    for size, names in (2, daemons[1].address), (4, f"{daemons[1].address} and 2 other daemons"):
        result = count(*servers(*daemons[:size]), "--include", "*.here", ".")
        assert (result["total"], result["warnings"]) == ({"lines": 1}, [f"{names}: {text}"])


def test_a_daemon_that_is_reached_twice_counts_once(daemons):
    daemon = daemons[2]
    result = count(
        *servers(daemon, daemon.tcp_address, daemon, f"localhost:{daemon.port}", daemons[0]), "log"
    )
    assert (result["total"], len(result["files"]), result["complete"]) == ({"lines": 4}, 2, True)


def test_a_list_is_read_as_people_save_it(daemons):
    text = f"# the web servers\r\n\r\n  {daemons[0].address}  # old\r\n{daemons[1].tcp_address}"
    for encoding in ("utf-8-sig", "utf-16"):
        assert run("--servers-from", "-", "--total", "log", input=text.encode(encoding)).stdout == b"3\n"
    assert b"standard input:2: bad address" in run("--servers-from", "-", "log", input=b"\nweb1\n").stderr
    assert b"holds no address" in run("--servers-from", "-", "log", input=b"# none\n").stderr


def test_a_name_stands_for_its_addresses_and_is_what_the_certificate_must_have(roots):
    with public_directory() as secrets:
        authority = Authority(secrets)
        identity = authority.issue("daemon", names="DNS:localhost")
        with Daemon(roots[1], *identity.options, listen=("tls",)) as daemon:
            port = daemon.address.rpartition(":")[2]
            args = "--all-addresses", "--tls-ca", authority.certificate, "--by", "_server", "log"
            result = count(*servers(f"tls:localhost:{port}"), *args)
            assert result["groups"] == [{"key": [daemon.address], "counts": {"events": 2}}]
            known = socket.getaddrinfo("localhost", port, type=socket.SOCK_STREAM)
            assert len(result["files"]) == len({entry[4][0] for entry in known}) - 1
            assert problems(count(*servers(daemon), *args)) == [(daemon.address, "unreadable")]
            assert b"need an address of the form tls:" in run(*servers(daemon, "127.0.0.1:1"), *args).stderr


def test_a_daemon_that_is_down_or_refuses_the_token_is_a_row(roots, daemons):
    with Daemon(roots[0], token="a-long-enough-token") as guarded:
        result = count(*servers("unix:absent", daemons[1], guarded), "--by", "k", "log")
    assert (result["total"], result["complete"]) == ({"events": 2}, False)
    assert problems(result) == [("unix:absent", "unreadable"), (guarded.address, "unreadable")]
    assert "No such file" in result["files"][0]["detail"] and "needs a token" in result["files"][1]["detail"]


def test_a_query_that_every_daemon_refuses_cannot_run(daemons):
    done, local = run(*servers(*daemons), "-e", "(", "log"), run("-e", "(", "log")
    assert (done.returncode, done.stdout, done.stderr) == (2, b"", local.stderr)


def test_more_daemons_than_descriptors_are_asked_in_turn(daemons):
    def allow_two_at_a_time():
        resource.setrlimit(resource.RLIMIT_NOFILE, (34, 34))

    assert run(*servers(*daemons), "--total", "log", preexec_fn=allow_two_at_a_time).stdout == b"15\n"


def replaying(greeting, answer, stalls=False):
    def serve(connection):
        read_until(connection, b"3\r\n")
        connection.sendall(greeting)
        if read_until(connection, b"\r\nlog\r\n"):
            connection.sendall(answer)
        if stalls:
            read_until(connection, b"the client's close")

    return serving(serve)


def recorded_answer(daemon, *query):
    with daemon.connect(protocol=3) as connection:
        connection.send("COUNT", "--mergeable", *query, "log")
        connection.send("QUIT")
        return b"+OK\r\n" + connection.socket.makefile("rb").read().removesuffix(b"+OK\r\n")


def test_a_reply_that_ends_or_is_damaged_anywhere_never_counts(daemons):
    answer = recorded_answer(daemons[4], "--by", "k")

    def ask(data):
        with replaying(GREETING, data) as address:
            result = count(*servers(daemons[0], address), "--by", "k", "log")
        return result["total"]["events"], result["complete"]

    assert ask(answer) == (6, True)
    state = answer.index(b"\r\n1.") + 5
    cuts = [answer[:size] for size in [*range(0, len(answer), len(answer) // 12), len(answer) - 1]]
    for data in [*cuts, answer[:state] + b"/" + answer[state + 1 :], b"+OK\r\n" + resp3(RESULT)]:
        assert ask(data) == (1, False)


def test_a_daemon_that_stalls_is_given_up_after_the_timeout(daemons):
    with replaying(GREETING, recorded_answer(daemons[4])[:40], stalls=True) as address:
        result = count(*servers(address), "--all-addresses", "--timeout", "0.1", "log")
    assert problems(result) == [(address, "unreadable")] and "--timeout" in result["files"][0]["detail"]


@pytest.mark.release_only  # under a sanitizer, reading the large reply can itself outlast the timeout
def test_a_daemon_that_stalls_in_a_large_reply_does_not_cost_the_others_their_answer():
    has_stalled = threading.Event()

    def serve(answer, is_first):
        def converse(connection):
            read_until(connection, b"3\r\n")
            connection.sendall(resp3({"server": "hayrake", "instance": str(is_first)}))
            read_until(connection, b"\r\nlog\r\n")
            assert is_first or has_stalled.wait(WAIT_SECONDS)
            connection.sendall(b"+OK\r\n" + answer)
            has_stalled.set()
            read_until(connection, b"the client's close")

        return serving(converse)

    large, whole = resp3("x" * 20 * MIB)[:-9], resp3({"new": "x" * MIB, **RESULT})
    with serve(large, True) as stalled, serve(whole, False) as healthy:
        result = count(*servers(stalled, healthy), "--timeout", "1", "log")
    assert (result["total"], problems(result)) == ({"lines": 7}, [(stalled, "unreadable")])


def test_an_answer_that_would_overflow_the_total_is_left_out():
    most = {"lines": 2**63 - 1}
    answer = b"+OK\r\n" + resp3({**RESULT, "files": [{**ROW, "counts": most}], "total": most})
    other_greeting = resp3({"server": "hayrake", "instance": "1" * 32})
    with replaying(GREETING, answer) as one, replaying(other_greeting, answer) as other:
        result = count(*servers(one, other), "log")
    assert (result["total"], result["statuses"]) == (most, {"ok": 1, "unreadable": 1})


def test_a_daemon_of_the_first_release_is_a_row_that_says_to_upgrade_it(daemons):
    with replaying(resp3({"server": "hayrake"}), b"+OK\r\n" + resp3(RESULT)) as address:
        result = count(*servers(daemons[0], address), "log")
    assert (result["total"], problems(result)) == ({"lines": 1}, [(address, "unreadable")])
    assert result["files"][1]["detail"] == f"the daemon at {address} is too old for this client; upgrade it"


@pytest.mark.parametrize("victim, status", [("daemon", "unreadable"), ("client", "cancelled")])
def test_a_kill_or_an_interrupt_in_the_middle_of_a_count_shows(victim, status, tmp_path, daemons):
    endless = endless_file(tmp_path / "log")
    daemon = Daemon(tmp_path).__enter__()
    command = [HAYRAKE, "--format", "json", *servers(daemons[1], daemon), "log"]
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(daemon.discard)
        wait_for_open(daemon, endless)
        if victim == "daemon":
            daemon.process.kill()
        else:
            client.send_signal(signal.SIGINT)
        result = json.loads(client.communicate(timeout=WAIT_SECONDS)[0])
    assert (client.returncode, problems(result)[-1]) == (1, (daemon.address, status))


def test_ping_asks_each(daemons):
    done = run(*servers(daemons[0], "unix:absent", daemons[1]), "--ping")
    assert done.stdout.decode().split() == ["PONG", daemons[0].address, "PONG", daemons[1].address]
    assert done.returncode == 2 and b"unix:absent" in done.stderr
