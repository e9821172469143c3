"""TLS between the daemon and its clients."""

import contextlib
import os
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from certificates import Authority, Identity, openssl
from daemon import (
    WAIT_SECONDS,
    Connection,
    Daemon,
    as_result,
    encode,
    open_socket,
    public_directory,
    wait_until,
)
from programs import HAYRAKE, MIB, ROOT, output_of, run
from workloads import wait_for_open

TWO_LINES = ("COUNT", "--total", "--format", "text", "a.log")
HALF_A_HELLO = b"\x16\x03\x01\x02\x00\x01"


@pytest.fixture(scope="module")
def ca():
    with public_directory() as directory:
        ca = Authority(directory)
        ca.server, ca.client = ca.issue("server"), ca.issue("client", "DNS:client")
        ca.expired, ca.foreign = ca.issue("expired", days=-1), Authority(directory, "other").issue("foreign")
        yield ca


def tls_daemon(root, ca, *options, identity=None, listen=("tls", "unix"), **settings):
    settings.setdefault("tls", ca.client_context(ca.client))
    return Daemon(root, *(identity or ca.server).options, *options, listen=listen, **settings)


@pytest.fixture(scope="module")
def daemon(root, ca):
    with tls_daemon(root, ca, listen=("tls", "tcp"), token="sesame") as daemon:
        daemon.options = (
            "--server",
            daemon.address,
            "--tls-ca",
            ca.certificate,
            "--token-file",
            daemon.token_path,
        )
        yield daemon


@pytest.fixture(scope="module")
def mutual(root, ca):
    with tls_daemon(root, ca, "--tls-ca", ca.certificate, token="sesame") as daemon:
        yield daemon


def ask(daemon, ca, *options):
    return run("--server", daemon.address, "--tls-ca", ca.certificate, *options, "--total", "a.log")


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, b"") and cause in done.stderr.decode(), done.stderr


def test_hayrake_counts_by_address_and_by_name(daemon, ca):
    assert run(*daemon.options, "--total", "a.log").stdout == b"2\n"
    assert run(*daemon.options, "--ping").stdout == b"PONG\n"
    by_name = ("--server", f"tls:localhost:{daemon.port}", *daemon.options[2:])
    assert run(*by_name, "--total", "a.log").stdout == b"2\n"
    assert_refused(ask(daemon, ca), "needs a token")


def test_redis_cli_and_redis_py_count(daemon, mutual, ca):
    cli = ("redis-cli", "--tls", "--cacert", ca.certificate)
    assert output_of(*cli, "-p", daemon.port, "-a", "sesame", *TWO_LINES).strip() == "2"
    identity = ("--cert", ca.client.certificate, "--key", ca.client.key)
    assert output_of(*cli, "-p", mutual.port, *identity, *TWO_LINES).strip() == "2"
    trust = {"ssl": True, "ssl_ca_certs": ca.certificate, "ssl_check_hostname": True}
    with redis.Redis("127.0.0.1", daemon.port, password="sesame", **trust) as client:
        assert client.execute_command(*TWO_LINES) == b"2\n"


def test_large_requests_and_replies_arrive_whole(daemon):
    text = os.urandom(4 * MIB).hex()
    with daemon.connect() as client:
        client.send_raw(encode("ECHO", text) + encode(*TWO_LINES) * 50 + encode("ECHO", text))
        assert [client.read() for _ in range(52)] == [text, *["2\n"] * 50, text]
    paths = ["./" * 500 + "a.log"] * 1000
    rows = run(*daemon.options, "--format", "csv", *paths).stdout.decode().splitlines()
    assert rows[1:] == [f"{path},,plain,ok,,2" for path in paths] + [",,,ok,,2000"]


@pytest.mark.parametrize("piece_bytes", [7, 1 << 20], ids=["cut up", "in one piece"])
def test_records_and_the_closing_alert_may_arrive_in_any_pieces(mutual, ca, piece_bytes):
    """The socket itself stays open, so only the alert tells the daemon that the input is over."""
    received, to_send = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = ca.client_context(ca.client).wrap_bio(received, to_send, server_hostname="localhost")
    texts = ["x" * size for size in (1, 16378, 5, 20000, *[3] * 300)]
    with open_socket(mutual.address) as raw:
        while not tls.version():
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                break
            raw.sendall(to_send.read())
            received.write(raw.recv(65536))
        for text in texts:
            tls.write(f"ECHO {text}\n".encode())
        with contextlib.suppress(ssl.SSLWantReadError):
            tls.unwrap()
        while piece := to_send.read(piece_bytes):
            raw.sendall(piece)
        while piece := raw.recv(65536):
            received.write(piece)
    replies = b""
    with contextlib.suppress(ssl.SSLZeroReturnError):
        while piece := tls.read(65536):
            replies += piece
    assert replies.decode() == "".join(f"${len(text)}\r\n{text}\r\n" for text in texts)


def test_an_interrupt_still_gets_what_was_counted(daemon, root):
    command = map(str, [HAYRAKE, *daemon.options, "--format", "csv", "a.log", "endless"])
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as client:
        wait_for_open(daemon, root / "endless")
        client.send_signal(signal.SIGINT)
        assert "\nendless,,plain,cancelled," in client.communicate()[0].replace(",none,", ",plain,")


def test_versions_below_1_2_are_refused(daemon, ca):
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        context = ca.client_context()
        context.minimum_version = context.maximum_version = version
        with Connection(daemon.address, context) as client:
            assert client.call("AUTH", "sesame") == "OK"
    old = ["-connect", f"127.0.0.1:{daemon.port}", "-tls1_1", "-cipher", "ALL:@SECLEVEL=0"]
    done = subprocess.run(["openssl", "s_client", *old], input="", capture_output=True, text=True)
    assert "alert protocol version" in done.stderr


@pytest.mark.parametrize(
    "kind, cause",
    [
        ("expired", "has expired"),
        ("foreign", "unable to get local issuer"),
        ("client", "IP address mismatch"),
    ],
)
def test_a_bad_certificate_of_the_daemon_is_refused_with_the_cause(root, ca, kind, cause):
    with tls_daemon(root, ca, identity=getattr(ca, kind)) as daemon:
        assert_refused(ask(daemon, ca), cause)
        daemon.wait_for_log("the TLS handshake failed")
        assert "command=" not in daemon.log


def test_the_name_is_checked(daemon):
    assert_refused(run(*daemon.options, "--tls-name", "elsewhere", "--ping"), "hostname mismatch")
    assert_refused(run(*daemon.options, "--tls-name", "127.0.0.2", "--ping"), "IP address mismatch")
    for name in ("localhost", "LocalHost."):
        assert run(*daemon.options, "--tls-name", name, "--ping").returncode == 0


def test_a_name_must_be_that_of_one_host(daemon):
    for name in ("", ".", ".example.test", "*.example.test", "localhost..", "127.0.0.1 a", "a" * 254):
        assert_refused(run(*daemon.options, "--tls-name", name, "--ping"), "--tls-name: '")


@pytest.mark.parametrize(
    "name, names",
    [("localhost", ""), ("localhost", "IP:127.0.0.1"), ("127.0.0.1", "DNS:127.0.0.1")],
)
def test_neither_the_subject_nor_a_name_of_another_kind_counts(root, ca, name, names):
    with tls_daemon(root, ca, identity=ca.issue(name, names)) as daemon:
        assert_refused(ask(daemon, ca, "--tls-name", name), "mismatch")


@pytest.mark.parametrize(
    "name, sent", [("a.example.test.", "a.example.test"), ("127.0.0.1", None), ("fe80::1%lo", None)]
)
def test_the_handshake_carries_a_name_without_its_last_dot_and_no_address(ca, name, sent):
    identity = ca.issue("named", "DNS:a.example.test,IP:127.0.0.1,IP:fe80::1")
    context, seen = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(identity.certificate, identity.key)
    context.sni_callback = lambda _socket, name, _context: seen.append(name)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(WAIT_SECONDS)
        address = f"tls:127.0.0.1:{server.getsockname()[1]}"
        pool.submit(run, "--server", address, "--tls-ca", ca.certificate, "--tls-name", name, "--ping")
        with context.wrap_socket(server.accept()[0], server_side=True) as connection:
            assert b"HELLO" in connection.recv(4096) and seen == [sent]


def test_the_manuals_recipe_makes_a_certificate_that_is_accepted(root):
    manual = (ROOT / "docs/operating.md").read_text()
    [recipe] = [block for block in manual.split("```") if block.startswith("\nopenssl req")]
    with public_directory() as directory:
        subprocess.run(["sh", "-ec", recipe], cwd=directory, check=True, capture_output=True)
        identity = Identity(directory / "tls.crt", directory / "tls.key")
        identity.key.chmod(0o644)
        with Daemon(root, *identity.options, listen=("tls",)) as daemon:
            ping = "--server", daemon.address, "--tls-ca", directory / "ca.crt", "--ping"
            assert run(*ping).stdout == run(*ping, "--tls-name", "loghost").stdout == b"PONG\n"


def test_a_wildcard_stands_for_one_whole_label(root, ca):
    identity = ca.issue("wild", names="DNS:*.logs.example,DNS:web*.shop.example")
    with tls_daemon(root, ca, identity=identity) as daemon:
        ping = "--server", daemon.address, "--tls-ca", ca.certificate, "--ping", "--tls-name"
        assert run(*ping, "a.logs.example").returncode == 0
        for name in ("a.b.logs.example", "logs.example", "web1.shop.example"):
            assert_refused(run(*ping, name), "hostname mismatch")


def test_without_tls_ca_the_systems_authorities_are_trusted(daemon, ca):
    options = ("--server", daemon.address, "--token-file", daemon.token_path, "--ping")
    assert_refused(run(*options), "its certificate is not accepted")
    assert run(*options, env={**os.environ, "SSL_CERT_FILE": str(ca.certificate)}).returncode == 0


def test_a_chain_and_its_key_may_share_one_file(root, ca):
    middle = Authority(ca.directory, "middle", ca)
    leaf = middle.issue("leaf")
    both = ca.directory / "both.pem"
    text = "".join(path.read_text() for path in (leaf.certificate, middle.certificate, leaf.key))
    both.write_text("\ufeff" + text.replace("\n", "\r\n"))
    with Daemon(root, "--tls-cert", both, listen=("tls",)) as daemon:
        assert ask(daemon, ca).stdout == ask(daemon, middle).stdout == b"2\n"


def test_a_client_certificate_stands_in_for_the_token_on_tls_alone(mutual, ca):
    assert ask(mutual, ca, *ca.client.options).stdout == b"2\n"
    with mutual.connect(mutual.addresses[1], authenticate=False) as plain:
        assert plain.call("PING").code == "NOAUTH"


@pytest.mark.parametrize(
    "kind, told, logged",
    [
        (None, "certificate required", "did not return a certificate"),
        ("expired", "certificate expired", "has expired"),
        ("foreign", "unknown ca", "unable to get local issuer"),
    ],
)
def test_a_bad_client_certificate_is_refused_even_with_the_token(mutual, ca, kind, told, logged):
    identity = getattr(ca, kind).options if kind else ()
    assert_refused(ask(mutual, ca, *identity, "--token-file", mutual.token_path), told)
    mutual.wait_for_log(f"the TLS handshake failed.*{logged}")


def test_each_side_says_when_the_other_speaks_another_protocol(daemon, ca):
    secure, plain = daemon.addresses
    assert_refused(run("--server", secure.removeprefix("tls:"), "a.log"), f"write the address as {secure}")
    with Connection(secure) as client:
        assert "speaks TLS" in client.call("ECHO", "x" * 100_000).message
    assert_refused(run("--server", f"tls:{plain}", "--tls-ca", ca.certificate, "a.log"), "does not speak TLS")
    daemon.wait_for_log("the client speaks TLS, and this port does not")
    assert_refused(run("--server", plain, "--tls-ca", ca.certificate, "a.log"), "tls:HOST:PORT")


def test_settings_that_cannot_work_stop_the_start(root, ca, tmp_path):
    def refusal(*options, listen=("tls",)):
        return Daemon(root, *options, listen=listen).refusal()

    locked = tmp_path / "locked.key"
    openssl("pkey", "-in", ca.server.key, "-aes128", "-passout", "pass:secret", "-out", locked)
    certificate = ("--tls-cert", ca.server.certificate)
    assert "needs --tls-cert" in refusal()
    assert "--listen tls:" in refusal(*ca.server.options, listen=("tcp",))
    assert "No such file" in refusal("--tls-cert", tmp_path / "none")
    assert "no usable certificate" in refusal("--tls-cert", ca.server.key)
    assert "no usable private key" in refusal(*certificate)
    assert "does not belong" in refusal(*certificate, "--tls-key", ca.client.key)
    assert "passphrase" in refusal(*certificate, "--tls-key", locked)
    assert "--tls-ca" in refusal(*ca.server.options, "--tls-ca", root / "a.log")
    assert "plain HTTP" in refusal(*ca.server.options, "--metrics", "tls:127.0.0.1:0")
    assert "a token is needed" in refusal(*ca.server.options, listen=("tls:0.0.0.0:0",))
    assert "a token is needed" in refusal(
        *ca.server.options, "--tls-ca", ca.certificate, listen=("0.0.0.0:0",)
    )


def served_name(daemon):
    with daemon.connect() as client:
        assert client.call("PING") == "PONG"
        return client.socket.getpeercert()["subject"][0][0][1]


def test_a_certificate_that_is_overwritten_is_taken_up_once_its_key_is_too(root, ca):
    live, renewed = ca.issue("live"), ca.issue("renewed")
    with tls_daemon(root, ca, identity=live) as daemon, daemon.connect() as earlier:
        shutil.copy(renewed.certificate, live.certificate)
        assert served_name(daemon) == served_name(daemon) == "live"
        shutil.copy(renewed.key, live.key)
        assert served_name(daemon) == "renewed"
        assert (earlier.info()["tls_failed_reloads"], earlier.info()["tls_reloads"]) == (1, 1)
        daemon.wait_for_log("the earlier ones stay in use.*does not belong")


@pytest.mark.parametrize("versions", ["live", "archive"], ids=["as in a Secret", "as certbot does"])
def test_a_link_that_is_repointed_is_followed(root, ca, tmp_path, versions):
    def renew(name):
        identity = ca.issue(name)
        target = tmp_path / versions / (f"{name}/tls.pem" if versions == "live" else f"{name}.pem")
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(identity.certificate.read_bytes() + identity.key.read_bytes())
        (tmp_path / "live/next").symlink_to(target)
        (tmp_path / "live/next").rename(tmp_path / "live/tls.pem")

    (tmp_path / "live").mkdir()
    renew("first")
    with Daemon(
        root, "--tls-cert", tmp_path / "live/tls.pem", listen=("tls",), tls=ca.client_context()
    ) as daemon:
        assert served_name(daemon) == "first"
        renew("second")
        assert served_name(daemon) == "second"


def stall(stack, daemon, count):
    sockets = [stack.enter_context(open_socket(daemon.address)) for _ in range(count)]
    for number, stalled in enumerate(sockets):
        stalled.sendall(HALF_A_HELLO[: number % (len(HALF_A_HELLO) + 1)])
    return sockets


def test_a_handshake_has_a_time_limit_even_without_a_token(root, ca):
    with tls_daemon(root, ca, "--auth-timeout", 0.2) as daemon, contextlib.ExitStack() as stack:
        assert [stalled.recv(1) for stalled in stall(stack, daemon, 7)] == [b""] * 7
        daemon.wait_for_log("TLS handshake did not come in time.*--auth-timeout")


def test_stalled_handshakes_hold_up_nobody_and_make_way(root, ca):
    with tls_daemon(root, ca, "--max-connections", 21) as daemon, contextlib.ExitStack() as stack:
        client = stack.enter_context(daemon.connect())
        stall(stack, daemon, 20)
        wait_until(lambda: client.info()["connected_clients"] == 21)
        assert as_result(client.call("COUNT", "a.log"))["complete"]
        wait_until(lambda: ask(daemon, ca).stdout == b"2\n")
        daemon.wait_for_log("TLS handshake has not come, and the place is needed")
        daemon.stop()


def test_a_full_daemon_says_so_over_tls(root, ca):
    with tls_daemon(root, ca, "--max-connections", 1) as daemon, daemon.connect() as client:
        assert client.call("PING") == "PONG"
        assert_refused(ask(daemon, ca), "--max-connections")


def test_a_handshake_that_is_held_in_its_work_holds_up_no_request(root, ca):
    """Reading a renewed certificate from a FIFO holds the handshake for as long as the test likes."""
    live = ca.issue("held")
    with tls_daemon(root, ca, identity=live) as daemon, daemon.connect() as client:
        live.certificate.unlink()
        os.mkfifo(live.certificate)
        with open_socket(daemon.address) as held:
            held.sendall(HALF_A_HELLO)
            with open(live.certificate, "wb"):
                assert client.count("a.log")["complete"]


def test_hayrake_loads_openssl_only_for_a_tls_address(daemon, ca):
    def libraries(*options):
        done = run(
            *options, "--token-file", daemon.token_path, "--ping", env={**os.environ, "LD_DEBUG": "files"}
        )
        assert done.returncode == 0
        return done.stderr

    assert b"libssl" not in libraries("--server", daemon.addresses[1])
    assert b"libssl" in libraries("--server", daemon.address, "--tls-ca", ca.certificate)
