"""A local chatbot that answers in any writing style and shows where the style came from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kasdg.config import Decoding
from kasdg.errors import KasdgError

if TYPE_CHECKING:
    from kasdg.chatbot import Chatbot
    from kasdg.reply import Reply

__all__ = ["Chatbot", "Decoding", "KasdgError", "Reply"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """torch takes seconds to import, so it waits until the chatbot is asked for."""
    if name in ("Chatbot", "Reply"):
        return getattr(import_module(f"kasdg.{name.lower()}"), name)
    raise AttributeError(name)
