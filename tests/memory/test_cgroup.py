"""With default options in 256 MiB, heavy loads get the right count or a refusal, and nothing is killed."""

import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from cgroups import memory_cgroup
from daemon import CutReply, Daemon, Error, as_result, public_directory
from programs import MIB, count

LIMIT_BYTES = 256 * MIB
LINE_BYTES = 60_000_000
WINDOW_LINES = 100_000_000
# This test's threads share one interpreter, so one of them may not read for a second. The daemon then closes
# its connection if memory is short, and says so in its log.
STALLED = "closed for not reading"


def literals(seed, number):
    chance = random.Random(seed)
    return [f"-e{chance.getrandbits(96):024x}" for _ in range(number - 1)] + ["-eneedle"]


def bulky_regexes():
    return [f"-e{number}(?:[a-f]x|y[0-9]){{100}}" for number in range(30_000)]


# Each load is a list of requests, each with the sum of its totals.
LOADS = {
    "24 regexes on a long line": [(["-e", rf"^a.*\d{{1,{n}}}z$", "line"], 1) for n in range(1, 25)],
    "a long zstd window": [(["window.zst"], WINDOW_LINES)],
    "100,000 literals": [(["-F", "--total", *literals(0, 100_000), "small"], 1)],
    "4 sets of 40,000 literals": [
        (["-F", "--total", *literals(seed, 40_000), "small"], 1) for seed in range(1, 5)
    ],
    "30,000 bulky regexes": [([*bulky_regexes(), "small"], 0)],
    "large results": [(["--format", "csv", "--histogram", *["small"] * 100_000], None)] * 4,
    "large requests": [(["x" * 50 * MIB], None)] * 6,
}
LOADS["all at once"] = [request for load in LOADS.values() for request in load]
LOADS_THAT_FIT = ("24 regexes on a long line", "100,000 literals", "4 sets of 40,000 literals")


@pytest.fixture(scope="module")
def root():
    with public_directory() as root:
        (root / "small").write_text("hay\nneedle\n")
        (root / "line").write_bytes(b"a" * LINE_BYTES + b"7z\n")
        lines = f"yes hays | head -n {WINDOW_LINES} | zstd -q -1 --long=29 -o window.zst"
        subprocess.run(lines, shell=True, cwd=root, check=True)
        yield root


@pytest.fixture
def cgroup():
    with memory_cgroup(LIMIT_BYTES) as cgroup:
        yield cgroup
        assert cgroup.kills == 0


def outcome_of(daemon, words, expected):
    """Checks one request, and names how it ended."""
    with daemon.connect() as client:
        client.socket.settimeout(300)
        try:
            client.send("COUNT", *words)
        except ConnectionError:
            pass  # It was refused half-way, and the reason is there to be read.
        try:
            reply = client.read()
        except (CutReply, EOFError):
            return STALLED
    if isinstance(reply, Error):
        assert "memory" in reply.message or "--max-" in reply.message or "too large" in reply.message, reply
        return reply.code
    if expected is None:
        return "answered"
    result = as_result(reply)
    if result["complete"]:
        assert sum(result["total"].values()) == expected
        return "counted"
    assert result["statuses"] == {"limit": 1}, result["statuses"]
    assert all("--max-" in row["detail"] for row in result["files"])
    return "limit"


def test_the_cgroup_does_kill():
    with memory_cgroup(LIMIT_BYTES) as cgroup:
        subprocess.run([*cgroup.wrapper, sys.executable, "-c", f"b'x' * {2 * LIMIT_BYTES}"])
        assert cgroup.kills == 1


@pytest.mark.parametrize("name", LOADS)
def test_the_daemon_survives_and_answers_a_small_count(root, cgroup, name):
    load = LOADS[name]
    with Daemon(root, wrapper=cgroup.wrapper) as daemon, ThreadPoolExecutor(len(load)) as pool:
        assert daemon.info()["max_memory_bytes"] == LIMIT_BYTES
        requests = [pool.submit(outcome_of, daemon, *request) for request in load]
        small_counts, is_over = 0, False
        while not is_over:
            is_over = not wait(requests, timeout=0.05).not_done
            assert daemon.count("--no-cache", "-e", "ne+dle", "small")["total"] == {"match:ne+dle": 1}
            small_counts += 1
        outcomes = Counter(request.result() for request in requests)
        peak = daemon.resident_bytes("VmHWM") // MIB
        print(f"{dict(outcomes)}; {small_counts} small counts; {peak} MiB at most")
        assert outcomes[STALLED] == daemon.log.count("does not read its replies, and its memory is needed")
        assert outcomes["counted"] or name not in LOADS_THAT_FIT


def test_hayrake_names_the_limit_of_a_window_that_does_not_fit(root, cgroup):
    [row] = count(root / "window.zst", wrapper=cgroup.wrapper)["files"]
    assert row["status"] == "limit" and "--max-memory" in row["detail"]
