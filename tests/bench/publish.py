"""Rewrites the tables of docs/performance.md and the chart from the saved results. A group that lacks some of
its results keeps what the page has, and then so do the description of the machine and the chart."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from bench import chart, setting, summary, tables
from bench.figures import Figure
from bench.groups import all_cases
from bench.results import Results

DOCS = Path(__file__).resolve().parents[2] / "docs"
BEGIN = "<!-- make bench-docs writes {} from here -->"
END = "<!-- make bench-docs writes {} up to here -->"


def of_whole_groups(results: Results) -> dict[str, list[Figure]]:
    lacking = {case.group for case in all_cases() if case.name not in results.cases}
    return {case.name: results.cases[case.name] for case in all_cases() if case.group not in lacking}


def sections(results: Results, published: str) -> list[str]:
    machine, *rest = re.split(r"\n\n### (.*)\n\n", published)
    texts, measured = dict(zip(rest[::2], rest[1::2])), of_whole_groups(results)
    if len(measured) == len(all_cases()):
        machine = "\n".join(f"- **{name}**: {value}" for name, value in results.setting.items())
    cpu = results.setting["CPU"]
    remark = "" if cpu in machine else f"\n\nThese were measured on {cpu}."
    parts = [machine]
    for title, cases in itertools.groupby(all_cases(), lambda case: case.title):
        if figures := [figure for case in cases for figure in measured.get(case.name, [])]:
            texts[title] = tables.as_markdown(figures) + remark
        if title in texts:
            parts += [f"### {title}", texts[title]]
    return parts


def part_of(page: str, name: str) -> str:
    return page.partition(BEGIN.format(name))[2].partition(END.format(name))[0].strip()


def with_part(page: str, name: str, paragraphs: list[str]) -> str:
    begin, end = BEGIN.format(name), END.format(name)
    return "\n\n".join([page[: page.index(begin)] + begin, *paragraphs, page[page.index(end) :]])


def with_results(page: str, results: Results) -> str:
    headlines = summary.as_markdown(of_whole_groups(results), part_of(page, "the summary"))
    page = with_part(page, "the summary", [headlines])
    return with_part(page, "the figures", sections(results, part_of(page, "the figures")))


def main() -> None:
    setting.enter(setting.option_parser(__doc__).parse_args())
    results = Results.load()
    measured = of_whole_groups(results)
    if not measured:
        raise SystemExit("No group has all its results yet. Run: make bench")

    page = DOCS / "performance.md"
    page.write_text(with_results(page.read_text(), results))
    if kept := {case.group: None for case in all_cases() if case.name not in measured}:
        print(f"The chart is unchanged, as are the groups that lack results: {' '.join(kept)}")
        return
    figures = [figure for each in measured.values() for figure in each]
    subtitle = f"Cached input, whole process, medians. {results.setting['CPU']}."
    (DOCS / "performance.svg").write_text(chart.draw(figures, subtitle))


if __name__ == "__main__":
    main()
