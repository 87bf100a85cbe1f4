"""Panels as one HTML file that needs no network."""

from collections.abc import Sequence
from html import escape

from kasdg.reply import Reply
from kasdg.ui.plots.panel import CONFIG, Panel

_CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #292524; max-width: 1200px; margin: 2em auto; padding: 0 1em }
main, .numbers { display: flex; flex-wrap: wrap; gap: 1em 2em }
section { flex: 1 1 340px; min-width: 0 }
h1 { font-size: 1.3em } dd { margin: 0; font-weight: 600 } dt, .detail { color: #78716c; font-size: 0.9em }
"""


def standalone_html(replies: Sequence[Reply], panels: Sequence[Panel]) -> str:
    """The replies answer one message; each stands above its panel."""
    sections = "".join(
        f"<section><p><b>{escape(reply.request.style)}:</b> {escape(reply.text)}</p>"
        + panel.figure.to_html(CONFIG, include_plotlyjs=place == 0, full_html=False, div_id=f"plot-{place}")
        + f"{panel.caption_html()}</section>"
        for place, (reply, panel) in enumerate(zip(replies, panels, strict=True))
    )
    message = escape(replies[0].request.message)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{message}</title><style>{_CSS}</style><h1>{message}</h1><main>{sections}</main></html>"
    )
