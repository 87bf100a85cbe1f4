"""Figure 3: retrieved style states, filtered features and response states, mapped by t-SNE."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from sklearn.manifold import TSNE
from sklearn.metrics.pairwise import paired_cosine_distances

from kasdg.reply import Reply
from kasdg.ui.plots.panel import AMBER, GRID, INDIGO, LEGEND, TEAL, Panel, figure, hover

_KINDS = (("retrieved", AMBER, "square"), ("filtered", INDIGO, "diamond"), ("response", TEAL, "circle"))
_PAIRS = ((2, 1), (2, 0), (1, 0))
_PERPLEXITY = 10


def tsne(conversation: Mapping[int, Reply], samples: Sequence[Reply]) -> Panel:
    """Each reply gives three points. The conversation's are large and joined, and show their turn's number."""
    replies = [*conversation.values(), *samples]
    states = np.array([_states(reply) for reply in replies], dtype=np.float64)  # (replies, kinds, width)
    points = _embedded(states.reshape(-1, states.shape[-1])).reshape(len(replies), len(_KINDS), 2)
    own = len(conversation)
    line = {"color": "rgba(128,128,128,0.55)", "width": 1, "dash": "dot"}
    traces = [
        go.Scatter(x=x.tolist(), y=y.tolist(), mode="lines", line=line, hoverinfo="skip", showlegend=False)
        for x, y in points[:own].transpose(0, 2, 1)
    ]
    for kind, (name, colour, symbol) in enumerate(_KINDS):
        marker = {"color": colour, "symbol": symbol}
        for part, look in (
            (slice(own, None), {"mode": "markers", "marker": marker | {"size": 9, "opacity": 0.6}}),
            (slice(own), _numbered(conversation, marker)),
        ):
            x, y = points[part, kind].T.tolist()
            texts = [_descriptions(reply)[kind] for reply in replies[part]]
            traces.append(go.Scatter(x=x, y=y, name=name, legendgroup=name, hovertext=texts, hoverinfo="text", **look))
    axis = {"showticklabels": False, "zeroline": False, "gridcolor": GRID, "nticks": 6}
    return Panel(
        figure(traces, 340, xaxis=axis, yaxis=axis, legend=LEGEND | {"tracegroupgap": 0}),
        f"Close points are alike to the model. Your turns are numbered; the rest are {len(samples)} samples.",
        "Mean cosine distances within a turn, in the model's own space: t-SNE distorts them.",
        tuple(
            (f"{_KINDS[a][0]} to {_KINDS[b][0]}", float(paired_cosine_distances(states[:, a], states[:, b]).mean()))
            for a, b in _PAIRS
        ),
    )


def _states(reply: Reply) -> list[np.ndarray]:
    assert reply.evidence
    return [reply.evidence.style_state, reply.evidence.filtered_state, reply.evidence.response_state]


def _embedded(vectors: np.ndarray) -> np.ndarray:
    """The start is random, though seeded, because the default (PCA) divides by zero on identical vectors."""
    perplexity = min(_PERPLEXITY, len(vectors) - 1)
    mapper = TSNE(perplexity=perplexity, metric="cosine", init="random", method="exact", max_iter=600, random_state=0)
    return mapper.fit_transform(vectors)


def _numbered(numbers: Iterable[int], marker: dict[str, str]) -> dict[str, object]:
    return {
        "mode": "markers+text",
        "marker": marker | {"size": 18},
        "text": [str(number) for number in numbers],
        "textfont": {"color": "white", "size": 11},
        "showlegend": False,
    }


def _descriptions(reply: Reply) -> list[str]:
    nearest, style = reply.retrieved[0], reply.request.style
    return [
        hover(f"{len(reply.retrieved)} {style} sentences. The nearest:", nearest.text, f"Source: {nearest.source}"),
        hover("What selection kept of them for:", reply.request.message),
        hover(f"The reply, in {style}:", reply.text),
    ]
