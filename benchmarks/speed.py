"""Reply speed, each figure beside its baseline from the same run. Use a quiet machine.

    python benchmarks/speed.py MESSAGES

The first row needs `pip install ctranslate2`.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import torch
import typer

from kasdg import Chatbot, Reply
from kasdg.requests import make_request
from kasdg.storage import shipped

STYLE = "holmes"
SINGLES = 24
T = TypeVar("T")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def mean_seconds(work: Callable[[T], object], items: Iterable[T]) -> float:
    return statistics.mean(seconds(lambda item=item: work(item)) for item in items)  # type: ignore[misc]


def row(what: str, ours: float, baseline: str, theirs: float) -> None:
    print(f"{what}: {ours:.3f} s; {baseline}: {theirs:.3f} s; {theirs / ours:.2f}x", flush=True)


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


def main(messages: Path) -> None:
    lines = messages.read_text(encoding="utf-8").splitlines()
    chatbot = Chatbot.load(shipped("chat"))
    chatbot.prepare(STYLE)
    replies: list[Reply] = []
    single = mean_seconds(lambda line: replies.append(chatbot.reply(line, STYLE, seed=0)), lines[:SINGLES])
    print(f"Peak memory while chatting: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")

    history = [turn for reply in replies[:19] for turn in (reply.request.message, reply.text)]
    row("Turn 1", single, "turn 20", mean_seconds(lambda line: chatbot.reply(line, STYLE, history, 0), lines[:SINGLES]))
    requests = [make_request(line, STYLE, seed=0) for line in lines]
    row(f"A reply among {len(lines)}", seconds(lambda: list(chatbot.replies(requests))) / len(lines), "alone", single)
    with ThreadPoolExecutor(8) as pool:
        crowd = seconds(lambda: list(pool.map(lambda line: chatbot.reply(line, STYLE), lines[: 2 * SINGLES])))
    row("A reply with eight visitors", crowd / len(lines[: 2 * SINGLES]), "with one", single)
    row("A default reply", single, "CTranslate2 int8", ctranslate2_seconds(chatbot, replies))

    program = [sys.executable, str(Path(__file__).parents[1] / "train_cli.py")]
    for arguments in (["--help"], ["style", "list"], ["reply", "--style", STYLE, lines[0]]):
        taken = mean_seconds(lambda command: subprocess.check_output(command), [[*program, *arguments]] * 2)
        print(f"kasdg {arguments[0]}: {taken:.2f} s")


if __name__ == "__main__":
    typer.run(main)
