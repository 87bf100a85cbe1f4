"""The processes that train together, through Accelerate. Alone, a process is a team of one."""

from collections.abc import Sequence

import torch
from accelerate import Accelerator
from torch import nn

from kasdg.model.hardware import Hardware


class Team:
    def __init__(self, hardware: Hardware) -> None:
        self._accelerator = Accelerator(cpu=hardware.device.type == "cpu")  # it also gives each process its GPU
        self.size, self.rank = self._accelerator.num_processes, self._accelerator.process_index
        self.leads = self._accelerator.is_main_process

    def mean(self, *values: float) -> list[float]:
        return self._accelerator.reduce(torch.tensor(values, device=self._accelerator.device), "mean").tolist()

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """A step need not reach every parameter, so one that no process reached keeps having no gradient."""
        if self.size == 1:
            return
        shares = self.mean(*(float(p.grad is not None) for p in parameters))
        reached = [p for p, share in zip(parameters, shares, strict=True) if share]
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in reached]
        for parameter, gradient in zip(reached, self._accelerator.reduce(gradients, "mean"), strict=True):
            parameter.grad = gradient
