"""The page's views beside --facets alone, going back to one, and the rate of requests over HTTP."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from bench import event_inputs, inputs
from bench.commands import DAEMON, Answer, Command, Failed
from bench.daemon import REQUESTS, check_all_counted, redis_benchmark
from bench.figures import Figure, growth, speedup
from bench.peers import require
from bench.runner import Runner, run
from daemon import Daemon, wait_until


EVENTS = 100
FACETS = "--facets", "--top=12"
LOGS = [("JSON lines", "regional", "_level"), ("an access log", "access", "status")]


def serve() -> Daemon:
    return Daemon(Path.cwd(), "--http", "127.0.0.1:0", listen=("unix", "tcp"), program=DAEMON)


def api_of(daemon: Daemon) -> str:
    return daemon.wait_for_log(r"page on (\S+)")[1] + "api/v1/count"


def answer(output: str) -> Answer:
    """A histogram must add up to the total, and a view must have its events."""
    result = json.loads(output.rpartition("\n")[0])
    total = result["total"]["events"]
    is_view = "groups" in result
    if is_view:
        drawn = sum(
            group["counts"]["events"] for group in result["groups"] + result.get("other_by_period", [])
        )
        if drawn != total or len(result["examples"]) != EVENTS:
            raise Failed(f"the view has {drawn} of {total} events, and lists {len(result['examples'])}")
    return [result["complete"], total, result["facets"]]


def curl(daemon: Daemon, name: str, *words: object) -> Command:
    body = json.dumps({"words": [str(word) for word in words]})
    request = ["curl", "-sSf", "--noproxy", "*", "-w", "%{time_total}", "-d", body, api_of(daemon)]
    return Command(name, request, answer, seconds=lambda output: float(output.split()[-1]))


def view_of(path: Path, key: str) -> list[object]:
    return [*FACETS, "--every=auto", f"--by={key}", f"--last={EVENTS}", "--with-levels", path]


def one_view(runner: Runner) -> Iterator[Figure]:
    require("curl")
    for name, form, key in LOGS:
        path = event_inputs.events(form)
        with serve() as daemon:
            view, facets = runner.race(
                curl(daemon, "a view", "--no-cache", *view_of(path, key)),
                curl(daemon, "facets", "--no-cache", *FACETS, path),
            )
            scans = int(daemon.info()["counted_bytes"]) / path.stat().st_size
        if round(scans, 1) != len(view.seconds) + len(facets.seconds):
            raise Failed(f"{len(view.seconds)} views and as many lists of facets took {scans} scans")
        work = f"The page's view of {name}: histogram, facets and {EVENTS} events"
        yield growth(work, view, facets, "`--facets`", at_most=1.25)


def going_back(runner: Runner) -> Iterator[Figure]:
    require("curl")
    logs = [(name, event_inputs.events(form), key) for name, form, key in LOGS]
    for name, path, key in [*logs, ("32 gzip files", event_inputs.gzip_files("access"), "status")]:
        with serve() as daemon:
            back = curl(daemon, "going back", *view_of(path, key))
            # A file that was made a moment ago is not remembered yet.
            wait_until(lambda: bool(run(back) and daemon.info()["cache_hits"]))
            timings = runner.race(back, curl(daemon, "its first scan", "--no-cache", *view_of(path, key)))
        yield speedup(f"Going back to the view of {name}", *timings, at_least=20)


def http_rate(runner: Runner) -> Iterator[Figure]:
    def seconds_for_requests(output: str) -> float:
        rate = re.search(r"Requests/sec: *([\d.]+)", output)
        if not rate or "Non-2xx" in output or "Socket errors" in output:
            raise Failed(output)
        return REQUESTS / float(rate[1])

    require("wrk", "redis-benchmark")
    path = inputs.log("4k")
    with serve() as daemon:
        words = ["wrk", "-t1", "-c50", "-d1s", f"{api_of(daemon)}?q=--no-cache+{path}"]
        http, resp = runner.race(
            Command("HTTP", words, seconds=seconds_for_requests),
            redis_benchmark(daemon, "COUNT", "--no-cache", path),
        )
        check_all_counted(daemon, path, REQUESTS * len(resp.seconds))
    share = 100 * resp.median / http.median
    yield Figure(
        "Requests for a 4 KiB file over HTTP",
        share,
        "% of the rate",
        50,
        own=http,
        others=[resp],
        against="RESP",
    )


CASES = [one_view, going_back, http_rate]
