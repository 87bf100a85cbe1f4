"""Text as a backbone's tokens. Typed control tokens stay plain text."""

from collections.abc import Sequence

from tokenizers import Tokenizer

SENTENCE_TOKENS = 64


class TokenFormat:
    def __init__(self, tokenizer: Tokenizer, start: int, end: int) -> None:
        self.tokenizer, self.start, self.end = tokenizer, start, end
        self.tokenizer.encode_special_tokens = True
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.control = frozenset(self.tokenizer.get_added_tokens_decoder()) - {end}

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        return [e.ids for e in self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters that each token of `text` covers."""
        return self.tokenizer.encode(text, add_special_tokens=False).offsets

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(list(tokens))

    def joined(self, turns: Sequence[str], limit: int) -> list[int]:
        """The last `limit` tokens of the turns, each closed by the end token."""
        return [token for turn in turns for token in (*self.encode(turn), self.end)][-limit:]
