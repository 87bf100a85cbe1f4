"""The whole page: its header, its tabs, and the events that cross between them."""

import gradio as gr

from kasdg.styles.library import style_names
from kasdg.ui.chat_tab import ChatTab
from kasdg.ui.compare_tab import CompareTab
from kasdg.ui.studio import Studio
from kasdg.ui.styles_tab import StylesTab
from kasdg.ui.widgets import QUIET, Pickers, Updates

_HEADER = "<h1>KASDG</h1><p>Chat in any writing style, and see where the style came from.</p>"
_REFIT_PLOTS = "() => { setTimeout(() => window.dispatchEvent(new Event('resize')), 50); }"
_UPLOAD_SWEEP, _UPLOAD_LIFE = 600, 3600  # seconds


def build_page(studio: Studio) -> gr.Blocks:
    cache = (_UPLOAD_SWEEP, _UPLOAD_LIFE)
    with gr.Blocks(title="KASDG", analytics_enabled=False, fill_width=True, delete_cache=cache) as page:
        pickers = Pickers()
        gr.HTML(_HEADER, elem_id="header")
        with gr.Tabs() as tabs:
            with gr.Tab("Chat", id="chat"):
                chat = ChatTab(studio, pickers)
            with gr.Tab("Compare"):
                CompareTab(studio, pickers)
            with gr.Tab("Styles"):
                styles = StylesTab(studio, pickers, page.load)

        def chat_in(style: str | None) -> Updates:
            if style is None:
                return gr.skip()
            chosen = {p: gr.update(choices=style_names(), value=style) for p in (chat.settings.style, styles.style)}
            return {tabs: gr.Tabs(selected="chat"), **chosen}

        outputs = [tabs, chat.settings.style, styles.style]
        styles.chat.click(chat_in, styles.style, outputs, **QUIET)
        styles.new.on_added.success(chat_in, styles.new.added, outputs, **QUIET)
        pickers.refresh_on(page.load, tabs.change, chat.settings.folded.expand)
        tabs.change(None, js=_REFIT_PLOTS, **QUIET)  # a plot drawn in a hidden tab did not know its width
    return page.queue(api_open=False, max_size=256, default_concurrency_limit=8)
