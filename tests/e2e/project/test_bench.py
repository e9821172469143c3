"""The benchmark's judgement. Nothing here depends on a time."""

import sys

import pytest

from programs import ROOT

sys.path.append(str(ROOT / "tests"))

from bench import publish, summary, tables  # noqa: E402
from bench.commands import Command, first_number  # noqa: E402
from bench.figures import Figure, Timing, speedup  # noqa: E402
from bench.groups import all_cases  # noqa: E402
from bench.results import Results  # noqa: E402
from bench.runner import Failed, Runner  # noqa: E402


def answering(number):
    return Command("echo", ["echo", number], first_number)


def test_a_different_answer_fails_the_race():
    with pytest.raises(Failed, match=r"echo 2 answered \[2\], not \[1\]"):
        Runner(1).race(answering(1), answering(2))
    with pytest.raises(Failed, match=r"not \[7\]"):
        Runner(1).race(answering(1), expected=[7])


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(Failed, match="exited with 1"):
        Runner(1).race(Command("false", ["false"]))


def test_a_missing_peer_is_shown_and_leaves_the_target_unjudged():
    timings = Runner(2).race(answering(1), answering(1), Command("absent", ["hayrake-absent-peer"]))
    figure = speedup("work", *timings, at_least=0)
    assert [len(timing.seconds) for timing in timings] == [2, 2, 0]
    assert figure.verdict == "missing"
    assert "missing `hayrake-absent-peer`" in tables.as_markdown([figure])


def test_the_median_of_the_fastest_peer_decides():
    timings = Timing("own", "", [1, 1, 9]), Timing("slow", "", [8]), Timing("fast", "", [0.1, 2, 2])
    assert speedup("work", *timings, at_least=2).verdict == "met"
    assert speedup("work", *timings, at_least=2.01).verdict == "missed"
    assert [Figure("memory", mib, " MiB", at_most=64).verdict for mib in (64, 65)] == ["met", "missed"]


def test_the_page_opens_with_a_summary_of_the_cases():
    cases = {case.name: case for case in all_cases()}
    assert len(cases) == len(all_cases())
    assert {cases[each.case].group for each in summary.HEADLINES} == {case.group for case in cases.values()}

    figure = speedup("work", Timing("hayrake", "own", [1.0]), Timing("peer", "other", [3.0]))
    results = Results({"CPU": "any"}, {name: [figure, figure] for name in cases})
    page = publish.with_results((ROOT / "docs/performance.md").read_text(), results)
    assert page.index("| Lines of a 2 GiB log | **3.00x** | peer | 1.00 s |") < page.index("### Plain files")
    assert publish.with_results(page, results) == page


def test_one_group_is_published_without_a_change_to_the_others():
    def results(cpu, peer_seconds, groups):
        figure = speedup("work", Timing("hayrake", "a | b", [1.0]), Timing("a | b", "", [peer_seconds]))
        return Results(
            {"CPU": cpu}, {case.name: [figure] * 2 for case in all_cases() if case.group in groups}
        )

    everything = results("one CPU", 3.0, {case.group for case in all_cases()})
    page = publish.with_results((ROOT / "docs/performance.md").read_text(), everything)
    changed = publish.with_results(page, results("one CPU", 7.0, {"appends"}))
    pairs = zip(page.splitlines(), changed.splitlines(), strict=True)
    assert [new.split(" | ")[1] for old, new in pairs if new != old] == ["**7.00x**"] * 3

    elsewhere = publish.with_results(page, results("another CPU", 3.0, {"appends"}))
    assert elsewhere != page == elsewhere.replace("\n\nThese were measured on another CPU.", "", 1)
