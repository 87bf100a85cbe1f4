"""Small pieces of HTML. Gradio escapes nothing, so every function here takes plain text and escapes it."""

from collections.abc import Sequence
from html import escape

from kasdg.corpus.sentence import Sentence
from kasdg.reply import Reply
from kasdg.ui.plots.panel import shortened

TYPING = '<span class="typing" role="status" aria-label="Writing"><i></i><i></i><i></i></span>'
_PREVIEWED = 40


def heading(title: str, subtitle: str = "") -> str:
    return f"<h2>{escape(title)}</h2>" + (note(subtitle) if subtitle else "")


def note(text: str, kind: str = "detail") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def meter(name: str, shown: str, filled: float) -> str:
    bar = f'<span class="bar"><span style="width:{min(max(filled, 0), 1):.0%}"></span></span>'
    return f'<span class="meter">{escape(name)} {bar} <b>{escape(shown)}</b></span>'


def voiced(reply: Reply) -> str:
    """A reply under the name of its style, or the shares of its blend."""
    styles = reply.request.styles
    voice = " + ".join(name if len(styles) == 1 else f"{name} {share:.0%}" for name, share in styles.items())
    return f'<span class="voice">{escape(voice)}</span><span class="said">{escape(reply.text)}</span>'


def retrieved_sentences(reply: Reply | None) -> str:
    title = "Where the style came from"
    if reply is None:
        waiting = "Each reply borrows its voice from the style's sentences that lie nearest to your message."
        return heading(title) + note(f"{waiting} They will appear here.", "empty")
    most = max(sentence.share or 0 for sentence in reply.retrieved) or 1
    items = "".join(
        f'<li><span class="said">{escape(sentence.text)}</span><span class="facts">'
        f"{meter('attention', f'{sentence.share or 0:.1%}', (sentence.share or 0) / most)}"
        f"<span>similarity <b>{sentence.score:.2f}</b></span><span>{escape(sentence.source)}</span></span></li>"
        for sentence in reply.retrieved
    )
    about = f"The {len(reply.retrieved)} sentences nearest to “{shortened(reply.request.message, 60)}”"
    return f'{heading(title, about)}<ol class="sentences" tabindex="0">{items}</ol>'


def sentence_preview(sentences: Sequence[Sentence]) -> str:
    """Sentences from all through a text, under their count and sources."""
    shown = sentences[:: max(len(sentences) // _PREVIEWED, 1)][:_PREVIEWED]
    sources = shortened(", ".join(dict.fromkeys(sentence.source for sentence in sentences)), 120)
    count = f"{len(sentences):,} sentence{'' if len(sentences) == 1 else 's'} from {sources}."
    sample = f" Here are {len(shown)} of them." if len(shown) < len(sentences) else ""
    items = "".join(f'<li><span class="said">{escape(sentence.text)}</span></li>' for sentence in shown)
    return f'{note(count + sample, "caption")}<ul class="sentences" tabindex="0">{items}</ul>'
