"""The papers' test files, and other people's predictions for them."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Literal

from kasdg.config import MAX_MESSAGE_CHARACTERS, Decoding
from kasdg.corpus.text import detokenize, label, read_text, tidy
from kasdg.errors import KasdgError
from kasdg.reply import Request
from kasdg.requests import make_request

Protocol = Literal["table1", "tcfc"]

_LABELS = {"informal": "0", "formal": "1"}
_REFERENCE_NAMES = ("reference", "response", "reply")


@dataclass(frozen=True)
class Case:
    context: str  # as the file has it
    references: list[str]

    @property
    def turns(self) -> list[str]:
        """As a person would type them."""
        return [detokenize(turn) for turn in self.context.split(" EOS ")]


@dataclass(frozen=True)
class Benchmark:
    protocol: Protocol
    cases: list[Case]

    def requests(self, style: str, seed: int, decoding: Decoding) -> list[Request]:
        return [
            make_request(case.turns[-1][-MAX_MESSAGE_CHARACTERS:], style, case.turns[:-1], seed + offset, decoding)
            for offset, case in enumerate(self.cases)
        ]


def read_benchmark(path: Path, style: str) -> Benchmark:
    """A file of three columns is TCFC's, and only the lines of `style` are taken. A header is skipped."""
    lines = {n: _cells(line) for n, line in enumerate(read_text(path).split("\n"), start=1) if line.strip()}
    rows = {number: row for number, row in lines.items() if not _is_header(row)}
    if not rows:
        raise KasdgError(f"{path} is empty: expected 'context TAB reference' on each line.")
    labelled = median_high(sum(map(bool, row)) for row in rows.values()) > 2
    if labelled and style not in _LABELS:
        raise KasdgError(f"{path} has formal and informal references only, none for {style}.")
    form = "label TAB context TAB reference', with a label of 0 or 1" if labelled else "context TAB reference'"
    references: dict[str, list[str]] = {}
    for number, row in rows.items():
        cells = row[labelled : labelled + 2]
        if len(cells) < 2 or not all(cells) or (labelled and row[0] not in _LABELS.values()):
            raise KasdgError(f"{path}, line {number}: expected '{form}.")
        if not labelled or row[0] == _LABELS[style]:
            references.setdefault(cells[0], []).append(cells[1])
    if not references:
        raise KasdgError(f"{path} has no {style} references.")
    return Benchmark("tcfc" if labelled else "table1", [Case(*item) for item in references.items()])


def _is_header(cells: list[str]) -> bool:
    names = [label(cell).removesuffix("s") for cell in cells if cell]
    return names in ([*before, "context", last] for before in ([], ["label"]) for last in _REFERENCE_NAMES)


def _cells(line: str) -> list[str]:
    """The papers' files use quote marks as text, so only a row that is quoted throughout counts as quoted."""
    cells = [tidy(cell) for cell in line.split("\t")]
    quoted = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    return [cell[1:-1].replace('""', '"') for cell in cells] if quoted else cells


def read_predictions(path: Path, contexts: int, limit: int | None = None) -> list[str]:
    """A reply a line. A blank line is an empty reply, except past the last context. It may stop at `limit`."""
    replies = [tidy(line) for line in read_text(path).removesuffix("\n").split("\n")]
    if not any(replies):
        raise KasdgError(f"{path} is empty: expected a reply a line.")
    while len(replies) > contexts and not replies[-1]:
        replies.pop()
    if len(replies) not in (contexts, min(limit or contexts, contexts)):
        raise KasdgError(f"{path} has {len(replies)} replies, but the test file has {contexts} distinct contexts.")
    return replies[:limit]
