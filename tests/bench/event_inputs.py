"""The inputs of the questions about fields. They are kept as those of inputs.py are."""

from __future__ import annotations

import random
from pathlib import Path

from bench.inputs import LOG_BYTES, LOG_SEED, kept, shell

NAMES = {"access": "access-{}.log", "json": "app-{}.jsonl", "csv": "orders-{}.csv"}


def events(form: str, size: str = "256m") -> Path:
    return kept(
        NAMES[form].format(size),
        lambda draft: shell(f"make_events {form} {LOG_SEED} {LOG_BYTES[size]} > {draft}"),
    )


def unquoted_csv() -> Path:
    """The same rows with no quote in them, as most exports are."""
    return kept("unquoted.csv", lambda draft: shell(f"sed 's/\"//g; s/, / /' {events('csv')} > {draft}"))


def access_day() -> Path:
    """2 GiB of an access log, whose clock moves so fast that it covers 24 hours from 2026-01-01."""
    step_ms = 27
    return kept(
        "access-day.log",
        lambda draft: shell(f"make_events access {LOG_SEED} {LOG_BYTES['2g']} {step_ms} > {draft}"),
    )


def access_gzip_files() -> Path:
    """A directory with the 256 MiB access log as 32 gzip files."""

    def make(draft: Path) -> None:
        draft.mkdir()
        shell(f"split -d -n l/32 --filter 'gzip -n > $FILE.gz' {events('access')} {draft}/access.log.")

    return kept("access-rotated", make)


def keys(count: int) -> Path:
    """`count` different keys of 20 bytes, each twice, so that every thread meets most of them."""

    def make(draft: Path) -> None:
        chance = random.Random(LOG_SEED)
        lines = [f"key={chance.getrandbits(80):020x}\n" for _ in range(count)] * 2
        chance.shuffle(lines)
        draft.write_text("".join(lines))

    return kept(f"{count}.keys", make)
