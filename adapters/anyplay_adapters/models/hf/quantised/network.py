"""Builds an OpenVINO network from a Llama-style checkpoint, rounding its weights. For workers only."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as op
import safetensors

from anyplay_adapters.machine import checkpoint

_ROWS = 8  # rounded at a time, which keeps the work in the CPU's cache


def _matrix(weight: Any) -> Any:
    """A weight in 8 bits, with a scale and a zero for each row. OpenVINO multiplies this form without widening it."""
    values = ov.Tensor(ov.Type.u8, list(weight.shape))
    scales, zeros = np.empty((len(weight), 1), np.float32), np.empty((len(weight), 1), np.uint8)
    for start in range(0, len(weight), _ROWS):
        rows = slice(start, start + _ROWS)
        block = weight[rows].float().numpy()
        low, high = block.min(1, keepdims=True, initial=0), block.max(1, keepdims=True, initial=0)
        scales[rows] = np.maximum((high - low) / 255, 1e-12)
        zeros[rows] = np.rint(-low / scales[rows])
        values.data[rows] = (np.rint(block / scales[rows]) + zeros[rows]).clip(0, 255)
    centred = op.subtract(op.convert(op.constant(values), np.float32), op.convert(zeros, np.float32))
    return op.multiply(centred, scales)


class _Builder:
    def __init__(self, folder: Path) -> None:
        self._config = checkpoint.read_json(folder / "config.json")
        files: list[Any] = [safetensors.safe_open(path, "pt") for path in checkpoint.weight_files(folder)]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118
        self._heads = self._config["num_attention_heads"]
        self._shared_heads = self._config.get("num_key_value_heads") or self._heads
        self._width = self._config.get("head_dim") or self._config["hidden_size"] // self._heads
        self._ids = op.parameter([1, -1], np.int64, "ids")
        self._positions = op.parameter([-1], np.float32, "positions")
        self._mask = op.parameter([-1, -1], np.float32, "mask")  # of each token, over the cache and the tokens
        self._kept = op.parameter([-1], np.int32, "kept")  # the places whose logits are wanted
        self._tiled_mask = op.tile(self._mask, [self._heads // self._shared_heads, 1])
        self._cached: list[Any] = []  # each layer's keys, then its values
        self._new: list[Any] = []

    def build(self, on_progress: Callable[[float], None]) -> Any:
        embedding = _matrix(self._tensor("model.embed_tokens"))
        state = op.gather(embedding, self._ids, 0)
        layers, turn = self._config["num_hidden_layers"], self._rotation()
        for number, rotates in enumerate(self._config.get("no_rope_layers") or [True] * layers):
            on_progress(number / layers)
            layer = f"model.layers.{number}"
            normed = self._norm(state, f"{layer}.input_layernorm")
            state = op.add(state, self._attention(normed, f"{layer}.self_attn", turn if rotates else None))
            normed = self._norm(state, f"{layer}.post_attention_layernorm")
            gate, up = (self._linear(normed, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
            state = op.add(state, self._linear(op.multiply(op.swish(gate), up), f"{layer}.mlp.down_proj"))
        last = self._norm(op.gather(state, self._kept, 1), "model.norm")
        head = _matrix(self._tensor("lm_head")) if "lm_head.weight" in self._files else embedding
        logits = op.result(op.matmul(last, head, False, True))
        new = op.result(op.convert(op.concat(self._new, 0), np.float16))
        return ov.Model([logits, new], [self._ids, self._positions, self._mask, self._kept, *self._cached])

    def _tensor(self, name: str) -> Any:
        return self._files[f"{name}.weight"].get_tensor(f"{name}.weight")

    def _linear(self, state: Any, name: str) -> Any:
        return op.matmul(state, _matrix(self._tensor(name)), False, True)

    def _norm(self, state: Any, name: str) -> Any:
        mean = op.reduce_mean(op.power(state, np.float32(2)), [-1], True)
        inverse = op.power(op.sqrt(op.add(mean, np.float32(self._config["rms_norm_eps"]))), np.float32(-1))
        return op.multiply(self._tensor(name).float().numpy(), op.multiply(state, inverse))

    def _rotation(self) -> Callable[[Any], Any]:
        """Rotary positions."""
        base = (self._config.get("rope_parameters") or self._config).get("rope_theta", 10_000)
        rates = np.tile(base ** -(np.arange(0, self._width, 2) / self._width), 2).astype(np.float32)
        angles = op.multiply(op.unsqueeze(self._positions, 1), rates)
        signs = np.repeat(np.array([-1, 1], np.float32), self._width // 2)
        cos, sin = op.cos(angles), op.multiply(op.sin(angles), signs)

        def turn(heads: Any) -> Any:
            first, second = op.split(heads, -1, 2).outputs()
            return op.add(op.multiply(heads, cos), op.multiply(op.concat([second, first], -1), sin))

        return turn

    def _attention(self, state: Any, name: str, turn: Callable[[Any], Any] | None) -> Any:
        def heads(projected: Any, count: int) -> Any:
            return op.transpose(op.reshape(projected, [0, 0, count, self._width], True), [0, 2, 1, 3])

        query = heads(self._linear(state, f"{name}.q_proj"), self._heads)
        key, value = (heads(self._linear(state, f"{name}.{each}_proj"), self._shared_heads) for each in "kv")
        if turn:
            query, key = turn(query), turn(key)
        seen = op.reshape(self._attend(query, key, value), [1, self._heads, -1, self._width], False)
        return self._linear(op.reshape(op.transpose(seen, [0, 2, 1, 3]), [0, 0, -1], True), f"{name}.o_proj")

    def _attend(self, query: Any, key: Any, value: Any) -> Any:
        """As plain products. OpenVINO's own attention takes four times as long for tokens that follow a cache."""
        shape = [1, self._shared_heads, -1, self._width]
        self._cached += (cached := [op.parameter(shape, np.float16) for _ in "kv"])
        self._new += [key, value]
        keys, values = (op.convert(each, np.float32) for each in cached)
        query = op.reshape(op.multiply(query, np.float32(self._width**-0.5)), shape, False)  # heads that share keys
        scores = op.concat([op.matmul(query, each, False, True) for each in (keys, key)], -1)
        weights = op.softmax(op.add(scores, self._tiled_mask), -1)
        lengths = op.concat([op.gather(op.shape_of(cached[0]), [2], 0), np.array([-1])], 0)
        old, new = op.variadic_split(weights, -1, lengths).outputs()
        return op.add(op.matmul(old, values, False, False), op.matmul(new, value, False, False))


def write_network(folder: Path, path: Path, on_progress: Callable[[float], None]) -> None:
    ov.save_model(_Builder(folder).build(on_progress), path, compress_to_fp16=False)
