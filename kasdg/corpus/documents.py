"""Sentences from users' files, folders and pasted text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from kasdg.corpus import files
from kasdg.corpus.contacts import hide_contacts, shareable_sentences
from kasdg.corpus.files import File
from kasdg.corpus.furniture import body_text
from kasdg.corpus.readers import SUFFIXES, extract
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.readers.plain import parse_plain
from kasdg.corpus.sentence import Sentence
from kasdg.corpus.speech import prefer_speech
from kasdg.corpus.splitting import split_sentences
from kasdg.corpus.text import tidy, unify_newlines
from kasdg.errors import KasdgError
from kasdg.progress import in_chunks, notify

_LONGEST_LINE = 1000  # characters; a longer line is split even in a file with a sentence a line


@dataclass(frozen=True)
class _Document:
    name: str
    content: Extract


def read_sentences(paths: Sequence[Path], speaker: str | None = None, column: str | None = None) -> list[Sentence]:
    """The distinct sentences of files, folders and zip archives, in order."""
    choice = Choice(tidy(speaker or "") or None, tidy(column or "") or None)
    return _sentences((document for path in paths for document in _documents(path, choice)), choice)


def sentences_from_text(text: str, source: str, speaker: str | None = None) -> list[Sentence]:
    """Pasted text, read as a plain text file would be."""
    if not text.strip():
        raise KasdgError("The text is empty.")
    choice = Choice(tidy(speaker or "") or None)
    return _sentences([_Document(source, parse_plain(unify_newlines(text), source, choice))], choice)


def _documents(path: Path, choice: Choice) -> Iterator[_Document]:
    if path.is_dir():
        inside = [inner for inner in sorted(path.rglob("*")) if _is_wanted(inner.relative_to(path)) and inner.is_file()]
        return _collection(str(path), (one for (one,) in in_chunks(inside, 1, "Reading files")), choice)
    file = files.load(path)
    if file.suffix == ".zip":
        members = sorted(files.unzip(file).items())
        return _collection(file.name, (File(f"{path}/{n}", data) for n, data in members if _is_wanted(n)), choice)
    return iter([_Document(file.name, extract(file, choice))])


def _is_wanted(path: PurePath | str) -> bool:
    is_hidden = any(part.startswith((".", "~$")) for part in PurePath(path).parts)
    return files.format_suffix(str(path)) in SUFFIXES and not is_hidden


def _collection(name: str, members: Iterable[Path | File], choice: Choice) -> Iterator[_Document]:
    """A stray file does not spoil a folder: it is skipped with a notice, unless there is nothing else."""
    problems, found = [], False
    for member in members:
        try:
            file = member if isinstance(member, File) else files.load(member)
            yield _Document(file.name, extract(file, choice))
            found = True
        except KasdgError as problem:
            problems.append(problem)
    if not found:
        raise problems[0] if problems else KasdgError(f"{name} has no file ending in {', '.join(SUFFIXES)}.")
    for skipped in problems:
        notify(f"Skipped: {skipped}")


def _sentences(documents: Iterable[_Document], choice: Choice) -> list[Sentence]:
    sources: dict[str, str] = {}
    names, size, by_speaker, by_column = [], 0, False, False
    for document in documents:
        content = document.content
        names.append(document.name)
        by_speaker, by_column = by_speaker or content.by_speaker, by_column or content.by_column
        size += sum(map(len, content.passages))
        if size > files.MAX_BYTES:
            raise KasdgError(f"The text is over the size limit of {files.MAX_MEGABYTES} MB in all. Use a part of it.")
        source = tidy(PurePath(document.name).name)
        if content.by_speaker:
            source = hide_contacts(source)  # WhatsApp names an export after the other person's number
        for text in _texts(content):
            if any(map(str.isalpha, text)):
                sources.setdefault(text, source)
    if names:
        subject = names[0] + (" and the other files" if len(names) > 1 else "")
        if choice.speaker and not by_speaker:
            raise KasdgError(f"--speaker needs a chat export or a table of speakers, and none was found in {subject}.")
        if choice.column and not by_column:
            raise KasdgError(f"--column needs a CSV, TSV or JSON table, and none was found in {subject}.")
        if not sources:
            raise KasdgError(f"No sentences were found in {subject}.")
    return [Sentence(text, source) for text, source in sources.items()]


def _texts(content: Extract) -> Iterator[str]:
    if content.kind is Kind.PROSE:
        yield from prefer_speech(body_text(content.passages))
        return
    for passages in in_chunks(content.passages, 5000, "Finding sentences"):
        for line in (tidy(line) for passage in passages for line in passage.split("\n")):
            if content.kind is Kind.MESSAGES:
                yield from shareable_sentences(line)
            else:
                yield from split_sentences(line) if len(line) > _LONGEST_LINE else [line]
