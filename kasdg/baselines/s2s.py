"""`s2s`: the dialogue model with no style signal. Every other BART system starts from it."""

from kasdg.baselines.seq2seq import Lesson, Losses, asked, plain, write
from kasdg.reply import Reply
from kasdg.turn import Turn


def losses(lesson: Lesson) -> Losses:
    return {"dialogue": lesson.model.force(lesson.pairs).loss()}


def answer(turn: Turn) -> list[Reply]:
    return write(turn, turn.bart.read(plain(asked(turn))))
