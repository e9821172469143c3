"""The inputs of the questions about fields. They are kept as those of inputs.py are."""

from __future__ import annotations

import ipaddress
import random
import shlex
from pathlib import Path

from bench.inputs import LOG_BYTES, LOG_SEED, kept, shell

NAMES = {
    "access": "access-{}.log",
    "timed": "timed-{}.log",
    "json": "app-{}.jsonl",
    "regional": "regional-{}.jsonl",
    "csv": "orders-{}.csv",
    "alb": "alb-{}.log",
    "cloudtrail": "cloudtrail-{}.jsonl",
}
JSON_FORMS = "sites", "shuffled"
AS_DOCUMENT = """(printf '{"Records":['; paste -sd, | tr -d '\\n'; printf ']}')"""


def events(form: str, size: str = "256m") -> Path:
    return kept(
        NAMES[form].format(size),
        lambda draft: shell(f"make_events {form} {LOG_SEED} {LOG_BYTES[size]} > {draft}"),
    )


def irregular(form: str) -> Path:
    """256 MiB in one of the forms of make_irregular.c."""
    return kept(
        f"{form}-256m.{'jsonl' if form in JSON_FORMS else 'log'}",
        lambda draft: shell(f"make_irregular {form} {LOG_SEED} {LOG_BYTES['256m']} > {draft}"),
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


def access_day_files(count: int, is_packed: bool) -> Path:
    """A directory with that day as `count` files."""

    def make(draft: Path) -> None:
        draft.mkdir()
        packing = "--filter 'gzip -1n > $FILE.gz'" if is_packed else ""
        shell(f"split -a4 -d -n l/{count} {packing} {access_day()} {draft}/access.log.")

    return kept(f"access-day-{count}" + "-packed" * is_packed, make)


def gzip_files(form: str) -> Path:
    """A directory with the 256 MiB log as 32 gzip files."""

    def make(draft: Path) -> None:
        draft.mkdir()
        shell(f"split -d -n l/32 --filter 'gzip -n > $FILE.gz' {events(form)} {draft}/{form}.log.")

    return kept(f"{form}-rotated", make)


def small_gzip_files(count: int) -> Path:
    """A directory with 64 MiB of an access log as `count` gzip files."""

    def make(draft: Path) -> None:
        draft.mkdir()
        shell(f"split -a4 -d -n l/{count} --filter 'gzip -n > $FILE.gz' {events('access', '64m')} {draft}/")

    return kept(f"access-{count}", make)


def cloudtrail_files(is_packed: bool) -> Path:
    """256 MiB of records in 256 documents, each on one line, as AWS delivers them."""

    def make(draft: Path) -> None:
        draft.mkdir()
        ending = "| gzip -n > $FILE.json.gz" if is_packed else "> $FILE.json"
        wrap = shlex.quote(f"{AS_DOCUMENT} {ending}")
        shell(f"split -a3 -d -n l/256 --filter {wrap} {events('cloudtrail')} {draft}/")

    return kept("cloudtrail-packed" if is_packed else "cloudtrail", make)


def cloudtrail_document() -> Path:
    """2 GiB of records in one document on one line."""
    records = f"make_events cloudtrail {LOG_SEED} {LOG_BYTES['2g']}"
    return kept("cloudtrail-2g.json", lambda draft: shell(f"{records} | {AS_DOCUMENT} > {draft}"))


def keys(count: int) -> Path:
    """`count` different keys of 20 bytes, each twice, so that every thread meets most of them."""

    def make(draft: Path) -> None:
        chance = random.Random(LOG_SEED)
        lines = [f"key={chance.getrandbits(80):020x}\n" for _ in range(count)] * 2
        chance.shuffle(lines)
        draft.write_text("".join(lines))

    return kept(f"{count}.keys", make)


def ranges(count: int) -> Path:
    """IPv4 ranges from /18 to /28, some within others, as in a list of networks to block."""

    def make(draft: Path) -> None:
        chance = random.Random(LOG_SEED)
        networks = ((chance.getrandbits(32), chance.randint(18, 28)) for _ in range(count))
        draft.write_text("".join(f"{ipaddress.IPv4Network(each, strict=False)}\n" for each in networks))

    return kept(f"{count}.ranges", make)
