"""The `serve` command."""

from typing import Annotated

import typer

from kasdg.cli import options
from kasdg.listening import check_address


def serve(
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    checkpoint: options.Checkpoint = None,
    key: Annotated[str | None, typer.Option(envvar="KASDG_API_KEY", help="The API key that clients must send.")] = None,
) -> None:
    """Serve an OpenAI-compatible API, in which each style is a model."""
    check_address(host, port, key, "--key")

    import uvicorn

    from kasdg.chatbot import Chatbot
    from kasdg.server import create_api

    uvicorn.run(create_api(Chatbot.load(checkpoint), key, host), host=host, port=port, access_log=False)
