"""A daemon with standing queries, and what its /metrics say."""

from __future__ import annotations

import gzip
import os
import re
import time
import urllib.request
from decimal import Decimal
from pathlib import Path

from daemon import Daemon, wait_until
from programs import HAYRAKED

SAMPLE = re.compile(r"^hayrake_query_(\w+)\{(.*)\} (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def seeds(usual_count: int) -> range:
    """HAYRAKE_SEED chooses another first one, and HAYRAKE_SEEDS another count."""
    first = int(os.environ.get("HAYRAKE_SEED", 1))
    return range(first, first + int(os.environ.get("HAYRAKE_SEEDS", usual_count)))


def age(*paths):
    """A file that is still young is given a second to settle."""
    for path in paths:
        os.utime(path, (time.time() - 60,) * 2)


def compress(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


class Scrape:
    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            (name, dict(LABEL.findall(labels)), Decimal(value))
            for name, labels, value in SAMPLE.findall(text)
        ]

    def sum(self, name: str = "total", **labels: str) -> Decimal:
        """Of hayrake_query_NAME, over the series that have these labels."""
        chosen = (v for n, own, v in self.samples if n == name and labels.items() <= own.items())
        return sum(chosen, Decimal(0))

    def by(self, label: str, **labels: str) -> dict[str | None, Decimal]:
        counters = [(own, v) for n, own, v in self.samples if n == "total" and labels.items() <= own.items()]
        found = {own.get(label): value for own, value in counters}
        assert len(found) == len(counters), counters
        return found

    def counters(self) -> dict[str, Decimal]:
        return {
            repr(sorted(labels.items())): value for name, labels, value in self.samples if name == "total"
        }


class Standing(Daemon):
    """Every scrape checks that no counter has fallen since the one before, which may be `after`'s last."""

    def __init__(
        self,
        root: Path,
        queries: str | bytes,
        *options: object,
        after: Standing | None = None,
        program: str = HAYRAKED,
    ):
        super().__init__(root, "--metrics", "127.0.0.1:0", *options, program=program)
        path = self.directory / "queries"
        path.write_bytes(queries.encode() if isinstance(queries, str) else queries)
        self.command += ["--queries", path]
        self.latest: Scrape = after.latest if after else Scrape("")

    def __enter__(self) -> Standing:
        super().__enter__()
        self.url = f"http://{self.metrics_address}/metrics"
        return self

    def scrape(self) -> Scrape:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url) as response:
            scrape = Scrape(response.read().decode())
        now = scrape.counters()
        fallen = {
            key: (was, now.get(key)) for key, was in self.latest.counters().items() if now.get(key, -1) < was
        }
        assert not fallen, fallen
        self.latest = scrape
        return scrape

    def read_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/io").read_text().split()[1])

    def cpu_seconds(self) -> float:
        """Of the threads that still run."""
        tasks = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9

    def wait_for(self, value: object, name: str = "total", **labels: str) -> Scrape:
        try:
            wait_until(lambda: self.scrape().sum(name, **labels) == value, f"{name} {labels} to be {value}")
        except AssertionError:
            print(*re.findall(r"^hayrake_query.*", self.latest.text, re.MULTILINE)[:60], sep="\n")
            raise
        return self.latest

    def caught_up(self, may_be_pending: bool = False) -> Scrape:
        """Once every query shows a pass that began after this call, and has nothing pending."""

        def is_current() -> bool:
            elapsed = time.monotonic() - start
            samples = self.scrape().samples
            lags = [value for name, _, value in samples if name == "lag_seconds"]
            return max(lags) + Decimal("0.001") < elapsed and (
                may_be_pending or self.latest.sum("pending_bytes") == 0
            )

        start = time.monotonic()
        wait_until(is_current, "the standing queries to catch up")
        return self.latest
