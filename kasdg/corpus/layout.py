"""How the lines of plain text make up paragraphs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from kasdg.corpus.furniture import is_heading
from kasdg.corpus.splitting import LONGEST, ends_sentence, split_sentences, spread
from kasdg.corpus.text import UNSPACED, tidy

_SAMPLE = 1000
_WIDEST_WRAP = 200
_GLUED = re.compile(rf"\S[-—]\n|.?[{UNSPACED}][”’]?\n|.*\n[{UNSPACED}]")


def is_sentence_list(lines: Sequence[str]) -> bool:
    """Whether each line is a short text that stands alone, rather than a paragraph or a part of one."""
    if not _lines_stand_alone(lines):
        return False
    sample = spread([line for line in lines if line.strip()], _SAMPLE)
    long_lines = sum(len(line) > LONGEST for line in sample)
    return long_lines <= 0.02 * len(sample) and sum(len(split_sentences(line)) for line in sample) <= 1.5 * len(sample)


def paragraphs(lines: Sequence[str]) -> list[str]:
    """Hard-wrapped lines and verse joined up. Blank lines, indents and short last lines part the paragraphs."""
    if _lines_stand_alone(lines):
        return [tidy(line) for line in lines]
    short = 0.7 * _width(lines)
    found: list[str] = []
    current: list[str] = []
    for raw, following in pairwise([*lines, ""]):
        if line := tidy(raw):
            current.append(line)
        is_short = len(line) < short
        is_title = is_short and len(current) == 1 and is_heading(line) and not following.lstrip()[:1].islower()
        is_last = ends_sentence(line) and (is_short or _indent(following) > _indent(raw))
        if current and (not line or is_title or is_last):
            found.append(unwrap(current))
            current = []
    return [*found, unwrap(current)] if current else found


def unwrap(lines: Sequence[str]) -> str:
    """Lines joined by spaces, except after a hyphen or dash and within Chinese."""
    gaps = ("" if _GLUED.match(f"{before[-2:]}\n{after[:1]}") else " " for before, after in pairwise(lines))
    return "".join(line + gap for line, gap in zip(lines, [*gaps, ""], strict=False))


def _lines_stand_alone(lines: Sequence[str]) -> bool:
    filled = [bool(line.strip()) for line in lines]
    gaps = sum(before and not after for before, after in pairwise(filled))
    return gaps <= 2 + 0.02 * sum(filled) and gaps <= 1 + 0.1 * sum(filled) and not _is_wrapped(lines)


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Whether lines mostly stop in mid-sentence, near one margin."""
    width = _width(lines)
    pairs = spread([pair for pair in pairwise(lines) if pair[0].strip() and pair[1].strip()], _SAMPLE)
    broken = [after for line, after in pairs if len(line.rstrip()) > 0.75 * width and not ends_sentence(tidy(line))]
    # Verse and lists start each line with a capital.
    continued = [line for line in broken if not line.lstrip()[0].isupper()]
    has_stops = any(re.search(r"[.!?] |[。！？]", line) for line, _ in pairs)
    is_shouted = all(line.isupper() for line in broken)
    return width <= _WIDEST_WRAP and has_stops and len(broken if is_shouted else continued) > 0.3 * len(pairs)


def _width(lines: Sequence[str]) -> int:
    lengths = sorted(length for line in lines if (length := len(line.rstrip())))
    return lengths[len(lengths) * 9 // 10] if lengths else 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
