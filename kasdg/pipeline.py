"""KASDG from message to reply: retrieve, select, decode through the gate, keep the best draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from kasdg.corpus.text import words
from kasdg.model.chat import ChatModel, StyleInput
from kasdg.model.chat_format import SENTENCE_TOKENS
from kasdg.model.critic import critic_features
from kasdg.model.decoding import Draft, Job, decode, shortenings
from kasdg.model.generation import ChatSteps
from kasdg.model.guard import Guard
from kasdg.model.lexicon import Lexicon
from kasdg.model.selection import Selection
from kasdg.model.sequences import Padded
from kasdg.reply import Evidence, Reply, Request, Retrieved
from kasdg.resources import Resources
from kasdg.styles.bank import Bank

LEXICON_WEIGHT = 0.25
STOCK_OPENING_WEIGHT = 4.0
RELEVANCE_WEIGHT = 4.5
RELEVANT_ENOUGH = 0.45  # past this similarity to the message, a draft only restates it
STYLE_WEIGHT = 1.0
FAMILIAR = 0.5  # the lexicon counts for less in a style that the model was trained on: more only makes catchphrases


@dataclass(frozen=True)
class Turn:
    """What a system is given: requests that one model serves, and the means to answer them."""

    requests: Sequence[Request]
    model: ChatModel
    resources: Resources
    pause: Callable[[], None] = lambda: None  # called between tokens, so that urgent work can go first

    def banks(self, request: Request) -> dict[Bank, float]:
        return {self.resources.bank(name, self.model): share for name, share in request.styles.items()}

    def embed(self, texts: Sequence[str]) -> Tensor:
        return self.resources.embedder(self.model)(texts)


@dataclass(frozen=True)
class Knowledge:
    """What the banks give to one reply."""

    retrieved: list[Retrieved]
    corpus_vector: Tensor
    lexicon: Lexicon
    guard: Guard
    critic: Tensor
    openings: dict[tuple[str, ...], float]

    def bias(self, tokens: Sequence[int], choices: np.ndarray) -> np.ndarray:
        return LEXICON_WEIGHT * self.lexicon.after(tokens, choices)

    def merit(self, draft: Draft) -> float:
        """How much sense the critic sees in a draft, and how typical it is of the bank, stock openings aside."""
        features = critic_features(torch.stack(draft.states)[:, 1], draft.log_probabilities[: len(draft.tokens)])
        stock = self.openings.get(tuple(words(draft.text)[:2]), 0.0)
        style = STYLE_WEIGHT * self.lexicon.mean(draft.tokens) - STOCK_OPENING_WEIGHT * stock
        return float(features @ self.critic) + style


def answer(turn: Turn) -> list[Reply]:
    queries = turn.embed([request.message for request in turn.requests])
    return write(
        turn, [consult(turn, request, query) for request, query in zip(turn.requests, queries, strict=True)], queries
    )


def retrieve(turn: Turn, request: Request, query: Tensor) -> list[Retrieved]:
    """Eq. 3. The banks of a blend each give their share of the K sentences."""
    count = turn.model.config.retrieved
    found = [s for bank, share in turn.banks(request).items() for s in bank.nearest(query, round(count * share))]
    return [Retrieved(s.text, score, s.source) for s, score in sorted(found, key=lambda pair: -pair[1])]


def consult(turn: Turn, request: Request, query: Tensor) -> Knowledge:
    banks = turn.banks(request)
    strength = request.decoding.strength
    odds = tuple((bank.odds, share * strength * (FAMILIAR if bank.is_starter else 1)) for bank, share in banks.items())
    return Knowledge(
        retrieve(turn, request, query),
        torch.stack([share * bank.corpus_vector for bank, share in banks.items()]).sum(dim=0),
        Lexicon(odds, turn.model.format.start),
        Guard(request.turns, lambda run: any(bank.contains(run) for bank in banks)),
        turn.model.style.critic.cpu(),
        max(banks, key=banks.__getitem__).openings,
    )


def write(turn: Turn, knowledge: Sequence[Knowledge], queries: Tensor) -> list[Reply]:
    model, requests = turn.model, turn.requests
    selection, memories = model.style(style_input(turn, knowledge))
    prompts = [model.format.prompt(request.turns) for request in requests]
    jobs = [
        Job(prompt[-1], request.decoding, np.random.default_rng(request.seed), known.guard, known.bias)
        for prompt, request, known in zip(prompts, requests, knowledge, strict=True)
    ]
    written = decode(ChatSteps(model, prompts, memories, turn.pause), jobs, model.format)
    drafts = [[short for draft in own for short in shortenings(draft, model.format)] for own in written]
    embeddings = turn.embed([draft.text for own in drafts for draft in own]).split([len(own) for own in drafts])
    replies = []
    for row, (request, known) in enumerate(zip(requests, knowledge, strict=True)):
        best = best_draft(drafts[row], (embeddings[row] @ queries[row]).tolist(), known)
        replies.append(_explained(model, request, known.retrieved, best, selection, row))
    return replies


def best_draft(drafts: Sequence[Draft], relevance: Sequence[float], known: Knowledge) -> Draft:
    def rank(draft: Draft, similarity: float) -> tuple[bool, float]:
        return draft.ended, known.merit(draft) + RELEVANCE_WEIGHT * min(similarity, RELEVANT_ENOUGH)

    return max(zip(drafts, relevance, strict=True), key=lambda pair: rank(*pair))[0]


def style_input(turn: Turn, knowledge: Sequence[Knowledge]) -> StyleInput:
    model, device = turn.model, turn.model.hardware.device
    messages = [request.message for request in turn.requests]
    states = model.encode_distinct([*messages, *(s.text for known in knowledge for s in known.retrieved)], turn.pause)
    return StyleInput(
        Padded.of([states[message] for message in messages], device),
        Padded.of([torch.cat([states[s.text] for s in known.retrieved]) for known in knowledge], device),
        torch.stack([known.corpus_vector for known in knowledge]).to(model.hardware.dtype),
        torch.tensor([request.decoding.strength for request in turn.requests], dtype=torch.float32, device=device),
    )


def _explained(
    model: ChatModel, request: Request, retrieved: list[Retrieved], draft: Draft, selection: Selection, row: int
) -> Reply:
    message_spans, *sentence_spans = (
        model.format.spans(text)[:SENTENCE_TOKENS] for text in (request.message, *(s.text for s in retrieved))
    )
    lengths = [len(spans) for spans in sentence_spans]
    weights = selection.weights[row, : len(message_spans), : sum(lengths)].cpu()
    shares = [part.sum().item() for part in weights.mean(dim=0).split(lengths)]
    text = draft.text.strip()
    ends = [len(model.format.decode(draft.tokens[:count]).lstrip()) for count in range(len(draft.tokens) + 1)]
    reply_spans = [(start, min(end, len(text))) for start, end in pairwise(ends) if start < len(text)]
    evidence = Evidence(
        len(model.format.prompt(request.turns)),
        message_spans,
        sentence_spans,
        weights.numpy().copy(),
        reply_spans,
        list(draft.gates[: len(reply_spans)]),
        selection.style.mean()[row].cpu().numpy(),
        selection.filtered.mean()[row].cpu().numpy(),
        model.style.selector.project_response(torch.stack(draft.states)[:, 0]).float().mean(dim=0).cpu().numpy(),
    )
    return Reply(text, request, [replace(s, share=share) for s, share in zip(retrieved, shares, strict=True)], evidence)
