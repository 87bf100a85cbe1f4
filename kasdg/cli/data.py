"""The `data` command."""

from typing import Annotated

import typer

from kasdg.corpus.pulled import DATASETS

cli = typer.Typer(no_args_is_help=True, help="Fetch the papers' data.")


@cli.command()
def pull(name: Annotated[str, typer.Argument(help=", ".join(DATASETS))]) -> None:
    """Download a data set. Its text joins its style's bank, and `fit` and `evaluate` use it."""
    from kasdg.corpus import downloads

    folder = downloads.pull(name)
    print(f"{name} is in {folder}, and has joined the {DATASETS[name].style} style. Delete the folder to undo that.")
