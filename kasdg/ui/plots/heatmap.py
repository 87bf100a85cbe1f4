"""Figure 4: the selection weights between a message's words and the retrieved sentences' words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import plotly.graph_objects as go

from kasdg.errors import KasdgError
from kasdg.reply import Reply
from kasdg.ui.plots.panel import Panel, figure, hover, titled, word_axis
from kasdg.ui.plots.words import whole_words

MOST_COLUMNS = 18
# The colour rises fastest near zero, or one sharp match would wash out the rest.
_COLOURS = [
    [0, "rgba(99,102,241,0.05)"],
    [0.1, "rgba(99,102,241,0.35)"],
    [0.45, "rgba(99,102,241,0.85)"],
    [1, "#9333ea"],
]


@dataclass(frozen=True)
class _Column:
    word: str
    sentence: int  # its place among the retrieved
    weights: np.ndarray  # from each word of the message


def heatmap(reply: Reply, sentence: int | None = None) -> Panel:
    """The most attended words, or all the words of the retrieved sentence with that number (from 1)."""
    evidence = reply.evidence
    assert evidence
    if sentence is not None and not 1 <= sentence <= len(reply.retrieved):
        raise KasdgError(f"The sentence must be between 1 and {len(reply.retrieved)}, not {sentence}.")
    rows = whole_words(reply.request.message, evidence.message_spans)
    every = _columns(reply, rows.mean(evidence.weights))
    shown = _most_attended(every) if sentence is None else [c for c in every if c.sentence == sentence - 1]
    trace = go.Heatmap(
        z=np.stack([column.weights for column in shown], axis=1).tolist(),
        text=[[_cell(reply, word, column, row) for column in shown] for row, word in enumerate(rows.texts)],
        hoverinfo="text",
        colorscale=_COLOURS,
        zmin=0,
        zmax=max(column.weights.max() for column in shown),
        xgap=2,
        ygap=2,
        colorbar={"thickness": 8, "outlinewidth": 0, "tickformat": ".1~%", "nticks": 5, "xpad": 4, "ypad": 0},
    )
    drawn = figure(
        [trace],
        height=max(min(400, 150 + 50 * len(rows.texts)), 130 + 17 * len(rows.texts)),
        xaxis=word_axis([column.word for column in shown], tickangle=-70, title=titled("retrieved words")),
        yaxis=word_axis(rows.texts, autorange="reversed"),
    )
    on_words, on_shown = (sum(column.weights.mean() for column in part) for part in (every, shown))
    sources = ", ".join(dict.fromkeys(reply.retrieved[column.sentence].source for column in shown))
    detail = f"Not shown: {max(on_words - on_shown, 0):.0%} on other words, {max(1 - on_words, 0):.0%} on punctuation."
    if evidence.message_spans[-1][1] < len(reply.request.message):
        detail += f" Selection reads the message's first {len(evidence.message_spans)} tokens."
    caption = "A strong cell means that the message's word (row) drew on that retrieved word (column)."
    return Panel(drawn, caption, f"{detail} Source: {sources}.")


def side_by_side(replies: Sequence[Reply]) -> list[Panel]:
    """One message under several styles, on one colour scale."""
    panels = [heatmap(reply) for reply in replies]
    ceiling = max(panel.figure.data[0].zmax for panel in panels)
    return [replace(panel, figure=panel.figure.update_traces(zmax=ceiling)) for panel in panels]


def _columns(reply: Reply, weights: np.ndarray) -> list[_Column]:
    assert reply.evidence
    columns, start = [], 0
    for place, (sentence, spans) in enumerate(zip(reply.retrieved, reply.evidence.sentence_spans, strict=True)):
        words = whole_words(sentence.text, spans)
        summed = words.tokens @ weights[:, start : start + len(spans)].T
        columns += [_Column(word, place, own) for word, own in zip(words.texts, summed, strict=True)]
        start += len(spans)
    return columns


def _most_attended(columns: Sequence[_Column]) -> list[_Column]:
    """Every row's first choice, then every row's second, and so on, with no word twice; in the message's order."""
    weights = np.stack([column.weights for column in columns])
    best_rank = (-weights).argsort(axis=0, kind="stable").argsort(axis=0).min(axis=1)
    chosen: dict[str, _Column] = {}
    for place in np.lexsort((-weights.max(axis=1), best_rank)).tolist():
        chosen.setdefault(columns[place].word.casefold(), columns[place])
    return sorted(list(chosen.values())[:MOST_COLUMNS], key=lambda column: column.weights.argmax())


def _cell(reply: Reply, word: str, column: _Column, row: int) -> str:
    origin = f"{column.sentence + 1}. {reply.retrieved[column.sentence].text}"
    return hover(f"{word} → {column.word}: {column.weights[row]:.1%}", origin)
