"""What a benchmark measures, and whether that meets its target."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Timing:
    """One command's runs. It has none if a program that it needs is missing."""

    name: str
    command: str
    seconds: list[float] = field(default_factory=list)
    busy_cores: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """Half of the distance between the quartiles, as a share of the median."""
        if len(self.seconds) < 2:
            return 0.0
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return (high - low) / 2 / self.median


@dataclass
class Figure:
    """One row of the report.

    value    None if it could not be measured
    unit     follows the value: "x", "%", " MiB"
    own      Hayrake's runs, if the figure is a time or a ratio of times
    others   what it was compared with
    note     stands in the place of `own` or `others` for a figure that has none
    chart    its short title in the chart, if it belongs there
    """

    work: str
    value: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    own: Timing | None = None
    others: list[Timing] = field(default_factory=list)
    note: str = ""
    chart: str = ""

    @property
    def verdict(self) -> str:
        if self.value is None or not all(other.seconds for other in self.others):
            return "missing"
        if self.at_least is None and self.at_most is None:
            return ""
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return "missed" if too_low or too_high else "met"

    @staticmethod
    def from_saved(saved: dict[str, Any]) -> Figure:
        figure = Figure(**saved)
        figure.own = Timing(**saved["own"]) if saved["own"] else None
        figure.others = [Timing(**other) for other in saved["others"]]
        return figure


def fastest(timings: Sequence[Timing]) -> Timing | None:
    measured = [timing for timing in timings if timing.seconds]
    return min(measured, key=lambda timing: timing.median) if measured else None


def speedup(
    work: str, own: Timing, *others: Timing, at_least: float | None = None, chart: str = ""
) -> Figure:
    """How many times as fast as the fastest of the others."""
    best = fastest(others)
    value = best.median / own.median if best else None
    return Figure(work, value, "x", at_least, own=own, others=list(others), chart=chart)


def share_of_limit(work: str, own: Timing, limit: Timing, at_least: float | None = None) -> Figure:
    value = 100 * limit.median / own.median if limit.seconds else None
    return Figure(work, value, "%", at_least, own=own, others=[limit])


def growth(work: str, large: Timing, small: Timing) -> Figure:
    return Figure(work, large.median / small.median, "x the time", own=large, others=[small])
