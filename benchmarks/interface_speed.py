"""One reply through Python, HTTP and the page, and then the page's plots. Use a quiet machine.

python -m benchmarks.interface_speed MESSAGES
"""

import statistics
import time
from pathlib import Path

import typer
from playwright.sync_api import Page

from benchmarks.clients import in_browser, over_http
from benchmarks.timing import in_turns, row
from kasdg import Chatbot
from kasdg.corpus.text import read_text
from kasdg.ui.samples import MESSAGES
from kasdg.ui.studio import DEFAULT_STYLE

_COUNT = 16
_SHOWN = {
    "the reply": "document.querySelector('#chat .said')",
    "the heatmap": "document.querySelector('#heatmap .hm image')",
    "t-SNE": f"document.querySelectorAll('#tsne .scatterlayer .point').length > {3 * len(MESSAGES)}",
}


def waits(page: Page, message: str) -> list[float]:
    """The seconds from sending a first message until each part is on the page."""
    page.reload()
    page.locator("#message textarea").fill(message)
    page.wait_for_timeout(2000)  # as if typing
    began, taken = time.perf_counter(), []
    page.get_by_role("button", name="Send").click()
    for shown in _SHOWN.values():
        page.wait_for_function(shown, polling=50)
        taken.append(time.perf_counter() - began)
    return taken


def main(messages: Path) -> None:
    lines, chatbot = read_text(messages).splitlines()[:_COUNT], Chatbot.load()
    with over_http(chatbot) as ask:
        times = in_turns(lambda line: ask(line, DEFAULT_STYLE), lambda line: chatbot.reply(line, DEFAULT_STYLE), lines)
    row("A reply over HTTP", times[0], "in Python", times[1])
    with in_browser(chatbot) as page:
        first, *later = (waits(page, line) for line in lines)
    for name, cold, *warm in zip(_SHOWN, first, *later, strict=True):
        print(f"On the page, {name}: {statistics.mean(warm):.2f} s; {cold:.2f} s for the very first message")


if __name__ == "__main__":
    typer.run(main)
