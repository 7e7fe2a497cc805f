"""Measures how fast Anyplay samples from full-size language models with random weights. It downloads nothing.

Beside that it gives eager `generate` with the same settings, and the rate that the memory's bandwidth allows.
It needs a card with 16 GB free. `--miniature --device cpu` only shows that the script works.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch
import transformers

sys.path.insert(0, str(Path(__file__).parents[1]))

from anyplay_adapters.models.anygpt import dialect
from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native.modes import ModePlan, TokenSampling
from anyplay_adapters.models.native.sampler import Sampler
from anyplay_adapters.models.native.spans import MarkupIds
from anyplay_adapters.models.native.vocabulary import Vocabulary
from support import tiny_native

FULL_SIZE = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32}
MINIATURE = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 32}
# Each model's shape, and its dearest sampling. All write AnyGPT's image spans, which never end a reply early.
MODELS = {
    "anygpt": ({"vocab_size": 53_520}, TokenSampling(0, top_k=200, penalty=1.15)),
    "mio": ({"vocab_size": 76_292, "num_key_value_heads": 4}, TokenSampling(0, top_p=0.7, penalty=1.15)),
    "nextgpt": ({"vocab_size": 32_045}, TokenSampling(0, top_k=50, top_p=0.01)),
}


def now(device):
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def bandwidth(device, size):
    """Bytes a second, read and written, in copying a large tensor."""
    source = torch.ones(size, dtype=torch.uint8, device=device)
    target, times = torch.empty_like(source), []
    for _ in range(10):
        start = now(device)
        target.copy_(source)
        times.append(now(device) - start)
    return 2 * size / min(times)


def with_anyplay(network, markup_ids, prompt, sampling):
    """The time at which each token came."""
    plan = ModePlan(sampling, {dialect.IMAGE: sampling}, frames=sampling.tokens)
    sampler, times = Sampler(markup_ids, plan, prompt, sampling.tokens, lambda event: None), []
    for token in sampler.one_by_one(PrefixCache(network), seed=0):
        list(sampler.reply.push(token))
        times.append(time.perf_counter())
    return times


def with_generate(network, markup_ids, prompt, sampling):
    times = []

    def note_time(ids, scores, **keywords):  # `generate` waits for the device at each token, as Anyplay does
        times.append(time.perf_counter())
        return ids.new_zeros(1).bool()

    ids = torch.tensor([prompt], device=network.device)
    network.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=sampling.tokens,
        do_sample=True,
        top_k=sampling.top_k,
        top_p=sampling.top_p,
        repetition_penalty=sampling.penalty,
        stopping_criteria=transformers.StoppingCriteriaList([note_time]),
    )
    return times


def measure(name, markup_ids, options):
    device, (shape, sampling) = torch.device(options.device), MODELS[name]
    sizes = (MINIATURE | {"head_dim": 8} if options.miniature else FULL_SIZE) | shape
    config = transformers.LlamaConfig(**sizes, max_position_embeddings=4096, eos_token_id=None)
    speed = bandwidth(device, 2**20 if options.miniature else 2**30)
    torch.manual_seed(0)
    with device:
        dtype = torch.float32 if device.type == "cpu" else torch.float16
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    prompt = torch.randint(3, 300, (options.prompt,)).tolist()
    sampling = replace(sampling, tokens=34 * options.images)  # an image is 32 codes between two tags
    read = sum(weight.nbytes for weight in network.parameters()) - network.get_input_embeddings().weight.nbytes
    result = {"model": name, "bandwidth_gb_s": speed / 1e9, "bound_tokens_s": speed / read}
    for side, run in {"anyplay": with_anyplay, "generate": with_generate}.items():
        if device.type == "cuda":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        runs = [run(network, markup_ids, prompt, sampling) for _ in range(options.runs + 1)][1:]  # one warms up
        result[f"{side}_tokens"] = len(runs[0])
        result[f"{side}_tokens_s"] = median((len(times) - 1) / (times[-1] - times[0]) for times in runs)
        result[f"{side}_peak_gb"] = torch.cuda.max_memory_reserved(device) / 1e9 if device.type == "cuda" else None
    return result | {"ratio": result["anyplay_tokens_s"] / result["generate_tokens_s"]}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="all, unless given")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--prompt", type=int, default=512, help="tokens")
    parser.add_argument("--images", type=int, default=8, help="of 34 tokens each, in a reply")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--miniature", action="store_true")
    options = parser.parse_args(arguments)
    if options.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("torch finds no GPU. `anyplay doctor` tells why.")
    with tempfile.TemporaryDirectory() as name:
        tiny_native.anygpt_tokenizer(folder := Path(name))
        markup_ids = MarkupIds(dialect.MARKUP, Vocabulary(folder / "tokenizer.model", folder, dialect.MARKUP.needed()))
    card = torch.cuda.get_device_name(options.device) if options.device.startswith("cuda") else options.device
    with torch.no_grad():
        for model in options.model or MODELS:
            print(json.dumps({"device": card, "torch": torch.__version__} | measure(model, markup_ids, options)))


if __name__ == "__main__":
    main()
