"""The benchmark's judgement. Nothing here depends on a time."""

import sys

import pytest

from programs import ROOT

sys.path.append(str(ROOT / "tests"))

from bench import publish, questions, tables  # noqa: E402
from bench.commands import Command, Failed, first_number  # noqa: E402
from bench.figures import Figure, Timing, bounded_speedup, speedup  # noqa: E402
from bench.groups import all_cases  # noqa: E402
from bench.results import Results  # noqa: E402
from bench.runner import HEATS, Runner  # noqa: E402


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
    assert "absent is missing" in tables.as_markdown([figure])


def test_only_a_rival_that_is_far_behind_leaves_the_race():
    def taking(seconds, is_rival):
        return Command("echo", ["echo", seconds], seconds=float, is_rival=is_rival)

    timings = Runner(5).race(taking(9, False), taking(1, True), taking(1.1, True), taking(2, True))
    assert [len(timing.seconds) for timing in timings] == [5, 5, 5, HEATS]


@pytest.mark.parametrize(
    "limit, peer, at_least, verdict",
    [
        (8, 11, 2, "met"),
        (7, 20, 2, "met"),
        (7.9, 19, 2, "missed"),
        (7, 99, None, "missed"),
        (8, 1, None, "met"),
    ],
)
def test_bounded_work_needs_its_ratio_or_its_share_of_the_bandwidth(limit, peer, at_least, verdict):
    timings = Timing("own", "", [10]), Timing("the bandwidth", "", [limit]), Timing("peer", "", [peer])
    figure = bounded_speedup("work", *timings, at_least=at_least, least_share=80)
    assert figure.verdict == verdict
    assert f"x**, {limit * 10:.0f}% of the bandwidth | peer |" in tables.as_markdown([figure])


def test_the_median_of_the_fastest_peer_decides():
    timings = Timing("own", "", [1, 1, 9]), Timing("slow", "", [8]), Timing("fast", "", [0.1, 2, 2])
    assert speedup("work", *timings, at_least=2).verdict == "met"
    assert speedup("work", *timings, at_least=2.01).verdict == "missed"
    assert [Figure("memory", mib, " MiB", at_most=64).verdict for mib in (64, 65)] == ["met", "missed"]


def taking(peer_seconds):
    return speedup("work", Timing("hayrake", "own command", [1.0]), Timing("a | b", "", peer_seconds))


def results(cpu, peer_seconds, title=None):
    cases = [case for case in all_cases() if title in (None, case.title)]
    return Results({"CPU": cpu}, {case.name: [taking([peer_seconds])] for case in cases})


def test_cases_have_different_names():
    assert len({case.name for case in all_cases()}) == len(all_cases())


@pytest.mark.parametrize("path", ["README.md", "docs/performance.md"])
def test_the_headline_is_the_geometric_mean_and_the_range_of_the_questions(path):
    measured = results("a CPU", 4.0)
    first, second = (case.__name__ for case in questions.CASES[:2])
    measured.cases |= {first: [taking([0.5])], second: [taking([32.0])], "lines": [taking([99.0])]}
    page = publish.with_headline((ROOT / path).read_text(), measured)
    headline = " ".join(publish.part_of(page, "the headline").split())
    assert "**4.0 times**" in headline and "0.5 to 32.0 times" in headline

    measured.cases[first] = [taking([])]
    assert publish.with_headline(page, measured) == page


def test_the_tables_hold_no_commands():
    page = publish.with_results((ROOT / "docs/performance.md").read_text(), results("a CPU", 3.0))
    assert r"| work | **3.00x** | a \| b | 1.00 s |  |" in page and "own command" not in page
    assert "| Geometric mean of the twelve | **3.00x** |  |  | ≥ 5x: **missed** |" in page
    assert publish.with_results(page, results("a CPU", 3.0)) == page


def test_one_table_is_published_without_a_change_to_the_others():
    title = "Compressed files"
    page = publish.with_results((ROOT / "docs/performance.md").read_text(), results("one CPU", 3.0))
    later = results("one CPU", 7.0, title)
    pairs = zip(page.splitlines(), publish.with_results(page, later).splitlines(), strict=True)
    assert [new.split(" | ")[1] for old, new in pairs if new != old] == ["**7.00x**"] * len(later.cases)

    elsewhere = publish.with_results(page, results("another CPU", 3.0, title))
    assert elsewhere != page == elsewhere.replace("\n\nThese were measured on another CPU.", "", 1)
