"""Other people's clients, with their default settings, get the numbers that wc gives."""

import json
import os

import pytest
import redis

from daemon import Daemon, as_result, encode, wait_until
from programs import MIB, count, output_of, samples
from workloads import log_text

MEASURES = ["--lines", "--words", "--bytes"]


def wc_totals(directory):
    """Versions of wc differ on words that hold other than printable ASCII, so Python counts those."""
    files = [path for path in directory.rglob("*") if path.is_file()]
    lines, size = output_of("wc", "-lc", *files).splitlines()[-1].split()[:2]
    words = sum(len(path.read_bytes().split()) for path in files)
    return {"lines": int(lines), "words": words, "bytes": int(size)}


def redis_cli(address, *arguments, **options):
    host, _, place = address.partition(":")
    target = ["-s", place] if host == "unix" else ["-h", host, "-p", place]
    return output_of("redis-cli", *target, *arguments, **options)


def redis_py(address, **options):
    host, _, place = address.partition(":")
    if host == "unix":
        return redis.Redis(unix_socket_path=place, **options)
    return redis.Redis(host, int(place), **options)


def netcat(address, typed):
    host, _, place = address.partition(":")
    return output_of("nc", "-N", *(["-U", place] if host == "unix" else [host, place]), input=typed.encode())


def by_redis_cli(address, words):
    """A pipe gets the RESP 2 reply flattened, an element a line."""
    lines = redis_cli(address, "COUNT", *words).splitlines()
    totals = lines[lines.index("total") + 1 : lines.index("statuses")]
    assert lines[lines.index("complete") + 1] == "1"
    return dict(zip(totals[::2], map(int, totals[1::2])))


def by_redis_cli_3(address, words):
    return json.loads(redis_cli(address, "-3", "--json", "COUNT", *words))["total"]


def by_redis_py(address, words):
    with redis_py(address, decode_responses=True) as client:
        return as_result(client.execute_command("COUNT", *words))["total"]


def by_netcat(address, words):
    reply = netcat(address, "count --format json " + " ".join(f'"{word}"' for word in words) + "\n")
    return json.loads(reply.partition("\r\n")[2])["total"]


def by_hayrake(address, words):
    return count("--server", address, *words)["total"]


CLIENTS = (by_redis_cli, by_redis_cli_3, by_redis_py, by_netcat, by_hayrake)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    for seed, size in enumerate((0, 1, 4096, MIB + 1)):
        (directory / f"{size}.log").write_bytes(log_text(size, seed))
    return directory


@pytest.fixture(scope="module")
def daemon(generated):
    with Daemon(generated, listen=("unix", "tcp")) as daemon:
        yield daemon


@pytest.mark.parametrize("reader", [pytest.param("auto", marks=pytest.mark.needs_uring), "pread"])
@pytest.mark.parametrize("data", ["generated", pytest.param("samples", marks=pytest.mark.release_only)])
def test_every_client_agrees_with_wc(generated, data, reader):
    directory = generated if data == "generated" else samples("logs")
    expected = wc_totals(directory)
    assert expected["lines"] > 10000
    with Daemon(directory, "--io", reader, listen=("unix", "tcp")) as daemon:
        assert reader != "auto" or daemon.info()["reader"] == "io_uring"
        for address in daemon.addresses:
            for client in CLIENTS:
                assert client(address, [*MEASURES, "--raw", "--no-cache", str(directory)]) == expected, client


def test_redis_cli_prints_the_bare_number(daemon, generated):
    expected = output_of("wc", "-w", input=(generated / "4096.log").read_bytes())
    words = ["COUNT", "--total", "--format", "text", "--words", "4096.log"]
    assert redis_cli(daemon.tcp_address, *words).split() == expected.split()


def test_redis_cli_pipes_many_requests(daemon):
    requests = encode("COUNT", "4096.log") * 500
    for address in daemon.addresses:
        assert "errors: 0, replies: 500" in redis_cli(address, "--pipe", input=requests)


def test_redis_py_pipelines_runs_jobs_and_sees_errors(daemon, generated):
    lines = (generated / "4096.log").read_bytes().count(b"\n")
    with redis_py(daemon.tcp_address) as client:
        assert client.ping() and client.echo(b"\xff\r\n") == b"\xff\r\n"
        assert client.info()["reader"] == daemon.info()["reader"]
        pipeline = client.pipeline(transaction=False)
        for _ in range(50):
            pipeline.execute_command("COUNT", "--total", "--format", "text", "4096.log")
        assert list(map(int, pipeline.execute())) == [lines] * 50
        with pytest.raises(redis.ResponseError, match="nonsense"):
            client.execute_command("COUNT", "--nonsense", "4096.log")
        job = client.execute_command("JOB", "START", "--format", "json", "4096.log")
        wait_until(lambda: b"done" in client.execute_command("JOB", "STATUS", job))
        assert json.loads(client.execute_command("JOB", "RESULT", job))["total"] == {"lines": lines}


def test_clients_may_name_database_0_and_no_other(daemon):
    url = f"redis://{daemon.tcp_address}"
    assert output_of("redis-cli", "-u", f"{url}/0", "SELECT", "0") == "OK\n"
    with redis.Redis.from_url(f"{url}/0") as client:
        assert client.select(0) and client.pipeline().select(0).ping().execute() == [True, True]
    with redis.Redis.from_url(f"{url}/1") as client:
        with pytest.raises(redis.ResponseError, match="only database 0"):
            client.ping()


def test_clients_authenticate_in_their_own_ways(generated):
    with Daemon(generated, listen=("tcp",), token="sesame") as daemon:
        for version in ([], ["-3"]):
            assert (
                redis_cli(daemon.address, *version, "PING", env={**os.environ, "REDISCLI_AUTH": "sesame"})
                == "PONG\n"
            )
        assert netcat(daemon.address, "auth sesame\nping\n") == "+OK\r\n+PONG\r\n"
        for name in (None, "default"):
            with redis_py(daemon.address, username=name, password="sesame") as client:
                assert client.ping()
        with redis_py(daemon.address) as client, pytest.raises(redis.AuthenticationError):
            client.execute_command("COUNT", "1.log")
