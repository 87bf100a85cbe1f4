"""Gradio pieces that the tabs share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import gradio as gr
from gradio.components.plot import PlotData
from plotly.io.json import to_json_plotly

from kasdg.config import MAX_MESSAGE_CHARACTERS
from kasdg.errors import KasdgError
from kasdg.styles.library import style_names
from kasdg.ui.plots.panel import CONFIG, Panel

Updates = dict[Any, Any]  # by component: what an event handler is given, and what it returns
Inputs = set[Any]  # components, whose values a handler is given as one dictionary

# An event is otherwise a public endpoint, and covers its outputs with a timer while it runs.
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# Replies that are asked for together are written together, so several may wait on the model at once.
ON_MODEL: dict[str, Any] = QUIET | {"concurrency_id": "model", "concurrency_limit": 16}


@contextmanager
def refusals() -> Iterator[None]:
    """Show a problem that the visitor can fix. Gradio reads the message as HTML."""
    try:
        yield
    except KasdgError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error


def message_box(elem_id: str, button: str, value: str = "") -> gr.Textbox:
    """It has no `max_length`, which would cut a pasted text short in silence: the server refuses with the reason."""
    hint = f"Type up to {MAX_MESSAGE_CHARACTERS:,} characters"
    return gr.Textbox(
        value, label="Message", show_label=False, placeholder=hint, max_lines=6, submit_btn=button, elem_id=elem_id
    )


class PanelView:
    """A plot with its caption under it."""

    def __init__(self, elem_id: str, panel: Panel) -> None:
        self.plot = gr.Plot(_plot_data(panel), show_label=False, container=False, elem_id=elem_id)
        self.caption = gr.HTML(panel.caption_html(), elem_id=f"{elem_id}-caption")
        self.parts = [self.plot, self.caption]

    def show(self, panel: Panel) -> Updates:
        return {self.plot: _plot_data(panel), self.caption: panel.caption_html()}


def _plot_data(panel: Panel) -> PlotData:
    return PlotData(type="plotly", plot=to_json_plotly(panel.figure.to_plotly_json() | {"config": CONFIG}))


class Pickers:
    """Dropdowns whose choices, the styles and checkpoints on disk, change while the server runs."""

    def __init__(self) -> None:
        self._choices: dict[gr.Dropdown, Callable[[], list[str]]] = {}

    def add(self, label: str, value: Any, choices: Callable[[], list[str]] = style_names, **more: Any) -> gr.Dropdown:
        dropdown = gr.Dropdown(choices(), value=value, label=label, interactive=True, **more)
        self._choices[dropdown] = choices
        return dropdown

    def refresh_on(self, *triggers: Any) -> None:
        gr.on(triggers, self._refresh, set(self._choices), list(self._choices), trigger_mode="always_last", **QUIET)

    def _refresh(self, values: Updates) -> Updates:
        """A value is written only if it is gone, so that a choice made meanwhile is not undone."""
        updates = {}
        for dropdown, choices in self._choices.items():
            names, value = choices(), values[dropdown]
            kept = [name for name in value if name in names] if isinstance(value, list) else value
            kept = kept if isinstance(kept, list) or kept in names else dropdown.value
            updates[dropdown] = gr.update(choices=names) if kept == value else gr.update(choices=names, value=kept)
        return updates
