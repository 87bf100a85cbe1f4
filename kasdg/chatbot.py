"""The one way in, for the CLI, the page and the HTTP API. It may be shared between threads."""

import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from threading import Lock, current_thread, main_thread

import torch
from torch import Tensor

from kasdg.config import BART_SYSTEMS, BartConfig, Decoding, system_of
from kasdg.distress import with_care
from kasdg.errors import KasdgError
from kasdg.model.hardware import Hardware, best_hardware
from kasdg.progress import in_chunks
from kasdg.reply import Reply, Request
from kasdg.requests import make_request
from kasdg.resources import Resources
from kasdg.storage import MANIFEST, fitted, shipped
from kasdg.styles.library import style_names, style_version
from kasdg.systems import find_system
from kasdg.turn import Turn

_BATCH = 24


@dataclass
class _Desk:
    """One reply is written at a time; those that arrive meanwhile are then written together."""

    lock: Lock = field(default_factory=Lock)
    waiting: list[tuple[object, Request, Future[Reply]]] = field(default_factory=list)
    _writer: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def write(self, work: Callable[[], None]) -> None:
        """Each thread that runs a model keeps gigabytes of freed memory, so a server's threads share one."""
        if current_thread() is main_thread():  # where Ctrl-C can stop it
            work()
        else:
            self._writer.submit(work).result()

    def pause(self) -> None:
        with self.lock:
            pass


class Chatbot:
    def __init__(self, resources: Resources, checkpoint: Path | None = None, desk: _Desk | None = None) -> None:
        self.resources, self.checkpoint, self._desk = resources, checkpoint, desk or _Desk()

    @classmethod
    def load(
        cls, checkpoint: str | Path | None = None, hardware: Hardware | None = None, system: str = "kasdg"
    ) -> "Chatbot":
        """With no checkpoint, each style uses the one that `fit` saved for it, or else the shipped one.

        The default system is loaded now, unless another is named. All others load on first use.
        """
        chatbot = cls(Resources(hardware or best_hardware())).using(checkpoint)
        if find_system(system) is find_system("kasdg"):
            chatbot.resources.model(chatbot.checkpoint_for([]))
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
        company = (system, self.checkpoint_for(request.styles, system)) if seed is None else result
        self._desk.waiting.append((company, request, result))
        with self._desk.lock:
            if not result.done():
                self._desk.write(lambda: self._serve(company, result, system))
        return result.result()

    def replies(self, requests: Sequence[Request], system: str = "kasdg") -> Iterator[Reply]:
        """Answer many requests in batches, in order. The work gives way whenever `reply` is called."""
        for _, alike in groupby(requests, key=lambda request: self.checkpoint_for(request.styles, system)):
            for batch in in_chunks(list(alike), _BATCH, "Replying"):
                yield from self._answer(batch, system, self._desk.pause)

    def prepare(self, style: str) -> None:
        """Do now the work that a style's first reply would wait for."""
        next(self.replies([make_request("Hello.", style, decoding=Decoding(candidates=1, max_tokens=1))]))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """The retriever's unit vectors."""
        return self.resources.embedder(self.resources.config(self.checkpoint_for([])).retriever)(texts)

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
        turn = Turn(requests, self.checkpoint_for(requests[0].styles, system), self.resources, pause)
        with torch.inference_mode():
            replies = zip(find_system(system).answer(turn), turn.queries, strict=True)
            detector = self.resources.detector(turn.embed)
            return [with_care(r) if detector.finds(r.request.message, query) else r for r, query in replies]

    def checkpoint_for(self, styles: Collection[str], system: str = "kasdg") -> Path:
        """The folder that answers in a style or a blend. A style's own has not learned the other half of a blend."""
        trained = system if system in BART_SYSTEMS else None
        for style in styles:
            style_version(style)  # an unknown name must not become a path
        own = [fitted(style, trained) for style in styles if len(styles) == 1]
        folder = self.checkpoint or next((f for f in own if (f / MANIFEST).is_file()), shipped(trained or "chat"))
        config = self.resources.config(folder)
        if (held := system_of(config)) != trained:
            raise KasdgError(f"The checkpoint {folder} is for the system {held or 'kasdg'}, not {system}.")
        if isinstance(config, BartConfig) and config.styles and (unknown := set(styles).difference(config.styles)):
            command = f"kasdg fit --style {shlex.quote(min(unknown))} --method {config.method}"
            raise KasdgError(f"{system} must be trained for each style, and lacks {min(unknown)}. Run: {command}")
        return folder
