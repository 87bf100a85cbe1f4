"""Plain text: hard-wrapped, a paragraph a line, a sentence a line, or a WhatsApp export."""

from kasdg.corpus.files import File
from kasdg.corpus.furniture import is_heading, without_gutenberg
from kasdg.corpus.layout import is_sentence_list, paragraphs
from kasdg.corpus.readers.chats import one_speaker, whatsapp_messages
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.text import decode, tidy


def read_plain(file: File, choice: Choice) -> Extract:
    return parse_plain(decode(file), file.name, choice)


def parse_plain(text: str, name: str, choice: Choice) -> Extract:
    lines = text.strip().split("\n")
    if messages := whatsapp_messages(lines):
        return one_speaker(messages, name, choice.speaker)
    body = without_gutenberg(lines)
    if not is_sentence_list(body):
        return Extract(paragraphs(body), Kind.PROSE)
    has_title = len(body) > 1 and is_heading(tidy(body[0])) and not is_heading(tidy(body[1]))
    return Extract(body[1:] if has_title else body, Kind.LINES)
