"""Make docs/results.md.

    python -m benchmarks.results DATA SCORECARD EVERYDAY OTHERS OUT

DATA has the folders styles, voices, dialogue and benchmarks. SCORECARD is a Python file with
`score(rows, style, corpus, bank)`, `style_corpus(name)` and `read_lines(path)`. EVERYDAY and OTHERS have a message a
line. OUT keeps every reply and score: empty it when the weights or the decoding change.
"""

import os
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.results.papers import BANK_SENTENCES, Papers
from benchmarks.results.scorecard import STYLES, Scorecard
from benchmarks.results.store import Store
from kasdg.config import BART_SYSTEMS, PRESETS

SYSTEMS = ("kasdg", *BART_SYSTEMS, "retrieval", "prompt", "icl")
HERE = Path(__file__).parent


def main(
    data: Path,
    scorecard: Path,
    everyday: Path,
    others: Path,
    out: Path,
    contexts: Annotated[int, typer.Option(help="Drawn from each test set.")] = 64,
    ablation_steps: int = 20,
    only: Annotated[str, typer.Option(help="Measure only what matches this pattern.")] = "",
    page: Path = HERE.parents[1] / "docs" / "results.md",
) -> None:
    os.environ["KASDG_HOME"] = str(out / "home")
    store = Store(data, out, only)
    card, papers = Scorecard(store, scorecard, everyday, others), Papers(store, contexts, ablation_steps)
    text = (
        (HERE / "page.md")
        .read_text(encoding="utf-8")
        .format(
            built_in=card.built_in(),
            sources=card.sources(),
            retrieval=card.retrieval(),
            voices=card.voices(),
            systems=card.systems(SYSTEMS),
            **{style: papers.benchmark(style, SYSTEMS) for style in STYLES},
            ablations=papers.ablations(),
            contexts=contexts,
            bank=BANK_SENTENCES,
            ablation_examples=2 * PRESETS["adapter"].batch_size * ablation_steps,
        )
    )
    page.write_text(text, encoding="utf-8")


typer.run(main)
