"""HTML, XHTML and Markdown."""

import re

from lxml import etree
from markdown_it import MarkdownIt

from kasdg.corpus.files import File
from kasdg.corpus.furniture import without_gutenberg
from kasdg.corpus.layout import unwrap
from kasdg.corpus.readers.chats import Message, one_speaker
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.text import decode, tidy

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?=\s*[\w#\"-]+ ?[:=]).*?\n(?:\1|\.\.\.)[ \t]*\n", re.DOTALL)
_TEMPLATE = re.compile(r"\{%[^{}]*%\}|\{\{[^{}]*\}\}|\[\^\w+\]:?")
_BREAK = "\u2029"
_BLOCKS = {
    *("address", "article", "blockquote", "body", "center", "dd", "details", "div", "dl", "dt", "figure", "hr", "li"),
    *("main", "ol", "p", "pre", "section", "table", "td", "tr", "ul"),
}
_SKIPPED = {
    *("aside", "button", "caption", "figcaption", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header"),
    *("iframe", "nav", "noscript", "script", "select", "style", "summary", "svg", "template", "textarea", "th"),
}
_SKIPPED_INLINE = {"math", "rp", "rt"}
_SKIPPED_CLASSES = {"caption", "footnote", "pagenum", "pg-boilerplate", "toc"}


def read_markdown(file: File, choice: Choice) -> Extract:
    # A template tag leaves a word joiner, which is invisible but keeps a link that it fills in a link.
    text = _TEMPLATE.sub("\u2060", _FRONT_MATTER.sub("", decode(file)))
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return Extract(without_gutenberg(html_paragraphs(html)), Kind.PROSE)


def read_html(file: File, choice: Choice) -> Extract:
    root = _parse(decode(file))
    if messages := _telegram_messages(root):
        return one_speaker(messages, file.name, choice.speaker)
    return Extract(without_gutenberg(_paragraphs(next(root.iter("main"), root))), Kind.PROSE)


def html_paragraphs(html: str) -> list[str]:
    return _paragraphs(_parse(html))


def _parse(html: str) -> etree._Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(html.encode(errors="replace"), parser)
    return etree.Element("html") if root is None else root


def _paragraphs(root: etree._Element) -> list[str]:
    pieces = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS or element.tag in _SKIPPED or _is_second_line_break(element):
            pieces.append(_BREAK)
        if event == "end":
            pieces.append((element.tail or "") if element is not root else "")
        elif _is_skipped(element):
            walk.skip_subtree()
        elif element.tag == "pre":
            pieces.append(re.sub(r"\n\s*\n", _BREAK, element.text or ""))
        else:
            pieces.append("\n" if element.tag == "br" else element.text or "")
    blocks = ([line for raw in block.split("\n") if (line := tidy(raw))] for block in "".join(pieces).split(_BREAK))
    return [unwrap(lines) for lines in blocks if lines]


def _is_second_line_break(element: etree._Element) -> bool:
    before = element.getprevious() if element.tag == "br" else None
    return before is not None and before.tag == "br" and not (before.tail or "").strip()


def _is_skipped(element: etree._Element) -> bool:
    is_code = element.tag == "pre" and next(element.iter("code", "span"), None) is not None
    is_note_mark = element.tag == "sup" and element.find("a") is not None
    return (
        element.tag in _SKIPPED
        or element.tag in _SKIPPED_INLINE
        or is_code
        or is_note_mark
        or element.get("hidden") is not None
        or not _SKIPPED_CLASSES.isdisjoint(element.get("class", "").split())
    )


def _telegram_messages(root: etree._Element) -> list[Message]:
    """Telegram's HTML export names a sender only on the first of several messages in a row."""
    messages, speaker = [], ""
    for body in root.xpath("//div[starts-with(@class, 'message default')]/div[@class='body']"):
        speaker = tidy(body.findtext("div[@class='from_name']") or speaker)
        messages += [Message(speaker, "\n".join(_paragraphs(text))) for text in body.findall("div[@class='text']")]
    return messages
