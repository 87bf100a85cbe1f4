"""Tells the user when a style is in a language that the shipped weights do not speak."""

from collections import Counter
from collections.abc import Iterable

from kasdg.corpus.splitting import spread

_SAMPLE = 200  # sentences
_GROUP = 10  # sentences judged together, since one alone is too short to tell
_ENGLISH = ("en", "pcm", "sco")  # slang and dialect are taken for Nigerian Pidgin or Scots


def language_warning(texts: Iterable[str]) -> str | None:
    from py3langid import classify

    sample = spread(list(texts), _SAMPLE)
    votes = Counter(classify(" ".join(sample[start : start + _GROUP]))[0] for start in range(0, len(sample), _GROUP))
    if 2 * sum(votes[code] for code in _ENGLISH) >= votes.total():
        return None
    return (
        "This text does not look like English. It is stored as written, but the shipped weights speak only English, "
        "so replies in this style will be poor."
    )
