"""`retrieval`: the nearest style sentence, as it is."""

from kasdg.reply import Reply
from kasdg.turn import Turn


def answer(turn: Turn) -> list[Reply]:
    return [Reply(found[0].text, request, found) for request, found in zip(turn.requests, turn.retrieved, strict=True)]
