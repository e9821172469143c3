"""hayrake --server against the real daemon: it must be told from a local run by nothing."""

import gzip
import json
import os
import pty
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import WAIT_SECONDS, Daemon, wait_until
from packing import tar
from programs import HAYRAKE, count, run
from workloads import endless_file, wait_for_open, wait_for_close


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("client")
    tree = root / "tree"
    (tree / "inner").mkdir(parents=True)
    text = b"".join(b"%d %s took=%dms\n" % (n, b"INFO" if n % 7 else b"ERROR", n % 900) for n in range(3000))
    for name in (b"a.log", b"inner/b.log", b"caf\xe9.log", b'=1+1,"x"\x1b[2J\r\n.log', "é.log".encode()):
        (tree / os.fsdecode(name)).write_bytes(text[: 2000 * len(name)] + b"nul\0byte")
    (tree / "empty").touch()
    (tree / "cut.gz").write_bytes(gzip.compress(text)[:-900])
    (tree / "bundle.tgz").write_bytes(
        gzip.compress(tar({"x/one.log": text, os.fsdecode(b"x/\xff.log"): text}))
    )
    os.mkfifo(tree / "fifo")
    (root / "links").mkdir()
    (root / "links" / "a").symlink_to("../tree/a.log")
    (root / "patterns").write_bytes(b"\xef\xbb\xbfERROR\r\n\r\nl\0b\r\n")
    (root / "list").write_bytes(b"%b/a.log\0%b/caf\xe9.log\0" % (bytes(tree), bytes(tree)))
    return root


@pytest.fixture(scope="module")
def daemon(root):
    with Daemon(root, listen=("unix", "tcp")) as daemon:
        yield daemon


@pytest.mark.parametrize(
    "status, arguments",
    [
        (0, "@/tree/a.log"),
        (0, "--total @/tree/inner"),
        (0, "--histogram @/tree/a.log"),
        (0, "--raw --bytes --words --format csv @/tree"),
        (1, "-i -e error -e took=8 --records @/tree"),
        (1, "--format json -e ERROR --exclude-dir inner @/tree @/missing"),
        (1, "--format json --total @/tree"),
        (1, "--format csv --total @/tree"),
        (0, "--format json --raw --total --shard 1/3 --shard-size 4K @/tree"),
        (1, "--format json --shard 0/1 @/tree"),
        (1, "--max-depth 1 @/tree/bundle.tgz"),
        (1, "@/links"),
        (0, "--follow @/links"),
        (0, "--format json -f @/patterns --files0-from @/list"),
        (0, "--format json --files0-from @/tree/empty"),
        (0, "--format json --shard 1/2 --files0-from @/tree/empty"),
        (2, "-e a(b @/tree/a.log"),
        (2, "-e a(b --files0-from @/tree/empty"),
    ],
)
def test_output_and_status_are_those_of_a_local_run(daemon, root, status, arguments):
    words = [word.replace("@", str(root)) for word in arguments.split()]
    local, remote = run(*words), run("--server", daemon.address, *words)
    assert local.returncode == status, local.stderr
    assert (remote.returncode, remote.stdout, remote.stderr) == (status, local.stdout, local.stderr)


def test_a_request_larger_than_the_socket_buffers_goes_through_by_host_name(daemon, root, tmp_path):
    name = bytes(root) + b"/." * 200 + b"/tree/a.log\0"
    (tmp_path / "list").write_bytes(name * 2000)
    result = count("--server", f"localhost:{daemon.port}", "--files0-from", tmp_path / "list")
    assert len(result["files"]) == 2000
    assert result["total"]["lines"] == 2000 * (root / "tree/a.log").read_bytes().count(b"\n")


@pytest.mark.release_only
def test_the_clients_own_delays_do_not_count_against_the_daemon(daemon):
    """A slow resolver, and a pause such as a large compile makes before the greeting is sent."""
    delays = {
        f"localhost:{daemon.port}": ["-P", "/etc/hosts", "--inject=openat:delay_exit=4100ms:when=1"],
        daemon.address: ["--inject=connect:delay_exit=4100ms"],
    }

    def ping(address):
        return run("--server", address, "--ping", wrapper=["strace", *delays[address]])

    with ThreadPoolExecutor() as pool:
        for done in pool.map(ping, delays):
            assert done.stdout == b"PONG\n" and b"(DELAYED)" in done.stderr, done.stderr[-1000:]


def test_the_token_decides(root, tmp_path):
    (tmp_path / "right").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    (tmp_path / "wrong").write_bytes(b"open barley\n")
    (tmp_path / "list").write_bytes((bytes(root / "tree/a.log") + b"\0") * 20000)
    with Daemon(root, token="open sesame") as daemon:
        for request in (["--ping"], [root / "tree/a.log"], ["--total", "--files0-from", tmp_path / "list"]):
            words = ["--server", daemon.address, *request]
            for option, message in (
                ([], b"needs a token"),
                (["--token-file", tmp_path / "wrong"], b"refused"),
            ):
                done = run(*words, *option)
                assert (done.returncode, done.stdout) == (2, b"")
                assert message in done.stderr and b"barley" not in done.stderr
        assert (
            run("--server", daemon.address, "--token-file", tmp_path / "right", "--ping").stdout == b"PONG\n"
        )
        assert count("--server", daemon.address, "--token-file", tmp_path / "right", root / "tree/a.log")[
            "complete"
        ]


def test_a_token_does_no_harm_where_none_is_needed(daemon, tmp_path):
    (tmp_path / "token").write_text("spare\n")
    assert run("--server", daemon.address, "--token-file", tmp_path / "token", "--ping").returncode == 0


def test_a_failed_write_is_exit_2(daemon, root):
    with open("/dev/full", "wb") as full:
        for request in ("--ping", root / "tree/a.log"):
            done = run("--server", daemon.address, request, stdout=full)
            assert done.returncode == 2 and b"No space left" in done.stderr


@pytest.fixture
def start_endless(daemon, root):
    """Starts a client whose count cannot end, and returns once the daemon is reading."""
    endless = endless_file(root / "endless")
    clients = []

    def start(address=daemon.address, stderr=subprocess.PIPE):
        clients.append(
            subprocess.Popen(
                [HAYRAKE, "--server", address, "--format", "json", root / "tree/a.log", endless],
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, "TERM": "xterm"},
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        wait_for_open(daemon, endless)
        return clients[-1]

    yield start
    for client in clients:
        client.kill()
        client.communicate()
    wait_for_close(daemon, endless)
    endless.unlink()


@pytest.mark.parametrize("number, listener", [(signal.SIGINT, 0), (signal.SIGTERM, 1)])
def test_an_interrupt_prints_what_was_counted_as_cancelled(daemon, root, start_endless, number, listener):
    finished = daemon.info()["files_ok"]
    client = start_endless(daemon.addresses[listener])
    wait_until(lambda: daemon.info()["files_ok"] > finished, "the first file to be counted")
    client.send_signal(number)
    output, errors = client.communicate(timeout=WAIT_SECONDS)
    result = json.loads(output)
    assert client.returncode == 1
    assert errors.endswith(
        b"cancelled: interrupted\n" if number == signal.SIGINT else b"cancelled: terminated\n"
    )
    assert [row["status"] for row in result["files"]] == ["ok", "cancelled"]
    assert result["total"] == count(root / "tree/a.log")["total"] and not result["complete"]


def test_a_killed_client_leaves_no_scan_running(daemon, root, start_endless):
    start_endless(daemon.tcp_address).kill()
    wait_for_close(daemon, root / "endless")


def test_a_terminal_shows_progress(start_endless):
    terminal, device = pty.openpty()
    try:
        client = start_endless(stderr=device)
        shown = b""
        while b"iB/s" not in shown:
            assert select.select([terminal], [], [], WAIT_SECONDS)[0], shown
            shown += os.read(terminal, 4096)
        client.send_signal(signal.SIGINT)
        assert client.wait(WAIT_SECONDS) == 1
    finally:
        os.close(terminal)
        os.close(device)


def test_a_timeout_is_the_daemons_to_keep(daemon, root):
    endless = endless_file(root / "slow")
    assert count("--server", daemon.address, "--timeout", "0.02", endless)["statuses"] == {"cancelled": 1}
    endless.unlink()


@pytest.mark.parametrize(
    "number, status, cause", [(signal.SIGTERM, 1, b"cancelled"), (signal.SIGKILL, 2, b"closed")]
)
def test_a_daemon_that_ends_during_the_count_gives_no_complete_result(tmp_path, number, status, cause):
    endless = endless_file(tmp_path / "endless")
    daemon = Daemon(tmp_path, "--grace", 0).__enter__()
    try:
        with ThreadPoolExecutor() as pool:
            client = pool.submit(run, "--server", daemon.address, endless)
            wait_for_open(daemon, endless)
            daemon.process.send_signal(number)
    finally:
        daemon.discard()
        endless.unlink()
    assert client.result().returncode == status and cause in client.result().stderr
