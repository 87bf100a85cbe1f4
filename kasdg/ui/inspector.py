"""The plots under the chat. They are drawn by events of their own, once the reply is on the page."""

import gradio as gr

from kasdg.ui import markup
from kasdg.ui.conversation import Conversation
from kasdg.ui.plots.gate import gate
from kasdg.ui.plots.heatmap import heatmap
from kasdg.ui.plots.panel import placeholder, shortened
from kasdg.ui.plots.tsne import tsne
from kasdg.ui.studio import Studio
from kasdg.ui.widgets import QUIET, PanelView, Updates, refusals

_OVERVIEW = ("The most attended words", 0)
_MAPPED_TURNS = 30  # the latest: exact t-SNE is quadratic


class Inspector:
    def __init__(self, studio: Studio, conversation: gr.State, revision: gr.State) -> None:
        self._studio = studio
        self._no_heatmap = placeholder("Send a message to see which retrieved words it drew on.")
        self._no_tsne = placeholder("Send a message to see where its reply lies among others.")
        self._no_gate = placeholder("Send a message to see how much style each word of the reply took.")
        gr.HTML(markup.heading("Inside the reply", "Click an earlier reply to look inside that one."), elem_id="inside")
        with gr.Row(equal_height=True):
            with gr.Column(min_width=320, elem_classes="card"):
                with gr.Row(elem_classes="card-top"):
                    gr.HTML("<h3>Selection attention</h3>")
                    self.sentence = gr.Dropdown(
                        [_OVERVIEW], value=0, label="Sentence", container=False, filterable=False, elem_id="sentence"
                    )
                self.heatmap = PanelView("heatmap", self._no_heatmap)
            with gr.Column(min_width=320, elem_classes="card"):
                with gr.Row(elem_classes="card-top"):
                    gr.HTML("<h3>Map of states (t-SNE)</h3>")
                self.tsne = PanelView("tsne", self._no_tsne)
        with gr.Column(elem_classes="card"):
            gr.HTML("<h3>Style gate</h3>")
            self.gate = PanelView("gate", self._no_gate)
        quick = [self.sentence, *self.heatmap.parts, *self.gate.parts]
        revision.change(self.draw_attention, conversation, quick, trigger_mode="always_last", **QUIET).then(
            self.draw_tsne, conversation, self.tsne.parts, trigger_mode="always_last", **QUIET
        )
        self.sentence.input(self.draw_sentence, [conversation, self.sentence], self.heatmap.parts, **QUIET)

    def draw_attention(self, conversation: Conversation) -> Updates:
        turn = conversation.inspected
        retrieved = enumerate(turn.reply.retrieved if turn else [], start=1)
        choices = [_OVERVIEW, *((f"{number}. {shortened(s.text, 60)}", number) for number, s in retrieved)]
        return {
            self.sentence: gr.update(choices=choices, value=0),
            **self.draw_sentence(conversation, 0),
            **self.gate.show(gate(turn.reply) if turn else self._no_gate),
        }

    def draw_sentence(self, conversation: Conversation, number: int | None) -> Updates:
        turn = conversation.inspected
        with refusals():
            return self.heatmap.show(heatmap(turn.reply, number or None) if turn else self._no_heatmap)

    def draw_tsne(self, conversation: Conversation) -> Updates:
        turn, turns = conversation.inspected, conversation.turns
        if turn is None:
            return self.tsne.show(self._no_tsne)
        with refusals():
            samples = self._studio.samples.begin(turn.reply.request.style, turn.checkpoint).result()
        alike = [(number, t.reply) for number, t in enumerate(turns, start=1) if t.checkpoint == turn.checkpoint]
        return self.tsne.show(tsne(dict(alike[-_MAPPED_TURNS:]), samples))
