"""`in_transformers.py WORK …` times plain `generate` in float32, warm, and prints the figures."""

import json
import sys
import time
from pathlib import Path

import torch
import transformers
from PIL import Image

from benchmarks.in_window import STORY, STORY_TOKENS


class Clock:
    """As a streamer, it notes when the prompt and then each token came."""

    def __init__(self):
        self.times = []

    def put(self, tokens):
        self.times.append(time.perf_counter())

    def end(self):
        pass


def tenth_turn(history):
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    processor = transformers.AutoProcessor.from_pretrained(name)
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)

    def play(turns):
        started, messages = time.perf_counter(), []
        for _, asked, answered in turns:
            messages.append({"role": "user", "content": [{"type": "image"}, {"type": "text", "text": asked}]})
            messages.append({"role": "assistant", "content": [{"type": "text", "text": answered}]})
        text = processor.apply_chat_template(messages[:-1], add_generation_prompt=True)
        pictures = [[Image.open(path).convert("RGB") for path, *_ in turns]]
        inputs = processor(text=[text], images=pictures, do_image_splitting=False, return_tensors="pt")
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=30, streamer=(clock := Clock()))
        reply = processor.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return {"seconds": clock.times[1] - started, "text": reply.strip()}

    turns = json.loads(Path(history).read_text())
    play(turns[:1])
    return play(turns)


def tokens():
    name, speeds = "HuggingFaceTB/SmolLM3-3B", []
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": STORY}], add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
    )
    for limit in (2, STORY_TOKENS, STORY_TOKENS):
        model.generate(**inputs, do_sample=False, max_new_tokens=limit, streamer=(clock := Clock()))
        speeds.append((len(clock.times) - 2) / (clock.times[-1] - clock.times[1]))
    return {"speed": max(speeds[1:])}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
