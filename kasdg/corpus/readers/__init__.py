"""One reader for each kind of file. Each is imported, with its parser, only when such a file is met."""

from importlib import import_module

from kasdg.corpus.files import File
from kasdg.corpus.readers.extract import Choice, Extract
from kasdg.errors import KasdgError

_READERS = {
    "plain.read_plain": ".txt .text",
    "markup.read_markdown": ".md .markdown",
    "markup.read_html": ".html .htm .xhtml",
    "epub.read_epub": ".epub",
    "word.read_docx": ".docx",
    "pdf.read_pdf": ".pdf",
    "subtitles.read_subtitles": ".srt .vtt",
    "tables.read_delimited": ".csv .tsv",
    "records.read_json": ".json",
    "records.read_json_lines": ".jsonl .ndjson",
}
SUFFIXES = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    **dict.fromkeys((".xls", ".xlsx", ".ods", ".numbers"), "CSV"),
    **dict.fromkeys((".mobi", ".azw", ".azw3"), "EPUB"),
}


def extract(file: File, choice: Choice) -> Extract:
    """Read a file as its ending says, or as plain text if the ending is unknown."""
    if not file.data.strip():
        raise KasdgError(f"{file.name} is empty.")
    if file.suffix in _SAVE_AS:
        raise KasdgError(f"{file.name} is in a format that cannot be read. Save it as {_SAVE_AS[file.suffix]}.")
    module, _, function = SUFFIXES.get(file.suffix, SUFFIXES[".txt"]).partition(".")
    return getattr(import_module(f"{__name__}.{module}"), function)(file, choice)
