"""Rewrites the headline, the tables and the chart from the saved results. A table that lacks some of its
results keeps what the page has, and then so does the description of the machine."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from bench import chart, setting, summary, tables
from bench.figures import Figure
from bench.groups import SECTIONS, all_cases
from bench.results import Results

ROOT = Path(__file__).resolve().parents[2]
BEGIN = "<!-- make bench-docs writes {} from here -->"
END = "<!-- make bench-docs writes {} up to here -->"


def whole_tables(results: Results) -> dict[str, list[Figure]]:
    """The rows of each table whose cases have all run."""
    whole = {}
    for title, cases in itertools.groupby(all_cases(), lambda case: case.title):
        names = [case.name for case in cases]
        if all(name in results.cases for name in names):
            whole[title] = [figure for name in names for figure in results.cases[name]]
    if asked := summary.of_questions(results.cases):
        whole[next(iter(SECTIONS))].append(summary.mean(asked))
    return whole


def sections(results: Results, published: str) -> list[str]:
    machine, *rest = re.split(r"\n\n### (.*)\n\n", published)
    texts, measured = dict(zip(rest[::2], rest[1::2])), whole_tables(results)
    if len(measured) == len(SECTIONS):
        machine = "\n".join(f"- **{name}**: {value}" for name, value in results.setting.items())
    cpu = results.setting["CPU"]
    remark = "" if cpu in machine else f"\n\nThese were measured on {cpu}."
    texts |= {title: tables.as_markdown(figures) + remark for title, figures in measured.items()}
    return [machine, *(f"### {title}\n\n{texts[title]}" for title in SECTIONS if title in texts)]


def part_of(page: str, name: str) -> str:
    return page.partition(BEGIN.format(name))[2].partition(END.format(name))[0].strip()


def with_part(page: str, name: str, paragraphs: list[str]) -> str:
    begin, end = BEGIN.format(name), END.format(name)
    return "\n\n".join([page[: page.index(begin)] + begin, *paragraphs, page[page.index(end) :]])


def short_cpu(results: Results) -> str:
    return results.setting["CPU"].partition(" (")[0]


def with_headline(page: str, results: Results) -> str:
    asked = summary.of_questions(results.cases)
    return with_part(page, "the headline", [summary.headline(asked, short_cpu(results))]) if asked else page


def with_results(page: str, results: Results) -> str:
    page = with_headline(page, results)
    return with_part(page, "the figures", sections(results, part_of(page, "the figures")))


def main() -> None:
    setting.enter(setting.option_parser(__doc__).parse_args())
    results = Results.load()
    measured = whole_tables(results)
    if not measured:
        raise SystemExit("No table has all its results yet. Run: make bench")

    page, readme = ROOT / "docs/performance.md", ROOT / "README.md"
    page.write_text(with_results(page.read_text(), results))
    readme.write_text(with_headline(readme.read_text(), results))
    if asked := summary.of_questions(results.cases):
        subtitle = f"Logs of 256 MiB, cached. Medians on {short_cpu(results)}."
        (ROOT / "docs/performance.svg").write_text(chart.draw(asked, summary.mean(asked), subtitle))
    else:
        print("The headline and the chart are unchanged, since a question or one of its peers has not run.")
    if lacking := [case.name for case in all_cases() if case.name not in results.cases]:
        print(f"The tables of these cases are unchanged, since they lack results: {' '.join(lacking)}")


if __name__ == "__main__":
    main()
