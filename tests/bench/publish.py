"""Rewrites the tables of docs/performance.md and the chart from the saved results."""

from __future__ import annotations

import itertools
from pathlib import Path

from bench import chart, setting, summary, tables
from bench.groups import all_cases
from bench.results import Results

DOCS = Path(__file__).resolve().parents[2] / "docs"
BEGIN = "<!-- make bench-docs writes {} from here -->"
END = "<!-- make bench-docs writes {} up to here -->"


def sections(results: Results) -> list[str]:
    parts = ["\n".join(f"- **{name}**: {value}" for name, value in results.setting.items())]
    for title, cases in itertools.groupby(all_cases(), lambda case: case.title):
        figures = [figure for case in cases for figure in results.cases[case.name]]
        parts += [f"### {title}", tables.as_markdown(figures)]
    return parts


def with_part(page: str, name: str, paragraphs: list[str]) -> str:
    begin, end = BEGIN.format(name), END.format(name)
    return "\n\n".join([page[: page.index(begin)] + begin, *paragraphs, page[page.index(end) :]])


def with_results(page: str, results: Results) -> str:
    page = with_part(page, "the summary", [summary.as_markdown(results.cases)])
    return with_part(page, "the figures", sections(results))


def main() -> None:
    setting.enter(setting.option_parser(__doc__).parse_args())
    results = Results.load()
    if absent := [case.name for case in all_cases() if case.name not in results.cases]:
        raise SystemExit(f"Some cases have no result yet. Run: make bench ONLY='{' '.join(absent)}'")

    page = DOCS / "performance.md"
    page.write_text(with_results(page.read_text(), results))
    figures = [figure for case in all_cases() for figure in results.cases[case.name]]
    subtitle = f"Cached input, whole process, medians. {results.setting['CPU']}."
    (DOCS / "performance.svg").write_text(chart.draw(figures, subtitle))


if __name__ == "__main__":
    main()
