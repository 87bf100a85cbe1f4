"""What the plots share: their look, their captions, and text that Plotly cannot take for HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go

# Mid tones on a clear background, so that one figure suits both a light and a dark page.
INDIGO, AMBER, TEAL = "#6366f1", "#e09112", "#14a394"
GRID = "rgba(128,128,128,0.2)"
CONFIG = {
    "displaylogo": False,
    "responsive": True,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"scale": 3},
}
LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}


@dataclass(frozen=True)
class Panel:
    """A figure and the plain text that goes under it."""

    figure: go.Figure
    caption: str = ""  # how to read it, in one line
    detail: str = ""
    numbers: tuple[tuple[str, float], ...] = ()

    def caption_html(self) -> str:
        cells = "".join(f"<div><dt>{escape(name)}</dt><dd>{value:.2f}</dd></div>" for name, value in self.numbers)
        numbers = f'<dl class="numbers">{cells}</dl>' if cells else ""
        return f'<p class="caption">{escape(self.caption)}</p>{numbers}<p class="detail">{escape(self.detail)}</p>'


def figure(traces: Sequence[Any], height: int, **layout: Any) -> go.Figure:
    clear = "rgba(0,0,0,0)"
    look = {
        "template": {},
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
        "paper_bgcolor": clear,
        "plot_bgcolor": clear,
        "font": {"family": "IBM Plex Sans, system-ui, sans-serif", "size": 12, "color": "#44403c"},
        "hoverlabel": {"bgcolor": "#292524", "bordercolor": "#292524", "font": {"color": "white"}, "align": "left"},
        "dragmode": False,  # a drag scrolls the page on a phone
    }
    return go.Figure(list(traces), look | layout)


def placeholder(text: str) -> Panel:
    hidden = {"visible": False}
    note = {"text": hover(text), "showarrow": False, "opacity": 0.7, "font": {"size": 13}}
    return Panel(figure([], 110, xaxis=hidden, yaxis=hidden, annotations=[note]))


def word_axis(words: Sequence[str], **settings: Any) -> dict[str, Any]:
    """Plotly gives equal category labels one position, so the axis is of integers with the words as tick text."""
    labels = [escape(shortened(word, 16), quote=False) for word in words]
    ticks = {"tickmode": "array", "tickvals": list(range(len(words))), "ticktext": labels, "ticks": ""}
    return ticks | {"showgrid": False, "zeroline": False, "automargin": True, "fixedrange": True} | settings


def titled(text: str) -> dict[str, Any]:
    return {"text": text, "standoff": 8, "font": {"size": 11}}


def hover(*paragraphs: str) -> str:
    lines = (line for paragraph in paragraphs for line in textwrap.wrap(shortened(paragraph, 240), 44))
    return "<br>".join(escape(line, quote=False) for line in lines)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
