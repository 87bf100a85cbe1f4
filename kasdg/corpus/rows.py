"""The rows of CSV, TSV and JSON Lines files, each with its line number."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kasdg.corpus.files import MAX_BYTES
from kasdg.corpus.text import label
from kasdg.errors import KasdgError

_SAMPLE = 20_000  # characters from which the dialect is told
_TITLE_ROWS = 20  # the header is looked for this far down
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_EXCEL_HINT = re.compile(r"\Asep=.$", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    text: str  # the first line of the row, as written

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Record:
    line: int
    value: Any


def delimited_rows(text: str, name: str) -> list[Row]:
    """The rows that hold anything, whatever the separator."""
    from clevercsv import Detector

    text = _EXCEL_HINT.sub("", text)
    dialect = Detector().detect(text[: text.find("\n", _SAMPLE) + 1 or None][: 5 * _SAMPLE], delimiters=list(",;\t|"))
    delimiter = dialect.delimiter if dialect else ""
    csv.field_size_limit(MAX_BYTES)
    # With one column there is no separator, and NUL, which no text holds, stands in for it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter or "\0", skipinitialspace=True, strict=True)
    rows, line, written = [], 1, text.split("\n")
    try:
        for cells in reader:
            rows.append(Row(line, cells, written[line - 1]))
            line = reader.line_num + 1
    except csv.Error as error:
        if delimiter == "\t":
            return tab_rows(text)
        raise KasdgError(f'{name}, line {line}: a quoted cell must end with ", and hold any other as "".') from error
    return [row for row in rows if row.filled]


def tab_rows(text: str) -> list[Row]:
    """TSV as research corpora have it: quote marks are unescaped, and never carry a cell past a tab or a line's end."""
    lines = enumerate(text.split("\n"), 1)
    return [Row(number, [_unquoted(cell) for cell in line.split("\t")], line) for number, line in lines if line.strip()]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def find_header(rows: Sequence[Row], names: Collection[str]) -> int | None:
    """The place of the first row that has one of `names` as a cell. Any rows above it are titles."""
    top = rows[:_TITLE_ROWS]
    named = [index for index, row in enumerate(top) if any(label(cell) in names for cell in row.cells)]
    return max(named, key=lambda index: top[index].filled, default=None)


def json_records(text: str, name: str, expected: str) -> Iterator[Record]:
    """A value for each line that is not blank."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield Record(number, parse_json(line, name, expected, first_line=number))


def parse_json(text: str, name: str, expected: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise KasdgError(f"{name}, line {line}: not valid JSON. Expected {expected}.") from error
