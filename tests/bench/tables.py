"""Figures as text for the terminal and as Markdown."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence

from bench.figures import Figure, Timing


def number(value: float) -> str:
    """Three significant digits, or all before the point. An `int` is a count, and has none after it."""
    return f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f}"


def duration(timing: Timing) -> str:
    if not timing.seconds:
        return "missing"
    time = f"{number(timing.median)} s" if timing.median >= 1 else f"{number(timing.median * 1000)} ms"
    return f"{time} ±{timing.spread:.0%}" if len(timing.seconds) > 1 else time


def result(figure: Figure) -> str:
    return "none" if figure.value is None else number(figure.value) + figure.unit


def target(figure: Figure) -> str:
    bounds = (("≥", figure.at_least), ("≤", figure.at_most))
    goal = ", ".join(
        f"{sign} {round(bound, 2):,g}{figure.unit}" for sign, bound in bounds if bound is not None
    )
    verdict = "not judged" if figure.verdict == "missing" else figure.verdict
    return f"{goal}: {verdict}" if goal else ""


def as_text(figure: Figure) -> str:
    lines = [
        f"{figure.work:<62} {result(figure):>15}   {target(figure).replace('missed', 'MISSED')}".rstrip()
    ]
    for timing in [figure.own, *figure.others]:
        if timing:
            cores = f"on {statistics.median(timing.busy_cores):.1f} cores" if timing.busy_cores else ""
            lines.append(
                f"    {duration(timing):<14} {len(timing.seconds):>2} runs {cores:<12}  {timing.command}"
            )
    if figure.note:
        lines.append(f"    {figure.note}")
    return "\n".join(lines)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def rows_of(table: str) -> list[list[str]]:
    """Those that `markdown_table` was given."""
    lines = table.splitlines()[2:]
    return [[cell.replace(r"\|", "|") for cell in line[2:-2].split(" | ")] for line in lines]


def as_row(figure: Figure) -> list[str]:
    runs = [f"{duration(timing)} `{timing.command}`" for timing in [figure.own, *figure.others] if timing]
    goal = target(figure).replace("missed", "**missed**")
    return [figure.work, f"**{result(figure)}**", goal, "<br>".join(filter(None, [*runs, figure.note]))]


def as_markdown(figures: Iterable[Figure]) -> str:
    return markdown_table(["Work", "Result", "Target", "Measured"], map(as_row, figures))
