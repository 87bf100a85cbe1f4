"""The Styles tab: add a style, look through the library, and train further."""

from typing import Any

import gradio as gr

from kasdg.errors import KasdgError
from kasdg.styles.library import load_style, remove_style, style_names, user_style_names
from kasdg.ui import markup
from kasdg.ui.new_style import NewStyle
from kasdg.ui.studio import DEFAULT_STYLE, Studio
from kasdg.ui.training_panel import TrainingPanel
from kasdg.ui.widgets import QUIET, Pickers, Updates, refusals

_CONFIRM = "name => confirm(`Remove the style ${name}, and any checkpoint trained on it?`) ? name : null"


class StylesTab:
    def __init__(self, studio: Studio, pickers: Pickers, page_load: Any) -> None:
        self._studio = studio
        with gr.Row():
            with gr.Column(min_width=320, elem_classes="card"):
                self.new = NewStyle(studio)
            with gr.Column(min_width=320):
                with gr.Column(elem_classes="card"):
                    about = "The styles that come with the program are model-written imitations, not quotations."
                    gr.HTML(markup.heading("Library", about))
                    with gr.Row(elem_classes="card-top"):
                        self.style = pickers.add("Style in the library", DEFAULT_STYLE, container=False, min_width=120)
                        self.chat = gr.Button("Chat", size="md", min_width=70)
                        self.remove = gr.Button("Remove", size="md", min_width=90, interactive=False)
                    self.sentences = gr.HTML(elem_id="library")
                with gr.Column(elem_classes="card"):
                    TrainingPanel(studio, self.style, page_load)
        gr.on([self.style.change, page_load], self.describe, self.style, [self.sentences, self.remove], **QUIET)
        self.remove.click(self.delete, self.style, self.style, js=_CONFIRM, **QUIET)

    def describe(self, style: str | None) -> list[Any]:
        try:
            shown = markup.sentence_preview(load_style(style or DEFAULT_STYLE).sentences)
        except KasdgError as error:  # a damaged style can still be removed
            shown = markup.note(str(error), "problem")
        return [shown, gr.update(interactive=style in user_style_names())]

    def delete(self, style: str | None) -> Updates:
        """`style` is None if the visitor thought better of it."""
        if style is None:
            return gr.skip()
        with refusals():
            self._studio.check_not_training(style)
            remove_style(style)
        return gr.update(choices=style_names(), value=DEFAULT_STYLE)
