"""Figure 4's view: the inspected message under its own style and a second one, side by side."""

from collections.abc import Iterator

import gradio as gr

from kasdg.errors import KasdgError
from kasdg.ui import markup
from kasdg.ui.conversation import Conversation
from kasdg.ui.plots.heatmap import side_by_side
from kasdg.ui.plots.panel import placeholder
from kasdg.ui.studio import Studio
from kasdg.ui.widgets import ON_MODEL, QUIET, PanelView, Pickers, Updates, refusals


class TwoStyles:
    def __init__(self, studio: Studio, pickers: Pickers, conversation: gr.State, revision: gr.State) -> None:
        self._studio = studio
        self._halves: list[tuple[gr.HTML, PanelView]] = []
        with gr.Column(elem_classes="card"):
            with gr.Row(elem_classes="card-top"):
                gr.HTML("<h3>The same message in two styles</h3>")
                second = pickers.add("Second style", "informal", container=False, scale=0, min_width=170)
                button = gr.Button("Show side by side", size="md", min_width=150)
            with gr.Row(visible=False, elem_id="two-styles") as self._row:
                for side in ("left", "right"):
                    with gr.Column(min_width=290):
                        said = gr.HTML(elem_classes="quoted")
                        self._halves.append((said, PanelView(f"{side}-heatmap", placeholder(""))))
        outputs = [self._row, *(part for said, view in self._halves for part in (said, *view.parts))]
        button.click(self.draw_pair, [conversation, second], outputs, **ON_MODEL)
        revision.change(lambda: gr.update(visible=False), None, self._row, **QUIET)

    def draw_pair(self, conversation: Conversation, style: str) -> Iterator[Updates]:
        """Both come from one checkpoint, so that the style is all that differs."""
        turn = conversation.inspected
        with refusals():
            if turn is None:
                raise KasdgError("Send a message first.")
            waiting: Updates = {self._row: gr.update(visible=True)}
            for (said, view), text in zip(self._halves, (markup.voiced(turn.reply), markup.TYPING), strict=True):
                waiting |= {said: text, **view.show(placeholder(""))}
            yield waiting
            request, chatbot = turn.reply.request, self._studio.chatbot.using(turn.checkpoint)
            replies = [turn.reply, chatbot.reply(request.message, style, request.turns[:-1], None, request.decoding)]
        drawn: Updates = {}
        for (said, view), reply, panel in zip(self._halves, replies, side_by_side(replies), strict=True):
            drawn |= {said: markup.voiced(reply), **view.show(panel)}
        yield drawn
