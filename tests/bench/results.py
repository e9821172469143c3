"""The saved figures, from which the tables and the chart are drawn."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

from bench.figures import Figure

PATH = Path("results.json")


@dataclass
class Results:
    setting: dict[str, str]
    cases: dict[str, list[Figure]] = field(default_factory=dict)

    def save(self) -> None:
        PATH.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @staticmethod
    def load() -> Results:
        if not PATH.exists():
            return Results({})
        saved = json.loads(PATH.read_text())
        try:
            cases = {name: [*map(Figure.from_saved, figures)] for name, figures in saved["cases"].items()}
        except (KeyError, TypeError):  # another version of the benchmark saved them
            return Results({})
        return Results(saved["setting"], cases)

    @staticmethod
    def to_extend(setting: dict[str, str]) -> Results:
        """A run of some cases keeps the others' figures, unless the machine or the peers have changed."""
        saved = Results.load()
        return saved if saved.setting == setting else Results(setting)
