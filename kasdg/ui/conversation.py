"""One visitor's chat. It is held on the server, so nothing that a browser sends back is taken for history."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from kasdg.reply import Reply


@dataclass(frozen=True, eq=False)
class Answered:
    reply: Reply
    checkpoint: Path  # states from different checkpoints lie in different spaces


@dataclass
class Conversation:
    turns: tuple[Answered, ...] = ()
    inspected: Answered | None = None  # the turn that the panels explain
    revision: int = 0  # rises whenever they must be drawn again

    def become(self, turns: tuple[Answered, ...]) -> None:
        self.turns = turns
        self.inspect(len(turns) - 1)

    def inspect(self, place: int) -> None:
        self.inspected = self.turns[place] if 0 <= place < len(self.turns) else None
        self.revision += 1

    def as_json(self) -> str:
        records = [
            {
                "context": turn.reply.request.message,
                "reply": turn.reply.text,
                "styles": turn.reply.request.styles,
                "checkpoint": turn.checkpoint.name,
                "seed": turn.reply.request.seed,
                "decoding": asdict(turn.reply.request.decoding),
                "retrieved": [asdict(sentence) for sentence in turn.reply.retrieved],
            }
            for turn in self.turns
        ]
        return json.dumps(records, ensure_ascii=False, indent=2)


def history(turns: Sequence[Answered]) -> list[str]:
    return [text for turn in turns for text in (turn.reply.request.message, turn.reply.text)]
