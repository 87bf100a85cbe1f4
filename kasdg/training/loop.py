"""The training loop that every model shares: schedule, validation, saving, interruption and resuming."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from tqdm import tqdm

from kasdg.config import TrainConfig
from kasdg.errors import KasdgError
from kasdg.model.checkpoint import Checkpoint, Config
from kasdg.progress import notify
from kasdg.storage import write_atomically
from kasdg.training.job import RESUME
from kasdg.training.team import Team

LOG = "losses.jsonl"


class Objective(Protocol):
    """What is trained. A batch depends on its number and its `rng` alone, which makes resuming exact."""

    kind: str
    identity: str  # changes when the data does

    @property
    def config(self) -> Config: ...

    def parameters(self) -> dict[str, nn.Parameter]: ...

    def tensors(self) -> dict[str, Tensor]:
        """All that a checkpoint of the model holds."""

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        """Named losses, of which `total` is minimised."""

    def validate(self) -> float: ...


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    initial_loss: float = math.inf
    best_loss: float = math.inf
    best_step: int = 0


class Trainer:
    """Validates and keeps a running average of the weights, which takes the place of a final decay of the rate."""

    def __init__(self, objective: Objective, config: TrainConfig, out: Path, team: Team) -> None:
        self.objective, self.config, self.out, self.team = objective, config, out, team
        self.parameters = objective.parameters()
        self.average = {name: p.detach().clone() for name, p in self.parameters.items()}
        self.initial = {name: p.clone() for name, p in self.average.items() if config.kept_share < 1}
        self.optimizer = torch.optim.AdamW(self.parameters.values(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        self.progress = Progress()

    def start(self) -> None:
        """Validate the starting weights and save them: they are the best until others do better."""
        self.progress.initial_loss = self.objective.validate()
        if self.team.leads:
            (self.out / LOG).unlink(missing_ok=True)
        self._keep_if_best(self.progress.initial_loss)
        self._save_state()

    def resume(self) -> None:
        state = Checkpoint.load(self.out / RESUME, self.objective.kind)
        if asdict(TrainConfig()) | {"processes": 1} | state.training["identity"] != self._identity():
            raise KasdgError(f"The run in {self.out} had other data or settings: resume it with the same flags.")
        self.progress = Progress(**state.training["progress"])
        if self.team.leads and (self.out / LOG).is_file():  # a killed run logged steps that it never saved
            logged = (self.out / LOG).read_bytes().splitlines(keepends=True)
            write_atomically(self.out / LOG, b"".join(logged[: self.progress.step]))
        for name, parameter in self.parameters.items():
            parameter.data.copy_(state.tensors[f"current/{name}"])
            self.average[name].copy_(state.tensors[f"average/{name}"])
            if self.initial:
                self.initial[name].copy_(state.tensors[f"initial/{name}"])
            if moments := state.part(f"optimizer/{name}/"):
                self.optimizer.state[parameter] = {key: t.to(parameter.device) for key, t in moments.items()}

    def run(self, stop: Event, report: Callable[[dict[str, float]], None]) -> Progress:
        """Train until the steps or minutes are spent, or `stop` is set."""
        shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left{postfix}"
        stopped = False
        with tqdm(
            total=1.0,
            initial=self._done(),
            desc="Training",
            bar_format=shape,
            mininterval=1,
            disable=not self.team.leads,
        ) as bar:
            while self._done() < 1 and not (stopped := self.team.mean(float(stop.is_set()))[0] > 0):
                began = time.monotonic()
                record = {"step": self.progress.step + 1, **self.step()}
                self.progress.seconds += self.team.mean(time.monotonic() - began)[0]
                due = self.progress.step % self.config.validate_every == 0 or self._done() >= 1
                if due:
                    record["validation"] = self._validate()
                    self._save_state()
                if self.team.leads:
                    with (self.out / LOG).open("a", encoding="utf-8") as log:
                        log.write(json.dumps(record) + "\n")
                report(record)
                bar.set_postfix({key: record[key] for key in ("step", "total") if key in record}, refresh=False)
                bar.update(self._done() - bar.n)
        if stopped:
            self._save_state()
        return self.progress

    def _done(self) -> float:
        by_steps = self.progress.step / self.config.steps if self.config.steps else 0.0
        by_time = self.progress.seconds / 60 / self.config.minutes if self.config.minutes else 0.0
        return min(max(by_steps, by_time), 1.0)

    def step(self) -> dict[str, float]:
        config, step = self.config, self.progress.step
        first = (step * self.team.size + self.team.rank) * config.accumulate
        for batch in range(first, first + config.accumulate):
            rng = random.Random(f"{config.seed}/{batch}")
            torch.manual_seed(rng.getrandbits(63))
            losses = self.objective.losses(batch, rng)
            (losses["total"] / config.accumulate).backward()
        self.team.average_gradients(list(self.parameters.values()))
        if not torch.nn.utils.clip_grad_norm_(self.parameters.values(), 1.0).isfinite():
            raise KasdgError(f"The loss is not finite at step {step + 1}; {self.out} holds the best weights so far.")
        factor = min((step + 1) / config.warmup_steps, 1.0, math.sqrt(config.decay_after / (step + 1)))
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        for name, parameter in self.parameters.items():
            self.average[name].lerp_(parameter.detach(), 1 / (1 + step / 10))
        self.progress.step += 1
        return {name: round(loss.item(), 4) for name, loss in losses.items()}

    def _validate(self) -> float:
        with self._averaged():
            loss = self.objective.validate()
            self._keep_if_best(loss)
        if self.team.leads:
            notify(f"Step {self.progress.step}: validation loss {loss:.4f}")
        return round(loss, 4)

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        current = {name: p.data for name, p in self.parameters.items()}
        try:
            for name, parameter in self.parameters.items():
                average = self.average[name]
                parameter.data = self.initial[name].lerp(average, self.config.kept_share) if self.initial else average
            yield
        finally:
            for name, parameter in self.parameters.items():
                parameter.data = current[name]

    def _keep_if_best(self, loss: float) -> None:
        if loss < self.progress.best_loss:
            self.progress.best_loss, self.progress.best_step = loss, self.progress.step
            tensors = {name: t.half() for name, t in self.objective.tensors().items()}
            training = {"step": self.progress.step, "validation_loss": loss, "settings": asdict(self.config)}
            self._save(tensors, training, self.out)

    def _save_state(self) -> None:
        tensors = {f"initial/{name}": tensor for name, tensor in self.initial.items()}
        for name, parameter in self.parameters.items():
            tensors |= {f"current/{name}": parameter.data, f"average/{name}": self.average[name]}
            tensors |= {f"optimizer/{name}/{key}": t for key, t in self.optimizer.state.get(parameter, {}).items()}
        training = {"identity": self._identity(), "progress": asdict(self.progress)}
        self._save(tensors, training, self.out / RESUME)

    def _save(self, tensors: dict[str, Tensor], training: dict[str, Any], folder: Path) -> None:
        if self.team.leads:
            Checkpoint(self.objective.config, tensors, training).save(folder)

    def _identity(self) -> dict[str, object]:
        run = {"steps": None, "minutes": None, "data": self.objective.identity, "processes": self.team.size}
        return asdict(self.config) | run
