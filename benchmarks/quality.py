"""Reply quality, and where the style comes from, by an outside scorecard.

    python benchmarks/quality.py SCORECARD MESSAGES OUT [--condition default --condition gate-shut ...]

SCORECARD is a Python file with `score(rows, style, corpus, bank)`, `style_corpus(name)` and `read_lines(path)`.
Replies stay in OUT, so scoring them again is free.
"""

import json
import runpy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from kasdg import Chatbot, Decoding, Reply, pipeline
from kasdg.config import BUILT_IN_STYLES
from kasdg.model.hardware import FP32_CPU
from kasdg.reply import Request
from kasdg.requests import make_request
from kasdg.storage import shipped
from kasdg.styles.library import load_style
from kasdg.systems import SYSTEMS, System

OTHER = {"formal": "informal", "informal": "formal", "arxiv": "holmes", "holmes": "arxiv"}


def with_other_sentences(turn: pipeline.Turn) -> list[Reply]:
    """The corpus vector, the lexicon and the ranking stay the style's own; only retrieval reads another bank."""
    queries = turn.embed([request.message for request in turn.requests])
    knowledge = [
        replace(pipeline.consult(turn, request, query), retrieved=pipeline.retrieve(turn, _swapped(request), query))
        for request, query in zip(turn.requests, queries, strict=True)
    ]
    return pipeline.write(turn, knowledge, queries)


def _swapped(request: Request) -> Request:
    return replace(request, styles={OTHER[request.style]: 1.0})


def write_replies(chatbot: Chatbot, messages: list[str], style: str, condition: str) -> list[str]:
    """A condition is a system's name, or one of those below."""
    decoding = {"gate-shut": Decoding(strength=0), "one-draft": Decoding(candidates=1)}.get(condition)
    requests = [make_request(message, style, seed=seed, decoding=decoding) for seed, message in enumerate(messages)]
    if condition == "other-bank":
        requests = [_swapped(request) for request in requests]
    if condition == "one-at-a-time":  # the 8-bit path, which large batches do not take
        return [next(chatbot.replies([request])).text for request in requests]
    return [reply.text for reply in chatbot.replies(requests, condition if condition in SYSTEMS else "kasdg")]


def main(
    scorecard: Path,
    messages: Path,
    out: Path,
    condition: Annotated[list[str] | None, typer.Option()] = None,
    voice: Annotated[list[Path] | None, typer.Option(help="The corpus of a style added under its file's name.")] = None,
    fitted: Annotated[bool, typer.Option(help="Use each style's own checkpoint, not the shipped one.")] = False,
    fp32: bool = False,
) -> None:
    SYSTEMS["other-sentences"] = System("", with_other_sentences)
    judge: dict[str, Any] = runpy.run_path(str(scorecard))
    chatbot = Chatbot.load(None if fitted else shipped("chat"), FP32_CPU if fp32 else None)
    contexts = judge["read_lines"](messages)
    voices = {path.name.partition(".")[0]: path for path in voice or []}
    out.mkdir(parents=True, exist_ok=True)
    for name in condition or ["default"]:
        results = []
        for style in voices or BUILT_IN_STYLES:
            path = out / f"{messages.stem}-{name}-{style}.jsonl"
            if not path.exists():
                replies = zip(contexts, write_replies(chatbot, contexts, style, name), strict=True)
                path.write_text("".join(json.dumps({"context": c, "reply": r}) + "\n" for c, r in replies))
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            corpus = judge["read_lines"](voices[style]) if voices else judge["style_corpus"](style)
            results.append(judge["score"](rows, None if voices else style, corpus, load_style(style).texts))
            print(name, style, results[-1], flush=True)
        print(name, "mean", {key: round(sum(r[key] for r in results) / len(results), 1) for key in results[0]})


if __name__ == "__main__":
    typer.run(main)
