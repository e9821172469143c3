"""With default options in a small cgroup, every query is answered rightly or refused by an option's name."""

import os
import random
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cgroups import memory_cgroup
from daemon import CutReply, Daemon, Error, as_map, public_directory, wait_until
from heavy_queries import USERS, Sizes, event, queries, write_files
from programs import HAYRAKE, MIB
from standing import Standing

LIMITS_MIB = 128, 256
RUNS = int(os.environ.get("MEMORY_RUNS", "20"))
FIRST_SEED = int(os.environ.get("MEMORY_SEED", "0"))
MOST_CLIENTS = 32
REQUESTS_EACH = 3
MOST_LIVE_BATCHES = 300
PATIENCE_SECONDS = 600
SIZES = Sizes()
QUERIES = queries(SIZES)
FIT_ALONE = "all of some groups", "top keys over time", "a long trace", "a regex on a long line", "patterns"


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        write_files(root, SIZES)
        yield root


@pytest.fixture(params=LIMITS_MIB)
def cgroup(request):
    with memory_cgroup(request.param * MIB) as cgroup:
        yield cgroup
        assert cgroup.kills == 0


def command(query, *words, wrapper=(), cwd=None):
    words = [*wrapper, HAYRAKE, *words, "--format", "json", *query.words]
    done = subprocess.run(words, capture_output=True, cwd=cwd, timeout=PATIENCE_SECONDS)
    assert done.returncode in (0, 1, 2), done.stderr
    if done.returncode < 2:
        return query.judge(done.stdout)
    if b"closed the connection" in done.stderr or b"lost the connection" in done.stderr:
        return "cut"
    assert b"--max-" in done.stderr, done.stderr
    return "refused"


def judge_reply(query, reply):
    if not isinstance(reply, Error):
        return query.judge(reply)
    assert "--max-" in reply.message, reply
    return "refused"


def by_count(client, query):
    return judge_reply(query, client.call("COUNT", "--format", "json", *query.words))


def by_job(client, query):
    job = client.call("JOB", "START", "--format", "json", *query.words)
    if isinstance(job, Error):
        return judge_reply(query, job)
    while client.job_state(job) in ("queued", "running"):
        client.call("COUNT", "many/0.json")
    return judge_reply(query, client.call("JOB", "RESULT", job))


def ask(daemon, query, way):
    if way is command:
        return command(query, "--server", daemon.address)
    with daemon.connect() as client:
        client.socket.settimeout(PATIENCE_SECONDS)
        try:
            return way(client, query)
        except (CutReply, EOFError, ConnectionError):
            return "cut"


def load(daemon, clients):
    """Each client is a list of queries, each with the way to ask it."""
    with ThreadPoolExecutor(len(clients)) as pool:
        outcomes = Counter(sum(pool.map(lambda asks: [ask(daemon, *each) for each in asks], clients), []))
    peak = daemon.resident_bytes("VmHWM")
    print(f"{len(clients)} clients: {dict(outcomes)}; {peak // MIB} MiB at most")
    assert peak < daemon.info()["max_memory_bytes"]
    # A client that shares this interpreter may stall for a second, and then loses its memory.
    assert outcomes["cut"] <= daemon.log.count(" closed=")
    wait_until(lambda: daemon.info()["queue_depth"] == 0, "the requests to end")
    with daemon.connect() as client:
        for job in as_map(client.call("JOB", "LIST")):
            client.call("JOB", "FORGET", job)
    assert ask(daemon, QUERIES["groups from many files"], by_count) == "right"
    return outcomes


def test_the_command(root, cgroup):
    outcomes = {name: command(query, wrapper=cgroup.wrapper, cwd=root) for name, query in QUERIES.items()}
    print(outcomes)
    assert set(outcomes.values()) == {"right", "limit"}
    assert {outcomes[name] for name in FIT_ALONE} == {"right"}


def test_a_merge_and_a_client(root, cgroup, tmp_path):
    outcomes = Counter()
    with Daemon(root) as daemon:
        for name, query in QUERIES.items():
            outcomes[command(query, "--server", daemon.address, wrapper=cgroup.wrapper)] += 1
            if "--shard" in query.words:
                continue
            with open(tmp_path / "stored", "w") as stored:
                words = [word for word in query.words if word != "--mergeable"]
                subprocess.run([HAYRAKE, "--mergeable", *words], stdout=stored, cwd=root, check=True)
            merge = replace(query, words=["--merge", tmp_path / "stored"])
            outcomes[outcome := command(merge, wrapper=cgroup.wrapper)] += 1
            assert outcome == "right" or name not in FIT_ALONE
    print(dict(outcomes))
    assert outcomes["refused"] and not outcomes["cut"]


def test_six_clients_ask_for_all_groups(root, cgroup):
    with Daemon(root, wrapper=cgroup.wrapper) as daemon:
        query = QUERIES["all of some groups"]
        load(daemon, [[(query, way)] for way in (command, by_count) * 3])
        assert ask(daemon, query, by_count) == "right"


def write_until(path, is_over):
    """Returns how many events it has added."""
    for batch in range(MOST_LIVE_BATCHES):
        with open(path, "a") as file:
            file.write("".join(map(event, range(USERS))))
        if is_over.wait(0.2):
            break
    return (batch + 1) * USERS


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + RUNS))
def test_a_random_mix(root, cgroup, seed, tmp_path):
    chance = random.Random(seed)
    options = chance.choice([(), ("--state", tmp_path / "state")]) + chance.choice([(), ("--threads", 7)])
    menu = chance.sample(list(QUERIES.values()), chance.choice([1, 3, len(QUERIES)]))
    client_count = [1, MOST_CLIENTS][seed] if seed < 2 else chance.randint(1, MOST_CLIENTS)
    clients = [
        [(chance.choice(menu), chance.choice([command, by_count, by_job])) for _ in range(REQUESTS_EACH)]
        for _ in range(client_count)
    ]
    live, is_over = root / "live.json", threading.Event()
    live.write_text(event(0))
    daemon = Standing(root, "live: --by u live.json", *options)
    daemon.command[:0] = cgroup.wrapper
    with daemon, ThreadPoolExecutor(1) as writer:
        written = writer.submit(write_until, live, is_over)
        try:
            load(daemon, clients)
        finally:
            is_over.set()
        wait_until(lambda: daemon.scrape().sum() == 1 + written.result(), "the standing query to catch up")
        assert daemon.latest.sum("possible_losses_total") == 0
