"""hayrake --web, for local paths and for daemons."""

import contextlib
import shutil
import signal
import subprocess

import pytest

from certificates import Authority
from daemon import Daemon, public_directory, wait_until
from event_logs import without_lines
from http_api import COUNT, EVENTS, INFO, TAIL, body_of, url, web
from programs import HAYRAKE, count, run
from tailing import json_lines, write
from workloads import endless_file, wait_for_close, wait_for_open


def paths_of(result):
    return [row["path"] for row in result["files"]]


@pytest.fixture
def top(tmp_path):
    for name in ("logs/a.log", "logs/deep/b.log", "one/app.log", "one/app.log.secret", "one/secret"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("secret\n" if "secret" in name else "1\n2\n")
    return tmp_path.resolve()


def test_it_serves_the_working_directory_with_a_token_of_its_own(top):
    with web(cwd=top / "logs") as api, web(cwd=top) as other:
        assert api.count("--by", "_file") == count("--by", "_file", top / "logs")
        assert api.count("a.log")["total"] == {"lines": 2}
        api.error(401, INFO, headers={"Authorization": f"Bearer {other.token}"})
        api.error(401, INFO, headers={"Authorization": None})
        api.error(403, INFO, headers={"Host": "other.example"})


def test_the_page_is_told_of_the_options(top):
    (top / "list").write_text("1\n")
    with web("--since", "15m", "-j1", "--filter", "_text in @list", "logs", "one/app.log", cwd=top) as api:
        info = api.json(INFO)
        assert info["paths"] == [f"{top}/logs", f"{top}/one/app.log"]
        assert info["command"] == ["hayrake", "--threads=1"]
        assert info["words"][:2] == ["--since=15m", "--filter=_text in @list"]
        assert api.count(*info["words"][1:])["total"] == {"events": 3}
        assert paths_of(api.json(COUNT)) == [
            f"{top}/{name}" for name in ("logs/a.log", "logs/deep/b.log", "one/app.log")
        ]


def assert_hidden(api, path):
    with api.open(COUNT, body_of("--follow", "--show", "all", path)) as response:
        answer = response.json(400 if response.status == 400 else 200)
        assert "secret" not in [example["text"] for example in answer.get("examples", [])], path
        assert not answer.get("complete"), path


@pytest.mark.parametrize(
    "served", [["logs"], ["one/app.log"], ["one/app.log", "logs"], ["logs", "one/app.log"]]
)
def test_it_serves_nothing_else(top, served):
    with web(*served, cwd=top) as api:
        for path in ("secret", "app.log.secret", "app.log/../secret", "../one/secret", "../one"):
            assert_hidden(api, path)
        for path in ("one", "one/secret", "one/app.log.secret", "logs/../one"):
            assert_hidden(api, top / path)
        assert api.count(top / served[0])["total"]["lines"] in (2, 4)


@pytest.mark.parametrize(
    "served", [["logs"], ["logs", "one/app.log"], ["one/app.log", "logs"], ["beside", "logs"]]
)
def test_a_link_does_not_lead_out_of_a_directory(top, served):
    (top / "beside").write_text("1\n")
    (top / "logs/link").symlink_to("../one/secret")
    (top / "logs/absolute").symlink_to(top / "one/secret")
    (top / "logs/inside").symlink_to("deep/b.log")
    with web(*served, cwd=top) as api:
        for path in ("logs/link", "logs/absolute", "logs"):
            assert_hidden(api, top / path)
            assert_hidden(api, path)
        assert api.count(top / "logs/inside")["total"] == {"lines": 2}


def test_a_file_is_followed_through_its_rotation(top):
    path = top / "one/app.jsonl"
    write(path, json_lines([0]))
    with web(path) as api, api.open(TAIL) as tail:
        assert tail.until("live")[0] == []
        path.rename(top / "one/app.jsonl.1")
        [line] = write(path, json_lines([1]))
        assert tail.until(None)[1]["text"] == line


def test_an_interrupt_answers_what_runs(top):
    with web(endless_file(top / "endless")) as api, api.open(COUNT, headers=EVENTS) as response:
        api.process.send_signal(signal.SIGINT)
        assert response.end()["statuses"] == {"cancelled": 1}


def test_a_port_that_is_taken_is_an_error(top):
    with web(top) as api:
        done = run(f"--web={api.address.partition(':')[2]}", top)
        assert (done.returncode, done.stdout) == (2, b"") and api.address.encode() in done.stderr


@pytest.mark.parametrize(
    "args, cause",
    [
        (["--web", "missing"], "missing"),
        (["--web", "-"], "standard input"),
        (["--web=65536"], "--web"),
        (["--web", "--format", "csv"], "--format"),
        (["--web", "--filter", "n >"], "^"),
        (["--web", "--token-file", "token"], "--server"),
        (["--web", "--server", "unix:socket", "--token-file", "missing"], "missing"),
        (["--web", "--server", "unix:socket", "--threads", 1], "--threads"),
    ],
)
def test_a_mistake_is_told_before_anything_is_served(tmp_path, args, cause):
    done = run(*args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"hayrake: ") and cause in done.stderr.decode()


def test_it_needs_the_daemon_beside_it(tmp_path):
    done = subprocess.run([shutil.copy(HAYRAKE, tmp_path), "--web"], capture_output=True, cwd=tmp_path)
    assert done.returncode == 2 and b"needs hayraked" in done.stderr


# ---- With --server ----


@pytest.fixture(scope="module")
def daemons():
    """Two with TLS and one token, and with different events."""
    with public_directory() as top, contextlib.ExitStack() as stack:
        ca, daemons = Authority(top), []
        identity = ca.issue("server")
        for place in range(2):
            root = top / f"root{place}"
            root.mkdir()
            write(root / "app.jsonl", json_lines(range(place, 3000, 2 + place)))
            endless_file(root / "endless")
            daemon = Daemon(root, *identity.options, "--threads", 1, listen=("tls", "unix"), token="sesame")
            daemon.root, daemon.tls = root, ca.client_context()
            daemon.credentials = ("--tls-ca", ca.certificate, "--token-file", daemon.token_path)
            daemons.append(stack.enter_context(daemon))
        yield daemons


def servers(daemons):
    return (*daemons[0].credentials, *(f"--server={daemon.address}" for daemon in daemons))


@pytest.fixture(scope="module", params=[1, 2], ids=["one", "two"])
def relay(request, daemons):
    asked = daemons[: request.param]
    with web(*servers(asked), "app.jsonl") as api:
        api.daemons = asked
        yield api


@pytest.mark.parametrize(
    "line",
    [
        "-l -e error app.jsonl missing",
        "--by level --every 10m --sum n --distinct n --percentile 99:n app.jsonl",
        "--by _server app.jsonl",
        "--columns n,_server --first 4 --context 1 app.jsonl",
        "--facets --last 5 app.jsonl",
        "--explain n<300 app.jsonl",
        "--by level --measure m=max(n)/count() --sort m --top 1 --fail-if count()>1 app.jsonl",
        "--where n<20 --show all app.jsonl",
        "--fields app.jsonl",
        "--list-files .",
    ],
)
def test_an_answer_is_that_of_the_command(relay, line):
    expected = count(*servers(relay.daemons), *line.split())
    assert relay.json(url(COUNT, line)) == expected
    with relay.open(url(COUNT, line), headers=EVENTS) as response:
        assert response.end() == expected


@pytest.mark.parametrize("form", ["csv", "text", "jsonl", "prometheus"])
@pytest.mark.parametrize("line", ["--by level,_server --measure m=max(n)", "--by n --top 3"])
def test_so_is_each_format(relay, form, line):
    query = ("--format", form, *line.split())
    with relay.open(COUNT, body_of(*query)) as response:
        expected = run(*servers(relay.daemons), *query, "app.jsonl").stdout
        assert (response.status, response.read()) == (200, expected)


def test_a_wrong_query_is_not_blamed_on_the_daemons(relay):
    assert "^" in relay.json(url(COUNT, "--filter nonsense(n)"), status=400)["mark"]
    assert "(" in relay.error(400, url(COUNT, "-e ("))


def test_progress_comes_from_the_daemons_and_a_half_close_reaches_them(relay):
    with relay.open(url(COUNT, "--bytes endless"), headers=EVENTS) as response:
        while (counted := response.event()[1]["bytes"]) == 0:
            continue
        response.client.end_input()
        result = response.end()
        assert result["statuses"] == {"cancelled": len(relay.daemons)} and result["total"]["bytes"] >= counted


@pytest.mark.parametrize("path", [COUNT, TAIL])
def test_a_client_that_leaves_ends_the_work_of_the_daemons(relay, path):
    with relay.connect() as client:
        client.reset_at_close()
        client.send(url(path, "endless" if path == COUNT else "app.jsonl"))
        for daemon in relay.daemons:
            wait_until(lambda: daemon.info()["queue_depth"] == 1)
    for daemon in relay.daemons:
        wait_until(lambda: daemon.info()["queue_depth"] == 0)


def test_a_tail_joins_the_events_of_the_daemons(relay):
    name, step = f"tailed{len(relay.daemons)}", len(relay.daemons)
    for place, daemon in enumerate(relay.daemons):
        write(daemon.root / name, json_lines(range(place, 10, step)))
    with relay.open(url(TAIL, f"--last 3 {name}")) as tail:
        expected = without_lines(count(*servers(relay.daemons), "--last", 3, name)["examples"])
        assert tail.until("live")[0] == [(None, example) for example in expected]
        for daemon in relay.daemons:
            # They are more than the buffers on the way hold, so the daemon is made to wait.
            for line in write(daemon.root / name, json_lines(range(10, 1500), padding=2000)):
                event = tail.event()[1]
                assert (event["text"], event.get("server", daemon.address)) == (line, daemon.address)
        tail.client.end_input()
        assert tail.end()["complete"]


def test_a_daemon_that_is_down(daemons, tmp_path):
    down = ("--server", f"unix:{tmp_path}/down")
    with web(*down) as api:
        assert api.error(502, url(COUNT, "app.jsonl")) in run(*down, "app.jsonl").stderr.decode()
        with api.open(TAIL) as tail:
            assert tail.end("error")["status"] == 502
    with web(*servers(daemons[:1]), *down, "app.jsonl") as api:
        result = api.count()
        assert result == count(*servers(daemons[:1]), *down, "app.jsonl") and not result["complete"]
        assert "down" in api.error(422, url(COUNT, "--format text"))
        with api.open(TAIL) as tail:
            [(name, data)], _ = tail.until("live")
            assert name == "warning" and "down" in data["warning"]


def test_a_refusal_of_the_daemon_keeps_its_meaning(root):
    with Daemon(root, "--max-requests", 1, "--threads", 1, token="sesame") as daemon:
        with web("--server", daemon.address) as api:
            assert "token" in api.error(502, url(COUNT, "a.log"))
        with web("--server", daemon.address, "--token-file", daemon.token_path) as api:
            with api.open(url(COUNT, "endless"), headers=EVENTS):
                wait_for_open(daemon, root / "endless")
                assert "--max-requests" in api.error(503, url(COUNT, "a.log"))
            wait_for_close(daemon, root / "endless")


def test_a_daemon_that_hangs_does_not_keep_a_cancelled_request(root):
    with Daemon(root, "--threads", 1) as daemon, web("--server", daemon.address) as api:
        with api.connect() as client:
            client.send(url(COUNT, "endless"))
            wait_for_open(daemon, root / "endless")
            daemon.process.send_signal(signal.SIGSTOP)
            try:
                client.end_input()
                assert "did not answer" in client.read().error(502)
            finally:
                daemon.process.send_signal(signal.SIGCONT)
        assert api.count("a.log")["total"] == {"lines": 2}
