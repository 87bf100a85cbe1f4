"""Context and response pairs from users' dialogue files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Any

from kasdg.corpus.files import format_suffix
from kasdg.corpus.rows import Row, delimited_rows, find_header, json_records, tab_rows
from kasdg.corpus.text import label, read_text, tidy
from kasdg.errors import KasdgError
from kasdg.progress import notify

CONTEXT_TURNS = 3

_CONTEXT_NAMES = ("context", "prompt", "question", "input", "post", "query", "user", "message")
_RESPONSE_NAMES = ("response", "reply", "answer", "output", "completion", "assistant")
_TSV_FORM = "`context TAB response` or `label TAB context TAB response`"
_CSV_FORM = "`context,response` or `label,context,response`, or a header that names context and response"
_JSON_FORM = '{"turns": ["...", "..."]} or {"messages": [{"role": "user", "content": "..."}, ...]} on each line'
_STRAY_SHARE = 0.005


@dataclass(frozen=True)
class Pair:
    turns: tuple[str, ...]  # the last is the message being answered
    response: str


def read_pairs(path: Path) -> list[Pair]:
    """Every response in a TSV, CSV or JSON Lines file, with the turns before it."""
    text, name, suffix = read_text(path), str(path), format_suffix(path.name)
    if suffix in (".jsonl", ".ndjson", ".json"):
        form, pairs = _JSON_FORM, list(_json_pairs(text, name))
    elif suffix == ".csv":
        form, pairs = _CSV_FORM, list(_table_pairs(delimited_rows(text, name), name, _CSV_FORM))
    else:
        form, pairs = _TSV_FORM, list(_table_pairs(tab_rows(text), name, _TSV_FORM))
    if not pairs:
        raise KasdgError(
            f"{path} has no context and response pair{'' if text.strip() else ': it is empty'}. Expected {form}."
        )
    return pairs


def _table_pairs(rows: Sequence[Row], name: str, form: str) -> Iterator[Pair]:
    if not rows:
        return
    start = find_header(rows, _RESPONSE_NAMES)
    header = [] if start is None else [label(cell) for cell in rows[start].cells]
    if start is not None and (contexts := [header.index(title) for title in _CONTEXT_NAMES if title in header]):
        context, response = contexts[0], next(header.index(title) for title in _RESPONSE_NAMES if title in header)
        width, rows = len(header), [row for row in rows[start + 1 :] if row.cells != rows[start].cells]
    else:
        width = 3 if median_high(row.filled for row in rows) >= 3 else 2
        context, response = width - 2, width - 1
    # The papers' own files have a few lines that were run together.
    overfull = [row.line for row in rows if row.filled > width]
    if 0 < len(overfull) <= _STRAY_SHARE * len(rows):
        notify(f"{name}: skipped {len(overfull)} of {len(rows)} rows for extra cells, first at line {overfull[0]}.")
        rows = [row for row in rows if row.filled <= width]
    for row in rows:
        cells = [*map(tidy, row.cells), *[""] * width]
        turns = tuple(turn for part in cells[context].split(" EOS ") if (turn := part.strip()))
        if any(cells[width:]) or not turns or not cells[response]:
            found = f"{row.filled} filled {'cell' if row.filled == 1 else 'cells'} in a table of {width} columns"
            raise KasdgError(f"{name}, line {row.line}: {found}. Expected {form}.")
        yield Pair(turns[-CONTEXT_TURNS:], cells[response])


def _json_pairs(text: str, name: str) -> Iterator[Pair]:
    for record in json_records(text, name, _JSON_FORM):
        turns = _turns(record.value)
        if turns is None:
            raise KasdgError(f"{name}, line {record.line}: not a conversation. Expected {_JSON_FORM}.")
        history: list[str] = []
        for turn in turns:
            if said := tidy(turn.text):
                if history and turn.is_response:
                    yield Pair(tuple(history[-CONTEXT_TURNS:]), said)
                history.append(said)


@dataclass(frozen=True)
class _Turn:
    text: str
    is_response: bool


def _turns(conversation: Any) -> list[_Turn] | None:
    match conversation:
        case {"turns": list(turns)} if all(isinstance(turn, str) for turn in turns):
            return [_Turn(turn, is_response=True) for turn in turns]
        case {"messages": list(messages)}:
            parsed = [_chat_turn(message) for message in messages]
            return None if None in parsed else [turn for turn in parsed if turn]
    return None


def _chat_turn(message: Any) -> _Turn | None:
    """A message in OpenAI's form. System prompts and tool calls say nothing, and a weight of 0 is not learned from."""
    match message:
        case {"role": "system" | "developer" | "tool" | "function"}:
            return _Turn("", is_response=False)
        case {"role": "user" | "assistant" as role, "content": str(text)}:
            return _Turn(text, role == "assistant" and message.get("weight") != 0)
        case {"role": "user" | "assistant", "content": list(parts)}:
            texts = [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]
            return _chat_turn({**message, "content": " ".join(texts)})
        case {"role": "assistant", "content": None} | {"role": "assistant", "tool_calls": list()}:
            return _Turn("", is_response=False)
    return None
