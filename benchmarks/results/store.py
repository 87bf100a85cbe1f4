"""Measurements are kept on disk, so that the page can be made in parts, and made again for free."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kasdg import Chatbot
from kasdg.progress import notify
from kasdg.storage import write_atomically


@dataclass(frozen=True)
class Store:
    data: Path
    out: Path
    only: str  # measurements whose names do not match this are not made now

    @cached_property
    def chatbot(self) -> Chatbot:
        return Chatbot.load()

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        path = self.out / f"{name}.json"
        if not path.exists():
            if not re.search(self.only, name):
                return None
            notify(f"Measuring {name}")
            write_atomically(path, json.dumps(measure(), indent=1).encode())
        return json.loads(path.read_bytes())


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join('not run' if cell is None else str(cell) for cell in line)} |" for line in lines)
