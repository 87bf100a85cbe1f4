"""From a file, or a folder of them, to the first reply in its voice, with the models loaded.

python -m benchmarks.style_speed PATH...
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import typer

from benchmarks.timing import seconds
from kasdg import Chatbot
from kasdg.corpus.documents import read_sentences
from kasdg.styles.library import add_style, count_sentences


def main(paths: list[Path]) -> None:
    def add_and_ask(path: Path) -> None:
        add_style("timed", read_sentences([path]), replace=True)
        chatbot.reply("I lost my hat.", "timed")

    with tempfile.TemporaryDirectory() as home:
        os.environ["KASDG_HOME"] = home
        chatbot = Chatbot.load()
        chatbot.prepare("pirate")
        for path in paths:
            print(f"{path.name}: {seconds(partial(add_and_ask, path)):.1f} s, {count_sentences('timed'):,} sentences")


if __name__ == "__main__":
    typer.run(main)
