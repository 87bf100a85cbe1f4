"""Keeps phone numbers and e-mail addresses out of a style."""

import re

from kasdg.corpus.splitting import split_sentences

# Any seven digits in a row, however spaced. A library that validates numbers needs the country and misses the
# mistyped; here a date or a price caught by mistake costs one sentence.
_PHONE = r"[+(]{0,2}\d(?:[\s().\-/‐-―−]{0,3}\d){6,}"
_EMAIL = r"(?<![^\s@])[^\s@]+(?:[@＠]| @ | ?[(\[]at[)\]] ?)[\w-]+(?:\.[\w-]+)*"
_CONTACT = re.compile(f"{_EMAIL}|{_PHONE}")
_LINK = re.compile(r" ?(?:https?://|(?<!\S)www\.)[!-~]*[^\W_]/?", re.ASCII)
_HIDDEN = "\ufffc"


def hide_contacts(text: str, mark: str = "…") -> str:
    return _CONTACT.sub(mark, text)


def shareable_sentences(message: str) -> list[str]:
    """The sentences of a message, less its links, and less any sentence that held a number or an address."""
    marked = hide_contacts(_LINK.sub("", message), _HIDDEN)
    return [sentence for sentence in split_sentences(marked) if _HIDDEN not in sentence]
