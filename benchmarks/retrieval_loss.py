"""Does it matter which of a style's sentences are retrieved? Validation loss with the nearest and with random ones."""

import random
import statistics
from unittest.mock import patch

from torch import Tensor

from kasdg.config import BUILT_IN_STYLES
from kasdg.storage import shipped
from kasdg.training.banks import TrainingBank
from kasdg.training.fit import build_objective
from kasdg.training.job import FitJob

DRAWS = 3


def at_random(bank: TrainingBank, query: Tensor, among: Tensor, count: int) -> list[int]:
    return random.sample(among.tolist(), count)


def main() -> None:
    random.seed(0)
    for style in BUILT_IN_STYLES:
        job = FitJob(style, out=shipped("chat"))  # read, never written
        objective = build_objective(job, job.gather())
        nearest = objective.validate()
        with patch.object(TrainingBank, "nearest", at_random):
            losses = [objective.validate() for _ in range(DRAWS)]
        print(f"{style}: nearest {nearest:.4f}, random {statistics.mean(losses):.4f} ± {statistics.stdev(losses):.4f}")


if __name__ == "__main__":
    main()
