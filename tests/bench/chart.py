"""The README's chart: a bar for each headline figure, against the fastest peer."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from bench.figures import Figure, fastest

WIDTH, MARGIN, TOP, ROW = 800, 20, 68, 30
BARS_LEFT, LONGEST_BAR = 220, 390
INK, FAINT, BAR = "#1f2328", "#59636e", "#c98a12"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def bar(y: int, title: str, ratio: float, peer: str, scale: float) -> list[str]:
    label = (
        f'<tspan font-weight="bold">{ratio:.1f}×</tspan><tspan dx="6" fill="{FAINT}">{escape(peer)}</tspan>'
    )
    return [
        text(BARS_LEFT - 10, y + 15, escape(title), 'text-anchor="end"'),
        f'<rect x="{BARS_LEFT}" y="{y}" width="{ratio * scale:.0f}" height="20" fill="{BAR}"/>',
        text(BARS_LEFT + max(ratio, 1) * scale + 8, y + 15, label),
    ]


def rows_of(figures: Iterable[Figure]) -> list[tuple[str, float, str]]:
    """Of figures that share a title, the median is drawn."""
    ratios: dict[str, list[tuple[float, str]]] = {}
    for figure in figures:
        if figure.chart and figure.value and (peer := fastest(figure.others)):
            ratios.setdefault(figure.chart, []).append((figure.value, peer.name))
    return [(title, *sorted(each)[(len(each) - 1) // 2]) for title, each in ratios.items()]


def draw(figures: Iterable[Figure], subtitle: str) -> str:
    rows = rows_of(figures)
    scale = LONGEST_BAR / max([1.0, *(ratio for _, ratio, _ in rows)])
    bottom = TOP + ROW * len(rows)
    level = round(BARS_LEFT + scale)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}" '
        f'viewBox="0 0 {WIDTH} {bottom + 32}" font-family="sans-serif" font-size="14" fill="{INK}">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        text(MARGIN, 30, "Hayrake's speed against the fastest peer", 'font-size="17" font-weight="bold"'),
        text(MARGIN, 50, escape(subtitle), f'font-size="12" fill="{FAINT}"'),
        *(part for index, row in enumerate(rows) for part in bar(TOP + ROW * index, *row, scale)),
        f'<path d="M{level} {TOP - 5}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>',
        text(level, bottom + 16, "the peer", f'text-anchor="middle" font-size="12" fill="{FAINT}"'),
        "</svg>\n",
    ]
    return "\n".join(parts)
