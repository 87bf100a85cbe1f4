"""The styles that can be asked for by name."""

from kasdg.config import BUILT_IN_STYLES
from kasdg.corpus.starter import SOURCE, starter_sentences, starter_voices
from kasdg.errors import KasdgError
from kasdg.styles.style import Style


def style_names() -> list[str]:
    return [*BUILT_IN_STYLES, *starter_voices()]


def load_style(name: str) -> Style:
    if name not in style_names():
        raise KasdgError(f"There is no style named {name!r}. Try {', '.join(BUILT_IN_STYLES)}, or see `style list`.")
    return Style.of(name, starter_sentences(name), SOURCE)
