"""Memory under sixteen clients of the API, or for the page with every local system loaded.

python -m benchmarks.memory crowd MESSAGES [--seconds N]
python -m benchmarks.memory systems
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from benchmarks.clients import over_http
from benchmarks.timing import print_peak_memory
from kasdg import Chatbot, KasdgError
from kasdg.config import BUILT_IN_STYLES
from kasdg.systems import SYSTEMS

CLIENTS = 16
app = typer.Typer()


@app.command()
def crowd(messages: Path, seconds: int = 120) -> None:
    lines, chatbot = messages.read_text(encoding="utf-8").splitlines(), Chatbot.load()
    for style in BUILT_IN_STYLES:
        chatbot.prepare(style)
    end = time.monotonic() + seconds

    def visit(style: str) -> int:
        answered = 0
        while time.monotonic() < end:
            ask(random.choice(lines), style)
            answered += 1
        return answered

    with over_http(chatbot) as ask, ThreadPoolExecutor(CLIENTS) as pool:
        counts = pool.map(visit, random.choices(BUILT_IN_STYLES, k=CLIENTS))
        for quarter in range(1, 5):
            time.sleep(seconds / 4)
            print_peak_memory(f"after {quarter * seconds // 4} s of {CLIENTS} clients")
        print(f"{sum(counts)} replies, and no error")


@app.command()
def systems() -> None:
    from kasdg.ui.comparison import Entrant, Judge
    from kasdg.ui.page import build_page
    from kasdg.ui.studio import Studio

    chatbot = Chatbot.load()
    build_page(Studio(chatbot))
    for system in SYSTEMS:
        try:
            Judge(chatbot).score("I lost my hat.", Entrant(system, "holmes"))
        except KasdgError as error:
            print(f"{system} was not loaded: {error}")
    print_peak_memory("with the page and every system")


if __name__ == "__main__":
    app()
