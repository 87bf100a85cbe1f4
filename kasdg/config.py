"""Every setting, with its default. Importing this is cheap: it needs no torch."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kasdg.errors import KasdgError

MAX_MESSAGE_CHARACTERS = 2000
DROPPED_TOGETHER = 6  # old turns, so that successive prompts mostly begin alike, and that part is read once
BUILT_IN_STYLES = ("formal", "informal", "arxiv", "holmes")


@dataclass(frozen=True)
class ModelConfig:
    """The shape of a `chat` model. It is saved beside the weights."""

    backbone: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    retriever: str = "sentence-transformers/all-MiniLM-L6-v2"
    retrieved: int = 20  # K
    encoder_layers: int = 4  # the frozen layers that encode the message and each style sentence
    frozen_layers: int = 16  # LoRA and the style blocks sit above these
    block_every: int = 3
    style_width: int = 256
    style_heads: int = 4
    lora_rank: int = 16
    lora_scale: float = 0.5  # once trained, the LoRA is merged at this strength: the backbone keeps more of its sense
    critic_layer: int = 19  # whose states the critic reads
    history_tokens: int = 256  # older turns are dropped
    recall: float = 0.2  # how strongly the words of the retrieved sentences are favoured


@dataclass(frozen=True)
class BartConfig:
    """The shape of a system on the `bart` backbone."""

    backbone: str = "facebook/bart-base"
    retriever: str = ModelConfig.retriever
    retrieved: int = ModelConfig.retrieved
    method: str = "kasdg"
    styles: list[str] = field(default_factory=list)  # those with an embedding, in a method that does not retrieve
    lora_rank: int = 8  # at 0 every weight is trained, and KASDG has a style encoder of its own
    style_width: int = 128
    style_heads: int = 2
    routed: bool = False  # SRJT's style routing
    pretrained: bool = True


# By system. The value is its `--method`.
BART_SYSTEMS = {"kasdg-bart": "kasdg"} | {
    m: m for m in ("srjt", "s2s", "s2s-lm", "mtask", "s2s-bt", "rag", "styledgpt")
}
METHODS_FOR_ANY_STYLE = ("kasdg", "rag", "s2s")
METHODS_THAT_BACK_TRANSLATE = ("kasdg", "srjt", "rag")


def system_of(config: object) -> str | None:
    """The BART system that a checkpoint with this config serves."""
    return next((s for s, m in BART_SYSTEMS.items() if isinstance(config, BartConfig) and m == config.method), None)


@dataclass(frozen=True)
class BackwardConfig:
    """The shape of the backward model, which guesses the message that a sentence answers."""

    backbone: str = "facebook/bart-base"
    lora_rank: int = 16


@dataclass(frozen=True)
class TrainConfig:
    """How `fit` trains. Nothing here depends on the run's length, so a finished run can be extended exactly."""

    steps: int | None = 60
    minutes: float | None = 6.0
    seed: int = 0
    from_scratch: bool = False  # also trains the LoRA; otherwise only the style modules move
    learning_rate: float = 3e-4
    kept_share: float = 0.25  # of the change to the weights; all of it would cost a refined model its sense
    warmup_steps: int = 10
    decay_after: int = 400  # from here the rate falls as 1 / sqrt(step)
    batch_tokens: int = 800
    batch_size: int = 16  # on the bart backbone: this many dialogue pairs, and as many style sentences
    accumulate: int = 1  # batches that each process adds into one step
    validate_every: int = 20
    real_sentences: int = 3000  # a corpus is sampled down to this
    real_dialogues: int = 4000  # pairs, shared equally among the files
    retrieve_by_response: float = 0.25  # the rest retrieve by context, as at test time
    vector_dropout: float = 0.5
    temperature: float = 0.1  # tau, Eq. 5
    contrastive_weight: float = 0.1
    direction_weight: float = 1.0
    responsiveness_weight: float = 1.0
    kl_weight: float = 0.0  # Eq. 7, which the two above replace
    back_translation: Literal["joint", "frozen", "none"] = "joint"
    pseudo_beams: int = 0  # 0 draws pseudo contexts by top-k sampling
    pseudo_draws: int = 1  # for each sentence
    pseudo_every: int = 2  # one step in this many trains on back-translated pairs
    style_words: int = 300  # pseudo pairs teach only the choice among this many commonest tokens; 0 for all tokens
    freeze_steps: int = 0  # T_f, Eq. 16
    ramp_steps: int = 10  # T_w, Eq. 16


PRESETS = {
    "default": TrainConfig(),
    "scratch": TrainConfig(
        steps=1000,
        minutes=None,
        from_scratch=True,
        kept_share=1.0,
        learning_rate=6e-4,
        warmup_steps=40,
        validate_every=250,
        real_sentences=1000,
        real_dialogues=600,
        pseudo_every=12,
        style_words=0,
        freeze_steps=100,
        ramp_steps=300,
    ),
    "backward": TrainConfig(
        steps=800,
        minutes=None,
        from_scratch=True,
        kept_share=1.0,
        learning_rate=7e-4,
        warmup_steps=30,
        validate_every=200,
        real_dialogues=45_000,
    ),
    "preference": TrainConfig(
        steps=500, minutes=None, kept_share=0.6, learning_rate=2e-4, validate_every=125, real_sentences=1000
    ),
    "adapter": TrainConfig(
        steps=200,
        minutes=8.0,
        kept_share=1.0,
        learning_rate=1.5e-3,
        validate_every=100,
        real_sentences=1000,
        real_dialogues=45_000,
        retrieve_by_response=0.5,
        ramp_steps=20,
    ),
    "paper": TrainConfig(
        steps=60_000,
        minutes=None,
        from_scratch=True,
        kept_share=1.0,
        learning_rate=5e-5,
        warmup_steps=1,
        decay_after=10**9,
        batch_size=4,
        validate_every=1000,
        real_sentences=10**9,
        real_dialogues=10**9,
        retrieve_by_response=1.0,
        contrastive_weight=1.0,
        pseudo_beams=50,
        freeze_steps=5000,
        ramp_steps=10_000,
    ),
}


@dataclass(frozen=True)
class Ablation:
    """A method with one part changed."""

    method: str
    settings: dict[str, Any] = field(default_factory=dict)  # of `TrainConfig`
    shape: dict[str, Any] = field(default_factory=dict)  # of `BartConfig`


_NO_CL, _NO_SRKL = {"contrastive_weight": 0.0}, {"direction_weight": 0.0, "responsiveness_weight": 0.0}
ABLATIONS = {
    "base": Ablation("kasdg", _NO_CL | _NO_SRKL),  # KASDG's Table 4; its last row is the method itself
    "cl": Ablation("kasdg", _NO_SRKL),
    "kl": Ablation("kasdg", _NO_CL | _NO_SRKL | {"kl_weight": 1.0}),
    "srkl": Ablation("kasdg", _NO_CL),
    "no-bt": Ablation("kasdg", {"back_translation": "none"}),  # Table 8
    "fixbt-c": Ablation("kasdg", {"back_translation": "frozen", "retrieve_by_response": 0.0}),
    "fixbt-r": Ablation("kasdg", {"back_translation": "frozen", "retrieve_by_response": 1.0}),
    "no-routing": Ablation("srjt", shape={"routed": False}),
    "no-joint": Ablation("srjt", {"back_translation": "frozen"}),
    "no-sampling": Ablation("srjt", {"pseudo_beams": 1, "pseudo_draws": 1}),
    "no-pretraining": Ablation(
        "srjt", {"from_scratch": True, "learning_rate": 2e-4}, {"pretrained": False, "lora_rank": 0}
    ),
}


def bart_recipe(method: str, preset: str, ablation: str | None = None) -> tuple[BartConfig, TrainConfig]:
    shape, settings = BartConfig(method=method), PRESETS["paper" if preset == "paper" else "adapter"]
    if preset == "paper":
        shape = replace(shape, lora_rank=0, style_width=768, style_heads=12)
    elif preset == "scratch":
        settings = replace(settings, from_scratch=True, minutes=None)
    if method == "srjt":
        shape, settings = replace(shape, routed=True), replace(settings, pseudo_beams=0, pseudo_draws=2)
        if preset == "paper":
            settings = replace(settings, freeze_steps=300, ramp_steps=301)
    if ablation is None:
        return shape, settings
    own = [name for name, known in ABLATIONS.items() if known.method == method]
    if ablation not in own:
        raise KasdgError(f"The method {method} has no ablation {ablation!r}. It has {', '.join(own) or 'none'}.")
    return replace(shape, **ABLATIONS[ablation].shape), replace(settings, **ABLATIONS[ablation].settings)


@dataclass(frozen=True)
class Decoding:
    """How a reply is written."""

    strength: float = 1.0  # 0 shuts the style gate
    temperature: float = 0.45  # 0 always takes the likeliest word
    top_p: float = 0.9
    candidates: int = 8  # replies drawn, of which the best is kept
    beams: int = 1  # above 1, beam search takes the place of sampling
    max_tokens: int = 26  # past this, the reply ends with its sentence
    min_tokens: int = 0  # short of this and of `max_tokens`, it may not end

    def __post_init__(self) -> None:
        for name, (low, high) in DECODING_RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise KasdgError(f"{name} must be between {low} and {high}, not {getattr(self, name)}.")


DECODING_RANGES: dict[str, tuple[float, float]] = {
    "strength": (0, 2),
    "temperature": (0, 2),
    "top_p": (0, 1),
    "candidates": (1, 16),
    "beams": (1, 16),
    "max_tokens": (1, 200),
    "min_tokens": (0, 200),
}


def benchmark_decoding(system: str, protocol: str = "table1") -> Decoding:
    """How `evaluate` writes: beam search on BART, as in the papers, and one sample from an instruct model."""
    if system in BART_SYSTEMS and system != "styledgpt":  # which ranks samples
        return Decoding(beams=4)
    if system == "kasdg" and protocol == "tcfc":  # whose references are longer than a chat reply
        return Decoding(min_tokens=18)
    return Decoding(candidates=1) if system.startswith(("prompt", "icl")) else Decoding()
