"""Conversations as tokens, in the backbone's own chat template. Typed control tokens stay plain text."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from kasdg.errors import KasdgError

_SLOT = "@@TURN@@"
MESSAGE_TOKENS = 640
SENTENCE_TOKENS = 64


class ChatFormat:
    def __init__(self, folder: Path, history_tokens: int) -> None:
        self.history_tokens = history_tokens
        self._template = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not self._template.chat_template:
            raise KasdgError(f"The chat backbone in {folder} has no chat template: name an instruct model.")
        self.end: int = self._template.eos_token_id
        self.start: int = self.end if self._template.bos_token_id is None else self._template.bos_token_id
        self.control = sorted(set(self._template.added_tokens_decoder) - {self.end})
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True
        self._glue = cache(self._render_glue)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        return [e.ids for e in self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters that each token of `text` covers."""
        return self.tokenizer.encode(text, add_special_tokens=False).offsets

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(list(tokens))

    def prompt(self, turns: Sequence[str], system: str | None = None) -> list[int]:
        """The conversation up to the reply. The last turn is the user's; the oldest are dropped to fit."""
        kept = [self.encode(turns[-1])[-MESSAGE_TOKENS:]]
        for turn in reversed(turns[:-1]):
            tokens = self.encode(turn)
            if sum(len(t) + 5 for t in kept) + len(tokens) > self.history_tokens:
                break
            kept.insert(0, tokens)
        glue = self._glue(len(kept), system is not None)
        slots = kept if system is None else [self.encode(system), *kept]
        return [token for before, slot in zip(glue, [*slots, []], strict=True) for token in (*before, *slot)]

    def _render_glue(self, turns: int, with_system: bool) -> list[list[int]]:
        """The template's tokens around the turns."""
        roles = ["system"] + ["user" if back % 2 else "assistant" for back in range(turns, 0, -1)]
        messages = [{"role": role, "content": _SLOT} for role in roles]
        pieces = str(self._template.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)).split(
            _SLOT
        )
        if not with_system:  # left unsaid, the template would put in a system turn of its own
            pieces = [pieces[1].removeprefix(self._template.eos_token).lstrip(), *pieces[2:]]
        glue = [self._template.encode(piece, add_special_tokens=False) for piece in pieces]
        return glue if glue[0][:1] == [self.start] else [[self.start, *glue[0]], *glue[1:]]
