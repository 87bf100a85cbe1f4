"""A frozen encoder's states of style sentences, kept for as long as there is room."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from threading import Lock

import torch
from torch import Tensor

from kasdg.progress import in_chunks

_KEPT = 800  # sentences, of about 80 KB each


class Encodings:
    def __init__(self, encode: Callable[[Sequence[str]], list[Tensor]]) -> None:
        self._encode, self._lock = encode, Lock()
        self._kept: OrderedDict[str, Tensor] = OrderedDict()

    def joined(self, groups: Sequence[Sequence[str]], pause: Callable[[], None]) -> list[Tensor]:
        """The states of each group's sentences, end to end."""
        wanted = {text for group in groups for text in group}
        with self._lock:
            states = {text: self._kept[text] for text in wanted if text in self._kept}
        for chunk in in_chunks(
            sorted(wanted - states.keys(), key=lambda text: (len(text), text)), 48, "Encoding style"
        ):
            pause()
            states |= {text: own.clone() for text, own in zip(chunk, self._encode(chunk), strict=True)}
        with self._lock:
            for text, own in states.items():
                self._kept[text] = own
                self._kept.move_to_end(text)
            while len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        return [torch.cat([states[text] for text in group]) for group in groups]
