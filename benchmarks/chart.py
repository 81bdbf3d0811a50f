"""Draws the README's chart from what `images.py --results` wrote."""

from __future__ import annotations

import argparse
import html
import json
import statistics
import sys
from pathlib import Path
from typing import Any

TITLES = {
    "training": "ImageNet training recipe",
    "validation": "ImageNet validation recipe",
    "photographs": "12-megapixel photographs",
}
# Other ways to run headrace, and what is not a loader, are for the tables.
LEFT_OUT = ("headrace without torch", "headrace, tar shards", "libjpeg-turbo")

WIDTH, LABELS, BARS, ROW = 770, 262, 440, 22
# It has a background of its own, since a page's theme need not be the one that the browser reports.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #ffffff } .title, .strong { font-weight: 600 } .note { fill: #59636e }
.ours { fill: #0969da } .peer { fill: #afb8c1 } line { stroke: #1f2328 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .page { fill: #0d1117 } .note { fill: #9198a1 }
  .ours { fill: #4493f8 } .peer { fill: #59636e } line { stroke: #f0f6fc }
}
"""


def _text(x: float, y: float, words: str, style: str, anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{html.escape(words)}</text>'


def _panel(title: str, figures: dict[str, Any], top: int) -> tuple[list[str], int]:
    """Its elements, and where it ends."""
    rates = {
        name: [figure["rate"] for figure in rounds]
        for name, rounds in figures.items()
        if not name.startswith(LEFT_OUT)
    }
    scale = BARS / max(map(max, rates.values()))
    parts = [_text(16, top + 15, f"{title}, images per second", "title")]
    for name in sorted(rates, key=lambda name: -statistics.median(rates[name])):
        top += ROW
        low, middle, high = min(rates[name]), statistics.median(rates[name]), max(rates[name])
        bar, style = ("ours", "strong") if name.startswith("headrace") else ("peer", "plain")
        start, end, level = LABELS + low * scale, LABELS + high * scale, top + ROW // 2
        number = f"{middle:,.0f}" if middle >= 100 else f"{middle:.1f}"
        parts += [
            _text(LABELS - 8, top + 15, name, style, "end"),
            f'<rect class="{bar}" x="{LABELS}" y="{top + 3}" width="{middle * scale:.1f}" '
            f'height="{ROW - 6}" rx="2"/>',
            f'<line x1="{start:.1f}" x2="{end:.1f}" y1="{level}" y2="{level}"/>',
            _text(end + 6, top + 15, number, style),
        ]
    return parts, top + ROW + 14


def chart(results: dict[str, Any]) -> str:
    parts, top = [], 10
    for workload, figures in results["workloads"].items():
        panel, top = _panel(TITLES[workload], figures, top)
        parts += panel
    note = f"{results['machine']}. Bars are medians, and lines the range."
    size = f'width="{WIDTH}" height="{top + 22}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {top + 22}">',
            "<title>Images per second of headrace and other loaders</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="page" {size} rx="6"/>',
            *parts,
            _text(16, top + 8, note, "note"),
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).parents[1] / "docs/images.svg"
    )
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    if results.get("version") != 1:
        sys.exit(f"{options.results} has format version {results.get('version')}, and this reads 1")
    options.output.write_text(chart(results))


if __name__ == "__main__":
    main()
