"""The loss of a training run, step by step."""

from collections.abc import Sequence

import plotly.graph_objects as go

from kasdg.ui.plots.panel import AMBER, GRID, INDIGO, LEGEND, Panel, figure, titled


def loss(records: Sequence[dict[str, float]]) -> Panel:
    """`records` are what `fit` reports. A step that had nothing to learn from has no loss."""
    traces = [
        go.Scatter(
            x=[record["step"] for record in records if key in record],
            y=[record[key] for record in records if key in record],
            name=name,
            mode="lines+markers",
            line={"color": colour, "width": 1.5},
            marker={"size": size},
        )
        for key, name, colour, size in (("total", "training", INDIGO, 3), ("validation", "validation", AMBER, 9))
    ]
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True}
    axes = {"xaxis": axis | {"title": titled("step"), "rangemode": "tozero"}, "yaxis": axis | {"title": titled("loss")}}
    caption = "Lower is better. The weights with the lowest validation loss are the ones kept."
    return Panel(figure(traces, 250, legend=LEGEND, showlegend=True, **axes), caption)
