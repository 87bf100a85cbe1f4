"""KASDG from message to reply: retrieve, select, decode through the gate, keep the best draft."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from kasdg.corpus.text import runs, words
from kasdg.model.chat import ChatModel, StyleInput
from kasdg.model.critic import critic_features
from kasdg.model.decoding import Draft, decode, shortenings
from kasdg.model.exported import torch_on_one_thread
from kasdg.model.generation import ChatSteps
from kasdg.model.guard import Run
from kasdg.model.lexicon import Lexicon
from kasdg.model.selection import Selection
from kasdg.model.sequences import Padded
from kasdg.model.token_format import SENTENCE_TOKENS
from kasdg.reply import Evidence, Reply, Request, Retrieved
from kasdg.turn import Turn

LEXICON_WEIGHT = 0.45
STOCK_OPENING_WEIGHT = 9.0
REPEAT_WEIGHT = 0.4  # for each pair of words said twice, and each three that a recent reply had
RECENT_REPLIES = 4
RELEVANCE_WEIGHT = 4.5
RELEVANT_ENOUGH = 0.45  # past this similarity to the message, a draft only restates it
STYLE_WEIGHT = 2.0
FAMILIAR = 0.35  # the lexicon counts for less in a style that the model was trained on: more costs it sense
TIC, TIC_PENALTY = " singular", 2.0  # or the shipped weights put this word in a third of their Victorian replies


@dataclass(frozen=True)
class Knowledge:
    """What the banks and the conversation give to one reply."""

    retrieved: list[Retrieved]
    corpus_vector: Tensor
    lexicon: Lexicon
    critic: Tensor
    stock_pairs: dict[Run, float]
    tic: int
    said: set[Run]  # each three words in a row of the recent replies

    def bias(self, tokens: Sequence[int], choices: np.ndarray) -> np.ndarray:
        return LEXICON_WEIGHT * self.lexicon.after(tokens, choices) - TIC_PENALTY * (choices == self.tic)

    def merit(self, draft: Draft) -> float:
        """How much sense the critic sees in a draft, and how typical it is of the bank, catchphrases aside."""
        features = critic_features(torch.stack(draft.states)[:, 1], draft.log_probabilities[: len(draft.tokens)])
        own = words(draft.text)
        pairs, stock = runs(own, 2), self.stock_pairs.get(tuple(own[:2]), 0.0)
        repeats = len(pairs) - len(set(pairs)) + len(self.said.intersection(runs(own, 3)))
        catchphrases = STOCK_OPENING_WEIGHT * stock + REPEAT_WEIGHT * repeats
        return float(features @ self.critic) + STYLE_WEIGHT * self.lexicon.mean(draft.tokens) - catchphrases


def answer(turn: Turn) -> list[Reply]:
    return write(turn, consult(turn))


def consult(turn: Turn) -> list[Knowledge]:
    return [_knowledge(turn, request, found) for request, found in zip(turn.requests, turn.retrieved, strict=True)]


def _knowledge(turn: Turn, request: Request, retrieved: list[Retrieved]) -> Knowledge:
    banks, odds, vectors, recent = turn.banks(request), [], [], request.turns[-2::-2][:RECENT_REPLIES]
    spent = {token for tokens in turn.model.format.encode_all(recent) for token in tokens}
    for bank, share in banks.items():
        profile = turn.resources.profile(bank, turn.model)
        odds.append((profile.odds, share * request.decoding.strength * (FAMILIAR if bank.is_starter else 1)))
        vectors.append(share * profile.corpus_vector)
        spent = {token for token in spent if not profile.staples[token]}
    return Knowledge(
        retrieved,
        torch.stack(vectors).sum(dim=0),
        Lexicon(tuple(odds), turn.model.format.start, tuple(spent)),
        turn.model.style.critic.cpu(),
        max(banks, key=banks.__getitem__).stock_pairs,
        turn.model.format.encode(TIC)[-1],
        {run for reply in recent for run in runs(words(reply), 3)},
    )


def write(turn: Turn, knowledge: Sequence[Knowledge]) -> list[Reply]:
    model, requests, given = turn.model, turn.requests, style_input(turn, knowledge)
    selection, memories = model.style(given)
    prompts = [model.format.prompt(request.turns) for request in requests]
    jobs = [
        replace(turn.job(request, prompt[-1], retrieves=True), bias=known.bias)
        for prompt, request, known in zip(prompts, requests, knowledge, strict=True)
    ]
    with torch_on_one_thread(model.hardware.exports):
        written = decode(ChatSteps(model, prompts, memories, turn.pause, given.recall), jobs, model.format)
    drafts = [
        [short for draft in own for short in shortenings(draft, model.format, request.decoding)]
        for own, request in zip(written, requests, strict=True)
    ]
    embeddings = turn.embed([draft.text for own in drafts for draft in own]).split([len(own) for own in drafts])
    replies = []
    for row, (request, known) in enumerate(zip(requests, knowledge, strict=True)):
        best = best_draft(drafts[row], (embeddings[row] @ turn.queries[row]).tolist(), known)
        replies.append(_explained(model, request, len(prompts[row]), known.retrieved, best, selection, row))
    return replies


def best_draft(drafts: Sequence[Draft], relevance: Sequence[float], known: Knowledge) -> Draft:
    def rank(draft: Draft, similarity: float) -> tuple[bool, float]:
        return draft.ended, known.merit(draft) + RELEVANCE_WEIGHT * min(similarity, RELEVANT_ENOUGH)

    return max(zip(drafts, relevance, strict=True), key=lambda pair: rank(*pair))[0]


def style_input(turn: Turn, knowledge: Sequence[Knowledge]) -> StyleInput:
    model, device = turn.model, turn.model.hardware.device
    texts = [[sentence.text for sentence in known.retrieved] for known in knowledge]
    states = turn.encoded(model, [*texts, *([request.message] for request in turn.requests)])
    strength = torch.tensor([float(request.decoding.strength) for request in turn.requests], device=device)
    return StyleInput(
        Padded.of(states[len(texts) :], device),
        Padded.of(states[: len(texts)], device),
        torch.stack([known.corpus_vector for known in knowledge]).to(model.hardware.dtype),
        strength,
        model.recall(texts, strength),
    )


def _explained(
    model: ChatModel,
    request: Request,
    prompt_tokens: int,
    retrieved: list[Retrieved],
    draft: Draft,
    selection: Selection,
    row: int,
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
        prompt_tokens,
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
