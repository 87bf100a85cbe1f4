"""Reply speed, each figure beside its baseline from the same run. Use a quiet machine.

    python -m benchmarks.reply_speed peer|fp32|turns|crowd|bart|start MESSAGES

`peer` needs `pip install ctranslate2`.
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
import typer

from benchmarks.timing import in_turns, mean_seconds, print_peak_memory, row, seconds
from kasdg import Chatbot, Decoding, Reply
from kasdg.config import bart_recipe
from kasdg.corpus.text import read_text
from kasdg.model.bart import BartModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import FP32_CPU, Hardware
from kasdg.requests import make_request
from kasdg.storage import shipped

STYLE = "holmes"
SINGLES = 24
app = typer.Typer()


def _lines(messages: Path, count: int | None = SINGLES) -> list[str]:
    return read_text(messages).splitlines()[:count]


def _ready(hardware: Hardware | None = None) -> Chatbot:
    chatbot = Chatbot.load(shipped("chat"), hardware)
    chatbot.prepare(STYLE)
    return chatbot


@app.command()
def peer(messages: Path) -> None:
    """CTranslate2 has the same backbone in int8, the retrieved sentences in its prompt, and as many tokens out."""
    import ctranslate2

    chatbot, replies = _ready(), list[Reply]()
    model = chatbot.resources.model(shipped("chat"))
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(model.config.backbone)
        converter.convert(folder, quantization="int8", force=True)
        generator = ctranslate2.Generator(folder, compute_type="int8", intra_threads=torch.get_num_threads())

    def theirs(_: str) -> None:
        reply = replies[-1]
        prompt = model.format.prompt(reply.request.turns, "\n".join(sentence.text for sentence in reply.retrieved))
        length = len(model.format.encode(reply.text))
        tokens = [model.format.tokenizer.id_to_token(token) for token in prompt]
        generator.generate_batch([tokens], min_length=length, max_length=length, include_prompt_in_result=False)

    times = in_turns(lambda line: replies.append(chatbot.reply(line, STYLE, seed=0)), theirs, _lines(messages))
    row("A default reply", times[0], "CTranslate2 int8", times[1])


@app.command()
def fp32(messages: Path) -> None:
    fast, plain = (partial(_ready(hardware).reply, style=STYLE, seed=0) for hardware in (None, FP32_CPU))
    times = in_turns(fast, plain, _lines(messages, SINGLES // 3))
    row("A default reply", times[0], "plain fp32", times[1])


@app.command()
def turns(messages: Path) -> None:
    """Old turns are dropped at about one turn in three, so turns 17 to 22 stand for turn 20."""
    chatbot, lines = _ready(), _lines(messages, 56)

    def go_on(history: list[str], line: str) -> None:
        history.extend([line, chatbot.reply(line, STYLE, history, 0).text])

    first, late = [], []
    for own in (lines[:28], lines[28:]):
        talk = partial(go_on, [])
        late += [seconds(partial(talk, line)) for line in own[:22]][16:]
        first += [seconds(partial(go_on, [], line)) for line in own[22:]]
    row("Turn 1", statistics.mean(first), "turn 20", statistics.mean(late))
    print_peak_memory("while chatting")


@app.command()
def crowd(messages: Path) -> None:
    chatbot, lines = _ready(), _lines(messages, None)
    ask = partial(chatbot.reply, style=STYLE)
    single, together, rest = mean_seconds(ask, lines[:SINGLES]), lines[SINGLES : 3 * SINGLES], lines[3 * SINGLES :]
    with ThreadPoolExecutor(8) as pool:
        taken = seconds(lambda: list(pool.map(ask, together)))
    row("A reply with eight visitors", taken / len(together), "with one", single)
    requests = [make_request(line, STYLE, seed=0) for line in rest]
    row(f"A reply among {len(rest)}", seconds(lambda: list(chatbot.replies(requests))) / len(rest), "alone", single)


@app.command()
def bart(messages: Path) -> None:
    """Twenty tokens at beam 4, whatever the weights would rather do."""

    def asking(folder: Path, hardware: Hardware | None) -> Callable[[str], Reply]:
        decoding = Decoding(beams=4, min_tokens=20, max_tokens=20)
        chatbot = Chatbot.load(folder, hardware, "kasdg-bart")
        return partial(chatbot.reply, style=STYLE, seed=0, decoding=decoding, system="kasdg-bart")

    paper = BartModel(bart_recipe("kasdg", "paper")[0], FP32_CPU)
    with tempfile.TemporaryDirectory() as folder, patch("kasdg.model.decoding._GRACE_TOKENS", 0):
        Checkpoint(paper.config, paper.tensors()).save(Path(folder))
        times = in_turns(asking(shipped("kasdg-bart"), None), asking(Path(folder), FP32_CPU), _lines(messages))
    row("A kasdg-bart reply", times[0], "the paper preset", times[1])


@app.command()
def start(messages: Path) -> None:
    program = [sys.executable, str(Path(__file__).parents[1] / "train_cli.py")]
    for arguments in (["--help"], ["style", "list"], ["reply", "--style", STYLE, _lines(messages)[0]]):
        subprocess.check_output([*program, *arguments])
        print(f"kasdg {arguments[0]}: {mean_seconds(subprocess.check_output, [[*program, *arguments]] * 2):.2f} s")


if __name__ == "__main__":
    app()
