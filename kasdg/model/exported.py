"""The fast path on a CPU: a frozen module's own `forward`, exported to ONNX Runtime with 8-bit weights.

A graph holds no weights, so one export, kept on disk, serves every module of the same class and sizes.
"""

import logging
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from kasdg.model.cache import cached_tensor
from kasdg.model.quantization import quantized
from kasdg.progress import notify
from kasdg.storage import fingerprint

# An input's type, then its axes: a number is fixed, and a name or a sum of names varies from call to call.
Input = tuple[torch.dtype, *tuple[int | str, ...]]

_MOST_THREADS = 8  # a pass is bound by memory well before this
_graphs: dict[str, bytes] = {}


class Exported(nn.Module):
    """Stands in for `module`, whose `forward` takes tensors like `inputs`. It computes in 32 bits."""

    def __init__(self, module: nn.Module, inputs: Sequence[Input]) -> None:
        super().__init__()
        module = quantized(module)
        weights = {name: _array(tensor.contiguous()) for name, tensor in module.state_dict().items()}
        options = onnxruntime.SessionOptions()
        options.add_external_initializers_from_files_in_memory(  # the session copies those that it needs
            list(weights), list(weights.values()), [array.nbytes for array in weights.values()]
        )
        options.intra_op_num_threads = min(torch.get_num_threads(), _MOST_THREADS)
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # each of many sessions would keep its peak
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next session needs the cores
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(_graph(module, inputs), options, ["CPUExecutionProvider"])
        self._names = [slot.name for slot in self._session.get_inputs()]

    def forward(self, *inputs: Tensor) -> Any:
        outputs = self._session.run(None, dict(zip(self._names, map(_array, inputs), strict=True)))
        return tuple(map(torch.from_numpy, outputs)) if len(outputs) > 1 else torch.from_numpy(outputs[0])


def exported_linear(layer: nn.Linear) -> Exported:
    return Exported(layer, [(torch.float32, "rows", layer.in_features)])


def torch_on_one_thread(when: bool) -> AbstractContextManager[object]:
    """Between operations torch's other threads spin, on the cores that the exported modules need."""
    return _pools().limit(limits=1) if when else nullcontext()


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _array(tensor: Tensor) -> Any:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()


def _graph(module: nn.Module, inputs: Sequence[Input]) -> bytes:
    switches = [{k: v for k, v in vars(m).items() if isinstance(v, bool | float)} for m in module.modules()]
    shapes = {name: tuple(t.shape) for name, t in module.state_dict().items()}
    key = f"graph-{fingerprint(_code(), repr((module, switches, shapes, inputs)))}"
    if key not in _graphs:
        _graphs[key] = cached_tensor(key, lambda: _export(module, inputs)).numpy().tobytes()
    return _graphs[key]


@cache
def _code() -> str:
    sources = (path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))
    return fingerprint(torch.__version__, onnxruntime.__version__, *sources)


@torch.inference_mode(False)
def _export(module: nn.Module, inputs: Sequence[Input]) -> Tensor:
    """The graph's bytes. Weights are made random first: the exporter folds away any that are zero, one or equal."""
    from onnx.external_data_helper import set_external_data

    notify(f"Preparing the fast path ({type(module).__name__}); this happens once.")
    module, rng = deepcopy(module).float().eval().requires_grad_(False), torch.Generator().manual_seed(0)
    for tensor in module.state_dict().values():
        tensor.random_(2, 200, generator=rng)
    names = sorted({name for _, *axes in inputs for a in axes if isinstance(a, str) for name in a.split("+")})
    sizes = {name: size for size, name in enumerate(names, start=2)}
    examples = tuple(torch.zeros([_size(axis, sizes) for axis in axes], dtype=dtype) for dtype, *axes in inputs)
    varying = torch.export.ShapesCollection()
    for example, (_, *axes) in zip(examples, inputs, strict=True):
        varying[example] = {i: torch.export.Dim.DYNAMIC for i, axis in enumerate(axes) if isinstance(axis, str)}
    shapes = varying.dynamic_shapes(module, examples)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module, examples, dynamic_shapes=shapes, opset_version=23, verbose=False)
    assert program is not None
    graph = program.model_proto
    for slot in graph.graph.initializer:
        if slot.name in module.state_dict():
            set_external_data(slot, location=slot.name)
            slot.ClearField("raw_data")
    return torch.frombuffer(bytearray(graph.SerializeToString()), dtype=torch.uint8)


def _size(axis: int | str, sizes: dict[str, int]) -> int:
    return sum(sizes[name] for name in axis.split("+")) if isinstance(axis, str) else axis
