"""Draws docs/images/speed.png from the rows of docs/performance.md whose work is in bold."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"

if __name__ == "__main__":
    rows = re.findall(r"^\| \*\*(.+?)\*\*.*\| ([\d.]+) \|$", (DOCS / "performance.md").read_text(), re.MULTILINE)
    figure = Figure(figsize=(7.5, 0.26 * len(rows) + 0.7), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([work.replace("`", "") for work, _ in rows], [float(ratio) for _, ratio in rows], color="#3b6ea8")
    axes.bar_label(bars, [ratio for _, ratio in rows], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="times as fast as the fastest peer", ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/speed.png", dpi=100, metadata={"Software": None})
