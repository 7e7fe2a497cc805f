"""AnyGPT, MIO and NExT-GPT sample where their logits are, and the GPU benchmark runs."""

import json

import pytest
import torch

from anyplay_adapters.models.anygpt.adapter import AnyGPT
from anyplay_adapters.models.mio.adapter import MIO
from anyplay_adapters.models.nextgpt.adapter import NExTGPT
from anyplay_adapters.protocol import Details, Message, Part, Request
from benchmarks import gpu
from support import tiny_native, tiny_nextgpt

pytestmark = pytest.mark.slow


class Transfers(torch.overrides.TorchFunctionMode):
    """Notes what would cross between the CPU and a GPU: tensors made with no device, and tensors fetched."""

    def __init__(self):
        super().__init__()
        self.crossed = []

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        is_made = function in (torch.tensor, torch.zeros, torch.ones, torch.arange) and not keywords.get("device")
        if is_made or function in (torch.Tensor.cpu, torch.Tensor.numpy, torch.Tensor.tolist):
            self.crossed.append(function.__name__)
        return function(*arguments, **keywords)


@pytest.mark.parametrize(
    ("kind", "write"), [(AnyGPT, tiny_native.anygpt), (MIO, tiny_native.mio), (NExTGPT, tiny_nextgpt.nextgpt)]
)
def test_only_tokens_leave_the_device(tmp_path, kind, write):
    (adapter := kind("", write(tmp_path))).load(lambda event: None)
    request = Request([Message("user", [Part("text", "Hello")])], "text", 1, str(tmp_path), 1.0, 0.9, 6)
    with Transfers() as transfers:
        adapter.generate(request, (events := []).append)
    assert max(event.new_tokens or 0 for event in events if isinstance(event, Details)) > 1
    assert transfers.crossed == []


def test_the_benchmark_has_both_sides_write_as_many_tokens(capsys):
    gpu.main(["--miniature", "--device", "cpu", "--prompt", "8", "--images", "1", "--runs", "1"])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["model"] for row in rows] == ["anygpt", "mio", "nextgpt"]
    assert {row[f"{side}_tokens"] for row in rows for side in ("anyplay", "generate")} == {34}
