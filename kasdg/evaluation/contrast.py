"""The text outside a style, for its judges to learn from, when the user names none."""

from kasdg.config import BUILT_IN_STYLES
from kasdg.corpus.pulled import pulled_sentences
from kasdg.corpus.starter import starter_sentences_outside
from kasdg.progress import notify


def contrast_texts(style: str, is_real: bool) -> list[str]:
    """Real text is set against real text where any has been pulled."""
    pulled = [s.text for other in BUILT_IN_STYLES if is_real and other != style for s in pulled_sentences(other)]
    if is_real and not pulled:
        notify("The judges will set this corpus against model-written text. Give --against, for real text instead.")
    return pulled or starter_sentences_outside(style)
