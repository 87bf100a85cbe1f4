"""`styledgpt`: a dialogue model drawn towards a style's language model and classifier (Yang et al. 2020).

The language model is the same decoder with no context, and the classifier reads the mean word embedding.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from kasdg.baselines.seq2seq import Lesson, Losses, asked, in_turn_styles, without_context
from kasdg.model.bart import BartModel
from kasdg.model.decoding import Draft, decode
from kasdg.model.generation import BartSteps
from kasdg.reply import Reply
from kasdg.turn import Turn

WORD_WEIGHT, SENTENCE_WEIGHT, RANKING_WEIGHT = 1.0, 0.2, 1.0


def losses(lesson: Lesson) -> Losses:
    model, classifier = lesson.model, lesson.model.added.classifier
    pairs, real = in_turn_styles(lesson.pairs, model.config.styles), [*lesson.pairs, *lesson.sentences]
    forced = model.force(pairs)
    with torch.no_grad():
        language = model.force(without_context(pairs)).logits.log_softmax(dim=-1)
    own = forced.logits.log_softmax(dim=-1)
    sampled = F.gumbel_softmax(own, hard=True) @ model.bart.model.shared.weight.detach()
    features = _pooled(sampled, forced.states.mask.sum(dim=1).tolist())
    judged = functional_call(classifier, {name: p.detach() for name, p in classifier.named_parameters()}, features)
    return {
        "dialogue": forced.loss(),
        "word": WORD_WEIGHT * (own.exp() * (own - language)).sum(dim=-1).float().mean(),
        "sentence": SENTENCE_WEIGHT * F.cross_entropy(judged.float(), model.tags(pairs)),
        "language": model.force(lesson.sentences).loss(),
        "classifier": F.cross_entropy(_classify(model, [example.reply for example in real]), model.tags(real)),
    }


def answer(turn: Turn) -> list[Reply]:
    model, examples = turn.bart, asked(turn)

    def best(own: list[Draft], tag: Tensor) -> str:
        style = _classify(model, [draft.text.strip() for draft in own]).log_softmax(dim=-1)[:, tag].tolist()
        merit = [(draft.ended, draft.fluency + RANKING_WEIGHT * fit) for draft, fit in zip(own, style, strict=True)]
        return own[merit.index(max(merit))].text.strip()

    jobs = [turn.job(request, model.format.start) for request in turn.requests]
    drafts = decode(BartSteps(model, model.read(examples), pause=turn.pause), jobs, model.format)
    ranked = zip(drafts, model.tags(examples), turn.requests, strict=True)
    return [Reply(best(own, tag), request) for own, tag, request in ranked]


def _classify(model: BartModel, texts: list[str]) -> Tensor:
    rows = [[*row, model.format.end] for row in model.format.encode_all(texts)]
    embedded = model.bart.model.shared.weight.detach()[[token for row in rows for token in row]]
    return model.added.classifier(_pooled(embedded, [len(row) for row in rows])).float()


def _pooled(embedded: Tensor, lengths: list[int]) -> Tensor:
    means = torch.stack([part.mean(dim=0) for part in embedded.split(lengths)])
    return F.layer_norm(means, means.shape[-1:])
