"""The chart: a bar for each question about logs, against the fastest peer, and one for their mean."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from bench.figures import Figure

WIDTH, MARGIN, TOP, ROW = 800, 20, 68, 30
BARS_LEFT, LONGEST_BAR = 350, 300
INK, FAINT, BAR, MEAN_BAR = "#1f2328", "#59636e", "#c98a12", "#7d560b"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def bar(y: int, title: str, ratio: float, peer: str, colour: str, scale: float) -> list[str]:
    label = (
        f'<tspan font-weight="bold">{ratio:.1f}×</tspan><tspan dx="6" fill="{FAINT}">{escape(peer)}</tspan>'
    )
    return [
        text(BARS_LEFT - 10, y + 15, escape(title), 'text-anchor="end"'),
        f'<rect x="{BARS_LEFT}" y="{y}" width="{ratio * scale:.0f}" height="20" fill="{colour}"/>',
        text(BARS_LEFT + max(ratio, 1) * scale + 8, y + 15, label),
    ]


def draw(figures: Sequence[Figure], mean: Figure, subtitle: str) -> str:
    rows = [(each.work, each.value or 0, each.peer, BAR) for each in figures]
    rows.append((mean.work, mean.value or 0, "", MEAN_BAR))
    scale = LONGEST_BAR / max([1.0, *(ratio for _, ratio, _, _ in rows)])
    bottom = TOP + ROW * len(rows)
    level = round(BARS_LEFT + scale)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}" '
        f'viewBox="0 0 {WIDTH} {bottom + 32}" font-family="sans-serif" font-size="14" fill="{INK}">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        text(
            MARGIN,
            30,
            "Hayrake's speed against the faster of DuckDB and ClickHouse",
            'font-size="17" font-weight="bold"',
        ),
        text(MARGIN, 50, escape(subtitle), f'font-size="12" fill="{FAINT}"'),
        *(part for index, row in enumerate(rows) for part in bar(TOP + ROW * index, *row, scale)),
        f'<path d="M{level} {TOP - 5}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>',
        text(level, bottom + 16, "the peer", f'text-anchor="middle" font-size="12" fill="{FAINT}"'),
        "</svg>\n",
    ]
    return "\n".join(parts)
