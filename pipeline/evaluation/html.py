"""One self-contained HTML report."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pipeline.about import NOTICE
from pipeline.evaluation.statistics import Agreement, agreement
from pipeline.imaging.arrays import Values

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 2rem auto; padding: 0 1rem; color: #1b1f24 }
table { border-collapse: collapse; margin: .5rem 0 1.5rem } img { max-width: 100% } h2 { margin-top: 2.5rem }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #d8dde3; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left } .headline td { white-space: normal; text-align: left }
caption { text-align: left; font-weight: 600; white-space: nowrap }
.paper { color: #59636e; background: #f6f7f9 } .scroll { overflow-x: auto }
"""
Row = Mapping[str, object]


class HtmlPage:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, caption: str, rows: Sequence[Row], style: str = "scroll") -> None:
        """Columns whose names start with "Paper" are shaded, to set them apart from ours."""
        columns = list(dict.fromkeys(name for row in rows for name in row))

        def line(tag: str, row: Row) -> str:
            shade = {name: ' class="paper"' if name.startswith("Paper") else "" for name in columns}
            return "<tr>" + "".join(f"<{tag}{shade[name]}>{escape(str(row.get(name, '')))}</{tag}>" for name in columns)

        body = line("th", {name: name for name in columns}) + "".join(line("td", row) for row in rows)
        self._parts.append(f'<div class="{style}"><table><caption>{escape(caption)}</caption>{body}</table></div>')

    def figure(self, figure: Figure, description: str) -> None:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=90)
        source = base64.b64encode(buffer.getvalue()).decode()
        picture = f'<img alt="{escape(description)}" src="data:image/png;base64,{source}">'
        self._parts.append(f"<p><b>{escape(description)}</b><br>{picture}")

    def write(self, path: Path, headline: Mapping[str, object]) -> None:
        later, self._parts = self._parts, [f"<h1>{escape(self._title)}</h1><p>{NOTICE}</p>"]
        figures = [{"Figure": name, "Value": value} for name, value in headline.items()]
        self.table("Headline figures", figures, style="headline")
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(self._title)}</title>'
        head += f"<style>{STYLE}</style>"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(head + "\n".join(self._parts + later), encoding="utf-8")


def panels(count: int, columns: int, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    figure = Figure(figsize=(13, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def draw_bland_altman(axes: Axes, title: str, reference: Values, measured: Values) -> Agreement:
    found = agreement(reference, measured)
    axes.scatter((reference + measured) / 2, measured - reference, s=12)
    for level, style in ((found.bias, "-"), (found.lower_limit, "--"), (found.upper_limit, "--")):
        axes.axhline(level, linestyle=style, color="grey")
    axes.set(title=title, xlabel="Mean", ylabel="Ours less the experts'")
    return found


def draw_confusion(axes: Axes, title: str, counts: NDArray[np.int_], names: Sequence[str]) -> None:
    axes.imshow(counts, cmap="Blues")
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if count > counts.max() / 2 else "black"
        )
    axes.set(title=title, xlabel="Predicted", ylabel="True")
    axes.set_xticks(range(counts.shape[1]), names[: counts.shape[1]], fontsize=8)
    axes.set_yticks(range(counts.shape[0]), names[: counts.shape[0]], fontsize=8)
