"""Fiction's quoted speech, which makes better replies than narration does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from kasdg.corpus.splitting import ends_sentence, split_sentences, spread
from kasdg.corpus.text import word_count
from kasdg.progress import in_chunks

SMALLEST_BANK = 500  # narration is never thinned below this many sentences in all
_SPEECH_SHARE = 0.15  # of the characters, from which a text counts as fiction
_FIRST_PERSON_SHARE = 0.2  # of the narration's sentences
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|us)\b")
_LONGEST_TAG = 8  # words

# Speech ends in punctuation, which tells it from a quoted name. Speech that goes on in the next paragraph is left open.
_OPENS = r"(?<![^\s(—-])"
_QUOTES = [
    re.compile(_OPENS + r"[\"“](?!\s)([^\"“”]*[,.!?;:…—-]['’]?)(?: ?[\"”](?!\w)|$)"),
    re.compile(_OPENS + r"['‘](?=[^\W\d]|[\"“])((?:[^'‘’]|(?<=\w)['’]|(?<= )’)*[,.!?;:…—-][\"”]?)(?:['’](?!\w)|$)"),
]
_ELISION = re.compile(r"['‘](?:t(?:is|was|were|will|would)|em|cause|til)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Part:
    text: str
    spoken: bool


def prefer_speech(paragraphs: Sequence[str]) -> list[str]:
    """The sentences of a text. In fiction, all the speech without its quote marks and tags, and some narration."""
    quoted = [sum(len(match[1]) for text in paragraphs for match in _speeches(text, marks)) for marks in _QUOTES]
    tracked = chain.from_iterable(in_chunks(paragraphs, 1000, "Finding sentences"))
    if max(quoted) <= _SPEECH_SHARE * sum(map(len, paragraphs)):
        return [text for paragraph in tracked for text in split_sentences(paragraph) if word_count(text) > 1]
    outer, inner = _QUOTES if quoted[0] >= quoted[1] else reversed(_QUOTES)
    parts = [
        _Part(sentence, part.spoken or nested.spoken)
        for paragraph in tracked
        for part in _parts(paragraph, outer)
        for nested in (_parts(part.text, inner) if part.spoken else [part])
        for sentence in split_sentences(nested.text)
        if word_count(sentence) > 1
    ]
    return _thin_narration(list({part.text: part for part in parts}.values()))


def _speeches(paragraph: str, marks: re.Pattern[str]) -> list[re.Match[str]]:
    return [match for match in marks.finditer(paragraph) if not _ELISION.match(match[0])]


def _parts(paragraph: str, marks: re.Pattern[str]) -> Iterator[_Part]:
    """Speech, mended where a tag interrupts it, and the whole sentences of narration around it."""
    matches = _speeches(paragraph, marks)
    if not matches:
        yield _Part(paragraph, spoken=False)
        return
    yield from _narration(split_sentences(paragraph[: matches[0].start()]))
    said = ""
    for match, end in zip(matches, [*(match.start() for match in matches[1:]), len(paragraph)], strict=True):
        said = f"{said} {match[1]}".strip()
        after = split_sentences(paragraph[match.end() : end])
        if end < len(paragraph) and len(after) == 1 and not ends_sentence(after[0]) and not ends_sentence(said):
            continue  # "It is," said he, "quite simple."
        yield _Part(_as_sentence(said), spoken=True)
        has_tag = after and (said.endswith(",") or (word_count(after[0]) <= _LONGEST_TAG and not said.endswith(".")))
        yield from _narration(after[1:] if has_tag else after)
        said = ""


def _as_sentence(said: str) -> str:
    return re.sub(r"[,;:](['’\"”]?)$", r".\1", said[0].upper() + said[1:])


def _narration(sentences: Sequence[str]) -> list[_Part]:
    return [_Part(text, spoken=False) for text in sentences if ends_sentence(text) and text[0].isupper()]


def _thin_narration(parts: Sequence[_Part]) -> list[str]:
    """A narrator who says "I" is a voice too, and keeps as many sentences as the speakers. Others keep a quarter."""
    narration = [part.text for part in parts if not part.spoken]
    personal = [text for text in narration if _FIRST_PERSON.search(text)]
    spoken = len(parts) - len(narration)
    is_first_person = len(personal) >= _FIRST_PERSON_SHARE * len(narration)
    room = max(spoken if is_first_person else spoken // 4, SMALLEST_BANK - spoken)
    kept = set(spread(personal, room))
    kept.update(spread([text for text in narration if text not in kept], room - len(kept)))
    return [part.text for part in parts if part.spoken or part.text in kept]
