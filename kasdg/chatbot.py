"""The one way in, for the CLI, the page and the HTTP API. It may be shared between threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from threading import Lock

import torch
from torch import Tensor

from kasdg.config import Decoding
from kasdg.distress import with_care
from kasdg.model.hardware import Hardware, best_hardware
from kasdg.pipeline import Turn
from kasdg.progress import in_chunks
from kasdg.reply import Reply, Request
from kasdg.requests import make_request
from kasdg.resources import Resources
from kasdg.storage import shipped
from kasdg.styles.library import style_names
from kasdg.systems import find_system

_BATCH = 24


@dataclass
class _Desk:
    """One reply is written at a time; those that arrive meanwhile are then written together."""

    lock: Lock = field(default_factory=Lock)
    waiting: list[tuple[object, Request, Future[Reply]]] = field(default_factory=list)

    def pause(self) -> None:
        with self.lock:
            pass


class Chatbot:
    def __init__(self, resources: Resources, checkpoint: Path | None = None, desk: _Desk | None = None) -> None:
        self.resources, self.checkpoint, self._desk = resources, checkpoint, desk or _Desk()

    @classmethod
    def load(cls, checkpoint: str | Path | None = None, hardware: Hardware | None = None) -> "Chatbot":
        """With no checkpoint, each style uses the one that `fit` saved for it, or else the shipped one."""
        chatbot = cls(Resources(hardware or best_hardware())).using(checkpoint)
        chatbot.resources.model(chatbot.checkpoint or shipped("chat"))
        return chatbot

    def using(self, checkpoint: str | Path | None) -> "Chatbot":
        """A chatbot that answers from another checkpoint, sharing all that this one has loaded."""
        return Chatbot(self.resources, None if checkpoint is None else Path(checkpoint), self._desk)

    @property
    def styles(self) -> list[str]:
        return style_names()

    def reply(
        self,
        message: str,
        style: str = "formal",
        history: Sequence[str] = (),
        seed: int | None = None,
        decoding: Decoding | None = None,
        system: str = "kasdg",
        blend: str | None = None,
        weight: float = 0.5,
    ) -> Reply:
        """Answer `message`. `history` holds the earlier turns, oldest first and ending with the bot's."""
        request = make_request(message, style, history, seed, decoding, blend, weight)
        result: Future[Reply] = Future()
        # Rounding depends on a batch's other rows, so a reply that must be repeatable is written alone.
        company = (system, self.checkpoint_for(request)) if seed is None else result
        self._desk.waiting.append((company, request, result))
        with self._desk.lock:
            if not result.done():
                self._serve(company, result, system)
        return result.result()

    def replies(self, requests: Sequence[Request], system: str = "kasdg") -> Iterator[Reply]:
        """Answer many requests in batches, in order. The work gives way whenever `reply` is called."""
        for _, alike in groupby(requests, key=self.checkpoint_for):
            for batch in in_chunks(list(alike), _BATCH, "Replying"):
                yield from self._answer(batch, system, self._desk.pause)

    def prepare(self, style: str) -> None:
        """Do now the work that a style's first reply would wait for."""
        next(self.replies([make_request("Hello.", style, decoding=Decoding(candidates=1, max_tokens=1))]))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """The retriever's unit vectors."""
        return self.resources.embedder(self.resources.model(self.checkpoint or shipped("chat")))(texts)

    def _serve(self, company: object, own: Future[Reply], system: str) -> None:
        alike = [entry for entry in list(self._desk.waiting) if entry[0] == company]
        batch = sorted(alike, key=lambda entry: entry[2] is not own)[:_BATCH]
        try:
            for entry, reply in zip(batch, self._answer([entry[1] for entry in batch], system), strict=True):
                entry[2].set_result(reply)
        finally:  # after a failure the others stay, and try for themselves
            for entry in batch:
                if entry[2] is own or entry[2].done():
                    self._desk.waiting.remove(entry)

    def _answer(
        self, requests: Sequence[Request], system: str, pause: Callable[[], None] = lambda: None
    ) -> list[Reply]:
        answer = find_system(system).answer
        turn = Turn(requests, self.resources.model(self.checkpoint_for(requests[0])), self.resources, pause)
        with torch.inference_mode():
            return [with_care(reply) for reply in answer(turn)]

    def checkpoint_for(self, request: Request) -> Path:
        """A style's own checkpoint has not learned the other half of a blend, so blends use the shipped one."""
        if self.checkpoint or len(request.styles) > 1:
            return self.checkpoint or shipped("chat")
        return self.resources.checkpoint_for(request.style)
