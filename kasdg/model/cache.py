"""Arrays kept on disk under a key that changes when their inputs do."""

from collections.abc import Callable
from contextlib import suppress

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from kasdg.storage import cache_file, write_atomically


def cached_tensor(key: str, build: Callable[[], Tensor]) -> Tensor:
    """A missing or damaged entry is built again."""
    path = cache_file(f"{key}.safetensors")
    with suppress(OSError, SafetensorError, KeyError):
        return safetensors.torch.load(path.read_bytes())["value"]
    value = build().cpu().contiguous()
    write_atomically(path, safetensors.torch.save({"value": value}))
    return value
