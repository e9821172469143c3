"""The report of --format html. What it draws is measured against its axes. tests/browser has its layout."""

import html
import json
import random
import re
from collections import Counter
from html.parser import HTMLParser

import pytest

from daemon import Daemon, public_directory
from programs import count, run

START = 1772409600  # 2026-03-02
HOUR = 3600
FACTORS = {"": 1, "k": 1e3, "M": 1e6, "B": 1, "KiB": 2**10, "MiB": 2**20, "ms": 1, "s": 1000}
RED = "#d93a3a"
WEEKLY = "--every 1h --by status --events --sum bytes --percentile 99:took_ms".split()


def write_log(path, events):
    """An event is its seconds after the start, and its fields."""
    path.write_text("".join(json.dumps({"ts": START + at, **fields}) + "\n" for at, fields in events))
    return path


def requests(statuses, hours=168):
    chance = random.Random(1)
    weights = [len(statuses) + 1 - place for place in range(len(statuses))]
    return [
        (at, {"status": status, "bytes": chance.randrange(90000), "took_ms": chance.randrange(1, 3000)})
        for at in range(0, hours * HOUR, 60)
        for status in chance.choices(statuses, weights)
    ]


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup)).strip()


class Chart:
    """`series` has the value that is drawn for each key in each column, and `slack` is its rounding."""

    def __init__(self, markup):
        self.title = text_of(re.search("<h2>(.*)</h2>", markup)[1])
        self.notes = "".join(re.findall("<figcaption>(.*)</figcaption>", markup))
        legend = re.findall(r'background:(.*?)"></i><b>(.*)</b> <span>(.*)</span>', markup)
        self.colours = {text_of(key): colour for colour, key, _ in legend}
        self.legend = {text_of(key): text_of(figure) for _, key, figure in legend}
        assert len(set(self.colours.values())) == len(legend)
        keys = {colour: key for key, colour in self.colours.items()}
        scale = re.findall(r'class="scale" x="-6" y="(.*?)" dy="4">(-?[\d.]+) ?(\w*)<', markup)
        (low_y, low), *_, (high_y, high) = [(float(y), float(n) * FACTORS[unit]) for y, n, unit in scale]
        per_pixel = (high - low) / (low_y - high_y)
        self.slack = per_pixel / 50
        self.series, self.ends, self.is_stacked = {}, Counter(), "fill:" in markup
        for colour, path in re.findall(r'style="(?:fill|stroke):(.*?)" d="(.*?)"', markup):
            values = self.series.setdefault(keys.get(colour), {})
            for x, y, top in re.findall(r"[ML]([\d.]+) ([\d.]+)(?:V([\d.]+))?", path):
                column, end = int(float(x)), low + (low_y - float(top or y)) * per_pixel
                values[column] = (float(y) - float(top)) * per_pixel if top else end
                self.ends[column] = max(self.ends[column], end)

    def shows(self, key, values):
        return self.series[key] == pytest.approx(dict(values), abs=self.slack)


class Report(HTMLParser):
    def __init__(self, *args):
        super().__init__()
        self.markup = run("--format", "html", *args).stdout.decode()
        self.tags, self.texts = [], []
        self.feed(self.markup)
        self.title = text_of(re.search("<h1>(.*)</h1>", self.markup)[1])
        self.charts = [Chart(found) for found in re.findall("<figure>.*?</figure>", self.markup, re.S)]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not [name for name, _ in attributes if name.startswith("on") or name in ("src", "href")]

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def after(self, text, length=1):
        return self.texts[self.texts.index(text) + 1 :][:length]


def by_column(result, measure, key=None):
    """Of a result that has a group in every period."""
    times = sorted({group["key"][0] for group in result["groups"]})
    return {
        times.index(group["key"][0]): group["counts"][measure]
        for group in result["groups"]
        if key is None or group["key"][1] == key
    }


def test_a_weekly_report_has_the_overall_chart_and_one_for_each_measure(tmp_path):
    statuses = ["200", "404", "500", "304", "503"]
    log = write_log(tmp_path / "a", requests(statuses))
    report, result = Report(*WEEKLY, log), count(*WEEKLY, log)
    whole = count("--every=1h", *WEEKLY[4:], log)
    assert report.title == "Events, total bytes and 99th percentile of took_ms per hour by status"
    assert report.after("Period") == ["from 2026-03-02 00:00 until 2026-03-09 00:00 (UTC)"]
    overall, events, sizes, times = report.charts
    assert overall.title == "Events per hour" and overall.shows(None, by_column(whole, "events"))
    assert [chart.is_stacked for chart in report.charts] == [True, True, True, False]
    for chart, measure in zip((events, sizes, times), result["measures"]):
        assert all(chart.shows(status, by_column(result, measure, status)) for status in statuses)
    assert sizes.ends == pytest.approx(by_column(whole, "sum:bytes"), abs=sizes.slack)
    assert times.shows("(all)", by_column(whole, "p99:took_ms"))
    assert list(events.legend) == sorted(statuses) and events.colours["500"] == RED
    total = result["total"]["sum:bytes"]
    assert report.after("Total bytes", 2) == [f"{total / 2**20:.0f} MiB", f"{total:,}"]
    assert {f"{group['counts']['sum:bytes']:,}" for group in result["groups"]} <= set(report.texts)


@pytest.mark.parametrize(
    "measure",
    ["--mean=bytes", "--min=bytes", "--max=bytes", "--distinct=bytes", "--measure=r = sum(bytes) / count()"],
)
def test_what_does_not_add_up_is_never_stacked(measure, tmp_path):
    log = write_log(tmp_path / "a", requests(["a", "b"], hours=5))
    whole = count("--every=1h", measure, log)
    overall, keyed = Report("--every=1h", "--by=status", measure, log).charts
    assert not overall.is_stacked and not keyed.is_stacked
    assert overall.shows(None, by_column(whole, whole["measures"][0]))


def test_overlapping_patterns_are_not_added_up(tmp_path):
    log = write_log(tmp_path / "a", [(0, {"m": "red green"}), (HOUR, {"m": "red"})])
    (chart,) = Report("--every=1h", "--by=_pattern", "-e", "red", "-e", "green", log).charts
    assert not chart.is_stacked and list(chart.series) == ["red", "green"]
    assert chart.shows("red", {0: 1, 1: 1}) and chart.shows("green", {0: 1})


def test_the_rest_is_drawn_only_where_it_is_exact(tmp_path):
    events = requests(list("abcdefghijkl"), hours=9)
    log, stored = write_log(tmp_path / "a", events), tmp_path / "stored.json"
    query = ["--every=1h", "--by=status", "--events", "--mean=took_ms", log]
    _, counts, means = Report(*query).charts
    rest = [(at // HOUR, fields["took_ms"]) for at, fields in events if fields["status"] not in counts.legend]
    sizes = Counter(hour for hour, _ in rest)
    assert len(counts.legend) == 8 and counts.shows("(other)", sizes)
    assert counts.legend["(other)"] == f"{len(rest)} ({len(rest) / len(events):.1%})"
    assert means.shows("(other)", {h: sum(ms for hour, ms in rest if hour == h) / sizes[h] for h in sizes})
    assert RED not in counts.colours.values()

    run("--format=json", "--output", stored, *query)
    _, counts, means = Report("--merge", stored).charts
    assert counts.shows("(other)", sizes)
    assert len(means.legend) == 7 and "Only the 7 largest keys" in means.notes

    run("--format=json", "--top=2", "--output", stored, *query)
    assert [len(chart.legend) for chart in Report("--merge", stored).charts] == [0, 3, 3]
    result = json.loads(stored.read_text())
    del result["other_by_period"]
    stored.write_text(json.dumps(result))
    assert [len(chart.legend) for chart in Report("--merge", stored).charts] == [2, 2]


def test_a_column_of_many_periods_has_their_sum_or_their_highest(tmp_path):
    events = requests(["a"], hours=100)[:-7]
    query = ["--every=1m", "--sum=bytes", "--max=took_ms", write_log(tmp_path / "a", events)]
    sizes, times = Report(*query).charts
    halves = [[fields for _, fields in events[start : start + 30]] for start in range(0, len(events), 30)]
    assert sizes.title == "Total bytes per 30 minutes" and "covers less time" in sizes.notes
    assert sizes.shows(None, enumerate(sum(fields["bytes"] for fields in half) for half in halves))
    assert times.title == "Highest took_ms in each minute" and "within its 30 minutes" in times.notes
    assert times.shows(None, enumerate(max(fields["took_ms"] for fields in half) for half in halves))


def test_negative_sums_hang_from_zero(tmp_path):
    log = write_log(tmp_path / "a", [(0, {"k": key, "v": v}) for key, v in dict(a=5, b=-3, c=2).items()])
    overall, keyed = Report("--every=1h", "--by=k", "--sum=v", log).charts
    assert overall.shows(None, {0: 4}) and keyed.shows("b", {0: -3})
    assert keyed.ends[0] == pytest.approx(7, abs=keyed.slack) and keyed.legend["a"] == "5"


def test_only_a_level_or_a_status_is_red(tmp_path):
    log = write_log(tmp_path / "a", [(0, {"level": "ERROR", "n": 500}), (0, {"level": "INFO", "n": 200})])
    assert Report("--every=1h", "--by=_level", log).charts[1].colours["error"] == RED
    assert RED not in Report("--every=1h", "--by=n", log).charts[1].colours.values()


@pytest.mark.parametrize(
    "field, number, shown",
    [
        ("took_ms", 350, "350 ms"),
        ("took_ms", 0.25, "250 µs"),
        ("request_time", 7200, "2 h"),
        ("durationMillis", -1500, "-1.5 s"),
        ("body_bytes_sent", 1300000000, "1.21 GiB"),
        ("size", 1300000000, "1,300,000,000"),
        ("duration", 0.12345, "0.123"),
        ("bytes_per_s", 2048, "2,048"),
        ("kiloBytes", 2048, "2,048"),
        ("p99_ms", 350, "350 ms"),
        ("latencyP99Ms", 350, "350 ms"),
        ("5xx_bytes", 2048, "2 KiB"),
        ("slower_than_500ms", 0.25, "0.25"),
        ("errors_in_30_s", 7200, "7,200"),
        ("over1000Bytes", 2048, "2,048"),
        ("drop10s", 7200, "7,200"),
        ("error_rate_s", 7200, "7,200"),
    ],
)
def test_a_figure_has_only_the_unit_that_its_name_states(field, number, shown, tmp_path):
    report = Report("--total", "--max", field, write_log(tmp_path / "a", [(0, {field: number})]))
    assert f"<dd>{shown}<" in report.markup and f"{number:,}" in " ".join(report.texts)


@pytest.mark.parametrize(
    "query, title",
    [
        ("", "Lines"),
        ("-v -e a --bytes", "Lines not matching “a” and bytes"),
        ("--percentile 50,1,12,99.9:n", "Median of n, 1st percentile of n and 2 more measures"),
        ("--percentile 12,99.9:n", "12th percentile of n and 99.9th percentile of n"),
        ("--every 2w --by _file,n --min _time", "Earliest time in each 2 weeks by file and n"),
        ("--explain n>1", "What sets events with n>1 apart"),
        ("--last 1", "The latest events"),
    ],
)
def test_the_default_title_is_the_query_in_words(query, title, tmp_path):
    assert Report(*query.split(), write_log(tmp_path / "a", [(0, {"n": 1})])).title == title


def test_a_title_goes_with_a_daemon_and_a_merge():
    title = "</title><script>Shop & \x1b"
    with public_directory() as root, Daemon(root) as daemon:
        words = ["--title", title, *WEEKLY, write_log(root / "a", requests(list("abcdefghi"), hours=3))]
        report = Report(*words)
        assert report.title == report.texts[0] == title[:-1] + r"\x1b" and "script" not in report.tags
        assert Report("--server", daemon.address, *words).markup == report.markup
        with daemon.connect() as connection:
            assert connection.call("COUNT", "--format=html", *words) == report.markup
        stored = run("--mergeable", *words[2:]).stdout
        merged = run("--merge", "--format=html", "--title=Merged", "-", input=stored)
        assert b"<h1>Merged</h1>" in merged.stdout


@pytest.mark.parametrize("words", [[], ["--format=json"], ["--mergeable"], ["--merge"]])
def test_a_title_is_refused_where_it_has_no_place(words):
    done = run("--title=Shop", *words, "a")
    assert done.returncode == 2 and b"--title needs --format html" in done.stderr


def test_keys_conditions_and_examples_stay_text(tmp_path):
    key = "<script>alert(1)</script>"
    log = write_log(tmp_path / "<i>", [(0, {"k": key}), (2 * HOUR, {"k": key})])
    report = Report("--every=1h", "--by=k", "--show=1", "--where=k!=<u>", "--filter=k != '<s>'", log)
    assert not {"script", "u", "s"} & set(report.tags) and "<i>" not in report.markup
    assert report.after("Conditions", 2) == ["k!=<u>", "and k != '<s>'"]
    assert report.charts[0].shows(key, {0: 1, 2: 1}) and "2026-03-02T01:00:00Z" in report.texts
    assert report.after(f"{log}, line 1") == log.read_text().split("\n")[:1]


def test_what_is_missing_comes_first(tmp_path):
    (tmp_path / "a").write_text("1\n2\n")
    report = Report(tmp_path / "a", tmp_path / "gone")
    assert report.texts[2] == "This result is not complete" and "gone: unreadable" in report.texts[3]
    assert report.after("Files")[0].endswith("(1 file counted, 1 unreadable)")
    assert report.after(str(tmp_path / "a"), 2) == ["ok", "2"]


def test_groups_facets_and_findings_have_their_counts_and_bars(tmp_path):
    events = [(0, {"k": f"k{i % 50}", "slow": i % 4 == 0, "host": "ab"[i % 2]}) for i in range(1000)]
    log = write_log(tmp_path / "a", events)
    assert Report("--by=k", log).after("(30 other groups)", 2) == ["600", "60.0%"]
    report = Report("--facets", "--explain=slow = 'true'", log)
    assert report.after("host=a", 6) == ["of these events", "250", "100%", "of the rest", "250", "33.3%"]
    assert report.after("slow", 4) == ["2 values in 1,000 events", "false", "750", "75.0%"]
    assert {"100.0", "33.3", "75.0"} <= set(re.findall(r'style="width:([\d.]+)%', report.markup))


def test_many_groups_and_periods_make_a_bounded_page(tmp_path):
    log = write_log(tmp_path / "a", [(60 * i, {"k": i % 5000}) for i in range(50000)])
    report = Report("--every=1m", "--by=k", log)
    assert len(report.markup) < 3e6 and "The first 20000 of 50000 groups" in report.markup
    assert sum(report.charts[0].series[None].values()) == pytest.approx(50000, rel=1e-3)
