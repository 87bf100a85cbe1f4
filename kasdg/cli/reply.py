"""The `reply` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kasdg.cli import options
from kasdg.config import Decoding
from kasdg.errors import KasdgError


def reply(
    text: Annotated[str | None, typer.Argument(help="The message.", show_default=False)] = None,
    style: options.Style = "formal",
    input_file: Annotated[Path | None, typer.Option("--input", help="A file with a message a line.")] = None,
    history: Annotated[list[str] | None, typer.Option(help="An earlier turn. Repeat it, oldest first.")] = None,
    system: Annotated[str, typer.Option(help="kasdg, or a baseline.")] = "kasdg",
    checkpoint: options.Checkpoint = None,
    seed: options.Seed = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print an object a line, with the retrieved sentences.")
    ] = False,
    strength: options.Strength = Decoding.strength,
    blend: Annotated[str | None, typer.Option(help="A second style to mix in.")] = None,
    weight: Annotated[float, typer.Option(help="The second style's share, from 0 to 1.")] = 0.5,
    temperature: Annotated[float, typer.Option(help="0 always takes the likeliest word.")] = Decoding.temperature,
    candidates: Annotated[int, typer.Option(help="Replies drawn, of which the best is kept.")] = Decoding.candidates,
    beams: Annotated[int, typer.Option(help="Above 1, beam search takes the place of sampling.")] = Decoding.beams,
    max_tokens: Annotated[int, typer.Option(help="Past this, the reply ends with its sentence.")] = Decoding.max_tokens,
) -> None:
    """Answer a message, or each line of a file."""
    from kasdg.corpus.text import read_text
    from kasdg.requests import make_request

    if (text is None) == (input_file is None):
        raise KasdgError("Give either a message or --input FILE.")
    decoding = Decoding(strength, temperature, candidates=candidates, beams=beams, max_tokens=max_tokens)
    make_request("Hello." if text is None else text, style, blend=blend, weight=weight)  # faults that are no line's
    lines = read_text(input_file).split("\n") if input_file else [str(text)]
    messages = {number: line for number, line in enumerate(lines, start=1) if line.strip()}
    if not messages:
        raise KasdgError(f"{input_file} is empty: it should have a message a line.")
    requests = []
    for offset, (number, message) in enumerate(messages.items()):
        try:
            own_seed = None if seed is None else seed + offset
            requests.append(make_request(message, style, history or (), own_seed, decoding, blend, weight))
        except KasdgError as error:
            raise KasdgError(f"{input_file}, line {number}: {error}") from error

    from kasdg.chatbot import Chatbot

    for answer in Chatbot.load(checkpoint, system=system).replies(requests, system):
        record = {
            "context": answer.request.message,
            "reply": answer.text,
            "seed": answer.request.seed,
            "retrieved": [asdict(sentence) for sentence in answer.retrieved],
        }
        print(json.dumps(record, ensure_ascii=False) if as_json else answer.text, flush=True)
