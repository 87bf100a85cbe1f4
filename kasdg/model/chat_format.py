"""Conversations as tokens, in the backbone's own chat template."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from transformers import AutoTokenizer

from kasdg.config import DROPPED_TOGETHER
from kasdg.errors import KasdgError
from kasdg.model.hub import fetch_tokenizer
from kasdg.model.token_format import TokenFormat

_SLOT = "@@TURN@@"
MESSAGE_TOKENS = 640


class ChatFormat(TokenFormat):
    def __init__(self, folder: Path, history_tokens: int) -> None:
        self.history_tokens = history_tokens
        self._template = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not self._template.chat_template:
            raise KasdgError(f"The chat backbone in {folder} has no chat template: name an instruct model.")
        start, end = self._template.bos_token_id, self._template.eos_token_id
        super().__init__(fetch_tokenizer(str(folder)), end if start is None else start, end)
        self._glue = cache(self._render_glue)

    def prompt(self, turns: Sequence[str], system: str | None = None) -> list[int]:
        """The conversation up to the reply. The last turn is the user's; the oldest are dropped to fit."""
        kept = [self.encode(turns[-1])[-MESSAGE_TOKENS:]]
        for turn in reversed(turns[:-1]):
            tokens = self.encode(turn)
            if sum(len(t) + 5 for t in kept) + len(tokens) > self.history_tokens:
                break
            kept.insert(0, tokens)
        if len(kept) - (surplus := (len(kept) - len(turns)) % DROPPED_TOGETHER) > DROPPED_TOGETHER:
            kept = kept[surplus:]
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
