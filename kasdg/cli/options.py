"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Style = Annotated[str, typer.Option(help="formal, informal, arxiv, holmes, or any name in `style list`.")]
Checkpoint = Annotated[Path | None, typer.Option(help="Answer every style from this checkpoint folder.")]
Seed = Annotated[int | None, typer.Option(help="Makes the replies repeatable.")]
Strength = Annotated[float, typer.Option(help="How far the style gate opens: 0 is plain, 2 is the most.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
