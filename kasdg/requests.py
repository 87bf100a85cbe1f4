"""Checking what a caller asks for, before any model is loaded."""

import random
from collections.abc import Sequence

from kasdg.config import DROPPED_TOGETHER, MAX_MESSAGE_CHARACTERS, Decoding
from kasdg.errors import KasdgError
from kasdg.reply import Request
from kasdg.styles.library import style_version

_KEPT_TURNS = 64  # far more than fit in the model's context


def make_request(
    message: str,
    style: str,
    history: Sequence[str] = (),
    seed: int | None = None,
    decoding: Decoding | None = None,
    blend: str | None = None,
    weight: float = 0.5,
) -> Request:
    """`weight` is the share of the style named by `blend`."""
    if len(message) > MAX_MESSAGE_CHARACTERS:
        raise KasdgError(f"The message has {len(message):,} characters, and the limit is {MAX_MESSAGE_CHARACTERS:,}.")
    if not message.strip():
        raise KasdgError("The message is empty.")
    if isinstance(history, str) or not all(isinstance(turn, str) for turn in history):
        raise KasdgError("The history must be a list of strings, oldest first.")
    if not 0 <= weight <= 1:
        raise KasdgError(f"The blend's weight must be between 0 and 1, not {weight}.")
    shares = {style: 1.0} if blend in (None, style) else {style: 1 - weight, str(blend): weight}
    for name in shares:
        style_version(name)  # raises if there is no such style
    first = max(len(history) - _KEPT_TURNS, 0) // DROPPED_TOGETHER * DROPPED_TOGETHER
    turns = (_clean(turn[-MAX_MESSAGE_CHARACTERS:]) for turn in (*history[first:], message))
    return Request(
        tuple(turns),
        {name: share for name, share in shares.items() if share > 0},
        random.randrange(2**31) if seed is None else seed % 2**64,
        decoding or Decoding(),
    )


def _clean(text: str) -> str:
    """A lone surrogate, as a broken terminal or JSON escape leaves, would stop the tokenizer."""
    return text.strip().encode(errors="replace").decode()
