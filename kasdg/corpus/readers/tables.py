"""CSV and TSV, and the choice of a table's text column."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median_low

from kasdg.corpus.files import File
from kasdg.corpus.readers.chats import Message, one_speaker
from kasdg.corpus.readers.extract import Choice, Extract, Kind, listing
from kasdg.corpus.rows import Row, delimited_rows, find_header
from kasdg.corpus.splitting import ends_sentence, spread
from kasdg.corpus.text import decode, label, tidy, word_count
from kasdg.errors import KasdgError

_TEXT_NAMES = {
    *("body", "comment", "content", "contents", "dialogue", "full_text", "message", "post", "quote", "quotes"),
    *("review", "sentence", "sentences", "text", "tweet", "utterance"),
}
_SPEAKER_NAMES = ("speaker", "sender", "from", "author", "character", "role", "username", "user", "name")
_SAMPLE = 500
_BREAKING_TAG = re.compile(r"</?(?:br|div|li|p)(?: [^<>]*)?/?>")
_INLINE_TAG = re.compile(r"</?(?:a|b|em|i|span|strong|u)(?: [^<>]*=[^<>]*)?>")
_ENTITY = re.compile(r"&#?\w+;")


def read_delimited(file: File, choice: Choice) -> Extract:
    rows = delimited_rows(decode(file), file.name)
    if not rows:
        raise KasdgError(f"{file.name} is empty.")
    header, body = _header_and_body(rows, choice.column)
    if len(header) == 1:  # nothing needs separating, so people leave their commas unquoted
        body = [replace(row, cells=[row.text]) if row.filled > 1 else row for row in body]
    for row in body:
        if any(cell.strip() for cell in row.cells[len(header) :]):
            raise KasdgError(
                f"{file.name}, line {row.line}: {len(row.cells)} cells where {len(header)} were expected. "
                "Put text that holds the separator in double quotes."
            )
    records = [dict(zip(header, row.cells, strict=False)) for row in body]
    return from_records(records, file.name, choice)


def from_records(records: Sequence[Mapping[str, str]], name: str, choice: Choice) -> Extract:
    """The text column of a table, in the rows of the chosen speaker if there is one."""
    columns = list(dict.fromkeys(column for record in records for column in record))
    if not columns:
        raise KasdgError(f"{name} has no rows of text.")
    column = _named(columns, choice.column, name) if choice.column else _wordiest(columns, records, name)
    speakers = [other for wanted in _SPEAKER_NAMES for other in columns if label(other) == wanted]
    texts = [_without_html(record.get(column, "")) for record in records]
    if choice.speaker and speakers:
        messages = [Message(tidy(row.get(speakers[0], "")), text) for row, text in zip(records, texts, strict=True)]
        return replace(one_speaker(messages, name, choice.speaker), by_column=True)
    return Extract(texts, Kind.MESSAGES, by_column=True)


def _without_html(cell: str) -> str:
    """Exports of posts and reviews keep some of the page's markup."""
    plain = _INLINE_TAG.sub("", _BREAKING_TAG.sub("\n", cell))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), plain)


def _header_and_body(rows: Sequence[Row], column: str | None) -> tuple[list[str], Sequence[Row]]:
    """The columns' names, which are numbers where the file gives none, and the rows below them."""
    named = find_header(rows, {label(column)} if column and not column.isdigit() else _TEXT_NAMES)
    start = named
    if start is None:
        usual = median_low(row.filled for row in rows)
        start = next(index for index, row in enumerate(rows) if row.filled >= usual)
    first = [tidy(cell) for cell in rows[start].cells]
    if named is None and any(word_count(cell) > 3 or ends_sentence(cell) for cell in first):
        return [str(number) for number in range(1, median_low(len(row.cells) for row in rows) + 1)], rows[start:]
    header = [cell if cell and cell not in first[:index] else str(index + 1) for index, cell in enumerate(first)]
    return header, [row for row in rows[start + 1 :] if row.cells != rows[start].cells]


def _named(columns: Sequence[str], wanted: str, name: str) -> str:
    for column in columns:
        if label(column) == label(wanted):
            return column
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise KasdgError(f"{name} has no column named {wanted!r}. Its columns are {listing(columns)}.")


def _wordiest(columns: Sequence[str], records: Sequence[Mapping[str, str]], name: str) -> str:
    """The column that is named as text is, or else the one with clearly the most words."""
    sample = spread(records, _SAMPLE)
    candidates = [column for column in columns if label(column) not in _SPEAKER_NAMES]
    sizes = {column: sum(map(_words, {record.get(column, "") for record in sample})) for column in candidates}
    most = max(sizes.values(), default=0)
    if not most:
        raise KasdgError(f"{name} has no column of text. Its columns are {listing(columns)}.")
    named = [column for column in candidates if label(column) in _TEXT_NAMES and sizes[column] > most / 10]
    rivals = named or [column for column in candidates if sizes[column] > most / 2]
    if len(rivals) > 1:
        raise KasdgError(f"{name} has several columns of text. Choose one with --column: {listing(rivals)}.")
    return rivals[0]


def _words(cell: str) -> int:
    return word_count(" ".join(word for word in cell.split() if word[0].isalpha() or word[-1].isalpha()))
