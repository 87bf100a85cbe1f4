"""Sampling and beam search, for many replies at once. The model is reached only through a `Step`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from torch import Tensor

from kasdg.config import Decoding
from kasdg.model.guard import Guard, may_end, whole_sentences
from kasdg.model.token_format import TokenFormat

_TOP_K = 40
_PLAUSIBLE = 3.5  # nats below the likeliest token, past which the lexicon cannot lift one
_AWAITED = 0.6  # of the samples
_GRACE_TOKENS = 32  # to finish a sentence in, after `max_tokens`


@dataclass(frozen=True)
class StepOutput:
    logits: Tensor  # (rows, vocabulary)
    gates: Tensor  # (rows,)
    states: Tensor  # (rows, ...), kept with each draft


# Given which earlier row each new row continues and the token that it adds. At first the rows are the jobs.
Step = Callable[[list[int], list[int]], StepOutput]


@dataclass(frozen=True)
class Job:
    first_token: int
    settings: Decoding
    rng: np.random.Generator
    guard: Guard
    bias: Callable[[Sequence[int], np.ndarray], np.ndarray] | None = None  # from the tokens so far and the choices


@dataclass(frozen=True)
class Draft:
    tokens: tuple[int, ...] = ()
    text: str = ""
    log_probabilities: tuple[float, ...] = ()  # the model's own, at each step
    score: float = 0.0  # their sum with the bias
    gates: tuple[float, ...] = ()
    states: tuple[Tensor, ...] = field(default=(), repr=False)
    ended: bool = False  # by the end token or with its sentence, not by the limit

    @property
    def fluency(self) -> float:
        return sum(self.log_probabilities) / len(self.log_probabilities)


@dataclass(frozen=True)
class _Options:
    """The likeliest next tokens of one draft."""

    row: int
    draft: Draft
    tokens: np.ndarray
    log_probabilities: np.ndarray
    scores: np.ndarray
    gate: float
    state: Tensor


def decode(step: Step, jobs: Sequence[Job], token_format: TokenFormat) -> list[list[Draft]]:
    """The finished drafts of each job."""
    finished: list[list[Draft]] = [[] for _ in jobs]
    live = [(index, index, Draft()) for index in range(len(jobs))]  # job, parent row, draft
    while live:
        last = [draft.tokens[-1] if draft.tokens else jobs[index].first_token for index, _, draft in live]
        output = step([parent for _, parent, _ in live], last)
        options = _options(output, [(jobs[index], draft) for index, _, draft in live])
        owners, live = [index for index, _, _ in live], []
        for index, job in enumerate(jobs):
            own = [option for owner, option in zip(owners, options, strict=True) if owner == index]
            if job.settings.beams > 1:
                grown = _best(own, job, token_format, job.settings.beams - len(finished[index]))
            else:
                grown = _sampled(own, job, token_format)
            for row, draft in grown:
                if draft.ended or len(draft.tokens) >= job.settings.max_tokens + _GRACE_TOKENS:
                    finished[index].append(_closed(draft))
                else:
                    live.append((index, row, draft))
        live = [entry for entry in live if len(finished[entry[0]]) < _enough(jobs[entry[0]].settings)]
    return finished


def _enough(settings: Decoding) -> float:
    """The longest samples are seldom the best, so nobody waits for them."""
    return settings.beams if settings.beams > 1 else settings.candidates * _AWAITED


def likeliest(drafts: Sequence[Draft]) -> Draft:
    return max(drafts, key=lambda draft: (draft.ended, draft.fluency))


def _options(output: StepOutput, rows: Sequence[tuple[Job, Draft]]) -> list[_Options]:
    top = output.logits.float().log_softmax(dim=-1).topk(min(_TOP_K, output.logits.shape[-1]))
    values, tokens, gates = top.values.cpu().numpy(), top.indices.cpu().numpy(), output.gates.tolist()
    options = []
    for row, (job, draft) in enumerate(rows):
        scores = values[row]
        if job.bias is not None:
            bias = job.bias(draft.tokens, tokens[row])
            scores = scores + np.where(scores > scores[0] - _PLAUSIBLE, bias, np.minimum(bias, 0))
        options.append(_Options(row, draft, tokens[row], values[row], scores, gates[row], output.states[row]))
    return options


def _sampled(rows: Sequence[_Options], job: Job, token_format: TokenFormat) -> Iterator[tuple[int, Draft]]:
    """Sorting by score plus Gumbel noise samples without replacement, so a forbidden token passes to the next."""
    settings = job.settings
    for options in rows:
        for _ in range(1 if options.draft.tokens or not settings.temperature else settings.candidates):
            order = np.argsort(-options.scores, kind="stable")
            if settings.temperature:
                scaled = (options.scores[order] - options.scores.max()) / max(settings.temperature, 1e-3)
                mass = np.exp(scaled).cumsum()
                nucleus = int(np.searchsorted(mass, settings.top_p * mass[-1])) + 1
                noisy = scaled[:nucleus] + job.rng.gumbel(size=len(scaled[:nucleus]))
                order[:nucleus] = order[np.argsort(-noisy)]
            yield options.row, next(_extensions(options, order, job, token_format))


def _best(rows: Sequence[_Options], job: Job, token_format: TokenFormat, count: int) -> Iterator[tuple[int, Draft]]:
    grown = [
        (options.row, draft)
        for options in rows
        for draft in islice(_extensions(options, np.argsort(-options.scores), job, token_format), count)
    ]
    return iter(sorted(grown, key=lambda pair: -pair[1].score)[:count])


def _extensions(options: _Options, order: np.ndarray, job: Job, token_format: TokenFormat) -> Iterator[Draft]:
    """The draft with each allowed token in turn; if there is none, the draft as it stands."""
    draft, found = options.draft, False

    def taking(choice: int, tokens: tuple[int, ...], text: str, ended: bool) -> Draft:
        chosen = (*draft.log_probabilities, float(options.log_probabilities[choice]))
        score = draft.score + float(options.scores[choice])
        return Draft(tokens, text, chosen, score, (*draft.gates, options.gate), (*draft.states, options.state), ended)

    if (
        len(draft.tokens) >= job.settings.max_tokens
        and may_end(draft.text)
        and whole_sentences(draft.text) == draft.text
    ):
        yield taking(order[0], draft.tokens, draft.text, ended=True)
        return
    for choice in order:
        token = int(options.tokens[choice])
        if token == token_format.end:
            if may_end(draft.text) and len(draft.tokens) >= min(job.settings.min_tokens, job.settings.max_tokens):
                found = True
                yield taking(choice, draft.tokens, draft.text, ended=True)
        elif token not in token_format.control:
            tokens = (*draft.tokens, token)
            text = token_format.decode(tokens)
            if job.guard.allows(text):
                found = True
                yield taking(choice, tokens, text, ended=False)
    if not found:
        yield taking(order[-1], draft.tokens, draft.text, ended=True)


def shortenings(draft: Draft, token_format: TokenFormat, settings: Decoding) -> Iterator[Draft]:
    """The draft, and the draft stopped at the end of each earlier sentence."""
    yield draft
    for count in range(max(min(settings.min_tokens, settings.max_tokens), 1), len(draft.tokens)):
        text = token_format.decode(draft.tokens[:count])
        if draft.text[len(text) :].startswith(" ") and whole_sentences(text) == text and may_end(text):
            kept = draft.log_probabilities[:count]
            yield Draft(
                draft.tokens[:count], text, kept, sum(kept), draft.gates[:count], draft.states[: count + 1], True
            )


def _closed(draft: Draft) -> Draft:
    """A draft that hit the limit loses its unfinished sentence, or trails off if that is all it has."""
    if draft.ended:
        return draft
    whole = whole_sentences(draft.text)
    return replace(draft, text=whole if may_end(whole) else draft.text.rsplit(" ", 1)[0].rstrip(",;:") + "...")
