"""The `app` command."""

import os
import sys
import time
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from kasdg.cli import options
from kasdg.listening import check_address
from kasdg.progress import notify


def app(
    port: options.Port = 7860,
    host: options.Host = "127.0.0.1",
    checkpoint: options.Checkpoint = None,
    password: Annotated[
        str | None, typer.Option(envvar="KASDG_PASSWORD", help="Visitors must give it. Needed beyond loopback.")
    ] = None,
) -> None:
    """Open the chat page."""
    check_address(host, port, password, "--password")
    notify("Loading the models.")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

    from kasdg.chatbot import Chatbot
    from kasdg.ui.launch import serving
    from kasdg.ui.studio import Studio

    with suppress(KeyboardInterrupt), serving(Studio(Chatbot.load(checkpoint)), host, port, password) as page:
        print(f"The page is at {page.local_url} (Ctrl-C stops it)", flush=True)
        if sys.stdout.isatty() and _has_desktop():
            webbrowser.open(str(page.local_url))
        while True:  # a sleep, unlike a lock, gives way to Ctrl-C on every platform
            time.sleep(60)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this very terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
