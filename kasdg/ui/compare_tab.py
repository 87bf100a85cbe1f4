"""The Compare tab: one message to several systems, or to one system in several styles."""

from collections.abc import Iterator, Sequence
from html import escape

import gradio as gr

from kasdg.config import BUILT_IN_STYLES
from kasdg.errors import KasdgError
from kasdg.requests import make_request
from kasdg.styles.library import user_style_names
from kasdg.systems import SYSTEMS, find_system
from kasdg.ui import markup
from kasdg.ui.comparison import Entrant, Judge, Scored
from kasdg.ui.studio import DEFAULT_STYLE, Studio
from kasdg.ui.widgets import ON_MODEL, QUIET, Inputs, Pickers, Updates, message_box, refusals

BY_SYSTEM, BY_STYLE = "Systems, in one style", "Styles, from one system"
FIRST_SYSTEMS = ("kasdg", "kasdg-bart", "srjt", "s2s", "retrieval", "prompt")
_SCORES = (
    "Style: the chance that the reply is in the style, by a TF-IDF SVM that takes no part in writing or ranking it.",
    "Relevance: the cosine similarity of the message and the reply, by the retriever. It sees topic, not sense.",
)


class CompareTab:
    def __init__(self, studio: Studio, pickers: Pickers) -> None:
        self._judge = Judge(studio.chatbot)
        systems = list(SYSTEMS)
        with gr.Column(elem_classes="card"):
            self.mode = gr.Radio([BY_SYSTEM, BY_STYLE], value=BY_SYSTEM, label="Compare", container=False)
            with gr.Row() as by_system:
                self.style = pickers.add("Style", DEFAULT_STYLE)
                self.systems = gr.CheckboxGroup(
                    systems, value=list(FIRST_SYSTEMS), label="Systems", scale=3, min_width=280
                )
            with gr.Row(visible=False) as by_style:
                self.system = gr.Dropdown(systems, label="System")
                every = [*BUILT_IN_STYLES, *user_style_names()]
                self.styles = pickers.add("Styles", every, multiselect=True, scale=3, min_width=280)
            self.message = message_box("compare-message", "Compare", "My cat is ignoring me.")
        results = gr.HTML(markup.note("The replies will appear here, side by side.", "empty"), elem_id="results")
        gr.HTML("".join(map(markup.note, _SCORES)))
        self.mode.change(_rows_for, self.mode, [by_system, by_style], **QUIET)
        inputs: Inputs = {self.mode, self.style, self.systems, self.system, self.styles, self.message}
        self.message.submit(self.compare, inputs, results, **ON_MODEL)

    def compare(self, values: Updates) -> Iterator[str]:
        message = values[self.message] or ""
        if values[self.mode] == BY_SYSTEM:
            entrants = [Entrant(system, values[self.style]) for system in values[self.systems]]
        else:
            entrants = [Entrant(values[self.system], style) for style in values[self.styles] or ()]
        with refusals():
            if not entrants:
                raise KasdgError("Choose at least one system and one style.")
            for entrant in entrants:
                find_system(entrant.system)
                make_request(message, entrant.style)
        bodies = [markup.TYPING] * len(entrants)
        yield _columns(entrants, bodies)
        for place, entrant in enumerate(entrants):
            try:
                bodies[place] = _result(self._judge.score(message, entrant))
            except KasdgError as error:  # one system's trouble, such as missing weights, spares the others
                bodies[place] = markup.note(str(error), "problem")
            yield _columns(entrants, bodies)


def _rows_for(mode: str) -> list[Updates]:
    return [gr.update(visible=mode == own) for own in (BY_SYSTEM, BY_STYLE)]


def _columns(entrants: Sequence[Entrant], bodies: Sequence[str]) -> str:
    by_style = len({entrant.style for entrant in entrants}) > 1
    columns = []
    for entrant, body in zip(entrants, bodies, strict=True):
        title, about = (
            (entrant.style, entrant.system) if by_style else (entrant.system, SYSTEMS[entrant.system].description)
        )
        columns.append(f'<article class="card"><h3>{escape(title)}</h3>{markup.note(about)}{body}</article>')
    return f'<div class="columns">{"".join(columns)}</div>'


def _result(scored: Scored) -> str:
    reply = scored.reply
    quoted = [markup.note(f"Quoted from {s.source}") for s in reply.retrieved if s.text == reply.text]
    return (
        f'<div><p class="said">{escape(reply.text)}</p>{"".join(quoted[:1])}</div><div class="scores">'
        + markup.meter("style", f"{scored.style:.0%}", scored.style)
        + markup.meter("relevance", f"{scored.relevance:.2f}", scored.relevance)
        + markup.note(f"{scored.seconds:.2f} s · SVM accuracy {scored.accuracy:.0%}")
        + "</div>"
    )
