"""“Train further”: starting, watching and stopping the server's one training run."""

from typing import Any

import gradio as gr

from kasdg.ui import markup
from kasdg.ui.plots.loss import loss
from kasdg.ui.studio import Studio
from kasdg.ui.widgets import QUIET, PanelView, Updates, refusals


class TrainingPanel:
    def __init__(self, studio: Studio, style: gr.Dropdown, page_load: Any) -> None:
        self._studio = studio
        limit = f"It trains for up to {studio.training.minutes:g} minutes. " if studio.training.minutes else ""
        about = f"Sharpens the style chosen above, and no other. {limit}You can chat meanwhile."
        gr.HTML(markup.heading("Train further", about))
        with gr.Row():
            self.start = gr.Button("Train further", min_width=120)
            self.stop = gr.Button("Stop", min_width=120, interactive=False)
        with gr.Column(visible=False) as self.progress:
            self.status = gr.HTML(elem_id="training-status")
            self.loss = PanelView("loss", loss([]))
        self.timer = gr.Timer(1, active=False)
        outputs = [self.start, self.stop, self.progress, self.status, self.timer, *self.loss.parts]
        self.start.click(self.train, style, outputs, **QUIET)
        self.stop.click(self.halt, None, outputs, **QUIET)
        gr.on([self.timer.tick, page_load], self.watch, None, outputs, **QUIET)

    def train(self, style: str) -> Updates:
        with refusals():
            self._studio.train(style)
        return self.watch()

    def halt(self) -> Updates:
        if self._studio.run:
            self._studio.run.stop()
        return self.watch()

    def watch(self) -> Updates:
        run = self._studio.run
        if run is None:
            return {self.progress: gr.update(visible=False)}
        running = run.running  # read before the status, so that the last tick shows the outcome
        return {
            self.start: gr.update(interactive=not running),
            self.stop: gr.update(interactive=running),
            self.timer: gr.Timer(active=running),
            self.progress: gr.update(visible=True),
            self.status: markup.note(run.status, "caption"),
            **self.loss.show(loss(list(run.records))),
        }
