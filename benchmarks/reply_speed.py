"""Reply speed, each figure beside its baseline from the same run. Use a quiet machine.

    python -m benchmarks.reply_speed MESSAGES

The first row needs `pip install ctranslate2`.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import torch
import typer

from benchmarks.timing import mean_seconds, print_peak_memory, row, seconds
from kasdg import Chatbot, Decoding, Reply
from kasdg.config import bart_recipe
from kasdg.model.bart import BartModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import FP32_CPU
from kasdg.requests import make_request
from kasdg.storage import shipped

STYLE = "holmes"
SINGLES = 16


def ctranslate2_seconds(chatbot: Chatbot, replies: list[Reply]) -> float:
    """The same backbone in int8, with the retrieved sentences in its prompt and as many tokens out."""
    import ctranslate2

    model = chatbot.resources.model(shipped("chat"))
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(model.config.backbone).convert(
            folder, quantization="int8", force=True
        )
        peer = ctranslate2.Generator(folder, compute_type="int8", intra_threads=torch.get_num_threads())

    def generate(reply: Reply) -> None:
        prompt = model.format.prompt(reply.request.turns, "\n".join(sentence.text for sentence in reply.retrieved))
        length = len(model.format.encode(reply.text))
        tokens = [model.format.tokenizer.id_to_token(token) for token in prompt]
        peer.generate_batch([tokens], min_length=length, max_length=length, include_prompt_in_result=False)

    generate(replies[0])
    return mean_seconds(generate, replies)


def bart_seconds(chatbot: Chatbot, lines: list[str]) -> float:
    """Twenty tokens at beam 4, whatever the weights would rather do."""

    def answer(line: str) -> None:
        chatbot.reply(
            line, STYLE, seed=0, decoding=Decoding(beams=4, min_tokens=20, max_tokens=20), system="kasdg-bart"
        )

    with patch("kasdg.model.decoding._GRACE_TOKENS", 0):
        answer("Hello.")
        return mean_seconds(answer, lines)


def paper_seconds(lines: list[str]) -> float:
    model = BartModel(bart_recipe("kasdg", "paper")[0], FP32_CPU)
    with tempfile.TemporaryDirectory() as folder:
        Checkpoint(model.config, model.tensors()).save(Path(folder))
        return bart_seconds(Chatbot.load(folder, FP32_CPU, "kasdg-bart"), lines)


def main(messages: Path) -> None:
    lines = messages.read_text(encoding="utf-8").splitlines()
    chatbot = Chatbot.load(shipped("chat"))
    chatbot.prepare(STYLE)
    replies: list[Reply] = []
    single = mean_seconds(lambda line: replies.append(chatbot.reply(line, STYLE, seed=0)), lines[:SINGLES])
    print_peak_memory("while chatting")

    history = [turn for reply in (replies * 2)[:19] for turn in (reply.request.message, reply.text)]
    row(
        "Turn 1",
        single,
        "turn 20",
        mean_seconds(lambda line: chatbot.reply(line, STYLE, history, 0), lines[SINGLES:][:SINGLES]),
    )
    requests = [make_request(line, STYLE, seed=0) for line in lines]
    row(f"A reply among {len(lines)}", seconds(lambda: list(chatbot.replies(requests))) / len(lines), "alone", single)
    with ThreadPoolExecutor(8) as pool:
        crowd = seconds(lambda: list(pool.map(lambda line: chatbot.reply(line, STYLE), lines[: 2 * SINGLES])))
    row("A reply with eight visitors", crowd / len(lines[: 2 * SINGLES]), "with one", single)
    row("A default reply", single, "CTranslate2 int8", ctranslate2_seconds(chatbot, replies))
    row(
        "A kasdg-bart reply",
        bart_seconds(chatbot.using(None), lines[:SINGLES]),
        "the paper preset",
        paper_seconds(lines[:SINGLES]),
    )

    program = [sys.executable, str(Path(__file__).parents[1] / "train_cli.py")]
    for arguments in (["--help"], ["style", "list"], ["reply", "--style", STYLE, lines[0]]):
        taken = mean_seconds(lambda command: subprocess.check_output(command), [[*program, *arguments]] * 2)
        print(f"kasdg {arguments[0]}: {taken:.2f} s")


if __name__ == "__main__":
    typer.run(main)
