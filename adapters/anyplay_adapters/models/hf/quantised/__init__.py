"""Llama-style chat models in 8 bits on a CPU, run by OpenVINO. Once converted, they load without torch."""

import sys
from pathlib import Path

from anyplay_adapters.machine import checkpoint

# Importing OpenVINO's model converter reports usage to its maker. Nothing here needs the converter.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]


def can_run(folder: Path) -> bool:
    config = checkpoint.read_json(folder / "config.json")
    is_scaled = config.get("rope_scaling") or config.get("rope_parameters", {}).get("rope_type", "default") != "default"
    extras = ("attention_bias", "mlp_bias", "use_sliding_window", "quantization_config")
    files = [*checkpoint.weight_files(folder), folder / "tokenizer.json"]
    return (
        config.get("model_type") in ("llama", "smollm3")
        and not (is_scaled or any(map(config.get, extras)))
        and all(path.suffix != ".bin" and path.exists() for path in files)
    )
