"""The `style` commands."""

from pathlib import Path
from typing import Annotated

import typer

from kasdg.config import BUILT_IN_STYLES
from kasdg.errors import KasdgError
from kasdg.progress import notify
from kasdg.styles import library

cli = typer.Typer(help="Add, list, show and remove styles.", no_args_is_help=True, rich_markup_mode=None)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The style's name.")]


@cli.command()
def add(
    name: Name,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, folders or zip archives.")],
    speaker: Annotated[str | None, typer.Option(help="Whose messages to take from a chat export.")] = None,
    column: Annotated[str | None, typer.Option(help="The name or number of a table's text column.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a style of this name, and remove its trained checkpoint.")
    ] = False,
) -> None:
    """Make a style from your own text.

    Reads plain text, Markdown, HTML, EPUB, DOCX, PDF, SRT, VTT, CSV, TSV, JSON, JSONL, and WhatsApp and Telegram
    exports.
    """
    from kasdg.corpus.documents import read_sentences
    from kasdg.corpus.language import language_warning

    library.check_name(name, replace)
    style = library.add_style(name, read_sentences(files, speaker, column), replace)
    print(f"Added {name} with {len(style.sentences):,} sentences.")
    if warning := language_warning(style.texts):
        notify(warning)


@cli.command("list")
def list_styles() -> None:
    """List the styles and their sizes."""
    names, own = library.style_names(), library.user_style_names()
    width = max(map(len, names))
    for name in names:
        kind = "yours" if name in own else "built-in" if name in BUILT_IN_STYLES else "starter voice"
        try:
            print(f"{name:<{width}}  {library.count_sentences(name):>7,} sentences  {kind}")
        except KasdgError as error:
            notify(str(error))


@cli.command()
def show(name: Name) -> None:
    """Print a style, a sentence a line."""
    print("\n".join(" ".join(text.splitlines()) for text in library.load_style(name).texts))


@cli.command()
def remove(name: Name) -> None:
    """Remove one of your styles, and its trained checkpoint."""
    library.remove_style(name)
    print(f"Removed {name}.")
