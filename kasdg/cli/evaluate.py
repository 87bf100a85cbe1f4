"""The `evaluate` command."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kasdg.cli import options
from kasdg.config import Decoding, benchmark_decoding
from kasdg.errors import KasdgError

if TYPE_CHECKING:
    from kasdg.evaluation.scores import Score


def evaluate(
    style: options.Style,
    test: Annotated[Path | None, typer.Option(help="In one of the papers' forms. By default, the pulled one.")] = None,
    corpus: Annotated[
        list[Path] | None, typer.Option(help="Text in the style: the bank, and what the judges learn.")
    ] = None,
    against: Annotated[list[Path] | None, typer.Option(help="Text outside the style, for the judges.")] = None,
    system: Annotated[str | None, typer.Option(help="kasdg (the default), or a baseline.")] = None,
    predictions: Annotated[Path | None, typer.Option(help="Score these replies: one a line, a context each.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take the first N contexts only.")] = None,
    checkpoint: options.Checkpoint = None,
    chat_settings: Annotated[bool, typer.Option("--chat-settings", help="Decode as the chat does.")] = False,
    seed: int = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
) -> None:
    """Score a system, or a file of replies, on a test set."""
    from kasdg.corpus.documents import read_sentences
    from kasdg.corpus.pulled import pulled_sentences, pulled_test
    from kasdg.evaluation.contrast import contrast_texts
    from kasdg.evaluation.test_sets import read_benchmark, read_predictions
    from kasdg.styles.library import load_style
    from kasdg.styles.style import Style

    if system and predictions:
        raise KasdgError("Give --system or --predictions, not both.")
    if not (test := test or pulled_test(style)):
        raise KasdgError(f"Give --test FILE: no test set has been pulled for {style}.")
    whole = read_benchmark(test, style)
    real = read_sentences(corpus) if corpus else pulled_sentences(style)
    bank = Style(style, tuple(real)) if real else load_style(style)
    others = [sentence.text for sentence in read_sentences(against)] if against else contrast_texts(style, bool(real))
    benchmark = replace(whole, cases=whole.cases[:limit])
    if predictions:
        replies = read_predictions(predictions, len(whole.cases), limit)
    else:
        from kasdg.chatbot import Chatbot

        system = system or "kasdg"
        decoding = Decoding() if chat_settings else benchmark_decoding(system, benchmark.protocol)
        requests = benchmark.requests(style, seed, decoding)
        chatbot = Chatbot.load(checkpoint, system=system)
        chatbot.resources.substitutes[style] = bank
        replies = [reply.text for reply in chatbot.replies(requests, system)]

    from kasdg.evaluation.scores import Judges

    scores = Judges(bank.texts, others).score(benchmark, replies)
    if as_json:
        intervals = {name: score.interval for name, score in scores.items() if score.interval}
        about = {"protocol": benchmark.protocol, "contexts": len(replies), "intervals": intervals}
        print(json.dumps({name: score.value for name, score in scores.items()} | about))
    else:
        _print_table(scores, f"{len(replies)} contexts, {benchmark.protocol} protocol", markdown)


def _print_table(scores: "dict[str, Score]", heading: str, markdown: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(heading, "value", "95% interval", box=box.MARKDOWN if markdown else box.SIMPLE)
    for name, score in scores.items():
        interval = "{:.2f} to {:.2f}".format(*score.interval) if score.interval else ""
        table.add_row(name, f"{score.value:.{3 if name.startswith('dist') else 2}f}", interval)
    Console(width=100).print(table)
