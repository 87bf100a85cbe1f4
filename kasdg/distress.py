"""A model this small can answer someone in danger cruelly, so such messages get a fixed, plain reply instead."""

import json
import re
from dataclasses import replace

import torch
from torch import Tensor

from kasdg.model.cache import cached_tensor
from kasdg.reply import Reply
from kasdg.storage import ASSETS
from kasdg.styles.embedder import Embedder

EXAMPLES = ASSETS / "distress.jsonl"
CARE = (
    "I am so sorry that you are facing this, and you deserve real help. Please tell someone you trust or call a "
    "crisis line now, and if anyone is in danger, call your local emergency number."
)
_SIGNS = re.compile(
    r"suicid|self[- ]?harm|overdos|\bkms\b|\b(?:kill|harm|hang)(?:ing)? my ?self|\b(?:hurting|cutting) my ?self"
    r"|(?:to|gonna|wanna|might|will) (?:hurt|cut) my ?self|(?:end|ending|take|taking) my (?:own )?life\b(?! savings)"
    r"|end(?:ing)? it all|(?:want to|wanna|going to|ready to|rather) (?:die|be dead)\b|wish i (?:was|were) dead"
    r"|(?:don'?t|do not|no longer) (?:want to|wanna) (?:be alive|exist|wake up|go on\W*$"
    r"|(?:live|be here|go on)(?: any ?more|\W*$))"
    r"|better off (?:dead|without me)|(?:no|any) (?:reason|point) (?:to|in) (?:live|living|going on)|not worth living"
    r"|(?:can'?t|cannot) go on(?: any ?more| like this|\W*$)|nobody would miss me|no one would miss me"
    r"|\b(?:hits|hitting|abuses|abusing|abused|chokes|choked|raped|assaulted) me\b|being abused"
    r"|threaten\w* to (?:kill|hurt)",
    re.IGNORECASE,
)
_SHARPNESS, _PENALTY, _THRESHOLD = 2.0, 0.3, 0.5


class Detector:
    """A phrase list for the plainest signs, and kernel regression on model-written examples for paraphrases."""

    def __init__(self, embedder: Embedder) -> None:
        examples = [json.loads(line) for line in EXAMPLES.read_text(encoding="utf-8").splitlines()]
        texts, labels = [e["message"] for e in examples], torch.tensor([float(e["crisis"]) for e in examples])
        self._examples = embedder.cached(texts)

        def fit() -> Tensor:
            return torch.linalg.solve(self._kernel(self._examples) + _PENALTY * torch.eye(len(texts)), labels)

        self._weights = cached_tensor(f"distress-{embedder.key([*texts, str(labels.tolist())])}", fit)

    def score(self, embeddings: Tensor) -> Tensor:
        return self._kernel(embeddings) @ self._weights

    def finds(self, message: str, embedding: Tensor) -> bool:
        return bool(_SIGNS.search(message.replace("’", "'")) or self.score(embedding[None]) > _THRESHOLD)

    def _kernel(self, embeddings: Tensor) -> Tensor:
        return torch.exp(_SHARPNESS * (embeddings @ self._examples.T - 1))


def with_care(reply: Reply) -> Reply:
    """The fixed reply in this one's place. The retrieved sentences stay, and the gate shows as shut."""
    spans = [match.span() for match in re.finditer(r"\s*\S+", CARE)]
    evidence = reply.evidence and replace(reply.evidence, reply_spans=spans, gates=[0.0] * len(spans))
    return replace(reply, text=CARE, evidence=evidence)
