"""Runs a model's linear layers in 8 bits on a CPU. For workers only."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

_BLOCK = 128
_ROWS = 64  # rounded at a time, which keeps the work in the CPU's cache


@cache
def _rotation(size: int) -> Any:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / size**0.5


def _rotated(rows: Any) -> Any:
    size = min(_BLOCK, rows.shape[-1] & -rows.shape[-1])
    return (rows.reshape(-1, size) @ _rotation(size)).reshape(-1, rows.shape[-1])


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """A linear layer in 8 bits.

    A few activations are hundreds of times larger than the rest, which plain rounding would wipe out.
    So inputs and weights are turned by the same Hadamard matrix, which spreads them and leaves the product as it is.
    """

    def __init__(self, linear: Any) -> None:
        super().__init__()
        weight = linear.weight.detach()
        rounded, scales = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 1)
        for start in range(0, len(weight), _ROWS):
            rows = _rotated(weight[start : start + _ROWS].float())
            scales[start : start + _ROWS] = scale = (rows.abs().amax(dim=1, keepdim=True) / 127).clamp_min(1e-12)
            rounded[start : start + _ROWS] = rows.div_(scale).round_()
        zeros = torch.zeros(len(scales), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(rounded, scales.flatten().double(), zeros, 0)
        self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._bias = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, inputs: Any) -> Any:
        rows = _rotated(inputs)
        sizes = rows.abs().amax(dim=1, keepdim=True).clamp_min(1e-12)  # the kernel has one scale for all tokens
        # Seven bits of input keep CPUs without VNNI from overflowing.
        outputs = torch.ops.quantized.linear_dynamic(rows / sizes, self._packed, True).mul_(sizes)
        return (outputs if self._bias is None else outputs + self._bias).reshape(*inputs.shape[:-1], -1)


def is_available() -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # torch warns, once, that these kernels will move
            Int8Linear(torch.nn.Linear(4, 4))(torch.ones(1, 4))
    except (AttributeError, NotImplementedError, RuntimeError):
        return False
    return True


def quantise(model: Any) -> None:
    """Layer by layer, so that the whole model is never held in float32."""
    names = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    threads = torch.get_num_threads()
    # Packing uses one core, so layers go side by side.
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        list(pool.map(lambda name: model.set_submodule(name, Int8Linear(model.get_submodule(name))), names))
    torch.set_num_threads(threads)
    model.float()
