"""NExT-GPT against what its authors' code computes from the same miniature."""

import json
import re
import shutil
from itertools import groupby

import pytest
import torch
import transformers
from safetensors.torch import load_file

from anyplay_adapters.models.native import llama
from anyplay_adapters.models.native.modes import TokenSampling
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt import imagebind, media, prompts
from anyplay_adapters.models.nextgpt.adapter import NExTGPT
from anyplay_adapters.models.nextgpt.chat import NExTGPTChat
from anyplay_adapters.models.nextgpt.delta import Delta
from anyplay_adapters.models.nextgpt.options import NExTGPTOptions
from anyplay_adapters.models.nextgpt.writing import Signal, Writer
from anyplay_adapters.protocol import Message, Part
from support import tiny_nextgpt

LLAMA_PIECES = 32000
MEDIA = ("image", "audio", "video")


@pytest.fixture
def parity(shared):
    with torch.no_grad():
        yield shared / "parity" / "nextgpt"


def read(path):
    return json.loads(path.read_text())


def close(found, expected, tolerance=1e-4):
    torch.testing.assert_close(found.reshape(expected.shape), expected, atol=tolerance, rtol=0)


def heads(parity):
    return tuple(read(parity / "dims.json")["imagebind"][sense]["heads"] for sense in ("vision", "audio"))


def encoders(parity):
    return imagebind.encoders(Weights.open(parity / "imagebind.safetensors", ""), heads(parity))


def delta(parity):
    rows = read(parity / "dims.json")["llm"]["delta_rows"]
    return Delta(Weights.open(parity / "delta.safetensors", ""), llama.skeleton(parity / "vicuna"), rows)


def with_tokens(parity, markers, folder):
    folder.mkdir(exist_ok=True)
    shutil.copyfile(parity / f"added_tokens.{markers}.json", folder / "added_tokens.json")
    return folder


def test_each_module(parity):
    expected, settings, trained = load_file(parity / "modules.safetensors"), encoders(parity), delta(parity)
    files = {
        kind: expected[f"{kind}.grid"].repeat_interleave(7, -1).repeat_interleave(7, -2) for kind in ("image", "video")
    }
    files |= {"image": files["image"][:, None], "audio": expected["audio.input"].float()}
    for kind, views in files.items():
        encoder = settings["audio" if kind == "audio" else "vision"]
        close((tokens := encoder.tokens(views.flatten(0, 1)))[:, :8], expected[f"{kind}.tokens_first8"])
        close(encoder.trunk(tokens)[:, :8], expected[f"{kind}.trunk_first8"])
        close(summaries := torch.stack([encoder(each) for each in views]), expected[f"{kind}.embedding"])
        close(trained.input_projection(summaries), expected[f"{kind}.projected"])
        inputs = (expected[f"out_{kind}.{name}"] for name in ("hidden", "token_embeds"))
        close(trained.output_projections[kind](*inputs), expected[f"out_{kind}.output"])


def test_files_become_the_same_tensors(parity):
    expected, settings, trained = load_file(parity / "preprocess.safetensors"), encoders(parity), delta(parity)
    for name, facts in read(parity / "preprocess.json").items():
        path = parity / "media" / name
        if "clip_samples" in facts:
            samples = media.recording(path)
            assert media.sample_ranges(samples.shape[1]) == facts["clip_samples"]
            if f"{name}.resampled_channel0" in expected:
                close(samples[0], expected[f"{name}.resampled_channel0"])
            close(views := media.mel(samples), expected[f"{name}.mel"], 1e-3)
        else:
            views = media.video(path, lambda done: None) if "frame_indices" in facts else media.image(path)
            (key,) = (key for key in expected if key.startswith(f"{name}.pixels_stride"))
            stride = int(key.rpartition("stride")[2])
            close(views[..., ::stride, ::stride], expected[key])
        if "frame_indices" in facts:
            assert media.frame_pairs(path) == facts["frame_indices"]
        assert list(views.shape) == facts["full_shape"][-views.ndim :]
        close(
            summary := settings["audio" if "clip_samples" in facts else "vision"](views), expected[f"{name}.embedding"]
        )
        close(trained.input_projection(summary), expected[f"{name}.projected"])


def parts_of(text, folder):
    """Of a turn as the demo writes it, where an output's tag stands ahead of its words."""
    tagged = re.findall(r"<(Image|Audio|Video)>(.*?)</\1>", text)
    files = [Part(kind.lower(), path=str(folder / name)) for kind, name in tagged]
    return files, Part("text", text.rpartition("> ")[2].strip())


def history_of(prompt, folder):
    history = []
    for speaker, text in re.findall(r"### (Human|Assistant): (.*?)\n(?=###)", prompt, re.DOTALL):
        files, words = parts_of(text, folder)
        history.append(
            Message("user", [*files, words]) if speaker == "Human" else Message("assistant", [words, *files])
        )
    return history


def test_whole_turns_from_the_published_layout(parity, tmp_path):
    expected, script = load_file(parity / "chat.safetensors"), read(parity / "chat.json")
    widths = {kind: read(parity / "dims.json")["output_projection"][kind]["out"] for kind in MEDIA}
    tiny_nextgpt.decoders(tmp_path, **widths)
    (checkpoint := tmp_path / "nextgpt_7b_tiva_v0").mkdir()
    torch.save(load_file(parity / "delta.safetensors"), checkpoint / "pytorch_model.pt")
    torch.save(load_file(parity / "imagebind.safetensors"), tmp_path / "imagebind_huge.pth")
    paths = NExTGPT("", {"language_model": str(shutil.copytree(parity / "vicuna", tmp_path / "vicuna"))}).paths()
    for markers, cases in groupby(script["cases"], lambda case: case["markers"]):
        with_tokens(parity, markers, checkpoint)
        chat = NExTGPTChat(paths, NExTGPTOptions("cpu", "float32", imagebind_heads=heads(parity)), print)
        assert chat.arguments == script["decoder_arguments"]
        for case in cases:  # through one cache, which each prompt cuts back
            name, reply = case["name"], case["reply_ids"]
            prompt = chat.prompt(history_of(case["prompt"], parity), len(reply), print)
            close(chat.network.get_input_embeddings()(torch.tensor(prompt)), expected[f"{name}.inputs_embeds"])
            close(chat.cache.logits(prompt, lambda: None), expected[f"{name}.first_logits"])
            writer = Writer(chat.network, chat.cache, chat.dialect, prompt, lambda event: None)
            signals = [item for item in writer.write("auto", TokenSampling(246, 0), 0) if isinstance(item, Signal)]
            assert (writer.made, writer.ended, reply[-1]) == (reply, True, script["stop_id"])
            states = chat.network.model(torch.tensor([prompt + reply[:-1]])).last_hidden_state[:, len(prompt) :]
            close(states, expected[f"{name}.reply_hidden"])
            assert sorted(signal.modality for signal in signals) == sorted(MEDIA)
            for signal in signals:
                stride, key = (
                    (1, "audio_cond") if signal.modality == "audio" else (8, f"{signal.modality}_cond_stride8")
                )
                close(chat.condition(signal)[..., ::stride], expected[f"{name}.{key}"])


def turns_of(case, folder):
    for turn in case["turns"]:
        files = [Part(kind, path=turn[kind]) for kind in MEDIA if kind in turn]
        files, words = (
            parts_of(turn["kept_in_history"], folder)
            if "kept_in_history" in turn
            else (files, Part("text", turn["text"]))
        )
        yield Message(turn["role"], [*files, words] if turn["role"] == "user" else [words, *files])


@pytest.mark.parametrize("markers", ["plain", "single"])
def test_prompts(parity, tmp_path, markers):
    """Ids of text need LLaMA's tokenizer.model beside the cases. Without it, text is compared as text."""
    script, real = read(parity / "prompts.json"), parity / "tokenizer.model"
    if real.exists():
        (tmp_path / "added_tokens.json").write_text(json.dumps(script["added_tokens"][markers]))
        dialect = prompts.Dialect(real, tmp_path)
    else:
        dialect = prompts.Dialect(parity / "vicuna" / "tokenizer.model", with_tokens(parity, markers, tmp_path))

    def outline(ids, pieces):
        marks = (id if id <= 1 else f"added {id - pieces}" if id >= pieces else "text" for id in ids)
        return ids if real.exists() else [mark for mark, _ in groupby(marks)]

    for layout in ("demo", "training"):
        for case in (case for case in script[layout] if not case["name"].startswith("quirk_")):
            runs = getattr(prompts, layout)(list(turns_of(case, tmp_path)))
            ids = [script["media_slot_ids"][id.modality] if isinstance(id, Part) else id for id in dialect.encode(runs)]
            assert outline(ids, dialect.vocabulary.text_size) == outline(case["ids"][markers], LLAMA_PIECES), case[
                "name"
            ]
            if layout == "demo":
                assert [run for run in runs if isinstance(run, str)] == re.split(r" <\w+>\S+</\w+> ", case["prompt"])
            for turn in (turn for turn in case["turns"] if "generated_ids" in turn and real.exists()):
                _, items = tiny_nextgpt.replayed(dialect, turn["generated_ids"])
                files, words = parts_of(turn["kept_in_history"], tmp_path)
                assert "".join(item for item in items if isinstance(item, str)) == words.text
                assert [item.modality for item in items if isinstance(item, Signal)] == [f.modality for f in files]


class Asked(dict):
    """A manifest as tensors without storage, which notes the keys that are used."""

    def __init__(self, path):
        super().__init__({key: torch.empty(shape, device="meta") for key, shape in read(path).items()})
        self.used = set()

    def __getitem__(self, key):
        self.used.add(key)
        return super().__getitem__(key)


def test_the_full_size_manifests(parity):
    base, trained, settings = (
        Asked(parity / "manifests" / f"{name}.json") for name in ("vicuna_7b_v0", "delta", "imagebind_huge")
    )
    rows, width = base["model.embed_tokens.weight"].shape
    with torch.device("meta"):
        network = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=rows, hidden_size=width))
    Weights(parity, "", base).require({name: weight.shape for name, weight in network.named_parameters()})
    assert base.used == {key for key in base if not key.endswith("inv_freq")}

    Delta(
        Weights(parity, "", trained),
        network,
        LLAMA_PIECES + len(read(parity / "prompts.json")["added_tokens"]["plain"]),
    )
    assert trained.used == trained.keys()

    imagebind.encoders(Weights(parity, "", settings), NExTGPTOptions().imagebind_heads)
    assert settings.used == {
        key for key in settings if key.split(".")[1] in ("vision", "audio") and "logit_scale" not in key
    }
