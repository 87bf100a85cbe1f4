"""The style gate's value over a reply's words."""

import numpy as np
import plotly.graph_objects as go

from kasdg.reply import Reply
from kasdg.ui.plots.panel import GRID, INDIGO, Panel, figure, hover, titled, word_axis
from kasdg.ui.plots.words import whole_words


def gate(reply: Reply) -> Panel:
    assert reply.evidence
    words = whole_words(reply.text, reply.evidence.reply_spans)
    values = words.mean(np.array(reply.evidence.gates)).tolist()
    trace = go.Bar(
        x=list(range(len(values))),
        y=values,
        hovertext=[hover(f"{word}: {value:.2f}") for word, value in zip(words.texts, values, strict=True)],
        hoverinfo="text",
        marker={"color": values, "colorscale": [[0, "rgba(99,102,241,0.4)"], [1, INDIGO]], "cornerradius": 3},
    )
    scale = {"title": titled("gate"), "rangemode": "tozero", "gridcolor": GRID, "zeroline": False, "nticks": 4}
    drawn = figure([trace], 210, xaxis=word_axis(words.texts, tickangle=-45), yaxis=scale | {"automargin": True})
    caption = "The taller a bar, the more of the retrieved style was let in as that word of the reply was chosen."
    return Panel(drawn, caption, "The mean over the style blocks and the word's tokens, times the strength.")
