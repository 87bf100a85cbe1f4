"""`srjt`: style routing and joint training (Zheng et al. 2021). The routing is in `model/bart_decoder.py`."""

from kasdg.baselines.seq2seq import Lesson, Losses
from kasdg.baselines.seq2seq import answer_with_embedding as answer

__all__ = ["answer", "losses"]


def losses(lesson: Lesson) -> Losses:
    """Post to response, and style sentence given pseudo post. The trainer adds response to post."""
    batches = {"dialogue": lesson.pairs, "pseudo": lesson.back_translate()}
    return {name: lesson.model.force(examples).loss() for name, examples in batches.items() if examples}
