"""The `kasdg` program."""

import io
import os
import sys
from typing import Annotated

import typer

from kasdg import __version__
from kasdg.cli import app, chat, data, evaluate, fit, plot, reply, serve, style
from kasdg.errors import KasdgError

cli = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
cli.command()(app.app)
cli.command()(reply.reply)
cli.command()(chat.chat)
cli.command()(serve.serve)
cli.command()(fit.fit)
cli.command()(evaluate.evaluate)
cli.command()(plot.plot)
cli.add_typer(style.cli, name="style")
cli.add_typer(data.cli, name="data")


@cli.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A local chatbot that answers in any writing style and shows where the style came from."""
    if version:
        print(f"kasdg {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for torch on Linux, which spare page faults
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cli(arguments)
    except KasdgError as error:
        sys.exit(f"Error: {error}")
