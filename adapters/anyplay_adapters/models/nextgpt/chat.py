"""Plays a turn with NExT-GPT. For workers only."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from anyplay_adapters.machine import devices
from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native import llama
from anyplay_adapters.models.native.modes import TokenSampling
from anyplay_adapters.models.native.network_cache import NetworkCache, Report
from anyplay_adapters.models.native.weights import Weights
from anyplay_adapters.models.nextgpt import decoders, delta, imagebind, media, prompts, vicuna
from anyplay_adapters.models.nextgpt.options import NExTGPTOptions
from anyplay_adapters.models.nextgpt.writing import Signal, Writer
from anyplay_adapters.protocol import Details, Emit, Message, ModelError, Notice, Output, Part, Request, Step, Text
from anyplay_sessions.wording import count

_DEMO_SAMPLING = TokenSampling(246, top_k=50, top_p=0.01)
_ADVICE = f"Start a new session, or in config.toml ask for fewer video frames or {llama.SMALLER}."


class NExTGPTChat:
    """A loaded NExT-GPT: Vicuna with its trained updates, the encoders and the decoders."""

    def __init__(self, paths: Mapping[str, Path], options: NExTGPTOptions, emit: Emit) -> None:
        base = vicuna.folder_of(paths, emit)
        self._delta, self.dialect = delta.read(paths["checkpoint"], base)
        # Encoders and decoders load on demand, and a wrong one should not wait until then to be named.
        imagebind.check(paths["imagebind"], paths)
        weights = Weights.open(paths["imagebind"], imagebind.TITLE)
        self._encoders = partial(imagebind.encoders, weights, options.imagebind_heads)
        self._decoders = {modality: paths[f"{modality}_decoder"] for modality in decoders.DECODERS}
        for modality, folder in self._decoders.items():
            decoders.check(modality, folder, paths)
        chosen: Mapping[Any, Mapping[str, Any]] = options.arguments
        self.arguments = {each: decoders.arguments_for(each, chosen.get(each, {})) for each in self._decoders}
        self.network = llama.load(base, options, beside := decoders.room_needed(self._decoders["video"]))
        self.gpu_room = devices.room_to_work(self.network, beside)
        self._delta.apply(self.network)
        self.cache, self._networks = PrefixCache(self.network), NetworkCache(self.network.device)
        self._layout = prompts.demo if options.layout == "demo" else prompts.training
        # A run of signals, once begun, is always finished.
        self._context = self.network.config.max_position_embeddings - max(map(len, self.dialect.signals.values()))
        self._attachments: dict[str, tuple[int, str]] = {}  # by path: its row in the token table, and a notice

    def generate(self, request: Request, emit: Emit) -> None:
        # The demo's top-p makes it greedy, which would undo a temperature that the user chose.
        usual = _DEMO_SAMPLING if request.temperature is None else replace(_DEMO_SAMPLING, top_p=1)
        sampling = usual.as_asked(request)
        emit(Step(f"Running on {self.network.device}", f"Sampling: {sampling}"))
        with self._networks.replying(emit, _ADVICE, self.cache.clear):
            prompt = self.prompt(request.history, sampling.tokens, emit)
            emit(Details(prompt_tokens=len(prompt), cached_tokens=self.cache.shared(prompt)))
            limit = min(sampling.tokens, self._context - len(prompt))
            writer, outputs = Writer(self.network, self.cache, self.dialect, prompt, emit), 0
            for item in writer.write(request.mode, replace(sampling, tokens=limit), request.seed):
                if isinstance(item, str):
                    emit(Text(item))
                else:
                    stem = Path(request.folder, f"{item.modality}-{outputs + 1}")
                    self._decode(item, request.seed + outputs, stem, emit)
                    outputs += 1
        emit(Details(raw=self.dialect.vocabulary.spell(writer.made), new_tokens=len(writer.made)))
        if not writer.ended:
            full = limit < sampling.tokens
            remedy = "The model's context is full." if full else "Raise the maximum tokens for more."
            emit(Notice(f"The reply was cut off at {limit:,} tokens. {remedy}"))

    def prompt(self, history: Sequence[Message], wanted: int, emit: Emit) -> list[int]:
        """Drops whole exchanges, oldest first, to leave room for the reply. Only what is left is encoded."""
        system, room = [each for each in history[:1] if each.role == "system"], min(wanted, self._context // 4)
        starts = [index for index, message in enumerate(history) if message.role == "user"]
        for dropped, start in enumerate(starts):
            segments = self._layout([*system, *history[start if dropped else len(system) :]])
            slots = self.dialect.encode(segments)
            if len(slots) <= self._context - room:
                break
        if len(slots) >= self._context:
            raise ModelError(
                f"This prompt is {len(slots):,} tokens, and the model reads at most {self._context:,}. Shorten it."
            )
        notices = {
            f"The oldest {count(dropped, 'exchange')} did not fit the model's context and went unseen.": dropped,
            "NExT-GPT was not trained with a system prompt. This one opens the dialogue.": system,
            "Text that spells the start of a turn got an invisible separator, to stay text.": prompts.spells_a_turn(
                history
            ),
        }
        for notice in filter(notices.get, notices):
            emit(Notice(notice))
        emit(Details(given=prompts.spelled(segments)))
        return [self._row(slot, emit) if isinstance(slot, Part) else slot for slot in slots]

    def _row(self, part: Part, emit: Emit) -> int:
        """An attachment becomes one more row of the token table, so that the cache knows it again by its id."""
        if part.path not in self._attachments:
            label, work = f"Reading the {part.modality}", partial(_encode, part)
            summary, notice = self._networks.use(
                imagebind.TITLE, lambda: self._encoders().to(self._networks.half), label, work, emit
            )
            table = self.network.get_input_embeddings()
            grown = torch.cat([table.weight, self._delta.input_projection(summary)[None].to(table.weight)])
            table.weight = torch.nn.Parameter(grown, requires_grad=False)
            self._attachments[part.path] = len(grown) - 1, notice
        row, notice = self._attachments[part.path]
        if notice:
            emit(Notice(notice))
        return row

    def condition(self, signal: Signal) -> Any:
        embeddings = self.network.get_input_embeddings().weight[self.dialect.signals[signal.modality]]
        return self._delta.output_projections[signal.modality](signal.states, embeddings.float().cpu())

    def _decode(self, signal: Signal, seed: int, stem: Path, emit: Emit) -> None:
        modality = signal.modality
        path = stem.with_suffix(decoders.DECODERS[modality].suffix)
        build = partial(decoders.load, modality, self._decoders[modality], self._networks.half)
        work = partial(decoders.decode, modality, self.condition(signal), self.arguments[modality], seed, path)
        if self._networks.use(f"{modality} decoder", build, f"Making the {modality}", work, emit):
            emit(Notice("The decoder's own safety checker blacked an image out."))
        emit(Output(modality, str(path)))


def _encode(part: Part, encoders: Any, report: Report) -> tuple[Any, str]:
    """The file's summary, and what the model misses of it."""
    path = Path(part.path)
    if part.modality == "image":
        return encoders.vision(media.image(path)), ""
    if part.modality == "video":
        return encoders.vision(media.video(path, report)), "Of a video, the model sees ten frames and hears nothing."
    samples = media.recording(path)
    is_long = samples.shape[1] > media.SOUND_CLIPS * media.CLIP_SECONDS * media.RATE
    return encoders.audio(media.mel(samples)), "Of a long sound, the model hears three clips of 2 s." if is_long else ""
