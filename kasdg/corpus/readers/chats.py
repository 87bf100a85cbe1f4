"""WhatsApp and Telegram exports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kasdg.corpus.readers.extract import Extract, Kind, listing
from kasdg.corpus.text import label, tidy
from kasdg.errors import KasdgError

# Dates and times follow the phone's locale. They only mark where a message starts, and are never parsed.
_DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}\.?"
_TIME = r"(?:[^\W\d]{1,5}\.? ?)?\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?: ?[^\W\d][^\d\]:-]{0,14}?)?"
_WHEN = rf"(?:{_DATE}[,،]? {_TIME}|{_TIME}, {_DATE})"
_STAMP = re.compile(rf"(?:\[{_WHEN}\]|{_WHEN} [-–]|{_DATE},? \d{{1,2}}:\d\d:\d\d(?: [AP]M)?:) (.*)")
_SAID = re.compile(r"(?:~ ?)?([^:]{1,60}?)(?<! to):(.*)")
_EVENT = re.compile(r" (?:changed|created) (?:the |this )?(?:group|subject)")
_PLACEHOLDER = re.compile(
    r"<[^<>]*>|null|(?:image|video|audio|sticker|GIF|document|Contact card) omitted|.*\(file attached\)"
    r"|(?:This message was deleted|You deleted this message)\.?|Missed (?:voice|video) call|(?:live )?location: .*"
    r"|Messages and calls are end-to-end encrypted.*",
    re.IGNORECASE,
)
_EDITED = re.compile(r" ?<This message was edited>$")
_APP_TEXT = ": \u200e"  # iPhones put this mark before what the app, and not the sender, wrote
_PREAMBLE = 10  # lines that may come before the first message


@dataclass(frozen=True)
class Message:
    speaker: str
    text: str


def one_speaker(messages: Sequence[Message], name: str, speaker: str | None) -> Extract:
    """What one person wrote. A part of a name will do if it fits nobody else."""
    speakers = [who for who, _ in Counter(message.speaker for message in messages).most_common()]
    if speaker is None and len(speakers) > 1:
        raise KasdgError(f"{name} has several speakers. Choose one with --speaker: {listing(speakers)}.")
    if speaker is not None:
        exact = [who for who in speakers if label(who) == label(speaker)]
        partial = [who for who in speakers if f" {label(speaker)} " in f" {label(who)} "]
        if not exact and len(partial) != 1:
            problem = "several speakers" if partial else "no speaker"
            raise KasdgError(f"{name} has {problem} named {speaker!r}. Choose from {listing(partial or speakers)}.")
        speakers = exact or partial
    return Extract([message.text for message in messages if message.speaker in speakers], Kind.MESSAGES, True)


def whatsapp_messages(lines: Sequence[str]) -> list[Message]:
    """The messages of an Android or iPhone export, or none if the text is something else."""
    if not any(_STAMP.match(tidy(line)) for line in lines[:_PREAMBLE]):
        return []
    entries: list[tuple[str, list[str]]] = []
    current: list[str] = []
    stamps = 0
    for raw in lines:
        line = tidy(raw)
        if stamp := _STAMP.match(line):
            stamps, current = stamps + 1, []
            said = _SAID.match(stamp[1])
            if not said or _EVENT.search(said[1]) or _APP_TEXT in raw:
                continue
            entries.append((said[1].strip(), current))
            line = said[2].strip()
        if not _PLACEHOLDER.fullmatch(line):
            current.append(_EDITED.sub("", line))
    if len(entries) < 0.2 * stamps:
        return []  # a diary or a log
    return [Message(speaker, "\n".join(texts)) for speaker, texts in entries]


def telegram_messages(export: Any) -> list[Message]:
    """The messages of one chat's or a whole account's JSON export, or none if the value is something else."""
    return [
        Message(tidy(str(message["from"] or "Deleted Account")), _telegram_text(message.get("text")))
        for message in _telegram_entries(export)
        if isinstance(message, dict) and "from" in message and "text" in message and "forwarded_from" not in message
    ]


def _telegram_entries(export: Any) -> Iterator[Any]:
    match export:
        case {"messages": list(messages)}:
            yield from messages
        case {"chats": {"list": list(chats)}}:
            for chat in chats:
                yield from _telegram_entries(chat)


def _telegram_text(text: Any) -> str:
    match text:
        case str():
            return text
        case list():
            return "".join(map(_telegram_text, text))
        case {"type": "pre" | "blockquote" | "link"}:
            return " "
        case {"text": str(styled)}:
            return styled
    return ""
