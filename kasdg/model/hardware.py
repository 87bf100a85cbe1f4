"""The device and precision that this machine runs fastest."""

from dataclasses import dataclass
from functools import cache

import torch


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    exports: bool = False  # whether replies take the fast path of `exported.py`

    def autocast(self) -> torch.autocast:
        """Lets 32-bit trained parts compute in the backbone's precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


FP32_CPU = Hardware(torch.device("cpu"), torch.float32)


@cache
def best_hardware() -> Hardware:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(torch.device("cuda"), torch.bfloat16 if native else torch.float32)
    if torch.backends.mps.is_available():
        return Hardware(torch.device("mps"), torch.float32)
    # Emulated bf16 is slower than fp32, so the instructions must be present and in use.
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return Hardware(torch.device("cpu"), torch.bfloat16 if native else torch.float32, exports=True)
