"""Loads a transformers chat model and generates with it. For workers only."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance.hf
import torch
import transformers

from anyplay_adapters.machine import checkpoint, devices
from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.models.hf.json_mask import JsonMask
from anyplay_adapters.models.hf.media_inputs import MediaEncoder, modalities
from anyplay_adapters.models.hf.options import DEFAULT_MAX_TOKENS, ChatModelOptions
from anyplay_adapters.models.hf.prefix_cache import DialogueCaches, PrefixCache
from anyplay_adapters.models.hf.prompting import READING, EncodedPrompt, Prompter, first_tokens
from anyplay_adapters.models.hf.streaming import TextStream, report_cut_off
from anyplay_adapters.protocol import Details, Emit, ModelError, OutOfMemory, Request, Step, Stopped, Text
from anyplay_sessions.reasoning import opener_at_end
from anyplay_sessions.wording import shorten

# A model with other inputs derives positions or masks from all images together, and must reread them all.
_SEPARABLE_INPUTS = {"input_ids", "attention_mask", "pixel_values", "pixel_attention_mask", "image_sizes"}


class ChatModel:
    """A loaded transformers chat model, with its processor and its caches."""

    def __init__(self, folder: Path, options: ChatModelOptions) -> None:
        parameters, free = checkpoint.parameter_count(folder), devices.free_memory(options.device)
        device, dtype = devices.place(parameters, free, options.device, options.dtype.replace("int8", "auto"))
        with _loading_errors(options.device):
            source = {"local_files_only": True, "trust_remote_code": options.trust_remote_code}
            config = transformers.AutoConfig.from_pretrained(folder, **source)
            reader, kind = _classes(config)
            self._processor = processor = reader.from_pretrained(folder, **source)
            tokenizer_template = getattr(getattr(processor, "tokenizer", None), "chat_template", None)
            processor.chat_template = options.chat_template or processor.chat_template or tokenizer_template
            if not processor.chat_template:
                raise ModelError(
                    "This is not a chat model: it has no chat template. "
                    "Choose an instruction-tuned one, or give it a `chat_template` in config.toml."
                )
            self._whole = kind.from_pretrained(folder, dtype=dtype, device_map=device, weights_only=True, **source)
        self._model = getattr(self._whole, "thinker", self._whole)  # the part that writes text
        precision = str(dtype).removeprefix("torch.")
        image_options = {}
        if hasattr(getattr(processor, "image_processor", None), "do_image_splitting"):
            # Tiles make one photo ten times dearer, which a CPU feels.
            usual = device != "cpu" and processor.image_processor.do_image_splitting
            image_options["do_image_splitting"] = usual if options.split_images is None else options.split_images
        self._setting = Step(f"Running on {device} in {precision}", _tiling(image_options))
        self.gpu_room = devices.room_to_work(self._whole)
        self.takes = modalities(processor, config)
        self._media = None if self.takes == ("text",) else MediaEncoder(processor, self.takes, options)
        self._prompter = Prompter(processor, self._media, image_options)
        if self._model is not self._whole:  # only the whole is saved with settings for generating
            settings = self._model.generation_config
            settings.eos_token_id = settings.eos_token_id or self._prompter.tokenizer.eos_token_id
        self._image_token = getattr(config, "image_token_id", None)
        self._caches = DialogueCaches(self._model, self._image_token)
        self._context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None) or 2**31

    def generate(self, request: Request, emit: Emit) -> None:
        with self._running():
            self._generate(request, emit)

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        with self._running():
            self._generate(request, emit, JsonMask(self._vocabulary, schema))

    def choose(self, request: Request, options: Sequence[str], emit: Emit) -> list[float]:
        own = first_tokens(options, lambda text: self._prompter.tokenizer.encode(text, add_special_tokens=False))
        with self._running():
            logits = self._next_logits(request, emit)
        return list(torch.stack([logits[tokens].logsumexp(0) for tokens in own]).softmax(0).tolist())

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        ending = self._model.generation_config.eos_token_id
        return llguidance.hf.from_tokenizer(self._prompter.tokenizer, eos_token=ending)

    def _next_logits(self, request: Request, emit: Emit) -> Any:
        prompt = self._prompter.fit(request.history, self._context, 1, emit)
        inputs, _ = self._inputs(prompt, emit)
        with between_layers(self._model, lambda: emit(READING)):
            output = self._model.generate(
                **inputs, do_sample=False, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
            )
        self._keep(prompt, output.cache, [])
        return output.logits[0][0].float().cpu()

    @contextmanager
    def _running(self) -> Iterator[None]:
        for part in self._model.children():
            if hasattr(part, "rope_deltas"):  # Qwen's would shift a cached dialogue by another one's pictures
                part.rope_deltas = None
        try:
            with torch.inference_mode():
                yield
        except torch.OutOfMemoryError as error:
            self._caches.clear()
            raise OutOfMemory(
                "The device ran out of memory. Use fewer files, a new session or a smaller model."
            ) from error
        finally:
            torch.cuda.empty_cache()  # between uses, the room to work in is for other models

    def _generate(self, request: Request, emit: Emit, mask: JsonMask | None = None) -> None:
        emit(self._setting)
        emit(READING)
        wanted = request.max_tokens or DEFAULT_MAX_TOKENS
        prompt = self._prompter.fit(request.history, self._context, min(wanted, self._context // 4), emit)
        ids = prompt.ids
        limit = min(wanted, self._context - len(ids))
        inputs, cached = self._inputs(prompt, emit)
        emit(Details(given=_with_media_list(prompt), prompt_tokens=len(ids), cached_tokens=cached))
        if not mask and (opener := opener_at_end(prompt.text)):
            emit(Text(opener))
        stream = TextStream(self._prompter.tokenizer, emit)
        torch.manual_seed(request.seed)
        settings = _sampling(request) | {
            "max_new_tokens": limit,
            "num_beams": 1,
            "use_cache": True,
            "cache_implementation": None,
            "streamer": stream,
            "logits_processor": transformers.LogitsProcessorList([mask] if mask else []),
            "stopping_criteria": transformers.StoppingCriteriaList([stream]),
            "return_dict_in_generate": True,
        }
        # Once tokens come, the stream looks for Stop, in a way that leaves the cache whole.
        with between_layers(self._model, lambda: None if stream.ids else emit(READING)):
            cache = self._write(inputs, settings, request, emit)
        self._keep(prompt, cache, stream.ids)
        if stream.stopped:
            raise Stopped
        emit(Details(raw=self._prompter.tokenizer.decode(stream.ids), new_tokens=len(stream.ids)))
        endings = self._model.generation_config.eos_token_id
        if len(stream.ids) >= limit and stream.ids[-1] not in (endings if isinstance(endings, list) else [endings]):
            report_cut_off(limit, wanted, emit)

    def _write(self, inputs: dict[str, Any], settings: dict[str, Any], request: Request, emit: Emit) -> Any:
        """Runs the model until its reply has ended, and returns the cache."""
        return self._model.generate(**inputs, **settings).cache

    def _keep(self, prompt: EncodedPrompt, cache: Any, made: list[int]) -> None:
        if self._can_cache(prompt) and self._caches.can_rewind and isinstance(cache, transformers.DynamicCache):
            held = (prompt.ids + made)[: cache.get_seq_length()]
            self._caches.keep(PrefixCache(self._model, cache, held), len(prompt.ids), prompt.paths)

    def _can_cache(self, prompt: EncodedPrompt) -> bool:
        if self._model.config.is_encoder_decoder:
            return False
        only_images = all(part.modality == "image" for part in prompt.media)
        separable = only_images and self._image_token is not None and prompt.tensors.keys() <= _SEPARABLE_INPUTS
        return not prompt.media or (separable and self._caches.can_rewind)

    def _inputs(self, prompt: EncodedPrompt, emit: Emit) -> tuple[dict[str, Any], int]:
        """The arguments of `generate`, and how many of the tokens were known from an earlier turn."""
        tensors = prompt.tensors
        prefix, images = self._caches.take(prompt.ids, prompt.paths) if self._can_cache(prompt) else (None, [])
        cached = len(prefix.ids) if prefix else 0
        if self._can_cache(prompt) and not self._caches.can_rewind:
            prefix = self._caches.keep_copy(prefix, prompt.ids, lambda: emit(READING))
        if images:
            tensors = {name: tensors[name] for name in ("input_ids", "attention_mask")}
            tensors |= self._prompter.pixels(prompt.media[len(images) :])
        inputs = transformers.BatchFeature(tensors).to(self._model.device, dtype=self._model.dtype)
        return dict(inputs) | ({"cache": prefix.states} if prefix else {}), cached


def _classes(config: Any) -> tuple[Any, Any]:
    """Those that load the processor and the model."""
    if "AutoModelForImageTextToText" in getattr(config, "auto_map", {}):
        return transformers.AutoProcessor, transformers.AutoModelForImageTextToText
    if type(config) in transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING:
        return transformers.AutoProcessor, transformers.AutoModelForMultimodalLM
    return transformers.AutoTokenizer, transformers.AutoModelForCausalLM


def _tiling(image_options: dict[str, Any]) -> str:
    if image_options.get("do_image_splitting") is False:
        return "Each image is scaled down to one tile. Set split_images = true in config.toml for more detail."
    return ""


def _with_media_list(prompt: EncodedPrompt) -> str:
    files = "".join(f"\n[file {number}: {path}]" for number, path in enumerate(prompt.paths, 1))
    return prompt.text + ("\n" + files if files else "")


def _sampling(request: Request) -> dict[str, Any]:
    if request.temperature == 0:
        return {"do_sample": False}
    given = {"temperature": request.temperature, "top_p": request.top_p}
    given = {name: value for name, value in given.items() if value is not None}
    return given | {"do_sample": True} if given else {}


@contextmanager
def _loading_errors(device: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise devices.too_large(device, "Choose a smaller one.") from error
    except (ImportError, OSError, ValueError) as error:
        if "trust_remote_code" in str(error):
            raise ModelError(
                "This model runs code from its repository. If you trust it, "
                "give it a table in config.toml with trust_remote_code = true."
            ) from error
        raise ModelError(f"transformers cannot load this as a chat model: {shorten(str(error), 300)}") from error
