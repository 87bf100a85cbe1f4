"""Every setting, with its default. Importing this is cheap: it needs no torch."""

from dataclasses import dataclass

from kasdg.errors import KasdgError

MAX_MESSAGE_CHARACTERS = 2000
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
    kept_share: float = 0.2  # of the change to the weights; all of it would cost a refined model its sense
    warmup_steps: int = 10
    decay_after: int = 400  # from here the rate falls as 1 / sqrt(step)
    batch_tokens: int = 800
    validate_every: int = 20
    real_sentences: int = 3000  # a corpus is sampled down to this
    real_dialogues: int = 4000  # pairs, shared equally among the files
    retrieve_by_response: float = 0.25  # the rest retrieve by context, as at test time
    vector_dropout: float = 0.5
    temperature: float = 0.1  # tau, Eq. 5
    contrastive_weight: float = 0.1
    direction_weight: float = 1.0
    responsiveness_weight: float = 1.0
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
}


@dataclass(frozen=True)
class Decoding:
    """How a reply is written."""

    strength: float = 1.0  # 0 shuts the style gate
    temperature: float = 0.55  # 0 always takes the likeliest word
    top_p: float = 0.9
    candidates: int = 8  # replies drawn, of which the best is kept
    beams: int = 1  # above 1, beam search takes the place of sampling
    max_tokens: int = 26  # past this, the reply ends with its sentence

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
}
