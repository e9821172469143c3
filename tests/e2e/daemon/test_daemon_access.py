"""Listeners, and who is let in."""

import socket
import stat
import subprocess

import pytest

from daemon import Connection, Daemon, as_result, encode, public_directory, wait_until
from programs import HAYRAKED

TOKEN = "s3cret-t0ken"


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "a.log").write_text("1\n2\n")
        yield root


@pytest.fixture(scope="module")
def guarded(root):
    with Daemon(root, token=TOKEN) as daemon:
        yield daemon
    assert "s3cret" not in daemon.log


@pytest.fixture
def stranger(guarded):
    with guarded.connect(authenticate=False) as connection:
        yield connection


@pytest.fixture
def folder():
    with public_directory() as folder:
        yield folder


def test_nothing_is_told_before_the_token(stranger):
    for request in ("COUNT a.log", "JOB LIST", "PING", "ECHO a", "INFO", "HELLO 3", "PROGRESS 1", "NONSENSE"):
        assert stranger.call(*request.split()).code == "NOAUTH", request
    assert stranger.call("QUIT") == "OK"


@pytest.mark.parametrize(
    "words",
    [["AUTH"], ["auth", "default"], ["AUTH", "anyone"], ["HELLO", 3, "SETNAME", "me", "AUTH", "default"]],
)
def test_only_the_very_token_lets_a_client_in(stranger, words):
    for wrong in ("", TOKEN[:-1], TOKEN + "x", TOKEN + "\0", TOKEN.upper(), TOKEN + "\0" * 2000):
        assert stranger.call(*words, wrong).code == "WRONGPASS"
    assert stranger.call("PING").code == "NOAUTH"
    stranger.send_raw(encode(*words, TOKEN) + encode("COUNT", "--total", *["a.log"] * 2000))
    stranger.read()
    assert as_result(stranger.read())["total"] == {"lines": 4000}


def test_a_mistyped_token_never_reaches_the_log(guarded, stranger):
    mistakes = [[TOKEN], ["AUHT", TOKEN], ["AUTH", "a", "b", TOKEN], ["HELLO", TOKEN], ["HELLO", 3, TOKEN]]
    for words in [*mistakes, ["COUNT", TOKEN], ["AUTH", TOKEN], *mistakes, ["ECHO", TOKEN]]:
        stranger.call(*words)
    guarded.wait_for_log("command=ECHO outcome=ok")
    assert "s3cret" not in guarded.log


def test_guessing_ends_the_connection(stranger):
    stranger.send_raw(b"AUTH guess\n" * 50 + encode("AUTH", TOKEN))
    assert [reply.code for reply in stranger.read_to_end()] == ["WRONGPASS"] * 10


@pytest.mark.parametrize("start", [b"*2\r\n$4\r\nAUTH\r\n$9000\r\n", b"*33\r\n", b"x" * 9000], ids=len)
def test_only_small_requests_are_read_before_the_token(stranger, start):
    stranger.send_raw(start)
    [error] = stranger.read_to_end()
    assert error.code == "NOAUTH"


def test_the_token_must_come_in_time(root):
    with Daemon(root, "--auth-timeout", 0.5, token=TOKEN) as daemon, daemon.connect() as member:
        with daemon.connect(authenticate=False) as stranger:
            [error] = stranger.read_to_end()
        assert error.code == "NOAUTH" and "--auth-timeout" in error.message
        assert member.call("PING") == "PONG"


def test_strangers_cannot_keep_members_out(root):
    def gets_in():
        with daemon.connect(authenticate=False) as member:
            return member.call("AUTH", TOKEN) == "OK"

    with Daemon(root, "--max-connections", 1, token=TOKEN) as daemon:
        with daemon.connect(authenticate=False) as stranger:
            wait_until(gets_in)
            assert "--max-connections" in stranger.read().message


@pytest.mark.parametrize("content", ["{}", "\ufeff{}\r\n", "\n {} \n\n"])
def test_a_token_file_may_be_saved_in_any_way(root, folder, content):
    (folder / "token").write_bytes(content.format(TOKEN).encode())
    with Daemon(root, "--token-file", folder / "token") as daemon:
        assert daemon.call("AUTH", TOKEN) == "OK"


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "No such file"),
        (b"\r\n", "empty"),
        (b"s3cret\nother\n", "more than one line"),
        ("s3cret".encode("utf-16"), "UTF-16"),
        (b"s3cret" * 171, "1024"),
        (b"s3cret" + b" " * 5000 + b"more", "1024"),
    ],
    ids=range(6),
)
def test_a_bad_token_file_stops_the_start_and_says_what_to_do(root, folder, content, cause):
    if content is not None:
        (folder / "token").write_bytes(content)
    message = Daemon(root, "--token-file", folder / "token").refusal()
    assert cause in message and "Supply the token" in message and "s3cret" not in message


def own_network():
    """A wrapper under which the wildcard address reaches nothing."""
    wrapper = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*wrapper, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a network namespace cannot be made here")
    return wrapper


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_beyond_loopback_a_token_is_needed(root, folder, address):
    message = Daemon(root, listen=[f"unix:{folder}/socket", address], wrapper=own_network()).refusal()
    assert "--token-file" in message and "--allow-unauthenticated" in message
    assert not (folder / "socket").exists()


@pytest.mark.parametrize("options, token", [(["--allow-unauthenticated"], None), ([], TOKEN)])
def test_beyond_loopback_with_leave(root, options, token):
    with Daemon(root, *options, token=token, listen=["0.0.0.0:0"], wrapper=own_network()) as daemon:
        assert daemon.address.startswith("0.0.0.0:")


def test_ipv6_and_host_names(root):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Daemon(root, listen=["[::1]:0", "localhost:0"]) as daemon:
        assert daemon.address.startswith("[::1]:") and len(daemon.addresses) >= 2
        for address in daemon.addresses:
            with Connection(address) as client:
                assert client.call("PING") == "PONG"


@pytest.mark.parametrize("options, mode", [([], 0o660), (["--socket-mode", "606"], 0o606)])
def test_the_sockets_mode(root, options, mode):
    with Daemon(root, *options) as daemon:
        assert stat.S_IMODE(daemon.socket_path.stat().st_mode) == mode


def test_the_default_socket_is_in_the_runtime_directory(root, folder):
    with Daemon(root, listen=[], env={"XDG_RUNTIME_DIR": str(folder)}) as daemon:
        assert daemon.addresses == [f"unix:{folder}/hayrake.sock"] and daemon.call("PING") == "PONG"
    assert not list(folder.iterdir())


def test_a_stale_socket_is_replaced_and_a_live_one_is_not(root, folder):
    address = f"unix:{folder}/socket"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(folder / "socket"))
    with Daemon(root, listen=[address, "tcp"]) as daemon:
        assert "another process is listening" in Daemon(root, listen=[address]).refusal()
        assert "in use" in Daemon(root, listen=[daemon.tcp_address]).refusal()
        assert daemon.call("PING") == "PONG"


def test_it_removes_only_its_own_socket(root, folder):
    path = folder / "socket"
    with Daemon(root, listen=[f"unix:{path}"]):
        path.unlink()
        path.write_text("precious")
    assert "no socket" in Daemon(root, listen=[f"unix:{path}"]).refusal()
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--root", "{}/missing"], "No such file"),
        (["--listen", "unix:{}/missing/socket"], "No such file"),
        (["--listen", "unix:{}/" + "x" * 108], "107 bytes"),
        (["--listen", "7127"], "HOST:PORT"),
        (["--socket-mode", "0668"], "octal"),
        (["--max-connections", "0"], "--max-connections"),
        (["stray"], "stray"),
    ],
)
def test_a_wrong_option_stops_the_start(root, folder, options, cause):
    assert cause in Daemon(root, *[word.format(folder) for word in options]).refusal()


def test_a_root_is_needed():
    assert "--root" in Daemon(None).refusal()


def test_help_and_version():
    assert "--max-connections=N" in subprocess.check_output([HAYRAKED, "--help"], text=True)
    version = subprocess.check_output(
        [HAYRAKED, "--version", "--io", "pread", "--kernel", "scalar"], text=True
    )
    assert version.startswith("hayraked ") and "scalar" in version and "pread" in version
