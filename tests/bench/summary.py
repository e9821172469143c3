"""The headline: the geometric mean and the range of the questions about logs, against the fastest peer."""

from __future__ import annotations

import statistics
import textwrap
from collections.abc import Mapping, Sequence

from bench import questions
from bench.figures import Figure

LINE_WIDTH = 130


def of_questions(cases: Mapping[str, Sequence[Figure]]) -> list[Figure]:
    """Empty unless every question has run against every peer, since the mean would then be another."""
    names = [case.__name__ for case in questions.CASES]
    figures = [cases[name][0] for name in names if name in cases]
    is_whole = len(figures) == len(names) and all(figure.verdict != "missing" for figure in figures)
    return figures if is_whole else []


def ratios(figures: Sequence[Figure]) -> list[float]:
    return [figure.value for figure in figures if figure.value]


def mean(figures: Sequence[Figure]) -> Figure:
    value = statistics.geometric_mean(ratios(figures))
    return Figure("Geometric mean of the twelve", value, "x", at_least=questions.LEAST_MEAN)


def headline(figures: Sequence[Figure], cpu: str) -> str:
    each = ratios(figures)
    sentences = (
        f"On twelve everyday questions about logs, Hayrake is **{mean(figures).value:.1f} times** as "
        "fast as the faster of DuckDB and ClickHouse. That is the geometric mean, and the range is "
        f"{min(each):.1f} to {max(each):.1f} times. The logs are 256 MiB and cached, on {cpu}."
    )
    return textwrap.fill(sentences, LINE_WIDTH)
