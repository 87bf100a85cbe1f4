"""PDF with a text layer."""

import re
from collections import Counter
from threading import Lock

from pypdfium2 import PdfDocument, PdfiumError

from kasdg.corpus.files import File
from kasdg.corpus.furniture import without_gutenberg
from kasdg.corpus.layout import paragraphs
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.splitting import ends_sentence
from kasdg.corpus.text import tidy
from kasdg.errors import KasdgError
from kasdg.progress import in_chunks

_PDFIUM = Lock()  # it is not safe in two threads at once
_FEWEST_LETTERS = 20  # a page, on average; a scan may still carry stamped page numbers
_MARGIN = 2  # lines at each end of a page that may be a running head or foot
_REPEATS = 3


def read_pdf(file: File, choice: Choice) -> Extract:
    try:
        pages = _without_running_heads(_pages(file.data))
    except PdfiumError as error:
        cause = "locked with a password" if "password" in str(error).lower() else "damaged or not a PDF"
        raise KasdgError(f"{file.name} is {cause}.") from error
    lines = [line for page in pages for line in page]
    if sum(map(len, lines)) < _FEWEST_LETTERS * len(pages):
        raise KasdgError(f"{file.name} has no text layer: it looks scanned. Run OCR on it first.")
    return Extract(paragraphs(without_gutenberg(lines)), Kind.PROSE)


def _pages(data: bytes) -> list[list[str]]:
    with _PDFIUM, PdfDocument(data) as document:
        texts = []
        for numbers in in_chunks(range(len(document)), 20, "Reading pages"):
            for number in numbers:
                page = document[number]
                texts.append(page.get_textpage().get_text_range())
                page.close()
    return [[line for raw in text.splitlines() if (line := tidy(raw))] for text in texts]


def _without_running_heads(pages: list[list[str]]) -> list[list[str]]:
    """Drop page numbers, and lines that recur at the top or bottom of pages."""
    seen = Counter(shape for page in pages for shape in {_shape(line) for line in page[:_MARGIN] + page[-_MARGIN:]})

    def is_running(line: str) -> bool:
        return not _shape(line) or (seen[_shape(line)] >= min(_REPEATS, max(len(pages), 2)) and not ends_sentence(line))

    return [
        [line for row, line in enumerate(page) if _MARGIN <= row < len(page) - _MARGIN or not is_running(line)]
        for page in pages
    ]


def _shape(line: str) -> str:
    return re.sub(r"[\W\d]+", "", line)
