"""Replies to fixed messages, which give the t-SNE map enough points on a conversation's first turn."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Lock

from kasdg.chatbot import Chatbot
from kasdg.config import Decoding
from kasdg.reply import Reply
from kasdg.requests import make_request
from kasdg.storage import MANIFEST
from kasdg.styles.library import style_version

MESSAGES = (
    "Good morning!",
    "My train is late again.",
    "I got the job!",
    "My dog ate my shoe.",
    "Can you recommend a book?",
    "I miss my family.",
    "How do I save money?",
    "We are going to the seaside.",
)
_SHORT = Decoding(temperature=0, candidates=1, max_tokens=10)
_KEPT = 64


def sample_replies(chatbot: Chatbot, style: str) -> list[Reply]:
    return list(chatbot.replies([make_request(message, style, seed=0, decoding=_SHORT) for message in MESSAGES]))


class Samples:
    """Writes each style's samples once, in the background, and again when its text or weights change."""

    def __init__(self, chatbot: Chatbot) -> None:
        self._chatbot, self._lock = chatbot, Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="samples")
        self._begun: dict[object, Future[list[Reply]]] = {}  # the least recently used first

    def begin(self, style: str, checkpoint: Path) -> Future[list[Reply]]:
        manifest = checkpoint / MANIFEST
        key = (style, style_version(style), checkpoint, manifest.is_file() and manifest.stat().st_mtime_ns)
        with self._lock:
            work = self._begun.pop(key, None)
            if work is None or (work.done() and work.exception()):
                work = self._worker.submit(sample_replies, self._chatbot.using(checkpoint), style)
            self._begun[key] = work
            if len(self._begun) > _KEPT:
                del self._begun[next(iter(self._begun))]
        return work

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
