"""The `plot` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kasdg.cli import options
from kasdg.config import Decoding
from kasdg.errors import KasdgError
from kasdg.storage import write_atomically


def plot(
    kind: Annotated[Literal["heatmap", "two-styles", "gate", "tsne"], typer.Argument(help="The figure to draw.")],
    text: Annotated[str, typer.Argument(help="The message.")],
    style: options.Style = "holmes",
    versus: Annotated[str, typer.Option(help="For two-styles: the second style.")] = "informal",
    sentence: Annotated[int | None, typer.Option(min=1, help="For heatmap: one retrieved sentence's number.")] = None,
    out: Annotated[Path | None, typer.Option(help="The file to write. By default, KIND.html.")] = None,
    checkpoint: options.Checkpoint = None,
    seed: options.Seed = None,
    strength: options.Strength = Decoding.strength,
) -> None:
    """Answer a message and save a figure of that reply as self-contained HTML."""
    from kasdg.requests import make_request

    if sentence is not None and kind != "heatmap":
        raise KasdgError("--sentence is for the heatmap alone.")
    styles = [style, versus] if kind == "two-styles" else [style]
    requests = [make_request(text, name, seed=seed, decoding=Decoding(strength)) for name in styles]

    from kasdg.chatbot import Chatbot
    from kasdg.ui.plots import gate, heatmap, standalone, tsne
    from kasdg.ui.samples import sample_replies

    chatbot = Chatbot.load(checkpoint)
    replies = [next(chatbot.replies([request])) for request in requests]  # alone, so that a seed repeats `reply`
    match kind:
        case "heatmap":
            panels = [heatmap.heatmap(replies[0], sentence)]
        case "two-styles":
            panels = heatmap.side_by_side(replies)
        case "gate":
            panels = [gate.gate(replies[0])]
        case "tsne":
            panels = [tsne.tsne({1: replies[0]}, sample_replies(chatbot, style))]
    path = out or Path(f"{kind}.html")
    write_atomically(path, standalone.standalone_html(replies, panels).encode())
    print(path)
