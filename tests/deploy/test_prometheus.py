"""The example standing queries and alerts, with the real logrotate, a live writer and Debian's Prometheus."""

import contextlib
import json
import threading
import time
import urllib.parse
from collections import Counter

import pytest

from machine import BUILD, DEPLOY, run, unpack, wait_until

HAYRAKED = BUILD / "hayraked"
METRICS, PROMETHEUS = "127.0.0.1:9127", "127.0.0.1:9090"
REQUESTS = 'hayrake_query_total{query="requests"}'
ROTATIONS = 6


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prometheus")
    unpack(directory, "prometheus")
    return directory / "usr/bin/prometheus"


class Writer(threading.Thread):
    """Like a web server, it keeps its log open until it is told to open it again. It writes lines in
    halves."""

    def __init__(self, log, reopen):
        super().__init__()
        self.log, self.reopen = log, reopen
        self.written, self.is_failing, self.done = Counter(), False, threading.Event()

    def run(self):
        file = open(self.log, "ab", buffering=0)
        while not self.done.is_set():
            if self.reopen.exists():
                file.close()
                file = open(self.log, "ab", buffering=0)
                self.reopen.unlink()
            number = self.written.total()
            status = "502" if self.is_failing and number % 2 else "200"
            stamp = time.strftime("%d/%b/%Y:%H:%M:%S %z")
            line = f'10.0.0.1 - - [{stamp}] "GET /{number} HTTP/1.1" {status} 5 "-" "test"\n'.encode()
            cut = line.index(b'" ') + 4  # within the status
            file.write(line[:cut])
            self.done.wait(0.001)
            file.write(line[cut:])
            self.written[status] += 1
        file.close()

    def wait_for_more(self):
        goal = self.written.total() + 500
        wait_until(lambda: self.written.total() > goal, "more lines")

    def stop(self):
        self.done.set()
        self.join()


class Site:
    def __init__(self, network, directory, stack):
        self.network, self.directory, self.stack = network, directory, stack
        self.log = directory / "log/nginx/access.log"
        self.log.parent.mkdir(parents=True)
        self.writer = Writer(self.log, directory / "reopen")

    def start_daemon(self):
        words = ["--root", self.directory / "log", "--listen", "127.0.0.1:7127", "--metrics", METRICS]
        words += ["--queries", DEPLOY / "prometheus/queries", "--state", self.directory / "state"]
        log = self.directory / "hayraked.log"
        self.daemon = self.stack.enter_context(self.network.server(HAYRAKED, *words, log=log))
        wait_until(lambda: "is ready" in log.read_text(), "hayraked")

    def start_prometheus(self, program):
        settings = {
            "global": {"scrape_interval": "250ms", "evaluation_interval": "500ms"},
            "rule_files": [str(DEPLOY / "prometheus/alerts.yaml")],
            "scrape_configs": [{"job_name": "hayrake", "static_configs": [{"targets": [METRICS]}]}],
        }
        (self.directory / "prometheus.yml").write_text(json.dumps(settings))
        words = [f"--config.file={self.directory}/prometheus.yml", f"--web.listen-address={PROMETHEUS}"]
        words += [f"--storage.tsdb.path={self.directory}/data"]
        log = self.directory / "prometheus.log"
        self.stack.enter_context(self.network.server(program, *words, log=log))
        wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus")

    def rotate(self, *directives):
        # The script waits for the writer, which would otherwise add lines to a file that is already
        # compressed.
        script = f"touch {self.writer.reopen}; while [ -e {self.writer.reopen} ]; do sleep 0.01; done"
        lines = [f"{self.log} {{", "rotate 3", *directives, "postrotate", script, "endscript", "}"]
        (self.directory / "logrotate.conf").write_text("\n".join(lines) + "\n")
        run("logrotate", "--force", "--state", self.directory / "status", self.directory / "logrotate.conf")

    def ask(self, expression, label):
        reply = self.network.get(f"http://{PROMETHEUS}/api/v1/query?query={urllib.parse.quote(expression)}")
        return {
            each["metric"].get(label): float(each["value"][1]) for each in json.loads(reply)["data"]["result"]
        }

    def alerts(self):
        return set(self.ask('ALERTS{alertstate="firing"}', "alertname"))


@pytest.fixture
def site(network, prometheus, tmp_path):
    with contextlib.ExitStack() as stack:
        site = Site(network, tmp_path, stack)
        site.writer.start()
        stack.callback(site.writer.stop)
        site.writer.wait_for_more()
        site.start_daemon()
        site.start_prometheus(prometheus)
        wait_until(lambda: site.ask(f"rate({REQUESTS}[1m]) > 0", "status"), "two scrapes")
        yield site


def test_the_counter_ends_at_the_lines_written_and_the_alert_fires(site):
    assert site.alerts() == set()
    site.writer.is_failing = True
    for rotation in range(ROTATIONS):
        site.writer.wait_for_more()
        if rotation == 3:
            site.daemon.kill()
            site.daemon.wait()
        site.rotate("create", "compress", *(["delaycompress"] if rotation < 2 else []))
        if rotation == 3:
            site.writer.wait_for_more()
            site.start_daemon()
    site.writer.stop()

    assert len(list(site.log.parent.glob("*.gz"))) == 3, "the oldest logs were deleted"
    wait_until(lambda: site.ask(REQUESTS, "status") == site.writer.written, "the lines written")
    sent = {"sum:bytes": 5 * site.writer.written.total()}
    wait_until(lambda: site.ask('hayrake_query_total{query="sent"}', "measure") == sent, "the bytes sent")
    wait_until(lambda: "ManyServerErrors" in site.alerts(), "the alert")
    assert site.ask(f"resets({REQUESTS}[10m])", "status") == {"200": 0, "502": 0}
    assert site.ask(f"max_over_time({REQUESTS}[10m])", "status") == site.writer.written
    assert site.ask("sum(hayrake_query_possible_losses_total)", "") == {None: 0}


def test_the_first_errors_raise_the_alert_though_they_come_within_one_scrape(site):
    site.writer.stop()
    errors = site.writer.written.total()
    with open(site.log, "ab", buffering=0) as file:
        file.write(b'10.0.0.1 - - [01/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 502 5 "-" "test"\n' * errors)
    wait_until(lambda: "ManyServerErrors" in site.alerts(), "the alert")
    assert site.ask(f"min_over_time({REQUESTS}[10m])", "status")["502"] == errors


def test_copytruncate_counts_all_that_survives_and_raises_the_alert_of_loss(site):
    for _ in range(2):
        site.writer.wait_for_more()
        site.rotate("copytruncate", "nocompress")
    site.writer.wait_for_more()
    site.writer.stop()

    # A line that fell between a copy and its truncation is in no file, though the daemon may have seen it.
    kept = sum(path.read_bytes().count(b"\n") for path in site.log.parent.iterdir())
    wait_until(lambda: sum(site.ask(REQUESTS, "status").values()) >= kept, "the lines that were kept")
    wait_until(lambda: "LogLinesMayBeLost" in site.alerts(), "the alert")
    assert sum(site.ask(REQUESTS, "status").values()) <= site.writer.written.total()
    assert not any(site.ask(f"resets({REQUESTS}[10m])", "status").values())
