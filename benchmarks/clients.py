"""The API and the page on loopback ports, each with a real client."""

import shutil
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import openai
import uvicorn

from kasdg import Chatbot
from kasdg.server import create_api

if TYPE_CHECKING:
    from playwright.sync_api import Page

_HOST = "127.0.0.1"


@contextmanager
def over_http(chatbot: Chatbot) -> Iterator[Callable[[str, str], object]]:
    """Yields a function that sends a message to a style."""
    with socket.create_server((_HOST, 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_api(chatbot), log_level="error"))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        client = openai.OpenAI(base_url=f"http://{_HOST}:{listener.getsockname()[1]}/v1", api_key="unused")
        yield lambda text, style: client.chat.completions.create(
            model=style, messages=[{"role": "user", "content": text}]
        )
        server.should_exit = True


@contextmanager
def in_browser(chatbot: Chatbot) -> Iterator["Page"]:
    """It needs `chromium` on PATH."""
    from playwright.sync_api import sync_playwright

    from kasdg.ui.launch import serving
    from kasdg.ui.studio import Studio

    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with serving(Studio(chatbot), _HOST, port) as site, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(str(site.local_url))
        yield page
