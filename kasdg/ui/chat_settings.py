"""The controls that decide how a reply is written."""

from collections.abc import Callable

import gradio as gr

from kasdg.config import DECODING_RANGES, Decoding
from kasdg.errors import KasdgError
from kasdg.requests import make_request
from kasdg.styles.library import style_names
from kasdg.ui.conversation import Answered
from kasdg.ui.studio import DEFAULT_CHECKPOINT, DEFAULT_STYLE, Studio
from kasdg.ui.widgets import QUIET, Pickers, Updates, refusals

NO_BLEND = "(nothing)"
_SAMPLING = (
    ("temperature", "Temperature", "0 always takes the likeliest word", 0.05),
    ("top_p", "Top-p", "The share of likely words to draw from", 0.01),
    ("candidates", "Candidates", "Replies drawn, of which the best is kept", 1),
    ("beams", "Beams", "Above 1, beam search replaces sampling", 1),
    ("max_tokens", "Length", "Past this many tokens, the sentence is finished", 1),
)


class ChatSettings:
    """Made in two parts: the voice, above the chat, and then the rest, folded away under it."""

    def __init__(self, studio: Studio, pickers: Pickers) -> None:
        self._studio, self._pickers = studio, pickers
        with gr.Row(elem_id="voice"):
            self.style = pickers.add("Style", DEFAULT_STYLE, elem_id="style", min_width=140)
            self._sliders = {"strength": _slider("strength", "Strength", None, 0.1)}

    def add_folded(self) -> None:
        with gr.Accordion("Blend, checkpoint and sampling", open=False, elem_id="settings") as self.folded:
            with gr.Row():
                self.blend = self._pickers.add(
                    "Blend with", NO_BLEND, lambda: [NO_BLEND, *style_names()], info="A second style to mix in"
                )
                self.weight = gr.Slider(
                    0, 1, 0.5, step=0.05, label="Weight", info="The second style's share", buttons=[]
                )
                self.checkpoint = self._pickers.add(
                    "Checkpoint",
                    DEFAULT_CHECKPOINT,
                    lambda: list(self._studio.checkpoints()),
                    info="The one given at launch" if self._studio.chatbot.checkpoint else "A style's own, if trained",
                )
                self.seed = gr.Textbox(label="Seed", info="A whole number makes replies repeatable", max_lines=1)
            with gr.Row():
                self._sliders |= {setting[0]: _slider(*setting) for setting in _SAMPLING}
        self.controls = {self.style, self.blend, self.weight, self.checkpoint, self.seed, *self._sliders.values()}
        gr.on([self.style.change, self.checkpoint.change], self._anticipate, [self.style, self.checkpoint], **QUIET)

    def ask(self, values: Updates, message: str, history: list[str]) -> Callable[[], Answered]:
        """Check the message and the settings now; the function returned writes the reply."""
        style, weight = values[self.style], values[self.weight]
        blend = None if values[self.blend] == NO_BLEND else values[self.blend]
        seed = _seed(values[self.seed] or "")  # with none, the reply can share a batch
        decoding = Decoding(**{name: type(getattr(Decoding, name))(values[s]) for name, s in self._sliders.items()})
        request = make_request(message, style, history, seed, decoding, blend, weight)
        folder = self._studio.checkpoint(values[self.checkpoint], request.styles)
        chatbot = self._studio.chatbot.using(folder)
        return lambda: Answered(
            chatbot.reply(message, style, history, seed, decoding, blend=blend, weight=weight), folder
        )

    def _anticipate(self, style: str | None, checkpoint: str) -> None:
        if style:
            with refusals():
                self._studio.anticipate(style, checkpoint)


def _slider(name: str, label: str, info: str | None, step: float) -> gr.Slider:
    low, high = DECODING_RANGES[name]
    return gr.Slider(low, high, getattr(Decoding, name), step=step, label=label, info=info, buttons=[], min_width=170)


def _seed(text: str) -> int | None:
    try:
        return int(text) if text.strip() else None
    except ValueError as error:
        raise KasdgError("The seed must be a whole number, or empty.") from error
