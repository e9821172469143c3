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
class Bound:
    """A bandwidth of the machine. Work that reaches `least_share` percent of it has met its target, since no
    program could be much faster."""

    timing: Timing
    least_share: float


@dataclass
class Figure:
    """One row of the report.

    value    None if it could not be measured
    unit     follows the value: "x", "%", " MiB"
    own      Hayrake's runs, if the figure is a time or a ratio of times
    others   what it was compared with
    against  its name for the reader, if that is not the name of the fastest of `others`
    bound    the time that the machine's bandwidth allows, if that is what bounds the work
    note     more about it for the terminal
    """

    work: str
    value: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    own: Timing | None = None
    others: list[Timing] = field(default_factory=list)
    note: str = ""
    against: str = ""
    bound: Bound | None = None

    @property
    def peer(self) -> str:
        best = fastest(self.others)
        return self.against or (best.name if best else "")

    @property
    def share_of_bound(self) -> float | None:
        """In percent."""
        if not (self.own and self.bound and self.bound.timing.seconds):
            return None
        return 100 * self.bound.timing.median / self.own.median

    @property
    def verdict(self) -> str:
        if self.value is None or not all(other.seconds for other in self.others):
            return "missing"
        if self.bound:
            if self.share_of_bound is None:
                return "missing"
            if self.share_of_bound >= self.bound.least_share:
                return "met"
        if self.at_least is None and self.at_most is None:
            return "missed" if self.bound else ""
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return "missed" if too_low or too_high else "met"

    @staticmethod
    def from_saved(saved: dict[str, Any]) -> Figure:
        figure = Figure(**saved)
        figure.own = Timing(**saved["own"]) if saved["own"] else None
        figure.others = [Timing(**other) for other in saved["others"]]
        if bound := saved["bound"]:
            figure.bound = Bound(Timing(**bound["timing"]), bound["least_share"])
        return figure


def fastest(timings: Sequence[Timing]) -> Timing | None:
    measured = [timing for timing in timings if timing.seconds]
    return min(measured, key=lambda timing: timing.median) if measured else None


def speedup(
    work: str, own: Timing, *others: Timing, at_least: float | None = None, against: str = ""
) -> Figure:
    """How many times as fast as the fastest of the others."""
    best = fastest(others)
    value = best.median / own.median if best else None
    return Figure(work, value, "x", at_least, own=own, others=list(others), against=against)


def bounded_speedup(
    work: str, own: Timing, limit: Timing, *others: Timing, at_least: float | None, least_share: float
) -> Figure:
    figure = speedup(work, own, *others, at_least=at_least)
    figure.bound = Bound(limit, least_share)
    return figure


def growth(work: str, own: Timing, other: Timing, against: str, at_most: float) -> Figure:
    ratio = own.median / other.median
    return Figure(work, ratio, "x the time", at_most=at_most, own=own, others=[other], against=against)
