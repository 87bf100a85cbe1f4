"""What surrounds an author's prose: headings, notes, and Project Gutenberg's front and back matter."""

import re
from collections.abc import Sequence

from kasdg.corpus.splitting import ends_sentence
from kasdg.corpus.text import tidy, word_count

_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG", re.IGNORECASE)
_END = re.compile(r"\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG|^\s*End of (?:the |this )?Project Gutenberg", re.I)
_CREDIT = re.compile(
    r"\W*(?:Produced by|E-?text prepared by|Transcribed (?:by|from)|Transcriber.s note)|\[[^\[\]]*\]$", re.IGNORECASE
)
_NUMBER = r"(?:\d+|[IVXLC]+|(?i:one|two|three|four|five|six|seven|eight|nine|ten|the \w+))"
_NUMBERED = re.compile(
    rf"(?i:chapter|book|part|volume|act|scene|canto|section) {_NUMBER}(?:$|[.:—-]| [A-Z—–-])"
    r"|第[\d〇零一二三四五六七八九十百千]+[回章节節卷](?:\s|$)"
)
_ENUMERATOR = re.compile(r"^(?:[-*•·▪]|\d{1,3}[.)]|\d{1,3}:\d{1,3}) ")
_NOTE = re.compile(r" ?\[(?:\d{1,3}|[*A-Z]|(?:Illustration|Footnote|Sidenote|Pg)\b[^\[\]]*)\]")
_ITALICS = re.compile(r"(?<![^\W_])_([^_]+)_(?![^\W_])")
_SMALL_WORD = 4
_LONGEST_MARKER = 400


def without_gutenberg(parts: Sequence[str]) -> Sequence[str]:
    """The lines or paragraphs that lie between Project Gutenberg's markers, of one book or of several."""
    marks = {
        index: bool(_START.search(part))
        for index, part in enumerate(parts)
        if len(part) < _LONGEST_MARKER and "GUTENBERG" in part.upper() and (_START.search(part) or _END.search(part))
    }
    if not marks:
        return parts
    inside = not next(iter(marks.values()))
    kept = []
    for index, part in enumerate(parts):
        if index in marks:
            inside = marks[index]
        elif inside:
            kept.append(part)
    return kept


def body_text(paragraphs: Sequence[str]) -> list[str]:
    """The paragraphs that are prose, without bullets, note marks or underscores for italics."""
    cleaned = (_ITALICS.sub(r"\1", _NOTE.sub("", tidy(paragraph))).strip() for paragraph in paragraphs)
    body = [_ENUMERATOR.sub("", text) for text in cleaned if text and not is_heading(text) and not _CREDIT.match(text)]
    if sum(len(text) for text in body if ends_sentence(text)) < 0.6 * sum(map(len, body)):
        return body  # this writer does without full stops, so their absence marks nothing
    return [text for text in body if word_count(text) > 8 or not _is_unpunctuated(text)]


def is_heading(text: str) -> bool:
    if len(text) > 120 or text.startswith(tuple("\"'“‘«")):
        return False
    if _NUMBERED.match(text) or (text.isupper() and word_count(text) <= 10 and text[-1] not in "!?,。！？"):
        return True
    long_words = [word for word in text.split() if len(word) > _SMALL_WORD]
    is_title_case = text != text.lower() and not text[0].islower() and not any(w[0].islower() for w in long_words)
    return is_title_case and _is_unpunctuated(text) and (bool(long_words) or text.istitle())


def _is_unpunctuated(text: str) -> bool:
    return not ends_sentence(text) and text[-1:] not in ',;-—"”'
