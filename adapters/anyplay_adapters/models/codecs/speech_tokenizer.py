"""SpeechTokenizer: EnCodec's convolutions, with an optional two-way LSTM and Snake activation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
import torch
import transformers
from torch import nn
from transformers.models.encodec import modeling_encodec as encodec

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.models.codecs.seed2 import nearest
from anyplay_adapters.models.native.weights import Weights, wrong_file

TITLE = "SpeechTokenizer"
FILES = ("ckpt.dev", "SpeechTokenizer.pt")


class _Settings(msgspec.Struct):
    n_filters: int
    strides: list[int]
    dimension: int
    bidirectional: bool
    dilation_base: int
    residual_kernel_size: int
    n_residual_layers: int
    lstm_layers: int
    activation: Literal["ELU", "Snake"]
    codebook_size: Literal[1024]
    n_q: int
    sample_rate: int


class _Snake(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.empty(1, channels, 1))

    def forward(self, signal: Any) -> Any:
        return signal + (self.alpha * signal).sin().square() / (self.alpha + 1e-9)


class _TwoWayLSTM(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, channels, layers, batch_first=True, bidirectional=True)

    def forward(self, signal: Any) -> Any:
        return self.lstm(signal.mT)[0].mT + signal.repeat(1, 2, 1)


class SpeechTokenizer(nn.Module):  # type: ignore[misc]
    def __init__(self, settings: _Settings) -> None:
        super().__init__()
        self.rate = settings.sample_rate
        config = transformers.EncodecConfig(
            hidden_size=settings.dimension,
            num_filters=settings.n_filters,
            upsampling_ratios=settings.strides,
            num_residual_layers=settings.n_residual_layers,
            residual_kernel_size=settings.residual_kernel_size,
            dilation_growth_rate=settings.dilation_base,
            num_lstm_layers=settings.lstm_layers,
            use_causal_conv=False,
        )
        self.codebooks = nn.ParameterList(
            torch.empty(settings.codebook_size, settings.dimension) for _ in range(settings.n_q)
        )
        with torch.device("cpu"):  # the stock convolutions keep their padding in buffers that no file fills
            self.encoder, self.decoder = encodec.EncodecEncoder(config), encodec.EncodecDecoder(config)
            if settings.bidirectional:
                channels = self.encoder.layers[-1].conv.in_channels
                self.encoder.layers[-3] = _TwoWayLSTM(channels, settings.lstm_layers)
                self.encoder.layers[-1] = encodec.EncodecConv1d(config, 2 * channels, settings.dimension, 7)
        if settings.activation == "Snake":
            for stack in [module for module in self.modules() if isinstance(module, nn.ModuleList)]:
                for index in [index for index, layer in enumerate(stack) if isinstance(layer, nn.ELU)]:
                    stack[index] = _Snake(stack[index + 1].conv.in_channels)

    def encode(self, samples: Any) -> list[list[int]]:
        """Mono samples at `rate`, to layers by frames."""
        residual, layers = self.encoder(samples.to(self.codebooks[0])[None, None])[0].T, []
        for codebook in self.codebooks:
            codes = nearest(residual, codebook)
            residual = residual - codebook[codes]
            layers.append(codes.tolist())
        return layers

    def decode(self, layers: list[list[int]]) -> Any:
        """Any number of leading layers."""
        vectors = torch.stack([codebook[codes] for codebook, codes in zip(self.codebooks, layers, strict=False)])
        return self.decoder(vectors.sum(0).T[None])[0, 0]


def load(folder: Path) -> SpeechTokenizer:
    try:
        settings = msgspec.convert(read_json(folder / "config.json"), _Settings)
    except msgspec.ValidationError as error:
        raise wrong_file(folder / "config.json", f"{TITLE}'s settings", str(error)) from error
    # After the first convolution and the LSTM, each stride has an activation, an upsampling and its residual layers.
    upsampling = "|".join(str(3 + index * (2 + settings.n_residual_layers)) for index in range(len(settings.strides)))
    renames = (
        (r"^codebooks\.(\d+)", r"quantizer.vq.layers.\1._codebook.embed"),
        (r"coder\.layers", "coder.model"),
        (r"\.conv\.", ".conv.conv."),
        (rf"^(decoder\.model\.(?:{upsampling}))\.conv\.conv", r"\1.convtr.convtr"),
        (r"parametrizations\.weight\.original0", "weight_g"),
        (r"parametrizations\.weight\.original1", "weight_v"),
    )
    weights = Weights.open(next(folder / name for name in FILES if (folder / name).exists()), TITLE)
    network: SpeechTokenizer = weights.fill(lambda: SpeechTokenizer(settings), renames).float()
    return network


def check(path: Path, others: Mapping[str, Path]) -> None:
    load(path)
