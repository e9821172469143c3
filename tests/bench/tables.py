"""Figures as text for the terminal and as Markdown."""

from __future__ import annotations

import math
import re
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


def share(figure: Figure) -> str:
    if not figure.bound or figure.share_of_bound is None:
        return ""
    return f"{math.floor(figure.share_of_bound)}% of {figure.bound.timing.name}"


def target(figure: Figure) -> str:
    unit = re.split(r"(?<=[x%]) ", figure.unit)[0]  # the result has the words that follow
    bounds = (("≥", figure.at_least), ("≤", figure.at_most))
    goal = ", ".join(f"{sign} {round(bound, 2):,g}{unit}" for sign, bound in bounds if bound is not None)
    if figure.bound:
        goal = " or ".join(filter(None, [goal, f"≥ {figure.bound.least_share:g}%"]))
    verdict = "not judged" if figure.verdict == "missing" else figure.verdict
    return f"{goal}: {verdict}" if goal else ""


def as_text(figure: Figure) -> str:
    outcome = ", ".join(filter(None, [result(figure), share(figure)]))
    lines = [f"{figure.work:<62} {outcome:>15}   {target(figure).replace('missed', 'MISSED')}".rstrip()]
    for timing in [figure.own, *figure.others, figure.bound.timing if figure.bound else None]:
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


def as_row(figure: Figure) -> list[str]:
    outcome = ", ".join(filter(None, [f"**{result(figure)}**", share(figure)]))
    absent = sorted({other.name for other in figure.others if not other.seconds})
    against = "; ".join(filter(None, [figure.peer, *(f"{name} is missing" for name in absent)]))
    time = duration(figure.own) if figure.own and figure.unit.startswith("x") else ""
    return [figure.work, outcome, against, time, target(figure).replace("missed", "**missed**")]


def as_markdown(figures: Iterable[Figure]) -> str:
    return markdown_table(["Work", "Result", "Against", "Hayrake's time", "Target"], map(as_row, figures))
