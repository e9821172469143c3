"""The few figures that a user chooses by, which open docs/performance.md. Every group of cases has one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench import tables
from bench.figures import Figure, fastest


class Headline(NamedTuple):
    """`position` picks one of the case's figures. Without `against`, its fastest peer is named."""

    work: str
    case: str
    position: int = 0
    against: str = ""


HEADLINES = [
    Headline("An access log, by status", "by_status"),
    Headline("An access log, its top 10 clients", "top_clients"),
    Headline("An access log, per minute", "access_per_minute"),
    Headline("Error rate and p99 for each endpoint, without bots", "endpoint_report"),
    Headline("JSON lines, by level", "json_by_level"),
    Headline("JSON lines, the commonest values of all ten fields", "facets"),
    Headline("32 gzip files, by status", "gzip_by_status"),
    Headline("A load balancer's log, by status", "alb_by_status"),
    Headline("CloudTrail, by `eventName`", "cloudtrail_by_name"),
    Headline("Lines of a 2 GiB log", "lines"),
    Headline("Lines of one gzip file", "one_gzip"),
    Headline("One literal in a 2 GiB log", "rare_literal"),
    Headline("Ten literals, each counted", "ten_literals"),
    Headline("One literal in 32 gzip files", "literal_in_gzip"),
    Headline("Lines of a 4 KiB file", "start_up"),
    Headline("15 minutes of a day, with `--sorted`", "sorted_window", against="reading the whole log"),
    Headline("The last 100 events of a day, with `--sorted`", "latest", 1, "reading the whole log"),
    Headline("15 minutes of a day in gzip, with `--state`", "window", against="reading the whole file"),
    Headline("Asking again about a log that has grown", "thousand_more_lines", against="the first count"),
    Headline("5,000 small gzip objects in a bucket, by status", "many_objects"),
    Headline("Memory for a 2 GiB log, by status", "few_groups", position=1),
    Headline("Small requests to a daemon", "request_rate"),
    Headline("The same over TLS", "tls_rate", against="plain TCP"),
    Headline("Going back to a view in the page", "going_back", against="its first scan"),
    Headline("CPU time to keep a counter of a growing log", "growing_log"),
    Headline("The client's CPU time for each of 100 daemons", "hundred_daemons", position=1),
]


def as_row(headline: Headline, figure: Figure) -> list[str]:
    peer = fastest(figure.others)
    time = tables.duration(figure.own) if figure.own and figure.unit == "x" else ""
    against = headline.against or (peer.name if peer else "")
    return [headline.work, f"**{tables.result(figure)}**", against, time]


def as_markdown(cases: Mapping[str, Sequence[Figure]], published: str) -> str:
    """A headline whose case is not among `cases` keeps its row of the published table."""
    by_work = {row[0]: row for row in tables.rows_of(published)}
    for headline in HEADLINES:
        if headline.case in cases:
            by_work[headline.work] = as_row(headline, cases[headline.case][headline.position])
    rows = [by_work[headline.work] for headline in HEADLINES if headline.work in by_work]
    return tables.markdown_table(["Work", "Result", "Against", "Hayrake's time"], rows)
