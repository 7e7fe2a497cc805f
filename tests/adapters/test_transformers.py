"""Real weights, through real workers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
import torch
import transformers
from PIL import Image

from anyplay_adapters.machine import hub
from anyplay_sessions.dialogue import Sampling, Status
from anyplay_sessions.parts import text_of
from support import samples
from support.driving import finished, play, start, until, wait_until
from support.servers import free_port

SMOLVLM, SMOLLM = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
GREEDY = Sampling(0.0, max_tokens=12)


def downloaded(repository):
    hub.fetch(repository, "main", lambda event: None, agreed=False)
    return hub.cached(repository, "main")


def plain_generate(folder, messages, images, **options):
    """What transformers gives for the whole history, with no cache."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    text = processor.apply_chat_template(messages, add_generation_prompt=True)
    inputs = processor(text=[text], images=[[Image.open(path) for path in images]], return_tensors="pt", **options)
    ids = model.generate(**inputs, do_sample=False, max_new_tokens=GREEDY.max_tokens)[0, inputs["input_ids"].shape[1] :]
    return processor.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False).lstrip()


def tiny_llava(folder):
    """Another family than SmolVLM, with random weights that make each token depend on all before it."""
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded(SMOLVLM))
    template = transformers.AutoProcessor.from_pretrained(downloaded(SMOLVLM)).chat_template
    small = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "initializer_range": 0.5,
    }
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **small),
        text_config=transformers.LlamaConfig(vocab_size=len(tokenizer), **small),
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    pictures = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.LlavaProcessor(pictures, tokenizer, 16, "default", template, num_additional_image_tokens=1)
    processor.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("family", ["smolvlm", "llava"])
@pytest.mark.slow
async def test_cached_turns_equal_plain_generation_on_the_whole_history(engine, tmp_path, family):
    if family == "smolvlm":
        model, folder, options = "smolvlm", downloaded(SMOLVLM), {"do_image_splitting": False}
    else:
        model, folder, options = f"hf:{tmp_path / 'llava'}", tiny_llava(tmp_path / "llava"), {}
    red, blue = samples.disc(tmp_path / "red.png", "red"), samples.disc(tmp_path / "blue.png", "blue")
    reply, messages, images = None, [], []
    for prompt in (["What colour is ", red, "?"], ["And ", blue, " this one?"], ["Describe the second picture."]):
        before, reply = reply, await play(engine, *prompt, after=reply, model=model, sampling=GREEDY)
        content = [{"type": "image"} if isinstance(item, Path) else {"type": "text", "text": item} for item in prompt]
        messages.append({"role": "user", "content": content})
        images += [item for item in prompt if isinstance(item, Path)]
        assert text_of(reply.parts) == plain_generate(folder, messages, images, **options), reply.error
        assert reply.timings.cached_tokens >= (before.timings.prompt_tokens if before else 0)
        messages.append({"role": "assistant", "content": [{"type": "text", "text": text_of(reply.parts)}]})

    # The same words around another picture have the same token ids, and must not be served from a cache.
    first = await play(engine, "What colour is ", red, "?", model=model, sampling=GREEDY)
    other = await play(engine, "What colour is ", blue, "?", model=model, sampling=GREEDY)
    assert other.timings.cached_tokens == 0
    assert other.parts != first.parts

    typed = await play(engine, "Is <image> or <end_of_utterance> a word? ", red, model=model, sampling=GREEDY)
    assert typed.status is Status.COMPLETE
    assert "control tokens" in typed.notices[0]


@pytest.mark.slow
async def test_a_text_model_honours_seeds_stops_and_trims_its_history(engine, tmp_path):
    folder = shutil.copytree(downloaded(SMOLLM), tmp_path / "short")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 300}))
    model, wild = f"hf:{folder}", Sampling(1.5, max_tokens=12)
    stories = [await play(engine, "Tell a story.", model=model, sampling=wild, seed=seed) for seed in (1, 2, 1)]
    assert stories[0].parts == stories[2].parts != stories[1].parts
    assert "cut off at 12 tokens" in stories[0].notices[0]

    turn = start(engine, "Write a very long story about a whale.", model=model, sampling=Sampling(0.0))
    await until(lambda: engine.running()[0].reply.parts)
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    assert engine.pool.loaded_names() == [model]

    reply = None
    for word in ("apple", "boat", "cloud"):
        reply = await play(
            engine, f"{word} " * 100, after=reply, model=model, sampling=GREEDY, system_prompt="Be kind."
        )
    given = engine.library.record(reply.id).given
    assert "The oldest 1 exchange did not fit" in reply.notices[0]
    assert ("Be kind." in given, "apple apple apple " * 10 in given, "boat boat" in given) == (True, False, True)
    assert "reads at most 300" in (await play(engine, "word " * 400, model=model)).error
    assert (await play(engine, samples.image(tmp_path / "a.png"), model=model)).status is Status.UNSUPPORTED


@pytest.mark.slow
async def test_openai_against_transformers_serve(engine, tmp_path):
    folder, port = downloaded(SMOLLM), free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]

    def is_up():
        assert server.poll() is None, (tmp_path / "log").read_text()
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen([*command, "--dtype", "float32"], stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_up)
            texts = {}
            for model in (f"openai:http://127.0.0.1:{port}/v1#{folder}", f"hf:{SMOLLM}"):
                first = await play(
                    engine, "My name is Ada. What is the capital of France?", model=model, sampling=GREEDY
                )
                second = await play(engine, "What is my name?", after=first, model=model, sampling=GREEDY)
                texts[model] = [text_of(reply.parts) or reply.error for reply in (first, second)]
        finally:
            server.kill()
    served, direct = texts.values()
    assert served == direct
    assert "Paris" in served[0]
