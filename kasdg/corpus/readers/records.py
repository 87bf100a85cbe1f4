"""JSON and JSON Lines."""

from collections.abc import Iterator, Sequence
from typing import Any

from kasdg.corpus.files import File
from kasdg.corpus.readers.chats import one_speaker, telegram_messages
from kasdg.corpus.readers.extract import Choice, Extract
from kasdg.corpus.readers.tables import from_records
from kasdg.corpus.rows import json_records, parse_json
from kasdg.corpus.text import decode

_DEEPEST = 4


def read_json(file: File, choice: Choice) -> Extract:
    value = parse_json(decode(file), file.name, "a Telegram export, or a list of strings or of objects")
    if messages := telegram_messages(value):
        return one_speaker(messages, file.name, choice.speaker)
    return _from_values([value], file.name, choice)


def read_json_lines(file: File, choice: Choice) -> Extract:
    records = json_records(decode(file), file.name, 'a value a line, such as {"text": "..."}')
    return _from_values([record.value for record in records], file.name, choice)


def _from_values(values: Sequence[Any], name: str, choice: Choice) -> Extract:
    return from_records([row for value in values for row in _rows(value, "text", _DEEPEST)], name, choice)


def _rows(value: Any, key: str, depth: int) -> Iterator[dict[str, str]]:
    """Each object's strings as a row, wherever it is nested. A string in a list takes the list's key."""
    if isinstance(value, str):
        yield {key: value}
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _rows(item, key, depth - 1)
    elif isinstance(value, dict) and depth:
        if row := {field: item for field, item in value.items() if isinstance(item, str)}:
            yield row
        for field, item in value.items():
            if not isinstance(item, str):
                yield from _rows(item, field, depth - 1)
