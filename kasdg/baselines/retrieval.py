"""`retrieval`: the nearest style sentence, as it is."""

from kasdg.pipeline import Turn, retrieve
from kasdg.reply import Reply


def answer(turn: Turn) -> list[Reply]:
    queries = turn.embed([request.message for request in turn.requests])
    found = [retrieve(turn, request, query) for request, query in zip(turn.requests, queries, strict=True)]
    return [Reply(nearest[0].text, request, nearest) for request, nearest in zip(turn.requests, found, strict=True)]
